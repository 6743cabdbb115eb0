import random

import numpy as np
import pytest

from miscall.alignments import ReadFilter, chunks
from miscall.classify import pileup
from miscall.classify.judging._sums import add_calls
from miscall.classify.judging.candidates import CandidateRule, find_candidates
from miscall.classify.judging.tallies import SUMS, TALLY, without_mates
from miscall.pileup import EVENT
from tests.classify import plain_pileup as plain
from tests.sam_files import awkward_run, write_bam, write_fasta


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
    queries = np.array([(contig << 32 | position) << 3 for contig, position in places])
    with plain.opened(bam, fasta, read_filter=ReadFilter(min_baseq=min_baseq)) as opened:
        yield opened, contigs, plain.pile_up(contigs, reads, min_baseq), places, queries


def test_tallies_equal_the_plain_ones(run):
    reads, contigs, piles, places, queries = run
    batches = []
    pileup.tally_queries(reads, queries, lambda _, batch: batches.append(batch))
    tallies = np.concatenate(batches)
    assert sorted(tallies["query"]) == [n for n, place in enumerate(places) if place in piles]
    for tally in tallies:
        contig, position = places[tally["query"]]
        expected = plain.tally(piles[contig, position], list(contigs.values())[contig], position)
        for field in ("context", "pairs", "confirmed", "witnessed"):
            assert np.array_equal(tally[field], expected[field]), field
        for field in SUMS.names:
            assert np.array_equal(tally["every_read"][field], expected["every_read"][field]), field
            assert np.array_equal(tally["mates"][field].sum(axis=0), expected["mates"][field][0])
    molecules = [
        len(piles[places[n]]) - len(plain.mate_pairs(piles[places[n]])) for n in tallies["query"]
    ]
    for half in (0, 1):
        assert without_mates(tallies, half)["calls"].sum(axis=(1, 2)).tolist() == molecules


def test_listed_calls_equal_the_plain_ones(run):
    reads, _, piles, places, queries = run
    places, keys = sorted(set(places)), np.unique(queries >> 3)
    calls = pileup.list_calls(reads, keys, np.ones(len(keys)))
    expected = np.array([plain.add_up(piles.get(place, ())) for place in places])
    tallies = np.zeros(len(places), TALLY)
    add_calls(tallies, calls)
    assert tallies["every_read"].tobytes() == expected.tobytes()
    second = np.flatnonzero(calls["follows_mate"] & (calls["mate_base"] < 4))
    assert len(second) == sum(len(plain.mate_pairs(piles.get(place, ()))) for place in places)
    assert (calls["molecule"][second] == calls["molecule"][second - 1]).all()
    assert (calls["reverse"][second] != calls["reverse"][second - 1]).all()


@pytest.mark.parametrize(("min_reads", "min_fraction"), [(1, 0), (2, 0.2)])
def test_candidates_equal_the_plain_ones(run, min_reads, min_fraction):
    reads, contigs, piles, *_ = run
    found = find_candidates(reads, CandidateRule(min_reads, min_fraction)).tolist()
    unpacked = [(query >> 35, query >> 3 & 0xFFFFFFFF, query & 7) for query in found]
    assert unpacked == plain.candidates(piles, contigs, min_reads, min_fraction)


@pytest.mark.parametrize("fault", [{"site": 1}, {"site": -1}, {"base": 4}, {"reverse": 2}])
def test_calls_out_of_range_are_refused(fault):
    calls = np.zeros(1, EVENT)
    for field, value in fault.items():
        calls[field] = value
    with pytest.raises(ValueError, match="out of range"):
        add_calls(np.zeros(1, TALLY), calls)
