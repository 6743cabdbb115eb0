"""The self-contained HTML page of --report."""

import base64
import io
from numbers import Integral, Real

from jinja2 import Environment, PackageLoader

from miscall import __version__
from miscall.report.figures import save_figure
from miscall.report.findings import Findings, Plot, Table

_PAGE_ROWS = 50  # of a searchable table


def render(program: str, sample: str, findings: Findings) -> str:
    environment = Environment(loader=PackageLoader("miscall.report", "."), autoescape=True)
    environment.filters.update(png=_encoded_png, cell=_cell, texts=_texts)
    environment.globals.update(page_rows=_PAGE_ROWS)
    tables = [*findings.long_tables(), *findings.tables]
    return environment.get_template("page.html").render(
        program=program, version=__version__, sample=sample, findings=findings, tables=tables
    )


def _encoded_png(plot: Plot) -> str:
    image = io.BytesIO()
    save_figure(plot.figure, image, "png")
    return base64.b64encode(image.getvalue()).decode()


def _texts(table: Table) -> list[list[str]]:
    return [[_cell(value) for value in row] for row in table.rows]


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{value:.3g}" if abs(float(value)) < 100 else f"{value:,.0f}"
    return "–" if value is None else str(value)
