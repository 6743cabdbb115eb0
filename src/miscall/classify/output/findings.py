"""Say what a run found: the closing message, the summary, and the parts of the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from miscall.classify.classifier import Classifier
from miscall.classify.judging.causes import CAUSES
from miscall.classify.model import PAPER
from miscall.classify.output.columns import FILTER, NOISE_FILTER
from miscall.classify.output.profiles import describe_profiles
from miscall.classify.output.statistics import RunStatistics
from miscall.classify.verdicts import Verdict
from miscall.report.findings import Findings, Metric, Plot, Table, counted

if TYPE_CHECKING:
    from miscall.classify.training.own_run import Training

_CAUSES = {
    "instrument": "misread by the instrument",
    "damage": "from damaged DNA",
    "slippage": "from slippage in a repeat",
    "hairpin": "from molecules that folded back on themselves",
    "alignment": "from read ends that were aligned wrongly",
    "primer": "from primers",
}
_REASONS = {
    Verdict.NO_COVERAGE: "without usable reads",
    Verdict.NO_ALT_CALLS: "that no read shows",
    Verdict.NOT_CARRIED: "that the reads' sample doesn't carry",
    Verdict.OTHER_SAMPLE: "that a sample without reads may carry",
    Verdict.WITHIN_NOISE: "that the run's noise would often give",
    Verdict.POSSIBLE_PRIMER: "that a primer may have brought in (--primers settles these)",
    Verdict.PARTLY_REAL: "that join a real base to an error",
    Verdict.SINGLE_CALL: "that a single read shows",
    Verdict.ONE_DIRECTION: "where the reads all run one way",
}
_COUNTING = {
    "bed": "The sites were read as BED, which counts from 0.",
    "ranges": "The sites were read with a start and an end that count from 1.",
    "positions": "The sites were read as positions that count from 1.",
    "positions0": "The sites were read as positions that count from 0.",
}
_TOP_COLUMNS = ("Site", "Change", "Cause", "Forward reads", "Reverse reads", "Mean quality")
_FEWEST_FOR_A_PATTERN = 10  # three alleles share one of 192 motifs too easily
_MUCH = 0.05  # of a list; a good caller's germline list has fewer false variants


def describe(
    sample: str, classifier: Classifier, statistics: RunStatistics, training: Training | None
) -> Findings:
    def plots() -> Iterator[Plot]:
        from miscall.classify.output.plots import draw_plots

        return draw_plots(statistics, classifier.judge.threshold, training)

    has_profiles = classifier.judge.model.feature_set is not PAPER and statistics.sites.total()
    names = classifier.reads.samples or [sample]
    profiles = describe_profiles(dict(zip(names, classifier.profiles, strict=True)))
    details = [
        *_advice(classifier, statistics),
        *_alleles_in_words(statistics),
        *(profiles.sentences if has_profiles else []),
        *_list_in_words(classifier, statistics),
        *([_training_result(training)] if training else []),
    ]
    return Findings(
        sample,
        _headline(classifier, statistics),
        details,
        _summary(classifier, statistics, training) | {"profiles": profiles.summary},
        [*_metrics(statistics), *profiles.metrics],
        [
            Table("The errors most like a variant", _TOP_COLUMNS, statistics.top_errors()),
            *([profiles.table] if has_profiles else []),
        ],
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
    verb = (
        "is a systematic error"
        if 1 in (sites["filtered"], sites.total())
        else "are systematic errors"
    )
    real = f"{sites['real']:,} {'looks' if sites['real'] == 1 else 'look'} real"
    undecided = f", and {sites['undecided']:,} can't be decided" if sites["undecided"] else ""
    return f"{sites['filtered']:,} of {total} {verb}; {real}{undecided}."


def _advice(classifier: Classifier, statistics: RunStatistics) -> Iterator[str]:
    sites, fdr = statistics.sites, classifier.judge.fdr
    judged, noisy = sites.total() - sites["not_judged"], statistics.verdicts[Verdict.WITHIN_NOISE]
    if not sites["filtered"] and not sites["real"] and not noisy:
        return
    if sites["filtered"] > _MUCH * judged:
        yield "The list needs cleaning before you use it."
    elif sites["filtered"] + noisy > _MUCH * judged:
        yield "Use the list with care: part of it can't be told from the run's noise."
    elif sites["undecided"] > sites["real"]:
        yield "These reads can't decide most of the list, so confirm what matters to you elsewhere."
    else:
        yield "The list is in good shape, so you can go on: errors and noise explain little of it."
    if sites["filtered"]:
        yield f"Errors are marked as {FILTER}, and removed only with --drop-filtered."
    if fdr is not None:
        yield (
            f"A further {counted(statistics.sites_within_noise, 'site')} would not stand at a "
            f"false discovery rate of {fdr:g}. They are marked {NOISE_FILTER}."
        )
    elif noisy > _MUCH * judged:
        yield "To mark the alleles that can't be told from noise as well, add --fdr 0.05."


def _alleles_in_words(statistics: RunStatistics) -> Iterator[str]:
    """A site may list several alleles, so these counts can differ from the headline's."""
    alleles = counted(statistics.verdicts.total(), "allele")
    if errors := statistics.causes.total():
        causes = "; ".join(f"{n:,} {_CAUSES[name]}" for name, n in statistics.causes.most_common())
        yield f"Errors, among the {alleles} at these sites: {errors:,} ({causes})."
    for motif, count in statistics.motifs.most_common(1):
        if count >= max(statistics.motifs.total() / 5, _FEWEST_FOR_A_PATTERN):
            yield (
                f"In {count:,} of the {statistics.motifs.total():,} substitutions that the "
                f"instrument made, it reads {motif[:3]} as {motif[:2]}{motif[-1]}."
            )
    for change, count in statistics.damage.most_common(1):
        if count >= max(statistics.damage.total() / 2, _FEWEST_FOR_A_PATTERN):
            yield f"Of the {statistics.damage.total():,} damaged alleles, {count:,} are {change}."
    reasons = [
        f"{n:,} {text}" for reason, text in _REASONS.items() if (n := statistics.verdicts[reason])
    ]
    if reasons:
        yield f"Undecided, among the {alleles}: {'; '.join(reasons)}."


