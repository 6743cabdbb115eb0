"""Give the user's table back whole, with our columns added on the right."""

from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

from miscall.classify.judging.decisions import JudgedSite
from miscall.classify.output.columns import count_our_columns
from miscall.classify.sites import Sites
from miscall.errors import DataError, UsageError
from miscall.formats.tables import Line, Role

_BETWEEN_ALLELES = "|"  # no table is split at it


def user_table_writer(
    stream: TextIO,
    sites: Sites,
    columns: Sequence[str],
    values: Callable[[JudgedSite], Iterable[Sequence[str]]],
    drop_filtered: bool,
) -> Callable[[JudgedSite], None]:
    """`values` gives a row under `columns` for each ALT. Sites must come in the table's order."""
    if sites.lines is None:
        raise UsageError("--format table needs a table as --sites; use --format tsv")
    width, earlier = 0, 0
    for line in sites.lines():
        if line.role is Role.HEADER:
            earlier = count_our_columns(line.fields)  # which give way
        if line.role is not Role.OTHER:
            width = max(width, len(line.fields) - earlier)
    lines = sites.lines()

    def extend(line: Line, added: Iterable[str]) -> None:
        own = line.text.rsplit(line.separator, earlier)[0]
        padding = ["NA" if line.separator == " " else ""] * (width + earlier - len(line.fields))
        cells = (
            cell.replace(line.separator, "_") for cell in added
        )  # a sample's name may hold one
        stream.write(line.separator.join((own, *padding, *cells)) + "\n")

    def copy_up_to_row() -> Line | None:
        for line in lines:
            if line.role is Role.ROW:
                return line
            if line.role is Role.HEADER:
                extend(line, columns)
            else:
                stream.write(line.text + "\n")
        return None

    row = copy_up_to_row()

    def write(judged: JudgedSite) -> None:
        nonlocal row
        if row is None or row.number != judged.site.line:
            raise DataError(
                f"{sites.name}, line {judged.site.line}: --format table needs one site in each "
                "row, and this interval has more; use --format bed"
            )
        if not (drop_filtered and judged.filters):
            extend(row, map(_BETWEEN_ALLELES.join, zip(*values(judged), strict=True)))
        row = copy_up_to_row()

    return write
