"""The reads of one or more files, and the libraries that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from miscall.pileup import Pileup


class Library(NamedTuple):
    """Reads that get a profile of their own."""

    sample: str  # as the walk knows it: "" for all the reads of its file
    name: str  # for the output
    column: int = 0  # its sample in a VCF


@dataclass(frozen=True)
class Reads(Pileup):
    """One file. By default, all its reads are one library, of a VCF's first sample."""

    libraries: Sequence[Library] = field(default=(Library("", "reads"),), kw_only=True)
    is_normal: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        samples = [library.sample for library in self.libraries if library.sample]
        object.__setattr__(self, "samples", samples)
