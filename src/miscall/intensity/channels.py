"""Follow sudden changes in a channel's gain or background, down to a dead channel.

Each cycle is explained twice: with the chemistry's dyes at one common gain, and with a gain and a
background for each channel. The second starts from the channels' spread alone, so it finds a change
of any size that the base calls would have hidden.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.chemistry import Chemistry, measured
from miscall.intensity.crosstalk import RAW_GAP, dye_angles
from miscall.intensity.phasing import Signal, across_cycles, brightest, one_hot

CLUSTERS = 600
"""These measure a gain to about 2%."""

STEADY_CYCLES = 3
"""A level that lasts this long is one that other levels are compared with."""

_STEPS = 3  # of EM; both starts are close
_DARK_COST = 3.0  # in usual misfits, so that a cluster counts as dark only if no base fits
# The free gains must lower the mean log misfit by this much, and by what chance gives few clusters.
_BETTER, _BY_CHANCE = 0.05, 12.0
# In a cycle that lacks a base, the gains can't be measured. It is marked as poor if free gains fit
# far better, if one base is much weaker than another, or if it fits worse than its neighbours.
_MUCH_BETTER = 0.4  # less is common in amplicons, and only adds to the noise
_UNEVEN = 0.22  # in log strength; a dye that lost a channel is 0.3 weaker
_UNEXPLAINED = 0.25  # in mean log misfit; twice as much marks any cycle
_NEIGHBOURS = 4  # cycles on either side that show what is usual
_MOST_CYCLES = 0.5  # must have all four bases, or the few that seem to are not trusted
_SMALL_CHANGE = 0.15  # as a share of the signal; the chemistry's own fit follows smaller ones
_LARGE_CHANGE = 0.35  # more than a second template or a wrong base call adds to a background
# A channel is dead if its gain fell to under `_FALLEN` and left it less than `_LEAST_SIGNAL` times
# the noise, which base calls find even in pure noise; or if the gain fell to under `_DEAD`.
_FALLEN, _LEAST_SIGNAL, _DEAD = 0.45, 2.2, 0.1
_WILD = 1000  # a gain or a shift that only a fit to nothing reaches
_TWO_BASES = 0.36  # A and C together, or G and T, make about half of any library.
_ON_AXIS = 0.06  # radians; only T lies nearer to its own channel
_PRESENT = 0.04  # a base with a smaller share of the calls may be only errors

Table = NDArray[np.float32]
"""[cycle, channel]"""


@dataclass(frozen=True)
class Channels:
    """What was measured is `gain` times the chemistry's light, plus `background`."""

    gain: Table
    background: Table
    dead: NDArray[np.bool_]
    changed: NDArray[np.bool_]
    """[cycle]: the channels differ from each other, not only from the chemistry."""
    diverse: NDArray[np.bool_]
    """[cycle]: it has the bases that it takes to tell the gains."""
    misfit: NDArray[np.bool_]
    """[cycle]: something changed, but the bases are too few to tell what."""
    dark_share: NDArray[np.float64]
    spread: Table
    """From dark to lit clusters, in the raw light."""

    def levelled(self, signal: Signal, chemistry: Chemistry, gain: Table | None = None) -> Signal:
        """The signal as the chemistry expects it, apart from dead channels."""
        gain = np.where(self.dead, 1, self.gain if gain is None else gain)
        cycles = np.flatnonzero(self.changed | (gain != 1).any(axis=1))
        if len(cycles):
            part, signal = signal[cycles], signal.copy()
            light = (part - self.background[cycles, :, None]) / gain[cycles, :, None]
            light += chemistry.background[cycles, :, None]
            signal[cycles] = light * measured(part)[:, None]
        return signal


