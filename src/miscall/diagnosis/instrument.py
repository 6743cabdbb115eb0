"""Checks of the instrument: its cycles, the contexts that it misreads, and its base qualities."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from miscall.diagnosis.problems import Check, Problem, percent, times
from miscall.formats.bases import BASES
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts, Floats
from miscall.stats.motif_rule import is_bad_context

CONTEXT_NAMES = ["".join(bases) for bases in itertools.product(BASES, repeat=3)]
TOO_FEW = "there are too few base calls"

_NEIGHBOURS = 7  # on either side; errors rise along a read, so a cycle is held against these
_CYCLE_FOLD = 3  # the first and last cycles of a sound run stay below it
_CYCLE_EXCESS = 0.01  # a cycle that is right 99 times in 100 isn't worth trimming
_WORN_RATE = 0.05  # so wrong a cycle is bad even if its neighbours are too
_READ_FOLD, _READ_EXCESS = 4, 0.003  # a sound read 2 errs up to three times as often as read 1
_TELLING_ERRORS = 10  # expected in overlaps, or a lack of them says nothing
_PLAIN_CYCLE_EXCESS = 0.1  # counts that couldn't show this much check nothing

_PLAIN_CONTEXT_EXCESS = 0.02

_TRUSTED_QUALITY = 20  # callers commonly ignore the base calls below it
_QUALITY_FOLD = 2  # 3 Phred
_QUALITY_EXCESS = 3e-4  # less is lost among a library's own errors
_READ_CLUMP = 3  # errors in a read that has one, on our real runs


def check_cycles(counts: Counts, in_overlaps: Counts | None = None) -> Check:
    """`counts` are by read and cycle. Neighbouring bad cycles are one problem.

    `in_overlaps` has the errors that a mate contradicts, which tells whose fault a bad cycle is.
    """
    covered = counts.calls > 0
    if not covered.any():
        return Check("cycle", not_checked=TOO_FEW)
    typical = excess.median(counts.rates[covered])
    usual = np.minimum(_among_neighbours(counts), max(typical, _WORN_RATE / _CYCLE_FOLD))
    usual = np.minimum(usual, np.maximum(_later_on(counts), typical))
    expected, tests = usual * counts.calls, int(covered.sum())
    spread = max(excess.spread(counts.errors[covered], expected[covered]), 1)
    log_p = excess.log_p(counts.errors, expected, np.maximum(counts.clumps, spread), tests)
    matters = counts.rates >= np.maximum(_CYCLE_FOLD * usual, usual + _CYCLE_EXCESS)
    problems = [
        _cycle_problem(
            counts, in_overlaps or counts, (read, cycles), expected, log_p[read, cycles].min()
        )
        for read in range(len(covered))
        for cycles in _stretches(np.flatnonzero(matters[read] & (log_p[read] < LOG_ALPHA)))
    ]
    problems += _bad_reads(counts, ~(matters & (log_p < LOG_ALPHA)))
    if problems or excess.could_show(expected, _PLAIN_CYCLE_EXCESS * counts.calls, spread, tests):
        return Check("cycle", problems)
    return Check("cycle", not_checked=TOO_FEW)


def _bad_reads(counts: Counts, sound: np.ndarray) -> Iterator[Problem]:
    """A read that is far worse than its mate, even without its bad cycles."""
    calls, errors = ((table * sound).sum(axis=1) for table in (counts.calls, counts.errors))
    for read in (0, 1) if len(calls) == 2 and calls.all() else ():
        rate, usual = errors[read] / calls[read], (errors[1 - read] + 1) / calls[1 - read]
        clump = max((counts.clumps * counts.errors)[read].sum() / max(errors[read], 1), _READ_CLUMP)
        log_p = float(excess.log_p(errors[read], usual * calls[read], 2 * clump, 2))
        if log_p < LOG_ALPHA and rate >= max(_READ_FOLD * usual, usual + _READ_EXCESS):
            finding = (
                f"All along read {read + 1}, {percent(rate)} of the base calls are wrong, "
                f"{times(rate / usual)} as many as in read {2 - read}."
            )
            advice = "Recalibrate the base qualities, and check that read's primer and reagents."
            where, added = (
                f"read {read + 1}, all cycles",
                (rate - usual) * calls[read] / calls.sum(),
            )
            yield Problem("cycle", where, rate, usual, added, log_p, finding, advice)


def _among_neighbours(counts: Counts) -> Floats:
    """The median rate of the cycles around each. One error more keeps it above 0."""
    rates = counts._replace(errors=counts.errors + 1).rates
    padded = np.pad(rates, ((0, 0), (_NEIGHBOURS, _NEIGHBOURS)), constant_values=np.nan)
    windows = np.sort(sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=1))
    middle = np.isfinite(windows).sum(axis=2, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(windows, middle, axis=2)[..., 0])


def _later_on(counts: Counts) -> Floats:
    """The rate of all cycles beyond each one's neighbours. It shows a broad hump for what it is."""
    calls, errors = (np.cumsum(table[:, ::-1], axis=1)[:, ::-1] for table in counts[:2])
    later = np.full(calls.shape, np.inf)
    is_ample = calls >= _NEIGHBOURS * counts.calls.max(axis=1, keepdims=True) / 2
    rates = np.where(is_ample, (errors + 1) / np.maximum(calls, 1), np.inf)
    later[:, : -_NEIGHBOURS - 1] = rates[:, _NEIGHBOURS + 1 :]
    return later


