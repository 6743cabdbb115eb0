"""The six features of SysCall, with its program's conventions. Both mates of a pair count."""

import numpy as np

from miscall.formats.bases import BASES, COMPLEMENT
from miscall.pileup.terms import NO_QUALITY, Floats, Integers, Mask, Records

NAMES = ("b_minus2", "b_minus1", "b0", "q1_minus_q2", "q1", "t")
BASE_FEATURES = 3
DIRECTION_GAP, T = 3, 5

_SHARED_TERMS = (
    "intercept",
    *(f"{name}={base}" for name in NAMES[:BASE_FEATURES] for base in BASES),
    *NAMES[BASE_FEATURES:T],
)
TERMS = (*_SHARED_TERMS, "t", *(f"without_t:{term}" for term in _SHARED_TERMS))


def contexts_of(sites: Records) -> Integers:
    """The reference from -2 to +2 around the pileup's sites."""
    return np.column_stack(np.unravel_index(sites["context"], (5,) * 5))


def count_calls(calls: Records, sites: int) -> Integers:
    """By site, base and direction."""
    cells = calls["site"] * 8 + calls["base"] * 2 + calls["reverse"]
    return np.bincount(cells, minlength=8 * sites).reshape(sites, 4, 2)


def sum_steps(calls: Records, sites: int) -> Floats:
    """By site and direction: the powers 0 to 2 of a call's quality minus the next cycle's."""
    calls = calls[calls["next_quality"] != NO_QUALITY]
    cells = calls["site"] * 2 + calls["reverse"]
    steps = calls["quality"].astype(float) - calls["next_quality"]
    sums = [np.bincount(cells, steps**power, 2 * sites) for power in range(3)]
    return np.column_stack(sums).reshape(sites, 2, 3).astype(float)


def six_features(context: Integers, counts: Integers, steps: Floats) -> Floats:
    """A row for each site, over all its non-reference calls. t may be NaN."""
    site, depth = np.arange(len(counts)), counts.sum(axis=1)
    fractions = (depth - counts[site, context[:, 2]]) / np.maximum(depth, 1)
    is_reverse = fractions[:, 1] >= fractions[:, 0]
    return np.column_stack(
        (
            context_as_read(context, is_reverse),
            np.ptp(fractions, axis=1),
            fractions.max(axis=1),
            _paired_t(*steps[site, is_reverse.astype(int)].T),
        )
    )


def context_as_read(context: Integers, is_reverse: Mask) -> Integers:
    """Bases -2, -1 and 0 in the direction of sequencing."""
    return np.where(is_reverse[:, None], COMPLEMENT[context[:, :1:-1]], context[:, :3])


def design(features: Floats) -> Floats:
    """Two models side by side: a row fills the one with t, or the one without."""
    bases = features[:, :BASE_FEATURES, None] == np.arange(len(BASES))
    indicators = bases.reshape(len(features), BASE_FEATURES * len(BASES))
    shared = np.column_stack((np.ones(len(features)), indicators, features[:, BASE_FEATURES:T]))
    lacks_t = np.isnan(features[:, T:])
    return np.column_stack((shared * ~lacks_t, np.nan_to_num(features[:, T]), shared * lacks_t))


def _paired_t(count: Floats, total: Floats, squares: Floats) -> Floats:
    """0 if no quality differs. Undefined for one read, or for equal differences other than 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = total / np.sqrt((count * squares - total**2) / (count - 1))
    t[squares == 0] = 0
    return np.where((count > 1) & np.isfinite(t), t, np.nan)
