"""The pictures of the report."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from miscall.classify.output.explanation import Explained, Group
from miscall.classify.verdicts import CAUSE_NAMES, Verdict
from miscall.model.profile import LIMIT_RANKS, Profile
from miscall.report.figures import BLUE, GREEN, GREY, ORANGE, RED, new_figure, plain_text
from miscall.report.findings import Plot, percent

_WIDTH = 4.6  # inches, at which a phone shows the labels at nearly their size
_MOST_DRAWN = 12  # alleles
_DOTS_ACROSS, _MOST_DOTS = 40, 240
_LEAST_WEIGHT = 0.0005  # that gets a bar


def draw_plots(
    bars: Sequence[tuple[str, str, int]],
    alleles: Sequence[Explained],
    profiles: Mapping[str, Profile],
) -> Iterator[Plot]:
    """`bars` have a class of verdict, a name and a number of alleles."""
    if len({allele.place for allele in alleles}) > 1:
        yield Plot(
            "What became of the alleles",
            "Filtered alleles are orange and named by their cause. Undecided ones are grey.",
            verdict_figure(bars),
        )
    for allele in alleles if len(alleles) <= _MOST_DRAWN else ():
        if allele.row["depth"].any():
            title = f"{allele.place} {allele.change}, {allele.outcome}"
            caption = allele.sentence() * (len(alleles) > 1)  # a lone one's is the headline
            yield Plot(title, caption, allele_figure(allele))
    if any(any(curve) for profile in profiles.values() for curve in profile.limits.values()):
        yield Plot(
            "What this run could have seen",
            "The share of the covered sites at which a variant of each fraction would be called "
            "real nine times in ten." + " Each line is one sample's." * (len(profiles) > 1),
            limit_figure(profiles),
        )


def verdict_figure(bars: Sequence[tuple[str, str, int]]) -> Figure:
    kinds, names, counts = zip(*reversed(bars), strict=True)
    colours = [{"real": BLUE, "undecided": GREY}.get(kind, RED) for kind in kinds]
    figure = new_figure(_WIDTH, 0.7 + 0.25 * len(bars))
    axes = figure.subplots()
    labels = [name.replace("_", " ") for name in names]
    axes.bar_label(axes.barh(labels, counts, color=colours), fmt="{:,.0f}", padding=3)
    axes.set(xlabel="alleles", xmargin=0.12)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def allele_figure(allele: Explained) -> Figure:
    """Its molecules as dots, above the weight of each explanation."""
    groups, row = allele.groups(), allele.row
    per_dot = math.ceil(max(group.molecules for group in groups) / _MOST_DOTS)
    lines = sum(math.ceil(group.molecules / per_dot / _DOTS_ACROSS) + 3 for group in groups)
    weights = {"variant": row["posterior"], "plain noise": row["noise"]}
    weights |= dict(zip(CAUSE_NAMES, row["weights"].tolist(), strict=True))
    has_weights = allele.verdict > Verdict.NO_ALT_CALLS or allele.verdict < Verdict.NO_COVERAGE
    shown = {name: x for name, x in weights.items() if x >= _LEAST_WEIGHT or name == "variant"}
    heights = [0.11 * lines + 0.1, *[0.22 * len(shown) + 0.45] * has_weights]
    figure = new_figure(_WIDTH, sum(heights))
    panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    _draw_molecules(panels[0].subplots(), groups, per_dot)
    if has_weights:
        axes, names = panels[1].subplots(), sorted(shown, key=shown.__getitem__)
        colours = [{"variant": BLUE, "plain noise": GREY}.get(name, RED) for name in names]
        values = [float(shown[name]) for name in names]
        bars = axes.barh([name.replace("_", " ") for name in names], values, color=colours)
        axes.bar_label(bars, [f"{value:.1%}" for value in values], padding=3)
        axes.set(xlim=(0, 1.2), xticks=[], xlabel="probability of each explanation")
        axes.spines.bottom.set_visible(False)
    return figure


def _draw_molecules(axes: Axes, groups: Sequence[Group], per_dot: int) -> None:
    top = 0.0
    for group in groups:
        showing, dots = (math.ceil(count / per_dot) for count in (group.showing, group.molecules))
        label = f"{group.showing:,} of {group.molecules:,} molecules {group.words}"
        axes.text(-0.4, top + 1.2, plain_text(label), fontsize=8, wrap=True, va="bottom")
        lines, columns = np.divmod(np.arange(dots), _DOTS_ACROSS)
        colours = np.where(np.arange(dots) < showing, "black", "#cfd6dd")
        axes.scatter(columns, top + 2.2 + lines, s=30, c=colours, linewidths=0)
        top += math.ceil(dots / _DOTS_ACROSS) + 3
    scale = f"; a dot is {per_dot:,} molecules" * (per_dot > 1)
    axes.text(-0.4, top, f"Black dots show the allele{scale}.", fontsize=7, color="#55606d")
    axes.set(xlim=(-0.6, _DOTS_ACROSS), ylim=(top + 0.3, -0.6))
    axes.set_axis_off()


def limit_figure(profiles: Mapping[str, Profile]) -> Figure:
    figure = new_figure(_WIDTH, 2.9)
    axes = figure.subplots()
    for number, profile in enumerate(profiles.values()):
        for (kind, curve), colour in zip(
            profile.limits.items(), (BLUE, ORANGE, GREEN), strict=False
        ):
            limits = [limit for limit in curve if limit]
            shares = LIMIT_RANKS[: len(limits)].tolist()
            x, y = [*limits[:1], *limits, 1], [0, *shares, *shares[-1:]]
            axes.plot(x, y, color=colour, linewidth=1.2, label=None if number else kind)
    axes.set(xscale="log", xlabel="variant's fraction", ylabel="covered sites", ylim=(0, 1))
    lowest = axes.get_xlim()[0]
    ticks = [x for x in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1) if x >= lowest]
    axes.set_xticks(ticks)
    axes.set_xticks([], minor=True)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: percent(x)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure
