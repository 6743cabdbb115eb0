"""Draw logos."""

from collections.abc import Sequence

import logomaker
import pandas
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from miscall.formats.bases import BASES
from miscall.logo.motif import LogoPanel
from miscall.report.figures import BASE_COLOURS, GREY, new_figure

_HEIGHT_LABELS = {"information": "Information (bits)", "enrichment": "Observed − expected (%)"}
_PHONE_WIDTH = 4.4  # inches; shrunk to a phone's screen, the labels stay about 10 pixels high
# Errors spread over all contexts, so even a strong motif among them has under a bit. A lower
# axis would blow chance up to the same height.
_LEAST_BITS_SHOWN = 0.5


def draw_logos(
    panels: Sequence[LogoPanel], kind: str, title: str | None = None, *, for_phone: bool = False
) -> Figure:
    """The panels on one scale: two abreast while they are narrow, else one above the other."""
    width = _PHONE_WIDTH if for_phone else min(max(1.5 + 0.4 * len(panels[0].offsets), 4), 24)
    abreast = 2 if len(panels) > 1 and width < 7 and not for_phone else 1
    rows = len(panels) // abreast
    figure = new_figure(width * abreast, 0.4 + (1.9 if for_phone else 2.4) * rows)
    limits = (0.0, _most_bits(panels)) if kind == "information" else _limits_of_stacks(panels)
    for axes, panel in zip(figure.subplots(rows, abreast, squeeze=False).flat, panels, strict=True):
        _draw_panel(axes, panel)
        axes.set(ylim=limits, ylabel=_HEIGHT_LABELS[kind])
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    if title:
        # Control characters are not allowed in SVG, and "$" is not meant as mathematics.
        printable = "".join(letter if letter.isprintable() else " " for letter in title)
        figure.suptitle(printable, parse_math=False, fontsize="x-large")
    return figure


def _most_bits(panels: Sequence[LogoPanel]) -> float:
    if not panels[0].of_errors:
        return 2
    highest = max(float(panel.heights.sum(axis=1).max()) for panel in panels)
    return min(max(1.1 * highest, _LEAST_BITS_SHOWN), 2)


def _limits_of_stacks(panels: Sequence[LogoPanel]) -> tuple[float, float]:
    lowest = min(panel.heights.clip(max=0).sum(axis=1).min() for panel in panels)
    highest = max(panel.heights.clip(min=0).sum(axis=1).max() for panel in panels)
    return 1.05 * min(lowest, -25), 1.05 * max(highest, 25)


def _draw_panel(axes: Axes, panel: LogoPanel) -> None:
    axes.axvspan(-0.5, 0.5, color=GREY, alpha=0.15, linewidth=0, zorder=-1)
    noun = "wrong base call" if panel.of_errors else "site"
    if panel.heights.any():
        heights = pandas.DataFrame(panel.heights, index=panel.offsets, columns=list(BASES))
        logomaker.Logo(heights, ax=axes, color_scheme=BASE_COLOURS, flip_below=False, width=0.92)
    else:
        note = "Nothing beyond chance" if panel.sites else f"No {noun}s"
        note = note if panel.is_measured else "Nothing was measured"
        axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", color=GREY, size="large")
    step = 1 if len(panel.offsets) <= 41 else 10
    axes.set_xticks([offset for offset in panel.offsets if offset % step == 0])
    axes.set(xlim=(panel.offsets[0] - 0.5, panel.offsets[-1] + 0.5))
    axes.set_xlabel(f"Offset from the {noun} (5′ to 3′)")  # noqa: RUF001
    subset = f"{panel.site_base} at the site, " if panel.site_base else ""
    axes.set_title(f"{subset}n = {panel.sites:,}", loc="right")