def _list_in_words(classifier: Classifier, statistics: RunStatistics) -> Iterator[str]:
    if unjudged := statistics.sites["not_judged"]:
        yield f"{counted(unjudged, 'record')} had no allele that can be judged."
    if lacking := classifier.listed.off_reference:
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
    summary: dict[str, Any] = {
        "sites": statistics.sites.total(),
        **{
            f"sites_{k}": statistics.sites[k]
            for k in ("filtered", "real", "undecided", "not_judged")
        },
        "sites_within_noise": statistics.sites_within_noise,
        "sites_off_reference": classifier.listed.off_reference,
        "sites_format": classifier.sites.layout,
        "alleles": {verdict.name.lower(): statistics.verdicts[verdict] for verdict in Verdict},
        "causes": {cause: statistics.causes[cause] for cause in CAUSES},
        "damage": dict(statistics.damage.most_common()),
        "error_motifs": dict(statistics.motifs.most_common(10)),
        "errors_below_q20": statistics.low_quality_errors,
        "mean_depth": judge.mean_depth,
        "features": judge.model.feature_set.name,
        "threshold": judge.threshold,
        "fdr": judge.fdr,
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
        Metric("sites_judged", "Sites", "Sites with an allele to judge", judged, hidden=True),
        Metric(
            "sites_filtered", "Errors", "Sites filtered as systematic errors", sites["filtered"]
        ),
        Metric("percent_filtered", "% errors", "Share of the sites filtered", share, "{:.1f}", "%"),
        Metric(
            "sites_undecided", "Undecided", "Sites that the reads can't decide", sites["undecided"]
        ),
        Metric(
            "alleles_within_noise",
            "In noise",
            "Alleles that the run's noise would often give",
            statistics.verdicts[Verdict.WITHIN_NOISE],
            hidden=True,
        ),
        *(
            Metric(
                f"errors_{name}",
                name.capitalize(),
                f"Alleles {words}",
                statistics.causes[name],
                hidden=True,
            )
            for name, words in _CAUSES.items()
        ),
    ]
