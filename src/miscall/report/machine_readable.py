"""The files of --summary and --multiqc."""

import json
import math
from collections.abc import Mapping
from typing import IO, Any

from miscall import __version__
from miscall.formats.tables import spreadsheet_text, write_table
from miscall.report.findings import Findings, Metric

_NO_MARKUP = str.maketrans("<>&\"'", "_____")
# MultiQC splits a table at these, and takes a row that starts with "#" for its settings.
_NO_TABLE_SYNTAX = str.maketrans("\t\r\n#", "   _")


def summary(program: str, findings: Findings) -> str:
    """Times and paths stay out, so that two summaries can be compared."""
    stamp = {"tool": program, "version": __version__, "finding": findings.headline}
    return _dumps({**stamp, **findings.summary})


def _rows(sample: str, findings: Findings) -> dict[str, list[Metric]]:
    """The version is a column, since MultiQC's own list of versions takes no custom content."""
    version = Metric("version", "Version", "Version of miscall", __version__, "{}", hidden=True)
    rows = findings.metrics_by_sample or {sample: findings.metrics}
    return {name: [*metrics, version] for name, metrics in rows.items()}


def multiqc(program: str, sample: str, findings: Findings) -> str:
    rows = _rows(sample, findings)
    headers = {
        metric.key: {
            "title": metric.title,
            "description": metric.description,
            "format": metric.format,
            "suffix": metric.suffix,
            "hidden": metric.hidden,
        }
        for metrics in rows.values()
        for metric in metrics
    }
    data = {
        # MultiQC puts sample names into its page as they are.
        name.translate(_NO_MARKUP): {m.key: m.value for m in metrics if _plain(m.value) is not None}
        for name, metrics in rows.items()
    }
    return _dumps(
        {
            "id": program.replace("-", "_"),
            "section_name": program,
            "plot_type": "generalstats",
            "headers": headers,
            "data": data,
        }
    )


def write_multiqc_table(stream: IO[str], sample: str, findings: Findings) -> None:
    """The same figures as a plain table, which is all that Galaxy's MultiQC takes."""
    rows = _rows(sample, findings)
    titles = {
        metric.key: metric.title + (f" ({metric.suffix.strip()})" if metric.suffix else "")
        for metrics in rows.values()
        for metric in metrics
    }
    table = []
    for name, metrics in rows.items():
        values = {metric.key: _plain(metric.value) for metric in metrics}
        shown = spreadsheet_text(name.translate(_NO_MARKUP | _NO_TABLE_SYNTAX))
        table.append([shown, *map(values.get, titles)])
    write_table(stream, ["Sample", *titles.values()], table)


def _dumps(document: Mapping[str, Any]) -> str:
    return json.dumps(_plain(document), indent=2) + "\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
