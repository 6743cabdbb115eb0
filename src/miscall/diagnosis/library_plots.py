"""The library's errors in pictures. See model/library.py for the tables."""

from itertools import permutations

import numpy as np
from matplotlib.ticker import MaxNLocator

from miscall.diagnosis.plots import AS_PERCENT, WIDTH, new_axes
from miscall.formats.bases import BASES
from miscall.model.library import LONG_REPEAT, A, C, G, T, usual_slippage
from miscall.report.figures import BLUE, GREEN, GREY, ORANGE, RED, new_figure
from miscall.report.findings import Plot
from miscall.stats.excess import Counts

LEAST_READS = 100  # over repeats of one length; a rate from fewer is noise
_TELLING_INDELS = 5  # fewer can lie in one repeat by chance
_CHANGES = ((G, T), (C, T), (A, G), (T, G), (A, T), (G, C))


def by_strand(counts: Counts) -> Plot:
    figure, axes = new_axes()
    rates = Counts(counts.calls.sum(axis=0), counts.errors.sum(axis=0)).rates
    at = np.arange(len(_CHANGES))
    axes.bar(at - 0.2, [rates[a, b] for a, b in _CHANGES], 0.4, color=RED)
    axes.bar(at + 0.2, [rates[3 - a, 3 - b] for a, b in _CHANGES], 0.4, color=GREY)
    names = [f"{BASES[a]}>{BASES[b]}\n{BASES[3 - a]}>{BASES[3 - b]}" for a, b in _CHANGES]
    axes.set_xticks(at, names)
    axes.set(ylabel="of the true base's calls", xlabel="upper change in orange, lower one in grey")
    axes.yaxis.set_major_formatter(AS_PERCENT)
    caption = (
        "Changes on each molecule's original strand, in base calls of quality 20 or more. In a "
        "sound library the bars of a pair are alike. More G>T than C>A is oxidation, and more C>T "
        "than G>A is deamination. Other unequal pairs often come from the instrument."
    )
    return Plot("Damage by strand", caption, figure)


def by_end(counts: Counts) -> Plot:
    figure = new_figure(WIDTH, 2.6)
    reads = np.flatnonzero(counts.calls[:, :-1].any(axis=(1, 2, 3)))
    panels = figure.subplots(1, len(reads), sharey=True, squeeze=False)[0]
    for axes, read in zip(panels, reads, strict=True):
        rates = counts.rates[read, :-1]
        distances = np.arange(len(rates)) + 1
        for true, wrong in permutations(range(4), 2):
            axes.plot(distances, rates[:, true, wrong], color=GREY, lw=0.6)
        axes.plot(distances, rates[:, C, T], color=RED, label="C>T")
        axes.plot(distances, rates[:, G, A], color=BLUE, label="G>A")
        axes.set(xlabel=f"bases from the {(5, 3)[read]}' end", xticks=[1, 5, 10])
    panels[0].set(ylabel="of the true base's calls", ylim=(0, max(panels[0].get_ylim()[1], 0.02)))
    panels[0].yaxis.set_major_formatter(AS_PERCENT)
    panels[-1].legend()
    caption = (
        "In ancient DNA, C>T is common at the 5' end of the original strand, and G>A or C>T at its "
        "3' end. The grey lines are the other ten changes."
    )
    return Plot("Damage at the molecules' ends", caption, figure)


def slippage(counts: Counts) -> Plot:
    """`counts` are by the lengths of the unit and the repeat."""
    figure, axes = new_axes()
    is_one_repeat = (2 * counts.clumps > counts.errors) & (counts.errors >= _TELLING_INDELS)
    shown = ((counts.calls >= LEAST_READS) & ~is_one_repeat)[1:]
    for unit, colour in enumerate((RED, BLUE, GREEN, ORANGE), 1):
        if len(lengths := np.flatnonzero(shown[unit - 1])):
            rates = counts.rates[unit, lengths]
            axes.plot(lengths, rates, ".-", color=colour, lw=1, label=f"unit of {unit}")
    lengths = np.arange(LONG_REPEAT, np.nonzero(shown)[1].max(initial=LONG_REPEAT + 2) + 1)
    axes.plot(
        lengths, usual_slippage(lengths[-1] + 1)[lengths], "--", color=GREY, label="a good library"
    )
    axes.set(xlabel="length of the repeat, in bases", ylabel="reads with an indel", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(AS_PERCENT)
    axes.legend()
    caption = (
        "PCR gains and loses units in repeats, such as AAAAA (unit of 1) or CACACA (unit of 2). "
        "Repeats where the sample has an indel of its own are left out, and so are points that "
        "rest on one repeat. "
        f"The check looks at repeats of {LONG_REPEAT} bases or more."
    )
    return Plot("Slippage in repeats", caption, figure)
