"""The closing message must not claim more than the figures show."""

import numpy as np

from miscall.recalibrate import Model
from miscall.recalibrate.assessment import Assessment, Calibration
from miscall.recalibrate.findings import describe
from miscall.recalibrate.model import Training


def message(rows, **model):
    """For held-out rows of quality, calls and errors, which are the same before and after."""
    counts = np.zeros((2, 94))
    for quality, *figures in rows:
        counts[:, quality] = figures
    side = Calibration(*counts)
    held_out = Assessment(side, side, np.zeros((0, 2, 4)), np.zeros((64, 4)))
    training = Training("s", 100, {}, {"depth": 1}, held_out)
    fitted = {"read_groups": {"a": {"floor": None}}, "qualities": (10, 37), "ceiling": 37}
    found = describe("s", Model(**{**fitted, **model}, training=training), None, learned=True)
    return " ".join([found.headline, *found.details])


def test_a_deviation_of_few_calls_says_so():
    assert "only the 1% of the base calls" in message([(10, 1000, 100), (37, 99_000, 19)])
    assert "only the" not in message([(10, 1000, 100), (37, 99_000, 20)])


def test_no_model_is_said_to_have_failed_where_none_was_fitted():
    text = message([(20, 40_000, 40)], read_groups={"a": None}, qualities=())
    assert "too few errors" in text
