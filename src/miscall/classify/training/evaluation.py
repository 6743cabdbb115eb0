"""The paper's evaluation: accuracy over random half splits, against direction alone."""

from dataclasses import dataclass

import numpy as np

from miscall.classify.judging import paper
from miscall.classify.model import PAPER
from miscall.classify.training.examples import Examples
from miscall.classify.training.fitting import measure_rows
from miscall.classify.training.labels import UNLABELLED
from miscall.classify.training.regression import fit_logistic
from miscall.pileup.terms import Floats, Mask

SPLITS = 100
MIN_SITES = 4  # of each class
_PENALTY = 0.1  # the classes separate at high depth, where the paper's plain fit has no optimum


@dataclass(frozen=True)
class PaperEvaluation:
    accuracies: dict[int, tuple[Floats, Floats]]  # by depth: all features, direction alone
    variant_t: Floats
    error_t: Floats


def half_split_accuracies(
    features: Floats, is_variant: Mask, rng: np.random.Generator, splits: int = SPLITS
) -> tuple[Floats, Floats]:
    """Each split's accuracy with all six features, and with q1 − q2 alone. Classes are balanced."""
    filled = np.nan_to_num(features)
    designs = (
        paper.design(filled)[:, : paper.TERMS.index("t") + 1],
        np.column_stack((np.ones(len(filled)), filled[:, paper.DIRECTION_GAP])),
    )
    classes = np.flatnonzero(is_variant), np.flatnonzero(~is_variant)
    half = min(map(len, classes)) // 2
    accuracies = np.zeros((len(designs), splits))
    for split in range(splits):
        train, test = np.hstack([rng.choice(sites, (2, half), replace=False) for sites in classes])
        for number, design in enumerate(designs):
            fitted = fit_logistic(design[train], is_variant[train], np.ones(len(train)), _PENALTY)
            accuracies[number, split] = np.mean((design[test] @ fitted >= 0) == is_variant[test])
    return accuracies[0], accuracies[1]


def evaluate_paper(examples: Examples, rng: np.random.Generator) -> PaperEvaluation:
    """Figures 6 and 8 of the paper. A depth with too few sites of either class is left out."""
    single = examples.select(examples.sites["label"] != UNLABELLED).hide_mates(rng)
    accuracies = {}
    for depth in PAPER.depths:
        rows = measure_rows(single.down_sample(rng.poisson(depth, len(single.sites)), rng), PAPER)
        if np.bincount(rows["is_variant"], minlength=2).min() >= MIN_SITES:
            accuracies[depth] = half_split_accuracies(rows["features"], rows["is_variant"], rng)
    rows = measure_rows(single, PAPER)
    rows = rows[~np.isnan(rows["features"][:, paper.T])]
    t = rows["features"][:, paper.T]
    return PaperEvaluation(accuracies, t[rows["is_variant"]], t[~rows["is_variant"]])
