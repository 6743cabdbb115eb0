"""Rows of the tables that people edit: BED files, site lists and their spreadsheet exports."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile
from typing import IO, NamedTuple

from miscall.errors import DataError
from miscall.formats.streams import Source

MAX_LINE = 1 << 20
MAX_POSITION = 2**31 - 1  # as in BAM
_MAX_TITLE_LINES = 10
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,15})(\.0)?|([0-9]{1,3}(,[0-9]{3}){1,4})")
_TRACK = re.compile(r"\s*\"?(track|browser)\b(?![\w.-])", re.IGNORECASE)
_COMMENT = re.compile(r"\s*\"?#")
_CONTIG_COLUMN = re.compile(r"chr.*|contig.*|seq.*|scaffold|ref(erence)?(_?name)?")
_POSITION_COLUMN = re.compile(r"(chrom_?)?start\b.*|begin|pos(ition)?(?![a-z]).*")


class _Line(NamedTuple):
    number: int
    fields: list[str]
    is_comment: bool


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
        if not (match := _WHOLE_NUMBER.fullmatch(text)):
            raise self.error(f"the {meaning} must be a whole number from 0 up, not {text[:40]!r}")
        return int(match[1] or match[3].replace(",", ""))


def read_rows(source: Source, expected: str) -> Iterator[Row]:
    """The data rows of a table that gives a contig and a position in each.

    Fields are split at tabs, semicolons, commas or spaces. Comments, track lines and empty rows
    are passed over, and so are a title and a header above the first row that holds a position.
    """
    if source.kind not in ("text", "empty", "VCF"):
        raise source.wrong_kind(expected)
    with source.text() as text:
        lines = (
            _Line(number, fields, bool(_COMMENT.match(line)))
            for number, line in enumerate(_lines(text, source.name), 1)
            if not _TRACK.match(line) and any(fields := _split(line))
        )
        header, first_rows = _read_top(lines, source.name, expected)
        for number, fields, is_comment in chain(first_rows, lines):
            if not is_comment:
                yield Row(source.name, number, fields, header)


def _read_top(lines: Iterator[_Line], name: str, expected: str) -> tuple[list[str], list[_Line]]:
    """The header, and the lines from the first data row on that were read to find it."""
    header: list[str] = []
    top: list[_Line] = []
    for line in lines:
        names = _column_names(line.fields)
        if names and not any(_is_row_above_header(above.fields, names) for above in top):
            header, top = names, []
        elif not line.is_comment:
            top.append(line)
            if len(top) > _MAX_TITLE_LINES:
                break
    if header or not top:
        return header, top
    data = [line.fields for line in top if _holds_position(line.fields)]
    if not data:
        raise DataError(f"{name}, line {top[0].number}: expected {expected}, but found no position")
    return header, list(dropwhile(lambda line: _is_title(line.fields, data), top))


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


def _lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise DataError(f"{name} has a line of over {MAX_LINE:,} characters; is it a table?")
        yield line


def _split(line: str) -> list[str]:
    line = line.strip()
    # The first separator decides, so that commas in a later field stay in it.
    first = re.match(r"(\"[^\"]*\"|[^\s,;])* *([,;]?)", line)
    separator = "\t" if "\t" in line else first and first[2]
    if not separator:
        return line.split()
    if '"' in line:
        fields = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))
    else:
        fields = line.split(separator)
    return [field.strip() for field in fields]


def _holds_position(fields: list[str]) -> bool:
    if re.fullmatch(r"\S+:\d[\d,-]*", fields[0]):
        return True
    return len(fields) > 1 and bool(re.match(r"[-+]?\d(?!\d*[-/]\d+[-/]\d)", fields[1]))  # no date


def _is_row_above_header(fields: list[str], names: list[str]) -> bool:
    """A title such as "Table 1" holds a number too, but not two, nor is it as wide as the table."""
    has_end = any(map(_NUMBER.fullmatch, fields[2:3]))
    return _holds_position(fields) and (has_end or len(fields) == len(names))


def _is_title(fields: list[str], data: list[list[str]]) -> bool:
    """A first row with a mistyped position, as in "chr1 x 200", is an error and no title."""
    like_data = any(fields[0] == row[0] for row in data) or (
        len(fields) == len(data[0]) and any(map(_NUMBER.fullmatch, fields[2:]))
    )
    return not like_data and not _holds_position(fields)


def _column_names(fields: list[str]) -> list[str] | None:
    """The names in lower case, if this is a header."""
    names = [field.lstrip("# ").lower() for field in (fields[1:] if fields[0] == "#" else fields)]
    if any(map(_NUMBER.fullmatch, names)):
        return None
    if names[:1] in (["site"], ["locus"]):
        return names
    has_contig = any(map(_CONTIG_COLUMN.fullmatch, names[:1]))
    return names if has_contig and any(map(_POSITION_COLUMN.fullmatch, names[1:])) else None
