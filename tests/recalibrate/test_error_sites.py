"""Which base calls are lowered at a site, and above all which are not."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pysam
import pytest

from benchmarks import recalibration_calls as benchmark
from benchmarks.alleles import atoms, read_calls
from benchmarks.planting import Reads
from miscall import qual_recalibrate
from miscall.simulate import ReadSettings, simulate_reads
from tests.sam_files import Read, write_bam, write_fasta
from tests.shortfalls import short

GENOME = "".join(np.random.default_rng(1).choice(list("ACGT"), 300))
SITE, OTHER = 150, [base for base in "ACGT" if base != GENOME[150]]
REF, WRONG = GENOME[SITE], OTHER[0]


def column(forward, reverse, *, mates=False, starts=70, group="a"):
    """Reads that show these runs of (count, base, quality) at the site, and then the reference.

    They begin at so many neighbouring places: an amplicon has one, or a few if its end is ragged.
    """
    reads = []
    for direction, runs in enumerate((forward, reverse)):
        calls = [(base, quality) for count, base, quality in runs for _ in range(count)]
        for n, (base, quality) in enumerate(calls + [(REF, 35)] * (200 - len(calls))):
            start = 75 + n * 11 % starts
            bases, qualities = list(GENOME[start : start + 80]), [35] * 80
            bases[SITE - start], qualities[SITE - start] = base, quality
            flag = 1 | (16 if direction else 32) | (64 if (n + direction) % 2 else 128)
            name = f"{group}{n}" if mates else f"{group}{direction}.{n}"
            text = pysam.qualities_to_qualitystring(qualities)
            tags = (f"RG:Z:{group}",)
            reads.append(Read(name, start, "".join(bases), flag, qualities=text, tags=tags))
    return reads


def changes(folder, reads):
    """The lowered qualities at the site, by read group, direction, base and old quality."""
    header = "@RG\tID:a\tSM:a\n@RG\tID:b\tSM:b\n"
    bam = write_bam(folder / "in.bam", {"chr1": GENOME}, reads, extra_header=header)
    qual_recalibrate(bam, write_fasta(folder / "ref.fa", {"chr1": GENOME}), output=folder / "out")
    found = {}
    for read in pysam.AlignmentFile(str(folder / "out")):
        at = SITE - read.reference_start
        old, new = ord(read.get_tag("OQ")[at]) - 33, read.query_qualities[at]
        if new < old:
            direction = "reverse" if read.is_reverse else "forward"
            found[read.get_tag("RG"), direction, read.query_sequence[at], old] = new
    return found


@pytest.mark.parametrize(
    ("quality", "shape"),
    [
        (12, {}),
        pytest.param(35, {}, marks=pytest.mark.xfail(reason="good calls need mates", strict=True)),
        *product([12, 35], [{"mates": True}, {"mates": True, "starts": 1}]),
    ],
    ids=str,
)
def test_the_wrong_base_is_lowered_and_nothing_else(tmp_path, quality, shape):
    assert changes(tmp_path, column([(20, WRONG, quality)], [], **shape)) == {
        ("a", "forward", WRONG, quality): 2
    }


@pytest.mark.parametrize(
    "reads",
    [
        pytest.param(column([(20, WRONG, 12), (4, WRONG, 35)], [(4, WRONG, 35)]), id="at an error"),
        pytest.param(
            column([(3, WRONG, 35), (20, WRONG, 12)], [(3, WRONG, 35)], mates=True), id="by mates"
        ),
        pytest.param(column([(20, WRONG, 35)], [], starts=1), id="in one amplicon of two"),
        pytest.param(column([(20, WRONG, 35)], [], starts=25), id="in a ragged amplicon"),
        pytest.param(column([(100, WRONG, 35)], [], starts=50), id="half of a very ragged one"),
        pytest.param(column([(20, WRONG, 35)], [])[:200], id="one direction covers it"),
        pytest.param(column([(8, WRONG, 35)], []), id="lopsided by chance"),
        pytest.param(
            [replace(read, flag=read.flag & 16) for read in column([(30, WRONG, 35)], [])],
            id="on one of two transcripts",
        ),
    ],
)
def test_what_could_be_a_variant_is_left(tmp_path, reads):
    assert changes(tmp_path, reads) == {}


def test_another_allele_at_an_error_site_is_not_drowned(tmp_path):
    reads = column([(20, WRONG, 12), (3, OTHER[1], 35)], [(3, OTHER[1], 35)])
    assert changes(tmp_path, reads) == {("a", "forward", WRONG, 12): 2}


def test_good_calls_among_poor_errors_are_left(tmp_path):
    reads = column([(20, WRONG, 12), (5, WRONG, 35)], [])
    assert changes(tmp_path, reads) == {("a", "forward", WRONG, 12): 2}


def test_mates_that_contradict_poor_calls_are_no_witness_against_good_ones(tmp_path):
    reads = column([(40, WRONG, 12), (5, WRONG, 35)], [], mates=True)
    alone = {f"a{n}" for n in range(40, 45)}
    reads = [read for read in reads if not (read.flag & 16 and read.name in alone)]
    assert changes(tmp_path, reads) == {("a", "forward", WRONG, 12): 2}


def test_one_samples_error_is_not_lowered_in_another(tmp_path):
    reads = column([(20, WRONG, 35)], [], mates=True)
    reads += column([(9, WRONG, 35)], [(9, WRONG, 35)], group="b")
    assert {group for group, *_ in changes(tmp_path, reads)} == {"a"}


DEEP = ReadSettings(genome_length=4000, depth=300, minor_density=0.01, minor_fraction=0.03)


def called(run, folder):
    """True and false variants by a Poisson tail, before and after."""
    result = qual_recalibrate(
        run.bam, run.reference, output=folder / "new.bam", compression_level=0
    )
    true = set((run.variants.position + 1).tolist())
    found = (
        {allele.pos for allele in benchmark.poisson_tail(bam, run.reference)}
        for bam in (run.bam, folder / "new.bam")
    )
    return result, *((sites & true, sites - true) for sites in found)


@pytest.mark.parametrize(
    "faults", [{"error_sites": 30, "overstatement": 5}, {"oxidation": 0.015}], ids=str
)
def test_a_caller_loses_false_variants_and_keeps_true_ones(tmp_path, faults):
    result, before, after = called(simulate_reads(replace(DEEP, **faults), tmp_path), tmp_path)
    assert len(after[1]) <= 0.2 * len(before[1]) >= 4
    assert len(before[0] & after[0]) >= 0.95 * len(before[0]) > 20
    damage = {"sample1.1": {"G>T": pytest.approx(0.015, rel=0.25)}}
    assert result.model.damage == (damage if "oxidation" in faults else {})


@pytest.mark.parametrize("fraction", [0.04, 0.5, 1.0])
def test_a_variant_that_looks_like_the_damage_keeps_its_good_calls(tmp_path, fraction):
    """iVar counts only base calls of Q20 or more."""
    variants = {"variant_density": 0.04, "allele_fractions": (fraction,), "minor_density": 0}
    run = simulate_reads(replace(DEEP, oxidation=0.015, depth=600, **variants), tmp_path)
    qual_recalibrate(run.bam, run.reference, output=tmp_path / "new.bam", compression_level=0)
    files = [Reads(bam, run.reference) for bam in (run.bam, tmp_path / "new.bam")]
    before, after = (reads.counts(20).sum(axis=2) for reads in files)
    sites = np.flatnonzero(files[0].reference == ord("G"))
    true = np.intersect1d(sites, run.variants.position[run.variants.alt == 3])
    damaged = np.setdiff1d(sites, true)
    assert len(true) > 5
    assert (after[true, 3] >= 0.9 * before[true, 3]).all()
    assert after[damaged, 3].sum() < 0.1 * before[damaged, 3].sum()


def test_shallow_variants_are_not_lowered_with_the_damage(tmp_path):
    variants = {"variant_density": 0.02, "allele_fractions": (0.25, 0.5)}
    run = simulate_reads(ReadSettings(depth=25, deamination=0.015, **variants), tmp_path)
    qual_recalibrate(run.bam, run.reference, output=tmp_path / "new.bam", compression_level=0)
    files = [Reads(bam, run.reference) for bam in (run.bam, tmp_path / "new.bam")]
    before, after = (reads.counts(20).sum(axis=2)[:, 3] for reads in files)
    sites = np.flatnonzero(files[0].reference == ord("C"))
    true = np.intersect1d(sites, run.variants.position[run.variants.alt == 3])
    true, damaged = true[before[true] >= 5], np.setdiff1d(sites, true)
    assert np.mean(after[true] >= 0.8 * before[true]) >= 0.95 and len(true) > 100
    assert after[damaged].sum() < 0.15 * before[damaged].sum()


def test_a_plain_variant_keeps_its_good_calls_where_the_run_earns_none(tmp_path):
    """Single reads can't show damage as such, so every T falls below the Q20 that iVar needs."""
    amplicons = {"amplicon_length": 200, "amplicon_overlap": 0, "paired": False}
    variants = {"variant_density": 0.02, "minor_density": 0}
    settings = replace(DEEP, deamination=0.015, overstatement=6, **amplicons, **variants)
    run = simulate_reads(settings, tmp_path)
    qual_recalibrate(run.bam, run.reference, output=tmp_path / "new.bam", compression_level=0)
    files = [Reads(bam, run.reference) for bam in (run.bam, tmp_path / "new.bam")]
    before, after = (reads.counts(20).sum(axis=2) for reads in files)
    true = run.variants.position, run.variants.alt
    assert (after[true] >= before[true]).all() and after.sum() < 0.9 * before.sum()


