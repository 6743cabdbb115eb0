import json

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from miscall.classify.judging.likelihoods import Mixture
from miscall.classify.model import DEFAULT, FEATURE_SETS, bundled_model, load_model
from miscall.classify.training.regression import fit_logistic
from miscall.errors import DataError


@pytest.mark.parametrize("feature_set", FEATURE_SETS.values(), ids=FEATURE_SETS)
def test_a_model_survives_saving(tmp_path, feature_set):
    model = bundled_model(feature_set)
    (tmp_path / "m").write_text(model.dumps())
    again = load_model(tmp_path / "m")
    assert np.array_equal(again.coefficients, model.coefficients)
    assert again.depths.tolist() == list(feature_set.depths)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m.update(format_version=2), "newer miscall"),
        (lambda m: m.update(format="other"), "is not a"),
        (lambda m: m.update(features="other"), "damaged"),
        (lambda m: m.update(models=[]), "damaged"),
        (lambda m: m["models"][0].update(depth=0), "damaged"),
        (lambda m: m["models"][0]["coefficients"].pop("read_end"), "'read_end' is missing"),
        (lambda m: m["models"][0]["coefficients"].update(read_end="nan"), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, damage, message):
    content = json.loads(DEFAULT.bundled_path.read_text())
    damage(content)
    (tmp_path / "m").write_text(json.dumps(content))
    with pytest.raises(DataError, match=message):
        load_model(tmp_path / "m")


def test_the_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    design, weights = rng.normal(size=(300, 3)), rng.random(300)
    outcome = design @ [1, -2, 0.5] + rng.logistic(size=300) > 0
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(design, outcome, weights)
    assert fit_logistic(design, outcome, weights, 2) == pytest.approx(peer.coef_[0], abs=1e-3)
    assert fit_logistic(design, outcome, weights, 2, signs=(0, 1, 0))[1] == 0


def test_a_mixture_agrees_with_scipy():
    rates, weights = np.array([[0.5, 0.5], [0.3, 0.01]]), np.array([1.0, 3])
    allele, others = np.array([[4, 1]]), np.array([[6, 9]])
    orders = binom.pmf(allele, 10, 0.5) * 2**10
    expected = np.log(weights / 4 @ (binom.pmf(allele, 10, rates) / orders).prod(axis=1))
    assert Mixture(rates, weights).log_likelihood(allele, others) == pytest.approx([expected])
