"""Small inputs that rebuild public reports of lost variants and of false ones."""

import shutil
import subprocess
from collections import Counter

import pytest

import miscall


def verdicts(folder, reads="reads.bam", sites="calls.vcf", **options):
    """The number of each verdict among the true alleles, and among the false ones."""
    rows = map(str.split, (folder / "truth.tsv").read_text().splitlines())
    truth = {(chrom, int(pos), ref, alt): label == "true" for chrom, pos, ref, alt, label in rows}
    result = miscall.syscall_classify(folder / reads, folder / "ref.fa", folder / sites, **options)
    counts = {True: Counter(), False: Counter()}
    for allele in result.alleles:
        counts[truth[allele[:4]]][
            allele.verdict if allele.filter != "WithinNoise" else "noise"
        ] += 1
    return counts[True], counts[False]


@pytest.mark.parametrize(
    "case", ["duplex-within-noise", "delins-split", "tandem-dup-clipped", "second-strain"]
)
def test_all_alleles_are_real(shared, case):
    true, _ = verdicts(shared / "cases" / case, fdr=0.05)
    assert true.keys() == {"real"}, true


def test_minor_indels_in_repeats_are_real_and_slips_are_not(shared):
    true, false = verdicts(shared / "cases/homopolymer-dup")
    assert true.keys() == {"real"} and not false["real"], (true, false)


def test_variants_that_are_clipped_at_a_contigs_end_are_kept(shared):
    true, _ = verdicts(shared / "cases/circular-ends")
    assert true["real"] >= 0.9 * true.total() and not true["error"], true


@pytest.mark.parametrize("case", ["paralogue", "foreign-reads", "adapter-past-mate"])
def test_foreign_alleles_are_not_real_and_the_variants_among_them_stay(shared, case):
    true, false = verdicts(shared / "cases" / case)
    assert false["real"] <= 0.1 * false.total() > 0 and not true["error"], (true, false)


def test_adapter_is_filtered(shared):
    assert verdicts(shared / "cases/adapter-past-mate")[1].keys() == {"error"}


def test_many_poor_base_calls_do_not_sink_the_good_ones(shared):
    folder = shared / "cases/noisy-site"
    inputs = folder / "reads.bam", shared / "aligned/mito-hiseqx/ref.fa", folder / "calls.vcf"
    assert miscall.syscall_classify(*inputs).alleles[0].filter == "."


def test_nor_does_one_pair_that_disagrees(shared):
    inputs = (shared / "cases/single-primer-panel" / x for x in ("reads.bam", "ref.fa", "site.tsv"))
    assert miscall.syscall_classify(*inputs).alleles[0].verdict == "real"


@pytest.mark.parametrize("sites", ["calls.vcf", "mutect2.vcf", "varscan.vcf"])
@pytest.mark.parametrize("route", ["tumour", "merged", "with a normal"])
def test_somatic_callers_files_work_by_every_route(shared, sites, route):
    folder = shared / "cases/strelka-tumour-normal"
    reads, options = {
        "tumour": ("tumour.bam", {}),
        "merged": ("reads.bam", {"sample": "T1"}),
        "with a normal": ("tumour.bam", {"normal": folder / "reads.bam"}),
    }[route]
    assert verdicts(folder, reads, sites, **options) == ({"real": 10}, {"error": 10})


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("samtools"), reason="samtools is absent")
def test_no_variant_is_lost_after_baq_and_then_recalibration(shared, tmp_path):
    folder = shared / "artefacts/hg002-noisy"
    reference, lowered, final = folder / "ref.fa", tmp_path / "baq.bam", tmp_path / "final.bam"
    command = ["samtools", "calmd", "-Aru", folder / "reads.bam", reference]
    lowered.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    miscall.qual_recalibrate(lowered, reference, output=final)
    alleles = miscall.syscall_classify(final, reference, folder / "truth.vcf.gz").alleles
    counts = Counter(allele.verdict for allele in alleles if len(allele.ref + allele.alt) == 2)
    assert counts["real"] >= 140 and not counts["error"], counts
