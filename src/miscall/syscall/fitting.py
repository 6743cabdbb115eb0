"""From labelled sites to examples at each depth, and from those to a model."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from miscall.pileup.terms import Floats, Mask, Records
from miscall.syscall.examples import ERROR, VARIANT, Examples
from miscall.syscall.features import TERMS, T, design
from miscall.syscall.model import DEPTHS, Model

_PENALTY = 1e-3
_PRIOR_SITES = 0.5  # the pull toward a starting model is this over the number of labelled sites
_DRAWS = 4


def training_rows(examples: Examples, rng: np.random.Generator) -> Records:
    """Several draws of each site, with one mate hidden. `depth` names the regression to teach."""
    parts = []
    for label in (VARIANT, ERROR):
        chosen = examples.select(examples.sites["label"] == label)
        for _ in range(_DRAWS):
            single = chosen.hide_mates(rng)
            for depth in DEPTHS:
                rows = single.down_sample(depth, rng).measure()
                rows = rows[rows["depth"] >= depth / 4]
                rows["depth"] = depth
                parts.append(rows)
    return np.concatenate(parts)


def fit_model(rows: Records, start: Model | None = None) -> Model:
    """A regression for each depth. The fewer sites are labelled, the closer it stays to `start`."""
    coefficients = []
    for index, depth in enumerate(DEPTHS):
        here = rows[rows["depth"] == depth]
        pull = _PRIOR_SITES / max(len(np.unique(here["key"])), 1) if start else 0
        centre = start.coefficients[index] if start else np.zeros(len(TERMS))
        has_both = len(np.unique(here["is_variant"])) == 2
        coefficients.append(_fit_depth(here, centre, pull) if has_both else centre)
    return Model(np.array(DEPTHS), np.round(coefficients, 4), {})


def _fit_depth(rows: Records, centre: Floats, pull: float) -> Floats:
    """Every site also teaches the regression without t. In each, both classes weigh a half."""
    blanked = rows.copy()
    blanked["features"][:, T] = np.nan
    both = (rows[~np.isnan(rows["features"][:, T])], blanked)
    classes = [part["is_variant"].astype(int) for part in both]
    weights = np.concatenate([0.5 / np.bincount(its)[its] for its in classes])
    rows = np.concatenate(both)
    return fit_logistic(
        design(rows["features"]), rows["is_variant"], weights, _PENALTY + pull, centre
    )


def fit_logistic(
    terms: Floats, outcome: Mask, weights: Floats, penalty: float, centre: Floats
) -> Floats:
    """Minimise the weighted log loss plus `penalty` × (coefficient − `centre`)² / 2."""

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds, pull = terms @ coefficients, penalty * (coefficients - centre)
        value = weights @ (np.logaddexp(0, log_odds) - outcome * log_odds)
        gradient = terms.T @ (weights * (expit(log_odds) - outcome))
        return float(value + pull @ (coefficients - centre) / 2), gradient + pull

    fitted: Floats = minimize(loss, centre, jac=True, method="L-BFGS-B").x
    return fitted