def follow_channels(chemistry: Chemistry, signal: Signal) -> Channels:
    """For a chemistry that is roughly right, and a sample of one tile's clusters."""
    every = np.ones(len(signal), bool)
    channels = _CycleModels(chemistry, signal, signal, every).compare()
    sound = ~channels.dead.any(axis=1) & ~channels.misfit & (channels.dark_share < 4 * _PRESENT)
    if channels.changed.any() or not sound.all():
        # The fault has misled the first calls and the clusters' brightness.
        levelled = channels.levelled(signal, chemistry)
        sound = sound if sound.any() else every
        channels = _CycleModels(chemistry, signal, levelled, sound).compare()
    return channels


def blind_channel(chemistry: Chemistry, signal: Signal) -> int | None:
    """A channel that is dead in the whole read, so that its base passes for its partner.

    No cycle shows the change. But the partner's dye, now twice as common, has no light in it
    either, which tells this from a library that lacks a base.
    """
    called = brightest(chemistry.correct(signal))[measured(signal)]
    shares = np.bincount(called, minlength=4) / max(len(called), 1)
    angles = np.median(dye_angles(chemistry.dyes), axis=0)
    for channel in range(4):
        partner, other = channel ^ 1, 2 - channel // 2 * 2
        off_axis = abs(angles[partner] - partner % 2 * np.pi / 2)
        is_raw = angles[other + 1] - angles[other] < RAW_GAP
        other_pair_shows = shares[other : other + 2].min() > _PRESENT
        merged = shares[channel] < _PRESENT and shares[partner] > _TWO_BASES
        if is_raw and other_pair_shows and merged and off_axis < _ON_AXIS:
            return channel
    return None


