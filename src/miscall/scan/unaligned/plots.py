"""The plots of a scan of unaligned reads, narrow enough for a phone."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from miscall.report.figures import BLUE, GREY, ORANGE, new_figure
from miscall.report.findings import Plot
from miscall.scan.unaligned.tables import ContextRow, CycleRow, QualityRow

_WIDTH = 4.6  # inches
_READ_COLOURS = {1: BLUE, 2: ORANGE}
_LEAST_CALLS = 300  # with fewer, one error makes a spike
_LEAST_ERRORS = 10  # these give a quality to within about 1.5 Phred
_CONTEXTS_SHOWN = 12


def by_cycle(rows: Sequence[CycleRow]) -> Plot:
    figure = new_figure(_WIDTH, 2.6)
    axes = figure.subplots()
    for read, colour in _READ_COLOURS.items():
        rates = {r.cycle: r.error_rate for r in rows if r.read == read and r.calls >= _LEAST_CALLS}
        cycles = range(1, max(row.cycle for row in rows) + 1)
        line = np.array([rates.get(cycle) for cycle in cycles], float)
        axes.plot(cycles, line, color=colour, linewidth=1, label=f"read {read}")
    axes.set(xlabel="cycle", ylabel="wrong base calls", xlim=(0, None), ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    caption = (
        "A slow rise is normal, and a spike marks a bad cycle. Cycles with fewer than "
        f"{_LEAST_CALLS} base calls in overlaps are left out."
    )
    return Plot("Error rate by cycle", caption, figure)


def by_quality(rows: Sequence[QualityRow]) -> Plot:
    figure = new_figure(_WIDTH, 3)
    axes = figure.subplots()
    highest = max(row.quality for row in rows)
    axes.plot([0, highest], [0, highest], color=GREY, linewidth=1, label="as stated")
    for read, colour in _READ_COLOURS.items():
        own = [row for row in rows if row.read == read and row.errors >= _LEAST_ERRORS]
        measured = [10 * math.log10(row.calls / row.errors) for row in own]
        axes.plot(
            [row.quality for row in own], measured, "o", color=colour, label=f"read {read}", ms=4
        )
    axes.set(xlabel="stated quality", ylabel="measured quality")
    axes.legend()
    caption = (
        "Below the line, base calls are worse than the instrument says. High qualities often lie "
        "above it, since overlaps can't show the errors that were made before sequencing."
    )
    return Plot("Stated and measured qualities", caption, figure)


def by_context(rows: Sequence[ContextRow]) -> Plot:
    known = (row for row in rows if row.calls >= _LEAST_CALLS)
    worst = sorted(known, key=lambda row: row.fold or 0)[-_CONTEXTS_SHOWN:]
    figure = new_figure(_WIDTH, 2.8)
    axes = figure.subplots()
    axes.barh([row.context for row in worst], [row.fold or 0 for row in worst], color=BLUE)
    axes.axvline(1, color=GREY, linewidth=1)
    axes.tick_params(axis="y", labelfontfamily="monospace")
    axes.set_xlabel("times the run's error rate")
    caption = "Each context is the base that was misread, after the two bases read before it."
    return Plot("The contexts with the most errors", caption, figure)


def by_fragment(pairs: NDArray[np.int64]) -> Plot:
    figure = new_figure(_WIDTH, 2.2)
    axes = figure.subplots()
    axes.stairs(pairs, np.arange(len(pairs) + 1) - 0.5, fill=True, color=BLUE)
    axes.set(xlabel="length of the fragment, in bases", ylabel="read pairs")
    caption = "Only these pairs were measured. The mates of longer fragments don't overlap."
    return Plot("The fragments whose mates overlap", caption, figure)
