"""Fit a read's chemistry to its clusters' own calls.

The fit starts rigid, on the first cycles, where calls are safe. It then takes in more cycles, and
only at the end lets each cycle have its own dyes. A fit that was free from the start could
explain an amplicon, whose clusters all light up alike, with any sequence.
"""

from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.channels import follow_channels
from miscall.intensity.chemistry import Chemistry, measured, thinned
from miscall.intensity.crosstalk import EARLY_CYCLES, dye_matrix, early_arms
from miscall.intensity.gaps import fill_gaps
from miscall.intensity.phasing import (
    Rates,
    Signal,
    across_cycles,
    blur_matrices,
    brightest,
    one_hot,
)

FIT_CLUSTERS = 3000
"""More clusters than this hardly improve the fit."""
FEWEST_BASES_FOR_RATES = 200  # with fewer, the estimate is mostly noise
FEWEST_CYCLES_FOR_RATES = 3  # a base and both its neighbours

_GROWTH = 1.5  # a fit predicts half as many cycles again well enough to call them
_MOSTLY_DARK = 0.25  # of the clusters; the weights of the fit keep a smaller bubble out
_SETTLED_CYCLES = 20  # by then phasing has blurred enough to be measured
_FAULT_CLUSTERS = 300  # enough to find the gross faults that would upset the fit
_FEW_CLUSTERS = 600  # enough for the rough first rounds
# Wide bounds, which only stop a fit to noise from running away.
_LOWEST_RATES = (0.0, 0.0, 0.0, -0.2)
_HIGHEST_RATES = (0.1, 0.1, 0.2, 0.03)
# A weak prior: rates within 3% of zero, drift within 0.6%.
_RATE_PRECISION = np.diag([1e3, 1e3, 1e3, 3e4])
# A cycle's dyes are pulled toward the neighbouring cycles', or toward a trained model's,
# as strongly as this many clusters would pull them.
_NEIGHBOUR_PULL = 8.0
_MODEL_PULL = 200.0
# The calls of a base that is rarer than this may be mostly errors, so they can't move its dye.
_RARE = 0.06
_HOLD = 50  # how firmly a dye stays put where the neighbouring cycles lack its base too
_CLEAR = 0.35  # the largest residual of a clear call, as a share of the cluster's brightness
_WIDEST_POOL = 12  # cycles; the dyes drift little over so many
_PLAIN_BACKGROUND = 0.1  # as a share of the signal; the fit finds a lower one by itself
# A model that is fitted to few clusters takes their noise for signal. On simulated tiles of 100
# clusters its log odds are 1.5 times too high.
_OVERFITTED = 60


def overconfidence(clusters: int) -> float:
    """By what factor a fit to so many clusters overstates the log odds of their calls."""
    return 1 + min(_OVERFITTED / clusters, 1.5)


def shows_rates(signal: Signal) -> bool:
    """Whether there are enough cycles and clusters to estimate phasing."""
    enough_bases = measured(signal).sum() >= FEWEST_BASES_FOR_RATES
    return len(signal) >= FEWEST_CYCLES_FOR_RATES and bool(enough_bases)


def fit_chemistry(signal: Signal) -> Chemistry:
    """Alternate between calling the bases and fitting the model to those calls."""
    cycles = len(signal)
    few = thinned(signal, _FEW_CLUSTERS)
    dark = _dark_level(few)
    angles, lengths = early_arms((few - dark[:, None]) * measured(few)[:, None])
    chemistry = Chemistry((dye_matrix(angles) * lengths)[None], dark[None].astype(float), Rates())
    fit_rates = shows_rates(signal)
    reach = EARLY_CYCLES + int(measured(few).any(axis=1).argmax())
    while len(chemistry.dyes) < cycles:
        chemistry = _extend(chemistry, min(reach, cycles))
        sound = _without_faults(chemistry, few[:reach], few[:reach])
        # The first windows start from a guess; the later ones from a fit that already holds.
        for _ in range(2 if reach < _SETTLED_CYCLES else 1):
            chemistry = _WeightedCalls(chemistry, sound).refit(fit_rates, rigid=True)
        reach = int(reach * _GROWTH)
    signal = _without_faults(chemistry, few, signal)
    few = thinned(signal, _FEW_CLUSTERS)
    for last in (False, True):
        chemistry = _WeightedCalls(chemistry, signal if last else few).refit(fit_rates, rigid=False)
    return chemistry


