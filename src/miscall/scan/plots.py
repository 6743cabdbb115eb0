"""The plots of errorpair-scan's report."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from miscall.diagnosis import library_plots, plots
from miscall.diagnosis.plots import AS_PERCENT, WIDTH, new_axes
from miscall.report.figures import BLUE, GREY, RED, new_figure, plain_text
from miscall.report.findings import Plot
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.scan.side_tables import ProportionRow, SideTables, SubstitutionRow

_MOST_SAMPLES = 40
_LONGEST_NAME = 20


def of_sample(scan: Scan, tables: RunTables) -> Iterator[Plot]:
    if not tables.instrument.cycles.errors.any():
        return
    diagnosis = tables.diagnosis
    views = plots.of_instrument(tables.instrument, diagnosis.problems)
    if "oxidation" not in diagnosis.not_checked:
        views["strands"] = lambda: library_plots.by_strand(tables.strands())
    if tables.ends().calls.any():
        views["ends"] = lambda: library_plots.by_end(tables.ends())
    if (tables.slippage.calls[1:] >= library_plots.LEAST_READS).any():
        views["slippage"] = lambda: library_plots.slippage(tables.slippage)
    yield from plots.worst_first(views, diagnosis.problems)
    side_tables = SideTables(scan)
    yield by_substitution(list(side_tables.substitutions()))
    if proportions := list(side_tables.proportions()):
        yield by_proportion(proportions)


def by_substitution(rows: Sequence[SubstitutionRow]) -> Plot:
    figure, axes = new_axes()
    at = np.arange(len(rows))
    axes.bar(at - 0.2, [row.share for row in rows], 0.4, color=GREY, label="all errors")
    if any(row.systematic_errors for row in rows):
        shares = [row.systematic_share for row in rows]
        axes.bar(at + 0.2, shares, 0.4, color=RED, label="those at error sites")
    axes.set_xticks(at, [row.substitution for row in rows], rotation=90)
    axes.set_ylabel("share of the errors")
    axes.yaxis.set_major_formatter(AS_PERCENT)
    figure.legend(loc="outside upper center", ncols=2)
    return Plot("Substitutions", "The true base and the wrong one, as the read saw them.", figure)


def by_proportion(rows: Sequence[ProportionRow]) -> Plot:
    figure, axes = new_axes()
    at = np.array([row.up_to for row in rows])
    axes.bar(at - 0.01, [row.observed for row in rows], 0.02, color=RED, label="found")
    axes.bar(at + 0.01, [row.expected for row in rows], 0.02, color=GREY, label="by chance")
    axes.set(yscale="log", ylim=(0.5, None), ylabel="sites", xlabel="errors at the site, up to")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_major_formatter(AS_PERCENT)
    axes.legend()
    caption = "Random errors would give the grey bars. Orange bars further right are error sites."
    return Plot("Sites by their share of errors", caption, figure)


def by_sample(
    title: str, values: Mapping[str, float], marked: Sequence[str], label: str, caption: str
) -> Plot:
    """Floats are rates, and integers counts."""
    names = sorted(values, key=values.__getitem__)[-_MOST_SAMPLES:]
    labels = [textwrap.fill(name, _LONGEST_NAME, max_lines=4) for name in names]
    lines = max(label.count("\n") for label in labels) + 1
    figure = new_figure(WIDTH, 0.9 + 0.2 * lines * len(names))
    axes = figure.subplots()
    colours = [RED if name in marked else BLUE for name in names]
    axes.barh(range(len(names)), [values[name] for name in names], color=colours)
    axes.set_yticks(range(len(names)), list(map(plain_text, labels)))
    axes.set(xlabel=label, xlim=(0, None))
    are_rates = isinstance(values[names[0]], float)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=not are_rates))
    if are_rates:
        axes.xaxis.set_major_formatter(AS_PERCENT)
    rest = f" The {_MOST_SAMPLES} highest are drawn." if len(values) > _MOST_SAMPLES else ""
    return Plot(title, caption + rest, figure)
