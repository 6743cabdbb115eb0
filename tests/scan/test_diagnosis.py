"""The diagnosis of aligned reads: its counts, planted faults, and real runs."""

import csv
import io
import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.diagnosis import planted_runs, sound_runs
from miscall import errorpair_scan, motif_logo
from miscall.diagnosis.problems import KINDS, LIBRARY_KINDS
from miscall.errors import DataError
from miscall.scan.indel_sites import indel_rows
from miscall.scan.run_tables import RunTables
from miscall.simulate import ReadSettings, simulate_reads
from tests.sam_files import (
    FORWARD_FIRST,
    REVERSE_SECOND,
    Read,
    awkward_run,
    random_bases,
    write_bam,
)
from tests.scan import plain_counts, plain_diagnosis

V1 = Path(__file__).parents[1] / "stored" / "v1"
SMALL = ReadSettings(genome_length=20_000, depth=40, tiles=8, lanes=2)
TABLES = ("tiles", "damage", "indels", "indel_sites")


def summary_of(*inputs, **options):
    return errorpair_scan(*inputs, **options).findings.summary


def problems_in(summary):
    return [(problem["kind"], problem["where"]) for problem in summary["problems"]]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("seed", range(3))
def test_denominators_equal_the_plain_ones(tmp_path, scan_made, seed):
    contigs, reads = awkward_run(seed)
    calls, pairs = plain_counts.count(write_bam(tmp_path / "plain.bam", contigs, reads), contigs)
    scan, _ = scan_made(contigs, reads)
    counted = scan.background.reads.denominators
    assert counted.contexts.tolist() == plain_diagnosis.contexts(calls, contigs).tolist()
    assert counted.ends.sum(axis=0).tolist() == plain_diagnosis.ends(calls, contigs).tolist()
    disagreeing = sum(a.base != b.base for both in pairs.values() for a, b in both)
    assert scan.error_totals.disagreeing[0] == disagreeing


def test_repeats_equal_the_plain_ones(scan_made):
    rng = random.Random(0)
    pieces = (random_bases(rng.randint(1, 5), n) * rng.randint(1, 9) for n in range(900))
    genome = "".join(pieces)
    reads = [Read(f"r{n}", 0, genome) for n in range(10)]
    expected = np.zeros((5, 31), int)
    for cell in plain_diagnosis.repeats(genome).values():
        expected[cell] += 1
    found = RunTables(scan_made({"chr1": genome}, reads)[0]).indels["repeats"]
    assert found.tolist() == expected.tolist()
    assert expected[1:].any(axis=1).all()


def test_thousands_of_tiles_are_counted_each(scan_made):
    genome = random_bases(3100)
    tiles = [(lane, 1101 + n) for lane in (1, 2) for n in range(1500)]
    reads = [
        Read(f"M:1:F:{lane}:{tile}:5:5", at, genome[at : at + 50]).calling(at + 9, wrong)
        for at, (lane, tile) in enumerate(tiles)
        for wrong in [genome[at + 9] if at % 3 else "AC"[genome[at + 9] == "A"]]
    ]
    tables = RunTables(scan_made({"chr1": genome}, reads)[0]).instrument
    names, counts = tables.tiles, tables.by_tile
    assert [tile[:2] for tile in names] == tiles
    assert (counts.calls.tolist(), counts.errors.tolist()) == ([50] * 3000, [1, 0, 0] * 1000)


