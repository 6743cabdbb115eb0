"""What runs of qual-recalibrate did to a file, as their @PG lines record it.

A record shows by itself whether it was changed (`old_qualities.pxd`). The first release left no
such mark, so for its files only the header can tell.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum

from miscall.alignments import Header
from miscall.errors import DataError

PROGRAM = "qual-recalibrate"
_KEPT_UNMARKED = "old qualities kept in OQ, or in yq where OQ was taken"
_MERGE = re.compile(r"\b(samtools|sambamba) merge\b|\bMergeSamFiles\b")

Line = dict[str, str]


class State(Enum):
    """Each value is the DS field of a run that left the file so. Later releases read them."""

    KEPT = "old qualities kept in the tag that each record's mark names"
    DISCARDED = "old qualities discarded"
    ORIGINAL = "old qualities restored"


def was_discarded(header: Header) -> bool:
    return any(_is_run(line, State.DISCARDED.value) for line in header.lines("PG"))


def has_unmarked_changes(header: Header) -> bool:
    """Whether the first release recalibrated these reads, so that OQ is ours without a mark."""
    lines = header.lines("PG")
    runs = list(filter(_is_run, lines))
    if _later_merges(lines):
        earlier = [line for run in runs for line in _before(run, lines)]
        latest = [run for run in runs if run not in earlier]
    else:
        latest = runs[-1:]
    return any(_is_run(run, _KEPT_UNMARKED) for run in latest)


def require_way_back(header: Header, name: str) -> None:
    """Raises DataError if the header shows that the old qualities can't be had."""
    if was_discarded(header):
        raise DataError(
            f"{name} was recalibrated with --discard-old-qualities, so that can be neither "
            "undone nor repeated; start from the original file"
        )
    lines = header.lines("PG")
    if has_unmarked_changes(header) and not all(
        any(map(_is_run, _before(merge, lines))) for merge in _later_merges(lines)
    ):
        raise DataError(
            f"{name} merges reads that an earlier release recalibrated with others, and its "
            "records don't show which are which; run on each part, and merge them afterwards"
        )


def with_run(header: Header, arguments: Iterable[str], state: State) -> Header:
    text = header.with_program(PROGRAM, arguments).text.removesuffix("\n")
    return replace(header, text=f"{text}\tDS:{state.value}\n")


def _is_run(line: Line, description: str | None = None) -> bool:
    return line.get("PN") == PROGRAM and description in (None, line.get("DS"))


def _later_merges(lines: list[Line]) -> list[Line]:
    """The lines of merges after the last run. A merge adds one for each chain that it joins."""
    last = max((index for index, line in enumerate(lines) if _is_run(line)), default=len(lines))
    return [line for line in lines[last + 1 :] if _MERGE.search(line.get("CL", ""))]


def _before(line: Line, lines: list[Line]) -> Iterator[Line]:
    unseen = {other.get("ID", ""): other for other in lines}
    while line := unseen.pop(line.get("PP", "\t"), {}):
        yield line
