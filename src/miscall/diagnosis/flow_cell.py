"""Bad lanes and tiles in words. model/tiles.py finds them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from miscall.diagnosis.problems import SERIOUS_EXCESS, Check, Problem, contrast
from miscall.formats.read_names import Tile
from miscall.model.tiles import FOLD, FlowCells
from miscall.report.findings import percent
from miscall.stats.excess import Counts

_NAMED_TILES = 4  # in a headline; the finding names all


def check_flow_cell(tiles: Sequence[Tile], counts: Counts) -> list[Check]:
    """The checks of lanes and of tiles. `counts` has a cell for each of `tiles`."""
    if not counts.calls.any():
        reason = "too few mates overlap" if tiles else "the read names hold no lanes or tiles"
        return [Check(kind, not_checked=reason) for kind in ("lane", "tile")]
    covered = np.flatnonzero(counts.calls).tolist()
    tiles, counts = [tiles[at] for at in covered], Counts(*(t[covered] for t in counts[:2]))
    cells = FlowCells(tiles, counts)
    lanes, own = cells.lanes(), cells.tiles()
    bad_lanes = []
    for lane in np.flatnonzero(lanes.bad):
        here = cells.lane_of == lane
        rate, usual, added = contrast(counts, here)
        if rate < FOLD * counts.total(~lanes.bad[cells.lane_of]).rates:
            continue  # with their bad tiles, the sound lanes are hardly better
        where = name_of(tiles, here, most=0)
        finding = (
            f"In {where}, {percent(rate)} of the base calls are wrong, against {percent(usual)} in "
            "the other lanes."
        )
        figures = rate, usual, added, lanes.log_p[lane]
        bad_lanes.append(_problem("lane", where, figures, finding, added, chosen(tiles, here)))
    in_all = (counts.errors - own.usual * counts.calls)[own.bad].sum() / counts.calls.sum()
    bad_tiles = []
    for lane_cells, here in by_lane(cells, own.bad):
        lane_counts = Counts(*(table * lane_cells for table in counts[:2]))
        rate, usual, added = contrast(lane_counts, here)
        finding = (
            f"In {name_of(tiles, here, len(tiles))}, {percent(rate)} of the base calls are wrong, "
            f"against {percent(usual)} in the rest of the lane."
        )
        added *= lane_counts.calls.sum() / counts.calls.sum()
        figures, where = (rate, usual, added, own.log_p[here].min()), name_of(tiles, here)
        bad_tiles.append(_problem("tile", where, figures, finding, in_all, chosen(tiles, here)))
    count = len(lanes.bad)
    return [
        _check("lane", bad_lanes, lanes.is_checked, is_alone=count == 1),
        _check("tile", bad_tiles, own.is_checked, is_alone=count == len(tiles)),
    ]


def by_lane(
    cells: FlowCells, bad: NDArray[np.bool_]
) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each lane that has bad tiles: all its tiles, and those."""
    for lane in sorted(set(cells.lane_of[bad].tolist())):
        yield cells.lane_of == lane, bad & (cells.lane_of == lane)


def chosen(tiles: Sequence[Tile], here: NDArray[np.bool_]) -> list[Tile]:
    return [tiles[at] for at in np.flatnonzero(here).tolist()]


def name_of(tiles: Sequence[Tile], here: NDArray[np.bool_], most: int = _NAMED_TILES) -> str:
    """Of some tiles of one lane; with `most` 0, of the lane."""
    own = chosen(tiles, here)
    lane = f"lane {own[0].lane}"
    if len({tile.flow_cell for tile in tiles}) > 1:
        lane = f"flow cell {own[0].flow_cell or 'without a name'}, {lane}"
    names = ", ".join(tile.name for tile in own[:most])
    others = f" and {len(own) - most:,} more" if own[most:] else ""
    return f"{lane}, tile{'s' * (len(own) > 1)} {names}{others}" if most else lane


def _problem(
    kind: str,
    where: str,
    figures: tuple[float, float, float, float],
    finding: str,
    cost: float,
    tiles: list[Tile],
) -> Problem:
    is_serious = bool(cost >= SERIOUS_EXCESS)
    advice = "Leave out those reads." if is_serious else "They add few errors to the run."
    return Problem(kind, where, *figures, finding, advice, is_serious, tiles)


def _check(kind: str, problems: list[Problem], is_checked: bool, *, is_alone: bool) -> Check:
    reason = f"the reads come from one {kind}" if is_alone else f"each {kind} has too few reads"
    return Check.of(kind, problems, is_checked and not is_alone, reason)


def name_pattern(problem: Problem) -> str:
    """A regular expression for the names of the reads from a problem's lane or tiles."""
    tile, names = problem.tiles[0], f"({'|'.join(tile.name for tile in problem.tiles)})"
    if tile.is_mgi:
        return f"{tile.flow_cell}L{tile.lane}{'C' if problem.kind == 'lane' else names}"
    which = "[0-9]+" if problem.kind == "lane" else names
    return f"{tile.flow_cell}:{tile.lane}:{which}:-?[0-9]+:-?[0-9]"