@pytest.mark.parametrize(
    ("fault", "kind", "where"),
    [
        ({"bad_tile": (2, 1202)}, "tile", "lane 2, tile 1202"),
        ({"bad_lane": 2}, "lane", "lane 2"),
        ({"bad_cycle": (2, 40)}, "cycle", "read 2, cycle 40"),
        ({"overstatement": 6}, "qualities", "Q20 and above"),
        ({"error_sites": 100}, "context", "GGT"),
        ({"oxidation": 0.002}, "oxidation", "G>T on the original strand"),
        ({"deamination": 0.002}, "deamination", "C>T on the original strand"),
        ({"ancient_deamination": 0.2}, "deamination", "C>T at the molecules' ends"),
        (
            {"ancient_deamination": 0.2, "paired": False},
            "deamination",
            "C>T at the molecules' ends",
        ),
        ({"hairpin_sites": 60}, "hairpin", "the molecules' ends"),
        ({"slippage": 0.05, "repeat_density": 0.005}, "slippage", "repeats of 8 bases or more"),
    ],
    ids=str,
)
def test_each_fault_is_named_and_nothing_else(tmp_path, fault, kind, where):
    run = simulate_reads(replace(SMALL, **fault), tmp_path)
    [diagnosis] = errorpair_scan(run.bam, run.reference).diagnoses.values()
    assert [(problem.kind, problem.where) for problem in diagnosis.problems] == [(kind, where)]
    assert diagnosis.verdict == "problems"


def test_the_two_rates_tell_library_from_instrument_and_leave_variants_out(tmp_path):
    plain = replace(SMALL, insert_mean=120)
    runs = (plain, replace(plain, pcr_errors=0.001, variant_density=0.06))
    sound, mixed = (
        summary_of(run.bam, run.reference)
        for run in (simulate_reads(settings, tmp_path) for settings in runs)
    )
    half = sound["error_pairs"] / sound["pairs"] / 2
    assert sound["instrument_error_rate"] == pytest.approx(half, rel=0.02)
    assert mixed["instrument_error_rate"] == pytest.approx(sound["instrument_error_rate"], rel=0.1)
    assert sound["library_error_rate"] < 1e-4
    assert mixed["library_error_rate"] == pytest.approx(0.001, rel=0.2)
    assert sound["problems"] == mixed["problems"] == []


def test_variants_under_untrimmed_primers_are_no_bad_cycles(tmp_path):
    amplicons = replace(SMALL, amplicon_length=400, read_length=150, variant_density=0.06)
    run = simulate_reads(amplicons, tmp_path)
    assert problems_in(summary_of(run.bam, run.reference)) == []


GENOME = random_bases(97) + "GTCAAAAAAAACTG" + random_bases(100, 1)


def pairs_over_a_repeat(*kinds):
    """From (count, whether the forward mate lost an A, whether the reverse one did)."""
    reads = []
    for count, *losses in kinds:
        for _ in range(count):
            name, start = f"m{len(reads)}", 50 + len(reads) // 2 % 25
            for lost, flag in zip(losses, (FORWARD_FIRST, REVERSE_SECOND), strict=True):
                bases = GENOME[start:100] + GENOME[100 + lost : 150]
                reads.append(Read(name, start, bases, flag, f"{100 - start}M1D49M" * lost))
    return reads


def test_indels_of_the_instrument_and_of_the_library_are_counted_apart(scan_made):
    reads = pairs_over_a_repeat((93, 0, 0), (4, 1, 1), (3, 0, 1))
    indels = RunTables(scan_made({"chr1": GENOME}, reads)[0]).indels
    assert [column[1, 8] for column in indels.values()] == [1, 200, 100, 11, 121, 3, 4]


@pytest.mark.parametrize(
    ("kinds", "found"),
    [
        ([(70, 0, 0), (30, 0, 1)], [(100, 101, "TTT>-1", "-", 0.3)]),
        ([(50, 0, 0), (50, 1, 1)], []),
        ([(50, 0, 0), (4, 1, 1), (46, 0, 1)], []),  # a true indel that one direction mostly hides
    ],
)
def test_indel_sites_are_those_of_one_direction(scan_made, kinds, found):
    scan, _ = scan_made({"chr1": GENOME}, pairs_over_a_repeat(*kinds))
    assert [(r.start, r.end, r.name, r.strand, r.rate) for r in indel_rows(scan)] == found


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    faults = {"oxidation": 0.003, "slippage": 0.05, "repeat_density": 0.003, "hairpin_sites": 40}
    settings = replace(SMALL, genome_length=60_000, depth=20, bad_tile=(1, 1102), **faults)
    return simulate_reads(settings, tmp_path_factory.mktemp("faulty"))


