"""Weighted logistic regression, drawn toward given coefficients and held to given signs."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from miscall.classify.judging.likelihoods import logistic
from miscall.pileup.terms import Floats, Mask

_BOUNDS = {-1: (None, 0), 0: (None, None), 1: (0, None)}


def fit_logistic(
    design: Floats,
    outcome: Mask,
    weights: Floats,
    penalty: Floats | float,
    centre: Floats | None = None,
    signs: Sequence[int] | None = None,
) -> Floats:
    """Minimise the weighted log loss plus `penalty` × (coefficient − `centre`)² / 2."""
    start = np.zeros(design.shape[1]) if centre is None else centre

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds, pull = design @ coefficients, penalty * (coefficients - start)
        value = weights @ (np.logaddexp(0, log_odds) - outcome * log_odds)
        gradient = design.T @ (weights * (logistic(log_odds) - outcome))
        return float(value + pull @ (coefficients - start) / 2), gradient + pull

    bounds = [_BOUNDS[sign] for sign in signs] if signs else None
    fitted: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return fitted
