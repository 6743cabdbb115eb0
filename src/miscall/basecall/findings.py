"""The summary and the report of svm-basecall."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import message
from miscall.basecall.evaluation import Counts, Evaluation, TagFigures
from miscall.basecall.pipeline import BaseCalling
from miscall.basecall.totals import ReadTotals
from miscall.formats.bases import BASES
from miscall.intensity.fault_report import fault_table, verdict
from miscall.report.findings import Findings, Metric, Plot, Table
from miscall.stats.phred import phred

_FEWEST_ERRORS = 10
"""A stated quality is compared with the observed one if this many errors are seen or expected."""


def describe(
    sample: str, calling: BaseCalling, totals: ReadTotals, genome: int, wants_indexes: bool
) -> Findings:
    """`genome` is the length of the reference, or 0 without one."""
    model, evaluations = calling.model, calling.evaluations
    bases = totals.qualities.sum()
    stated_errors = totals.qualities @ 10 ** (-np.arange(len(totals.qualities)) / 10)
    agreement = sum((part.agreement for part in evaluations), np.zeros(2, np.int64))
    summary: dict[str, Any] = {
        "method": model and model.method,
        "read_structure": model and str(model.structure),
        "trained_on": model and model.trained_on,
        "qualities_calibrated": bool(model and all(mate.calibrated for mate in model.mates)),
        "tiles": totals.tiles,
        "clusters": totals.clusters,
        "reads": totals.written * len(totals.quality_sums),
        "skipped": {
            "failed_filter": totals.failed_filter,
            "too_short": totals.clusters - totals.written,
        },
        "q30_fraction": _share(totals.qualities[30:].sum(), bases),
        "expected_error_rate": _share(stated_errors, bases),
        "mean_quality_by_cycle": [sums / max(totals.written, 1) for sums in totals.quality_sums],
        "agreement_with_calls": _share(agreement[1], agreement[0]),
        "placed_bam_reads": totals.placed,
        "held_out": _held_out(evaluations, genome) if genome and evaluations else None,
        "faults": list(map(asdict, totals.faults)),
    }
    rate = (summary["held_out"] or {}).get("error_rate")
    rate = summary["expected_error_rate"] if rate is None else rate
    summary["verdict"] = verdict(rate, totals.clusters, totals.faults) if totals.written else None

    def draw() -> Iterator[Plot]:
        from miscall.basecall import plots

        yield from plots.all_plots(summary)

    headline, details = message.sentences(summary, model, totals.faults, wants_indexes)
    tables = [fault_table(totals.faults), *_tables(summary)]
    return Findings(sample, headline, details, summary, _metrics(summary), tables, draw)


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _rows(counts: Counts) -> NDArray[np.float64]:
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _held_out(evaluations: Sequence[Evaluation], genome: int) -> dict[str, Any]:
    reads = sum(part.reads for part in evaluations)
    mapped, perfect = sum(e.mapped for e in evaluations), sum(e.perfect for e in evaluations)
    confusion = np.sum([part.confusion.sum(axis=0) for part in evaluations], axis=0)
    by_quality = _by_quality(np.sum([part.by_quality for part in evaluations], axis=0))
    gaps = [row["stated"] - row["observed"] for row in by_quality if row["observed"] is not None]
    tags = [part.tags for part in evaluations if part.tags]
    return {
        "reads": reads,
        "mapped": mapped,
        "perfect": perfect,
        "mapped_fraction": mapped / reads,
        "perfect_fraction": perfect / reads,
        "bases": confusion.sum(),
        "error_rate": _share(confusion.sum() - confusion.trace(), confusion.sum()),
        "error_by_cycle": [_error_by_cycle(part.confusion) for part in evaluations],
        "error_by_substitution": {
            f"{BASES[true]}>{BASES[call]}": _share(confusion[true, call], confusion[true].sum())
            for true, call in permutations(range(4), 2)
        },
        "composition_by_cycle": [
            dict(zip(BASES, _rows(part.composition).T, strict=True)) for part in evaluations
        ],
        "by_quality": by_quality,
        "quality_rmse": float(np.sqrt(np.mean(np.square(gaps)))) if gaps else None,
        **(_tag_summary(tags, genome) if tags else {}),
    }


def _error_by_cycle(confusion: Counts) -> NDArray[np.float64]:
    calls = confusion.sum(axis=(1, 2))
    return np.asarray(1 - confusion.trace(axis1=1, axis2=2) / np.where(calls, calls, np.nan))


def _by_quality(counts: Counts) -> list[dict[str, Any]]:
    rows = []
    for stated, (calls, wrong) in enumerate(counts.tolist()):
        measurable = max(wrong, calls * 10 ** (-stated / 10)) >= _FEWEST_ERRORS
        observed = float(phred(np.array(max(wrong, 0.5) / calls))) if measurable else None
        if calls:
            rows.append({"stated": stated, "calls": calls, "wrong": wrong, "observed": observed})
    return rows


def _tag_summary(figures: Sequence[TagFigures], genome: int) -> dict[str, Any]:
    by_rank = np.sum([part.by_rank for part in figures], axis=0).tolist()
    by_cutoff = {}
    for cutoff in figures[0].by_cutoff:
        tags, matching, bases = np.sum([part.by_cutoff[cutoff] for part in figures], axis=0)
        by_cutoff[cutoff] = {"tags": tags, "matching": matching, "coverage": bases / genome}
    keys = ("reads", "mapped", "matching")
    return {
        "by_entropy_rank": [dict(zip(keys, row, strict=True)) for row in by_rank],
        "by_cutoff": by_cutoff,
    }


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    figures = {**summary, **(summary["held_out"] or {})}
    shares = {
        "q30_fraction": ("≥ Q30", "Bases with a quality of at least 30"),
        "mapped_fraction": ("Mapped", "Test reads with a place on the reference"),
        "perfect_fraction": ("Perfect", "Test reads without a mismatch"),
        "error_rate": ("Wrong bases", "Wrong bases in test reads that have a place"),
    }
    metrics = [Metric("reads", "Reads", "Reads called", summary["reads"])]
    for key, text in shares.items():
        if figures.get(key) is not None:
            hidden = key not in ("q30_fraction", "error_rate")
            metrics.append(Metric(key, *text, 100 * figures[key], "{:,.2f}", "%", hidden))
    return metrics


def _tables(summary: dict[str, Any]) -> list[Table]:
    held_out = summary["held_out"] or {}
    cutoffs = [[name, *row.values()] for name, row in held_out.get("by_cutoff", {}).items()]
    qualities = [list(row.values()) for row in held_out.get("by_quality", [])]
    trimmed = ["--trim", "Kept", "Without an error", "Coverage"]
    checked = ["Stated", "Base calls", "Wrong", "Observed"]
    return [
        Table("Test reads that each --trim would keep", trimmed, cutoffs),
        Table("Qualities, in the test reads", checked, qualities),
    ]