def _median_when_lit(light: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of each cluster's light [cycle, cluster], though it may be dark in most cycles."""
    ranked = np.sort(light, axis=0)
    dark = (ranked < _LARGE_CHANGE * ranked[len(ranked) * 4 // 5]).sum(axis=0)
    middle = np.minimum((dark + len(ranked)) // 2, len(ranked) - 1)
    return np.asarray(np.maximum(np.take_along_axis(ranked, middle[None], axis=0)[0], 1e-6))


def _halved(level: NDArray[np.float32]) -> NDArray[np.bool_]:
    return np.asarray(2 * level < np.sort(level, axis=0)[-min(STEADY_CYCLES, len(level))])


def running_median(values: NDArray[Any]) -> NDArray[np.float64]:
    windows = (values[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1] for at in range(len(values)))
    return np.array([np.sort(window)[len(window) // 2] for window in windows])


class _Fit(NamedTuple):
    gain: Table
    shift: Table
    """Of the background."""
    loss: NDArray[Any]
    shares: NDArray[Any]
    """[cycle]: of A, C, G, T and dark clusters."""
    uneven: NDArray[Any]
    """[cycle]: the log ratio between the strongest and the weakest of the common bases."""


class _CycleModels:
    """Calls each cycle anew, given the light that the calls of the other cycles send into it."""

    def __init__(
        self, chemistry: Chemistry, signal: Signal, levelled: Signal, sound: NDArray[np.bool_]
    ) -> None:
        self._background = chemistry.background.astype(np.float32)
        self._signal, self._seen = signal, measured(signal)
        # Near 1, so that single precision holds the squares.
        self._scale = chemistry.channel_scale * np.float32(np.abs(signal).mean() + 1e-9)
        self._light = (signal - self._background[:, :, None]) / self._scale * self._seen[:, None]
        self._counts = np.maximum(self._seen.sum(axis=1), 1)
        corrected = chemistry.correct(levelled)
        self._brightness = _median_when_lit(corrected.max(axis=1)[sound])
        clean = one_hot(brightest(corrected)) * self._brightness
        in_phase = np.diagonal(chemistry.blur, axis1=1, axis2=2).T.astype(np.float32)
        dyes = chemistry.dyes.astype(np.float32) / self._scale
        self._own = dyes * in_phase[:, None, :]
        self._context = dyes @ across_cycles(chemistry.blur, clean) - self._own @ clean
        self._context *= self._seen[:, None]
        left = ((self._light - self._context - self._own @ clean) ** 2).sum(axis=1)
        left = np.where(self._seen, np.minimum(left, (self._light**2).sum(axis=1)), left)
        # A low quantile, as the fault may last for most of the read.
        usual = np.quantile(left[sound], 0.4, axis=0)
        self._usual = usual + 1e-3 * np.median(usual) + 1e-4 * (self._own**2).mean() + 1e-12

    def compare(self) -> Channels:
        common, _, common_loss, _, uneven = self._fit(*self._common_start(), free=False)
        gain, shift, loss, shares, _ = self._fit(*self._spread_start(), free=True)
        better = common_loss - loss - _BY_CHANCE / self._counts
        strength = np.linalg.norm(self._own, axis=2) * np.median(self._brightness) + 1e-9
        noise = np.sqrt(np.median(self._usual) / 4)
        least = (_LEAST_SIGNAL * noise / strength).clip(_DEAD, _FALLEN)
        dead = gain < least
        pairs = (shares[:, :4] >= _PRESENT * (1 - shares[:, 4:])).reshape(-1, 2, 2).all(axis=2)
        dark_pairs = dead.reshape(-1, 2, 2).all(axis=2)
        # Where a pair stays dark its clusters must too, or its bases are merely absent.
        unlit = 1 - (shares[:, :4].reshape(-1, 2, 2).sum(axis=2) * ~dark_pairs).sum(axis=1)
        diverse = (pairs & ~dark_pairs | dark_pairs & (unlit > 4 * _PRESENT)[:, None]).all(axis=1)
        # A single base would pass for four if gains and backgrounds could change at will together.
        with_gain = (gain - 1) * self._background / self._scale.T
        follows = np.minimum(np.abs(shift), np.abs(shift - with_gain))
        shifted = (follows > _LARGE_CHANGE * strength * np.maximum(gain, 1)).any(axis=1)
        diverse &= ~shifted | (np.ptp(gain, axis=1) < _LARGE_CHANGE * gain.mean(axis=1))
        diverse &= diverse.mean() > _MOST_CYCLES
        change = np.maximum(np.abs(gain - common), np.abs(shift) / strength)
        large = (change > _SMALL_CHANGE * common).any(axis=1)
        changed = diverse & large & (better > _BETTER)
        gain = np.where(changed[:, None], gain, common)
        gain[~changed & (np.abs(common[:, 0] - 1) < _SMALL_CHANGE) | ~self._seen.any(axis=1)] = 1
        dead = np.where(changed[:, None], gain < least, (gain < least).any(axis=1, keepdims=True))
        # A fit that went astray takes any channel for dead, so the raw light must have fallen too.
        dark, lit = self._quantiles(self._signal, 0.15, 0.93)
        spread = lit - dark
        dead &= np.where(changed[:, None], _halved(spread), _halved(spread.sum(axis=1))[:, None])
        background = self._background + shift * self._scale.T * changed[:, None]
        is_uneven = uneven > _UNEVEN + _BY_CHANCE / self._counts
        misfit = ~diverse & ((better > _MUCH_BETTER) | is_uneven)
        worse = np.where(changed, loss, common_loss) - running_median(np.minimum(loss, common_loss))
        misfit |= (
            (worse > np.where(diverse, 2, 1) * _UNEXPLAINED + _BY_CHANCE / self._counts)
            & (np.where(changed[:, None], gain, common).max(axis=1) < 1 + _LARGE_CHANGE)
            & ((shares[:, 4] < _PRESENT) | ~diverse)
        )
        return Channels(gain, background, dead, changed, diverse, misfit, shares[:, 4], spread)

    def _quantiles(self, values: Signal, *shares: float) -> NDArray[np.float32]:
        """[share, cycle, channel], over the clusters that were measured."""
        ranked = np.sort(np.where(self._seen[:, None], values, np.inf), axis=2)
        at = (np.array(shares)[:, None] * self._counts).astype(np.intp)
        return np.asarray(np.nan_to_num(ranked[np.arange(len(ranked)), :, at], posinf=0))

    @cached_property
    def _even_light(self) -> Signal:
        """As if the clusters had the four bases in turn."""
        bases = np.arange(len(self._brightness)) % 4
        own = self._own[:, :, bases] * (self._brightness * self._seen)[:, None]
        return np.asarray(self._context + own)

    def _common_start(self) -> tuple[Table, Table]:
        # Upper quantiles, since a bubble may darken most clusters.
        seen, even = (
            self._quantiles((light**2).sum(axis=1, keepdims=True), 0.85)[0, :, 0]
            for light in (self._light, self._even_light)
        )
        gain = np.sqrt(seen / (even + 1e-12)).astype(np.float32)
        return np.repeat(gain[:, None], 4, axis=1), np.zeros_like(self._background)

    def _spread_start(self) -> tuple[Table, Table]:
        (dark, lit), (even_dark, even_lit) = (
            self._quantiles(light, 0.15, 0.93) for light in (self._light, self._even_light)
        )
        gain = (lit - dark) / (even_lit - even_dark + 1e-6)
        return gain, dark - gain * even_dark

    def _fit(self, gain: Table, shift: Table, free: bool) -> _Fit:
        for step in range(_STEPS + 1):
            gain, shift = gain.clip(-1, _WILD), shift.clip(-_WILD, _WILD)
            light, own = self._light - shift[:, :, None], self._own * gain[:, :, None]
            left = light - gain[:, :, None] * self._context
            fits = 2 * own.mT @ left - (own**2).sum(axis=1)[:, :, None] * self._brightness
            misfit = ((left**2).sum(axis=1) - self._brightness * fits.max(axis=1)) / self._usual
            as_dark = (light**2).sum(axis=1) / self._usual + _DARK_COST
            lit = (misfit < as_dark) & self._seen
            misfit = np.minimum(misfit, as_dark).clip(0)
            bases = one_hot(brightest(fits)) * lit[:, None]
            if step < _STEPS:
                expected = self._context * lit[:, None] + self._own @ (bases * self._brightness)
                relative = misfit / misfit.mean(axis=1)[:, None].clip(1)
                weights = self._seen / self._usual / (1 + relative)
                gain, shift = self._regress(expected, weights[:, None], free)
        counts = np.column_stack([bases.sum(axis=2), (self._seen & ~lit).sum(axis=1)])
        loss = (np.log1p(misfit) * self._seen).sum(axis=1) / self._counts
        shares = counts / self._counts[:, None]
        trusted = bases * (self._brightness / self._usual)
        strengths = np.vecdot(trusted, own.mT @ left) / (
            trusted @ self._brightness * (own**2).sum(axis=1) + 1e-30
        )
        logs, common = np.log(strengths.clip(0.01)), shares[:, :4] > 2 * _PRESENT
        strongest = logs.max(axis=1, where=common, initial=-9)
        weakest = logs.min(axis=1, where=common, initial=9)
        return _Fit(gain, shift, loss, shares, strongest - weakest)

    def _regress(self, expected: Signal, weights: Signal, free: bool) -> tuple[Table, Table]:
        weights = weights / (weights.sum(axis=2, keepdims=True) + 1e-30)
        weighted = expected * weights
        square, product = (np.vecdot(weighted, other) for other in (expected, self._light))
        if not free:
            gain = product.sum(axis=1) / (square.sum(axis=1) + 1e-12)
            return np.repeat(gain[:, None], 4, axis=1), np.zeros_like(square)
        mean, seen = weighted.sum(axis=2), np.vecdot(self._light, weights)
        steady = 1e-4 * square.mean(axis=1, keepdims=True) + 1e-12
        gain = (product - mean * seen + steady) / ((square - mean**2).clip(0) + steady)
        return gain, seen - gain * mean
