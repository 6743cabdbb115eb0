"""Learning from overlapping mates, with no reference."""

import gzip
import os
import random
import re
import shutil
import subprocess

import numpy as np
import pysam
import pytest

from benchmarks import recalibration_accuracy as accuracy
from miscall import errorpair_scan, qual_recalibrate
from miscall.errors import DataError
from miscall.formats.streams import open_input
from miscall.overlaps.pairs import read_pairs
from miscall.overlaps.search import find_overlaps
from miscall.recalibrate._collect import CALL
from miscall.recalibrate._mate_calls import MateCalls
from miscall.simulate import ReadSettings, simulate_reads
from tests.overlaps.made_pairs import Read, fastq_texts, run_of_pairs
from tests.recalibrate import twins


@pytest.fixture(scope="module")
def mates(tmp_path_factory):
    faults = {"overstatement": 5, "bad_cycle": (2, 70), "insert_mean": 110, "fastq": True}
    settings = ReadSettings(genome_length=40_000, **faults)
    return simulate_reads(settings, tmp_path_factory.mktemp("mates")).fastqs


def qualities(path):
    return np.array([record.get_quality_array() for record in pysam.FastxFile(str(path))], float)


def recalibrated(mates, folder, **options):
    new = folder / "1.fq", folder / "2.fq.gz"
    qual_recalibrate(mates[0], input2=mates[1], output=new[0], output2=new[1], **options)
    return np.array([qualities(path) for path in new])


@pytest.mark.parametrize("library", [None, 0.002])
def test_qualities_become_the_planted_rates_plus_the_librarys(mates, tmp_path, library):
    new = recalibrated(mates, tmp_path, library_error_rate=library)
    rates = 10 ** ((5 - np.array([qualities(path) for path in mates])) / 10) + (library or 2e-4)
    assert abs(new + 10 * np.log10(rates))[..., :60].mean() < 1.2  # rounding makes 0.25
    assert new[1, :, 69].mean() == pytest.approx(10, abs=1.5)


def test_a_call_does_not_depend_on_its_own_mate(mates, tmp_path, command):
    both = recalibrated(mates, tmp_path, save_model=tmp_path / "model")
    qual_recalibrate(mates[1], model=tmp_path / "model", read_number=2, output=tmp_path / "alone")
    assert np.array_equal(qualities(tmp_path / "alone"), both[1])
    lines = [gzip.decompress(path.read_bytes()).splitlines(True) for path in mates]
    text = b"".join(b"".join(each[n : n + 4]) for n in range(0, len(lines[0]), 4) for each in lines)
    piped = command("qual-recalibrate", "--interleaved", "-t", 2, stdin=text).stdout
    (tmp_path / "piped").write_bytes(piped)
    assert np.array_equal(qualities(tmp_path / "piped")[1::2], both[1])


@pytest.mark.parametrize("amplicons", [1, 3, 8, 30])
def test_rare_variants_of_amplicons_are_trusted_like_the_common_base(tmp_path, amplicons):
    rng, length = np.random.default_rng(amplicons), 150
    molecules = rng.choice(rng.integers(4, size=(amplicons, length)), 20_000)
    carriers = np.arange(400), rng.integers(length, size=400)
    molecules[carriers] ^= rng.integers(1, 4, 400)
    paths = tmp_path / "R1.fq", tmp_path / "R2.fq"
    for path, bases in zip(paths, (molecules, 3 - molecules[:, ::-1]), strict=True):
        errors = (rng.random(bases.shape) < 0.002) * rng.integers(1, 4, bases.shape)
        reads = np.frombuffer(b"ACGT", "S1")[bases ^ errors].view(f"S{length}").ravel()
        records = (b"@%d\n%s\n+\n%s\n" % (n, read, b"F" * length) for n, read in enumerate(reads))
        path.write_bytes(b"".join(records))
    new = recalibrated(paths, tmp_path)[0][carriers]
    assert new == pytest.approx(-10 * np.log10(0.002 + 2e-4), abs=3)


