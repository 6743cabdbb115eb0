"""What runs of qual-recalibrate did to a file, as their @PG lines record it.

A record shows by itself whether it was changed (`old_qualities.pxd`).
"""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

from miscall.alignments import Header
from miscall.alignments.old_releases import PROGRAM, is_run, require_sure_marks
from miscall.errors import DataError


class State(Enum):
    """Each value is the DS field of a run that left the file so. Later releases read them."""

    KEPT = "old qualities kept in the tag that each record's mark names, with its direction"
    DISCARDED = "old qualities discarded"
    ORIGINAL = "old qualities restored"


def was_discarded(header: Header) -> bool:
    return any(is_run(line, State.DISCARDED.value) for line in header.lines("PG"))


def is_recalibrated(header: Header) -> bool:
    """By our last run, or by GATK."""
    lines = header.lines("PG")
    ours = [line.get("DS") for line in lines if is_run(line)]
    by_gatk = any("ApplyBQSR" in line.get("ID", "") for line in lines)
    return by_gatk or any(state != State.ORIGINAL.value for state in ours[-1:])


def require_way_back(header: Header, name: str) -> None:
    """Raises DataError if the header shows that the old qualities can't be had."""
    if was_discarded(header):
        raise DataError(
            f"{name} was recalibrated with --discard-old-qualities, so that can be neither "
            "undone nor repeated; start from the original file"
        )
    require_sure_marks(header, name)


def with_run(header: Header, arguments: Iterable[str], state: State) -> Header:
    text = header.with_program(PROGRAM, arguments).text.removesuffix("\n")
    return replace(header, text=f"{text}\tDS:{state.value}\n")
