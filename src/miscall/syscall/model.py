"""Logistic regressions, one for each depth, and the file that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from miscall.formats.stored import StoredFormat
from miscall.pileup.terms import Floats, Records
from miscall.syscall.features import TERMS, design

DEPTHS = (7, 14, 21, 28, 35)  # for which the paper trains
BUNDLED_PATH = Path(__file__).with_name("paper-model.json")
_FORMAT = StoredFormat("miscall classifier model", 1)
_MAX_COEFFICIENT = 1e6


@dataclass(frozen=True)
class Model:
    depths: Floats
    coefficients: Floats  # depth × term, for the log odds of a true variant
    trained_on: Mapping[str, Any]

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> "Model":
        """Call it inside `StoredFormat.load`, which reports what it raises as a damaged file."""
        models = content["models"]
        depths = np.array([float(model["depth"]) for model in models])
        coefficients = np.array(
            [[float(model["coefficients"][term]) for term in TERMS] for model in models]
        )
        if not 0 < len(models) <= 1000 or not (np.isfinite(depths) & (depths > 0)).all():
            raise ValueError("it needs 1 to 1,000 depths, all above 0")
        if not (np.abs(coefficients) < _MAX_COEFFICIENT).all():
            raise ValueError("a coefficient is out of range")
        return cls(depths, coefficients, dict(content["trained_on"]))

    def dumps(self) -> str:
        models = [
            {"depth": depth, "coefficients": dict(zip(TERMS, row.tolist(), strict=True))}
            for depth, row in zip(self.depths.tolist(), self.coefficients, strict=True)
        ]
        return _FORMAT.dumps({"features": "paper", "trained_on": self.trained_on, "models": models})

    def log_odds(self, features: Floats, depth: Floats | float) -> Floats:
        """By the regression of the nearest depth."""
        nearest = np.abs(np.subtract.outer(np.maximum(depth, 1), self.depths)).argmin(axis=-1)
        odds: Floats = (design(features) * self.coefficients[nearest]).sum(axis=1)
        return odds

    def posteriors(self, rows: Records, mean_depth: float, shift: Floats | float = 0) -> Floats:
        """NaN where no read shows the allele. `shift` is added to the log odds."""
        odds = self.log_odds(rows["features"], mean_depth) + shift
        return np.where(rows["calls"].any(axis=1), np.exp(-np.logaddexp(0, -odds)), np.nan)


def bundled_model() -> Model:
    with _FORMAT.load(BUNDLED_PATH) as content:
        return Model.from_stored(content)
