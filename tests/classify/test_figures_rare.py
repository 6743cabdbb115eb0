"""Rare variants are kept and ranked above noise, and their probabilities mean what they say."""

import shutil
from functools import cache

import pytest

from benchmarks.calibration import DRAWS, KINDS, Passing, calibration
from benchmarks.ranking import found_with, lofreq_ranking, our_ranking, planted
from benchmarks.situations import named
from benchmarks.situations.files import OWN
from benchmarks.situations.scoring import judge
from tests.shortfalls import short

pytestmark = pytest.mark.slow
OWN_ALLELES = "the sample's own minor alleles, which both mates show, count as false"
FEW_MOLECULES = "a few alleles of three or four molecules each can't teach the priors"
needs_lofreq = pytest.mark.skipif(not shutil.which("lofreq"), reason="LoFreq is absent")


@pytest.fixture(scope="module")
def ranking(built):
    return cache(lambda name: our_ranking(built(name)))


@pytest.fixture(scope="module")
def passing(built):
    """What --fdr 0.05 leaves, over as many draws as the benchmark makes."""

    @cache
    def pooled(name):
        draws = max([1, *(count for pattern, count in DRAWS.items() if name in named(pattern))])
        return Passing.of(built(name, seed + 1) for seed in range(draws))

    return pooled


@pytest.mark.parametrize(
    "name",
    [
        "minor-1.hiseqx",
        "slipping",
        short(
            "repeat-indels.hg002", why="indels in every repeat of a thin run pass for its slippage"
        ),
    ],
)
def test_at_most_one_minor_allele_in_a_hundred_is_filtered(scores, name):
    (its,) = scores(name).values()
    assert len(its.variants) >= 100
    assert its.variants.share("error") <= 0.01, its.variants.causes()


def test_most_planted_snvs_of_a_noisy_genome_come_before_the_sixth_false_one(built, ranking):
    assert found_with(ranking("ranked.hg002"), 5) >= 0.58 * planted(built("ranked.hg002"))


@pytest.mark.xfail(reason="7 are; poor calls or hairpins make most of their reads", strict=True)
def test_at_most_one_of_those_in_a_hundred_is_filtered(built):
    verdicts, truth = judge(built("ranked.hg002")), built("ranked.hg002").truth()
    listed = [t.allele for t in truth if t.is_variant and t.group != OWN and t.allele in verdicts]
    assert sum(verdicts[allele].name == "error" for allele in listed) <= 0.01 * len(listed)


@needs_lofreq
def test_that_is_half_as_many_again_as_lofreq_finds(built, ranking):
    theirs = found_with(lofreq_ranking(built("ranked.hg002")), 5)
    assert found_with(ranking("ranked.hg002"), 5) >= 1.5 * theirs


@needs_lofreq
@pytest.mark.parametrize(
    "name",
    [
        *("mixture.ga2", "mixture.miseq", "mixture.quiet"),
        short("mixture.nextseq", why="147 against 148; " + OWN_ALLELES),
    ],
)
def test_more_variants_of_a_deep_mixture_are_found_than_by_lofreq(built, ranking, name):
    assert found_with(ranking(name), 5) > found_with(lofreq_ranking(built(name)), 5)


@pytest.mark.parametrize(
    "kind",
    [
        short("simulation", why="middling posteriors are too low"),
        short("planted in a genome", why="one bin misses by 0.2"),
        short("planted in deep runs", why=OWN_ALLELES),
        short("one person's reads in another's", why="middling posteriors are too low"),
    ],
)
def test_posteriors_are_calibrated(built, kind):
    bins = calibration(built(name) for pattern in KINDS[kind] for name in named(pattern))
    assert bins and all(abs(its.true - its.stated) <= 0.1 for its in bins), bins


@pytest.mark.parametrize(
    "name",
    [
        *(name for pattern in DRAWS for name in named(pattern) if name != "650x-amplicon.hiv"),
        short("650x-amplicon.hiv", why="3 of the 35 that pass are false"),
        *("spectrum", "mixture.ga2", "mixture.miseq"),
        *(short(name, why=OWN_ALLELES) for name in ("mixture.nextseq", "mixture.quiet")),
    ],
)
def test_few_alleles_that_pass_the_false_discovery_rate_are_false(passing, name):
    assert passing(name).false_share <= 0.075


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("650x.miseq", 0.75),
        *(short(name, 0.75, why=FEW_MOLECULES) for name in named("650x-amplicon.*")),
        *((name, 0.9) for name in named("consensus*")),
        ("species-16s", 60 / 75),  # what LoFreq finds in a real one
    ],
)
def test_rare_variants_pass_the_false_discovery_rate(passing, name, least):
    assert passing(name).recall >= least
