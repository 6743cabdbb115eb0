"""Checks along the reads: bad cycles, a bad read, and a slow decline. Counts are by read, cycle."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from miscall.diagnosis.problems import SERIOUS_EXCESS, SERIOUS_RATE, Check, Problem, contrast
from miscall.report.findings import percent
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts, Floats

READ_CLUMP = 3  # errors in a read that has one, on our real runs
_NEIGHBOURS = 7  # on either side; errors rise along a read, so a cycle is held against these
_FOLD = 3  # the first and last cycles of a sound run stay below it
_EXCESS = 0.01  # a cycle that is right 99 times in 100 isn't worth trimming
_WORN_RATE = 0.02  # from here on, a read's end is worth trimming
_SERIOUS_LOSS = 1 / 3  # of a read, to that trimming
_READ_FOLD, _READ_EXCESS = 4, 0.003  # a sound read 2 errs up to three times as often as read 1
_TELLING_ERRORS = 10  # expected in overlaps, or a lack of them says nothing
_PLAIN_EXCESS = 0.1  # counts that couldn't show this much check nothing


def check_cycles(
    counts: Counts, misread: Counts | None = None, in_overlaps: Counts | None = None
) -> list[Check]:
    """Neighbouring bad cycles are one problem.

    `misread` leaves out the changes that damage explains. `in_overlaps` has the errors that a mate
    contradicts, which tells whose fault a bad cycle is.
    """
    judged, covered = misread or counts, counts.calls > 0
    if not covered.any():
        return [Check.of(kind, [], could_show=False) for kind in ("cycle", "decline")]
    around, typical = _among_neighbours(judged), excess.median(judged.rates[covered])
    declines = list(_declines(counts, judged, around))
    usual = _usual_rates(around, np.maximum(_later_on(judged), typical), typical)
    expected, tests = usual * counts.calls, int(covered.sum())
    spread = max(excess.spread(judged.errors[covered], expected[covered]), 1)
    log_p = excess.log_p(judged.errors, expected, np.maximum(judged.clumps, spread), tests)
    bad = (judged.rates >= np.maximum(_FOLD * usual, usual + _EXCESS)) & (log_p < LOG_ALPHA)
    problems = [
        _bad_cycles(counts, in_overlaps or counts, read, cycles, log_p[read, cycles].min())
        for read in range(len(covered))
        for cycles in stretches(np.flatnonzero(bad[read]))
    ]
    problems += _bad_reads(counts, judged, ~bad)
    could_show = excess.could_show(expected, _PLAIN_EXCESS * counts.calls, spread, tests)
    return [Check.of("cycle", problems, could_show), Check.of("decline", declines, could_show)]


def _declines(counts: Counts, judged: Counts, around: Floats) -> Iterator[Problem]:
    for read in np.flatnonzero(counts.calls.any(axis=1)).tolist():
        calls, length = counts.calls[read], np.flatnonzero(counts.calls[read])[-1] + 1
        # As a trimmer does: cut where the end has most errors beyond those of a worn cycle.
        gains = np.cumsum(((around[read] - _WORN_RATE) * calls)[length - 1 :: -1])[::-1]
        kept = int(gains.argmax())
        if gains[kept] <= 0 or not 2 * _NEIGHBOURS < kept < length - _NEIGHBOURS:
            continue
        start, end = (judged.total((read, part)) for part in (slice(kept // 2), slice(kept, None)))
        usual, clump = (start.errors + 1) / max(start.calls, 1), max(float(end.clumps), READ_CLUMP)
        log_p = float(excess.log_p(end.errors, _FOLD * usual * end.calls, clump, 2))
        step = around[read, kept + _NEIGHBOURS] / max(around[read, kept - _NEIGHBOURS], 1e-9)
        if log_p >= LOG_ALPHA or step >= _FOLD:
            continue
        rate, usual, added = contrast(Counts(calls, counts.errors[read]), slice(kept, None))
        finding = (
            f"Errors rise slowly along read {read + 1}: {percent(rate)} of the base calls are "
            f"wrong after cycle {kept}, against {percent(usual)} up to there."
        )
        yield Problem(
            *("decline", f"read {read + 1}", rate, usual, added * calls.sum() / counts.calls.sum()),
            *(log_p, finding, f"Trim read {read + 1} to {kept} bases, or by quality."),
            is_serious=bool(1 - kept / length >= _SERIOUS_LOSS or rate >= 2 * SERIOUS_RATE),
            trimming=(f"--max_len{read + 1}", kept),
        )


def _bad_reads(counts: Counts, judged: Counts, sound: np.ndarray) -> Iterator[Problem]:
    """A read that is far worse than its mate, even without its bad cycles."""
    if len(sound) < 2 or not (counts.calls * sound).any(axis=1).all():
        return
    for read in (0, 1):
        own, other = (judged.total((each, sound[each])) for each in (read, 1 - read))
        usual, clump = (other.errors + 1) / other.calls, 2 * max(float(own.clumps), READ_CLUMP)
        log_p = float(excess.log_p(own.errors, usual * own.calls, clump, 2))
        if log_p < LOG_ALPHA and own.rates >= max(_READ_FOLD * usual, usual + _READ_EXCESS):
            rate, usual, added = contrast(counts, read)
            finding = (
                f"In all of read {read + 1}, {percent(rate)} of the base calls are wrong, against "
                f"{percent(usual)} in read {2 - read}."
            )
            yield Problem(
                *("cycle", f"read {read + 1}, all cycles", rate, usual, added, log_p, finding),
                advice="Check that read's primer and reagents.",
                is_serious=added >= SERIOUS_EXCESS,
            )


def _bad_cycles(
    counts: Counts, in_overlaps: Counts, read: int, cycles: slice, log_p: float
) -> Problem:
    rate, usual, added = contrast(counts, (read, cycles))
    where, length = name_of(read, cycles), np.flatnonzero(counts.calls[read])[-1] + 1
    finding = (
        f"In {where}, {percent(rate)} of the base calls are wrong, against {percent(usual)} in the "
        "other cycles."
    )
    advice, trimming = cure(read, cycles, length)
    shown = in_overlaps.total((read, cycles))
    due = rate * shown.calls
    is_shared = bool(due >= _TELLING_ERRORS and 3 * shown.errors < due)
    if is_shared:
        advice += " Mates hardly disagree there, so suspect leftover adapter or primer."
    # Every run's last cycle is poor, as no later one helps to correct it, and it says so.
    most = SERIOUS_RATE * (2 if cycles.start == length - 1 else 1)
    is_serious = rate >= most or added >= SERIOUS_EXCESS
    figures = rate, usual, added, log_p
    return Problem("cycle", where, *figures, finding, advice, is_serious, (), is_shared, trimming)


def name_of(read: int, cycles: slice) -> str:
    first, last = cycles.start + 1, cycles.stop
    return f"read {read + 1}, " + (f"cycle {last}" if first == last else f"cycles {first}-{last}")


def cure(read: int, cycles: slice, length: int) -> tuple[str, tuple[str, int] | None]:
    """In words, and as an option of fastp."""
    at_start, at_end = cycles.start < _NEIGHBOURS, cycles.stop + _NEIGHBOURS >= length
    if at_start == at_end:
        return "Look for a fault at that point of the run.", None
    if at_end:
        option = f"--max_len{read + 1}", cycles.start
        return f"Trim read {read + 1} to {cycles.start} bases.", option
    option = f"--trim_front{read + 1}", cycles.stop
    return f"Trim read {read + 1} to start at base {cycles.stop + 1}.", option


def _among_neighbours(counts: Counts) -> Floats:
    """The median rate of the cycles around each. One error more keeps it above 0."""
    rates = counts._replace(errors=counts.errors + 1).rates
    padded = np.pad(rates, ((0, 0), (_NEIGHBOURS, _NEIGHBOURS)), constant_values=np.nan)
    windows = np.sort(sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=1))
    middle = np.isfinite(windows).sum(axis=2, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(windows, middle, axis=2)[..., 0])


def _usual_rates(around: Floats, later: Floats, typical: float) -> Floats:
    """The rates of the neighbours, but a broad stretch of bad cycles is its own neighbour.

    So from a sudden rise on, the level before it holds, and at a read's start that of later cycles.
    """
    usual, span = around.copy(), 2 * _NEIGHBOURS
    usual[:, :span] = np.minimum(around, later)[:, :span]
    for cycle in range(span, np.flatnonzero(around.any(axis=0))[-1] + 1):
        before = np.maximum(usual[:, cycle - span], typical)
        usual[:, cycle] = np.where(around[:, cycle] >= _FOLD * before, before, around[:, cycle])
    return usual


def _later_on(counts: Counts) -> Floats:
    """The rate of all cycles beyond each one's neighbours."""
    calls, errors = (np.cumsum(table[:, ::-1], axis=1)[:, ::-1] for table in counts[:2])
    later = np.full(calls.shape, np.inf)
    is_ample = calls >= _NEIGHBOURS * counts.calls.max(axis=1, keepdims=True) / 2
    rates = np.where(is_ample, (errors + 1) / np.maximum(calls, 1), np.inf)
    later[:, : -_NEIGHBOURS - 1] = rates[:, _NEIGHBOURS + 1 :]
    return later


def stretches(cycles: np.ndarray) -> Iterator[slice]:
    """A few better cycles between bad ones don't part them."""
    for part in np.split(cycles, np.flatnonzero(np.diff(cycles) > 3) + 1):
        if len(part):
            yield slice(int(part[0]), int(part[-1]) + 1)
