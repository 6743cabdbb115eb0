"""The pictures of the report, narrow enough to be read on a phone."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray

from miscall.recalibrate.assessment import CONTEXTS, MIN_ERRORS, Assessment, Floats
from miscall.report.figures import BLUE, GREY, ORANGE, new_figure
from miscall.report.findings import Plot

_WIDTH = 4.4  # inches; the labels keep their size on a screen 375 pixels wide
_SIDES = {"before": ORANGE, "after": BLUE}


def draw(held_out: Assessment | None, changes: NDArray[np.int64] | None) -> Iterator[Plot]:
    if held_out and held_out.before.errors.any():
        yield Plot(
            "Stated against observed quality",
            "Honest qualities lie on the diagonal, and those below it promise too much. Larger "
            f"dots hold more base calls, and qualities with under {MIN_ERRORS} errors are left "
            "out. Here and in the next two plots, the model is tested on sites that it did not "
            "learn from, and error sites are not yet lowered.",
            _calibration(held_out),
        )
        yield Plot(
            "Errors by cycle",
            "The dots are the wrong base calls seen, as a share of all in that cycle. The lines "
            "are what the qualities predict, so the blue one should run through the dots.",
            _by_cycle(held_out.by_cycle),
        )
        yield Plot(
            "Errors by context",
            "The same for each called base and the two before it. A T that is read as G after GG "
            "counts under GGG.",
            _by_context(held_out.by_context),
        )
    if changes is not None and changes.any():
        yield Plot("Qualities read and written", "All base calls of this run.", _histogram(changes))


def _calibration(held_out: Assessment) -> Figure:
    figure = new_figure(_WIDTH, 4.2)
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
    for side, (name, colour) in zip((held_out.before, held_out.after), _SIDES.items(), strict=True):
        areas = 8 + 400 * side.calls[side.measured] / side.calls.sum()
        axes.scatter(side.measured, side.observed, areas, colour, alpha=0.75, linewidths=0)
        axes.scatter([], [], 40, colour, label=name)
    top = max(*axes.get_xlim(), *axes.get_ylim()) + 2
    axes.set(xlabel="stated quality", ylabel="observed quality", xlim=(0, top), ylim=(0, top))
    axes.legend(loc="upper left")
    return figure


def _by_cycle(profile: Floats) -> Figure:
    mates = np.flatnonzero(profile[..., 0].any(axis=0))
    figure = new_figure(_WIDTH, 0.8 + 1.9 * len(mates))
    panels = figure.subplots(len(mates), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, mate in zip(panels, mates, strict=True):
        _rates(axes, np.arange(len(profile)) + 1, profile[:, mate], "-")
        axes.set_title(f"Read {mate + 1}")
    panels[-1].set_xlabel("cycle")
    _label(panels[0])
    return figure


def _by_context(profile: Floats) -> Figure:
    figure = new_figure(_WIDTH, 6)
    panels = figure.subplots(4, sharex=True, sharey=True)
    for base, axes in enumerate(panels):
        _rates(axes, np.arange(16), profile[base::4], "_")
        axes.set_title(f"Called as {CONTEXTS[base][-1]}")
    panels[-1].set_xticks(range(16), [context[:2] for context in CONTEXTS[::4]], family="monospace")
    panels[-1].set_xlabel("the two bases before")
    _label(panels[0])
    return figure


def _rates(axes: Axes, places: NDArray[np.intp], profile: Floats, style: str) -> None:
    calls, *counts = profile.T
    seen, *predicted = (100 * count / np.where(count > 0, calls, np.nan) for count in counts)
    axes.plot(places, seen, ".", color="black", markersize=3, label="seen", zorder=3)
    for rates, (name, colour) in zip(predicted, _SIDES.items(), strict=True):
        axes.plot(places, rates, style, color=colour, markeredgewidth=2, markersize=11, label=name)


def _label(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.figure.supylabel("wrong base calls (%)", size="medium")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_minor_formatter("")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _histogram(changes: NDArray[np.int64]) -> Figure:
    figure = new_figure(_WIDTH, 2.6)
    axes = figure.subplots()
    for axis, shift, (name, colour) in zip((1, 0), (-0.2, 0.2), _SIDES.items(), strict=True):
        shares = np.trim_zeros(100 * changes.sum(axis=axis) / changes.sum(), "b")
        axes.bar(np.arange(len(shares)) + shift, shares, 0.4, color=colour, label=name)
    axes.set(xlabel="quality", ylabel="base calls (%)")
    axes.legend()
    return figure
