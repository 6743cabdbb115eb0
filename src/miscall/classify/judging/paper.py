"""Judge by SysCall as published: its regression and the threshold alone."""

import numpy as np

from miscall import syscall
from miscall.classify.verdicts import INSTRUMENT, ROW, Judge, Verdict
from miscall.model.panel import Panel
from miscall.pileup.terms import Floats, Integers, Records

_LISTED = 3  # log odds for an error at a panel's site
_MOST_SHIFT = 8  # a clean variant has about this much in its favour
_TRACE = 0.01  # of an error's rate, in the other direction
_MOST_CALLS = 50  # beyond so many, no account fits exactly


def judge_as_published(judge: Judge, measured: Records, keys: Integers, depth: float) -> Records:
    """From `syscall.measure`'s rows, at the run's mean depth."""
    assert isinstance(judge.model, syscall.Model)
    rows = np.zeros(len(measured), ROW)
    for name in set(syscall.ROW.names or ()) - {"features"}:
        rows[name] = measured[name]
    shift = _panel_shift(judge.panel, measured, keys) if judge.panel else np.zeros(len(rows))
    rows["features"] = np.column_stack((measured["features"], shift))
    rows["posterior"] = judge.model.posteriors(measured, depth, shift)
    rows["false_chance"] = rows["limit"] = np.nan
    rows["is_covered"], rows["cause"] = rows["depth"].any(axis=1), INSTRUMENT
    rows["showing"], rows["molecules"] = rows["calls"].sum(axis=1), rows["depth"].sum(axis=1)
    rows["fraction"] = rows["showing"] / rows["molecules"].clip(1)
    verdicts = np.where(rows["posterior"] >= judge.threshold, Verdict.REAL, Verdict.ERROR)
    rows["verdict"] = np.where(rows["showing"], verdicts, Verdict.NO_ALT_CALLS)
    return rows


def _panel_shift(panel: Panel, rows: Records, keys: Integers) -> Floats:
    """Log odds to add: below 0 where the calls fit a listed error better than a variant."""
    listed = panel.error_rates(keys, rows["allele"], rows["is_reverse"])
    scale = _MOST_CALLS / rows["calls"].sum(axis=1, keepdims=True).clip(_MOST_CALLS)
    calls, depth = scale * rows["calls"], scale * rows["depth"]

    def fit(rates: Floats) -> Floats:
        rates = rates.clip(1e-4, 0.998)
        return np.asarray((calls * np.log(rates) + (depth - calls) * np.log1p(-rates)).sum(axis=1))

    sides = np.where(rows["is_reverse"][:, None] == np.arange(2), 1, _TRACE)
    error = np.max([fit(fold * listed[:, None] * sides) for fold in (0.5, 1, 2)], axis=0)
    variant = fit(calls.sum(axis=1, keepdims=True) / depth.sum(axis=1, keepdims=True).clip(1))
    return np.asarray(-(error - variant + _LISTED).clip(0, _MOST_SHIFT) * (listed > 0))
