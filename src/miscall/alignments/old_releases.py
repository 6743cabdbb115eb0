"""Reads that an earlier release of qual-recalibrate wrote, which only the header shows.

The first release left no marks (see `pileup/old_qualities.pxd`), so they are added on reading.
The second left marks with no direction.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from miscall.alignments._old_releases import with_marks
from miscall.alignments.header import Header
from miscall.errors import DataError

PROGRAM = "qual-recalibrate"
_UNMARKED = "old qualities kept in OQ, or in yq where OQ was taken"
_NO_DIRECTION = "old qualities kept in the tag that each record's mark names"
_MERGE = re.compile(r"\b(samtools|sambamba) merge\b|\bMergeSamFiles\b")
_RESET = re.compile(r"\bsamtools reset\b")

Line = dict[str, str]


def migration(header: Header) -> Callable[[bytearray], bytearray]:
    """What makes a chunk of this file's records like one of today's."""
    lines = header.lines("PG")
    if _UNMARKED in _latest_runs(lines):
        return partial(with_marks, all_changed=not _after_runs(lines, _MERGE))
    return lambda chunk: chunk


def require_sure_marks(header: Header, name: str) -> None:
    lines = header.lines("PG")
    latest = _latest_runs(lines)
    if _UNMARKED in latest and not all(
        any(map(is_run, _before(merge, lines))) for merge in _after_runs(lines, _MERGE)
    ):
        raise DataError(
            f"{name} merges reads that an earlier release recalibrated with others, and its "
            "records don't show which are which; run on each part, and merge them afterwards"
        )
    if latest & {_UNMARKED, _NO_DIRECTION} and _after_runs(lines, _RESET):
        raise DataError(
            f"{name} was recalibrated by an earlier release, and then samtools reset turned some "
            "reads round without their old qualities; run on the file from before the reset"
        )


def is_run(line: Line, description: str | None = None) -> bool:
    return line.get("PN") == PROGRAM and description in (None, line.get("DS"))


def _latest_runs(lines: list[Line]) -> set[str | None]:
    """The descriptions of the runs that no later one has built on."""
    runs = list(filter(is_run, lines))
    earlier = runs[:-1]
    if _after_runs(lines, _MERGE):
        earlier = [line for run in runs for line in _before(run, lines)]
    return {run.get("DS") for run in runs if run not in earlier}


def _after_runs(lines: list[Line], command: re.Pattern[str]) -> list[Line]:
    """That command's lines after the last run. A merge adds one for each chain that it joins."""
    last = max((index for index, line in enumerate(lines) if is_run(line)), default=len(lines))
    return [line for line in lines[last + 1 :] if command.search(line.get("CL", ""))]


def _before(line: Line, lines: list[Line]) -> Iterator[Line]:
    unseen = {other.get("ID", ""): other for other in lines}
    while line := unseen.pop(line.get("PP", "\t"), {}):
        yield line
