import io

import numpy as np
import pytest
from matplotlib.image import imread

from miscall import __version__
from miscall.report import machine_readable, verdict
from miscall.report.figures import new_figure
from miscall.report.findings import Findings, Metric, Plot


def coloured_plots():
    for colour in "#ff0000", "#0000ff":
        figure = new_figure()
        figure.set_facecolor(colour)
        yield Plot("Title", "Caption", figure)


def picture(findings):
    stream = io.BytesIO()
    verdict.draw(stream, "tool", "$a$ sample", findings)
    return imread(io.BytesIO(stream.getvalue()))[..., :3]


def test_the_verdict_shows_the_first_plot_alone():
    pixels = picture(Findings("s", "Good", [], {}, plots=coloured_plots))
    assert (pixels == [1, 0, 0]).all(axis=2).mean() > 0.4
    assert not (pixels == [0, 0, 1]).all(axis=2).any()


@pytest.mark.parametrize("text", ["Costs $5 or $6, and a few more words. " * 9, "ACGT" * 90])
def test_long_text_wraps_inside_the_verdicts_margins(text):
    short, long = (picture(Findings("s", words, [words], {})) for words in ("Good", text))
    assert long.shape[0] > 2 * short.shape[0]
    assert np.all(long[:, -3:] == 1) and np.all(long[-3:] == 1)


def test_the_multiqc_table_has_a_row_for_each_sample_and_names_stay_text():
    def metrics(rate):
        return [Metric("n", "Sites", "", np.int64(7)), Metric("r", "Wrong", "", rate, suffix="%")]

    rows = {"=a\tb": metrics(0.25), "#<c>": metrics(float("nan"))}
    table = io.StringIO()
    machine_readable.write_multiqc_table(
        table, "s", Findings("s", "", [], {}, metrics_by_sample=rows)
    )
    assert table.getvalue().splitlines() == [
        "Sample\tSites\tWrong (%)\tVersion",
        f"'=a b\t7\t0.25\t{__version__}",
        f"__c_\t7\tNA\t{__version__}",
    ]
