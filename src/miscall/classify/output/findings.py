"""Say what a run found: the closing message, the summary, and the parts of the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from miscall.classify.classifier import Classifier
from miscall.classify.output.statistics import RunStatistics
from miscall.classify.verdicts import Verdict
from miscall.pileup.terms import GOOD_QUALITY
from miscall.report.findings import Findings, Metric, Plot, Table, counted

if TYPE_CHECKING:
    from miscall.classify.training.own_run import Training

_REASONS = {
    Verdict.NO_COVERAGE: "without usable reads",
    Verdict.NO_ALT_CALLS: "that no read shows",
    Verdict.NOT_CARRIED: "that the reads' sample doesn't carry",
    Verdict.SINGLE_CALL: "with a single good call",
    Verdict.ONE_DIRECTION: "that only one direction could show",
}
_COUNTING = {
    "bed": "The sites were read as BED, which counts from 0.",
    "positions": "The sites were read as positions that count from 1.",
    "positions0": "The sites were read as positions that count from 0.",
}
_TOP_COLUMNS = ("Site", "Change", "As read", "Forward", "Reverse", "Mean quality", "P(real)")


def describe(
    sample: str, classifier: Classifier, statistics: RunStatistics, training: Training | None
) -> Findings:
    def plots() -> Iterator[Plot]:
        from miscall.classify.output.plots import draw_plots

        return draw_plots(statistics, classifier.judge.threshold, training)

    details = [
        *_details(classifier, statistics),
        *([_training_result(training)] if training else []),
    ]
    return Findings(
        sample,
        _headline(classifier, statistics),
        details,
        _summary(classifier, statistics, training),
        _metrics(statistics),
        [Table("The errors most like a variant", _TOP_COLUMNS, statistics.top_errors())],
        plots,
    )


def _headline(classifier: Classifier, statistics: RunStatistics) -> str:
    sites = statistics.sites
    noun = "candidate site" if classifier.sites.layout == "candidates" else "site"
    total = counted(sites.total(), noun)
    if not sites.total():
        return f"No {noun}s to judge."
    if not sites["filtered"] and not sites["real"]:
        return f"Nothing could be decided at {total}, so none is filtered."
    verb = "is a systematic error" if sites["filtered"] == 1 else "are systematic errors"
    real = f"{sites['real']:,} {'looks' if sites['real'] == 1 else 'look'} real"
    undecided = f", and {sites['undecided']:,} can't be decided" if sites["undecided"] else ""
    return f"{sites['filtered']:,} of {total} {verb}; {real}{undecided}."


def _details(classifier: Classifier, statistics: RunStatistics) -> Iterator[str]:
    if errors := statistics.verdicts[Verdict.ERROR]:
        ((motif, count),) = statistics.motifs.most_common(1)
        if count >= max(errors / 5, 3):
            misreading = f"{motif[:3]} as {motif[:2]}{motif[-1]}"
            yield f"At {count / errors:.0%} of the errors, the instrument reads {misreading}."
        yield (
            f"At {statistics.low_quality_errors / errors:.0%} of the errors, the wrong calls "
            f"average below Q{GOOD_QUALITY}."
        )
    reasons = [
        f"{n:,} {text}" for reason, text in _REASONS.items() if (n := statistics.verdicts[reason])
    ]
    if reasons:
        yield f"Undecided alleles, which are not filtered: {'; '.join(reasons)}."
    if unjudged := statistics.sites["not_judged"]:
        yield f"{counted(unjudged, 'record')} without a substitution passed through."
    if lacking := classifier.query_maker.off_reference:
        yield f"The reference lacks the contigs of {counted(lacking, 'site')}."
    if classifier.sites.layout in _COUNTING and statistics.sites.total():
        yield _COUNTING[classifier.sites.layout]


def _training_result(training: Training) -> str:
    labels = (
        f"Overlapping mates labelled {counted(training.variants, 'variant')} and "
        f"{counted(training.errors, 'error')}"
    )
    if not training.trained or not training.bundled:
        return f"{labels}, too few to learn from, so the bundled model stays."
    outcome = (
        "the trained model is used"
        if training.is_adopted
        else "training gains nothing overall, so the bundled model stays"
    )
    return (
        f"{labels}. Cross-validated accuracy is {training.trained.accuracy:.1%} after training "
        f"and {training.bundled.accuracy:.1%} before; {outcome}."
    )


def _summary(
    classifier: Classifier, statistics: RunStatistics, training: Training | None
) -> dict[str, Any]:
    judge, reads = classifier.judge, classifier.read_counts
    summary = {
        "sites": statistics.sites.total(),
        **{
            f"sites_{k}": statistics.sites[k]
            for k in ("filtered", "real", "undecided", "not_judged")
        },
        "sites_off_reference": classifier.query_maker.off_reference,
        "sites_format": classifier.sites.layout,
        "alleles": {verdict.name.lower(): statistics.verdicts[verdict] for verdict in Verdict},
        "error_motifs": dict(statistics.motifs.most_common(10)),
        "errors_below_q20": statistics.low_quality_errors,
        "mean_depth": judge.mean_depth,
        "features": judge.model.feature_set.name,
        "threshold": judge.threshold,
        "reads_used": reads["used"],
        "reads_skipped": {reason: n for reason, n in reads.items() if reason != "used"},
    }
    if training:
        summary["training"] = training.summary()
    if training and training.paper_evaluation:
        summary["half_splits"] = [
            {"depth": depth, "all_features": every.mean(), "direction_alone": direction.mean()}
            for depth, (every, direction) in training.paper_evaluation.accuracies.items()
        ]
    return summary


def _metrics(statistics: RunStatistics) -> list[Metric]:
    sites = statistics.sites
    judged = sites.total() - sites["not_judged"]
    share = 100 * sites["filtered"] / judged if judged else None
    return [
        Metric("sites_judged", "Sites", "Sites with a substitution to judge", judged),
        Metric(
            "sites_filtered", "Errors", "Sites filtered as systematic errors", sites["filtered"]
        ),
        Metric("percent_filtered", "% errors", "Share of the sites filtered", share, "{:.1f}", "%"),
        Metric(
            "sites_undecided", "Undecided", "Sites that the reads can't decide", sites["undecided"]
        ),
    ]
