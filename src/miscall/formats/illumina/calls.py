"""The vendor's base calls (_seq.txt, _qseq.txt, _prb.txt, BCL, FASTQ), matched to clusters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats import fastq
from miscall.formats.bases import N, encode
from miscall.formats.illumina.folder import (
    WHOLE_RUN,
    RunFile,
    RunFiles,
    TileChoice,
    TileKey,
    unpacked,
)
from miscall.formats.illumina.numbers import read_lines
from miscall.formats.illumina.tile import Tile, read_counted
from miscall.formats.streams import Source

_KINDS = ("bcl", "qseq", "seq")
_CALLS = "base calls (_seq.txt, _qseq.txt, _prb.txt, BCL, FASTQ or BAM)"
# The last four numbers, since a flowcell's name can be a number too; then a barcode or a UMI.
_CLUSTER_NAME = re.compile(
    r".*:(\d{1,9}):(\d{1,9}):(-?\d{1,9}):(-?\d{1,9})(?:[#:][^/\s]*)?(?:/(\d))?$"
)

Place = tuple[int, int]
Call = tuple[TileKey, int, Place | None, NDArray[np.uint8]]
"""A tile, a read number (0 if the file doesn't say), the cluster's x and y, and base codes."""


def parse_name(name: str) -> tuple[TileKey, Place, int] | None:
    """The tile, position and read number in a name that ends with lane:tile:x:y."""
    if not (match := _CLUSTER_NAME.match(name)):
        return None
    lane, tile, x, y, read = (int(part or 0) for part in match.groups())
    return (lane, tile), (x, y), read


@dataclass
class _Read:
    places: list[Place | None] = field(default_factory=list)
    bases: list[NDArray[np.uint8]] = field(default_factory=list)


class VendorCalls:
    """Calls for some tiles, held by tile and read number."""

    def __init__(self, wanted: Sequence[TileKey]) -> None:
        self.wanted = set(wanted)
        self._reads: dict[TileKey, dict[int, _Read]] = defaultdict(lambda: defaultdict(_Read))

    def add(self, key: TileKey, number: int, place: Place | None, bases: NDArray[np.uint8]) -> None:
        if key in self.wanted or key == WHOLE_RUN:
            self._reads[key][number].places.append(place)
            self._reads[key][number].bases.append(bases)

    def read_folder(self, path: str) -> None:
        self._read_run(RunFiles(path, _KINDS, self._choice).walk())

    def read(self, source: Source) -> None:
        """From a file of calls, or an archive of a run."""
        with ExitStack() as stack:
            if source.kind in ("tar", "zip"):
                self._read_run(stack.enter_context(unpacked(source, _KINDS, self._choice)))
            elif source.kind == "binary":
                self._add_bcl(WHOLE_RUN, read_bcl(source)[None])
            else:
                for call in read_text_calls(source):
                    self.add(*call)

    @property
    def _choice(self) -> TileChoice:
        return TileChoice({lane for lane, _ in self.wanted}, {tile for _, tile in self.wanted})

    def _read_run(self, files: RunFiles) -> None:
        for key in self.wanted:
            kind = next((kind for kind in _KINDS if key in files.found[kind]), None)
            if kind == "bcl":
                self._add_bcl(key, _read_bcl_cycles(files.found[kind][key]))
            elif kind:
                for file in files.found[kind][key]:
                    with file.open() as source:
                        self.read(source)

    def _add_bcl(self, key: TileKey, bases: NDArray[np.uint8]) -> None:
        self._reads[key][0] = _Read([None] * bases.shape[1], list(bases.T))

    def of(self, tile: Tile) -> NDArray[np.uint8]:
        """Base codes [cluster, cycle], with N where there is no call."""
        structure = tile.structure
        calls = np.full((tile.clusters, structure.cycles), N, np.uint8)
        reads = self._reads.get((tile.lane, tile.number)) or self._reads.get(WHOLE_RUN, {})
        # qseq files count the index reads, and so do some FASTQ files; BAM counts only the mates.
        counts_indexes = max(reads, default=0) > len(structure.mates) or any(
            0 < number <= len(structure.segments)
            and len(structure.mates[number - 1])
            != len(read.bases[0])
            == len(structure.segments[number - 1])
            for number, read in reads.items()
            if read.bases
        )
        parts = structure.segments if counts_indexes else structure.mates
        for number, read in reads.items():
            if number > len(parts):
                raise DataError(f"the calls have a read {number}; give a --read-structure with it")
            part = parts[max(number, 1) - 1]
            for cluster, bases in zip(_clusters_of(read, tile), read.bases, strict=True):
                start = 0 if len(bases) == structure.cycles else part.start
                if cluster >= 0 and len(bases) in (structure.cycles, len(part)):
                    calls[cluster, start : start + len(bases)] = bases
        return calls


def _clusters_of(read: _Read, tile: Tile) -> Sequence[int]:
    """The cluster of each call, or -1: by position, else by order if the counts are equal."""
    places = list(map(tuple, tile.xy.tolist()))
    if read.places == places:
        return range(tile.clusters)
    cluster_at: dict[object, int] = {}
    for cluster, place in enumerate(places):
        cluster_at[place] = -1 if place in cluster_at else cluster
    clusters = [cluster_at.get(place, -1) for place in read.places]
    matched = len(clusters) - clusters.count(-1)
    by_order = len(clusters) == tile.clusters and 2 * matched < tile.clusters
    return range(tile.clusters) if by_order else clusters


def read_bcl(source: Source) -> NDArray[np.uint8]:
    """One cycle's base codes."""
    packed = read_counted(source.stream, source.name, "u1")
    return np.where(packed == 0, N, packed & 3).astype(np.uint8)


def _read_bcl_cycles(files: Sequence[RunFile]) -> NDArray[np.uint8]:
    cycles: list[NDArray[np.uint8]] = []
    for number, file in enumerate(sorted(files, key=lambda file: file.cycle or 1), 1):
        with file.open() as source:
            cycles.append(read_bcl(source))
        if (file.cycle or 1) != number or len(cycles[-1]) != len(cycles[0]):
            raise DataError(f"{file.name} doesn't follow from the tile's other BCL files")
    return np.stack(cycles)


def read_text_calls(source: Source) -> Iterator[Call]:
    if source.kind == "FASTQ":
        yield from _fastq_calls(source)
        return
    if source.kind not in ("text", "empty"):
        raise source.wrong_kind(_CALLS)
    for block in read_lines(source):
        for at, line in enumerate(block.lines):
            try:
                if line.strip():
                    yield _table_call(line.split("\t" if line.count("\t") == 10 else None))
            except ValueError:
                raise block.error(at, f"expected {_CALLS}") from None


def _fastq_calls(source: Source) -> Iterator[Call]:
    for batch in fastq.read_batches(source):
        for row, (title, start, length) in enumerate(batch.fields.tolist(), batch.first_number):
            name, *comment = batch.text[title:start].decode("latin-1").split()
            if not (cluster := parse_name(name)):
                raise DataError(
                    f"{source.name}, record {row:,}: expected a name with lane:tile:x:y"
                )
            key, place, number = cluster
            if comment and re.match(r"\d:[YN]:", comment[0]):
                number = int(comment[0][0])
            yield key, number, place, encode(bytes(batch.text[start : start + length]))


def _table_call(fields: list[str]) -> Call:
    if len(fields) % 4 == 0:
        scores = np.array(fields, float).reshape(-1, 4)
        return WHOLE_RUN, 0, None, scores.argmax(axis=1).astype(np.uint8)
    if len(fields) == 11:
        fields, number = [*fields[2:6], fields[8]], int(fields[7])
    else:
        number = 0
    *ids, bases = fields
    lane, tile, x, y = map(int, ids)
    if number < 0 or not re.fullmatch(r"[ACGTN.]+", bases, re.I):
        raise ValueError
    return (lane, tile), number, (x, y), encode(bases.encode())
