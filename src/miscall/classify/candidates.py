"""Find the sites with enough non-reference calls to be taken for variants."""

from array import array
from dataclasses import dataclass

import numpy as np

from miscall.classify._differences import list_differences
from miscall.classify.pileup import Reads
from miscall.classify.tallies import BASE_MASK, QUERY_SHIFT, Integers, Mask
from miscall.formats.bases import N


@dataclass(frozen=True)
class CandidateRule:
    """The defaults are the paper's. Calls are counted by read, so overlapping mates count twice."""

    min_reads: int = 5
    min_fraction: float = 0.1
    min_depth: int = 0

    def accepts(self, calls: Integers, depth: Integers) -> Mask:
        fraction = calls / np.maximum(depth, 1)
        is_enough: Mask = (calls >= self.min_reads) & (fraction >= self.min_fraction)
        return is_enough & (depth >= self.min_depth)


def find_candidates(reads: Reads, rule: CandidateRule) -> Integers:
    """Sorted queries: each site's commonest other base, and any that meets the rule alone."""
    window = reads.new_window()
    found = array("q")
    starts = ends = differences = np.empty(0, np.int64)
    counts = np.empty(0, np.int64)
    for chunk in reads.chunks():
        new_starts, new_ends, new, reached = list_differences(chunk, window, reads.read_filter)
        starts = np.sort(np.concatenate((starts, new_starts)))
        ends = np.sort(np.concatenate((ends, new_ends)))
        differences, counts = _add_counts(differences, counts, new)
        done = np.searchsorted(differences, reached << QUERY_SHIFT)
        found.frombytes(_select(differences[:done], counts[:done], starts, ends, rule).tobytes())
        differences, counts = differences[done:], counts[done:]
        # Depth is starts minus ends so far, so as many of each can go.
        closed = np.searchsorted(ends, reached, side="right")
        starts, ends = starts[closed:], ends[closed:]
    window.finish()
    found.frombytes(_select(differences, counts, starts, ends, rule).tobytes())
    return np.frombuffer(found, np.int64)


def _add_counts(values: Integers, counts: Integers, new: Integers) -> tuple[Integers, Integers]:
    new, new_counts = np.unique(new, return_counts=True)
    merged, index = np.unique(np.concatenate((values, new)), return_inverse=True)
    return merged, np.bincount(index, np.concatenate((counts, new_counts))).astype(np.int64)


def _select(
    differences: Integers, counts: Integers, starts: Integers, ends: Integers, rule: CandidateRule
) -> Integers:
    keys, site = np.unique(differences >> QUERY_SHIFT, return_inverse=True)
    table = np.zeros((len(keys), N + 1), np.int64)
    table[site, differences & BASE_MASK] = counts
    is_possible = table[:, :N].sum(axis=1) >= rule.min_reads
    keys, calls, ignored = keys[is_possible], table[is_possible, :N], table[is_possible, N]
    depth = np.searchsorted(starts, keys, "right") - np.searchsorted(ends, keys, "right") - ignored
    is_wanted = rule.accepts(calls, depth[:, None])
    is_wanted[np.arange(len(keys)), calls.argmax(axis=1)] = rule.accepts(calls.sum(axis=1), depth)
    row, base = np.nonzero(is_wanted)
    queries: Integers = keys[row] << QUERY_SHIFT | base
    return queries
