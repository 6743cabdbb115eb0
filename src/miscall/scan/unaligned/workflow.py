"""Scan unaligned pairs, and write their tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

from miscall.errors import UsageError
from miscall.formats.outputs import Outputs
from miscall.formats.streams import Source, StrPath, open_input
from miscall.formats.tables import write_table
from miscall.overlaps.counting import OverlapCounts
from miscall.overlaps.measure import measure_overlaps
from miscall.report.findings import Findings, sample_from_path
from miscall.scan.unaligned.findings import describe
from miscall.scan.unaligned.tables import TABLES

_READ_MARK = re.compile(r"(?<=.)[_.]R?[12](_001)?$")


def refuse_options_for_alignments(
    given: Mapping[str, object], defaults: Mapping[str, object], **others: object
) -> None:
    """Stop at an option that needs an alignment. One with no default must be empty."""
    for name, value in {**given, **others}.items():
        is_set = value != defaults[name] if name in defaults else value
        if is_set and name not in (*TABLES, "min_baseq"):
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"{flag} needs aligned reads and their reference: -r/--reference")


def scan_unaligned(
    first: Source,
    others: Sequence[StrPath],
    files: Outputs,
    table_paths: Iterable[tuple[str, StrPath | None]],
    *,
    quality_scale: str,
    min_baseq: int,
    max_pairs: int | None,
    threads: int,
) -> tuple[OverlapCounts, Findings]:
    with ExitStack() as stack:
        measurement = measure_overlaps(
            [first, *(stack.enter_context(open_input(path)) for path in others)],
            quality_scale=quality_scale,
            min_baseq=min_baseq,
            max_pairs=max_pairs,
            threads=threads,
        )
    counts = measurement.counts
    for name, path in table_paths:
        if path:
            columns, rows_of = TABLES[name]
            write_table(files.text(path), columns, rows_of(counts))
    sample = sample_from_path("-" if first.name == "standard input" else first.name)
    return counts, describe(measurement, _READ_MARK.sub("", sample) if others else sample)
