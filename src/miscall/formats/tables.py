"""Rows of the tables that people edit: BED files, site lists and their spreadsheet exports."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain, dropwhile, islice, starmap
from typing import IO

from miscall.errors import DataError
from miscall.formats.streams import Source

MAX_LINE = 1 << 20
MAX_POSITION = 2**31 - 1  # as in BAM
_MAX_TITLE_LINES = 10
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,15}|[0-9]{1,3}(?:,[0-9]{3}){1,4})(?:[.,]00?)?")
_WITH_EXPONENT = re.compile(r"([0-9])(?:[.,]([0-9]+))?([eE])\+?([0-9]{1,2})")
LOCUS = re.compile(
    r"(?P<chrom>\S+):(?P<pos>\d[\d,]*)"
    r"(?:[:_-]?(?P<ref>[ACGTN]+|-)[:>/_-](?P<alt>[-+]?[ACGTN,]+|-))?",
    re.IGNORECASE,
)
_TRACK = re.compile(
    r"\s*\"?(track\W+(\w+=|$)|browser\W+(position|hide|pack|dense|full|squish))", re.IGNORECASE
)
_COMMENT = re.compile(r"\s*\"?#(?![A-Z/0]+[!?]|N/A\b)")  # but not a spreadsheet's #DIV/0!
_CONTIG_NAMES = (r"chr(om(osome)?)?|contig|seq_?(names?|id)|scaffold", "region")  # the best first
_FIRST_CONTIG_NAME = re.compile(r"chr.*|contig.*|seq.*|scaffold|ref(erence)?(_?name)?")
_START_NAME, _END_NAME = r"(chrom_?)?start([\W_].*)?|begin", r"(chrom_?)?(end|stop)([\W_].*)?"
_POSITION_NAME = r"pos(ition)?(?![a-z]).*"

Role = Enum("Role", "ROW HEADER OTHER")


@dataclass(slots=True)
class Line:
    number: int
    text: str  # as it stands, without its line ending
    fields: list[str]
    separator: str
    role: Role


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int
    fields: list[str]
    header: list[str]  # the column names in lower case, if the table has them

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.file}, line {self.line}: {problem}")

    def get(self, column: str) -> str | None:
        """The field under a named column."""
        return dict(zip(self.header, self.fields, strict=False)).get(column)

    def whole_number(self, column: int, meaning: str) -> int:
        if column >= len(self.fields):
            raise self.error(f"the {meaning} (column {column + 1}) is missing")
        text = self.fields[column]
        if match := _WHOLE_NUMBER.fullmatch(text):
            return int(match[1].replace(",", ""))
        if match := _WITH_EXPONENT.fullmatch(text):
            decimals, size = match[2] or "", int(match[4])
            # A spreadsheet rounds to the digits that it shows. R writes 1e+05 only if it is exact.
            if len(decimals) < size and (decimals or match[3] == "E"):
                raise self.error(
                    f"the {meaning} {text} may have been rounded; save it with all its digits"
                )
            if not decimals[size:].strip("0"):
                return int(match[1] + decimals.ljust(size, "0")[:size])
        raise self.error(f"the {meaning} must be a whole number from 0 up, not {text[:40]!r}")


def read_rows(source: Source, expected: str) -> Iterator[Row]:
    """The data rows of a table that gives a contig and a position in each.

    Under a header, the contig, the position, the end and the name are moved to the front.
    """
    header, order = list[str](), list[int]()
    for line in read_lines(source, expected):
        if line.role is Role.HEADER:
            names = column_names(line.fields)
            order = _column_order(names)
            header = _arranged(names, order)
        elif line.role is Role.ROW:
            yield Row(source.name, line.number, _arranged(line.fields, order), header)


def read_lines(source: Source, expected: str) -> Iterator[Line]:
    """Every line, with its role. Fields are split at tabs, semicolons, commas or spaces.

    Comments, track lines and empty rows are no rows, nor is a title above the header or above
    the first row that holds a position.
    """
    if source.kind not in ("text", "empty", "VCF"):
        raise source.wrong_kind(expected)
    with source.text() as text:
        lines = starmap(_parse, enumerate(bounded_lines(text, source.name), 1))
        top, header = _read_top(lines, source.name, expected)
        for line in chain(top, lines):
            _split_like(header, line)
            # Files that were joined repeat their header.
            if header and line.fields == header.fields and line.number >= header.number:
                line.role = Role.HEADER
            yield line


def _parse(number: int, text: str) -> Line:
    line = Line(number, text.rstrip("\n"), *split_fields(text), Role.OTHER)
    if _TRACK.match(text) or not any(line.fields):
        line.fields = []
    elif not _COMMENT.match(text):
        line.role = Role.ROW
    return line


def _split_like(header: Line | None, line: Line) -> None:
    """A space or a decimal comma in a row's first field is not what separates its fields."""
    if header and line.role is Role.ROW and line.separator not in ("\t", header.separator):
        fields, separator = split_fields(line.text, header.separator)
        if len(fields) == len(header.fields):
            line.fields, line.separator = fields, separator


