"""Brightness over the tile: a two-dimensional lowess, and the corrections made with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.phasing import Signal

FEWEST_CLUSTERS = 1000
"""With fewer, the surface would mostly follow the clusters' own brightness."""

GRID = 24  # cells on a side: finer than any change in the optics
_SPAN = 0.1  # the share of clusters in each local fit
_NEIGHBOURS = (500, 3000)  # enough to average over, yet local enough for the edge of a lane
_ROBUST_ROUNDS = 2  # as Cleveland advised for lowess

Cells = tuple[NDArray[np.float64], NDArray[Any]]
"""The mean value in each cell of the grid, and the number of clusters."""


class TileSurface:
    """Lowess over (x, y): local planes, tricube weights, and bisquare weights against outliers.

    Clusters are averaged in a grid first, so the cost grows only linearly with their number.
    """

    def __init__(self, xy: NDArray[np.integer]) -> None:
        low, high = xy.min(axis=0), xy.max(axis=0)
        place = (xy - low.astype(np.float64)) / np.maximum(high - low.astype(np.float64), 1)
        place *= GRID - 1
        self._cell = np.rint(place).astype(np.intp) @ [GRID, 1]
        self._counts = np.bincount(self._cell, minlength=GRID**2)
        corner = np.minimum(place.astype(np.intp), GRID - 2)
        self._corner = corner @ [GRID, 1]
        self._dx, self._dy = (place - corner).T.astype(np.float32)
        nodes = np.indices((GRID, GRID)).reshape(2, -1).T
        self._nodes = nodes.T
        self._centres = np.array([self._cell_means(axis) for axis in place.T])
        neighbours = min(np.clip(_SPAN * len(xy), *_NEIGHBOURS), len(xy))
        self._kernel = self._tricube(nodes, neighbours).T.astype("f4")

    def _cell_means(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.bincount(self._cell, values, GRID**2) / np.maximum(self._counts, 1)

    def _tricube(self, nodes: NDArray[np.intp], neighbours: float) -> NDArray[np.float64]:
        axes = zip(nodes.T, self._centres, strict=True)
        distance = np.hypot(*(np.subtract.outer(a, b) for a, b in axes))
        order = distance.argsort(axis=1)
        enough = (self._counts[order].cumsum(axis=1) >= neighbours).argmax(axis=1)
        rows = np.arange(GRID**2)
        reach = distance[rows, order[rows, enough]] + 0.5
        ratio = distance / reach[:, None]
        near = (1 - ratio * ratio * ratio).clip(0)
        return np.asarray(near * near * near)

    def brightness(self, signal: NDArray[Any]) -> NDArray[np.float64]:
        """The mean of the brightest channel in the grid [x, y], unsmoothed; NaN without data."""
        summed, cycles = np.zeros((2, signal.shape[2]), np.float32)
        for values in signal:
            summed += values.max(axis=0)
            cycles += values.any(axis=0)
        counts = np.bincount(self._cell, cycles, GRID**2)
        sums = np.bincount(self._cell, summed, GRID**2)
        return (sums / np.where(counts > 0, counts, np.nan)).reshape(GRID, GRID)

    def fit(self, values: NDArray[np.floating], seen: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The smooth surface at each cluster."""
        return self.at_clusters(self.smooth([self.in_cells(values, seen)])[0])

    def in_cells(self, values: NDArray[np.floating], seen: NDArray[np.bool_]) -> Cells:
        everywhere = seen.all()
        some = np.sort((values if everywhere else values[seen])[:: max(1, len(values) // 2000)])
        low, high = some[len(some) // 50], some[-1 - len(some) // 50]
        values = values.clip(2 * low - high, 2 * high - low)  # One speck can outshine its cell.
        counts = self._counts if everywhere else np.bincount(self._cell, seen, GRID**2)
        return np.bincount(self._cell, values * seen, GRID**2) / np.maximum(counts, 1), counts

    def smooth(self, grids: Sequence[Cells]) -> NDArray[np.float32]:
        """The lowess [grid, node] of many grids at once, which is several times as quick."""
        means, counts = np.array(grids, np.float64).reshape(-1, 2, GRID**2).transpose(1, 0, 2)
        surface = self._planes(means, counts)
        for _ in range(_ROBUST_ROUNDS):
            residual = np.abs(means - surface) * np.sqrt(counts)
            ranked = np.sort(np.where(counts > 0, residual, np.inf), axis=1)
            scale = 6 * np.take_along_axis(ranked, (counts > 0).sum(axis=1)[:, None] // 2, 1) + 1e-9
            # The floor keeps a dark corner in the fit: it is the optics, not an outlier.
            trust = ((1 - (residual / scale) ** 2).clip(0) ** 2).clip(0.2)
            surface = self._planes(means, counts * trust)
        return surface.astype(np.float32)

    def _planes(self, means: NDArray[np.float64], weights: NDArray[Any]) -> NDArray[np.float64]:
        """Weighted least squares around each node, with slopes that lean toward zero."""
        x, y = self._centres

        def local(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.asarray((weights * values).astype(np.float32) @ self._kernel, np.float64)

        total = local(np.ones(1)) + 1e-9
        at_x, at_y, level = (local(values) / total for values in (x, y, means))
        xx, yy = local(x * x) - total * at_x**2 + 1, local(y * y) - total * at_y**2 + 1
        xy = local(x * y) - total * at_x * at_y
        on_x = local(x * means) - total * at_x * level
        on_y = local(y * means) - total * at_y * level
        dx, dy = self._nodes[0] - at_x, self._nodes[1] - at_y
        rise = (yy * on_x - xy * on_y) * dx + (xx * on_y - xy * on_x) * dy
        return np.asarray(level + rise / (xx * yy - xy**2))

    def at_clusters(self, grid: NDArray[np.float32]) -> NDArray[np.float32]:
        near, far = (
            grid[step:].take(self._corner) * (1 - self._dy)
            + grid[step + 1 :].take(self._corner) * self._dy
            for step in (0, GRID)
        )
        values: NDArray[np.float32] = near + (far - near) * self._dx
        return values


def grid_cells(xy: NDArray[np.integer], side: int) -> NDArray[np.intp]:
    """Each cluster's cell in a square grid over the tile."""
    x, y = (
        ((at - at.min()) * (side / (np.ptp(at) + 1))).astype(np.intp)
        for at in xy.T.astype(float, order="C")
    )
    return np.asarray(x * side + y)


def subtract_surface(signal: Signal, seen: NDArray[np.bool_], surface: TileSurface) -> None:
    """Rolexa's correction, in place: take away the fit less the median of all four channels."""
    for values, known in zip(signal, seen, strict=True):
        if known.any():
            values -= surface.fit(values.mean(axis=0), known) - np.median(values[:, known])


def divide_by_surface(signal: Signal, seen: NDArray[np.bool_], surface: TileSurface) -> None:
    """Level the dark channels and scale the lit one, in place: dim optics weaken, not shift."""
    cycles, grids = np.flatnonzero(seen.any(axis=1)), []
    for cycle in cycles:
        lit = signal[cycle].max(axis=0)
        unlit = (signal[cycle].sum(axis=0) - lit) / 3
        grids += [surface.in_cells(part, seen[cycle]) for part in (unlit, lit)]
    smooth = surface.smooth(grids)
    for cycle, low, high in zip(cycles, smooth[::2], smooth[1::2], strict=True):
        values, known = signal[cycle], seen[cycle]
        dark, gain = surface.at_clusters(low), surface.at_clusters(high - low)
        usual = gain[known].mean()
        if usual > 0:
            values -= dark
            values /= np.maximum(gain / usual, 0.2)
            values += dark[known].mean()


def corner_to_centre(grid: NDArray[np.float64]) -> float | None:
    """The brightness of a grid's four corners as a share of its centre's."""
    edge = np.r_[: GRID // 6, -(GRID // 6) : 0]
    middle = slice(GRID // 3, -(GRID // 3))
    corners, centre = grid[np.ix_(edge, edge)], grid[middle, middle]
    if np.isnan(corners).all() or not np.nansum(centre) > 0:
        return None
    return float(np.nanmean(corners) / np.nanmean(centre))
