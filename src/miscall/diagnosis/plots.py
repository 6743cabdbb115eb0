"""The diagnosis in pictures. They are narrow, so that a phone shows their text at a fair size."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from miscall.diagnosis.flow_cell import place_of
from miscall.diagnosis.instrument import CONTEXT_NAMES
from miscall.diagnosis.problems import Problem
from miscall.formats.bases import BASES
from miscall.formats.read_names import Tile
from miscall.report.figures import BLUE, GREY, RED, new_figure
from miscall.report.findings import Plot
from miscall.stats import excess
from miscall.stats.excess import Counts

Drawing = Callable[[], Plot]

WIDTH = 4.4  # inches
AS_PERCENT = FuncFormatter(lambda rate, _: f"{100 * rate:.3g}%")
_LEAST_CALLS = 100  # a rate from fewer is noise, and would set the plot's scale
_LEAST_ERRORS = 10
_LEAST_RED = 0.003  # a lower rate is no trouble, however clean the rest of the run is


def new_axes(height: float = 2.6) -> tuple[Figure, Axes]:
    figure = new_figure(WIDTH, height)
    return figure, figure.subplots()


def worst_first(views: Mapping[str, Drawing], problems: Sequence[Problem]) -> list[Drawing]:
    """`views` are by `Problem.view`. The verdict's picture draws only the first."""
    order = dict.fromkeys([*(problem.view for problem in problems), *views])
    return [views[view] for view in order if view in views]


def _steady_rates(counts: Counts) -> excess.Floats:
    return np.where(counts.calls >= min(_LEAST_CALLS, counts.calls.max()), counts.rates, np.nan)


def flow_cell_map(tiles: Sequence[Tile], counts: Counts) -> Plot:
    """Each lane is a band, with a row of cells for each swath of each surface."""
    places = [place_of(tile) for tile in tiles]
    swaths = sorted({place[:3] for place in places})
    lanes = sorted({place.lane for place in places})
    line_of = {swath: at + lanes.index(swath[0]) for at, swath in enumerate(swaths)}
    first, last = min(p.row for p in places), max(p.row for p in places)
    grid = np.full((len(swaths) + len(lanes) - 1, last - first + 1), np.nan)
    mean = max(counts.errors.sum(), 1) / counts.calls.sum()
    # So that one poor read doesn't turn a tile with few reads red.
    rates = (counts.errors + _LEAST_ERRORS) / (counts.calls + _LEAST_ERRORS / mean)
    grid[[line_of[p[:3]] for p in places], [p.row - first for p in places]] = rates
    figure, axes = new_axes(min(1.5 + 0.11 * len(grid), 7))
    image = axes.imshow(
        grid,
        colormaps["YlOrRd"].with_extremes(bad="#e8ebee"),
        aspect="auto",
        interpolation="nearest",
        vmin=0,
        # A sound flow cell stays pale.
        vmax=max(4 * mean, _LEAST_RED),
        extent=(first - 0.5, last + 0.5, len(grid) - 0.5, -0.5),
    )
    if len(swaths) <= 12 and all(1000 < t.number < 10_000 and not t.is_mgi for t in tiles):
        labels = [f"lane {lane}, {surface}{swath}xx" for lane, surface, swath in swaths]
        axes.set_yticks(list(line_of.values()), labels)
    else:
        middles = [np.mean([at for s, at in line_of.items() if s[0] == lane]) for lane in lanes]
        axes.set_yticks(middles, [f"lane {lane}" for lane in lanes])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel("tile along the lane")
    bar = figure.colorbar(image, location="top", format=AS_PERCENT, extend="max", aspect=30)
    bar.set_label("wrong base calls")
    bar.locator = MaxNLocator(4)
    caption = (
        "Each cell is a tile, and each row a strip of tiles on one surface. Red marks a bad patch, "
        "such as a bubble. Tiles with few reads are drawn nearer the mean; grey ones have none."
    )
    return Plot("The flow cell", caption, figure)


def by_cycle(counts: Counts) -> Plot:
    figure, axes = new_axes()
    for read, (rates, colour) in enumerate(zip(_steady_rates(counts), (BLUE, RED), strict=False)):
        if counts.calls[read].any():
            cycles = np.arange(len(rates)) + 1
            axes.plot(cycles, rates, ".-", color=colour, lw=1, ms=2, label=f"read {read + 1}")
    axes.set(xlabel="cycle", ylabel="wrong base calls", ylim=(0, None))
    axes.yaxis.set_major_formatter(AS_PERCENT)
    axes.legend()
    caption = "A slow rise along the read is normal. A spike is a bad cycle."
    return Plot("Errors by cycle", caption, figure)


def by_context(counts: Counts) -> Plot:
    figure, axes = new_axes(3.8)
    rates = _steady_rates(counts).reshape(16, 4)
    top = max(6 * counts.errors.sum() / counts.calls.sum(), 2 * _LEAST_RED)
    axes.imshow(rates, "YlOrRd", aspect="auto", vmin=0, vmax=top)
    for before, base in np.argwhere(np.isfinite(rates)):
        rate = rates[before, base]
        colour = "white" if rate > 0.6 * top else "black"
        axes.text(base, before, f"{rate:.2%}", ha="center", va="center", color=colour)
    axes.set_xticks(range(4), BASES)
    axes.set_yticks(range(16), [name[:2] for name in CONTEXT_NAMES[::4]], family="monospace")
    axes.set(xlabel="the true base", ylabel="the two bases read before it")
    caption = "The share of base calls that are wrong. A red cell is a sequence that is misread."
    return Plot("Errors by context", caption, figure)


def by_quality(counts: Counts) -> Plot:
    figure, axes = new_axes(3)
    qualities, is_sure = np.arange(len(counts.calls)), counts.errors >= _LEAST_ERRORS
    rates = counts._replace(errors=counts.errors.clip(_LEAST_ERRORS)).rates
    measured = np.nan_to_num(-10 * np.log10(rates.clip(max=1)))
    is_better = ~is_sure & (measured > qualities - 3) & (counts.calls > 0)
    top = np.maximum(qualities, measured)[is_sure | is_better].max(initial=40) + 3
    axes.plot([0, top], [0, top], color=GREY, lw=1)
    sizes = 8 + 150 * counts.calls / counts.calls.sum()
    for shown, marker in ((is_sure, "o"), (is_better, "^")):
        axes.scatter(qualities[shown], measured[shown], sizes[shown], BLUE, marker=marker)
    axes.set(xlabel="stated quality", ylabel="measured quality", xlim=(0, top), ylim=(0, top))
    caption = (
        "Points below the line are base calls that are worse than they claim, and larger points "
        "hold more of them. A triangle has so few errors that its quality is at least that high."
        " The check leaves out the errors that a bad cycle or tile explains."
    )
    return Plot("Base qualities", caption, figure)
