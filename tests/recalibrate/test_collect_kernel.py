from collections import Counter, defaultdict

import numpy as np
import pytest

from miscall.alignments import ReadFilter, open_alignments
from miscall.alignments._window import ReferenceWindow
from miscall.formats.quality_scales import to_phred
from miscall.formats.reference import open_reference
from miscall.recalibrate._collect import Collector
from miscall.recalibrate.evidence import add_notes
from miscall.recalibrate.sites import Witnesses
from tests.recalibrate import twins


def collect(folder, levels):
    with open_reference(folder / "ref.fa") as ref, open_alignments(folder / "odd.bam") as reader:
        window, levels = ReferenceWindow(ref, reader.header, "odd"), np.array(levels, np.uint8)
        scale, rules = to_phred("phred33"), ReadFilter(min_baseq=1)
        collector = Collector(window, "odd", rules, scale, levels, False, None, 0)
        calls, notes, *shown = collector.collect(bytearray().join(reader.chunks()))
    add_notes(calls, notes)
    return calls, Witnesses(*shown)


def plain_molecules(genome, reads):
    """For each site, the calls of each molecule: cells, stratum, and whether it can be sampled."""
    sites = defaultdict(lambda: defaultdict(list))
    for read in reads:
        if read.flag & 0xF04 or read.mapping_quality < 20 or read.query_qualities is None:
            continue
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
                call = cells[offset], 2 * wrong + (qualities[offset] >= 20), counts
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
    calls, witnesses = collect(tmp_path, [0, 0, 0, 0])
    columns = (calls[name].tolist() for name in ("site", "cells", "stratum", "mate_agrees"))
    assert Counter((s, tuple(c), t, m) for s, c, t, m in zip(*columns, strict=True)) == expected
    assert any(mate_agrees for *_, mate_agrees in expected)

    keys = np.array(sorted(sites))
    pileup = witnesses.pileup(keys).reshape(-1, len(keys))
    assert pileup.min() == 0
    assert pileup.sum(axis=0).tolist() == [len(sites[key]) for key in keys]
    assert pileup[calls["witness"], np.searchsorted(keys, calls["site"])].all()


def test_higher_levels_give_exactly_the_calls_of_that_rank(tmp_path):
    twins.write_odd_reads(tmp_path, 9)
    levels = np.array([2, 4, 0, 1])
    every, some = collect(tmp_path, [0, 0, 0, 0])[0], collect(tmp_path, levels)[0]
    assert some.tobytes() == every[every["rank"] >= levels[every["stratum"]]].tobytes()
    assert (some["stratum"] == 1).sum() == pytest.approx((every["stratum"] == 1).sum() / 16, 0.2)
