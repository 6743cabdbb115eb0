"""The run's profile, and the false discovery rate that rests on it."""

import json

import numpy as np
import pytest
from scipy.stats import nbinom

import miscall
from miscall.classify.judging.false_discoveries import FalseDiscoveries
from miscall.classify.profile.noise import HETEROZYGOUS, Noise
from miscall.simulate import ReadSettings, simulate_reads
from tests.classify.scenes import vcf_text


def profile(folder, **settings):
    run = simulate_reads(ReadSettings(genome_length=5000, depth=400, **settings), folder)
    summary = miscall.syscall_classify(run.bam, run.reference, run.variants_vcf).findings.summary
    (learned,) = summary["profiles"].values()
    return learned


def test_the_planted_damage_is_learned(tmp_path):
    rates = profile(tmp_path, oxidation=0.01, damage_spread=0)["damage_rates"]
    assert rates["G>T"]["inside"] == pytest.approx(0.01, rel=0.15)
    assert all(rate["inside"] < 5e-4 for change, rate in rates.items() if change != "G>T")


def test_a_sample_with_many_variants_is_no_noisier(tmp_path):
    plain = profile(tmp_path / "plain")
    varied = profile(tmp_path / "varied", variant_density=0.05, minor_density=0.1)
    noisy = profile(tmp_path / "noisy", pcr_errors=0.02)
    assert varied["damage_rates"] == {}
    limits = [its["detection_limits"]["transitions"] for its in (plain, varied, noisy)]
    assert limits[1] <= limits[0] < limits[2]


def test_the_bayes_factor_is_one_of_negative_binomials():
    """Noise at its expected rate has shape 4, and a heterozygote shape 30."""
    shown, depth, expected = np.arange(12.0), np.full(12, 20.0), np.full(12, 0.05)
    factor = Noise(np.eye(14)[1]).log_bayes_factor(shown, depth, expected, HETEROZYGOUS)
    by_scipy = nbinom.logpmf(shown, 4, 4 / 4.05) - nbinom.logpmf(shown, 30, 30 / 40.05)
    assert factor == pytest.approx(by_scipy, abs=1e-3)


def test_the_rate_is_the_mean_chance_of_the_list_so_far():
    chances, discoveries = np.array([0.3, 0.01, 0.02, 0.9, np.nan]), FalseDiscoveries()
    discoveries.add(chances[:4])
    rates = discoveries.rates(chances)
    assert rates[:4] == pytest.approx([0.33 / 3, 0.01, 0.015, 1.23 / 4]) and np.isnan(rates[4])


def test_noise_gets_its_own_filter_only_on_request(scene):
    scene.variant(300).pile(600, (1, 200), (1, 200)).error(900)
    lines = [f"{position} T G" for position in (300, 600, 900)]
    plain, strict = scene.records(lines), scene.records(lines, "--fdr", 0.05)
    assert [status for status, _ in plain] == [".", ".", "SystematicError"]
    assert [status for status, _ in strict] == [".", "WithinNoise", "SystematicError"]
    info = dict(item.partition("=")[::2] for item in plain[1][1].split(";"))
    assert info["SYSCALL_REASON"] == "within_noise" and float(info["SYSCALL"]) > 0.5
    assert "SYSCALL_CAUSE=instrument" in plain[2][1]


def test_the_summary_counts_causes_and_noise(scene):
    scene.variant(300).pile(600, (1, 200), (1, 200)).error(900)
    path = scene.folder / "summary.json"
    scene.run("--summary", path, "--fdr", 0.05, sites=vcf_text(["300 T G", "600 T G", "900 T G"]))
    summary = json.loads(path.read_text())
    assert summary["causes"]["instrument"] == summary["sites_within_noise"] == 1


def test_tables_and_lists_show_the_noise_filter(scene):
    scene.variant(300).pile(600, (1, 200), (1, 200)).error(900)
    sites, kept = vcf_text(["300 T G", "600 T G", "900 T G"]), scene.folder / "kept"
    rows = scene.table("--fdr", 0.05, "--het", kept, sites=sites)
    assert [row["filter"] for row in rows] == [".", "WithinNoise", "SystematicError"]
    assert kept.read_text().split()[::2] == ["chr1:300"]


def test_a_later_run_that_decides_clears_the_noise_filter(scene):
    first = scene.pile(300, (1, 200), (1, 200)).run("--fdr", 0.05, sites=vcf_text(["300 T G"]))
    assert "\tWithinNoise\t" in first
    assert "\tPASS\t" in scene.variant(300).variant(300).run(sites=first)
