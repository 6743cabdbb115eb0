"""Rolexa's use of base probabilities: entropy, IUPAC codes and the longest reliable sub-tag."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

HT = np.log2(np.arange(1, 4) + 0.5)
"""A call names n bases if n is the first with entropy under HT(n), else all four."""

IT: dict[str, Callable[[int], float]] = {
    "2": lambda n: 2,
    "4": lambda n: 4,
    "6": lambda n: 6,
    "8": lambda n: 8,
    "log": lambda n: np.log2(4 + (n - 1) / 5),
    "exp": lambda n: 2 ** (1 + (n - 1) / 36),
}
"""The paper's cut-offs for the total entropy of a tag of n bases."""

SHORTEST_TAG = 10  # as in the Rolexa paper


def entropy(probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    """In bits, over the last axis."""
    return np.asarray(-(probabilities * np.log2(np.maximum(probabilities, 1e-30))).sum(axis=-1))


def ambiguity_masks(probabilities: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The bases of each IUPAC code as bits, A = 1 to T = 8, which is how BAM stores them."""
    named = 1 + np.searchsorted(HT, entropy(probabilities), side="right")
    ranked = 1 << np.argsort(-probabilities, axis=-1, kind="stable")
    return np.asarray((ranked * (np.arange(4) < named[..., None])).sum(axis=-1), np.uint8)


def longest_tags(bits: NDArray[Any], cutoff: str) -> NDArray[np.intp]:
    """The start and stop [read, 2] of each read's tag, from the entropy [read, cycle].

    The longest stretch under the cut-off is extended up to the next ambiguous base on each side.
    A tag that is too short is empty.
    """
    reads, cycles = bits.shape
    summed = np.pad(bits.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    start, stop = np.zeros((2, reads), np.intp)
    open_reads = np.arange(reads)
    for length in range(cycles, 0, -1):
        totals = summed[:, length:] - summed[:, :-length]
        fits = totals.min(axis=1) < IT[cutoff](length)
        start[open_reads[fits]] = totals[fits].argmin(axis=1)
        stop[open_reads[fits]] = start[open_reads[fits]] + length
        open_reads, summed = open_reads[~fits], summed[~fits]
    at, ambiguous = np.arange(cycles), bits >= HT[0]
    start = np.where(ambiguous & (at < start[:, None]), at + 1, 0).max(axis=1)
    stop = np.where(ambiguous & (at >= stop[:, None]), at, cycles).min(axis=1)
    return np.where((stop - start >= SHORTEST_TAG)[:, None], np.column_stack([start, stop]), 0)
