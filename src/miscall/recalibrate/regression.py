"""Fit the odds of an error: a product of factors from six tables, plus a floor.

Each table is a sum of terms, from coarse to fine, under ridge penalties that are estimated from
the data. A cell with few calls therefore keeps the value of its coarser parents.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.recalibrate import layout
from miscall.recalibrate._fit import scale, sum_by_cell
from miscall.recalibrate.assessment import Floats
from miscall.recalibrate.layout import FLOOR
from miscall.recalibrate.sample import Sample
from miscall.recalibrate.tiles import tile_cells

Indices = NDArray[np.intp]
Rows = NDArray[np.int32]

# A term lists its axes; "cycle/8" takes eight cycles together. The empty one is the intercept.
_TERMS = {
    "quality": "|quality/10|quality/3|quality|mate|base|mate quality/10|base quality/10"
    "|base quality|group|group quality/10|group quality|group mate quality/10",
    "cycle": "cycle/32|mate cycle/8|mate cycle|band cycle/32|band mate cycle|group mate cycle/32"
    "|group mate cycle/8|group mate cycle",
    "context": "band base|band last|band next|last base|base next|second_last last base"
    "|band last base|band base next"
    "|band second_last last base|band last base next|second_last last base next"
    "|group base|group last base|group band last base|group second_last last base",
    "neighbours": "last_grade|next_grade|band last_grade|band next_grade|last_grade next_grade"
    "|base last_grade|base next_grade|band base last_grade|band base next_grade"
    "|group band last_grade|group band next_grade",
    "surroundings": "read_mean/3|local_mean/3|read_mean|local_mean|band read_mean/3"
    "|band local_mean/3|local_mean/3 read_mean/3|group band read_mean/3",
    "tile": "place|place quality/10|place quality/3|group place",
    FLOOR: "|base|mate base|group|group mate base",
}
_BASES = {"second_last", "last", "base", "next"}
_FIRST_PENALTY = 10.0
# The estimate of a penalty counts a tenth of a cell with a spread of 0.1, so it stays finite.
_PRIOR_CELLS, _PRIOR_VARIANCE = 0.1, 0.01
_INTERCEPT_PENALTY = 4.0  # few errors say little about the floor, so it stays near its start


@dataclass
class _Term:
    members: Indices  # for each cell of the table, the term's cell
    size: int  # for one read group
    by_group: bool
    values: Floats
    penalty: float

    def places(self, groups: Indices, cells: Indices) -> Indices:
        return self.members[cells] + groups * (self.size if self.by_group else 0)

    def improve(self, places: Indices, gradient: Floats, information: Floats) -> Floats:
        """One penalised Newton step, given those sums for each place. Returns the change there."""
        known = _sums(places, information, len(self.values))
        pull = _sums(places, gradient, len(self.values)) - self.penalty * self.values
        newton = pull / (known + self.penalty)
        # Expected counts grow exponentially, so a plain step upward would overshoot.
        step = np.clip(newton, -1, 0) + np.log1p(np.maximum(newton, 0))
        self.values += step
        if len(self.values) > 1:
            # MacKay's update: the cells that the data determine, over their spread.
            determined = (known / (known + self.penalty)).sum()
            squares = self.values @ self.values + _PRIOR_CELLS * _PRIOR_VARIANCE
            self.penalty = (determined + _PRIOR_CELLS) / squares
        return np.asarray(step[places])


class _Cells:
    """The pairs of read group and cell that occur in a table: far fewer than the calls."""

    def __init__(self, name: str, groups: int, sample: Sample, cells: NDArray[np.uint16]) -> None:
        self.size = layout.SIZES.get(name, layout.FLOOR_CELLS)
        pairs = sample.calls["group"].astype(np.int32) * self.size + cells
        occurs = np.zeros(groups * self.size, bool)
        occurs[pairs] = True
        self.pair_of_call = (occurs.cumsum(dtype=np.int32) - 1)[pairs]
        self.group_of_pair, self.cell_of_pair = np.divmod(np.flatnonzero(occurs), self.size)
        self.distinct, self.distinct_of_pair = np.unique(self.cell_of_pair, return_inverse=True)


class Design:
    """Where a sample's calls lie in the tables. Fits that run side by side share it."""

    def __init__(self, sample: Sample, groups: int, bad_tiles: tuple[int, ...] = ()) -> None:
        self.groups, self.wrong, self.stated = groups, sample.wrong.view(np.uint8), sample.stated
        self.enrichment = sample.enrichment.astype(np.float32)
        self.first_floor, self.unseen_rate = _first_floor(sample), sample.unseen_rate
        columns = [*sample.calls["cells"].T, tile_cells(sample, bad_tiles)]
        cells = dict(zip(layout.TABLES, columns, strict=True))
        cells[FLOOR] = cells["quality"] % layout.FLOOR_CELLS
        self.tables = {name: _Cells(name, groups, sample, cells[name]) for name in cells}


