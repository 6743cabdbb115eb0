"""The pictures of the report."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from miscall.recalibrate.assessment import CONTEXTS, MIN_ERRORS, Assessment, Floats
from miscall.report.figures import BLUE, GREY, ORANGE, new_figure
from miscall.report.findings import Plot

_SIDES = {"before": ORANGE, "after": BLUE}


def draw(held_out: Assessment | None, changes: NDArray[np.int64] | None) -> Iterator[Plot]:
    if held_out and held_out.before.errors.any():
        yield Plot(
            "Stated against observed quality",
            "Honest qualities lie on the diagonal; below it they promise too much. A dot's area "
            f"follows its calls. Values with under {MIN_ERRORS} errors are left out. Here and in "
            "the next two plots, each call of the model's data is scored by a fit that did not "
            "see its site.",
            _calibration(held_out),
        )
        yield Plot(
            "Errors by cycle",
            "The dots are the errors seen. The lines are those that the qualities predict.",
            _by_cycle(held_out.by_cycle),
        )
        yield Plot(
            "Errors by context",
            "The same for each called base, with the two calls before it: a T that is read as G "
            "after GG counts under GGG.",
            _by_context(held_out.by_context),
        )
    if changes is not None and changes.any():
        yield Plot("Qualities read and written", "All calls of this run.", _histogram(changes))


def _calibration(held_out: Assessment) -> Figure:
    figure = new_figure(height=3.8)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, side, (name, colour) in zip(
        panels, (held_out.before, held_out.after), _SIDES.items(), strict=True
    ):
        areas = 8 + 600 * side.calls[side.measured] / side.calls.sum()
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
        axes.scatter(side.measured, side.observed, areas, colour, alpha=0.75, linewidths=0)
        axes.set(title=name.capitalize(), xlabel="stated quality")
    top = max(*panels[0].get_xlim(), *panels[0].get_ylim()) + 2
    panels[0].set(ylabel="observed quality", xlim=(0, top), ylim=(0, top))
    return figure


def _by_cycle(profile: Floats) -> Figure:
    figure = new_figure()
    mates = np.flatnonzero(profile[..., 0].any(axis=0))
    panels = figure.subplots(1, len(mates), sharey=True, squeeze=False)[0]
    for axes, mate in zip(panels, mates, strict=True):
        _rates(axes, np.arange(len(profile)) + 1, profile[:, mate], "-")
        axes.set(title=f"Read {mate + 1}", xlabel="cycle")
    _label(panels[0])
    return figure


def _by_context(profile: Floats) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    order = sorted(range(len(CONTEXTS)), key=lambda index: CONTEXTS[index][::-1])
    _rates(axes, np.arange(len(order)), profile[order], "_")
    labels = [CONTEXTS[index] for index in order]
    axes.set_xticks(range(len(order)), labels, rotation=90, family="monospace", size=7)
    axes.margins(x=0.01)
    _label(axes)
    return figure


def _rates(axes: Axes, places: NDArray[np.intp], profile: Floats, style: str) -> None:
    calls, *counts = profile.T
    seen, *predicted = (100 * count / np.where(count > 0, calls, np.nan) for count in counts)
    axes.plot(places, seen, ".", color="black", markersize=3, label="seen", zorder=3)
    for rates, (name, colour) in zip(predicted, _SIDES.items(), strict=True):
        axes.plot(places, rates, style, color=colour, markeredgewidth=2, label=f"predicted {name}")


def _label(axes: Axes) -> None:
    axes.set(ylabel="wrong calls (%)", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _histogram(changes: NDArray[np.int64]) -> Figure:
    figure = new_figure(height=2.6)
    axes = figure.subplots()
    for axis, shift, (name, colour) in zip((1, 0), (-0.2, 0.2), _SIDES.items(), strict=True):
        shares = np.trim_zeros(100 * changes.sum(axis=axis) / changes.sum(), "b")
        axes.bar(np.arange(len(shares)) + shift, shares, 0.4, color=colour, label=name)
    axes.set(xlabel="quality", ylabel="calls (%)")
    axes.legend()
    return figure
