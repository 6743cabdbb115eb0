"""Which cycles form each mate and each index read."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from miscall.errors import DataError
from miscall.formats.streams import StrPath

_MAX_RUN_INFO = 16 << 20


@dataclass(frozen=True)
class Segment:
    """One read: phasing starts anew at `start`."""

    start: int
    stop: int
    is_index: bool

    @property
    def cycles(self) -> slice:
        return slice(self.start, self.stop)

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class ReadStructure:
    segments: tuple[Segment, ...]

    @classmethod
    def parse(cls, text: str) -> "ReadStructure":
        """From Picard's notation, as in 76T8B76T: T is a mate and B an index read."""
        compact = re.sub(r"[\s,]", "", text.upper())
        if not re.fullmatch(r"([1-9][0-9]{0,5}[TB]){1,6}", compact):
            raise ValueError(f"expected reads (T) and index reads (B) as in 76T8B76T, not {text!r}")
        if not 1 <= compact.count("T") <= 2:
            raise ValueError(f"expected one or two reads (T), not {text!r}")
        segments, start = [], 0
        for length, kind in re.findall(r"(\d+)(.)", compact):
            segments.append(Segment(start, start + int(length), kind == "B"))
            start += int(length)
        return cls(tuple(segments))

    @classmethod
    def single(cls, cycles: int) -> "ReadStructure":
        return cls((Segment(0, cycles, False),))

    @property
    def cycles(self) -> int:
        return self.segments[-1].stop

    @property
    def mates(self) -> list[Segment]:
        return [segment for segment in self.segments if not segment.is_index]

    @property
    def indexes(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.is_index]

    def __str__(self) -> str:
        return "".join(f"{len(part)}{'B' if part.is_index else 'T'}" for part in self.segments)


def read_run_info(path: StrPath, name: str) -> ReadStructure:
    """The structure in RunInfo.xml, in the layout of either the HiSeq or the Genome Analyzer."""
    with open(path, "rb") as file:
        content = file.read(_MAX_RUN_INFO)
    try:
        reads = ElementTree.fromstring(content).iter("Read")
        return ReadStructure.parse("".join(map(_notation, reads)))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{name} gives no usable reads ({error}); use --read-structure") from None


def _notation(read: ElementTree.Element) -> str:
    given = read.attrib
    cycles = given.get("NumCycles") or int(given["LastCycle"]) + 1 - int(given["FirstCycle"])
    is_index = read.get("IsIndexedRead", "").upper() == "Y" or read.find("Index") is not None
    return f"{cycles}{'B' if is_index else 'T'}"
