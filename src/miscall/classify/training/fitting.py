"""From examples to rows of features at each depth, and from rows to a model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from miscall.classify.judging import features, paper
from miscall.classify.model import DEFAULT, PAPER, FeatureSet, Model
from miscall.classify.training import planting
from miscall.classify.training.examples import Examples
from miscall.classify.training.labels import ERROR, UNLABELLED, VARIANT
from miscall.classify.training.regression import fit_logistic
from miscall.pileup.terms import Floats, Mask, Records

ROW = np.dtype(
    [
        ("features", "f8", (6,)),
        ("is_variant", "?"),
        ("kind", "i8"),  # an index into KINDS
        ("key", "i8"),
        ("source", "i8"),  # the instrument, where there are several
        ("model_depth", "i8"),
        ("depth", "i8"),
        ("allele_calls", "i8"),
    ]
)
_PENALTY = 3e-4
_PAPER_PENALTY = 1e-3
_PRIOR_SITES = 0.5  # the pull toward a starting model is this over the number of labelled sites
_DRAWS = 4
# Below this depth, more and more variants look like the planted errors by chance.
_CLEAR_DEPTH = 20


@dataclass(frozen=True)
class Kind:
    """A kind of training example, and its share of the weight."""

    made_from: int  # a label
    is_variant: bool
    share: float
    plant: Callable[[Examples, np.random.Generator], Examples] | None = None


KINDS = (
    Kind(VARIANT, True, 0.3),
    Kind(ERROR, False, 0.25),
    Kind(UNLABELLED, True, 0.3, planting.variant),
    Kind(ERROR, True, 0.04, planting.variant_over_error),
    Kind(UNLABELLED, False, 0.1, planting.direction_error),
    Kind(UNLABELLED, False, 0.05, planting.read_end_error),
)
LABELLED_KINDS = 2  # the first two


def measure_rows(examples: Examples, feature_set: FeatureSet) -> Records:
    """A row for each site that has a call of its allele."""
    sites = examples.sites
    rows = np.zeros(len(sites), ROW)
    tallies = examples.tallies()
    rows["features"] = feature_set.measure(tallies, tallies["every_read"], sites["allele"])
    rows["is_variant"] = sites["label"] == VARIANT
    rows["key"] = sites["key"]
    rows["depth"] = examples.depths()
    rows["allele_calls"] = examples.allele_counts()
    shown: Records = rows[rows["allele_calls"] > 0]
    return shown


def training_rows(examples: Examples, feature_set: FeatureSet, rng: np.random.Generator) -> Records:
    """Several draws of each site at each depth, always with one mate hidden."""
    parts = []
    for number, kind in enumerate(KINDS[:LABELLED_KINDS] if feature_set is PAPER else KINDS):
        chosen = examples.select(examples.sites["label"] == kind.made_from)
        for _ in range(_DRAWS):
            single = chosen.hide_mates(rng)
            for depth in feature_set.depths:
                drawn = single.down_sample(rng.poisson(depth, len(single.sites)), rng)
                rows = measure_rows(kind.plant(drawn, rng) if kind.plant else drawn, feature_set)
                rows["is_variant"] = kind.is_variant
                rows["kind"] = number
                rows["model_depth"] = depth
                parts.append(rows[rows["depth"] >= depth / 4])
    return np.concatenate(parts)


def fit_model(rows: Records, feature_set: FeatureSet, start: Model | None = None) -> Model:
    """A regression for each depth. The fewer sites are labelled, the closer it stays to `start`."""
    fit = _fit_default if feature_set is DEFAULT else _fit_paper
    coefficients = []
    for index, depth in enumerate(feature_set.depths):
        here = rows[rows["model_depth"] == depth]
        sites = len(np.unique(here["key"][here["kind"] < LABELLED_KINDS]))
        pull = _PRIOR_SITES / max(sites, 1) if start else 0
        centre = start.coefficients[index] if start else np.zeros(len(feature_set.terms))
        coefficients.append(fit(here, centre, pull) if sites else centre)
    return Model(feature_set, np.array(feature_set.depths), np.round(coefficients, 4), {})


def balanced_weights(is_variant: Mask) -> Floats:
    """Each class weighs a half, which balances them without leaving any site out."""
    weights: Floats = 0.5 / np.bincount(is_variant)[is_variant.astype(int)]
    return weights


def _fit_default(rows: Records, centre: Floats, pull: float) -> Floats:
    design = features.design(rows["features"])
    penalty = _PENALTY * np.abs(features.SIGNS) + pull
    return fit_logistic(design, rows["is_variant"], _weights(rows), penalty, centre, features.SIGNS)


def _weights(rows: Records) -> Floats:
    # A single call is never filtered on its own, so it should not shape the rest of the model.
    weights = np.where(rows["allele_calls"] > 1, 1, 0.25)
    for number, kind in enumerate(KINDS):
        here = rows["kind"] == number
        # An instrument weighs as the root of its examples, so that none speaks for all.
        source = rows["source"][here]
        weights[here] /= np.sqrt(np.bincount(source, weights[here]))[source]
        weights[here] *= kind.share / (weights[here].sum() or 1)
        if kind.plant and not kind.is_variant:
            weights[here] *= np.minimum(rows["model_depth"][here] / _CLEAR_DEPTH, 1) ** 1.5
    # Where mates label no variant, the planted ones take their share.
    share = sum(kind.share for kind in KINDS if kind.is_variant)
    weights[rows["is_variant"]] *= share / (weights[rows["is_variant"]].sum() or 1)
    return weights


def _fit_paper(rows: Records, centre: Floats, pull: float) -> Floats:
    """Every site also teaches the model without t."""
    if len(np.unique(rows["is_variant"])) < 2:
        return centre
    blanked = rows.copy()
    blanked["features"][:, paper.T] = np.nan
    both = (rows[~np.isnan(rows["features"][:, paper.T])], blanked)
    weights = np.concatenate([balanced_weights(part["is_variant"]) for part in both])
    rows = np.concatenate(both)
    design = paper.design(rows["features"])
    return fit_logistic(design, rows["is_variant"], weights, _PAPER_PENALTY + pull, centre)
