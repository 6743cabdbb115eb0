"""Logistic regressions, one for each depth, and the file that holds them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from miscall.classify.judging import features, paper
from miscall.formats.stored import StoredFormat
from miscall.formats.streams import StrPath
from miscall.pileup.terms import Floats, Integers, Records

MODEL_FORMAT = StoredFormat("miscall classifier model", 1)
_MAX_COEFFICIENT = 1e6


@dataclass(frozen=True)
class FeatureSet:
    name: str
    names: tuple[str, ...]
    terms: tuple[str, ...]  # the columns that `design` makes
    depths: tuple[int, ...]  # for which models are trained
    measure: Callable[[Records, Records, Integers], Floats]  # of tallies, sums and alleles
    design: Callable[[Floats], Floats]

    @property
    def bundled_path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}-model.json")


DEFAULT = FeatureSet(
    "default",
    features.NAMES,
    features.TERMS,
    (5, 10, 20, 40, 100, 400),
    features.measure,
    features.design,
)
PAPER = FeatureSet(
    "paper", paper.NAMES, paper.TERMS, (7, 14, 21, 28, 35), paper.measure, paper.design
)
FEATURE_SETS = {feature_set.name: feature_set for feature_set in (DEFAULT, PAPER)}


@dataclass(frozen=True)
class Model:
    feature_set: FeatureSet
    depths: Floats
    coefficients: Floats  # depth × term, for the log odds of a true variant
    trained_on: Mapping[str, Any]

    def log_odds(self, features: Floats, depth: Floats | Integers) -> Floats:
        """Each row by the model of the nearest depth: as a ratio, or as the paper's difference."""
        scale = np.asarray if self.feature_set is PAPER else np.log
        distances = scale(np.maximum(depth, 1))[:, None] - scale(self.depths)
        chosen = self.coefficients[np.abs(distances).argmin(axis=1)]
        result: Floats = (self.feature_set.design(features) * chosen).sum(axis=1)
        return result

    def dumps(self) -> str:
        terms = self.feature_set.terms
        models = [
            {"depth": depth, "coefficients": dict(zip(terms, row.tolist(), strict=True))}
            for depth, row in zip(self.depths.tolist(), self.coefficients, strict=True)
        ]
        return MODEL_FORMAT.dumps(
            {"features": self.feature_set.name, "trained_on": self.trained_on, "models": models}
        )


def load_model(path: StrPath) -> Model:
    with MODEL_FORMAT.load(path) as content:
        if content["features"] not in FEATURE_SETS:
            raise ValueError("its features are unknown")
        feature_set = FEATURE_SETS[content["features"]]
        models = content["models"]
        depths = np.array([float(model["depth"]) for model in models])
        coefficients = np.array(
            [[float(model["coefficients"][term]) for term in feature_set.terms] for model in models]
        )
        if not 0 < len(models) <= 1000 or not (np.isfinite(depths) & (depths > 0)).all():
            raise ValueError("it needs 1 to 1,000 depths, all above 0")
        if not (np.abs(coefficients) < _MAX_COEFFICIENT).all():
            raise ValueError("a coefficient is out of range")
        return Model(feature_set, depths, coefficients, dict(content["trained_on"]))


def bundled_model(feature_set: FeatureSet = DEFAULT) -> Model:
    return load_model(feature_set.bundled_path)
