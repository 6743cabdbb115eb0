"""The pictures in svm-basecall's report, drawn from its summary."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from miscall.report.figures import BASE_COLOURS, BLUE, GREY, ORANGE, new_figure
from miscall.report.findings import Plot

_WIDTH = 4.6  # inches; on a phone the labels are then about as large as the text


def all_plots(summary: dict[str, Any]) -> Iterator[Plot]:
    if summary["reads"]:
        figure = new_figure(_WIDTH)
        _by_cycle(figure.subplots(), summary["mean_quality_by_cycle"], "Mean quality")
        caption = (
            "Over all reads. A slow fall is normal, and a sudden dip is a fault in that cycle."
        )
        yield Plot("Quality by cycle", caption, figure)
    if held_out := summary["held_out"]:
        yield _errors(held_out)
        yield _honesty(held_out["by_quality"])
        yield _composition(held_out["composition_by_cycle"])
        if "by_entropy_rank" in held_out:
            yield _ranks(held_out["by_entropy_rank"])


def _by_cycle(axes: Axes, mates: Sequence[Any], label: str) -> None:
    for number, (values, colour) in enumerate(zip(mates, (BLUE, ORANGE), strict=False), 1):
        axes.plot(np.arange(len(values)) + 1, values, color=colour, label=f"read {number}")
    axes.set(xlabel="Cycle", ylabel=label, ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    if len(mates) > 1:
        axes.legend()


def _errors(held_out: dict[str, Any]) -> Plot:
    figure = new_figure(_WIDTH, 5.4)
    upper, lower = figure.subplots(2)
    _by_cycle(upper, [100 * rates for rates in held_out["error_by_cycle"]], "Wrong bases (%)")
    rates = held_out["error_by_substitution"]
    colours = [BASE_COLOURS[change[-1]] for change in rates]
    lower.bar(list(rates), [100 * (rate or 0) for rate in rates.values()], color=colours)
    lower.set(xlabel="True base > called base", ylabel="Share of the true base (%)")
    lower.tick_params(axis="x", rotation=90)
    return Plot("Errors by cycle and by base", "In test reads that fit the reference.", figure)


def _honesty(rows: Sequence[dict[str, Any]]) -> Plot:
    figure = new_figure(_WIDTH, 5.4)
    upper, lower = figure.subplots(2)
    points = [(row["stated"], row["observed"]) for row in rows if row["observed"] is not None]
    top = max((row["stated"] for row in rows), default=40) + 3
    upper.plot([0, top], [0, top], color=GREY, linewidth=1)
    upper.plot(*np.reshape(points, (-1, 2)).T, "o", color=BLUE, markersize=4)
    upper.set(xlabel="Stated quality", ylabel="Observed quality")
    lower.bar([row["stated"] for row in rows], [row["calls"] for row in rows], color=BLUE, log=True)
    lower.set(xlabel="Stated quality", ylabel="Bases")
    caption = "Honest qualities lie on the line. Levels with too few errors to judge have no point."
    return Plot("Stated against observed quality", caption, figure)


def _composition(mates: Sequence[dict[str, Any]]) -> Plot:
    figure = new_figure(_WIDTH, 2.8 * len(mates))
    panels = figure.subplots(len(mates), sharey=True, squeeze=False)[:, 0]
    for number, (axes, shares) in enumerate(zip(panels, mates, strict=True), 1):
        for base, values in shares.items():
            cycles = np.arange(len(values)) + 1
            axes.plot(cycles, 100 * values, color=BASE_COLOURS[base], label=base)
        axes.set(xlabel=f"Cycle of read {number}", ylabel="Bases (%)")
    panels[0].set(ylim=(0, None))
    panels[0].legend(ncols=4, loc="lower left")
    caption = "A drift toward one base shows a biased caller."
    return Plot("Base composition by cycle", caption, figure)


def _ranks(rows: Sequence[dict[str, int]]) -> Plot:
    figure = new_figure(_WIDTH)
    axes = figure.subplots()
    reads = np.cumsum([0, *(row["reads"] for row in rows)])
    lines = (("mapped", "mapped", BLUE), ("matching", "exact match with IUPAC codes", ORANGE))
    for key, label, colour in lines:
        axes.plot(reads, np.cumsum([0, *(row[key] for row in rows)]), color=colour, label=label)
    axes.set(xlabel="Reads, from most to least certain", ylabel="Reads so far")
    axes.legend()
    return Plot("Mapped reads by certainty", "The curves flatten where bad reads begin.", figure)
