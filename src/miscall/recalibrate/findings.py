"""What a run did, in words and figures."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from miscall.formats.quality_scales import is_old_scale
from miscall.formats.read_names import Tile
from miscall.model.faults import Faults
from miscall.overlaps import corrected
from miscall.pileup.read_checks import read_warnings
from miscall.recalibrate import layout
from miscall.recalibrate.apply import Changes
from miscall.recalibrate.assessment import CONTEXTS, MIN_ERRORS, Assessment
from miscall.recalibrate.error_sites import ErrorSites
from miscall.recalibrate.model import Model, Training
from miscall.report.findings import Findings, Metric, Plot, Table, counted

_WAYS = {
    "depth": "other reads at the same site",
    "mate": "overlapping mates",
    "trusted": "a control or known sites",
}
_WORTH_SAYING = 1.0  # Phred
_POOR_FIT = 3.0  # Phred, which is twice or half the errors promised


def describe(
    sample: str,
    model: Model,
    changes: Changes | None,
    *,
    learned: bool,
    found: ErrorSites | None = None,
    misses_sites: bool = False,
) -> Findings:
    """`changes` is None if the model was not applied; `learned` says that this run fitted it.

    `misses_sites` says that the reads are alignments, and that no error sites were listed for them.
    """
    training = model.training
    applied = _applied(changes) if changes else {}
    known = {"learned_in_this_run": learned, **_learned(model, training)} if training else {}
    sentences = [*_about_model(model, training, learned)] if training else []
    sentences.extend(_about_faults(model, found))
    if changes:
        sentences.insert(len(sentences) if learned else 0, _rewritten(applied))
        sentences.extend(_exceptions(changes, model))
    if training and training.reads:
        sentences.extend(_what_next(model, changes, found, misses_sites and not learned))
    sites = {"instrument": found.instrument, "damage": found.damage} if found else None

    def plots() -> Iterator[Plot]:
        from miscall.recalibrate.plots import draw

        return draw(training.held_out if training else None, changes.calls if changes else None)

    return Findings(
        sample,
        sentences[0],
        sentences[1:],
        {"applied": applied or None, "model": known or None, "error_sites": sites},
        _metrics(applied, known if learned else {}),
        [_quality_table(training.held_out)] if training and training.reads else [],
        plots,
    ).with_warnings(_warnings(training if learned else None, changes))


def _warnings(training: Training | None, changes: Changes | None) -> list[str]:
    if not training:
        return read_warnings(0, {}, bool(changes and is_old_scale(changes.calls.sum(axis=1))))
    old_scale = is_old_scale(training.held_out.before.calls)
    warnings = read_warnings(training.reads, training.skipped_reads, old_scale)
    return warnings + [f"{corrected.WARNING} No quality is raised."] * training.mates_corrected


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
    before = training.held_out.before
    kept = [name for name, tables in model.read_groups.items() if not tables]
    if not training.reads:
        yield "There were no reads to learn from."
        return
    if len(kept) < len(model.read_groups):
        yield from _improvement(training, learned)
        if any(model.first_cycles):
            unseen = " and ".join(
                f"{f'cycles 1 to {first}' if first > 1 else 'cycle 1'} of read {mate}"
                for mate, first in enumerate(model.first_cycles, 1)
                if first
            )
            yield (
                f"Too few base calls could be checked in {unseen}. They keep their stated "
                "qualities, and the misses say nothing about them."
            )
        if kept:
            groups = len(model.read_groups)
            yield f"{len(kept):,} of {groups:,} read groups gain nothing, and are left alone."
    elif math.isnan(before.deviation) or not model.cycles:
        yield "The model leaves the stated qualities alone: too few errors were seen to judge them."
    else:
        good = "They are good: they" if before.deviation < _WORTH_SAYING else "They"
        yield (
            f"The model leaves the stated qualities alone. {good} miss the observed error rate by "
            f"{before.deviation:.1f} Phred, and no model did clearly better."
        )
    total = max(sum(training.calls.values()), 1)
    ways = " and ".join(
        f"{training.calls[verdict] / total:.0%} by {way}"
        for verdict, way in _WAYS.items()
        if training.calls.get(verdict, 0) >= total / 200
    )
    errors = f"about {before.errors.sum():,.0f} errors in {before.calls.sum():,.0f} base calls"
    if training.library_error_rate is None:
        yield (
            f"The model learned from {training.reads:,} reads, with {errors}. Of all aligned base "
            f"calls, it checked {ways or 'none'}."
        )
    else:
        yield (
            f"The model learned from the overlaps of {training.reads:,} of "
            f"{training.reads + sum(training.skipped_reads.values()):,} reads, with {errors}. That "
            f"includes an assumed {training.library_error_rate * 1e4:g} in 10,000 that both mates "
            "share (--library-error-rate)."
        )


def _improvement(training: Training, learned: bool) -> Iterator[str]:
    before, after = training.held_out.before, training.held_out.after
    if math.isnan(before.deviation + after.deviation):
        yield "The new qualities tell wrong base calls from right ones better than the old ones."
        return
    whose = "Stated qualities" if learned else "In the model's own data, stated qualities"
    lean = before.overstatement
    verdict = (
        f"{abs(lean):.1f} Phred too {'high' if lean > 0 else 'low'}"
        if abs(lean) >= _WORTH_SAYING
        else "about right"
    )
    assumed = ", if the library errs as much as assumed" * bool(training.library_error_rate)
    if training.mates_corrected:
        assumed = " for the errors that the mates' correction left"
    old, new = (f"{side.deviation:.1f}" for side in (before, after))
    if float(new) > float(old):
        result = (
            "The new ones single out wrong base calls better, but miss the observed error rate by "
            f"{new} Phred (the old ones by only {old})."
        )
    else:
        grade = "good" if after.deviation < _POOR_FIT else "better, but still rough"
        result = (
            f"The new ones are {grade}: they single out wrong base calls better, and miss the "
            f"observed error rate by {new} Phred (the old ones by {old})."
        )
    yield f"{whose} were {verdict} on average{assumed}. {result}"
    if (measured := after.calls[after.measured].sum() / after.calls.sum()) < 0.5:
        yield (
            f"Those misses describe only the {measured:.0%} of the base calls whose quality has "
            f"{MIN_ERRORS} errors or more; the others have too few to be measured."
        )


def _about_faults(model: Model, found: ErrorSites | None) -> Iterator[str]:
    faults = (found and found.faults) or [Faults(its) for its in model.damage.values()]
    if sentences := max((list(its.sentences()) for its in faults), key=len, default=None):
        share = f"{sum(any(its.sentences()) for its in faults):,} of {len(faults):,}"
        yield from [f"{share} libraries have a fault. In one of them:"] * (len(faults) > 1)
        yield from sentences
    if found and found.instrument + found.damage:
        yield (
            f"The other reads refute {counted(found.instrument + found.damage, 'allele')}: "
            f"{found.instrument:,} misread by the instrument, and {found.damage:,} from damage."
        )
    if tiles := _bad_tiles(model):
        named = ", ".join(tiles[:3]) + (", ..." if tiles[3:] else "")
        yield f"{counted(len(tiles), 'tile')} of the flow cell erred more than the rest ({named})."


def _what_next(
    model: Model,
    changes: Changes | None,
    found: ErrorSites | None,
    misses_sites: bool,
) -> Iterator[str]:
    if changes and layout.UNUSABLE in model.qualities:
        yield (
            "This model is from an earlier release: it raises base calls marked Q2, and knows "
            "no damage or tiles. Learn it again if you can."
        )
    if misses_sites or (found and found.instrument and not changes):
        yield (
            "A saved model holds no error sites, so a caller may take errors that recur at one "
            "site for a variant. Before calling rare variants, learn and apply in one command, "
            "or add errorpair-scan's --sites."
        )
    elif not changes:
        yield "Next, apply the saved model to reads of this run with --model."
    elif found is None:
        yield "Next, use the new reads in place of the old ones. Keep the originals."
    else:
        is_faulty = any(any(its.sentences()) for its in found.faults)
        then = " Then run syscall-classify to mark the false ones that are left." * is_faulty
        yield f"Next, call variants on the new file.{then}"


def _bad_tiles(model: Model) -> list[str]:
    return [f"lane {tile.lane} tile {tile.name}" for tile in map(Tile.from_key, model.bad_tiles)]


def _rewritten(figures: dict[str, Any]) -> str:
    records = counted(figures["records"], "record")
    if not figures["calls"]:
        return f"Wrote {records}, with no qualities to change."
    return (
        f"Changed {figures['calls_changed'] / figures['calls']:.0%} of the "
        f"{figures['calls']:,} base qualities in {records}; the "
        f"mean goes from {figures['mean_quality_before']:.1f} "
        f"to {figures['mean_quality_after']:.1f}."
    )


def _exceptions(changes: Changes, model: Model) -> Iterator[str]:
    remarks = {
        "Base calls lowered at refuted alleles and listed sites": changes.calls_lowered_at_sites,
        "Base calls that keep their quality, since the model never saw it or can't improve on it": (
            any(model.read_groups.values())
            and np.delete(changes.calls, [*range(layout.UNUSABLE + 1), *model.qualities], 0).sum()
        ),
        "Records that were recalibrated before, so that this run started from old qualities": (
            changes.records_recalibrated_before
        ),
        "Records of read groups that the model never saw, which got its shared part": (
            changes.records_of_unknown_read_groups
        ),
        f"Records beyond the model's {model.cycles:,} cycles, which got its last ones' mean": (
            changes.records_longer_than_model
        ),
    }
    yield from (f"{remark}: {count:,}." for remark, count in remarks.items() if count)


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
        "first_cycles": [first + 1 for first in model.first_cycles],
        "mates_corrected": training.mates_corrected,
        "ceiling": model.ceiling,
        "damage": model.damage,
        "bad_tiles": _bad_tiles(model),
        "library_error_rate": training.library_error_rate,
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
        (learned, "deviation", "Q miss", "Phred by which qualities miss the error rate", "{:,.2f}"),
        (
            learned,
            "log_loss",
            "Surprise",
            "Bits of surprise at 1,000 base calls (lower is better)",
            "{:,.2f}",
        ),
        (applied, "mean_quality", "Mean Q", "Mean base quality", "{:,.1f}"),
    )
    return [
        Metric(
            f"{key}_{side}",
            f"{title} {side}",
            f"{meaning}, {side} recalibration",
            value,
            style,
            hidden=key != "deviation",
        )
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
    columns = (
        "Quality",
        "Base calls before",
        "Observed before",
        "Base calls after",
        "Observed after",
    )
    return Table(
        "Stated and observed quality, in the base calls that the model learned from", columns, rows
    )
