"""Blocks of text lines that hold only numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina import _text
from miscall.formats.illumina.tile import in_range
from miscall.formats.streams import Source
from miscall.formats.tables import MAX_LINE

_BLOCK = 1 << 21
# Not every "#" starts a comment: a spreadsheet's "#VALUE!" must not hide its line.
_NOT_DATA = re.compile(r"\s*($|#(miscall|CH4|\s|$))")


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file; the first has the number `start`."""

    name: str
    start: int
    lines: list[str]

    def error(self, index: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {self.start + index}: {problem}")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The index and the fields of each line that is not blank or a comment."""
        for index, line in enumerate(self.lines):
            if _holds_data(line):
                yield index, line.split()

    def numbers(self, columns: int | None, expected: str) -> NDArray[np.float64]:
        """The rows as a table, of `columns` columns if that is given."""
        first = next(self.rows(), None)
        columns = columns or (len(first[1]) if first else 0)
        if first is None:
            return np.empty((0, columns))
        lines = [
            line if line.isascii() else " ".join(line.split())
            for line in self.lines
            if _holds_data(line)
        ]
        text = "\n".join(lines).encode(errors="replace")
        if len(text) >= len(lines) * columns:
            table = np.empty((len(lines), columns))
            if _text.parse_lines(text, table) and in_range(table):
                return table
        raise self._first_fault(columns, expected)

    def _first_fault(self, columns: int, expected: str) -> DataError:
        for index, fields in self.rows():
            for field in fields:
                if not _is_number(field):
                    return self.error(index, f"expected {expected}, but found {field[:30]!r}")
            if len(fields) != columns:
                cut = "; is the file truncated?" if len(fields) < columns else ""
                return self.error(index, f"expected {columns} numbers, not {len(fields)}{cut}")
        return self.error(0, f"expected {expected} from here on")


def _holds_data(line: str) -> bool:
    return line[:1].isdigit() or not _NOT_DATA.match(line)


def _is_number(field: str) -> bool:
    try:
        return field.isascii() and "_" not in field and in_range(np.array(float(field)))
    except ValueError:
        return False


def read_lines(source: Source) -> Iterator[Lines]:
    start = 1
    with source.text() as text:
        while block := text.read(_BLOCK):
            rest = text.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise DataError(f"{source.name} has a line of over {MAX_LINE:,} characters")
            lines = (block + rest).removesuffix("\n").split("\n")
            yield Lines(source.name, start, lines)
            start += len(lines)
