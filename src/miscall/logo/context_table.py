"""The contexts table of errorpair-scan: the background for its sites, or a run's errors."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np

from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.streams import Source
from miscall.formats.tables import Row, bounded_lines, column_names, split_fields
from miscall.logo.counts import Counts

CONTEXT_LENGTH = 3
_ROWS_ABOVE_HEADER = 20  # room for a title and notes that were added in a spreadsheet


def is_context_table(source: Source) -> bool:
    head = source.stream.peek().decode("utf-8-sig", "replace").splitlines()
    headers = (set(column_names(split_fields(line)[0])) for line in head[:_ROWS_ABOVE_HEADER])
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
    lines = enumerate(bounded_lines(text, name), 1)
    for _, line in islice(lines, _ROWS_ABOVE_HEADER):
        names, separator = split_fields(line)
        if set(columns) <= set(header := column_names(names)):
            break
    else:
        raise DataError(
            f"{name} has no header with the columns {' and '.join(map(repr, columns))}; "
            f"make it with errorpair-scan --contexts{', from aligned reads' * ('sites' in columns)}"
        )
    for number, line in lines:
        if any(fields := split_fields(line, separator)[0]) and not fields[0].startswith("#"):
            yield Row(name, number, fields, header)
