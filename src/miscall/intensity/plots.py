"""The pictures in intensity-correct's report."""

from collections.abc import Iterator, Sequence

import numpy as np

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import Segment
from miscall.intensity.correct import ClusterSample, TileFit
from miscall.intensity.phasing import step_shares
from miscall.report.figures import BASE_COLOURS, BLUE, GREEN, GREY, ORANGE, new_figure
from miscall.report.findings import Plot

_POINTS = 2000  # more would hide each other
_WIDTH = 4.6  # inches; on a phone the labels are then about as large as the text


def all_plots(fits: Sequence[TileFit], shown: ClusterSample | None) -> Iterator[Plot]:
    if shown:
        yield channel_pairs(shown, fits[0].structure.mates[0])
        yield percentiles(shown)
        yield phasing(fits[0])
    if fit := next((fit for fit in fits if fit.brightness), None):
        yield brightness(fit)


def channel_pairs(example: ClusterSample, read: Segment) -> Plot:
    figure = new_figure(_WIDTH, 8.4)
    width = int(np.clip(_POINTS // example.before.shape[2], 1, max(len(read) // 3, 1)))
    panels = [(start, pair) for start in (read.start, read.stop - width) for pair in (0, 2)]
    rows = (("before", example.before, GREY), ("after", example.after, BLUE))
    for row, (state, signal, colour) in zip(figure.subplots(4, 2).T, rows, strict=True):
        for axes, (start, pair) in zip(row, panels, strict=True):
            x, y = (signal[start : start + width, channel].ravel() for channel in (pair, pair + 1))
            axes.plot(x, y, ".", color=colour, markersize=1.5 if len(x) > 500 else 4, alpha=0.6)
            low, high = np.quantile([x, y], [0.002, 0.998])
            limits = (low - 0.05 * (high - low) - 1, high + 0.05 * (high - low) + 1)
            cycles = f"cycles {start + 1}–{start + width}" if width > 1 else f"cycle {start + 1}"
            axes.set(xlabel=f"Channel {BASES[pair]}", ylabel=f"Channel {BASES[pair + 1]}")
            axes.set(xlim=limits, ylim=limits)
            axes.locator_params(nbins=3)
            axes.set_title(f"{cycles}, {state}", fontsize=9)
    caption = (
        f"A point for each cluster ({example.name}). After a good correction the points lie along "
        "the two axes, one line for each base."
    )
    return Plot("The dyes before and after", caption, figure)


def percentiles(example: ClusterSample) -> Plot:
    figure = new_figure(_WIDTH, 4.6)
    cycles = np.arange(1, len(example.before) + 1)
    states = (("Before", example.before), ("After", example.after))
    panels = figure.subplots(2, sharex=True, sharey=True)
    for axes, (title, signal) in zip(panels, states, strict=True):
        for base, values in zip(BASES, np.percentile(signal, 95, axis=2).T, strict=True):
            axes.plot(cycles, values, color=BASE_COLOURS[base], label=base)
        axes.set(title=title, ylabel="Light of bright clusters")
        axes.locator_params(axis="x", integer=True)
    panels[1].set(xlabel="Cycle", ylim=(0, None))
    panels[1].legend(ncols=4, loc="lower right")
    caption = (
        f"The signal fades, and leftover dye holds T up ({example.name}). After a good correction "
        "the lines are level. A sudden dip or step is a fault."
    )
    return Plot("Signal by cycle", caption, figure)


def phasing(fit: TileFit) -> Plot:
    figure = new_figure(_WIDTH)
    axes = figure.subplots()
    labels = (("behind", ORANGE, "-"), ("in step", BLUE, "-"), ("ahead", GREEN, "--"))
    for read, chemistry in zip(fit.structure.segments, fit.reads, strict=True):
        if chemistry:
            shares = step_shares(len(read), chemistry.rates)
            for share, (label, colour, line) in zip(shares, labels, strict=True):
                cycles = np.arange(read.start, read.stop) + 1
                axes.plot(cycles, 100 * share, line, color=colour, label=label)
    axes.set(xlabel="Cycle", ylabel="Strands (%)", ylim=(0, 102))
    axes.locator_params(axis="x", integer=True)
    if axes.lines:
        axes.legend(handles=list(axes.lines)[:3], loc="center left")
    caption = (
        f"The fewer are in step, the more bases blur together (lane {fit.lane}, tile {fit.tile})."
    )
    return Plot("Strands in step", caption, figure)


def brightness(fit: TileFit) -> Plot:
    assert fit.brightness
    figure = new_figure(_WIDTH, 3.5)
    panels = figure.subplots(1, 2)
    states = (("Before", fit.brightness.before), ("After", fit.brightness.after))
    for axes, (title, grid) in zip(panels, states, strict=True):
        relative = np.ma.masked_invalid(grid.T)
        image = axes.imshow(relative / relative.mean(), cmap="PuOr_r", vmin=0.6, vmax=1.4)
        axes.set(title=title, xticks=[], yticks=[], xlabel="x", ylabel="y")
    figure.colorbar(image, ax=panels, location="bottom", label="Brightness ÷ the tile's mean")
    caption = f"After a good correction the tile is even (lane {fit.lane}, tile {fit.tile})."
    return Plot("Brightness over the tile", caption, figure)
