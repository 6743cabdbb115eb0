from collections import Counter, defaultdict

import numpy as np
import pysam
import pytest

from miscall.alignments import ReadFilter, open_alignments
from miscall.formats.quality_scales import to_phred
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup
from miscall.recalibrate._collect import CALL, WITNESSES, Collector
from miscall.simulate import ReadSettings, simulate_reads
from tests.recalibrate import twins


def collect(folder, levels):
    """The sampled calls, the witnesses at the site of each, and the recurring alleles."""
    waiting, alleles, calls, witnesses = bytearray(), bytearray(), [], []

    class Lister(Collector):
        add_calls = waiting.extend

        def add_alleles(self, recurring):
            alleles.extend(recurring)

        def judge_calls(self, rows):
            calls.append(np.frombuffer(waiting[:], CALL))
            witnesses.append(np.frombuffer(rows, WITNESSES)[calls[-1]["site"]])
            calls[-1]["site"] = witnesses[-1]["key"]
            waiting.clear()

    with open_reference(folder / "ref.fa") as ref, open_alignments(folder / "odd.bam") as reader:
        Pileup(reader, ref, ReadFilter(min_baseq=1)).walk(
            lambda part: Lister(part, to_phred("phred33"), np.array(levels, np.uint8), None)
        )
    return (
        np.concatenate(calls),
        np.concatenate(witnesses)["molecules"],
        np.frombuffer(alleles, np.int64),
    )


def plain_molecules(genome, reads):
    """For each site, the calls of each molecule: cells, stratum, and whether it can be sampled."""
    sites = defaultdict(lambda: defaultdict(list))
    for read in reads:
        if read.flag & 0xF04 or read.mapping_quality < 20:
            continue
        is_stated = read.query_qualities is not None
        read.query_qualities = read.query_qualities or [40] * read.query_length
        cells = list(twins.cells(*twins.as_sequenced(read, genome)))[
            :: -1 if read.is_reverse else 1
        ]
        # Mates share this only if both are flagged as paired, and on opposite strands.
        molecule = read.query_name, read.is_reverse ^ read.is_read2, read.flag & 9 == 1 or read.flag
        letters, qualities = read.query_sequence, read.query_qualities
        for offset, position in twins.aligned_pairs(read):
            if expected := genome[read.reference_name][position : position + 1]:
                wrong = letters[offset] not in (expected, "=") and expected != "N"
                counts = expected != "N" and letters[offset] in "ACGT=" and qualities[offset] >= 1
                call = cells[offset], 2 * wrong + (qualities[offset] >= 20), counts and is_stated
                sites[(read.reference_id << 32) + position][molecule].append(call)
    return sites


@pytest.mark.parametrize(("seed", "pairs", "longest"), twins.ODD_RUNS)
def test_kernel_matches_its_twin_on_odd_reads(tmp_path, seed, pairs, longest):
    sites = plain_molecules(*twins.write_odd_reads(tmp_path, seed, pairs, longest))
    expected = Counter(
        (site, cells, stratum, len(pair) == 2 and pair[1 - index][1] == 1)
        for site, molecules in sites.items()
        for pair in molecules.values()
        for index, (cells, stratum, counts) in enumerate(pair)
        if counts
    )
    calls, witnesses, _ = collect(tmp_path, [0, 0, 0, 0])
    columns = (calls[name].tolist() for name in ("site", "cells", "stratum", "mate_agrees"))
    assert Counter((s, tuple(c), t, m) for s, c, t, m in zip(*columns, strict=True)) == expected
    assert any(mate_agrees for *_, mate_agrees in expected)

    assert witnesses.sum(axis=1).tolist() == [len(sites[s]) for s in calls["site"]]
    assert witnesses.min() == 0
    assert witnesses[np.arange(len(calls)), calls["witness"]].all()


def test_recurring_alleles_match_a_plain_count(tmp_path):
    settings = ReadSettings(genome_length=2000, depth=60, variant_density=0.02, overstatement=10)
    run = simulate_reads(settings, tmp_path)
    run.bam.rename(tmp_path / "odd.bam")
    genome, calls = pysam.FastaFile(str(run.reference)).fetch("chr1"), Counter()
    for read in pysam.AlignmentFile(str(tmp_path / "odd.bam")):
        for offset, position in twins.aligned_pairs(read):
            if (base := read.query_sequence[offset]) != genome[position]:
                calls[4 * position + "ACGT".index(base)] += 1
    listed = set(collect(tmp_path, [0, 0, 0, 0])[2].tolist())
    assert {a for a, n in calls.items() if n >= 5} <= listed <= {a for a in calls if calls[a] >= 2}
    assert 40 < len(listed) < sum(n >= 2 for n in calls.values())


def test_higher_levels_give_exactly_the_calls_of_that_rank(tmp_path):
    twins.write_odd_reads(tmp_path, 9)
    levels = np.array([2, 4, 0, 1])
    every, some = collect(tmp_path, [0, 0, 0, 0])[0], collect(tmp_path, levels)[0]
    assert some.tobytes() == every[every["rank"] >= levels[every["stratum"]]].tobytes()
    assert (some["stratum"] == 1).sum() == pytest.approx((every["stratum"] == 1).sum() / 16, 0.2)
