"""The plots of errorpair-scan's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from miscall.report.figures import BLUE, GREY, RED, new_figure, plain_text
from miscall.report.findings import Plot
from miscall.scan.side_tables import ContextRow, CycleRow, ProportionRow, SubstitutionRow

_MOST_SAMPLES = 40


def by_context(rows: Sequence[ContextRow]) -> Plot:
    figure = new_figure(9)
    axes = figure.subplots()
    rows = sorted((row for row in rows if row.calls), key=lambda row: -row.error_rate)
    names = [row.context for row in rows]
    axes.bar(names, [row.error_rate for row in rows], color=GREY, label="all errors")
    axes.bar(names, [row.systematic_rate for row in rows], color=RED, label="at systematic sites")
    axes.tick_params(axis="x", rotation=90, labelsize=7.5, labelfontfamily="monospace")
    axes.set(ylabel="wrong calls", xmargin=0.005)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    caption = "Each context is the miscalled base and the two read before it."
    return Plot("Error rate by context", caption, figure)


def by_substitution(rows: Sequence[SubstitutionRow]) -> Plot:
    figure = new_figure(9, 2.6)
    axes = figure.subplots()
    at = np.arange(len(rows))
    axes.bar(at - 0.2, [row.share for row in rows], 0.4, color=GREY, label="all errors")
    shares = [row.systematic_share for row in rows]
    axes.bar(at + 0.2, shares, 0.4, color=RED, label="at systematic sites")
    axes.set_xticks(at, [row.substitution for row in rows])
    axes.set_ylabel("share of the errors")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return Plot("Substitutions", "The true base and the wrong call, as the read saw them.", figure)


def by_cycle(rows: Sequence[CycleRow]) -> Plot:
    figure = new_figure(9, 2.8)
    reads = sorted({row.read for row in rows})
    panels = figure.subplots(1, max(len(reads), 1), sharey=True, squeeze=False)[0]
    for axes, read in zip(panels, reads, strict=False):
        own = [row for row in rows if row.read == read]
        cycles = [row.cycle for row in own]
        axes.plot(cycles, [row.error_rate for row in own], color=GREY, label="all errors")
        systematic = [row.systematic_rate for row in own]
        axes.plot(cycles, systematic, color=RED, label="at systematic sites")
        axes.set_xlabel(f"cycle of read {read}")
    panels[0].set(ylabel="wrong calls", ylim=(0, None))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    if reads:
        panels[0].legend()
    caption = "A spike marks a bad cycle. In amplicons it lands on fixed sites."
    return Plot("Error rate by cycle", caption, figure)


def by_proportion(rows: Sequence[ProportionRow]) -> Plot:
    figure = new_figure(9, 2.8)
    axes = figure.subplots()
    at = np.arange(len(rows))
    axes.bar(at - 0.2, [row.observed for row in rows], 0.4, color=BLUE, label="observed")
    axes.bar(at + 0.2, [row.expected for row in rows], 0.4, color=RED, label="expected by chance")
    axes.set_xticks(at, [f"≤{100 * row.up_to:.0f}" if row.up_to else "0" for row in rows])
    axes.set(yscale="log", ylim=(0.1, None), ylabel="sites", xlabel="errors at the site, %")
    axes.legend()
    caption = "Random errors would give the red bars. The excess on the right is systematic."
    return Plot("Observed and expected error proportions", caption, figure)


def by_sample(sites: Mapping[str, int]) -> Plot:
    names = sorted(sites, key=sites.__getitem__)[-_MOST_SAMPLES:]
    figure = new_figure(8, 0.9 + 0.22 * len(names))
    axes = figure.subplots()
    axes.barh(range(len(names)), [sites[name] for name in names], color=RED)
    axes.set_yticks(range(len(names)), [plain_text(name[:40]) for name in names])
    axes.set_xlabel("sites with systematic errors")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = f"Deeper samples reveal more sites. At most {_MOST_SAMPLES} samples are drawn."
    return Plot("Error sites by sample", caption, figure)
