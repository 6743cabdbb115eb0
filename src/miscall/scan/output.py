"""Write the BED and the side tables, for one sample or, with a `sample` column, for several."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any

from miscall.formats.tables import spreadsheet_text, write_table
from miscall.scan import side_tables
from miscall.scan.detect import Scan
from miscall.scan.panel import Panel, PanelRow
from miscall.scan.side_tables import SideTables
from miscall.scan.sites import SiteRow, site_rows

Rows = Iterable[Sequence[Any]]

SIDE_TABLES: dict[str, tuple[Sequence[str], Callable[[SideTables], Rows]]] = {
    "contexts": (side_tables.ContextRow._fields, SideTables.contexts),
    "substitutions": (side_tables.SubstitutionRow._fields, SideTables.substitutions),
    "cycles": (side_tables.CycleRow._fields, SideTables.cycles),
    "proportions": (side_tables.ProportionRow._fields, SideTables.proportions),
}


def name_scans(names: Iterable[str], scans: Iterable[Scan]) -> dict[str, Scan]:
    """A name that occurs again is numbered."""
    named: dict[str, Scan] = {}
    for stem, scan in zip(names, scans, strict=True):
        name, number = stem, 1
        while name in named:
            number += 1
            name = f"{stem} ({number})"
        named[name] = scan
    return named


def write_sites(stream: IO[str], scans: Mapping[str, Scan], *, by_sample: bool) -> None:
    rows = {name: (row for _, row in site_rows(scan)) for name, scan in scans.items()}
    _write(stream, _bed_header(SiteRow._fields), rows, by_sample)


def write_panel(stream: IO[str], panel: Panel, min_samples: int) -> None:
    write_table(stream, _bed_header(PanelRow._fields), panel.rows(min_samples))


def write_side_table(
    stream: IO[str], table: str, scans: Mapping[str, Scan], *, by_sample: bool
) -> None:
    columns, rows_of = SIDE_TABLES[table]
    rows = {name: rows_of(SideTables(scan)) for name, scan in scans.items()}
    _write(stream, columns, rows, by_sample)


def _bed_header(columns: Sequence[str]) -> list[str]:
    return ["#" + columns[0], *columns[1:]]


def _write(
    stream: IO[str], columns: Sequence[str], rows: Mapping[str, Rows], by_sample: bool
) -> None:
    labelled = (
        (*row, spreadsheet_text(name)) if by_sample else row
        for name, own in rows.items()
        for row in own
    )
    write_table(stream, [*columns, "sample"] if by_sample else columns, labelled)
