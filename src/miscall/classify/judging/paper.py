"""The six features of SysCall (Meacham et al. 2011), with its program's conventions."""

import numpy as np

from miscall.formats.bases import BASES, COMPLEMENT
from miscall.pileup.terms import Floats, Integers, Mask, Records

NAMES = ("b_minus2", "b_minus1", "b0", "q1_minus_q2", "q1", "t")
BASE_FEATURES = 3
DIRECTION_GAP, T = 3, 5

_SHARED_TERMS = (
    "intercept",
    *(f"{name}={base}" for name in NAMES[:BASE_FEATURES] for base in BASES),
    *NAMES[BASE_FEATURES:T],
)
TERMS = (*_SHARED_TERMS, "t", *(f"without_t:{term}" for term in _SHARED_TERMS))


def measure(tallies: Records, sums: Records, allele: Integers) -> Floats:
    """A row of features for each site, over all its non-reference calls. t may be NaN."""
    site, context = np.arange(len(sums)), tallies["context"]
    depth = sums["calls"].sum(axis=1)
    fractions = (depth - sums["calls"][site, context[:, 2]]) / np.maximum(depth, 1)
    is_reverse = fractions[:, 1] >= fractions[:, 0]
    return np.column_stack(
        (
            context_as_read(context, is_reverse),
            np.ptp(fractions, axis=1),
            fractions.max(axis=1),
            _paired_t(*sums["steps"][site, is_reverse.astype(int)].astype(float).T),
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
