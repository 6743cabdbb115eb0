"""Find clusters that lose their light in a cycle, as under a bubble, or gain light not their own.

The light of all four dyes together doesn't depend on the bases, nor on a second template. It stays
at the cluster's brightness unless something is wrong.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.channels import Channels
from miscall.intensity.chemistry import Chemistry, chunks, measured
from miscall.intensity.guesses import is_guess
from miscall.intensity.optics import grid_cells
from miscall.intensity.phasing import with_leftover

_SCALE_CLUSTERS = 2000  # enough to measure a cycle's noise to 5%
_WEIGHT_CLUSTERS = 300  # enough to tell the quiet cycles, which show a brightness best
_FAR = 3.5  # standard deviations; noise alone goes so far in 1 of 2,000 clusters
_HARMLESS = 0.4  # A cluster that gains or loses less of its light than this still shows its base.
_DARK = 0.3  # the most that is left of a dark cluster's light
# Some real clusters are far off in every cycle. A cycle is examined only if it has several times
# the usual number of them, a share that no sound tile has, or a cell in which many are dark.
_EXCESS, _FEWEST, _LEAST_SHARE, _ALWAYS_MANY, _IN_A_CELL = 4.0, 4, 0.002, 0.02, 6
_WIDE_SHARE, _WIDE = 0.03, 2.5  # the tails of a sound cluster's noise: their share and their width
_CELL_CLUSTERS = 25  # enough for a cell's own share of dropouts, in cells smaller than a bubble
_STEPS = 6  # of EM, for the whole tile and then for each cell

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Dropouts:
    """For each cluster in one cycle, the chance that it is dark, and that its light is odd."""

    dark: NDArray[np.float16]
    odd: NDArray[np.float16]


@dataclass(frozen=True)
class LightCheck:
    dropouts: dict[int, Dropouts]
    """For the cycles that have some."""
    noise: NDArray[np.float64]
    """[cycle]: of a dim cluster's light, as a share of that light; NaN if unknown."""


def check_light(
    values: NDArray[Any], xy: NDArray[np.int32] | None, chemistry: Chemistry, channels: Channels
) -> LightCheck:
    """`values` are one read of a whole tile. Cycles with a dead channel are passed over."""
    light = _TotalLight(values, chemistry, channels)
    noise = np.full(len(values), np.nan)
    cells = None if xy is None else grid_cells(xy, int(np.sqrt(len(xy) / _CELL_CLUSTERS)) or 1)
    far: dict[int, tuple[int, int, bool]] = {}
    for cycle in light.cycles:
        total, spread, noise[cycle] = light.of(cycle)
        allowed = np.maximum(_FAR * spread, _HARMLESS * light.brightness)
        rows = np.flatnonzero(np.abs(total - light.brightness) > allowed)
        dark = rows[np.abs(total[rows]) < _DARK * light.brightness[rows]]
        patch = cells is not None and np.bincount(cells[dark], minlength=1).max() >= _IN_A_CELL
        far[cycle] = len(dark), len(rows) - len(dark), bool(patch)
    clusters = values.shape[2]
    usual = np.quantile([counts[:2] for counts in far.values()] or [(0, 0)], 0.3, axis=0)
    many_dark, many_odd = _EXCESS * usual + _FEWEST * np.array([1, 4]) + _LEAST_SHARE * clusters
    many_dark = min(many_dark, _FEWEST + _ALWAYS_MANY * clusters)
    dropouts = {
        cycle: _weigh(*light.of(cycle)[:2], light.brightness, odd >= many_odd, cells)
        for cycle, (darkened, odd, patch) in far.items()
        if darkened >= many_dark or odd >= many_odd or patch
    }
    return LightCheck(dropouts, noise)