def test_threads_shards_and_saved_counts_give_the_same_diagnosis(faulty, tmp_path):
    def outputs(*inputs, **options):
        paths = {name: tmp_path / name for name in (*TABLES, "save_counts")}
        summary = summary_of(*inputs, **paths, **options)
        return json.dumps(summary), [paths[name].read_bytes() for name in TABLES]

    whole = outputs(faulty.bam, faulty.reference)
    saved = (tmp_path / "save_counts").rename(tmp_path / "whole.npz")
    shards = {tmp_path / "a.npz": "chr1:1-30011", tmp_path / "b.npz": "chr1:30012-60000"}
    for path, region in shards.items():
        errorpair_scan(faulty.bam, faulty.reference, region=region, save_counts=path)
    assert outputs(faulty.bam, faulty.reference, threads=3) == whole
    assert (tmp_path / "save_counts").read_bytes() == saved.read_bytes()
    assert outputs(saved) == outputs(list(shards)) == whole
    assert len(json.loads(whole[0])["problems"]) == 4


def test_excluded_sites_leave_the_rates_as_they_were(faulty, tmp_path):
    (tmp_path / "half.bed").write_text("chr1\t0\t30000\n")
    whole, half = (
        {
            p["kind"]: p["rate"]
            for p in summary_of(faulty.bam, faulty.reference, exclude=e)["problems"]
        }
        for e in ([], tmp_path / "half.bed")
    )
    for kind in ("tile", "oxidation"):
        assert half[kind] == pytest.approx(whole[kind], rel=0.2)


def test_old_counts_do_the_rest_and_say_what_they_lack_also_when_merged(tmp_path):
    new, merged = tmp_path / "new.npz", tmp_path / "merged.npz"
    errorpair_scan(V1 / "reads.bam", V1 / "ref.fa", region="chr2", save_counts=new)
    errorpair_scan([V1 / "shard-chr1.npz", new], save_counts=merged)
    for inputs in (V1 / "counts.npz", [new, V1 / "shard-chr1.npz"], merged):
        paths = {name: tmp_path / name for name in TABLES}
        summary = summary_of(inputs, **paths)
        half = summary["error_pairs"] / summary["pairs"] / 2
        assert summary["instrument_error_rate"] == pytest.approx(half, rel=0.02)
        assert ("context", "GGT") in problems_in(summary)
        lacking = {kind for kind, why in summary["not_checked"].items() if "version 1" in why}
        assert lacking == set(KINDS) - {"cycle", "decline", "context"}
        assert not any(map(rows, paths.values()))


