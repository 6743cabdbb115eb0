"""How well qualities agree with the errors that were seen, before and after recalibration."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES
from miscall.recalibrate import layout
from miscall.recalibrate.sample import Sample
from miscall.stats.phred import phred

Floats = NDArray[np.float64]

MIN_ERRORS = 20  # a quality value with fewer has no observed quality worth the name
CONTEXTS = ["".join(bases) for bases in product(BASES, repeat=3)]
# A blind guess is wrong three times in four, so no quality claims more than that.
ERROR_RATES = np.minimum(10 ** (-np.arange(layout.QUALITIES) / 10), 0.75)


@dataclass(frozen=True)
class Calibration:
    """Calls and errors for each quality value."""

    calls: Floats
    errors: Floats

    @classmethod
    def count(cls, qualities: NDArray[np.integer], wrong: Floats, weights: Floats) -> "Calibration":
        calls, errors = (
            np.bincount(qualities, counted, layout.QUALITIES).astype(float)
            for counted in (weights, weights * wrong)
        )
        return cls(calls, errors)

    @property
    def log_loss(self) -> float:
        """In bits per 1,000 calls; NaN without calls."""
        bits = self.errors @ loss(ERROR_RATES, True)
        bits += (self.calls - self.errors) @ loss(ERROR_RATES, False)
        return float(1000 * bits / self.calls.sum()) if self.calls.any() else np.nan

    @property
    def measured(self) -> NDArray[np.intp]:
        """The quality values with enough errors."""
        return np.flatnonzero(self.errors >= MIN_ERRORS)

    @property
    def observed(self) -> Floats:
        """The Phred value of the error rate, for each measured quality."""
        return phred(self.errors[self.measured] / self.calls[self.measured])

    @property
    def deviation(self) -> float:
        """The root mean square of stated minus observed quality, weighted by calls; or NaN."""
        return float(np.sqrt(self._mean((self.measured - self.observed) ** 2)))

    @property
    def overstatement(self) -> float:
        """The mean of stated minus observed quality; or NaN."""
        return self._mean(self.measured - self.observed)

    def _mean(self, values: Floats) -> float:
        return (
            float(np.average(values, weights=self.calls[self.measured])) if len(values) else np.nan
        )


@dataclass(frozen=True)
class Assessment:
    """The last axis of a profile: calls, errors, and the errors predicted before and after."""

    before: Calibration
    after: Calibration
    by_cycle: Floats  # cycle, mate
    by_context: Floats  # the two calls before and the call itself, as a number in base 4


def assess(sample: Sample, qualities: NDArray[np.integer]) -> Assessment:
    """Compare the sample's stated qualities with these."""
    weights, wrong = sample.weights, sample.errors
    stated = sample.stated

    def profile(places: NDArray[np.integer], size: int) -> Floats:
        seen = (np.bincount(places, weights * x, size) for x in (1, wrong))
        predicted = (
            np.bincount(places, weights * ERROR_RATES[q], size) for q in (stated, qualities)
        )
        return np.column_stack([*seen, *predicted])

    context, cycles = sample.calls["cells"][:, 2] >> 2 & 63, sample.cycles
    return Assessment(
        Calibration.count(stated, wrong, weights),
        Calibration.count(qualities, wrong, weights),
        profile(sample.cycle_and_mate, 2 * cycles).reshape(cycles, 2, 4),
        profile(context, len(CONTEXTS)),
    )


def loss(rates: Floats, wrong: float | Floats) -> Floats:
    """The surprise in bits at each outcome, given its predicted error rate."""
    return np.asarray(-wrong * np.log2(rates) - (1 - wrong) * np.log2(1 - rates))
