"""The diagnosis names stretches with reads from elsewhere, and only those."""

from dataclasses import replace

import pytest

from miscall import errorpair_scan
from miscall.simulate import ReadSettings, simulate_reads

RUN = ReadSettings(genome_length=30_000, depth=60, read_length=150, insert_mean=300)


def stretches(inputs, reference=None, **options):
    problems = errorpair_scan(inputs, reference, **options).findings.summary["problems"]
    return [its["region"] for problem in problems for its in problem.get("stretches", ())]


def covers(names, place):
    contig, position = place.split(":")
    spans = (name.removeprefix(f"{contig}:").split("-") for name in names if contig in name)
    return any(int(first) <= int(position) <= int(last) for first, last in spans)


def test_each_paralogue_is_named_from_one_pass_or_from_shards(tmp_path, monkeypatch):
    run = simulate_reads(replace(RUN, paralogues=4, divergence=0.04), tmp_path)
    whole = stretches(run.bam, run.reference)
    assert len(whole) == 4
    first, last = map(int, whole[0].split(":")[1].split("-"))
    assert 300 < last - first < 620
    cut = (first + last) // 2
    shards = {tmp_path / "a.npz": f"chr1:1-{cut}", tmp_path / "b.npz": f"chr1:{cut + 1}-30000"}
    for path, region in shards.items():
        errorpair_scan(run.bam, run.reference, region=region, save_counts=path)
    assert stretches(list(shards)) == whole == stretches(run.bam, run.reference, threads=2)
    monkeypatch.setattr("miscall.scan.foreign_reads._PIECE", 0)
    assert stretches(list(shards)) == whole


@pytest.mark.parametrize(
    "settings",
    [
        {"variant_density": 0.005},
        {"minor_density": 0.03, "minor_fraction": 0.1},
        {"deamination": 0.03, "depth": 200},
        {"amplicon_length": 250, "minor_density": 0.01, "minor_fraction": 0.2},
    ],
)
def test_the_samples_own_alleles_and_damage_are_not_foreign(tmp_path, settings):
    run = simulate_reads(replace(RUN, genome_length=10_000, **settings), tmp_path)
    assert not stretches(run.bam, run.reference)


def in_shared(shared, folder):
    return stretches(shared / folder / "reads.bam", shared / folder / "ref.fa")


@pytest.mark.parametrize(
    ("folder", "places"),
    [
        ("cases/paralogue", ["c1:1800", "c1:5800"]),
        ("cases/foreign-reads", ["c1:3600"]),
        ("artefacts/hg002-noisy", ["20_20155767:7700"]),
        ("cases/second-strain", []),
        ("aligned/hiv-miseq", []),
    ],
)
def test_shared_cases(shared, folder, places):
    found = in_shared(shared, folder)
    assert len(found) == len(places) and all(covers(found, place) for place in places)


@pytest.mark.xfail(strict=True, reason="its reads share two alleles, as a haplotype's may")
def test_a_short_cluster_in_a_repeat(shared):
    assert covers(in_shared(shared, "artefacts/hg002-noisy"), "20_20155767:6070")
