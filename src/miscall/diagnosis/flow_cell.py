"""Checks of the flow cell: lanes against each other, and tiles against their own lane."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.diagnosis.problems import Check, Problem, percent, times
from miscall.formats.read_names import Tile
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts

NO_TILES = "the read names hold no lanes or tiles"
_FOLD = 2  # sound tiles and lanes of our real runs differ by up to 1.6 times
_EXCESS = 0.001  # one more wrong base call in 1,000
_PLAIN_EXCESS = 0.02  # counts that couldn't show this much check nothing
_READ_CLUMP = 8  # most reads have no error and a few have dozens, which a median doesn't see
_NAMED_TILES = 6
_DOUBTFUL_SCORE = 2  # beside a bad tile, this much evidence is enough
_TILES_PER_CAMERA = 12  # NextSeq 500; three cameras lie along a lane


class Place(NamedTuple):
    """Where a tile lies. A swath is a strip of tiles along the lane."""

    lane: int
    surface: int
    swath: int
    row: int


def place_of(tile: Tile) -> Place:
    """Illumina's numbers are surface, swath, on some instruments camera, and two digits of row."""
    if tile.is_mgi:
        return Place(tile.lane, 1, *divmod(tile.number, 1000))
    if tile.number < 1000:
        return Place(tile.lane, 1, 1, tile.number)
    head, row = divmod(tile.number, 100)
    if head >= 100:
        head, camera = divmod(head, 10)
        row += (camera - 1) % 3 * _TILES_PER_CAMERA
    return Place(tile.lane, *divmod(head, 10), row)


def check_flow_cell(tiles: Sequence[Tile], counts: Counts) -> list[Check]:
    """The checks of lanes and of tiles. `counts` has a cell for each of `tiles`."""
    if not counts.calls.any():
        return [Check(kind, not_checked=NO_TILES) for kind in ("lane", "tile")]
    covered = np.flatnonzero(counts.calls).tolist()
    cell = _FlowCell([tiles[at] for at in covered], counts.calls[covered], counts.errors[covered])
    return [cell.check_lanes(), cell.check_tiles()]


