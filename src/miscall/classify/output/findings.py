"""Say what a run found: the closing message, the summary, and the parts of the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from miscall.classify.classifier import Classifier
from miscall.classify.judging.decisions import FILTER, NOISE_FILTER, NORMAL_FILTER
from miscall.classify.model import Model
from miscall.classify.output import profiles
from miscall.classify.output.explanation import REASONS, Explained
from miscall.classify.output.statistics import RunStatistics
from miscall.classify.verdicts import CAUSES, Verdict
from miscall.report.findings import Findings, Metric, Plot, Table, counted, percent

if TYPE_CHECKING:
    from miscall.syscall.training import Training

_COUNTING = {
    "bed": "The sites were read as BED, which counts from 0.",
    "ranges": "The sites were read with a start and an end that count from 1.",
    "positions": "The sites were read as positions that count from 1.",
    "positions0": "The sites were read as positions that count from 0.",
}
_COLUMNS = ("Site", "Change", "Verdict", "Posterior", "Fraction", "Limit", "Evidence")
_FEWEST_FOR_A_PATTERN = 10  # three alleles share one of 192 motifs too easily
_MUCH = 0.05  # of a list; a good caller's germline list has fewer false variants


def describe(
    sample: str,
    classifier: Classifier,
    statistics: RunStatistics,
    training: Training | None,
    *,
    drops: bool,
) -> Findings:
    def plots() -> Iterator[Plot]:
        from miscall.classify.output.plots import draw_plots

        yield from draw_plots(_bars(statistics), statistics.explained(), learned)
        if training:
            from miscall.syscall import plots as paper  # which loads SciPy

            yield from paper.draw_plots(training.evaluation)

    def long_tables() -> Iterator[Table]:
        yield _allele_table(statistics, has_samples=len(classifier.samples) > 1)

    learned = classifier.profiles if statistics.sites.total() else {}
    details = [
        *_advice(classifier, statistics, drops=drops),
        *_alleles_in_words(statistics),
        *_model_in_words(classifier),
        *profiles.sentences(learned),
        *_list_in_words(classifier, statistics),
        *([_training_result(training)] if training else []),
    ]
    headline = _headline(classifier, statistics)
    if statistics.verdicts.total() == statistics.sites.total() == 1:
        (allele,) = statistics.explained()
        headline = f"{allele.place} {allele.change}, {allele.outcome}. {allele.sentence()}"
        details = [*_limit_in_words(allele), *_model_in_words(classifier)]
        details += profiles.sentences(learned)
    metrics = _metrics(statistics)
    by_sample = {name: profiles.metrics(profile) for name, profile in classifier.profiles.items()}
    if len(by_sample) == 1:
        metrics += by_sample.popitem()[1]
    elif by_sample:
        by_sample[sample] = [*metrics, *by_sample.get(sample, ())]
    summary = _summary(classifier, statistics, training)
    tables = [profiles.table(learned)]
    return Findings(
        sample, headline, details, summary, metrics, tables, plots, by_sample or None, long_tables
    )


def _headline(classifier: Classifier, statistics: RunStatistics) -> str:
    sites = statistics.sites
    noun = "candidate site" if classifier.sites.layout == "candidates" else "site"
    total = counted(sites.total(), noun)
    if not sites.total():
        return f"No {noun}s to judge."
    if not sites["filtered"] and not sites["real"] and not sites["in_normal"]:
        return f"Nothing could be decided at {total}, so none is an error."
    parts = [f"{sites['in_normal']:,} in the normal"] * bool(classifier.normal)
    parts += [f"{sites['real']:,} real"]
    parts += [f"{sites['undecided']:,} undecided"] * bool(sites["undecided"])
    verb = "is an error" if 1 in (sites["filtered"], sites.total()) else "are errors"
    return f"{sites['filtered']:,} of {total} {verb}; {', '.join(parts)}."


def _advice(classifier: Classifier, statistics: RunStatistics, *, drops: bool) -> Iterator[str]:
    sites, fdr = statistics.sites, classifier.judge.fdr
    judged, noisy = sites.total() - sites["not_judged"], statistics.verdicts[Verdict.WITHIN_NOISE]
    noisy += statistics.possible_causes.total()
    if sites["filtered"] + sites["in_normal"] > _MUCH * judged:
        yield "The list needed cleaning." if drops else "The list needs cleaning before you use it."
    elif sites["filtered"] + noisy > _MUCH * judged:
        yield "Use the list with care: part of it can't be told from the run's noise."
    elif sites["undecided"] > sites["real"]:
        yield "These reads can't decide most of the list, so confirm what matters to you elsewhere."
    elif sites["real"]:
        yield "The list is in good shape, so you can go on: errors and noise explain little of it."
    marks = [FILTER] * bool(sites["filtered"]) + [NORMAL_FILTER] * bool(sites["in_normal"])
    if marks and drops:
        yield f"The sites that earned {' or '.join(marks)} were left out."
    elif marks:
        yield f"Sites are marked {' or '.join(marks)}, and removed only with --drop-filtered."
    if fdr is not None:
        if weak := statistics.sites_within_noise:
            fate = "left out" if drops else f"marked {NOISE_FILTER}"
            yield f"At a false discovery rate of {fdr:g}, a further {weak:,} are {fate}."
    elif noisy > _MUCH * judged:
        yield "To mark the alleles that can't be told from noise as well, add --fdr 0.05."


def _limit_in_words(allele: Explained) -> Iterator[str]:
    if allele.verdict not in (Verdict.REAL, Verdict.NO_ALT_CALLS) and allele.row["limit"] > 0:
        yield f"A variant would have been seen here at {percent(allele.row['limit'])} or more."


def _alleles_in_words(statistics: RunStatistics) -> Iterator[str]:
    """A site may list several alleles, so these counts can differ from the headline's."""
    alleles = counted(statistics.verdicts.total(), "allele")
    if statistics.causes:
        causes = "; ".join(f"{n:,} {CAUSES[at].words}" for at, n in statistics.causes.most_common())
        yield f"Errors, among the {alleles} at these sites: {causes}."
    for motif, count in statistics.motifs.most_common(1):
        if count >= max(statistics.motifs.total() / 5, _FEWEST_FOR_A_PATTERN):
            yield (
                f"In {count:,} of the {statistics.motifs.total():,} substitutions that the "
                f"instrument made, it reads {motif[:3]} as {motif[:2]}{motif[-1]}."
            )
    for change, count in statistics.damage.most_common(1):
        if count >= max(statistics.damage.total() / 2, _FEWEST_FOR_A_PATTERN):
            total = statistics.damage.total()
            yield f"Of the {total:,} damaged alleles, {count:,} are {change} on their own strand."
    reasons = [f"{n:,} {text}" for its, text in REASONS.items() if (n := statistics.verdicts[its])]
    reasons += [
        f"{n:,} perhaps {CAUSES[at].words}" for at, n in statistics.possible_causes.most_common()
    ]
    if reasons:
        yield f"Undecided, among the {alleles}: {'; '.join(reasons)}."


