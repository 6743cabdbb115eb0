"""The run's profile, and the false discovery rate that rests on it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import miscall
from miscall.classify.judging.false_discoveries import FalseDiscoveries
from miscall.classify.model import load_model
from miscall.errors import DataError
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


def test_errors_of_pcr_are_no_damage(tmp_path):
    assert profile(tmp_path, pcr_errors=0.001)["damage_rates"] == {}


@pytest.fixture(scope="module")
def saved(test_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    inputs = (test_data / name for name in ("reads.bam", "ref.fa", "calls.vcf"))
    return path, miscall.syscall_classify(*inputs, save_model=path).alleles


def test_a_saved_profile_gives_the_verdicts_of_its_run(saved, test_data):
    path, alleles = saved
    inputs = (test_data / name for name in ("reads.bam", "ref.fa", "calls.vcf"))
    again = miscall.syscall_classify(*inputs, model=path).alleles
    assert [repr(allele) for allele in again] == [repr(allele) for allele in alleles]


@pytest.mark.parametrize("has_normal", [False, True])
@pytest.mark.parametrize("replicates", [False, True])
def test_each_library_gets_its_saved_profile(test_data, tmp_path, replicates, has_normal):
    folder, model = test_data / "tumour", tmp_path / "model.json"

    def run(*reads, **options):
        options |= {"replicates": replicates, "normal": has_normal and folder / "normal.bam"}
        result = miscall.syscall_classify(reads, folder / "ref.fa", folder / "calls.vcf", **options)
        return [repr(allele._replace(sample="")) for allele in result.alleles]

    reads = folder / "reads.bam", folder / "replicate.bam"
    shards = [shutil.copy(its, tmp_path / f"{n}.bam") for n, its in zip("za", reads, strict=True)]
    assert run(*reads, save_model=model) == run(*reads, model=model) == run(*shards, model=model)
    with pytest.raises(DataError, match=r"only of \['patient \(reads\)', 'patient \(replicate"):
        miscall.syscall_classify(reads[0], folder / "ref.fa", [], model=model)


def test_a_saved_profile_lends_a_thin_sample_its_damage(tmp_path):
    settings = ReadSettings(genome_length=5000, depth=400, oxidation=0.01)
    whole, model = simulate_reads(settings, tmp_path / "whole"), tmp_path / "model.json"
    miscall.syscall_classify(whole.bam, whole.reference, [], train=True, save_model=model)
    thin = simulate_reads(replace(settings, depth=1, oxidation=0), tmp_path / "thin")
    summary = miscall.syscall_classify(thin.bam, thin.reference, [], model=model).findings.summary
    assert [list(its["damage_rates"]) for its in summary["profiles"].values()] == [["G>T"]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model, _: model.update(format_version=3), "newer miscall"),
        (lambda model, _: model.update(format="other"), "is not a"),
        (lambda model, _: model.update(features="other"), "damaged"),
        (lambda _, profile: profile.pop("priors"), "'priors' is missing"),
        (lambda _, profile: profile["priors"].update(variants=[1, 2]), "damaged"),
        (lambda _, profile: profile["tables"]["plain"].update(indel=["nan"] * 4), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(saved, tmp_path, damage, message):
    content = json.loads(saved[0].read_text())
    damage(content, *content["profiles"].values())
    (tmp_path / "model").write_text(json.dumps(content))
    with pytest.raises(DataError, match=message):
        load_model(tmp_path / "model")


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
    assert info["SYSCALL_REASON"] == "within_noise" and float(info["SYSCALL"]) < 0.8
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
