"""What is planted in reads is counted again from the written file, as htslib reads it."""

import shutil
import subprocess
from collections import Counter, defaultdict

import numpy as np
import pysam
import pytest

from benchmarks.planting import Reads
from miscall.simulate import ReadSettings, simulate_reads

FLAWLESS = ReadSettings(
    genome_length=2000, depth=100, variant_density=0, overstatement=-100, indel_fraction=0
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return simulate_reads(FLAWLESS, tmp_path_factory.mktemp("flawless"))


@pytest.fixture
def reads(run):
    return Reads(run.bam, run.reference)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def records(bam):
    with pysam.AlignmentFile(bam) as file:
        return list(file)


def mismatches(reads, bam):
    for read in records(bam):
        bases = read.query_sequence
        for at, position in read.get_aligned_pairs(matches_only=True):
            if bases[at] != reads.genome[position]:
                yield read, at, position + 1, bases[at]


def test_both_mates_carry_a_planted_snv(reads, rng, tmp_path):
    truth = reads.plant(reads.snvs(reads.choose_sites(40, rng), rng), 0.2, rng)
    bam = reads.write(tmp_path / "planted.bam")
    carriers = defaultdict(Counter)
    for read, _, pos, base in mismatches(reads, bam):
        carriers[pos, base][read.query_name] += 1
    assert {key: len(names) for key, names in carriers.items()} == {
        (allele.pos, allele.alt): support.carriers for allele, support in truth.items()
    }
    for read in records(bam):
        for (pos, _), names in carriers.items():
            if read.query_name in names and read.reference_start < pos <= read.reference_end:
                names[read.query_name] -= 1
    assert not any(any(names.values()) for names in carriers.values())
    carried, depth = np.sum(list(truth.values()), axis=0)
    assert carried / depth == pytest.approx(0.2, abs=0.02)


def test_damage_keeps_to_the_original_strand(reads, rng, tmp_path):
    carried, depth = np.sum(list(reads.damage("G>T", 0.3, rng, spread=0).values()), axis=0)
    assert carried / depth == pytest.approx(0.15, abs=0.01)
    found = mismatches(reads, reads.write(tmp_path / "planted.bam"))
    changes = {(r.is_read1 != r.is_reverse, reads.genome[p - 1], base) for r, _, p, base in found}
    assert changes == {(True, "G", "T"), (False, "C", "A")}


def test_a_spoiled_cycle_is_counted_from_the_start_of_its_read(reads, rng, tmp_path):
    assert reads.spoil_cycle(2, 40, 0.5, rng) == pytest.approx(len(reads.records) / 4, rel=0.1)
    found = mismatches(reads, reads.write(tmp_path / "planted.bam"))
    assert {(r.is_read2, 100 - at if r.is_reverse else at + 1) for r, at, *_ in found} == {
        (True, 40)
    }


@pytest.mark.skipif(not shutil.which("bwa"), reason="bwa is absent")
def test_reads_with_a_planted_indel_lie_as_bwa_lays_them(run, reads, rng, tmp_path):
    sites = reads.choose_sites(12, rng, spacing=120)
    reads.plant(reads.indels(sites, rng, longest=4), 1, rng)
    bam = reads.write(tmp_path / "planted.bam")
    subprocess.run(["bwa", "index", run.reference], check=True, capture_output=True)
    ours = [read for read in records(bam) if read.query_length != 100]
    fastq = "".join(f">{n}\n{read.query_sequence}\n" for n, read in enumerate(ours))
    sam = subprocess.run(
        ["bwa", "mem", run.reference, "-"], input=fastq, text=True, capture_output=True, check=True
    ).stdout
    theirs = [line.split("\t") for line in sam.splitlines() if line[0] != "@"]
    same = [
        (read.reference_start + 1, read.cigarstring) == (int(fields[3]), fields[5])
        for read, fields in zip(ours, theirs, strict=True)
    ]
    assert len(same) > 500
    assert np.mean(same) > 0.95  # the simulator's own clips are random bases, which may match
