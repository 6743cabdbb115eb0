"""The tables of a model and their axes, as `find_cells` in _covariates.pxd fills them in.

Stored models depend on every number here.
"""

import numpy as np
from numpy.typing import NDArray

QUALITIES = 94
CYCLES = 1024  # later cycles share the last cell
UNUSABLE = 2  # Illumina marks calls that should not be used with this quality
LANES, PLACES = 10, 128  # places in the tile table: each lane, and then each bad tile
LANE_SHIFT = 24  # in a tile's key
STEPS_PER_PHRED = 10
MAX_SCORE = 2000  # in those steps

# Two coarser views of a quality: one for the call itself, one for its neighbours.
BANDS = np.digitize(np.arange(QUALITIES), [10, 20, 30]).astype(np.uint8)
GRADES = np.digitize(np.arange(QUALITIES), [3, 10, 15, 20, 25, 30, 35, 38]).astype(np.uint8)

TABLES = {
    "quality": {"quality": QUALITIES, "mate": 2, "base": 4},
    "cycle": {"cycle": CYCLES, "mate": 2, "band": 4},
    "context": {"band": 4, "second_last": 4, "last": 4, "base": 4, "next": 4},
    "neighbours": {"band": 4, "base": 4, "last_grade": 9, "next_grade": 9},
    "surroundings": {"band": 4, "local_mean": 24, "read_mean": 24},
    "tile": {"place": PLACES, "quality": QUALITIES},  # one place for a whole read
}
SHAPES = {name: tuple(axes.values()) for name, axes in TABLES.items()}
SIZES = {name: int(np.prod(shape)) for name, shape in SHAPES.items()}

# Errors from before sequencing depend on the mate and the base: the quality table's last axes.
FLOOR = "floor"
FLOOR_CELLS = 8


def coordinates(table: str, cells: NDArray[np.integer]) -> dict[str, NDArray[np.intp]]:
    """Where each of these cells lies on each axis of the table."""
    return dict(zip(TABLES[table], np.unravel_index(cells, SHAPES[table]), strict=True))


def quality_of_odds(odds: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The nearest quality to these odds of an error, from 2 as on Illumina's instruments."""
    return np.asarray(np.rint(10 * np.log10(1 + 1 / odds)).clip(2, QUALITIES - 1), np.uint8)