def _model_in_words(classifier: Classifier) -> Iterator[str]:
    if classifier.tagged_molecules:
        yield "UMIs were used: the reads of one family count as one molecule."
    columns = {library.column for library in classifier.samples}
    if classifier.sites.normal_columns and len(columns) < len(classifier.samples):
        yield (
            "The VCF doesn't say which sample of the reads is the tumour, so each allele got its "
            "best verdict among them. Name the tumour with --sample."
        )
    model = classifier.judge.model
    if isinstance(model, Model) and model.profiles:
        yield "The depth, damage and limits of the run are those that --model saved."
    if isinstance(model, Model) and model.regression and not model.profiles:
        yield (
            "--model is of format version 1. Only its choice of the default method is still used: "
            "the run's profile was learned from these reads, in place of its regression."
        )


def _bars(statistics: RunStatistics) -> list[tuple[str, str, int]]:
    verdicts = statistics.verdicts
    bars = [("undecided", its.name.lower(), verdicts[its]) for its in REASONS]
    bars += [("undecided", CAUSES[at].reason, n) for at, n in statistics.possible_causes.items()]
    bars += [("error", CAUSES[at].name, n) for at, n in statistics.causes.items()]
    bars += [("error", "in_normal", verdicts[Verdict.IN_NORMAL])]
    bars = sorted((bar for bar in bars if bar[2]), key=lambda bar: (bar[0] == "error", -bar[2]))
    return [("real", "real", verdicts[Verdict.REAL]), *bars]


