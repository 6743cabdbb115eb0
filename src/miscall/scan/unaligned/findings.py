"""A scan of unaligned reads in words and figures."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from miscall.overlaps.counting import LEAST_CALL_PAIRS, LEAST_OVERLAPPING_SHARE, OverlapCounts
from miscall.overlaps.measure import Measurement
from miscall.overlaps.search import LONGEST_READ, Verdict
from miscall.report.findings import Findings, Metric, Plot, counted
from miscall.scan.unaligned import tables

_WORTH_A_REMARK = 0.01  # of the pairs or reads; the summary has the smaller counts
_REASONS = {
    Verdict.APART: ("no_overlap", None),
    Verdict.DOUBTFUL: ("possible_repeat_copies", "may end in two copies of a repeat"),
    Verdict.AMBIGUOUS: ("tandem_repeat", "overlap in a tandem repeat, in more than one way"),
    Verdict.BROKEN: ("partial_overlap", "match over only a part of their overlap"),
    Verdict.TOO_LONG: ("too_long", f"have a read of over {LONGEST_READ:,} bases"),
    Verdict.FAILED_FILTER: ("qc_failed", "failed the instrument's filter"),
}


def describe(measurement: Measurement, sample: str) -> Findings:
    counts = measurement.counts
    summary = _summary(measurement)
    return Findings(
        sample,
        _headline(counts),
        list(_details(measurement)),
        summary,
        _metrics(summary),
        plots=partial(_plots, counts),
    )


def _left_out(counts: OverlapCounts) -> dict[Verdict, int]:
    return {
        verdict: 0
        if verdict == Verdict.DOUBTFUL and counts.doubtful_counted
        else counts.verdicts[verdict]
        for verdict in _REASONS
    }


def _rates_by_read(counts: OverlapCounts) -> list[float]:
    return [float(errors.sum() / counts.call_pairs) for errors in counts.by_quality.errors]


def _summary(measurement: Measurement) -> dict[str, Any]:
    counts = measurement.counts
    measured = counts.error_rate is not None
    median = np.searchsorted(np.cumsum(counts.fragments), counts.overlapping / 2)
    return {
        "instrument_error_rate": counts.error_rate,
        "library_error_rate": None,
        "error_rate_by_read": _rates_by_read(counts) if measured else None,
        "read_pairs": counts.pairs,
        "read_pairs_overlapping": counts.overlapping,
        "fraction_overlapping": counts.overlapping / counts.pairs if counts.pairs else None,
        "read_pairs_skipped": {_REASONS[v][0]: pairs for v, pairs in _left_out(counts).items()},
        "reads_unpaired": measurement.unpaired_reads,
        "reads_with_poly_g": counts.poly_g_reads,
        "stopped_early": measurement.stopped_early,
        "pairs": counts.call_pairs,
        "disagreeing_pairs": counts.disagreements,
        "median_overlapping_fragment": int(median) if measured else None,
        "qualities": [row._asdict() for row in tables.qualities(counts)] if measured else [],
    }


def _percent(rate: float) -> str:
    return f"{np.format_float_positional(100 * rate, 2, fractional=False, trim='-')}%"


def _headline(counts: OverlapCounts) -> str:
    if counts.error_rate is None:
        return "Too few mates overlap to measure the error rate, so this says nothing about errors"
    quality = f" (Q{-10 * math.log10(counts.error_rate):.0f})" if counts.error_rate else ""
    return f"The instrument's error rate is {_percent(counts.error_rate)}{quality}"


def _details(measurement: Measurement) -> Iterator[str]:
    counts = measurement.counts
    pairs = counted(counts.pairs, "read pair")
    overlapping = (
        f"Of {'the first ' * measurement.stopped_early}{pairs}, {counts.overlapping:,} "
        f"({counts.overlapping / max(counts.pairs, 1):.1%}) overlap"
    )
    if counts.error_rate is None:
        yield "Next, align the reads and scan them with errorpair-scan -r ref.fa reads.bam."
        yield (
            f"{overlapping}, in {counts.call_pairs:,} pairs of base calls. A rate needs "
            f"{LEAST_CALL_PAIRS:,} of those, from at least {LEAST_OVERLAPPING_SHARE:.1%} of the "
            "read pairs. Mates overlap only where the fragment is shorter than both reads together."
        )
    else:
        first, second = map(_percent, _rates_by_read(counts))
        yield (
            "Next, align the reads and run errorpair-scan -r ref.fa reads.bam, which also checks "
            "the library for damage and lists the sites that err."
        )
        yield (
            f"{overlapping}. There the mates disagree in {counts.disagreements:,} of "
            f"{counts.call_pairs:,} pairs of base calls, which gives an error rate of {first} for "
            f"read 1 and {second} for read 2."
        )
    yield from _remarks(measurement)


def _remarks(measurement: Measurement) -> Iterator[str]:
    counts = measurement.counts
    for verdict, pairs in _left_out(counts).items():
        if (reason := _REASONS[verdict][1]) and pairs > _WORTH_A_REMARK * counts.pairs:
            yield f"Left out {pairs / counts.pairs:.1%} of the read pairs, which {reason}."
    if counts.poly_g_reads > _WORTH_A_REMARK * 2 * counts.pairs:
        yield (
            f"{counts.poly_g_reads / (2 * counts.pairs):.1%} of the reads end in a run of G, as "
            "when a two-colour instrument sees no signal. Those tails are not counted as errors."
        )
    if measurement.unpaired_reads:
        yield f"Left out {counted(measurement.unpaired_reads, 'read')} with no mate."
    if measurement.stopped_early:
        yield "The first pairs of a file usually come from a few tiles; other tiles may differ."


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    return [
        Metric(key, title, meaning, None if summary[key] is None else 100 * summary[key], form, "%")
        for key, title, meaning, form in (
            (
                "instrument_error_rate",
                "Instrument errors",
                "Wrong base calls in overlaps",
                "{:.3f}",
            ),
            ("fraction_overlapping", "Overlapping", "Read pairs whose mates overlap", "{:.1f}"),
        )
    ]


def _plots(counts: OverlapCounts) -> Iterator[Plot]:
    from miscall.scan.unaligned import plots

    if counts.error_rate:
        yield plots.by_cycle(tables.cycles(counts))
        yield plots.by_quality(tables.qualities(counts))
        yield plots.by_context(tables.contexts(counts))
    if counts.error_rate is not None:
        yield plots.by_fragment(counts.fragments)