class _TotalLight:
    def __init__(self, values: NDArray[Any], chemistry: Chemistry, channels: Channels) -> None:
        cycles, _, clusters = values.shape
        self._usable = np.asarray(~channels.dead.any(axis=1))
        self.cycles: list[int] = np.flatnonzero(self._usable).tolist()
        unmix = chemistry.unmix / np.where(channels.dead, np.inf, channels.gain)[:, None]
        self._weights = np.stack([unmix[:, :3].sum(axis=1), unmix[:, 3]], axis=1).astype("f4")
        self._zero = (self._weights @ channels.background[:, :, None]).astype(np.float32)
        self._fresh = np.linalg.inv(with_leftover(cycles, chemistry.rates)).astype(np.float32)
        self._strands = np.maximum(chemistry.blur[0].sum(axis=1), 1e-3)[:, None].astype(np.float32)
        # As shares of the brightness, which half precision holds well enough.
        self._shares = np.empty((cycles, clusters), np.float16)
        self.brightness = np.empty(clusters, np.float32)
        sample, _ = self._totals(values[:, :, :: max(1, clusters // _WEIGHT_CLUSTERS)])
        noise = np.median(np.abs(sample - np.median(sample, axis=0)), axis=1) ** 2
        trust = 1 / (np.maximum(noise, np.quantile(noise, 0.3)) + 1e-12)
        self._trust = (trust / trust.max()).astype(np.float32)[:, None]
        for part in chunks(clusters, cycles):
            self._shares[:, part], self.brightness[part] = self._measure(values[:, :, part])
        step = max(1, clusters // _SCALE_CLUSTERS)
        ranked = step * self.brightness[::step].argsort()
        self._halves = np.array_split(ranked[self.brightness[ranked] > 1e-6], 2)

    def _totals(self, values: NDArray[Any]) -> tuple[Floats, NDArray[np.bool_]]:
        """The light [cycle, cluster] without leftover T dye, and where it is known."""
        known = measured(values) & ~is_guess(values) & self._usable[:, None]
        others, t_dye = (self._weights @ values - self._zero).transpose(1, 0, 2)
        return (others + self._fresh @ (t_dye * known)) / self._strands, known

    def _measure(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """Brightness is the mean over the cycles in which a cluster is lit, however few."""
        total, known = self._totals(values)
        level = np.zeros(total.shape[1], np.float32)
        for share in (0, 0.7, 0.5):
            lit = (known & (total > share * level)) * self._trust
            level = np.einsum("cn,cn->n", total, lit) / (lit.sum(axis=0) + 1e-9)
        level = np.maximum(level, np.float32(1e-6))
        return np.where(known, (total / level).clip(-1e4, 1e4), np.nan), level

    def of(self, cycle: int) -> tuple[Floats, Floats, float]:
        """Each cluster's light (NaN if unknown), its standard deviation, and the cycle's noise."""
        total = self._shares[cycle] * self.brightness
        variances, squares = [], []
        for rows in self._halves:
            # Only the upper half of the lit clusters shows the noise, whatever a bubble does.
            off = total[rows] - self.brightness[rows]
            off = np.sort(off[total[rows] > _DARK * self.brightness[rows]])
            above = off[len(off) // 2 :] - off[len(off) // 2 :][:1]
            if len(above) < _FEWEST:
                return total, np.full_like(total, np.inf), np.nan
            variances.append(float(above[len(above) // 2] / 0.6745) ** 2 + 1e-12)
            squares.append(float(self.brightness[rows[len(rows) // 2]]) ** 2)
        span = max(squares[1] - squares[0], 0.1 * squares[1])
        growth = min(max(variances[1] - variances[0], 0) / span, 0.7 * variances[0] / squares[0])
        floor = variances[0] - growth * squares[0] + 1e-4 * squares[0]
        spread = np.sqrt(floor + growth * self.brightness**2)
        return total, spread, (variances[0] / squares[0]) ** 0.5


def _weigh(
    total: Floats,
    spread: Floats,
    brightness: Floats,
    has_odd: bool,
    cells: NDArray[np.intp] | None,
) -> Dropouts:
    """Share each cluster out among sound, dark and odd, whose shares vary over the tile."""

    def normal(deviation: Floats, width: Floats) -> Floats:
        return np.asarray(np.exp(-0.5 * np.minimum((deviation / width) ** 2, 60)) / width)

    seen = ~np.isnan(total)
    total = np.where(seen, total, brightness)
    off = total - brightness
    sound = (1 - _WIDE_SHARE) * normal(off, spread) + _WIDE_SHARE * normal(off, _WIDE * spread)
    dark = normal(total, np.hypot(spread, 0.3 * _DARK * brightness))
    odd = has_odd * normal(off, brightness + 3 * spread)
    likelihood = np.array([sound, dark, odd], np.float32)
    shares = np.full((3, 1), 1 / 3, np.float32)
    for step in range(2 * _STEPS):
        chances = shares * likelihood
        chances /= chances.sum(axis=0)
        shares = chances.mean(axis=1, keepdims=True) + 1e-6
        if step >= _STEPS and cells is not None:
            sums = np.array([np.bincount(cells, row) for row in chances]) + shares
            shares = (sums / sums.sum(axis=0)).astype(np.float32).take(cells, axis=1)
    return Dropouts(*(chances[1:] * seen).astype(np.float16))
