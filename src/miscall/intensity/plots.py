"""The pictures in intensity-correct's report."""

import numpy as np

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import ReadStructure, Segment
from miscall.intensity.correct import TileFit
from miscall.intensity.findings import ClusterSample
from miscall.intensity.phasing import step_shares
from miscall.report.figures import BASE_COLOURS, BLUE, GREEN, GREY, ORANGE, new_figure
from miscall.report.findings import Plot

_POINTS = 3000


def channel_pairs(example: ClusterSample, read: Segment) -> Plot:
    figure = new_figure(9, 4.8)
    width = int(np.clip(_POINTS // example.before.shape[2], 1, max(len(read) // 3, 1)))
    panels = [(start, pair) for start in (read.start, read.stop - width) for pair in (0, 2)]
    rows = (("before", example.before, GREY), ("after", example.after, BLUE))
    for row, (state, signal, colour) in zip(figure.subplots(2, 4), rows, strict=True):
        for axes, (start, pair) in zip(row, panels, strict=True):
            x, y = (signal[start : start + width, channel].ravel() for channel in (pair, pair + 1))
            axes.plot(x, y, ".", color=colour, markersize=1.5 if len(x) > 500 else 4, alpha=0.6)
            low, high = np.quantile([x, y], [0.002, 0.998])
            limits = (low - 0.05 * (high - low) - 1, high + 0.05 * (high - low) + 1)
            cycles = f"cycles {start + 1}–{start + width}" if width > 1 else f"cycle {start + 1}"
            axes.set(xlim=limits, ylim=limits, xlabel=BASES[pair], ylabel=BASES[pair + 1])
            axes.set_title(f"{cycles}, {state}", fontsize=9)
    caption = f"A point for each cluster ({example.name}). Corrected arms lie along the axes."
    return Plot("Channel pairs before and after", caption, figure)


def percentiles(example: ClusterSample) -> Plot:
    figure = new_figure(9)
    cycles = np.arange(1, len(example.before) + 1)
    states = (("Before", example.before), ("After", example.after))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (title, signal) in zip(panels, states, strict=True):
        for base, values in zip(BASES, np.percentile(signal, 95, axis=2).T, strict=True):
            axes.plot(cycles, values, color=BASE_COLOURS[base], label=base)
        axes.set(title=title, xlabel="Cycle")
        axes.locator_params(axis="x", integer=True)
    panels[0].set(ylabel="95th percentile", ylim=(0, None))
    panels[1].legend(ncols=4, loc="lower right")
    caption = f"Decay lowers the raw channels, and leftover dye holds T up ({example.name})."
    return Plot("Signal by cycle", caption, figure)


def phasing(fit: TileFit, structure: ReadStructure) -> Plot:
    figure = new_figure(9)
    axes = figure.subplots()
    labels = (("behind", ORANGE, "-"), ("in phase", BLUE, "-"), ("ahead", GREEN, "--"))
    for read, chemistry in zip(structure.segments, fit.reads, strict=True):
        if chemistry:
            shares = step_shares(len(read), chemistry.rates)
            for share, (label, colour, line) in zip(shares, labels, strict=True):
                cycles = np.arange(read.start, read.stop) + 1
                axes.plot(cycles, 100 * share, line, color=colour, label=label)
    axes.set(xlabel="Cycle", ylabel="Strands (%)", ylim=(0, 102))
    axes.locator_params(axis="x", integer=True)
    if axes.lines:
        axes.legend(handles=list(axes.lines)[:3], loc="center left")
    caption = f"From the fitted rates (lane {fit.lane}, tile {fit.tile}). Each read starts anew."
    return Plot("Phasing", caption, figure)


def brightness(fit: TileFit) -> Plot:
    assert fit.brightness
    figure = new_figure(9, 3.8)
    panels = figure.subplots(1, 2)
    states = (("Before", fit.brightness.before), ("After", fit.brightness.after))
    for axes, (title, grid) in zip(panels, states, strict=True):
        relative = np.ma.masked_invalid(grid.T)
        image = axes.imshow(relative / relative.mean(), cmap="PuOr_r", vmin=0.6, vmax=1.4)
        axes.set(title=title, xticks=[], yticks=[], xlabel="x", ylabel="y")
    figure.colorbar(image, ax=panels, label="Brightness ÷ the tile's mean")
    caption = f"The brightest channel, averaged over cycles (lane {fit.lane}, tile {fit.tile})."
    return Plot("Brightness over the tile", caption, figure)
