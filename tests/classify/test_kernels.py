import random
from collections import Counter

import numpy as np
import pytest

from miscall.alignments import ReadFilter, chunks
from miscall.classify import pileup
from miscall.classify.judging._tallies import CALL, QUERY, SUMS, tally_calls
from miscall.classify.judging.candidates import CandidateRule, find_candidates
from miscall.classify.judging.tallies import without_mates
from miscall.classify.profile.observations import WINDOW, Observations
from tests.classify import plain_pileup as plain
from tests.sam_files import awkward_run, write_bam, write_fasta

COUNTS = [
    "context",
    "pairs",
    "confirmed",
    "witnessed",
    "good",
    "refuted",
    "confident",
    "last_cycles",
]


@pytest.fixture(
    params=[(1, 120, 40, 0), (2, 120, 40, 11), (3, 40, 150, 0), (4, 3, 3000, 0)], ids=str
)
def run(request, tmp_path, monkeypatch):
    """Odd CIGARs, reads past a contig's end and long reads, in tiny chunks."""
    seed, pairs, longest, min_baseq = request.param
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 700)
    contigs, reads = awkward_run(seed, pairs, longest)
    bam = write_bam(tmp_path / "reads.bam", contigs, reads)
    fasta = write_fasta(tmp_path / "ref.fa", contigs)
    rng = random.Random(seed)
    places = [
        (contig, position)
        for contig, bases in enumerate(contigs.values())
        for position in range(len(bases) + 50)
        if rng.random() < 20 / longest
    ]
    places = sorted([*places, *places[::7]])  # some sites have two alleles
    queries = np.zeros(len(places), QUERY)
    queries["key"] = [contig << 32 | position for contig, position in places]
    with plain.opened(bam, fasta, read_filter=ReadFilter(min_baseq=min_baseq)) as opened:
        yield opened, contigs, plain.pile_up(contigs, reads, min_baseq), places, queries


def test_tallies_equal_the_plain_ones(run):
    reads, contigs, piles, places, queries = run
    batches = []
    pileup.tally_queries(reads, queries, lambda _, batch: batches.append(batch))
    tallies = np.concatenate(batches)
    tallies = tallies[tallies["molecules"].any(axis=(1, 2))]  # the others have only clipped reads
    assert sorted(tallies["query"]) == [n for n, place in enumerate(places) if place in piles]
    for tally in tallies:
        contig, position = places[tally["query"]]
        expected = plain.tally(piles[contig, position], list(contigs.values())[contig], position)
        for field in COUNTS:
            assert np.array_equal(tally[field], expected[field]), field
        for field in SUMS.names:
            assert np.array_equal(tally["every_read"][field], expected["every_read"][field]), field
            mates = tally["kept_mates"][field] + tally["hidden_mates"][field]
            assert np.array_equal(mates, expected["kept_mates"][field]), field
    molecules = [
        len(piles[places[n]]) - len(plain.mate_pairs(piles[places[n]])) for n in tallies["query"]
    ]
    assert tallies["molecules"].sum(axis=(1, 2)).tolist() == molecules
    for allele in range(4):
        assert without_mates(tallies, allele)["calls"].sum(axis=(1, 2)).tolist() == molecules


def test_the_profile_samples_the_plain_molecules(run):
    reads, contigs, piles, _, queries = run
    starts = [
        (contig, start)
        for contig, bases in enumerate(contigs.values())
        for start in range(0, len(bases), 2 * WINDOW)
    ]
    observed = Observations(
        np.array([(contig << 32 | start) // WINDOW for contig, start in starts])
    )
    pileup.tally_queries(reads, queries, lambda *_: None, [observed])
    depths, shown = [], Counter()
    for contig, start in starts:
        for position in range(start, start + WINDOW):
            calls = piles.get((contig, position), [])
            pairs = plain.mate_pairs(calls)
            true = plain.code(list(contigs.values())[contig][position : position + 1] or "N")
            for base in plain.sound_bases(calls):
                shown[len(depths), base] += base != true
            depths.append(len(calls) - len(pairs))
    assert observed.depths.sum(axis=(1, 2)).tolist() == depths
    seen = observed.substitutions()
    assert set(zip(seen.row.tolist(), seen.base.tolist(), strict=True)) == set(+shown)
    assert 0.9 * shown.total() <= seen.molecules.sum() <= shown.total()  # some are copies by chance


def test_listed_calls_equal_the_plain_ones(run):
    reads, _, piles, places, queries = run
    calls = pileup.list_calls(reads, queries, np.ones(len(queries)))
    expected = np.array([plain.add_up(piles.get(place, ())) for place in places])
    assert tally_calls(calls, len(places))["every_read"].tobytes() == expected.tobytes()
    second = np.flatnonzero(calls["follows_mate"] & (calls["mate_base"] < 4))
    assert len(second) == sum(len(plain.mate_pairs(piles.get(place, ()))) for place in places)
    assert (calls["molecule"][second] == calls["molecule"][second - 1]).all()
    assert (calls["reverse"][second] != calls["reverse"][second - 1]).all()


@pytest.mark.parametrize(("min_reads", "min_fraction"), [(1, 0), (2, 0.2)])
def test_candidates_equal_the_plain_ones(run, min_reads, min_fraction):
    reads, contigs, piles, *_ = run
    found = find_candidates(reads, CandidateRule(min_reads, min_fraction)).tolist()
    unpacked = [(key >> 32, key & 0xFFFFFFFF, base) for key, *_, base in found]
    assert unpacked == plain.candidates(piles, contigs, min_reads, min_fraction)


@pytest.mark.parametrize(
    "fault", [{"site": 1}, {"site": -1}, {"base": 5}, {"reverse": 2}, {"band": 7}]
)
def test_calls_out_of_range_are_refused(fault):
    calls = np.zeros(1, CALL)
    calls["copies"] = 1
    assert tally_calls(calls, 1)["molecules"].sum() == 1
    for field, value in fault.items():
        calls[field] = value
    with pytest.raises(ValueError, match="out of range"):
        tally_calls(calls, 1)