def test_rare_variants_of_deep_consensus_reads_keep_their_qualities(tmp_path):
    consensus = {"first_quality": 60, "last_quality": 60, "pcr_errors": 3e-5, "paired": False}
    rare = {"variant_density": 0, "minor_density": 0.04, "minor_fraction": 0.001}
    settings = ReadSettings(genome_length=600, depth=12_000, **consensus, **rare)
    run = simulate_reads(settings, tmp_path)
    reads = Reads(run.bam, run.reference)
    for read in reads.records:
        read.query_qualities = [60] * read.query_length
    old, new = reads.write(tmp_path / "old.bam"), tmp_path / "new.bam"
    qual_recalibrate(old, run.reference, output=new, compression_level=0)
    true = run.variants.position, run.variants.alt
    before, after = (Reads(bam, run.reference).counts(60).sum(axis=2)[true] for bam in (old, new))
    assert (after >= before)[before >= 8].all() and (before >= 8).sum() > 10


@pytest.mark.skipif(not shutil.which("freebayes"), reason="needs freebayes")
def test_freebayes_keeps_its_true_indels(tmp_path):
    faults = {"overstatement": 4, "deamination": 0.015}
    settings = ReadSettings(genome_length=40_000, depth=15, indel_density=0.003, **faults)
    run, new = simulate_reads(settings, tmp_path), tmp_path / "new.bam"
    qual_recalibrate(run.bam, run.reference, output=new)

    def indels(vcf):
        return {allele for allele in atoms(read_calls(vcf), run.reference) if allele.is_indel}

    def found(bam):
        command = "freebayes", "-f", run.reference, bam
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
        sure = (line for line in lines if line[0] == "#" or float(line.split("\t")[5]) >= 20)
        (tmp_path / "calls.vcf").write_text("".join(sure))
        return indels(tmp_path / "calls.vcf") & indels(run.variants_vcf)

    before = found(run.bam)
    assert len(before) > 50 and before <= found(new)


