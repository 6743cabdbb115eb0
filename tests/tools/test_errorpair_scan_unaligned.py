import csv
import gzip
import json

import numpy as np
import pytest

import miscall
from benchmarks.scan_fastq import both_rates
from miscall.errors import DataError, UsageError
from miscall.simulate import ReadSettings, simulate_reads
from tests.overlaps.made_pairs import fastq_texts, interleaved, run_of_pairs


def errors_after_gg(_, __, read):
    return [0.002 + 0.04 * (read.bases[i - 2 : i + 1] == "GGT") for i in range(100)]


def written(folder, texts):
    paths = [folder / f"lib_R{read}_001.fastq.gz" for read in (1, 2)]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(gzip.compress(text.encode(), 1))
    return paths


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    pairs, errors, calls = run_of_pairs(1500, errors_after_gg, fragments=(60, 240), qualities=";")
    texts = fastq_texts(pairs, lambda number: f"M:1:FC:1:{1101 + number % 4}:5:{number}")
    return written(tmp_path_factory.mktemp("run"), texts), texts, len(errors) / calls


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_the_planted_rate_and_context_are_found(run, tmp_path):
    paths, _, planted = run
    side = {
        name: tmp_path / name for name in ("output", "contexts", "cycles", "tiles", "substitutions")
    }
    findings = miscall.errorpair_scan(paths, **side).findings
    assert findings.sample == "lib"
    assert findings.summary["instrument_error_rate"] == pytest.approx(planted, rel=0.03)
    assert findings.summary["library_error_rate"] is None
    # Fragments of 60 to 239 bases overlap by 14 or more up to 186.
    assert findings.summary["fraction_overlapping"] == pytest.approx(127 / 180, abs=0.04)
    assert max(table(side["output"]), key=lambda row: float(row["fold"]))["context"] == "GGT"
    assert [(p["kind"], p["where"]) for p in findings.summary["problems"]] == [("context", "GGT")]
    assert side["output"].read_text() == side["contexts"].read_text()
    for name in ("cycles", "tiles", "substitutions"):
        errors = sum(int(row["errors"]) for row in table(side[name]))
        assert errors == findings.summary["disagreeing_pairs"]


@pytest.mark.slow
def test_a_pipe_gives_the_same_table_and_draws_the_motif(run, command, tmp_path):
    paths, texts, _ = run
    sides = ["--report", tmp_path / "page", "--multiqc", tmp_path / "mqc", "--label", "<b>"]
    scan = command("errorpair-scan", *paths, *sides)
    assert "The instrument misreads 0.2" in scan.stderr
    piped = command("errorpair-scan", "-t", "2", stdin=interleaved(texts).encode())
    assert piped.stdout == scan.stdout
    logo = command("motif-logo", "-o", tmp_path / "logo.png", stdin=scan.stdout)
    assert "at the last base of GGT" in logo.stderr
    page = (tmp_path / "page").read_text()
    assert "The flow cell" in page and "<b>" not in page
    [row] = json.loads((tmp_path / "mqc").read_text())["data"].values()
    assert row["instrument_error_rate"] == pytest.approx(100 * run[2], rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({}, []),
        ({"bad_tile": (2, 1202)}, [("tile", "lane 2, tile 1202")]),
        ({"bad_lane": 2}, [("lane", "lane 2")]),
        ({"bad_cycle": (2, 70)}, [("cycle", "read 2, cycle 70")]),
        ({"overstatement": 6}, [("qualities", "Q20 and above")]),
    ],
)
def test_a_planted_fault_is_named_and_nothing_else(tmp_path, fault, expected):
    settings = ReadSettings(genome_length=50_000, tiles=8, lanes=2, fastq=True, **fault)
    summary = miscall.errorpair_scan(simulate_reads(settings, tmp_path).fastqs).findings.summary
    assert [(problem["kind"], problem["where"]) for problem in summary["problems"]] == expected
    need_a_reference = {"oxidation", "deamination", "hairpin", "slippage", "foreign_reads"}
    assert summary["not_checked"].keys() == need_a_reference


def test_too_few_overlaps_give_no_figure(run, tmp_path):
    findings = miscall.errorpair_scan(run[0], output=tmp_path / "table", max_pairs=20).findings
    assert "Too few mates overlap" in findings.headline and "%" not in findings.headline
    assert (findings.summary["instrument_error_rate"], findings.summary["read_pairs"]) == (None, 20)
    assert table(tmp_path / "table") == list(findings.plots()) == []
    assert miscall.motif_logo(tmp_path / "table").sites == 0


@pytest.mark.parametrize(
    "option", [{"mode": "pairs"}, {"region": "chr1"}, {"min_mapq": 0}, {"proportions": "/dev/null"}]
)
def test_options_for_alignments_are_refused(run, option):
    with pytest.raises(UsageError, match="needs aligned reads"):
        miscall.errorpair_scan(run[0], **option)


def test_the_two_kinds_of_scan_are_not_mixed_up(run, test_data):
    with pytest.raises(DataError, match="leave out -r"):
        miscall.errorpair_scan(run[0], test_data / "ref.fa")
    with pytest.raises(UsageError, match="need their reference"):
        miscall.errorpair_scan(test_data / "reads.bam")
    with pytest.raises(UsageError, match="for unaligned reads"):
        miscall.errorpair_scan(test_data / "reads.bam", test_data / "ref.fa", max_pairs=5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "bam", ["mito-ga2/reads.bam", "sars2-iseq/reads.bam", "rnaseq-hcc1395/reads.bam"]
)
def test_real_reads_give_the_rate_of_their_alignment(shared, tmp_path, bam):
    pairs, aligned, unaligned = both_rates(shared / "aligned" / bam, tmp_path)
    assert pairs > 100_000
    assert unaligned == pytest.approx(aligned, rel=0.2)
    if bam.startswith("mito-ga2"):
        miscall.errorpair_scan(tmp_path / "reads.fq", output=tmp_path / "table")
        motif = miscall.motif_logo(tmp_path / "table")
        assert motif.outstanding.kmer == "GGT"
        assert np.argmax(motif.counts.matrix(), axis=1).tolist() == [2, 2, 3]
