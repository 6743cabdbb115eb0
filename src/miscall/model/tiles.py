"""The lanes and tiles of a run that err clearly more than the others."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.formats.read_names import Tile
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts, Floats

FOLD = 2  # sound tiles and lanes of our real runs differ by up to 1.6 times
_EXCESS = 0.001  # one more wrong base call in 1,000
_PLAIN_EXCESS = 0.02  # counts that couldn't show this much check nothing
_READ_CLUMP = 8  # most reads have no error and a few have dozens, which a median doesn't see
_MOLECULE_CALLS = 300  # two mates of the commonest length
_TILES_PER_CAMERA = 12  # NextSeq 500; three cameras lie along a lane


class Place(NamedTuple):
    """Where a tile lies. A swath is a strip of tiles along the lane."""

    flow_cell: str
    lane: int
    surface: int
    swath: int
    row: int


class Suspects(NamedTuple):
    """With a cell for each tile, or for each lane."""

    log_p: Floats  # 0 where the excess doesn't matter
    usual: Floats  # the rate that it was held against
    is_checked: bool

    @property
    def bad(self) -> NDArray[np.bool_]:
        return np.asarray(self.log_p < LOG_ALPHA)


def places_of(tiles: Sequence[Tile]) -> list[Place]:
    # Five digits are NextSeq's surface, swath, camera and row, or Element's surface, row, swath.
    by_element = {
        tile.flow_cell
        for tile in tiles
        if tile.number >= 10_000 and not (tile.number // 1000 % 10 and tile.number // 100 % 10)
    }

    def place(tile: Tile) -> tuple[int, int, int]:
        head, last = divmod(tile.number, 100)
        if tile.is_mgi:
            return 1, *divmod(tile.number, 1000)
        if head < 10:
            return 1, 1, tile.number
        if head < 100:
            return *divmod(head, 10), last
        if tile.flow_cell in by_element:
            return head // 100, last, head % 100
        return *divmod(head // 10, 10), last + (head % 10 - 1) % 3 * _TILES_PER_CAMERA

    return [Place(tile.flow_cell, tile.lane, *place(tile)) for tile in tiles]


class FlowCells:
    """`counts` have a cell for each of `tiles`, and each cell has some calls.

    `clump` is the least number of errors that count as one.
    """

    def __init__(self, tiles: Sequence[Tile], counts: Counts, clump: float = _READ_CLUMP) -> None:
        self._calls, self._errors = calls, errors = counts.calls, counts.errors
        self._swath_of = _numbered([place[:4] for place in places_of(tiles)])
        self.lane_of = _numbered([(tile.flow_cell, tile.lane) for tile in tiles])
        lanes = (self.lane_of == lane for lane in range(self.lane_of.max() + 1))
        self._lane_rates = np.array(
            [excess.usual_rate(calls[own], errors[own], clump) for own in lanes]
        )
        self._expected = self._lane_rates[self.lane_of] * calls
        sound = ~excess.are_suspect(errors, self._expected, clump)
        self._clump = max(excess.spread(errors[sound], self._expected[sound]), clump)

    def lanes(self) -> Suspects:
        """A lane is judged without its bad tiles, which are a problem of their own."""
        calls = np.bincount(self.lane_of, self._calls)
        errors = self._lane_rates * calls
        usual = np.full(len(calls), excess.usual_rate(calls, errors, self._clump))
        log_p = self._log_p(calls, errors, usual * calls, errors**2 / calls, len(calls))
        return self._judged(log_p, usual, calls)

    def tiles(self) -> Suspects:
        """Each is held against its own lane."""
        tables = self._calls, self._errors, self._expected, self._errors**2 / self._calls
        log_p = self._log_p(*tables, len(self._calls))
        # A whole swath can be bad where each of its tiles has too few reads to tell.
        calls, errors, expected, crowding = (
            np.bincount(self._swath_of, (log_p >= LOG_ALPHA) * table) for table in tables
        )
        by_swath = self._log_p(calls, errors, expected, crowding, len(log_p))[self._swath_of]
        # Of those, the tiles that fit the swath's rate better than the lane's.
        fold = (errors / expected.clip(1e-9)).clip(FOLD)[self._swath_of]
        by_swath *= self._errors * np.log(fold) > self._expected * (fold - 1)
        return self._judged(np.minimum(log_p, by_swath), self._expected / self._calls, self._calls)

    def _log_p(
        self,
        calls: np.ndarray,
        errors: np.ndarray,
        expected: np.ndarray,
        crowding: np.ndarray,
        tests: int,
    ) -> Floats:
        """`crowding` sums, over the errors, the error rate of their tile."""
        # One poor molecule errs many times, so a high rate counts for no more than its molecules.
        clump = self._clump + _MOLECULE_CALLS * crowding / errors.clip(1)
        matters = errors >= np.maximum(FOLD * expected, expected + _EXCESS * calls)
        return np.asarray(matters * excess.log_p(errors, expected, clump, tests))

    def _judged(self, log_p: Floats, usual: Floats, calls: np.ndarray) -> Suspects:
        typical = excess.median(usual * calls), _PLAIN_EXCESS * excess.median(calls)
        could_show = excess.could_show(*typical, self._clump, len(calls))
        return Suspects(log_p, usual, could_show or bool(log_p.min() < LOG_ALPHA))


def _numbered(labels: Sequence[Hashable]) -> NDArray[np.int64]:
    """Each label's index among the distinct ones."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