@pytest.fixture(scope="module")
def real_counts(shared, tmp_path_factory):
    @cache
    def counts(name):
        folder = tmp_path_factory.mktemp("planted")
        return benchmark.deep_run(shared / "aligned" / name, folder, benchmark.poisson_tail)

    return counts


GA2, HISEQ_X, EBOLA, NEXTSEQ, NOVASEQ = (benchmark.DEEP[n] for n in (0, 1, 3, 9, 10))


@pytest.mark.slow
@pytest.mark.parametrize("name", [GA2, HISEQ_X, EBOLA, NEXTSEQ, NOVASEQ])
def test_real_runs_with_planted_variants(real_counts, name):
    before, _, both_times = real_counts(name)["planted"]
    assert both_times >= 0.95 * before > 30


# Lowering its poor calls would remove it, and also true variants at such sites.
_TWO_CAUSES = "chrM:302 is both misread and misaligned, which the model takes for a variant"


@pytest.mark.slow
@pytest.mark.parametrize("name", [GA2, short(HISEQ_X, why=_TWO_CAUSES), EBOLA, NEXTSEQ, NOVASEQ])
def test_real_runs_lose_the_variants_that_mates_contradict(real_counts, name):
    counts = real_counts(name)
    assert counts["contradicted"][1] <= 0.2 * counts["contradicted"][0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
@pytest.mark.parametrize("name", ["na12878-50x", "na12878-7x"])
def test_genotypes_do_not_suffer(shared, tmp_path, name):
    true, false = benchmark.genome_run(shared / "aligned" / name, tmp_path, ["bcftools"])[
        "bcftools"
    ]
    assert true[2] == true[0] > 150
    assert false[1] == false[2]
