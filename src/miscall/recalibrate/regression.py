"""Fit the odds of an error: a product of factors from five tables, plus a floor.

Each table is a sum of terms, from coarse to fine, under ridge penalties that are estimated from
the data. A cell with few calls therefore keeps the value of its coarser parents.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.recalibrate import layout
from miscall.recalibrate.assessment import Floats
from miscall.recalibrate.layout import FLOOR
from miscall.recalibrate.sample import Sample

Indices = NDArray[np.intp]

# A term lists its axes; "cycle/8" takes eight cycles together. The empty one is the intercept.
_TERMS = {
    "quality": "|quality/10|quality/3|quality|mate|base|mate quality/10|base quality/10"
    "|base quality|group|group quality/10|group quality|group mate quality/10",
    "cycle": "cycle/32|mate cycle/8|mate cycle|band cycle/32|group mate cycle/32"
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
    FLOOR: "|base|mate base|group|group mate base",
}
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
    penalty: float = 0.0

    def forget(self) -> None:
        self.values[:] = 0
        self.penalty = _FIRST_PENALTY if len(self.values) > 1 else _INTERCEPT_PENALTY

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


class _Table:
    """Works on the pairs of read group and cell that occur, which are far fewer than the calls."""

    def __init__(self, name: str, groups: int, call_groups: Indices, call_cells: Indices) -> None:
        self.size = layout.SIZES.get(name, layout.FLOOR_CELLS)
        axes = layout.coordinates("quality" if name == FLOOR else name, np.arange(self.size))
        terms = [_new_term(term.split(), axes, groups) for term in _TERMS[name].split("|")]
        self._shared = [term for term in terms if not term.by_group]
        self._own = [term for term in terms if term.by_group and groups > 1]
        pairs = call_groups * self.size + call_cells
        occurs = np.zeros(groups * self.size, bool)
        occurs[pairs] = True
        self.pair_of_call = (occurs.cumsum(dtype=np.int32) - 1)[pairs]
        self._pairs = np.divmod(np.flatnonzero(occurs), self.size)
        self.log_factors = np.zeros(len(self._pairs[0]))
        self.forget()

    def forget(self) -> None:
        self.log_factors[:] = 0
        for term in self._shared + self._own:
            term.forget()

    def improve(self, observed: Floats, expected: Floats, information: Floats) -> Floats:
        """Update each term in turn, given those sums for each pair. Returns each pair's change."""
        groups, cells = self._pairs
        by_cell = [_sums(cells, sums, self.size) for sums in (observed, expected, information)]
        change = np.zeros(self.size)
        _sweep(self._shared, np.array(0), np.arange(self.size), by_cell, change)
        change = change[cells]
        _sweep(self._own, groups, cells, [observed, expected, information], change)
        self.log_factors += change
        return change

    def dense(self, group: int | None) -> Floats:
        """Every cell's log factor, for one read group or for what all have in common."""
        cells = np.arange(self.size)
        terms = self._shared if group is None else self._shared + self._own
        parts = [term.values[term.places(np.array(group or 0), cells)] for term in terms]
        return np.asarray(np.sum(parts, axis=0))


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
    return _Term(members, size, by_group, values)


class Regression:
    """Starts from the stated qualities. `fit` goes on from wherever the last call left off."""

    def __init__(self, sample: Sample, groups: int) -> None:
        self._wrong = sample.wrong
        self._enrichment = sample.enrichment
        self._stated = sample.stated
        self._first_floor = _first_floor(sample)
        call_groups = sample.calls["group"].astype(np.intp)
        cells = dict(zip(layout.TABLES, sample.calls["cells"].T, strict=True))
        cells[FLOOR] = cells["quality"] % layout.FLOOR_CELLS
        self._tables = {name: _Table(name, groups, call_groups, cells[name]) for name in cells}

    def forget(self) -> None:
        for table in self._tables.values():
            table.forget()

    def fit(self, rows: Indices, rounds: int) -> None:
        wrong = np.flatnonzero(self._wrong[rows])
        signal, floor = np.array(self._odds(rows) * self._enrichment[rows], np.float32)
        pairs = {name: t.pair_of_call[rows].astype(np.intp) for name, t in self._tables.items()}
        for name, table in list(self._tables.items()) * rounds:
            part, pair, size = (
                floor if name == FLOOR else signal,
                pairs[name],
                len(table.log_factors),
            )
            odds = signal + floor
            expected = part / (1 + odds)
            change = table.improve(
                _sums(pair[wrong], part[wrong] / odds[wrong], size),
                _sums(pair, expected, size),
                _sums(pair, expected * expected / odds, size),
            )
            part *= np.exp(change, dtype=np.float32).take(pair)

    def qualities(self, rows: Indices) -> NDArray[np.uint8]:
        return layout.quality_of_odds(self._odds(rows).sum(axis=0))

    def log_odds(self, group: int | None) -> dict[str, Floats]:
        """The tables, flat. Those of a call's five cells add up; the floor stands alone."""
        tables = {name: table.dense(group) for name, table in self._tables.items()}
        tables["quality"] += _STATED_LOG_ODDS.repeat(layout.FLOOR_CELLS)
        tables[FLOOR] += np.log(self._first_floor)
        return tables

    def _odds(self, rows: Indices) -> Floats:
        """Of an error in sequencing, and of one before it."""
        *factors, floor = (t.log_factors[t.pair_of_call[rows]] for t in self._tables.values())
        signal = np.exp(_STATED_LOG_ODDS[self._stated[rows]] + sum(factors))
        return np.array([signal, self._first_floor * np.exp(floor)])


def _sums(places: Indices, values: NDArray[np.floating], size: int) -> Floats:
    return np.asarray(np.bincount(places, values, size), float)


def _first_floor(sample: Sample) -> float:
    """A start for the floor: a third of the error rate in the better half of the calls."""
    bases = np.bincount(sample.stated, sample.weights)
    better = sample.stated >= np.searchsorted(bases.cumsum(), bases.sum() / 2)
    weights = sample.weights[better]
    return float((weights @ sample.wrong[better] + 1) / (weights.sum() + 1) / 3)


_STATED_RATES = np.minimum(10 ** (-np.arange(layout.QUALITIES) / 10), 0.5)
_STATED_LOG_ODDS = np.log(_STATED_RATES / (1 - _STATED_RATES))
