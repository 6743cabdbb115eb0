"""The header of an alignment file, as BAM stores it."""

import re
import shlex
import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO

from miscall import __version__
from miscall.errors import DataError

_MAX_TEXT = 1 << 30
_MAX_NAME = 1 << 16


@dataclass(frozen=True)
class Header:
    text: str
    contigs: list[str]
    lengths: list[int]

    @cached_property
    def contig_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.contigs)}

    def lines(self, kind: str) -> list[dict[str, str]]:
        """The fields of each line of one kind, such as "RG"."""
        return [
            {field[:2]: field[3:] for field in line.split("\t")}
            for line in re.findall(rf"\n@{kind}\t([^\r\n]*)", "\n" + self.text)
        ]

    @cached_property
    def claims_coordinate_order(self) -> bool:
        return any(line.get("SO") == "coordinate" for line in self.lines("HD"))

    @property
    def sample_of_read_group(self) -> dict[str, str]:
        """A read group without SM stands for a sample of its own name."""
        return {line["ID"]: line.get("SM", line["ID"]) for line in self.lines("RG") if "ID" in line}

    @property
    def library_of_read_group(self) -> dict[str, str]:
        return {line["ID"]: line.get("LB", "") for line in self.lines("RG") if "ID" in line}

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(self.sample_of_read_group.values()))

    def with_program(self, program: str, arguments: Iterable[str]) -> "Header":
        """This header with one more @PG line."""
        earlier = [line["ID"] for line in self.lines("PG") if "ID" in line]
        # The lines may come in any order. A merged file has several chains, and the last goes on.
        followed = {line.get("PP") for line in self.lines("PG")}
        ends = [name for name in earlier if name not in followed] or earlier
        names = [program, *(f"{program}.{number}" for number in range(1, len(earlier) + 1))]
        fields = {
            "ID": next(name for name in names if name not in earlier),
            "PN": program,
            **({"PP": ends[-1]} if ends else {}),
            "VN": __version__,
            "CL": command_line(program, arguments),
        }
        line = "\t".join(["@PG", *(f"{key}:{value}" for key, value in fields.items())])
        text = self.text if self.text.endswith("\n") or not self.text else self.text + "\n"
        return replace(self, text=f"{text}{line}\n")

    def to_bytes(self) -> bytes:
        text = self.text.encode(errors="surrogateescape")
        packed = bytearray(b"BAM\1" + struct.pack("<i", len(text)) + text)
        packed += struct.pack("<i", len(self.contigs))
        for contig, length in zip(self.contigs, self.lengths, strict=True):
            name = contig.encode(errors="surrogateescape") + b"\0"
            packed += struct.pack("<I", len(name)) + name + struct.pack("<I", length)
        return bytes(packed)


def command_line(program: str, arguments: Iterable[str]) -> str:
    """One line for a header: a tab or a line break in an argument can't start a new field."""
    line = shlex.join([program, *arguments])
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def read_header(stream: IO[bytes], name: str) -> Header:
    def take(size: int, limit: int) -> bytes:
        data = stream.read(size) if size <= limit else b""
        if len(data) < size:
            raise DataError(f"{name} has a truncated or damaged header; copy or make it again")
        return data

    def number() -> int:
        return int.from_bytes(take(4, 4), "little")

    take(4, 4)
    text = take(number(), _MAX_TEXT).rstrip(b"\0").decode(errors="surrogateescape")
    contigs, lengths = [], []
    for _ in range(number()):
        contigs.append(take(number(), _MAX_NAME)[:-1].decode(errors="surrogateescape"))
        lengths.append(number())
    return Header(text, contigs, lengths)