class _Table:
    def __init__(self, name: str, groups: int, cells: _Cells, bases: int) -> None:
        self.cells, self.size = cells, cells.size
        axes = layout.coordinates("quality" if name == FLOOR else name, np.arange(self.size))
        names = (term.split() for term in _TERMS[name].split("|"))
        terms = [_new_term(n, axes, groups) for n in names if len(_BASES & set(n)) <= bases]
        if name == "tile" and len(np.unique(axes["place"][cells.distinct])) == 1:
            terms = []
        self._shared = [term for term in terms if not term.by_group]
        self._own = [term for term in terms if term.by_group and groups > 1]
        self.log_factors = np.zeros(len(cells.cell_of_pair))

    def improve(self, sums: Floats) -> Floats:
        """Update each term in turn, given `sum_by_cell` for the pairs. Returns their changes."""
        cells = self.cells
        by_cell = [_sums(cells.distinct_of_pair, each, len(cells.distinct)) for each in sums]
        change = np.zeros(len(cells.distinct))
        _sweep(self._shared, np.array(0), cells.distinct, by_cell, change)
        change = change[cells.distinct_of_pair]
        _sweep(self._own, cells.group_of_pair, cells.cell_of_pair, list(sums), change)
        self.log_factors += change
        return change

    def dense(self, group: int | None) -> Floats:
        """Every cell's log factor, for one read group or for what all have in common."""
        cells = np.arange(self.size)
        terms = self._shared if group is None else self._shared + self._own
        parts = [term.values[term.places(np.array(group or 0), cells)] for term in terms]
        return sum(parts, np.zeros(self.size))


def _sweep(
    terms: list[_Term], groups: Indices, cells: Indices, sums: list[Floats], change: Floats
) -> None:
    """Add each term's step to `change`. The sums are extrapolated between the steps.

    A step scales only its part of the odds. Where that part is small, a log-linear guess would
    hide the step's effect, and every later term would take the same step again.
    """
    observed, expected, information = sums
    response = information / np.maximum(expected, 1e-30)
    for term in terms:
        factor = np.exp(change)
        share = factor / (1 + response * (factor - 1))
        gradient = observed * share - expected * factor
        change += term.improve(term.places(groups, cells), gradient, information * factor * share)


def _new_term(names: list[str], axes: dict[str, Indices], groups: int) -> _Term:
    members = np.zeros_like(next(iter(axes.values())))
    for name, _, width in (name.partition("/") for name in names if name != "group"):
        steps = axes[name] // int(width or 1)
        members = members * (steps.max() + 1) + steps
    size, by_group = int(members.max()) + 1, "group" in names
    values = np.zeros(size * (groups if by_group else 1))
    penalty = _FIRST_PENALTY if len(values) > 1 else _INTERCEPT_PENALTY
    return _Term(members, size, by_group, values, penalty)


class Regression:
    """Starts from the stated qualities. `fit` goes on from wherever the last call left off.

    No term looks at more than so many `bases`.
    """

    def __init__(self, design: Design, bases: int = len(_BASES)) -> None:
        self._design = design
        self._tables = {
            name: _Table(name, design.groups, cells, bases) for name, cells in design.tables.items()
        }

    def fit(self, rows: Rows, rounds: int) -> None:
        wrong, odds = self._design.wrong[rows], self._odds(rows)
        odds *= self._design.enrichment[rows]
        for name, table in list(self._tables.items()) * rounds:
            part, other = odds[::-1] if name == FLOOR else odds
            pairs = table.cells.pair_of_call
            sums = sum_by_cell(part, other, wrong, rows, pairs, len(table.log_factors))
            scale(part, np.exp(table.improve(sums), dtype=np.float32), rows, pairs)

    def odds(self, rows: Rows) -> Floats:
        """Of an error such as the sample shows."""
        return np.asarray(self._odds(rows).sum(axis=0), float)

    def qualities(self, rows: Rows) -> NDArray[np.uint8]:
        return layout.quality_of_odds(self.odds(rows) + self._design.unseen_rate)

    def log_odds(self, group: int | None) -> dict[str, Floats]:
        """The tables, flat. Those of a call's six cells add up; the floor stands alone."""
        tables = {name: table.dense(group) for name, table in self._tables.items()}
        tables["quality"] += STATED_LOG_ODDS.repeat(layout.FLOOR_CELLS)
        floor = self._design.first_floor * np.exp(tables[FLOOR])
        return {**tables, FLOOR: np.log(floor + self._design.unseen_rate)}

    def _odds(self, rows: Rows) -> NDArray[np.float32]:
        """Of an error in sequencing, and of one before it."""
        odds = np.full((2, len(rows)), self._design.first_floor, np.float32)
        odds[0] = np.exp(STATED_LOG_ODDS, dtype=np.float32)[self._design.stated[rows]]
        for name, table in self._tables.items():
            factors = np.exp(table.log_factors, dtype=np.float32)
            scale(odds[int(name == FLOOR)], factors, rows, table.cells.pair_of_call)
        return odds


def _sums(places: Indices, values: NDArray[np.floating], size: int) -> Floats:
    return np.asarray(np.bincount(places, values, size), float)


def _first_floor(sample: Sample) -> float:
    """A start for the floor: a third of the error rate in the better half of the calls."""
    bases = np.bincount(sample.stated, sample.weights)
    better = sample.stated >= np.searchsorted(bases.cumsum(), bases.sum() / 2)
    weights = sample.weights[better]
    return float((weights @ sample.wrong[better] + 1) / (weights.sum() + 1) / 3)


_STATED_RATES = np.minimum(10 ** (-np.arange(layout.QUALITIES) / 10), 0.5)
STATED_LOG_ODDS = np.log(_STATED_RATES / (1 - _STATED_RATES))