class _FlowCell:
    def __init__(self, tiles: Sequence[Tile], calls: np.ndarray, errors: np.ndarray) -> None:
        self.tiles, self.calls, self.errors = tiles, calls, errors
        self.places = [place_of(tile) for tile in tiles]
        self.lanes, self.lane_of = _numbered([tile.lane for tile in tiles])
        owns = (self.lane_of == lane for lane in range(len(self.lanes)))
        self.lane_rates = np.array(
            [excess.usual_rate(calls[own], errors[own], _READ_CLUMP) for own in owns]
        )
        self.expected = self.lane_rates[self.lane_of] * calls
        sound = ~excess.are_suspect(errors, self.expected, _READ_CLUMP)
        self.clump = max(excess.spread(errors[sound], self.expected[sound]), _READ_CLUMP)

    def check_lanes(self) -> Check:
        """A lane is judged without its bad tiles, which are a problem of their own."""
        if len(self.lanes) == 1:
            return Check("lane", not_checked="the reads come from one lane")
        calls = np.bincount(self.lane_of, self.calls)
        errors = self.lane_rates * calls
        usual = excess.usual_rate(calls, errors, self.clump)
        log_p = excess.log_p(errors, usual * calls, self.clump, len(calls))
        advice = "Leave out this lane's reads, or have it sequenced again."
        problems = [
            self._problem(
                "lane", f"lane {self.lanes[at]}", self.lane_of == at, usual, log_p[at], advice
            )
            for at in np.flatnonzero(_matters(errors, usual * calls, calls) & (log_p < LOG_ALPHA))
        ]
        return self._check("lane", problems, usual * calls, calls)

    def check_tiles(self) -> Check:
        if len(self.tiles) == len(self.lanes):
            return Check("tile", not_checked="the reads come from one tile")
        log_p = self._test(np.arange(len(self.tiles)), np.ones(len(self.tiles), bool))
        # A whole swath can be bad where each of its tiles has too few reads to tell.
        _, swath_of = _numbered([place[:3] for place in self.places])
        log_p = np.minimum(log_p, self._test(swath_of, log_p >= LOG_ALPHA))
        bad, scores = log_p < LOG_ALPHA, excess.score(self.errors, self.expected, self.clump)
        doubtful = _matters(self.errors, self.expected, self.calls) & (scores > _DOUBTFUL_SCORE)
        advice = "Leave out the reads from there, or recalibrate the base qualities."
        problems = []
        for patch in self._patches(bad, bad | doubtful):
            usual = self.lane_rates[self.lane_of[patch[0]]]
            where = self._name(sorted(patch, key=lambda at: -scores[at]))
            problem = self._problem("tile", where, patch, usual, log_p[patch].min(), advice)
            problems.append(replace(problem, tiles=[self.tiles[at].name for at in patch]))
        return self._check("tile", problems, self.expected, self.calls)

    def _test(self, group_of: np.ndarray, among: np.ndarray) -> excess.Floats:
        """For each tile, the log p of its group; 0 where the excess doesn't matter."""
        errors, expected, calls = (
            np.bincount(group_of, among * table)
            for table in (self.errors, self.expected, self.calls)
        )
        log_p = excess.log_p(errors, expected, self.clump, len(self.tiles))
        return np.asarray((log_p * _matters(errors, expected, calls))[group_of])

    def _patches(self, seeds: np.ndarray, members: np.ndarray) -> Iterator[list[int]]:
        """Members that touch a seed or each other, also through the glass, as at a bubble."""
        waiting: dict[tuple[int, int, int], list[int]] = {}
        for at in np.flatnonzero(members).tolist():
            lane, _, swath, row = self.places[at]
            waiting.setdefault((lane, swath, row), []).append(at)
        for seed in np.flatnonzero(seeds):
            lane, _, swath, row = self.places[seed]
            patch = waiting.pop((lane, swath, row), [])
            for at in patch:
                *_, swath, row = self.places[at]
                for step in range(9):
                    patch += waiting.pop((lane, swath + step // 3 - 1, row + step % 3 - 1), [])
            if patch:
                yield sorted(patch, key=self.tiles.__getitem__)

    def _name(self, patch: Sequence[int]) -> str:
        """By its first tiles."""
        names = sorted(self.tiles[at].name for at in patch[:_NAMED_TILES])
        others = f" and {len(patch) - len(names):,} beside them" if patch[_NAMED_TILES:] else ""
        lane = self.tiles[patch[0]].lane
        return f"lane {lane}, tile{'s' * (len(names) > 1)} {', '.join(names)}{others}"

    def _problem(
        self,
        kind: str,
        where: str,
        tiles: np.ndarray | list[int],
        usual: float,
        log_p: float,
        advice: str,
    ) -> Problem:
        calls = self.calls[tiles].sum()
        rate, share = self.errors[tiles].sum() / calls, calls / self.calls.sum()
        finding = (
            f"In {where} ({percent(share)} of the run), {percent(rate)} of the base calls are "
            f"wrong, {times(rate / usual)} as many as in other {kind}s."
        )
        return Problem(kind, where, rate, usual, (rate - usual) * share, log_p, finding, advice)

    def _check(
        self, kind: str, problems: list[Problem], expected: np.ndarray, calls: np.ndarray
    ) -> Check:
        typical = excess.median(expected), _PLAIN_EXCESS * excess.median(calls)
        if problems or excess.could_show(*typical, self.clump, len(calls)):
            return Check(kind, problems)
        return Check(kind, not_checked=f"each {kind} has too few reads")


def _matters(errors: np.ndarray, expected: np.ndarray, calls: np.ndarray) -> NDArray[np.bool_]:
    return np.asarray(errors >= np.maximum(_FOLD * expected, expected + _EXCESS * calls))


def _numbered(labels: Sequence[object]) -> tuple[list[object], NDArray[np.int64]]:
    """The distinct labels, and each label's index among them."""
    numbers: dict[object, int] = {}
    indexes = [numbers.setdefault(label, len(numbers)) for label in labels]
    return list(numbers), np.array(indexes)
