"""The picture of --verdict: a report's words and its first plot, for places that show no HTML."""

import io
import textwrap
import warnings
from typing import BinaryIO, Literal

from miscall.report.figures import new_figure, plain_text, save_figure
from miscall.report.findings import Findings

# isort: split
# After `figures`, which quietens Matplotlib's start.
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import imread
from matplotlib.textpath import text_to_path

_WIDTH, _MARGIN, _GAP = 8.0, 0.3, 0.1  # in inches
_MOST_ZOOM = 1.25  # of a plot, so that its letters match those of the text
_DPI = 110  # about 900 pixels across, which fills Galaxy's middle panel on a laptop
_PLOT_DPI = 2 * _DPI
_LINE_HEIGHT = 1.4
_MOST_LETTERS = 110  # in a line
_INK, _FAINT = "#1c2530", "#55606d"  # as on the page


def draw(stream: BinaryIO, program: str, sample: str, findings: Findings) -> None:
    plot = next(iter(findings.plots()), None)
    sheet = _Sheet()
    sheet.write(f"{program} · {sample}", 10, colour=_FAINT)
    sheet.write(findings.headline, 14, weight="bold")
    for detail in findings.details:
        sheet.write(detail, 11)
    picture = None
    if plot:
        sheet.depth += _GAP
        sheet.write(plot.title, 12, weight="bold")
        sheet.write(plot.caption, 10, colour=_FAINT)
        picture = io.BytesIO()
        save_figure(plot.figure, picture, "png", _PLOT_DPI)
    save_figure(sheet.finish(picture), stream, "png", _DPI)


class _Sheet:
    """A figure that is filled from the top, and cut to length at the end."""

    def __init__(self) -> None:
        self.depth = _MARGIN
        self._figure = new_figure()
        self._figure.set_layout_engine("none")

    def write(
        self,
        text: str,
        points: int,
        weight: Literal["normal", "bold"] = "normal",
        colour: str = _INK,
    ) -> None:
        font = FontProperties(size=points, weight=weight)
        for line in _wrapped(text, font):
            self.depth += points / 72 * _LINE_HEIGHT
            self._figure.text(_MARGIN, -self.depth, plain_text(line), font=font, color=colour)
        self.depth += _GAP

    def finish(self, picture: io.BytesIO | None) -> Figure:
        height = self.depth + _MARGIN
        if picture:
            picture.seek(0)
            pixels = imread(picture)
            across = _WIDTH - 2 * _MARGIN
            tall = pixels.shape[0] * min(across / pixels.shape[1], _MOST_ZOOM / _PLOT_DPI)
            height += tall
            place = _MARGIN / _WIDTH, _MARGIN / height, across / _WIDTH, tall / height
            axes = self._figure.add_axes(place)
            axes.imshow(pixels)
            axes.set_axis_off()
        self._figure.set_size_inches(_WIDTH, height)
        for line in self._figure.texts:
            left, below_top = line.get_position()
            line.set_position((left / _WIDTH, 1 + below_top / height))
        return self._figure


def _wrapped(text: str, font: FontProperties) -> list[str]:
    letters = _MOST_LETTERS
    while True:
        lines = textwrap.wrap(text, letters, break_on_hyphens=False)
        with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
            sizes = [text_to_path.get_text_width_height_descent(row, font, False) for row in lines]
        excess = max((width for width, *_ in sizes), default=0) / 72 / (_WIDTH - 2 * _MARGIN)
        if excess <= 1:
            return lines
        letters = int(letters / excess)