def _read_top(lines: Iterator[Line], name: str, expected: str) -> tuple[list[Line], Line | None]:
    """The lines that were read to find the header, with the titles marked, and the header."""
    header, top, rows = None, list[Line](), list[Line]()
    for line in lines:
        top.append(line)
        _split_like(header, line)
        if _is_header(line.fields) and not any(_is_row_above(row, line) for row in rows):
            header, rows = line, []
        elif line.role is Role.ROW:
            rows.append(line)
            if len(rows) > _MAX_TITLE_LINES:
                break
    if header and rows and _only_reads_like_header(header, rows[0]):
        header = None
    if rows and not header:
        data = [fields for row in rows if _holds_position(fields := _arranged(row.fields))]
        if not data:
            place = f"{name}, line {rows[0].number}"
            raise DataError(f"{place}: expected {expected}, but found no position")
        rows = list(dropwhile(lambda row: _is_title(_arranged(row.fields), data), rows))
    for line in top:
        if not rows or line.number < rows[0].number:
            line.role = Role.OTHER
    return top, header


def write_table(stream: IO[str], columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Tab-separated, under a header. Floats keep six digits, and None becomes NA."""
    stream.write("\t".join(columns) + "\n")
    for row in rows:
        stream.write("\t".join(map(_format_field, row)) + "\n")


def spreadsheet_text(text: str) -> str:
    """A name from users' data, with a "'" in front if a spreadsheet would run it as a formula."""
    return "'" + text if text.lstrip('" ').startswith(("=", "+", "-", "@")) else text


def _format_field(value: object) -> str:
    if value is None or value != value:
        return "NA"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise DataError(f"{name} has a line of over {MAX_LINE:,} characters; is it a table?")
        yield line


def split_fields(line: str, separator: str | None = None) -> tuple[list[str], str]:
    """The fields, and what separates them."""
    # The first separator decides, so that commas in a later field stay in it.
    first = re.match(r"\s*(\"[^\"]*\"|[^\s,;])* *([,;]?)", line)
    separator = separator or ("\t" if "\t" in line.strip() else first and first[2])
    if not separator or separator == " ":
        fields = [field.strip('"') for field in line.split()]
        return fields, " " if len(fields) > 1 else "\t"
    if '"' in line:
        cut = line[: csv.field_size_limit()].strip(" \n")
        fields = next(csv.reader([cut], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [field.strip() for field in fields], separator


def _holds_position(fields: list[str]) -> bool:
    if LOCUS.fullmatch(fields[0]) or re.fullmatch(r"\S+:\d[\d,-]*", fields[0]):
        return True
    return len(fields) > 1 and bool(re.match(r"[-+]?\d(?!\d*[-/]\d+[-/]\d)", fields[1]))  # no date


def _is_row_above(line: Line, header: Line) -> bool:
    """A title such as "Table 1" holds a number too, but not two, nor is it as wide as the table."""
    names = column_names(header.fields)
    fields = _arranged(line.fields, _column_order(names))
    has_end = any(map(_NUMBER.fullmatch, fields[2:3]))
    return _holds_position(fields) and (has_end or len(line.fields) == len(names))


def _only_reads_like_header(header: Line, row: Line) -> bool:
    """As the title "Sites by chromosome and position" does, above rows without a header."""
    order = _column_order(column_names(header.fields))
    fits = header.separator == row.separator and _holds_position(_arranged(row.fields, order))
    return order != sorted(order) and not fits and _holds_position(_arranged(row.fields))


def _is_title(fields: list[str], data: list[list[str]]) -> bool:
    """A first row with a mistyped position, as in "chr1 x 200", is an error and no title."""
    like_data = any(fields[0] == row[0] for row in data) or (
        len(fields) == len(data[0]) and any(map(_NUMBER.fullmatch, fields[2:]))
    )
    return not like_data and not _holds_position(fields)


def column_names(fields: list[str]) -> list[str]:
    return [field.lstrip("# ").lower() for field in (fields[1:] if fields[:1] == ["#"] else fields)]


def _is_header(fields: list[str]) -> bool:
    names = column_names(fields)
    if any(map(_NUMBER.fullmatch, names)):
        return False
    return names[:1] in (["site"], ["locus"], ["location"]) or bool(_column_order(names))


def _column_order(names: list[str]) -> list[int]:
    """The named columns in the order of BED, and then the others. Empty if there is no position."""

    def find(*patterns: str) -> list[int]:
        found = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
        return list(islice(found, 1))

    contig = find(*_CONTIG_NAMES) or [0] * any(map(_FIRST_CONTIG_NAME.fullmatch, names[:1]))
    if not contig or not (position := find(_START_NAME, _POSITION_NAME)):
        return []
    if re.fullmatch(f"{_START_NAME}|{_POSITION_NAME}", "".join(names[contig[0] + 1 :][:1])):
        position = [contig[0] + 1]
    end = find(_END_NAME) if re.fullmatch(_START_NAME, names[position[0]]) else []
    front = [*contig, *position, *end, *(find("name") if end else ())]
    return list(dict.fromkeys([*front, *range(len(names))]))


def _arranged(fields: list[str], order: Sequence[int] = ()) -> list[str]:
    """Without an order, only the empty fields at either end go."""
    if order:
        padded = fields + [""] * (len(order) - len(fields))
        return [padded[column] for column in order] + fields[len(order) :]
    if fields[0] and fields[-1]:
        return fields
    filled = [column for column, field in enumerate(fields) if field] or [0]
    return fields[filled[0] : filled[-1] + 1]
