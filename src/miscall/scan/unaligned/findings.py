"""A scan of unaligned reads in words and figures."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from miscall.diagnosis.instrument import InstrumentTables
from miscall.diagnosis.verdict import OLD_SCALE, Diagnosis
from miscall.overlaps.counting import LEAST_CALL_PAIRS, LEAST_OVERLAPPING_SHARE, OverlapCounts
from miscall.overlaps.measure import Measurement
from miscall.overlaps.search import LONGEST_READ, Verdict
from miscall.report.findings import Findings, Metric, Plot, counted, percent
from miscall.scan.unaligned import tables

_WORTH_A_REMARK = 0.01  # of the pairs or reads; the summary has the smaller counts
_LEAST_CYCLE_CALLS = 100  # these show a cycle in which a tenth of the base calls are wrong
_REASONS = {
    Verdict.APART: ("no_overlap", None),
    Verdict.DOUBTFUL: ("possible_repeat_copies", "may end in two copies of a repeat"),
    Verdict.AMBIGUOUS: ("tandem_repeat", "overlap in a tandem repeat, in more than one way"),
    Verdict.GARBLED: ("partial_overlap", "match over only a part of their overlap"),
    Verdict.INDEL: ("indel", "have an insertion or a deletion in one mate"),
    Verdict.TOO_LONG: ("too_long", f"have a read of over {LONGEST_READ:,} bases"),
    Verdict.FAILED_FILTER: ("qc_failed", "failed the instrument's filter"),
}


def describe(measurement: Measurement, sample: str) -> Findings:
    counts = measurement.counts
    checked, share = tables.instrument_tables(counts), _overlapping_share(counts)
    impossible = OLD_SCALE if counts.looks_like_phred64 else {}
    diagnosis = Diagnosis(
        checked.checks(), counts.error_rate, is_aligned=False, impossible=impossible
    )
    meaning = "Read pairs whose mates overlap"
    overlapping = Metric("fraction_overlapping", "Overlapping", meaning, 100 * share, "{:.1f}", "%")
    return Findings(
        sample,
        diagnosis.headline,
        [*diagnosis.details(), _overlaps_in_words(measurement), *_remarks(measurement)],
        diagnosis.summary() | _summary(measurement),
        [*diagnosis.metrics(), overlapping],
        [diagnosis.table()],
        partial(_plots, counts, checked, diagnosis),
    ).with_warnings(measurement.warnings)


def _overlapping_share(counts: OverlapCounts) -> float:
    return counts.overlapping / max(counts.pairs, 1)


def _left_out(counts: OverlapCounts) -> dict[Verdict, int]:
    return {v: 0 if v in counts.counted else counts.verdicts[v] for v in _REASONS}


def _rates_by_read(counts: OverlapCounts) -> list[float]:
    return [float(errors.sum() / counts.call_pairs) for errors in counts.by_quality.errors]


def _summary(measurement: Measurement) -> dict[str, Any]:
    counts = measurement.counts
    measured = counts.error_rate is not None
    median = np.searchsorted(np.cumsum(counts.fragments), counts.overlapping / 2)
    return {
        "error_rate_by_read": _rates_by_read(counts) if measured else None,
        "cycles_checked": _checked_cycles(counts) if measured else None,
        "read_pairs": counts.pairs,
        "read_pairs_overlapping": counts.overlapping,
        "fraction_overlapping": _overlapping_share(counts),
        "read_pairs_skipped": {_REASONS[v][0]: pairs for v, pairs in _left_out(counts).items()},
        "reads_unpaired": measurement.unpaired_reads,
        "reads_with_poly_g": int(counts.survey.cycles[2].sum()),
        "flow_cells": sorted({tile.flow_cell for tile in counts.survey.bases} - {""}),
        "stopped_early": measurement.stopped_early,
        "pairs": counts.call_pairs,
        "disagreeing_pairs": counts.disagreements,
        "median_overlapping_fragment": int(median) if measured else None,
        "qualities": tables.qualities(counts) if measured else [],
    }


def _overlaps_in_words(measurement: Measurement) -> str:
    counts = measurement.counts
    overlapping = (
        f"Of {'the first ' * measurement.stopped_early}{counted(counts.pairs, 'read pair')}, "
        f"{counts.overlapping:,} ({_overlapping_share(counts):.1%}) overlap"
    )
    if counts.error_rate is None:
        return (
            f"{overlapping}, in {counts.call_pairs:,} pairs of base calls. A rate needs "
            f"{LEAST_CALL_PAIRS:,} of those, from at least {LEAST_OVERLAPPING_SHARE:.1%} of the "
            "read pairs. Mates overlap only where the molecule is shorter than both reads together."
        )
    first, second = map(percent, _rates_by_read(counts))
    return f"{overlapping}. The error rate there is {first} for read 1 and {second} for read 2."


def _checked_cycles(counts: OverlapCounts) -> list[list[int] | None]:
    """For each read, the first and the last cycle that has enough base calls in overlaps."""
    covered = (np.flatnonzero(calls >= _LEAST_CYCLE_CALLS) + 1 for calls in counts.by_cycle.calls)
    return [cycles[[0, -1]].tolist() if len(cycles) else None for cycles in covered]


def _remarks(measurement: Measurement) -> Iterator[str]:
    counts = measurement.counts
    first, second = _checked_cycles(counts)
    if counts.error_rate is not None and first and second:
        yield (
            f"The overlaps cover cycles {first[0]} to {first[1]} of read 1 and {second[0]} to "
            f"{second[1]} of read 2; any other cycles were not checked."
        )
    for verdict, pairs in _left_out(counts).items():
        if (reason := _REASONS[verdict][1]) and pairs > _WORTH_A_REMARK * counts.pairs:
            yield f"Left out {pairs / counts.pairs:.1%} of the read pairs, which {reason}."
    if measurement.unpaired_reads:
        yield f"Left out {counted(measurement.unpaired_reads, 'read')} with no mate."
    if measurement.stopped_early:
        yield "The first pairs of a file usually come from a few tiles; other tiles may differ."


def _plots(
    counts: OverlapCounts, checked: InstrumentTables, diagnosis: Diagnosis
) -> Iterator[Plot]:
    from miscall.diagnosis import plots
    from miscall.report.figures import BLUE

    yield from plots.worst_first(
        plots.of_instrument(checked, diagnosis.problems), diagnosis.problems
    )
    if counts.error_rate is not None:
        figure, axes = plots.new_axes(2.2)
        edges = np.arange(len(counts.fragments) + 1) - 0.5
        axes.stairs(counts.fragments, edges, fill=True, color=BLUE)
        axes.set(xlabel="length of the molecule, in bases", ylabel="read pairs")
        caption = "Only these pairs were measured. The mates of longer molecules don't overlap."
        yield Plot("The molecules whose mates overlap", caption, figure)
