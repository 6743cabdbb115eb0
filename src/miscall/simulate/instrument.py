"""The sequencer: the qualities that it states, and the errors that it really makes."""

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import encode
from miscall.simulate.genome import Bases, ErrorSites, other_bases
from miscall.simulate.library import Layout
from miscall.simulate.settings import ReadSettings

Qualities = NDArray[np.uint8]

_LOWEST, _HIGHEST = 2, 41
_GRADES = 16  # reads range from clean to poor, which makes neighbouring qualities correlate
_QUANTILES = 256
_WRONG_CALL_SD = 6.0


class Instrument:
    """Turns true bases into calls and qualities, both in the order of the cycles."""

    def __init__(self, settings: ReadSettings) -> None:
        self._settings = settings
        self._progress = np.linspace(0, 1, settings.read_length)
        self._quality_table = self._stated(self._quality_quantiles())
        overstatement = settings.overstatement + max(settings.cycle_overstatement, 0)
        overstatement += max(settings.context_overstatement, 0)
        self._worst_rate = _error_rate(np.arange(94) - overstatement).astype(np.float32)

    def sequence(
        self, bases: Bases, layout: Layout, errors: ErrorSites, rng: np.random.Generator
    ) -> Qualities:
        """Put errors into `bases`, and return the stated qualities."""
        qualities = self._draw_qualities(len(bases), rng)
        self._add_random_errors(bases, qualities, rng)
        self._add_systematic_errors(bases, qualities, layout, errors, rng)
        return qualities

    def _quality_quantiles(self) -> NDArray[np.float64]:
        """By grade, cycle and quantile: a typical value, with a long tail toward poor calls."""
        first, last = self._settings.first_quality, self._settings.last_quality
        typical = first + (last - first) * self._progress**2
        exponential = -np.log((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        grade = np.geomspace(0.5, 2.0, _GRADES)[:, None]
        spread = (grade * (2 + 2 * self._progress))[..., None]
        quantiles: NDArray[np.float64] = typical[:, None] + 2 - spread * exponential
        return quantiles

    def _stated(self, quality: NDArray[np.float64]) -> Qualities:
        levels = np.unique(self._settings.quality_bins or range(_LOWEST, _HIGHEST + 1))
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, quality)
        return np.asarray(levels[nearest], np.uint8)

    def _draw_qualities(self, reads: int, rng: np.random.Generator) -> Qualities:
        cycles = len(self._progress)
        rows = np.arange(_GRADES * cycles, dtype=np.int32).reshape(_GRADES, cycles) * _QUANTILES
        index = rows[rng.integers(0, _GRADES, reads)]
        index += rng.integers(0, _QUANTILES, index.shape, np.uint8)
        return self._quality_table.take(index)

    def _add_random_errors(
        self, bases: Bases, qualities: Qualities, rng: np.random.Generator
    ) -> None:
        # The exact rate is worked out only for the few calls that would err at the worst rate.
        chance = rng.random(bases.shape, np.float32)
        suspects = np.flatnonzero(chance < self._worst_rate.take(qualities))
        read, cycle = np.divmod(suspects, bases.shape[1])
        context = encode(self._settings.overstated_context.encode())
        before = cycle[:, None] + np.arange(-len(context), 0)
        in_context = ((before >= 0) & (bases[read[:, None], before.clip(0)] == context)).all(axis=1)
        true_quality = (
            qualities[read, cycle].astype(float)
            - self._settings.overstatement
            - self._settings.cycle_overstatement * self._progress[cycle]
            - self._settings.context_overstatement * in_context
        )
        errs = chance[read, cycle] < _error_rate(true_quality)
        wrong = read[errs], cycle[errs]
        bases[wrong] = other_bases(bases[wrong], rng)

    def _add_systematic_errors(
        self,
        bases: Bases,
        qualities: Qualities,
        layout: Layout,
        errors: ErrorSites,
        rng: np.random.Generator,
    ) -> None:
        read, cycle, site = layout.calls_at(errors.position)
        errs = layout.reverse[read] == errors.reverse[site]
        errs &= rng.random(len(site)) < errors.rate[site]
        wrong = read[errs], cycle[errs]
        bases[wrong] = errors.call[site[errs]]
        if self._settings.error_quality is not None:
            drawn = rng.normal(self._settings.error_quality, _WRONG_CALL_SD, len(wrong[0]))
            qualities[wrong] = self._stated(drawn)


def _error_rate(quality: NDArray[np.floating]) -> NDArray[np.float64]:
    """A blind guess is wrong three times in four, so no quality is worse than that."""
    return np.asarray(np.minimum(10 ** (-quality / 10), 0.75), float)
