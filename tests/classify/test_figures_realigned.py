"""Alleles are seen however the aligner wrote them, and foreign reads make no real ones."""

import numpy as np
import pytest

import miscall
from benchmarks.artefacts import Genome
from benchmarks.planting import write_vcf
from benchmarks.situations import named
from benchmarks.situations.files import snvs_shown
from benchmarks.situations.planted import load
from benchmarks.situations.scoring import classify, judge_as_written
from tests.shortfalls import short

pytestmark = pytest.mark.slow
both_aligners = pytest.mark.parametrize("aligner", ["", "-minimap2"], ids=["bwa", "minimap2"])


@both_aligners
@pytest.mark.parametrize(
    "name",
    [
        *("delins", "blocks", "paired-gaps", "look-alikes", "tandem", "tandem-long"),
        *("contig-ends", "contig-ends-minor", "beside-60"),
    ],
)
def test_alleles_that_the_aligner_wrote_another_way_are_real(scores, name, aligner):
    for kind, its in scores(name + aligner).items():
        assert its.variants.share("real") + its.variants.share_for("one_direction") >= 0.9, kind
        assert its.variants.share("error") <= 0.01, (kind, its.variants.causes())


@both_aligners
def test_an_indel_does_not_vouch_for_a_similar_one(scores, aligner):
    assert scores("look-alikes" + aligner)["indels"].errors.share("real") <= 0.1


def test_a_duplication_longer_than_the_reads_has_its_fraction(built):
    run = built("tandem-long")
    alleles = miscall.syscall_classify(run.reads, run.reference, run.calls).alleles
    fractions = np.array([allele.fraction for allele in alleles])
    is_planted = np.array([its.is_variant for its in run.truth()])
    assert fractions[is_planted].mean() == pytest.approx(0.35, abs=0.03)
    assert not fractions[~is_planted].any()


@pytest.mark.parametrize(
    "name",
    [
        *(name for kind in ("paralogue", "other-species", "adapter") for name in named(f"{kind}*")),
        "cdna",
        short(
            "cdna-minimap2", why="an allele beside an exon's clip is like one beside a breakpoint"
        ),
    ],
)
def test_few_alleles_of_foreign_sequence_are_real(scores, name):
    assert scores(name)["SNVs"].errors.share("real") <= 0.1


@both_aligners
@pytest.mark.parametrize("name", ["paralogue", "other-species", "cdna", "adapter"])
def test_the_true_variants_among_them_are_kept(scores, name, aligner):
    variants = scores(name + aligner)["SNVs"].variants
    assert variants.share("error") <= 0.005, variants.causes()


@both_aligners
def test_a_second_strain_stays_real(scores, aligner):
    variants = scores("second-strain" + aligner)["SNVs"].variants
    assert variants.share("real") >= 0.95 and variants.count("error") == 0


def test_an_amplicon_of_mixed_species_loses_nothing(scores):
    assert scores("species-16s")["SNVs"].variants.count("error") == 0


@pytest.mark.parametrize("caller", ["freebayes", "lofreq"])
def test_every_right_call_in_a_noisy_genome_is_seen(shared, tmp_path, caller):
    genome = Genome(shared / "artefacts/hg002-noisy")
    calls = genome.reads.with_name(f"{caller}.vcf.gz")
    whole = judge_as_written(genome.reads, genome.reference, calls)
    for verdicts in (whole, genome.judge_normalised(calls, tmp_path)):
        right = {allele: verdicts[allele] for allele in genome.truth & verdicts.keys()}
        unseen = [
            a for a, v in right.items() if v.name == "not_judged" or v.reason == "no_alt_calls"
        ]
        assert right and not unseen


@pytest.mark.parametrize("middle", [6070, 7700])
def test_the_clusters_of_foreign_reads_in_a_noisy_genome_are_not_real(shared, tmp_path, middle):
    genome = Genome(shared / "artefacts/hg002-noisy")
    near = {
        allele
        for allele in snvs_shown(load(genome.reads), 3) - genome.truth
        if allele.contig == "20_20155767" and abs(allele.pos - middle) <= 100
    }
    calls = write_vcf(tmp_path / "calls.vcf", genome.contigs, near)
    verdicts = classify(genome.reads, genome.reference, calls)
    assert near and [allele for allele in near if verdicts[allele].name == "real"] == []
