import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import PathPatch

from miscall.logo.motif import LogoPanel
from miscall.logo.plots import draw_logos
from miscall.report.figures import BASE_COLOURS, save_figure

PANEL = LogoPanel("T", 1234, range(-1, 1), np.array([[0.25, 0, 1, 0], [0, -0.5, 0, 2]]))


def test_letters_stand_at_their_offset_with_their_height():
    axes = draw_logos([PANEL], "enrichment").axes[0]
    boxes = {
        to_hex(patch.get_facecolor()): patch.get_path().get_extents()
        for patch in axes.patches
        if isinstance(patch, PathPatch)
    }
    expected = {"A": (-1, 0, 0.25), "G": (-1, 0.25, 1.25), "C": (0, -0.5, 0), "T": (0, 0, 2)}
    for base, place in expected.items():
        box = boxes[BASE_COLOURS[base]]
        assert (box.intervalx.mean(), box.y0, box.y1) == pytest.approx(place, abs=0.03)
    assert axes.get_title("right") == "T at the site, n = 1,234"


def test_a_title_stays_text():
    figure = draw_logos([PANEL], "information", "$\\oops{$ --><script>&\x01\udcff")
    svg = io.BytesIO()
    save_figure(figure, svg, "svg")
    assert not [
        node for node in ElementTree.fromstring(svg.getvalue()).iter() if "script" in node.tag
    ]
    assert figure.get_suptitle().startswith("$\\oops{$ --><script>&")
