"""Fill in intensities that are missing, so that dephasing doesn't spread the gap to other cycles.

Strands that are out of step carry a base's light into the neighbouring cycles. So the bases in and
beside a gap are weighed together, by everything that was measured around them.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.chemistry import Chemistry
from miscall.intensity.phasing import Signal, across_cycles, brightest, one_hot

_REACH = 2  # cycles on either side; little of a base's light goes further
_CAUTION = 1.3  # times the measured variance, as real noise has heavier tails than a Gaussian's
_STRONGEST_HINT = 6  # log odds; light that is not trusted must not outweigh clear neighbours
_BUBBLE = 0.05  # the prior chance that a cluster is dark in a cycle that lacks a channel anyway


def fill_gaps(
    chemistry: Chemistry,
    signal: Signal,
    known: NDArray[np.bool_],
    decide: bool,
    rng: np.random.Generator | None = None,
) -> NDArray[np.float32]:
    """Replace in place what is not `known`, by the light of the likeliest bases if `decide`.

    Otherwise the light is averaged over the possible bases. With `rng` it gets the usual noise too.
    Returns the chance [cycle, cluster] that a base in or beside a gap is not the likeliest one.
    """
    model = _Expectation(chemistry, signal, known)
    gappy = np.asarray(~known.all(axis=1))
    cycles = np.flatnonzero(gappy.any(axis=1)).tolist()
    doubt = np.zeros(gappy.shape, np.float32)
    for last in (False, True) if (gappy[1:] & gappy[:-1]).any() else (True,):
        for cycle in cycles:
            rows = np.flatnonzero(gappy[cycle])
            model.update(cycle, rows, decide and last, doubt if last else None)
    if rng:
        noise = rng.standard_normal(signal.shape, np.float32)
        model.expected += np.sqrt(model.variance)[:, None] * noise
    np.copyto(signal, model.expected * chemistry.channel_scale + model.background, where=~known)
    return doubt


class _Expectation:
    """The light that each cluster's bases should give."""

    def __init__(self, chemistry: Chemistry, signal: Signal, known: NDArray[np.bool_]) -> None:
        self._chemistry, self._known = chemistry, known
        self.background = chemistry.background[:, :, None].astype(np.float32)
        self._light = (signal - self.background) / chemistry.channel_scale
        self._dyes = dyes = chemistry.dyes.astype(np.float32) / chemistry.channel_scale
        strands = chemistry.blur.mean(axis=0).sum(axis=1).repeat(4).reshape(-1, 4, 1)
        even = dyes @ strands.astype("f4") / 4  # the light of an even mix of the bases
        level = (self._light * known).sum(axis=(0, 1)) / ((even * known).sum(axis=(0, 1)) + 1e-6)
        filled = np.where(known, signal, even * chemistry.channel_scale * level + self.background)
        self._bases = one_hot(brightest(chemistry.correct(filled)))
        shape = dyes @ across_cycles(chemistry.blur, self._bases)
        weighted = shape * known
        energy = (weighted * shape).sum(axis=(0, 1)) + 1e-6
        self._brightness = np.maximum((weighted * self._light).sum(axis=(0, 1)) / energy, 1e-6)
        self.expected = shape * self._brightness
        # A second template, and the cluster's own background, add light to every cycle.
        counts = np.maximum(known.sum(axis=0, dtype=np.float32), 1)
        self.expected += ((self._light - self.expected) * known).sum(axis=0) / counts
        squares = ((self._light - self.expected) ** 2 * known).sum(axis=1)
        counts = known.sum(axis=1, dtype=np.float32)
        by_cluster = squares.sum(axis=0) / np.maximum(counts.sum(axis=0) - 5, 1)
        self.variance = np.broadcast_to(by_cluster + 1e-4 * (even**2).mean() + 1e-12, squares.shape)

    def update(
        self, cycle: int, rows: NDArray[np.intp], decide: bool, doubt: NDArray[np.float32] | None
    ) -> None:
        """Weigh all choices of this cycle's base and its neighbours', for some clusters."""
        chemistry, last = self._chemistry, len(self._light)
        free = slice(max(cycle - 1, 0), min(cycle + 2, last))
        near = slice(max(cycle - _REACH, 0), min(cycle + _REACH + 1, last))
        width, own = free.stop - free.start, cycle - free.start
        response = np.einsum("ckd,dcm->ckmd", self._dyes[near], chemistry.blur[:, near, free])
        response = response.reshape(-1, 4 * width).astype(np.float32)
        spellings = list(product(range(4), repeat=width))
        choices = np.eye(4, dtype=np.float32)[spellings].reshape(-1, 4 * width)
        lights = choices @ response.T

        def rows_of(array: NDArray[np.generic], cycles: slice) -> NDArray[np.float32]:
            return array[cycles].take(rows, axis=2).reshape(-1, len(rows)).astype(np.float32)

        brightness, variance = self._brightness[rows], _CAUTION * self.variance[cycle, rows]
        known = rows_of(self._known, near)
        others = rows_of(self.expected, near) - response @ rows_of(self._bases, free) * brightness
        left = (rows_of(self._light, near) - others) * known
        odds = (lights @ left - 0.5 * brightness * (lights**2 @ known)) * (brightness / variance)
        blind = ~self._known[cycle][:, rows].any(axis=0)
        odds += choices[:, 4 * own : 4 * own + 4] @ (self._hint(cycle, rows) * blind)
        chances = np.exp((odds - odds.max(axis=0)).clip(-30))
        chances /= chances.sum(axis=0)
        marginal = choices.T @ chances
        bases = choices[odds.argmax(axis=0)].T if decide else marginal
        self._bases[free, :, rows] = bases.reshape(width, 4, -1)
        expected = others + response @ bases * brightness
        self.expected[near, :, rows] = expected.reshape(-1, 4, len(rows))
        if doubt is not None:
            wrong = 1 - marginal.reshape(width, 4, -1).max(axis=1)
            wrong[own] += (1 - wrong[own]) * 0.75 * self._maybe_dark(cycle, rows, variance) * ~blind
            wrong[np.arange(width) != own] *= blind
            doubt[free, rows] = np.maximum(doubt[free, rows], wrong)

    def _hint(self, cycle: int, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Log odds from what is left of the cycle's own light, for when neighbours say little."""
        leaked = 1 - min(float(self._chemistry.blur[0, cycle, cycle]), 1)
        unmix = self._chemistry.unmix[cycle] * self._chemistry.channel_scale.T
        dyes = unmix @ self._light[cycle][:, rows] / self._brightness[rows]
        odds = (dyes - dyes.mean(axis=0)) / (leaked + 0.01)
        return np.asarray(odds / np.maximum(odds.max(axis=0) / _STRONGEST_HINT, 1), np.float32)

    def _maybe_dark(
        self, cycle: int, rows: NDArray[np.intp], variance: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        light, expected, known = (
            x[cycle][:, rows] for x in (self._light, self.expected, self._known)
        )
        odds = (((light - expected) ** 2 - light**2) * known).sum(axis=0) / (2 * variance)
        return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30)) / (4 * _BUBBLE)))