def test_mates_that_never_overlap_are_refused(tmp_path):
    rng, paths = random.Random(1), (tmp_path / "1", tmp_path / "2")
    for path in paths:
        reads = ("".join(rng.choices("ACGT", k=50)) for _ in range(20))
        path.write_text("".join(f"@r{n}\n{read}\n+\n{'I' * 50}\n" for n, read in enumerate(reads)))
    with pytest.raises(DataError, match="learn with -r"):
        qual_recalibrate(paths[0], input2=paths[1])


def written(pairs, folder):
    paths = folder / "R1.fq", folder / "R2.fq"
    for path, text in zip(paths, fastq_texts(pairs), strict=True):
        path.write_text(text)
    return paths


def stated_rates(read):
    return 10 ** ((np.frombuffer(read.qualities.encode(), np.uint8) - 33) / -10)


def test_cycles_that_never_overlap_keep_their_qualities_and_are_named(tmp_path):
    def rates(number, side, read):
        return stated_rates(read) * np.where(np.arange(100) < 50, 1, 5)

    pairs = run_of_pairs(3000, rates, fragments=(150, 170), qualities="5??")[0]
    paths = written(pairs, tmp_path)
    change = recalibrated(paths, tmp_path, save_model=tmp_path / "m") - [*map(qualities, paths)]
    assert not change[..., :50].any()
    assert change[..., 55:].mean() == pytest.approx(-7, abs=0.7)
    applied = qual_recalibrate(paths[0], model=tmp_path / "m", output=tmp_path / "new").findings
    assert not (qualities(tmp_path / "new") - qualities(paths[0]))[:, :50].any()
    named = "cycles 1 to 5[01] of read 1 and cycles 1 to 5[01] of read 2"
    assert re.search(named, " ".join(applied.details))


@pytest.fixture(scope="module")
def honest_pairs():
    return run_of_pairs(3000, lambda _, __, read: stated_rates(read), qualities=",:FFFFFFFFFFFF")[0]


@pytest.mark.skipif(not shutil.which("fastp"), reason="fastp is not installed")
@pytest.mark.parametrize("corrected", [False, True])
def test_mates_that_were_corrected_are_named_and_raise_no_quality(
    honest_pairs, tmp_path, corrected
):
    raw, paths = written(honest_pairs, tmp_path), (tmp_path / "c1.fq", tmp_path / "c2.fq")
    files = ["-i", raw[0], "-I", raw[1], "-o", paths[0], "-O", paths[1], "-w", "1"]
    options = ["-AQG", "--dont_eval_duplication", *["-c"] * corrected]
    subprocess.run(["fastp", *files, *options], cwd=tmp_path, check=True, capture_output=True)
    scan = errorpair_scan(list(paths)).findings
    learned = qual_recalibrate(paths[0], input2=paths[1]).findings
    for findings in (scan, learned):
        assert ("fastp -c" in findings.details[0]) == corrected
    assert (recalibrated(paths, tmp_path) <= [*map(qualities, paths)]).all()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("fastp") or not shutil.which("bwa"), reason="needs fastp, bwa")
def test_real_mates_that_were_corrected_raise_no_quality_once_aligned(shared, tmp_path):
    folder = shared / "aligned/sars2-novaseq"
    shutil.copy(folder / "ref.fa", tmp_path)
    pysam.sort("-n", "-o", str(tmp_path / "named.bam"), str(folder / "reads.bam"))
    pysam.fastq("-n", "-o", str(tmp_path / "R.fq"), "-s", os.devnull, str(tmp_path / "named.bam"))
    steps = "fastp -c -w 1 -i R.fq --interleaved_in --stdout | bwa mem -p ref.fa - > in.sam"
    subprocess.run(f"bwa index ref.fa && {steps}", shell=True, cwd=tmp_path, check=True)
    run = qual_recalibrate(tmp_path / "in.sam", tmp_path / "ref.fa", output=tmp_path / "out.bam")
    assert "fastp -c" in run.findings.details[0]
    assert not np.triu(run.changes.calls, 1).any()
    pysam.sort("-o", str(bam := tmp_path / "in.bam"), str(tmp_path / "in.sam"))
    scan = errorpair_scan(bam, tmp_path / "ref.fa", save_counts=tmp_path / "counts.npz")
    for result in (scan, errorpair_scan(tmp_path / "counts.npz")):
        assert "fastp -c" in result.findings.details[0]
    assert not errorpair_scan(folder / "reads.bam", folder / "ref.fa").findings.summary["warnings"]


