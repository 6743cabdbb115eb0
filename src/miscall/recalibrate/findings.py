"""What a run did, in words and figures."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from miscall.recalibrate.apply import Changes
from miscall.recalibrate.assessment import CONTEXTS, MIN_ERRORS, Assessment, Calibration
from miscall.recalibrate.model import Model, Training
from miscall.report.findings import Findings, Metric, Plot, Table

_WAYS = {
    "depth": "by depth",
    "mate": "by overlapping mates",
    "trusted": "as control or by known sites",
}
_WORTH_SAYING = 1.0  # Phred


def describe(sample: str, model: Model, changes: Changes | None, *, learned: bool) -> Findings:
    """`changes` is None if the model was not applied; `learned` says that this run fitted it."""
    training = model.training
    applied = _applied(changes) if changes else {}
    known = {"learned_in_this_run": learned, **_learned(model, training)} if training else {}
    sentences = [*_about_model(model, training, learned)] if training else []
    if changes:
        sentences.insert(len(sentences) if learned else 0, _rewritten(applied))
        sentences.extend(_exceptions(changes, model))

    def plots() -> Iterator[Plot]:
        from miscall.recalibrate.plots import draw

        return draw(training.held_out if training else None, changes.calls if changes else None)

    return Findings(
        sample,
        sentences[0],
        sentences[1:],
        {"applied": applied or None, "model": known or None},
        _metrics(applied, known if learned else {}),
        [_quality_table(training.held_out)] if training and training.reads else [],
        plots,
    )


def describe_restoring(sample: str, changes: Changes) -> Findings:
    restored = changes.records_recalibrated_before
    return Findings(
        sample,
        f"Restored the old qualities of {restored:,} of {changes.records:,} records.",
        (),
        {"records": changes.records, "records_restored": restored},
        [Metric("restored", "Restored", "Records whose old qualities were restored", restored)],
    )


def _about_model(model: Model, training: Training, learned: bool) -> Iterator[str]:
    before, after = training.held_out.before, training.held_out.after
    kept = [name for name, tables in model.read_groups.items() if not tables]
    if not training.reads:
        yield "There were no reads to learn from."
        return
    if len(kept) == len(model.read_groups):
        reason = (
            "too few errors were seen to judge them"
            if math.isnan(before.deviation) or not model.qualities
            else f"they deviate by {before.deviation:.1f} Phred, and no model did clearly better "
            "on held-out calls"
        )
        yield f"The model leaves the stated qualities alone: {reason}."
    else:
        yield from _improvement(before, after, learned)
        yield from _about_deviation(after, model.ceiling)
        if kept:
            groups = len(model.read_groups)
            yield f"{len(kept):,} of {groups:,} read groups gain nothing, and are left alone."
    total = max(sum(training.calls.values()), 1)
    ways = (
        f"{training.calls[verdict] / total:.0%} {way}"
        for verdict, way in _WAYS.items()
        if training.calls.get(verdict, 0) >= total / 200
    )
    yield (
        f"The model learned from {training.reads:,} reads with about "
        f"{before.errors.sum():,.0f} errors. Calls cleared of being variants: "
        f"{', '.join(ways) or 'none'}."
    )


def _improvement(before: Calibration, after: Calibration, learned: bool) -> Iterator[str]:
    if not math.isnan(before.deviation + after.deviation):
        whose = "Stated qualities" if learned else "In the model's own data, stated qualities"
        lean = before.overstatement
        verdict = (
            f"{abs(lean):.1f} Phred too {'high' if lean > 0 else 'low'}"
            if abs(lean) >= _WORTH_SAYING
            else "about right"
        )
        yield (
            f"{whose} were {verdict} "
            f"on average. The new ones miss the observed error rate by {after.deviation:.1f} "
            f"Phred; the old ones by {before.deviation:.1f}."
        )
    yield (
        "The new qualities tell wrong calls from right ones better: the log loss on held-out "
        f"calls goes from {before.log_loss:.1f} to {after.log_loss:.1f} bits per 1,000."
    )


def _about_deviation(after: Calibration, ceiling: int) -> Iterator[str]:
    """What a reader must know so as not to take the deviation for more than it is."""
    shares = after.calls / max(after.calls.sum(), 1)
    observed = dict(zip(after.measured, after.observed, strict=True))
    if 0 < (measured := shares[after.measured].sum()) < 0.5:
        yield (
            f"The misses in Phred describe only the {measured:.0%} of the calls whose quality has "
            f"{MIN_ERRORS} errors or more; the others have too few to be measured."
        )
    if observed.get(ceiling, 0) >= ceiling + _WORTH_SAYING:
        yield (
            f"{shares[ceiling]:.0%} of the calls are held at quality {ceiling}, though they "
            f"measure {observed[ceiling]:.1f}, and that counts as a miss. The model promises "
            "only what would hold if the sample's rare alleles were errors too."
        )


def _rewritten(figures: dict[str, Any]) -> str:
    if not figures["calls"]:
        return f"Wrote {figures['records']:,} records, with no qualities to change."
    return (
        f"Changed {figures['calls_changed'] / figures['calls']:.0%} of the qualities in "
        f"{figures['records']:,} records; the mean goes from "
        f"{figures['mean_quality_before']:.1f} to {figures['mean_quality_after']:.1f}."
    )


def _exceptions(changes: Changes, model: Model) -> Iterator[str]:
    remarks = {
        "calls were lowered at error sites": changes.calls_lowered_at_sites,
        "calls have a stated quality that the model never saw, and were not recalibrated": (
            model.qualities and np.delete(changes.calls, model.qualities, axis=0).sum()
        ),
        "records were recalibrated before; this run started from their old qualities": (
            changes.records_recalibrated_before
        ),
        "records are of read groups that the model never saw, and got its shared part": (
            changes.records_of_unknown_read_groups
        ),
        f"records go beyond the model's {model.cycles:,} cycles, and got its last ones' mean": (
            changes.records_longer_than_model
        ),
    }
    yield from (f"{count:,} {remark}." for remark, count in remarks.items() if count)


def _applied(changes: Changes) -> dict[str, Any]:
    total = int(changes.calls.sum())
    figures = {**asdict(changes), "calls": total, "calls_changed": total - changes.calls.trace()}
    for side, counts in (
        ("before", changes.calls.sum(axis=1)),
        ("after", changes.calls.sum(axis=0)),
    ):
        figures[f"mean_quality_{side}"] = counts @ np.arange(len(counts)) / total if total else None
        figures[f"q30_share_{side}"] = counts[30:].sum() / total if total else None
        figures[f"calls_by_quality_{side}"] = {int(q): counts[q] for q in np.flatnonzero(counts)}
    return figures


def _learned(model: Model, training: Training) -> dict[str, Any]:
    held_out = training.held_out
    figures: dict[str, Any] = {
        "sample": training.sample,
        "reads": training.reads,
        "skipped_reads": training.skipped_reads,
        "calls": training.calls,
        "errors": round(held_out.before.errors.sum()),
        "read_groups": {
            name: "recalibrated" if tables else "left alone"
            for name, tables in model.read_groups.items()
        },
        "cycles": model.cycles,
        "ceiling": model.ceiling,
    }
    for side, calibration in (("before", held_out.before), ("after", held_out.after)):
        figures[f"log_loss_{side}"] = calibration.log_loss
        figures[f"deviation_{side}"] = calibration.deviation
        figures[f"by_quality_{side}"] = [
            {"quality": q, "calls": calibration.calls[q], "errors": calibration.errors[q]}
            for q in np.flatnonzero(calibration.calls)
        ]
    columns = ("calls", "errors", "predicted_before", "predicted_after")
    figures["by_cycle"] = [
        {"read": mate + 1, "cycle": cycle + 1, **dict(zip(columns, row, strict=True))}
        for mate in range(2)
        for cycle, row in enumerate(held_out.by_cycle[:, mate])
        if row[0]
    ]
    figures["by_context"] = [
        {"context": context, **dict(zip(columns, row, strict=True))}
        for context, row in zip(CONTEXTS, held_out.by_context, strict=True)
        if row[0]
    ]
    return figures


def _metrics(applied: dict[str, Any], learned: dict[str, Any]) -> list[Metric]:
    columns = (
        (learned, "deviation", "Q deviation", "RMS of stated minus observed Phred", "{:,.2f}"),
        (learned, "log_loss", "Log loss", "Held-out bits per 1,000 calls", "{:,.2f}"),
        (applied, "mean_quality", "Mean Q", "Mean base quality", "{:,.1f}"),
    )
    return [
        Metric(f"{key}_{side}", f"{title} {side}", f"{meaning}, {side} recalibration", value, style)
        for figures, key, title, meaning, style in columns
        for side in ("before", "after")
        if (value := figures.get(f"{key}_{side}")) is not None and not math.isnan(value)
    ]


def _quality_table(held_out: Assessment) -> Table:
    sides = (held_out.before, held_out.after)
    observed = [dict(zip(side.measured, side.observed, strict=True)) for side in sides]
    rows = [
        [q, *(x for i, side in enumerate(sides) for x in (int(side.calls[q]), observed[i].get(q)))]
        for q in np.flatnonzero(held_out.before.calls + held_out.after.calls)
    ]
    columns = ("Quality", "Calls before", "Observed before", "Calls after", "Observed after")
    return Table("Stated and observed quality", columns, rows)
