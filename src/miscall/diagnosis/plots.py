"""The diagnosis in pictures. They are narrow, so that a phone shows their text at a fair size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from miscall.diagnosis.instrument import CONTEXT_NAMES, InstrumentTables
from miscall.diagnosis.problems import AT_ENDS, Problem
from miscall.formats.bases import BASES
from miscall.formats.read_names import Tile
from miscall.model.tiles import places_of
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


def worst_first(views: Mapping[str, Drawing], problems: Sequence[Problem]) -> Iterator[Plot]:
    """The verdict's picture draws only the first."""
    for view in dict.fromkeys([*map(_view_of, problems), *views]):
        if view in views:
            yield views[view]()


def _view_of(problem: Problem) -> str:
    if problem.kind in ("oxidation", "deamination"):
        return "ends" if AT_ENDS in problem.where else "strands"
    return {"lane": "tile", "decline": "cycle"}.get(problem.kind, problem.kind)


def of_instrument(tables: InstrumentTables, problems: Sequence[Problem]) -> dict[str, Drawing]:
    among = " From overlapping mates only." * tables.by_overlaps
    others = among or " The library's errors and rare variants count here too."
    views: dict[str, Drawing] = {}
    if np.count_nonzero(tables.by_tile.calls) > 1:
        views["tile"] = lambda: flow_cell_map(tables.tiles, tables.by_tile)
    if tables.cycles.errors.any():
        views["cycle"] = lambda: by_cycle(tables.cycles)
    if tables.contexts.errors.any():
        views["context"] = lambda: by_context(tables.contexts, among)
    if tables.qualities.errors.any():
        views["qualities"] = lambda: by_quality(tables.qualities, others)
    reads, no_calls, tails = tables.survey.cycles
    for kind, label, lost in (
        ("no_calls", "Ns", no_calls),
        ("poly_g", "Tails of G", tails.cumsum(1)),
    ):
        if any(problem.kind == kind for problem in problems):
            words = f"{label} by cycle", "of the reads", "A sound run has hardly any."
            views[kind] = partial(by_cycle, Counts(reads, lost), *words)
    return views


def _steady_rates(counts: Counts) -> excess.Floats:
    return np.where(counts.calls >= min(_LEAST_CALLS, counts.calls.max()), counts.rates, np.nan)


def flow_cell_map(tiles: Sequence[Tile], counts: Counts) -> Plot:
    """Each lane is a band, with a row of cells for each swath of each surface."""
    places = places_of(tiles)
    swaths = sorted({place[:4] for place in places})
    lanes = sorted({place[:2] for place in places})
    line_of = {swath: at + lanes.index(swath[:2]) for at, swath in enumerate(swaths)}
    first, last = min(p.row for p in places), max(p.row for p in places)
    grid = np.full((len(swaths) + len(lanes) - 1, last - first + 1), np.nan)
    mean = max(counts.errors.sum(), 1) / counts.calls.sum()
    # So that one poor read doesn't turn a tile with few reads red.
    rates = (counts.errors + _LEAST_ERRORS) / (counts.calls + _LEAST_ERRORS / mean)
    grid[[line_of[p[:4]] for p in places], [p.row - first for p in places]] = np.where(
        counts.calls > 0, rates, np.nan
    )
    figure, axes = new_axes(1.5 + min(0.11 * len(grid), max(4, 0.14 * len(lanes)), 40))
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
    names = {lane: f"lane {lane[1]}" for lane in lanes}
    if lanes[0][0] != lanes[-1][0]:
        names = {lane: f"{lane[0][-10:]}, {name}" for lane, name in names.items()}
    if len(swaths) <= 12 and all(1000 < t.number < 10_000 and not t.is_mgi for t in tiles):
        labels = [f"{names[swath[:2]]}, {swath[2]}{swath[3]}xx" for swath in swaths]
        axes.set_yticks(list(line_of.values()), labels)
    else:
        middles = [np.mean([at for s, at in line_of.items() if s[:2] == lane]) for lane in lanes]
        axes.set_yticks(middles, list(names.values()))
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


def by_cycle(
    counts: Counts,
    title: str = "Errors by cycle",
    label: str = "wrong base calls",
    caption: str = "A slow rise along the read is normal. A spike is a bad cycle.",
) -> Plot:
    figure, axes = new_axes()
    for read, (rates, colour) in enumerate(zip(_steady_rates(counts), (BLUE, RED), strict=False)):
        if counts.calls[read].any():
            cycles = np.arange(len(rates)) + 1
            axes.plot(cycles, rates, ".-", color=colour, lw=1, ms=2, label=f"read {read + 1}")
    axes.set(xlabel="cycle", ylabel=label, ylim=(0, None))
    axes.yaxis.set_major_formatter(AS_PERCENT)
    axes.legend()
    return Plot(title, caption, figure)


def by_context(counts: Counts, remark: str) -> Plot:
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
    return Plot("Errors by context", caption + remark, figure)


def by_quality(counts: Counts, remark: str) -> Plot:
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
    )
    return Plot("Base qualities", caption + remark, figure)