def test_phred64_is_named_and_never_blamed_on_the_qualities(honest_pairs, tmp_path):
    to_64 = {letter: letter + 31 for letter in range(33, 96)}
    pairs = [[Read(r.bases, r.qualities.translate(to_64)) for r in pair] for pair in honest_pairs]
    model, output = tmp_path / "model", tmp_path / "new"
    paths = written(honest_pairs, tmp_path)
    qual_recalibrate(paths[0], input2=paths[1], save_model=model)
    paths = written(pairs, tmp_path)
    for scale in ("phred33", "phred64"):
        scan = errorpair_scan(list(paths), quality_scale=scale).findings
        learned = qual_recalibrate(paths[0], input2=paths[1], quality_scale=scale).findings
        copied = qual_recalibrate(paths[0], no_model=True, output=output, quality_scale=scale)
        for findings in (scan, learned, copied.findings):
            assert ("Phred+64" in "".join(findings.summary["warnings"])) == (scale == "phred33")
        assert "qualities" not in [problem["kind"] for problem in scan.summary["problems"]]
    unaligned = tmp_path / "reads.sam"
    unaligned.write_text(99 * "r\t4\t*\t0\t0\t*\t*\t0\t0\t{}\t{}\n".format(*pairs[0][0]))
    for reads in (paths[0], unaligned):
        with pytest.raises(DataError, match="give --quality-scale phred64"):
            qual_recalibrate(reads, model=model, output=output)
        qual_recalibrate(reads, model=model, output=output, quality_scale="phred64")


def test_kernel_matches_its_twin(mates):
    with open_input(mates[0]) as one, open_input(mates[1]) as two:
        pairs = next(read_pairs([one, two])).head(60)
    overlaps, texts = find_overlaps(pairs), [list(pysam.FastxFile(str(p))) for p in mates]
    expected = []
    for overlap, *reads in zip(overlaps, *texts, strict=False):
        stated = [list(read.get_quality_array()) for read in reads]
        cells = [list(twins.cells(reads[m].sequence, stated[m], 0, m)) for m in (0, 1)]
        for i in range(overlap["start"], overlap["stop"]) if overlap["verdict"] < 3 else ():
            j = overlap["fragment"] - 1 - i
            differ = reads[0].sequence[i] + reads[1].sequence[j] not in ("AT", "TA", "CG", "GC")
            if (worse := min(stated[0][i], stated[1][j])) > 2:
                stratum = 2 * differ + (worse >= 20)
                expected += [(cells[0][i], stratum), (cells[1][j], stratum)]

    def sampled(levels):
        batches = pairs.first.text, pairs.first.fields, pairs.second.text, pairs.second.fields
        return np.frombuffer(MateCalls(levels, 0).sample(*batches, overlaps), CALL)

    every, levels = sampled(np.zeros(4, np.uint8)), np.array([1, 3, 0, 1], np.uint8)
    assert [(tuple(call["cells"]), call["stratum"]) for call in every] == expected
    assert sampled(levels).tobytes() == every[every["rank"] >= levels[every["stratum"]]].tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", accuracy.REAL[1:3])
def test_real_reads_beat_the_instrument(shared, tmp_path, name):
    before, after = accuracy.score_from_fastq(shared / "aligned" / name, tmp_path)
    assert after.log_loss <= 0.95 * before.log_loss


@pytest.mark.slow
def test_no_tile_of_a_sound_run_is_named(shared, tmp_path):
    pysam.sort("-n", "-o", str(tmp_path / "named.bam"), str(shared / "aligned/hiv-miseq/reads.bam"))
    pysam.fastq("-o", str(tmp_path / "R.fq"), "-s", os.devnull, str(tmp_path / "named.bam"))
    assert qual_recalibrate(tmp_path / "R.fq", interleaved=True).model.bad_tiles == ()
