"""An allele's verdict rests on the reads alone, and moves smoothly with them."""

import subprocess

import numpy as np
import pytest
from scipy.special import logit

import miscall
from benchmarks.alleles import read_calls
from benchmarks.planting import Reads
from benchmarks.situations.files import snvs_shown
from miscall.simulate import ReadSettings, simulate_reads
from tests.classify.scenes import GOOD, POOR
from tests.shortfalls import short

MESSY = ReadSettings(
    genome_length=12_000,
    contigs=3,
    depth=60,
    error_sites=30,
    variant_density=0.003,
    minor_density=0.005,
    indel_density=0.001,
    repeat_density=0.003,
    slippage=0.01,
    oxidation=0.005,
)


def exact(alleles):
    """All but `fdr`, which is a figure of the list."""
    return [repr(allele._replace(fdr=0)) for allele in alleles]


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    run = simulate_reads(MESSY, tmp_path_factory.mktemp("messy"))
    whole = miscall.syscall_classify(run.bam, run.reference, min_alt_reads=2, min_alt_fraction=0.02)
    sites = [allele[:4] for allele in whole.alleles]
    assert {allele.verdict for allele in whole.alleles} == {"real", "error", "undecided"}
    assert any(len(ref) != len(alt) for *_, ref, alt in sites)
    return run, sites, exact(whole.alleles)


@pytest.mark.parametrize("seed", range(4))
def test_an_allele_gets_the_same_bytes_in_any_list_and_on_any_threads(messy, seed):
    run, sites, whole = messy
    drawn = np.random.default_rng(seed).permutation(len(sites))[: (1, 7, 100, len(sites))[seed]]
    listed = [sites[number] for number in drawn]
    part = miscall.syscall_classify(run.bam, run.reference, listed, threads=1 + seed % 3)
    assert exact(part.alleles) == [whole[number] for number in drawn]


def test_a_pipe_gives_what_an_indexed_file_does(messy):
    run = messy[0]
    command = ["syscall-classify", "-q", "-r", run.reference, "--with-features", "--format", "tsv"]
    piped = subprocess.check_output(command, input=run.bam.read_bytes())
    assert piped == subprocess.check_output([*command, run.bam])


@pytest.mark.parametrize(
    ("forward", "reverse", "quality"), [(5, 0, GOOD), (2, 2, GOOD), (4, 0, POOR)]
)
@pytest.mark.parametrize("depth", [20, 199, 520])
def test_one_more_reference_read_makes_no_jump(scene, forward, reverse, quality, depth):
    """It may cost a homozygote's odds or a one-sided error's a factor of a few, and no more."""
    scene.pile(300, (forward, depth // 2), (reverse, depth - depth // 2), quality=quality)
    posteriors = [float(scene.row()["posterior"])]
    for more in ((1, 0), (0, 1)):
        posteriors.append(float(scene.pile(300, (0, more[0]), (0, more[1])).row()["posterior"]))
    assert np.abs(np.diff(logit(np.clip(posteriors, 1e-6, 0.999)))).max() < np.log(2.5)


def test_the_order_of_the_causes_changes_nothing(messy, monkeypatch):
    from miscall.model import cause, explanations

    run, sites, _ = messy
    before = miscall.syscall_classify(run.bam, run.reference, sites).alleles
    monkeypatch.setattr(explanations, "causes", lambda: cause.causes()[::-1])
    after = miscall.syscall_classify(run.bam, run.reference, sites).alleles
    assert [(a.verdict, a.cause) for a in after] == [(a.verdict, a.cause) for a in before]


@pytest.mark.slow
@pytest.mark.parametrize(
    "run",
    [
        "aligned/sars2-miseq/SRR13687078.bam",
        "aligned/mito-ga2/reads.bam",
        "artefacts/hg002-noisy/reads.bam",
        "aligned/na12878-50x/NA12878.bam",
        short("aligned/sars2-novaseq/reads.bam", why="two thirds are real at a third of it"),
    ],
)
def test_a_variant_is_real_at_its_limit_and_mostly_not_at_a_third_of_it(shared, tmp_path, run):
    """The profile is that of the run as it was, which is what the limit was stated for."""
    bam, rng, model = shared / run, np.random.default_rng(0), tmp_path / "model.json"
    reference, shares = bam.with_name("ref.fa"), []
    for part in (1, 1 / 3):
        reads = Reads(bam, reference, copies="hg002" in run)
        alleles = reads.snvs(reads.choose_sites(200, rng, min_depth=30, spacing=120), rng)
        before = miscall.syscall_classify(bam, reference, alleles, save_model=model).alleles
        limits = np.array([allele.limit for allele in before])
        alleles = [allele for allele, limit in zip(alleles, limits, strict=True) if limit > 0]
        reads.plant(alleles, part * limits[limits > 0], rng)
        planted = reads.write(tmp_path / "reads.bam")
        after = miscall.syscall_classify(planted, reference, alleles, model=model).alleles
        shares.append(np.mean([allele.verdict == "real" for allele in after]))
    assert shares[0] >= 0.85 and shares[1] < 0.5, shares


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_minor_variant_stays_real_in_a_very_deep_amplicon(tmp_path, seed):
    """Among so many molecules, any slight imbalance is significant."""
    variants = {"variant_density": 0, "minor_density": 0.01, "minor_fraction": 0.06}
    amplicon = {"genome_length": 400, "amplicon_length": 300, "read_length": 150}
    settings = ReadSettings(depth=10_000, pcr_errors=3e-4, seed=seed, **amplicon, **variants)
    run = simulate_reads(settings, tmp_path)
    alleles = miscall.syscall_classify(run.bam, run.reference, run.variants_vcf).alleles
    assert {allele.verdict for allele in alleles if allele.fraction > 0.02} == {"real"}


BAD_RUNS = {
    "amplicons with one wrong base in forty": {"amplicon_length": 400, "overstatement": 12},
    "a bad tile": {"tiles": 4, "bad_tile": (1, 1101), "bad_tile_rate": 0.05, "indel_density": 2e-3},
    "error sites of fair quality": {"error_sites": 30, "error_quality": 25},
    "hairpins in short molecules": {"hairpin_sites": 20, "insert_mean": 150},
    "a bad cycle in amplicons": {
        "amplicon_length": 400,
        "bad_cycle": (1, 40),
        "bad_cycle_rate": 0.3,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        *list(BAD_RUNS)[:-1],
        short(
            "a bad cycle in amplicons", why="no cause knows of cycles, and each is one site here"
        ),
    ],
)
def test_the_misreads_of_a_deep_run_are_not_taken_for_variants(tmp_path, fault):
    """Among so many reads, errors agree by chance."""
    reads = {"genome_length": 4000, "depth": 2000, "read_length": 150, "insert_mean": 450}
    variants = {"minor_density": 0.02, "minor_fraction": 0.03}
    run = simulate_reads(ReadSettings(**reads | variants | BAD_RUNS[fault]), tmp_path)
    shown = sorted(map(tuple, snvs_shown(Reads(run.bam, run.reference), 4, 0, 0.005)))
    planted = set(read_calls(run.variants_vcf))
    alleles = miscall.syscall_classify(run.bam, run.reference, shown).alleles
    real = {(a.chrom, a.pos, a.ref, a.alt) for a in alleles if a.verdict == "real"}
    assert len(real - planted) <= 0.05 * len(real)
    assert len(real & planted) >= 0.9 * len(planted & set(shown)) > 40