def _without_faults(chemistry: Chemistry, few: Signal, signal: Signal) -> Signal:
    """Level the channels against each other, fill in dead ones, and leave out dark cycles."""
    channels = follow_channels(chemistry, thinned(few, _FAULT_CLUSTERS))
    live = np.sort(np.where(channels.dead, np.inf, channels.gain), axis=1)
    is_dark = (channels.dark_share > _MOSTLY_DARK) & ~channels.dead.any(axis=1)
    lost = channels.dead.all(axis=1) | is_dark
    # The gain that the channels share is the chemistry's to learn: it holds the decay.
    shared = live[np.arange(len(live)), (3 - channels.dead.sum(axis=1)) // 2, None]
    gain = np.where(lost[:, None], 1, channels.gain / shared)
    signal = channels.levelled(signal, chemistry, gain)
    if lost.any() and not lost.all():
        signal = signal * ~lost[:, None, None]
    if (channels.dead & ~lost[:, None]).any():
        seen, signal = measured(signal)[:, None], signal.copy()
        dyes = chemistry.dyes * np.where(lost[:, None], 1, shared)[:, None]
        known = seen & ~channels.dead[:, :, None]
        fill_gaps(replace(chemistry, dyes=dyes), signal, known, decide=True)
        signal *= seen
    return signal


def _dark_level(signal: Signal) -> NDArray[np.float32]:
    """Each channel's background, where it is plain that none was subtracted; else zeros."""
    points = signal.transpose(1, 0, 2)[:, measured(signal)]
    darkest, dark, lit = np.quantile(points, [0.02, 0.1, 0.9], axis=1).astype(np.float32)
    weaker, stronger = np.sort((lit - dark).reshape(2, 2).max(axis=1))
    # Where only one pair of dyes lights up, as in some indexes, its channels are never dark.
    return np.asarray(dark * (darkest > _PLAIN_BACKGROUND * weaker) * (3 * weaker > stronger))


def refine(
    chemistry: Chemistry, signal: Signal, bases: NDArray[np.uint8] | None = None, rates: bool = True
) -> Chemistry:
    """One more round, on calls [cycle, cluster] if some are better than the brightest channel."""
    calls = _WeightedCalls(chemistry, signal, bases)
    return calls.refit(rates and shows_rates(signal), rigid=False)


def adapt(
    chemistry: Chemistry, signal: Signal, bases: NDArray[np.uint8] | None = None
) -> Chemistry:
    """Follow one tile's own exposure and focus in each cycle, starting from a trained model."""
    if signal.shape[2] == 0:
        return chemistry
    calls = _WeightedCalls(chemistry, signal, bases)
    regression = _CycleRegression(calls, chemistry.rates, rigid=False)
    return regression.chemistry(regression.fit_near(signal, regression.anchor, _MODEL_PULL))


def _extend(chemistry: Chemistry, cycles: int) -> Chemistry:
    last = np.minimum(np.arange(cycles), len(chemistry.dyes) - 1)
    fading = (1 - np.clip(chemistry.decay, 0, 0.05)) ** (np.arange(cycles) - last)
    dyes = chemistry.dyes[last] * fading[:, None, None]
    return Chemistry(dyes, chemistry.background[last], chemistry.rates)


class _WeightedCalls:
    """The calls of a model, with weights that keep mixed clusters out of the next fit."""

    def __init__(
        self, chemistry: Chemistry, signal: Signal, calls: NDArray[np.uint8] | None = None
    ) -> None:
        self.start, self.signal = chemistry, signal
        corrected = chemistry.correct(signal)
        bases = one_hot(brightest(corrected) if calls is None else calls)
        seen = measured(signal)
        called = np.einsum("ckn,ckn->cn", corrected, bases) * seen
        cycles_seen = seen.sum(axis=0, dtype=np.float32).clip(1)
        brightness = np.maximum(called.sum(axis=0) / cycles_seen, 1e-6)
        residual = (corrected - brightness * bases) * seen[:, None]
        self.exposure = float(np.median(brightness))
        brightness /= self.exposure
        misfit = np.einsum("ckn,ckn->n", residual, residual) / np.maximum(brightness, 0.05) + 1e-9
        weights = 1 / (1 + (misfit / np.median(misfit)) ** 2) / np.maximum(brightness, 0.3)
        self.clean: Signal = bases * brightness
        self.weights: Signal = (weights / weights.mean()) * seen[:, None, :]
        # Wrong calls are seldom clear ones, so they can't make an absent base look present.
        is_clear = np.abs(residual).max(axis=1) < _CLEAR * self.exposure * brightness
        clear = bases * self.weights * is_clear[:, None]
        counts = clear.sum(axis=2)
        self.shares: NDArray[np.float32] = counts / (counts.sum(axis=1, keepdims=True) + 1e-6)

    def refit(self, fit_rates: bool, rigid: bool) -> Chemistry:
        rates = self.start.rates
        if fit_rates:
            rates = self._improve_rates(_CycleRegression(self, rates, rigid))
        regression = _CycleRegression(self, rates, rigid)
        return regression.chemistry(regression.fit(self.signal))

    def _improve_rates(self, regression: "_CycleRegression") -> Rates:
        """A Gauss-Newton step on what the dyes and the background can't explain."""
        cycles, rates = len(self.signal), self.start.rates
        dyes = regression.fit(self.signal)[:, :, :4].astype(np.float32)
        unmix = np.linalg.pinv(dyes, rcond=1e-3)
        residual = unmix @ regression.residual(self.signal)
        variance = (residual**2 * self.weights).mean(axis=(1, 2), keepdims=True)
        scale = np.sqrt(self.weights / (variance + 1e-6))
        now, blur, step = np.array(astuple(rates)), blur_matrices(cycles, rates), 1e-4
        slopes = np.empty((4, self.signal.size), np.float32)
        for slope, nudge in zip(slopes, step * np.eye(4), strict=True):
            change = (blur_matrices(cycles, Rates(*(now + nudge))) - blur) / step
            light = dyes @ across_cycles(change, self.clean)
            slope[:] = (unmix @ regression.residual(light, anchored=False) * scale).ravel()
        pull = slopes @ (residual * scale).ravel() - _RATE_PRECISION @ now
        moved = now + np.linalg.solve(slopes @ slopes.T + _RATE_PRECISION, pull)
        return Rates(*np.clip(moved, _LOWEST_RATES, _HIGHEST_RATES).tolist())


class _CycleRegression:
    """Weighted least squares, in each cycle, on the blurred bases and a constant.

    Coefficients are [cycle, channel, regressor]. A cycle has only its own gain if the fit is rigid,
    or if one of the bases is rare in it.
    """

    def __init__(self, calls: _WeightedCalls, rates: Rates, rigid: bool) -> None:
        cycles, _, clusters = calls.clean.shape
        self._rates = rates
        self._design = np.ones((cycles, 5, clusters), np.float32)
        self._design[:, :4] = across_cycles(blur_matrices(cycles, rates), calls.clean)
        self._weighted = self._design * calls.weights
        self._gram = self._moments(self._design)
        self.anchor = self._with_own_gain(calls)
        strength = np.linalg.norm(self.anchor[:, :, :4], axis=1).mean(axis=1)
        self._gain = np.ones((cycles, 5, 1))
        self._gain[:, :4, 0] = (strength[:, None] + 1e-6) / (strength.mean() + 1e-6)
        self._free = (calls.shares.min(axis=1) >= _RARE) & (not rigid)
        width = np.where(self._free, np.clip(400 / clusters, 1.5, _WIDEST_POOL), _WIDEST_POOL)
        distance = np.abs(np.subtract.outer(np.arange(cycles), np.arange(cycles)))
        self._nearness = np.exp(-0.5 * (distance / width[:, None]) ** 2) + 1e-3 / (1 + distance)
        lacking = (self._nearness @ (_RARE - calls.shares)).clip(0)
        self._absent_pull = _HOLD * clusters * np.pad(lacking, ((0, 0), (0, 1))) + 1e-6

    def _moments(self, target: Signal) -> NDArray[np.float64]:
        return (self._weighted @ target.transpose(0, 2, 1)).astype(np.float64)

    def _with_own_gain(self, calls: _WeightedCalls) -> NDArray[np.float64]:
        """The round's starting model, with each cycle scaled to fit."""
        dyes, background = calls.start.dyes * calls.exposure, calls.start.background
        moments = self._moments(calls.signal)[:, :4] - self._gram[:, :4, 4:] * background[:, None]
        fitted = np.einsum("cij,cji->c", dyes, moments)
        expected = np.einsum("cij,cjk,cik->c", dyes, self._gram[:, :4, :4], dyes)
        steady = (dyes**2).sum(axis=(1, 2)) / 4 + 1e-12
        gain = ((fitted + steady) / (expected + steady)).clip(0.1)
        return np.concatenate([dyes * gain[:, None, None], background[:, :, None]], axis=2)

    def fit(self, target: Signal, anchored: bool = True) -> NDArray[np.float64]:
        """Steadied by the neighbouring cycles, and for a base that they lack by the anchor."""
        gain = self._gain
        gram = np.tensordot(self._nearness, gain * self._gram * gain.swapaxes(1, 2), 1)
        # The bases sum to the brightness, so only its spread tells background from signal.
        gram[:, 4, 4] *= 1.02
        moments = np.tensordot(self._nearness, gain * self._moments(target), 1)
        ridge = self._absent_pull[:, :, None]
        if anchored:
            moments += ridge * self.anchor.swapaxes(1, 2) / gain
        pooled = (gain * np.linalg.solve(gram + ridge * np.eye(5), moments)).swapaxes(1, 2)
        return self.fit_near(target, pooled, _NEIGHBOUR_PULL)

    def fit_near(
        self, target: Signal, prior: NDArray[np.float64], pull: float
    ) -> NDArray[np.float64]:
        ridge = pull * np.diag([0.25, 0.25, 0.25, 0.25, 1])
        moments = self._moments(target) + ridge @ prior.swapaxes(1, 2)
        own = np.linalg.solve(self._gram + ridge, moments)
        return np.where(self._free[:, None, None], own.swapaxes(1, 2), prior)

    def residual(self, target: Signal, anchored: bool = True) -> Signal:
        left: Signal = target - self.fit(target, anchored).astype(np.float32) @ self._design
        return left

    def chemistry(self, coefficients: NDArray[np.float64]) -> Chemistry:
        return Chemistry(coefficients[:, :, :4], coefficients[:, :, 4], self._rates)