def _allele_table(statistics: RunStatistics, *, has_samples: bool) -> Table:
    def cells(allele: Explained) -> Sequence[object]:
        row = allele.row
        posterior, fraction, limit = row[["posterior", "fraction", "limit"]].tolist()
        return (
            *(allele.place, allele.change, allele.outcome),
            f"{posterior:.3f}" if posterior == posterior and allele.stored else None,
            *(percent(x) if x == x and row["is_covered"] else None for x in (fraction, limit)),
            allele.sentence(),
            *[allele.sample] * has_samples,
        )

    alleles = statistics.explained()
    caption = "Limit is the least fraction at which the allele would be real nine times in ten."
    if left_out := statistics.verdicts.total() - len(alleles):
        caption += (
            f" {counted(left_out, 'allele')} are left out, the real ones and the list's last first."
            " Ask about any of them with --site."
        )
    columns = (*_COLUMNS, *["Sample"] * has_samples)
    return Table("The alleles", columns, list(map(cells, alleles)), caption, searchable=True)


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
            for k in ("filtered", "in_normal", "real", "undecided", "not_judged")
        },
        "sites_within_noise": statistics.sites_within_noise,
        "sites_off_reference": classifier.listed.off_reference,
        "sites_format": classifier.sites.layout,
        "alleles": {
            **{
                its.name.lower(): statistics.verdicts[its]
                for its in Verdict
                if its is not Verdict.POSSIBLE_CAUSE
            },
            **{cause.reason: statistics.possible_causes[at] for at, cause in enumerate(CAUSES)},
        },
        "causes": {cause.name: statistics.causes[at] for at, cause in enumerate(CAUSES)},
        "damage": dict(statistics.damage.most_common()),
        "error_motifs": dict(statistics.motifs.most_common(10)),
        "errors_below_q20": statistics.low_quality_errors,
        "mean_depth": classifier.mean_depth,
        "features": "paper" if judge.is_paper else "default",
        "threshold": judge.threshold,
        "fdr": judge.fdr,
        "reads_used": reads["used"],
        "reads_skipped": {reason: n for reason, n in reads.items() if reason != "used"},
        "umis": classifier.tagged_molecules > 0,
        "profiles": {name: profiles.summarise(its) for name, its in classifier.profiles.items()},
    }
    if training:
        summary["training"] = training.summary()
        summary["half_splits"] = [
            {"depth": depth, "all_features": every.mean(), "direction_alone": direction.mean()}
            for depth, (every, direction) in training.evaluation.accuracies.items()
        ]
    return summary


def _metrics(statistics: RunStatistics) -> list[Metric]:
    sites = statistics.sites
    judged = sites.total() - sites["not_judged"]
    share = 100 * sites["filtered"] / judged if judged else None
    return [
        Metric("sites_judged", "Sites", "Sites with an allele to judge", judged, hidden=True),
        Metric("sites_filtered", "Errors", "Sites filtered as errors", sites["filtered"]),
        Metric("percent_filtered", "% errors", "Share of the sites filtered", share, "{:.1f}", "%"),
        Metric(
            "sites_undecided",
            "Undecided",
            "Sites that the reads can't decide",
            sites["undecided"],
            hidden=True,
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
                f"errors_{cause.name}",
                cause.name.capitalize().replace("_", " "),
                f"Alleles {cause.words}",
                statistics.causes[at],
                hidden=True,
            )
            for at, cause in enumerate(CAUSES)
        ),
    ]
