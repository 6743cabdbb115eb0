"""Brightness over the tile: a two-dimensional lowess, and the corrections made with it."""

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
        self._nodes = np.column_stack([np.ones(GRID**2), nodes])
        self._design = np.column_stack([np.ones(GRID**2), *map(self._cell_means, place.T)])
        self._kernel = self._tricube(nodes, min(np.clip(_SPAN * len(xy), *_NEIGHBOURS), len(xy)))

    def _cell_means(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.bincount(self._cell, values, GRID**2) / np.maximum(self._counts, 1)

    def _tricube(self, nodes: NDArray[np.intp], neighbours: float) -> NDArray[np.float64]:
        distance = np.linalg.norm(nodes[:, None] - self._design[:, 1:], axis=2)
        order = distance.argsort(axis=1)
        enough = (self._counts[order].cumsum(axis=1) >= neighbours).argmax(axis=1)
        rows = np.arange(GRID**2)
        reach = distance[rows, order[rows, enough]] + 0.5
        kernel: NDArray[np.float64] = (1 - (distance / reach[:, None]) ** 3).clip(0) ** 3
        return kernel

    def brightness(self, signal: NDArray[Any], seen: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The mean of the brightest channel in the grid [x, y], unsmoothed; NaN without data."""
        summed = np.zeros(signal.shape[2])
        for values, known in zip(signal, seen, strict=True):
            summed += values.max(axis=0) * known
        counts = np.bincount(self._cell, seen.sum(axis=0), GRID**2)
        sums = np.bincount(self._cell, summed, GRID**2)
        return (sums / np.where(counts > 0, counts, np.nan)).reshape(GRID, GRID)

    def fit(self, values: NDArray[np.floating], seen: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The smooth surface at each cluster."""
        some = values[seen][:: max(1, len(values) // 2000)]
        low, high = np.quantile(some, [0.02, 0.98])
        values = values.clip(2 * low - high, 2 * high - low)  # One speck can outshine its cell.
        counts = np.bincount(self._cell, seen, GRID**2)
        means = np.bincount(self._cell, values * seen, GRID**2) / np.maximum(counts, 1)
        surface = self._planes(means, counts)
        for _ in range(_ROBUST_ROUNDS):
            residual = np.abs(means - surface) * np.sqrt(counts)
            scale = 6 * np.median(residual[counts > 0]) + 1e-9
            # The floor keeps a dark corner in the fit: it is the optics, not an outlier.
            trust = ((1 - (residual / scale) ** 2).clip(0) ** 2).clip(0.2)
            surface = self._planes(means, counts * trust)
        return self._interpolate(surface.astype(np.float32))

    def _planes(self, means: NDArray[np.float64], weights: NDArray[Any]) -> NDArray[np.float64]:
        weighted = self._design * weights[:, None]
        terms = weighted[:, :, None] * np.column_stack([self._design, means])[:, None, :]
        local = (self._kernel @ terms.reshape(-1, 12)).reshape(-1, 3, 4)
        planes = np.linalg.solve(local[:, :, :3] + np.diag([1e-9, 1, 1]), local[:, :, 3:])
        surface: NDArray[np.float64] = (planes[:, :, 0] * self._nodes).sum(axis=1)
        return surface

    def _interpolate(self, grid: NDArray[np.float32]) -> NDArray[np.float32]:
        near, far = (
            grid[self._corner + step] * (1 - self._dy) + grid[self._corner + step + 1] * self._dy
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
    for values, known in zip(signal, seen, strict=True):
        if not known.any():
            continue
        lit = values.max(axis=0)
        dark = surface.fit((values.sum(axis=0) - lit) / 3, known)
        gain = surface.fit(lit, known) - dark
        usual = gain[known].mean()
        if usual > 0:
            values[:] = (values - dark) / np.maximum(gain / usual, 0.2) + dark[known].mean()


def corner_to_centre(grid: NDArray[np.float64]) -> float | None:
    """The brightness of a grid's four corners as a share of its centre's."""
    edge = np.r_[: GRID // 6, -(GRID // 6) : 0]
    middle = slice(GRID // 3, -(GRID // 3))
    corners, centre = grid[np.ix_(edge, edge)], grid[middle, middle]
    if np.isnan(corners).all() or not np.nansum(centre) > 0:
        return None
    return float(np.nanmean(corners) / np.nanmean(centre))