def _stretches(cycles: np.ndarray) -> Iterator[slice]:
    """A few better cycles between bad ones don't part them."""
    for part in np.split(cycles, np.flatnonzero(np.diff(cycles) > 3) + 1):
        if len(part):
            yield slice(part[0], part[-1] + 1)


def _cycle_problem(
    counts: Counts, in_overlaps: Counts, cells: tuple[int, slice], expected: Floats, log_p: float
) -> Problem:
    read, cycles = cells
    first, last = cycles.start + 1, cycles.stop
    calls, errors = counts.calls[read, cycles].sum(), counts.errors[read, cycles].sum()
    rate = errors / calls
    rest = max(counts.errors.sum() - errors, 1) / max(counts.calls.sum() - calls, 1)
    usual = min(rest, expected[read, cycles].sum() / calls) if rate < _CYCLE_FOLD * rest else rest
    where = f"read {read + 1}, " + (f"cycle {last}" if first == last else f"cycles {first}-{last}")
    trimming = None
    if last + _NEIGHBOURS > np.flatnonzero(counts.calls[read])[-1]:
        advice = f"Trim read {read + 1} to {first - 1} bases."
        trimming = f"--max_len{read + 1}", first - 1
    elif first <= _NEIGHBOURS:
        advice = f"Trim read {read + 1} to start at base {last + 1}."
        trimming = f"--trim_front{read + 1}", last
    else:
        advice = "Recalibrate the base qualities, and look for a fault at that point of the run."
    finding = (
        f"In {where}, {percent(rate)} of the base calls are wrong, {times(rate / usual)} as many "
        "as in other cycles."
    )
    added = (rate - usual) * calls / counts.calls.sum()
    due = rate * in_overlaps.calls[cells].sum()
    is_shared = bool(due >= _TELLING_ERRORS and 3 * in_overlaps.errors[cells].sum() < due)
    if is_shared:
        advice += " Mates hardly disagree there, so suspect leftover adapter or primer."
    return Problem(
        "cycle", where, rate, usual, added, log_p, finding, advice, (), is_shared, trimming
    )


def check_contexts(counts: Counts) -> Check:
    """`counts` are in the order of CONTEXT_NAMES: the true base, after the two read before it."""
    calls, errors, tests = counts.calls, counts.errors, len(CONTEXT_NAMES)
    if not calls.any():
        return Check("context", not_checked=TOO_FEW)
    usual = np.maximum(errors.sum() - errors, 1) / np.maximum(calls.sum() - calls, 1)
    clumps = np.maximum(counts.clumps, _READ_CLUMP)
    log_p, rates = excess.log_p(errors, usual * calls, clumps, tests), counts.rates
    matters = is_bad_context(rates, usual)
    problems = [
        Problem(
            "context",
            CONTEXT_NAMES[at],
            rates[at],
            usual[at],
            (rates[at] - usual[at]) * calls[at] / calls.sum(),
            log_p[at],
            f"The last base of {CONTEXT_NAMES[at]} is misread in {percent(rates[at])} of its base "
            f"calls, {times(rates[at] / usual[at])} as often as other bases.",
            "Such errors recur at the same sites and look like variants, so filter your VCF.",
        )
        for at in np.flatnonzero(matters & (log_p < LOG_ALPHA))
    ]
    if problems or excess.could_show(
        usual * calls, _PLAIN_CONTEXT_EXCESS * calls, _READ_CLUMP, tests
    ):
        return Check("context", problems)
    return Check("context", not_checked=TOO_FEW)


def stated_rates(qualities: int) -> Floats:
    return np.asarray(np.minimum(10 ** (-np.arange(qualities) / 10), 0.75))


def check_qualities(counts: Counts, allowance: float = 0) -> Check:
    """`counts` are by stated quality. Only qualities that are too high do harm.

    `allowance` is a rate of errors that other causes explain, such as a bad tile or the library.
    """
    trusted = np.arange(len(counts.calls)) >= _TRUSTED_QUALITY
    stated = counts.calls * stated_rates(len(counts.calls))
    squared = counts.errors if counts.squares is None else counts.squares
    calls, errors, due, squares = (
        float(table[trusted].sum()) for table in (counts.calls, counts.errors, stated, squared)
    )
    if calls <= errors:
        return Check("qualities", not_checked=f"{TOO_FEW} with a good quality")
    clump, expected = max(squares / max(errors, 1), _READ_CLUMP), due + allowance * calls
    log_p = float(excess.log_p(errors, expected, clump, 1))
    if log_p < LOG_ALPHA and errors >= max(
        _QUALITY_FOLD * expected, expected + _QUALITY_EXCESS * calls
    ):
        finding = (
            f"Of the base calls with a quality of {_TRUSTED_QUALITY} or more, "
            f"{percent(errors / calls)} are wrong, {times(errors / due)} as many as their "
            "qualities state."
        )
        advice = "Variant callers will trust them too much, so recalibrate the base qualities."
        where, added = f"Q{_TRUSTED_QUALITY} and above", (errors - expected) / counts.calls.sum()
        problem = Problem(
            "qualities", where, errors / calls, due / calls, added, log_p, finding, advice
        )
        return Check("qualities", [problem])
    if not excess.could_show(expected, 9 * expected, _READ_CLUMP, 1):  # 10 Phred too high
        return Check("qualities", not_checked=f"{TOO_FEW} with a good quality")
    return Check("qualities")