@pytest.mark.parametrize("key", ["qualities", "ends", "contexts", "balance", "tiles", "libraries"])
@pytest.mark.parametrize("value", [0, -1, [], [[0, 0]]], ids=str)
def test_damaged_denominators_are_used_or_refused(tmp_path, key, value):
    path = tmp_path / "counts.npz"
    errorpair_scan(V1 / "few.bam", V1 / "ref.fa", save_counts=path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        about = json.loads(old.read("about.json"))
        about["denominators"][key] = value
        for name in old.namelist():
            new.writestr(name, json.dumps(about) if name == "about.json" else old.read(name))
    try:
        assert summary_of(path)["reads_used"] > 0
    except DataError as error:
        assert "damaged" in str(error)


def test_a_cohort_says_which_sample_stands_out(tmp_path):
    bams = []
    for number, oxidation in enumerate((0, 0, 0.004)):
        settings = replace(SMALL, oxidation=oxidation, sample=f"s{number}", sample_seed=number)
        run = simulate_reads(replace(settings, pcr_errors=2e-4), tmp_path / str(number))
        bams.append(run.bam)
    standing_out = summary_of(bams, run.reference, panel=True)["standing_out"]
    assert list(standing_out) == ["s2"]
    assert "library errors" in standing_out["s2"]
    assert "oxidation" in standing_out["s2"]


@pytest.mark.parametrize("sites", [3, 12])
def test_the_scan_and_the_logo_agree_on_a_motif(tmp_path, sites):
    run = simulate_reads(
        replace(SMALL, depth=120, error_sites=sites, error_rates=(0.5, 0.6)), tmp_path
    )
    summary = summary_of(run.bam, run.reference, output=tmp_path / "sites.bed")
    logo = motif_logo(tmp_path / "sites.bed", run.reference).outstanding
    assert summary["sites_significant"] >= 3
    assert (summary["motif"], logo and logo.kmer) == (
        ("GGT>G", "GGT") if sites > 3 else (None, None)
    )


def real(shared, path, **options):
    return summary_of(shared / path, (shared / path).with_name("ref.fa"), **options)


def test_oxidation_is_as_picard_finds_it(shared, tmp_path):
    summary = real(shared, "artefacts/oxidised/reads.bam", damage=tmp_path / "damage")
    assert summary["problems"][0]["kind"] == "oxidation"
    row = next(row for row in rows(tmp_path / "damage") if row["substitution"] == "G>T")
    assert float(row["qscore"]) == pytest.approx(34, abs=1)


def test_real_runs_get_their_known_problems(shared):
    ancient = real(shared, "artefacts/ancient/reads.bam")
    assert problems_in(ancient)[0] == ("deamination", "C>T at the molecules' ends")
    ebola = real(shared, "aligned/ebola-hiseq/G5012.bam")
    assert ebola["instrument_error_rate"] == pytest.approx(2651e-6, rel=0.02)
    assert {kind for kind, _ in problems_in(ebola)} == {"cycle", "lane", "tile"}
    assert any(
        p["where"].startswith("flow cell HBDJGADXX, lane 2, tile") and "1211" in p["tiles"]
        for p in ebola["problems"]
    )
    assert problems_in(real(shared, "aligned/hiv-miseq/reads.bam")) == [
        ("cycle", "read 2, cycle 250")
    ]
    assert real(shared, "aligned/sars2-miseq-quiet/MN908947.bam")["verdict"] == "good"
    last_cycle = problems_in(real(shared, "cases/last-cycle-shotgun/reads.bam"))
    assert sorted(last_cycle) == [("cycle", f"read {read}, cycle 100") for read in (1, 2)]
    assert problems_in(real(shared, "cases/hairpin/reads.bam")) == [
        ("hairpin", "the molecules' ends")
    ]
    noisy = {kind for kind, _ in problems_in(real(shared, "artefacts/hg002-noisy/reads.bam"))}
    assert noisy & set(LIBRARY_KINDS) == {"hairpin", "slippage", "foreign_reads"}


def test_a_true_insertion_after_a_long_repeat_is_no_error_site(shared, tmp_path):
    real(shared, "aligned/mito-hiseqx/NA12878.bam", indel_sites=tmp_path / "sites")
    assert rows(tmp_path / "sites") == []


@pytest.mark.slow
def test_faults_planted_in_real_reads_are_named(shared, tmp_path):
    folder = shared / "aligned" / "sars2-miseq-quiet"
    for kind, where, found in planted_runs(folder / "MT007544.bam", folder / "ref.fa", tmp_path):
        assert [(k, where in w) for k, w in found] == [(kind, True)] * (kind != "none")


@pytest.mark.slow
def test_few_sound_runs_show_a_problem(tmp_path):
    assert sum(map(bool, sound_runs(60, tmp_path))) <= 3


@pytest.mark.slow
def test_the_report_has_every_plot(faulty):
    titles = [plot.title for plot in errorpair_scan(faulty.bam, faulty.reference).findings.plots()]
    expected = {
        "The flow cell",
        "Damage by strand",
        "Damage at the molecules' ends",
        "Slippage in repeats",
    }
    assert expected < set(titles)
