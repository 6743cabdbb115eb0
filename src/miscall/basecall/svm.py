"""Ibis (Kircher et al. 2009): a multiclass SVM for each cycle, on three cycles' intensities."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall.caller import Bases, Calls, exposure, stored_array, stored_exposure
from miscall.basecall.quality import to_scores
from miscall.errors import DataError
from miscall.formats.bases import BASES, N
from miscall.intensity.phasing import Signal, brightest, one_hot

MAX_DEGREE = 3  # 455 terms; the next has 1,820

_INPUTS = 12  # four channels of three cycles
_COST = 1.0  # LIBLINEAR's default, which suits whitened features
# Neighbouring cycles share one machine until it has this many examples, and some of every base.
_FEWEST_EXAMPLES = 1000
_FEWEST_OF_A_BASE = 20
# The weight, in examples, of the whole read's distributions as a prior for each cycle's.
_POOLED_WEIGHT = 20


def _terms(degree: int) -> list[tuple[int, ...]]:
    """The monomials of a polynomial kernel, as the inputs that each multiplies."""
    orders = range(degree + 1)
    return [term for n in orders for term in combinations_with_replacement(range(_INPUTS), n)]


def _features(signal: Signal, cycle: int, degree: int) -> NDArray[np.float32]:
    """[term, cluster], from the previous, the current and the next cycle."""
    blank = np.zeros_like(signal[0])
    near = [signal[at] if 0 <= at < len(signal) else blank for at in range(cycle - 1, cycle + 2)]
    inputs = np.concatenate(near)
    table: dict[tuple[int, ...], NDArray[np.float32]] = {(): np.ones_like(inputs[0])}
    for term in _terms(degree)[1:]:
        table[term] = table[term[:-1]] * inputs[term[-1]]
    return np.array(list(table.values()))


@dataclass(frozen=True)
class SvmCaller:
    degree: int
    exposure: float
    weights: NDArray[np.float64]
    """[cycle, base, term]"""
    means: NDArray[np.float64]
    """[cycle, true base, base]: the mean decision distance of each base."""
    deviations: NDArray[np.float64]
    confusion: NDArray[np.float64]
    """[cycle, called base, true base], as counts."""

    @classmethod
    def train(cls, signal: Signal, labels: Bases, degree: int, seed: int) -> Self:
        """Labels are N where unknown. `calibrate` must follow."""
        level = exposure(signal)
        scaled = signal / np.float32(level)
        weights = np.empty((len(signal), 4, len(_terms(degree))))
        for cycles, sources in _groups(labels):
            features = np.hstack(
                [_features(scaled, at, degree)[:, labels[:, at] != N] for at in sources]
            )
            targets = np.concatenate([labels[labels[:, at] != N, at] for at in sources])
            weights[cycles] = _fit_machine(features.T, targets, seed)
        ones = np.ones((len(signal), 4, 4))
        return cls(degree, level, weights, 0 * ones, ones, ones)

    def calibrate(self, signal: Signal, labels: Bases) -> Self:
        """Measure the 16 distributions of decision distances on clusters that didn't train."""
        distances = self._distances(signal)
        truth = one_hot(labels.T)
        powers = (np.ones_like(distances), distances, distances**2)
        count, first, second = (_lean_on_read(truth @ x.transpose(0, 2, 1), truth) for x in powers)
        means = first / count
        deviations = np.sqrt(np.maximum(second / count - means**2, 1e-3))
        confusion = one_hot(brightest(distances)) @ truth.transpose(0, 2, 1)
        confusion = confusion + 0.1 * confusion.mean(axis=0) + 0.5
        return replace(self, means=means, deviations=deviations, confusion=confusion)

    def for_tile(self, sample: Signal) -> Self:
        return replace(self, exposure=exposure(sample))

    def call(self, signal: Signal) -> Calls:
        from scipy.special import ndtr

        distances = self._distances(signal).transpose(2, 0, 1)
        bases = distances.argmax(axis=2).astype(np.uint8)
        cell = (np.arange(len(signal)), bases)
        standardised = (distances - self.means[cell]) / self.deviations[cell]
        support = self.confusion[cell] * ndtr(standardised)
        right = np.take_along_axis(support, bases[:, :, None], axis=2)[:, :, 0]
        odds = (right + 1e-30) / (support.sum(axis=2) - right + 1e-12)
        return Calls(bases, to_scores(np.log(odds)))

    def _distances(self, signal: Signal) -> Signal:
        scaled = signal / np.float32(self.exposure)
        machines = enumerate(self.weights.astype(np.float32))
        return np.array([weights @ _features(scaled, at, self.degree) for at, weights in machines])

    @classmethod
    def from_stored(cls, stored: dict[str, Any], cycles: int) -> Self:
        degree = range(1, MAX_DEGREE + 1).index(stored["degree"]) + 1
        weights = stored_array(stored["weights"], cycles, 4, len(_terms(degree)))
        means, deviations, confusion = (
            stored_array(stored[key], cycles, 4, 4) for key in ("means", "deviations", "confusion")
        )
        if min(deviations.min(), confusion.min()) <= 0:
            raise ValueError("a distribution is impossible")
        level = stored_exposure(stored["exposure"])
        return cls(degree, level, weights, means, deviations, confusion)


def _lean_on_read(sums: Signal, truth: Signal) -> NDArray[np.float64]:
    examples = truth.sum(axis=(0, 2), dtype=np.float64)[:, None]
    return np.asarray(sums + _POOLED_WEIGHT * (sums.sum(axis=0) + 1) / (examples + 1))


def _groups(labels: Bases) -> Iterator[tuple[slice, range]]:
    """The cycles that each machine calls, and the cycles that it learns from."""
    counts = one_hot(labels.T).sum(axis=2)
    if not (total := counts.sum(axis=0)).all():
        raise DataError(f"no training read has a {BASES[total.argmin()]}; use --method auto")
    cycles = len(counts)
    width = int(np.ceil(_FEWEST_EXAMPLES * cycles / total.sum()))
    for start in range(0, cycles, width):
        low, high = start, min(start + width, cycles)
        while high - low < cycles and (
            high - low < width or counts[low:high].sum(axis=0).min() < _FEWEST_OF_A_BASE
        ):
            low, high = max(low - 1, 0), min(high + 1, cycles)
        yield slice(start, start + width), range(low, high)


def _fit_machine(features: NDArray[np.float32], targets: Bases, seed: int) -> NDArray[np.float64]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    # Whitened features need far fewer sweeps; the weights are turned back afterwards.
    moments = features.T.astype(np.float64) @ features / len(features)
    spread, axes = np.linalg.eigh(moments)
    whiten = axes / np.sqrt((spread + 0.01) * len(spread))
    machine = LinearSVC(
        C=_COST, multi_class="crammer_singer", fit_intercept=False, tol=0.1, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        machine.fit(features @ whiten, targets)
    return np.asarray(machine.coef_ @ whiten.T)
