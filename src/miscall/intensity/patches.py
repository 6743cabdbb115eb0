"""Find parts of a tile where a cycle's colours are off, as when one channel's image is spoilt.

One cluster there can look like a sound one with another base. Its neighbours give it away: what
their base calls leave unexplained points the same way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.phasing import Signal, brightest, one_hot

CLUSTERS = 8000
"""These make a grid of 10 by 10 cells; a smaller patch seldom spoils one channel alone."""

_CELL_CLUSTERS = 80  # These measure a cell's mean residual to about 1.5% of the signal.
# A cell is off if its mean residual in a channel is this share of the signal, and this many
# standard errors. Halving one channel gives about 0.05, and losing it 0.12.
_LEAST_SHIFT, _LEAST_ERRORS = 0.06, 5.0
_LEAST_WIDE_SHIFT = 0.03  # for a cell with its neighbours
_OPTICS = 0.08  # A shift of up to this in most cycles is the optics: real tiles have it at an edge.


def grid_side(clusters: int) -> int:
    return int(np.sqrt(min(clusters, CLUSTERS) / _CELL_CLUSTERS))


def odd_cells(
    corrected: Signal, sound: NDArray[np.bool_], cells: NDArray[np.intp], side: int
) -> NDArray[np.bool_]:
    """[cycle, cell]: the cells that are off, and their neighbours, which a patch may reach."""
    brightness = np.maximum(corrected.max(axis=1).mean(axis=0), 1e-6)
    residuals = (corrected / brightness - one_hot(brightest(corrected))).clip(-1, 1)
    residuals *= sound[:, None]
    order = cells.argsort(kind="stable")
    used, starts = np.unique(cells[order], return_index=True)
    counts, sums = (np.zeros((len(corrected), width, side * side), np.float32) for width in (1, 4))
    counts[:, :, used] = np.add.reduceat(sound[:, None, order], starts, axis=2, dtype=np.float32)
    sums[:, :, used] = np.add.reduceat(residuals.take(order, axis=2), starts, axis=2)
    totals = counts.sum(axis=2, keepdims=True).clip(1)
    spread = np.sqrt(np.vecdot(residuals, residuals)[:, :, None] / totals)
    sums -= counts * np.median(sums[:, :, used] / counts[:, :, used].clip(1), axis=2, keepdims=True)
    sums -= counts * np.median(sums / counts.clip(1), axis=0).clip(-_OPTICS, _OPTICS)
    off = np.zeros((len(corrected), side * side), bool)
    for least, summed, count in (
        (_LEAST_SHIFT, sums, counts),
        (_LEAST_WIDE_SHIFT, _with_neighbours(sums, side), _with_neighbours(counts, side)),
    ):
        bound = np.maximum(least * count, _LEAST_ERRORS * spread * np.sqrt(count))
        off |= (np.abs(summed) > bound + 1e-3).any(axis=1)
    return _with_neighbours(off, side) > 0


def _with_neighbours(values: NDArray[Any], side: int) -> NDArray[np.float32]:
    """Sums over each cell [..., cell] and the eight around it."""
    near = (np.abs(np.subtract.outer(np.arange(side), np.arange(side))) <= 1).astype(np.float32)
    return np.asarray(values @ np.kron(near, near))
