import math

import numpy as np
import pytest

from miscall.recalibrate.assessment import Calibration


def test_scores_by_hand():
    calls, errors = np.zeros((2, 94))
    calls[[10, 30, 40]], errors[[10, 30, 40]] = (1000, 3000, 0), (100, 30, 0)
    scores = Calibration(calls, errors)
    bits = 100 * math.log2(0.1) + 900 * math.log2(0.9)
    bits += 30 * math.log2(0.001) + 2970 * math.log2(0.999)
    assert scores.log_loss == pytest.approx(-bits / 4)
    assert scores.overstatement == pytest.approx(7.5)
    assert scores.deviation == pytest.approx(math.sqrt(75))


def test_too_few_errors_give_no_deviation():
    assert math.isnan(Calibration(np.full(94, 100.0), np.full(94, 19.0)).deviation)
