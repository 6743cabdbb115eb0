"""What syscall-classify promises, on the situations of benchmarks/ and on a genome with truth."""

from functools import cache

import pytest

from benchmarks.artefacts import FDR, Genome
from tests.shortfalls import short

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name",
    [
        *("beside-30", "beside-60", "beside-breakpoint", "beside.na12878"),
        *("amplicons", "amplicons-ragged", "amplicons-tagmented", "amplicons.quiet"),
        *("error-site", "error-site.ga2"),
        *("recalibrated", "recalibrated.iseq", "recalibrated-no-oq", "recalibrated-no-oq.iseq"),
        "recalibrated-damage",
        *("baq", "baq.na12878"),
        *("duplicates", "duplicates.na12878"),
        *("editing", "editing-deep-locus", "editing.hcc1395"),
        *("cohort", "cohort.ga2"),
    ],
)
def test_at_most_one_true_variant_in_a_hundred_is_filtered(scores, name):
    assert len(scores(name)["SNVs"].variants) >= 100
    for kind, its in scores(name).items():
        assert its.variants.share("error") <= 0.01, (kind, its.variants.causes())


@pytest.mark.parametrize(
    "name", ["one-direction", "one-direction.na12878", "error-site", "equal-ends", "cohort"]
)
def test_errors_in_one_direction_are_still_filtered(scores, name):
    snvs = scores(name)["SNVs"]
    assert snvs.errors.causes()["instrument"] >= 0.9 * len(snvs.errors) > 0
    assert snvs.variants.share("error") <= 0.01


def test_read_ends_in_an_intron_are_filtered_and_splice_site_variants_kept(scores):
    snvs = scores("introns")["SNVs"]
    assert snvs.errors.causes()["alignment"] >= 0.9 * len(snvs.errors) > 0
    assert snvs.variants.share("error") <= 0.01


def test_a_clean_genome_loses_nothing(scores):
    for its in scores("clean-novaseq").values():
        assert its.variants.count("error") == 0
        assert its.variants.share("real") >= 0.98


@pytest.mark.parametrize(
    "name",
    [
        "snvs-15.hg002",
        "minor-3.hiv",
        "minor-3.quiet",
        "minor-3.nextseq",
        "minor-3.novaseq",
        "equal-ends",
    ],
)
def test_minor_alleles_are_real(scores, name):
    for kind, its in scores(name).items():
        assert its.variants.share("real") >= 0.95, kind
        assert its.variants.share("error") <= 0.01, (kind, its.variants.causes())


@pytest.mark.parametrize(
    "name",
    [
        *("oxidation.ga2", "oxidation.hiv", "deamination.ga2", "deamination.nextseq"),
        short("oxidation.nextseq", why="3 variants in 200 lie almost only on the damaged strand"),
        short(
            "deamination.hiv", why="this virus has so many rare variants that some could hide there"
        ),
    ],
)
def test_damage_is_filtered_and_variants_of_the_same_substitution_are_not(scores, name):
    snvs = scores(name)["SNVs"]
    assert snvs.errors.causes()["damage"] >= 0.9 * len(snvs.errors) > 0
    assert snvs.variants.share("error") <= 0.01


@pytest.fixture(scope="module")
def noisy_genome(shared, tmp_path_factory):
    """The outcomes of a caller's alleles."""
    genome, scratch = Genome(shared / "artefacts/hg002-noisy"), tmp_path_factory.mktemp("noisy")

    @cache
    def outcomes(caller, *options):
        calls = genome.reads.with_name(f"{caller}.vcf.gz")
        return genome.outcomes(genome.judge_normalised(calls, scratch, *options))

    return outcomes


def test_a_noisy_genome_keeps_its_true_variants(noisy_genome):
    snvs, indels = (noisy_genome("freebayes")[f"true {kind}"] for kind in ("SNVs", "indels"))
    assert (len(snvs), len(indels)) == (140, 35)
    assert snvs.count("error") == indels.count("error") == 0
    assert snvs.count("real") + indels.count("real") >= 0.98 * 175


def test_few_false_alleles_of_a_noisy_genome_are_real(noisy_genome):
    snvs, indels = (noisy_genome("freebayes")[f"false {kind}"] for kind in ("SNVs", "indels"))
    assert (len(snvs), len(indels)) == (492, 287)
    assert snvs.share("real") <= 0.05
    assert indels.share("real") <= 0.1
    assert noisy_genome("lofreq")["false SNVs"].count("real") <= 12


def test_false_alleles_of_a_noisy_genome_are_filtered(noisy_genome):
    assert noisy_genome("freebayes")["false SNVs"].count("error") >= 338
    assert noisy_genome("freebayes")["false indels"].share("error") >= 1 / 3
    strict = noisy_genome("freebayes", *FDR)
    assert strict["false SNVs"].passing() + strict["false indels"].passing() <= 0.15 * (492 + 287)
