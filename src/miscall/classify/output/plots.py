"""The pictures of the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from miscall.classify.output.statistics import POSTERIOR_BINS, RunStatistics
from miscall.classify.verdicts import VERDICT_WORDS, Verdict
from miscall.report.figures import BLUE, GREY, RED, new_figure
from miscall.report.findings import Plot

if TYPE_CHECKING:
    from miscall.classify.training.evaluation import PaperEvaluation
    from miscall.classify.training.own_run import Training

_COLOURS = {"real": BLUE, "undecided": GREY, "error": RED}
_WIDTH = 4.6  # inches, at which a phone shows the labels at nearly their size


def draw_plots(
    statistics: RunStatistics, threshold: float, training: Training | None
) -> Iterator[Plot]:
    if statistics.posteriors:
        yield Plot(
            "What became of the alleles",
            "Errors are orange and named by their cause. Undecided alleles are grey, and stay in.",
            verdict_figure(statistics),
        )
        yield Plot(
            "What the reads show",
            "Each dot is an allele. A variant shows in both directions, near the diagonal, with "
            "base calls as good as the reference's. The instrument's errors lie along an axis or "
            "have poorer base calls.",
            evidence_figure(statistics),
        )
        yield Plot(
            "How sure the verdicts are",
            "Alleles left of the dashed line are errors, unless the reads can't decide.",
            posterior_figure(statistics, threshold),
        )
    evaluation = training and training.paper_evaluation
    if evaluation and evaluation.accuracies:
        yield Plot(
            "Accuracy at each depth",
            "The share of sites classified rightly in each of 100 random half splits of the sites "
            "labelled by overlapping mates, as in Figure 6 of the SysCall paper.",
            half_split_figure(evaluation),
        )
    if evaluation and len(evaluation.error_t) + len(evaluation.variant_t):
        yield Plot(
            "Quality at the site against the next cycle",
            "Further left, a site's quality dips more against the next cycle's. This is the paired "
            "t statistic of the labelled sites, as in Figure 8 of the SysCall paper.",
            t_figure(evaluation),
        )


def verdict_figure(statistics: RunStatistics) -> Figure:
    bars = [("real", statistics.verdicts[Verdict.REAL], BLUE)]
    bars += [
        (VERDICT_WORDS[verdict][1].replace("_", " "), count, GREY)
        for verdict, count in statistics.verdicts.most_common()
        if VERDICT_WORDS[verdict][0] == "undecided"
    ]
    bars += [(cause, count, RED) for cause, count in statistics.causes.most_common()]
    labels, counts, colours = zip(*reversed(bars), strict=True)
    figure = new_figure(_WIDTH, 0.7 + 0.25 * len(bars))
    axes = figure.subplots()
    axes.bar_label(axes.barh(labels, counts, color=colours), fmt="{:,.0f}", padding=3)
    axes.set(xlabel="alleles", xmargin=0.12)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def evidence_figure(statistics: RunStatistics) -> Figure:
    figure = new_figure(_WIDTH, 7)
    directions, qualities = figure.subplots(2, 1)
    for name, rows in statistics.examples().items():
        fractions = rows["calls"] / np.maximum(rows["depth"], 1)
        for axes, x, y in (
            (directions, *fractions.T),
            (qualities, rows["reference_quality"], rows["quality"]),
        ):
            axes.scatter(x, y, s=12, color=_COLOURS[name], alpha=0.55, linewidths=0, label=name)
    for axes, top in ((directions, 1), (qualities, 42)):
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.6, zorder=0)
    directions.set(xlabel="share of the forward reads", ylabel="share of the reverse reads")
    directions.xaxis.set_major_formatter(PercentFormatter(1))
    directions.yaxis.set_major_formatter(PercentFormatter(1))
    qualities.set(xlabel="mean quality of the reference base", ylabel="mean quality of the allele")
    figure.legend(
        *qualities.get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=2
    )
    return figure


def posterior_figure(statistics: RunStatistics, threshold: float) -> Figure:
    figure = new_figure(_WIDTH, 2.6)
    axes = figure.subplots()
    left, bottom = np.arange(POSTERIOR_BINS) / POSTERIOR_BINS, np.zeros(POSTERIOR_BINS)
    for name, colour in _COLOURS.items():
        counts = np.array([statistics.posteriors[name, number] for number in range(POSTERIOR_BINS)])
        axes.bar(left, counts, 1 / POSTERIOR_BINS, bottom, align="edge", color=colour, label=name)
        bottom += counts
    axes.axvline(threshold, color="black", linestyle="--", linewidth=0.8)
    axes.set(xlabel="probability of a variant rather than a known error", ylabel="alleles")
    axes.set(xlim=(0, 1), ylim=(0, 1.05 * bottom.max()))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def half_split_figure(evaluation: PaperEvaluation) -> Figure:
    figure = new_figure(_WIDTH)
    axes = figure.subplots()
    places = np.arange(len(evaluation.accuracies))
    for number, (label, colour) in enumerate(
        (("all six features", BLUE), ("direction alone", "white"))
    ):
        axes.boxplot(
            [pair[number] for pair in evaluation.accuracies.values()],
            positions=places + 0.3 * number - 0.15,
            widths=0.25,
            patch_artist=True,
            boxprops={"facecolor": colour},
            medianprops={"color": "black"},
            flierprops={"markersize": 2},
            label=label,
        )
    axes.set_xticks(places, [f"{depth}×" for depth in evaluation.accuracies])
    axes.set(xlabel="depth", ylabel="classified rightly")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def t_figure(evaluation: PaperEvaluation) -> Figure:
    figure = new_figure(_WIDTH)
    axes = figure.subplots()
    edges = np.linspace(-40, 20, 61).tolist()
    for values, label, colour in (
        (evaluation.variant_t, "variants", BLUE),
        (evaluation.error_t, "errors", RED),
    ):
        axes.hist(values.clip(edges[0], edges[-1]), edges, color=colour, alpha=0.6, label=label)
    axes.set(xlabel="paired t (the outer bars hold all values beyond them)", ylabel="sites")
    axes.legend()
    return figure
