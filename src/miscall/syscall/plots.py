"""Figures 6 and 8 of the paper, for a run's own labelled sites."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from miscall.report.figures import BLUE, RED, new_figure
from miscall.report.findings import Plot
from miscall.syscall.evaluation import Evaluation

_WIDTH = 4.6  # inches, at which a phone shows the labels at nearly their size


def draw_plots(evaluation: Evaluation) -> Iterator[Plot]:
    if evaluation.accuracies:
        yield Plot(
            "Accuracy at each depth",
            "The share of sites classified rightly in each of 100 random half splits of the sites "
            "labelled by overlapping mates, as in Figure 6 of the SysCall paper.",
            half_split_figure(evaluation),
        )
    if len(evaluation.error_t) + len(evaluation.variant_t):
        yield Plot(
            "Quality at the site against the next cycle",
            "Further left, a site's quality dips more against the next cycle's. This is the paired "
            "t statistic of the labelled sites, as in Figure 8 of the SysCall paper.",
            t_figure(evaluation),
        )


def half_split_figure(evaluation: Evaluation) -> Figure:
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


def t_figure(evaluation: Evaluation) -> Figure:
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
