"""The plots of a scan of unaligned reads."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from miscall.diagnosis import plots
from miscall.diagnosis.verdict import Diagnosis
from miscall.overlaps.counting import OverlapCounts
from miscall.report.figures import BLUE
from miscall.report.findings import Plot
from miscall.scan.unaligned.checks import InstrumentTables


def all_plots(counts: OverlapCounts, diagnosis: Diagnosis) -> Iterator[Plot]:
    tables = InstrumentTables.of(counts)
    views: dict[str, plots.Drawing] = {}
    if len(counts.tiles) > 1:
        views["flow cell"] = lambda: plots.flow_cell_map(counts.tiles, tables.by_tile)
    views["cycle"] = lambda: plots.by_cycle(tables.by_cycle)
    if tables.by_context.calls.any():
        views["context"] = lambda: plots.by_context(tables.by_context)
    views["qualities"] = lambda: plots.by_quality(tables.by_quality)
    for draw in plots.worst_first(views, diagnosis.problems):
        yield draw()
    yield _by_fragment(counts.fragments)


def _by_fragment(pairs: NDArray[np.int64]) -> Plot:
    figure, axes = plots.new_axes(2.2)
    axes.stairs(pairs, np.arange(len(pairs) + 1) - 0.5, fill=True, color=BLUE)
    axes.set(xlabel="length of the molecule, in bases", ylabel="read pairs")
    caption = "Only these pairs were measured. The mates of longer molecules don't overlap."
    return Plot("The molecules whose mates overlap", caption, figure)
