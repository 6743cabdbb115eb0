"""The contexts table of errorpair-scan: the background for its sites, or a run's errors."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np

from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.streams import Source
from miscall.formats.tables import MAX_LINE, Row
from miscall.logo.counts import Counts

CONTEXT_LENGTH = 3
_ROWS_ABOVE_HEADER = 20  # room for a title and notes that were added in a spreadsheet


def is_context_table(source: Source) -> bool:
    head = source.stream.peek().decode("utf-8-sig", "replace").splitlines()
    headers = (set(_header(line)[0]) for line in head[:_ROWS_ABOVE_HEADER])
    # A table of sites may have these columns too, but it also says where the sites are.
    return any(
        len(names & {"context", "calls", "errors"}) > 1
        and not re.search("start|pos", " ".join(names))
        for names in headers
    )


def read_context_table(source: Source, columns: Sequence[str]) -> list[Counts]:
    """For each of `columns`, its counts with an axis for each base of the context."""
    if source.kind != "text":
        raise source.wrong_kind("the contexts table of errorpair-scan")
    counts = np.zeros((len(columns),) + (bases.N + 1,) * CONTEXT_LENGTH, np.int64)
    with source.text() as text:
        for row in _rows(text, source.name, ["context", *columns]):
            context = (row.get("context") or "").upper()
            if not re.fullmatch("[ACGTN]{3}", context):
                raise row.error(f"the context must be three bases, not {context[:40]!r}")
            counts[:, *bases.encode(context.encode())] += [
                row.whole_number(row.header.index(name), f"count of {name}") for name in columns
            ]
    return list(counts[:, : bases.N, : bases.N, : bases.N])


def _rows(text: IO[str], name: str, columns: Sequence[str]) -> Iterator[Row]:
    lines = enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1)
    for _, line in islice(lines, _ROWS_ABOVE_HEADER):
        header, separator = _header(line)
        if set(columns) <= set(header):
            break
    else:
        raise DataError(
            f"{name} has no header with the columns {' and '.join(map(repr, columns))}; "
            f"make it with errorpair-scan --contexts{', from aligned reads' * ('sites' in columns)}"
        )
    for number, line in lines:
        if any(fields := _fields(line, separator)) and not fields[0].startswith("#"):
            yield Row(name, number, fields, header)


def _header(line: str) -> tuple[list[str], str]:
    """A line as column names, and the separator between them."""
    separator = next((mark for mark in "\t;," if mark in line), " ")
    return [column.lstrip("# ").lower() for column in _fields(line, separator)], separator


def _fields(line: str, separator: str) -> list[str]:
    cut = line[: csv.field_size_limit()]
    fields = next(csv.reader([cut], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]
