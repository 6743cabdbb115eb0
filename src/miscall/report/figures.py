"""One look for all plots, and files that are the same on every run. Needs no display."""

import logging
import warnings
from typing import BinaryIO

# Matplotlib chats about its font cache and a read-only home folder while it loads.
logging.getLogger("matplotlib").setLevel(logging.ERROR)

import matplotlib  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

# The Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#999999"
BASE_COLOURS = {"A": GREEN, "C": BLUE, "G": ORANGE, "T": RED}

_NO_DATES: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def new_figure(width: float = 8, height: float = 3.2) -> Figure:
    """An empty figure, sized in inches."""
    matplotlib.rcParams.update(
        {
            "axes.spines.right": False,
            "axes.spines.top": False,
            "font.size": 9,
            "legend.frameon": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "miscall",
        }
    )
    return Figure(figsize=(width, height), layout="constrained")


def plain_text(text: str) -> str:
    """Users' text for a label: Matplotlib would read a pair of "$" as mathematics."""
    return text.encode(errors="replace").decode().replace("$", r"\$")


def save_figure(figure: Figure, stream: BinaryIO, file_format: str, dpi: int = 150) -> None:
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(stream, format=file_format, dpi=dpi, metadata=_NO_DATES.get(file_format))
