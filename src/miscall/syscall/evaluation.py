"""The paper's evaluation: accuracy over random half splits, against direction alone."""

from dataclasses import dataclass

import numpy as np

from miscall.pileup.terms import Floats, Mask
from miscall.syscall.examples import Examples
from miscall.syscall.features import DIRECTION_GAP, TERMS, T, design
from miscall.syscall.fitting import fit_logistic
from miscall.syscall.model import DEPTHS

SPLITS = 100
MIN_SITES = 4  # of each class
_PENALTY = 0.1  # the classes separate at high depth, where the paper's plain fit has no optimum


@dataclass(frozen=True)
class Evaluation:
    accuracies: dict[int, tuple[Floats, Floats]]  # by depth: all features, direction alone
    variant_t: Floats
    error_t: Floats


def half_split_accuracies(
    features: Floats, is_variant: Mask, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each split's accuracy with all six features, and with q1 − q2 alone. Classes are balanced."""
    filled = np.nan_to_num(features)
    designs = (
        design(filled)[:, : TERMS.index("t") + 1],
        np.column_stack((np.ones(len(filled)), filled[:, DIRECTION_GAP])),
    )
    classes = np.flatnonzero(is_variant), np.flatnonzero(~is_variant)
    half = min(map(len, classes)) // 2
    accuracies = np.zeros((len(designs), SPLITS))
    for split in range(SPLITS):
        train, test = np.hstack([rng.choice(sites, (2, half), replace=False) for sites in classes])
        for number, terms in enumerate(designs):
            weights, centre = np.ones(len(train)), np.zeros(terms.shape[1])
            fitted = fit_logistic(terms[train], is_variant[train], weights, _PENALTY, centre)
            accuracies[number, split] = np.mean((terms[test] @ fitted >= 0) == is_variant[test])
    return accuracies[0], accuracies[1]


def evaluate(examples: Examples, rng: np.random.Generator) -> Evaluation:
    """Figures 6 and 8 of the paper. A depth with too few sites of either class is left out."""
    single = examples.hide_mates(rng)
    accuracies = {}
    for depth in DEPTHS:
        rows = single.down_sample(depth, rng).measure()
        if np.bincount(rows["is_variant"], minlength=2).min() >= MIN_SITES:
            accuracies[depth] = half_split_accuracies(rows["features"], rows["is_variant"], rng)
    rows = single.measure()
    rows = rows[~np.isnan(rows["features"][:, T])]
    t = rows["features"][:, T]
    return Evaluation(accuracies, t[rows["is_variant"]], t[~rows["is_variant"]])
