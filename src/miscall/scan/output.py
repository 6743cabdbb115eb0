"""Write the BED and the side tables, for one sample or, with a `sample` column, for several."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

from miscall.formats.tables import spreadsheet_text, write_table
from miscall.scan import diagnosis_tables
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables

Rows = Iterable[Sequence[Any]]

SIDE_TABLES = ("contexts", "substitutions", "cycles", "proportions", "tiles", "damage", "indels")


class Writer(NamedTuple):
    scans: Mapping[str, Scan]
    by_sample: bool

    def sites(
        self, stream: IO[str], columns: Sequence[str], rows_of: Callable[[Scan], Rows], format: str
    ) -> None:
        """In coordinate order over all samples, as tabix needs."""
        contigs = next((scan.contigs for scan in self.scans.values() if len(self.scans) > 1), ())
        rank = {contig: index for index, contig in enumerate(contigs)}
        each = (self._rows(name, rows_of) for name in self.scans)
        rows = heapq.merge(*each, key=lambda row: (rank.get(row[0]), row[1]))
        write_bed(stream, [*columns, *["sample"] * self.by_sample], rows, format)

    def side_table(self, stream: IO[str], table: str) -> None:
        columns, rows_of = _side_table(table)
        rows = (row for name in self.scans for row in self._rows(name, rows_of))
        write_table(stream, [*columns, *["sample"] * self.by_sample], rows)

    def _rows(self, name: str, rows_of: Callable[[Scan], Rows]) -> Rows:
        sample = [spreadsheet_text(name)] * self.by_sample
        return ((*row, *sample) for row in rows_of(self.scans[name]))


def write_bed(stream: IO[str], columns: Sequence[str], rows: Rows, format: str) -> None:
    if format == "bed6":  # htsjdk takes any further columns for those of BED12
        stream.writelines("\t".join(map(str, row[:6])) + "\n" for row in rows)
    else:
        write_table(stream, ["#" + columns[0], *columns[1:]], rows)


def _side_table(name: str) -> tuple[Sequence[str], Callable[[Scan], Rows]]:
    from miscall.scan import side_tables as side

    tables: dict[str, tuple[Sequence[str], Callable[[Scan], Rows]]] = {
        "contexts": (side.ContextRow._fields, lambda s: side.SideTables(s).contexts()),
        "substitutions": (
            side.SubstitutionRow._fields,
            lambda s: side.SideTables(s).substitutions(),
        ),
        "cycles": (side.CycleRow._fields, lambda s: side.SideTables(s).cycles()),
        "proportions": (side.ProportionRow._fields, lambda s: side.SideTables(s).proportions()),
        "tiles": (
            diagnosis_tables.TileRow._fields,
            lambda s: diagnosis_tables.tiles(RunTables(s).instrument),
        ),
        "damage": (diagnosis_tables.DamageRow._fields, diagnosis_tables.damage),
        "indels": (diagnosis_tables.RepeatRow._fields, diagnosis_tables.indels),
    }
    return tables[name]
