"""Write the BED and the side tables, for one sample or, with a `sample` column, for several."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from miscall.formats.tables import spreadsheet_text, write_table
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.scan.sites import SiteRow, site_rows

if TYPE_CHECKING:
    from miscall.scan.panel import Panel

Rows = Iterable[Sequence[Any]]

SIDE_TABLES = ("contexts", "substitutions", "cycles", "proportions", "tiles", "damage", "indels")


def write_sites(
    stream: IO[str], scans: Mapping[str, Scan], file_format: str = "bed", *, by_sample: bool
) -> None:
    rows = {name: (row for _, row in site_rows(scan)) for name, scan in scans.items()}
    _write_merged(stream, scans, SiteRow._fields, rows, file_format, by_sample)


def write_indel_sites(
    stream: IO[str], scans: Mapping[str, Scan], file_format: str = "bed", *, by_sample: bool
) -> None:
    from miscall.scan.indel_sites import IndelRow, indel_rows

    rows = {name: indel_rows(scan) for name, scan in scans.items()}
    _write_merged(stream, scans, IndelRow._fields, rows, file_format, by_sample)


def _write_merged(
    stream: IO[str],
    scans: Mapping[str, Scan],
    columns: Sequence[str],
    own: Mapping[str, Rows],
    file_format: str,
    by_sample: bool,
) -> None:
    """In coordinate order over all samples, as tabix needs."""

    def rows_of(name: str) -> Rows:
        sample = [spreadsheet_text(name)] * by_sample
        return ((*row, *sample) for row in own[name])

    contigs = next((scan.contigs for scan in scans.values() if len(scans) > 1), ())
    rank = {contig: index for index, contig in enumerate(contigs)}
    rows = heapq.merge(*map(rows_of, scans), key=lambda row: (rank.get(row[0]), row[1]))
    _write_bed(stream, [*columns, *["sample"] * by_sample], rows, file_format)


def write_panel(
    stream: IO[str], panel: "Panel", min_samples: int, file_format: str = "bed"
) -> None:
    from miscall.scan.panel import PanelRow

    # Tools that take BED6 mask its sites, where recurring alleles may be true variants.
    rows = panel.errors if file_format == "bed6" else panel.rows
    _write_bed(stream, PanelRow._fields, rows(min_samples), file_format)


def write_side_table(
    stream: IO[str], table: str, scans: Mapping[str, Scan], *, by_sample: bool
) -> None:
    columns, rows_of = _side_table(table)
    _write(stream, columns, {name: rows_of(scan) for name, scan in scans.items()}, by_sample)


def _side_table(name: str) -> tuple[Sequence[str], Callable[[Scan], Rows]]:
    from miscall.scan import diagnosis_tables, side_tables
    from miscall.scan.side_tables import SideTables

    tables: dict[str, tuple[Sequence[str], Callable[[Scan], Rows]]] = {
        "contexts": (side_tables.ContextRow._fields, lambda s: SideTables(s).contexts()),
        "substitutions": (
            side_tables.SubstitutionRow._fields,
            lambda s: SideTables(s).substitutions(),
        ),
        "cycles": (side_tables.CycleRow._fields, lambda s: SideTables(s).cycles()),
        "proportions": (side_tables.ProportionRow._fields, lambda s: SideTables(s).proportions()),
        "tiles": (
            diagnosis_tables.TileRow._fields,
            lambda s: diagnosis_tables.tiles(RunTables(s).instrument),
        ),
        "damage": (diagnosis_tables.DamageRow._fields, diagnosis_tables.damage),
        "indels": (diagnosis_tables.RepeatRow._fields, diagnosis_tables.indels),
    }
    return tables[name]


def _write_bed(stream: IO[str], columns: Sequence[str], rows: Rows, file_format: str) -> None:
    if file_format == "bed6":  # htsjdk takes any further columns for those of BED12
        stream.writelines("\t".join(map(str, row[:6])) + "\n" for row in rows)
    else:
        write_table(stream, ["#" + columns[0], *columns[1:]], rows)


def _write(
    stream: IO[str], columns: Sequence[str], rows: Mapping[str, Rows], by_sample: bool
) -> None:
    labelled = (
        (*row, spreadsheet_text(name)) if by_sample else row
        for name, own in rows.items()
        for row in own
    )
    write_table(stream, [*columns, "sample"] if by_sample else columns, labelled)
