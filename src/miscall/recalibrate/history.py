"""What earlier runs did to a file's qualities, as their @PG lines record it."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

from miscall.alignments import Header
from miscall.errors import DataError

PROGRAM = "qual-recalibrate"


class State(Enum):
    """Each value is the DS field of a run that left the file so. Later releases read them."""

    KEPT = "old qualities kept in OQ, or in yq where OQ was taken"
    DISCARDED = "old qualities discarded"
    ORIGINAL = "old qualities restored"


def is_recalibrated(header: Header, name: str) -> bool:
    """Whether the OQ tags are ours. Raises DataError if there is no way back."""
    runs = [line.get("DS") for line in header.lines("PG") if line.get("PN") == PROGRAM]
    if State.DISCARDED.value in runs:
        raise DataError(
            f"{name} was recalibrated with --discard-old-qualities, so that can be neither "
            "undone nor repeated; start from the original file"
        )
    return runs[-1:] == [State.KEPT.value]


def with_run(header: Header, arguments: Iterable[str], state: State) -> Header:
    text = header.with_program(PROGRAM, arguments).text.removesuffix("\n")
    return replace(header, text=f"{text}\tDS:{state.value}\n")
