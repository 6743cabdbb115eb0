"""Draw a weighted sample of all alleles at the chosen places, shown by reads or not.

An allele that good base calls show is likelier to be drawn, and then stands for fewer others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK, Ranges
from miscall.formats.bases import N
from miscall.model.places import ENOUGH, choose_places, lots
from miscall.model.repeats import find_repeats
from miscall.molecules.discovery import find_alleles
from miscall.molecules.piles import Piles, gather_whole
from miscall.molecules.queries import Pool, Queries, query_rows
from miscall.pileup import Pileup
from miscall.pileup.terms import Floats, Integers, Mask, Records

# These set how much work a profile takes, and so only how precise it is.
_BLIND_SITES = 500  # drawn whatever the reads show
_BLIND_LONG_REPEATS = 8  # times as often
_READS_PER_CALL = 100  # one good base call among so many reads is always drawn
_MOST_MERIT = 50
_BUDGET, _READS_PER_ALLELE = 1_200_000, 200  # reads to look at; the rest of an allele's work
_POOR_CALL = 0.2  # counts as so much of a good one
_ROWS_PER_KIND = 5
_TRAINING_EFFORT = 8  # --train draws from all reads, and at most so many times as much
_PIECE = 1 << 20  # of the reference, to hold at a time
_LONG_REPEAT = 8
# Bases lost and gained, and about how many such alleles a site can have.
_PLAIN_INDELS = ((1, 0, 1), (0, 1, 3), (3, 0, 10))


class Survey(NamedTuple):
    piles: Piles
    weights: Floats  # the alleles that each stands for
    is_blind: np.ndarray  # it would have been drawn without any read that shows it


def survey(reads: Pileup, *, everywhere: bool = False) -> Iterator[tuple[str, Survey]]:
    """For each sample. Reads the places three times."""
    places, pool = choose_places(reads, everywhere=everywhere), Pool()
    effort = _TRAINING_EFFORT if everywhere else 1
    least = min(effort * _BLIND_SITES / max(places.bases, 1), 1)
    thinning = min(effort * ENOUGH / max(places.worth, 1), 1) if everywhere else 1

    def choose(shown: Records) -> Mask:
        return np.asarray(
            lots(shown["query"]["key"]) < (thinning * _merit(shown).clip(max=1)).clip(least)
        )

    blind = list(_blind_alleles(reads, places.ranges, least, pool))
    queries, weights = {}, {}
    for sample, shown in find_alleles(reads, choose, pool, places.ranges).items():
        first = (thinning * _merit(shown).clip(max=1)).clip(least)
        chance = np.minimum(first, _affordable(shown, first, effort).clip(least))
        is_drawn = lots(shown["query"]["key"]) < chance
        drawn = shown["query"][is_drawn], chance[is_drawn]
        rows, chance = (np.concatenate(column) for column in zip(drawn, *blind, strict=True))
        queries[sample], place = Queries.sorted_from(rows, pool)
        weights[sample] = np.full(len(queries[sample]), np.inf)
        np.minimum.at(weights[sample], place, 1 / chance)
    for sample, piles in gather_whole(reads, queries, _ROWS_PER_KIND):
        yield (
            sample,
            Survey(piles, weights[sample][piles.alleles["query"]], lots(piles.keys) < least),
        )


def _merit(shown: Records) -> Floats:
    calls = shown["good_calls"] + _POOR_CALL * (shown["calls"] - shown["good_calls"])
    return np.asarray(_READS_PER_CALL * calls**2 / shown["depth"].clip(1))


def _affordable(shown: Records, drawn: Floats, effort: int) -> Floats:
    """Lower chances, at which the work fits the budget. The faintest alleles give way first."""
    merit, work = _merit(shown).clip(max=_MOST_MERIT), shown["depth"] + _READS_PER_ALLELE
    scale = 1.0
    while work @ (scale * merit / drawn).clip(max=1) > effort * _BUDGET:
        scale *= 0.8
    return np.asarray(scale * merit)


def _blind_alleles(
    reads: Pileup, ranges: Ranges, chance: float, pool: Pool
) -> Iterator[tuple[Records, Floats]]:
    """QUERY rows and their chances: each substitution and some indels, at a draw of the sites."""
    for keys, bases in _reference_pieces(reads, ranges):
        at = np.flatnonzero((lots(keys) < chance) & (bases < N))
        for other in (1, 2, 3):
            yield query_rows(keys[at], bases[at] ^ other), np.full(len(at), chance)
        at = at[bases[at] != bases[at - 1]]
        for removed, added, alike in _PLAIN_INDELS:
            rows = query_rows(keys[at], bases[at] * added, removed, added)
            yield rows, np.full(len(at), chance / alike)
        at, units, lengths = find_repeats(bases)
        its: Floats = (chance * _BLIND_LONG_REPEATS ** (1.0 + (lengths >= _LONG_REPEAT))).clip(
            max=1
        )
        is_drawn = lots(keys[at]) < its
        at, units, its = at[is_drawn], units[is_drawn], its[is_drawn]
        for sizes in (units, 2 * units):
            spans = zip(at.tolist(), sizes.tolist(), strict=True)
            offsets = [
                pool.offset_of(bases[first : first + size].tobytes()) for first, size in spans
            ]
            yield query_rows(keys[at], 0, sizes, 0), its
            yield query_rows(keys[at], offsets, 0, sizes), its


def _reference_pieces(reads: Pileup, ranges: Ranges) -> Iterator[tuple[Integers, np.ndarray]]:
    """Keys and bases of many ranges end to end, with an N after each."""
    contigs, keys, bases, size = reads.reader.header.contigs, [], [], 0
    for start, end in ranges.tolist():
        contig = contigs[start >> CONTIG_SHIFT]
        for first in range(start, end if contig in reads.reference else start, _PIECE):
            last = min(first + _PIECE, end)
            keys.append(np.arange(first, last + 1))
            bases += [reads.reference.codes(contig, first & POSITION_MASK, last & POSITION_MASK)]
            bases += [np.array([N], np.uint8)]
            if (size := size + last - first) >= _PIECE:
                yield np.concatenate(keys), np.concatenate(bases)
                keys, bases, size = [], [], 0
    if keys:
        yield np.concatenate(keys), np.concatenate(bases)
