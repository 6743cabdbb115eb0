"""Call a tile and shape the calls into named reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import entropy, quality
from miscall.basecall.caller import Bases, Calls
from miscall.basecall.model import Model
from miscall.basecall.tile_caller import CalledTile, Mapper, TileCaller
from miscall.formats.illumina.tile import Tile
from miscall.intensity.faults import Fault

_BATCH_BASES = 1 << 20  # a few MB, and enough to hide the cost of each NumPy call
_LETTERS = b"=ACMGRSVTWYHKDBN".ljust(256, b"N")
_PHRED_33 = bytes((value + 33) % 256 for value in range(256))


@dataclass(frozen=True)
class Shaping:
    """Rolexa's options, which need the mixture's probabilities."""

    iupac: bool = False
    trim: str | None = None
    rank: bool = False


@dataclass(frozen=True, slots=True)
class CalledRead:
    name: str
    mate: int
    """1 or 2."""
    sequence: str
    qualities: str
    """Phred+33, as in FASTQ."""
    passed: bool
    """Whether the cluster passed the vendor's filter."""
    index: str
    """The cluster's index reads, joined by "+"."""


@dataclass(frozen=True)
class Reads:
    """One read of the structure, for some clusters."""

    bases: Bases
    masks: NDArray[np.uint8]
    """What is written, as IUPAC bits: A = 1 to T = 8."""
    qualities: NDArray[np.uint8]
    spans: NDArray[np.intp]
    """[cluster, 2]: the cycles that are written."""
    entropy: NDArray[np.float32] | None

    def __getitem__(self, rows: NDArray[np.intp]) -> "Reads":
        bits = None if self.entropy is None else self.entropy[rows]
        return Reads(
            self.bases[rows], self.masks[rows], self.qualities[rows], self.spans[rows], bits
        )

    def letters(self) -> list[bytes]:
        return self._cut(self.masks.tobytes().translate(_LETTERS))

    def quality_letters(self) -> list[bytes]:
        return self._cut(self.qualities.tobytes().translate(_PHRED_33))

    def _cut(self, text: bytes) -> list[bytes]:
        clusters, cycles = self.bases.shape
        if (self.spans == (0, cycles)).all():
            return list(np.frombuffer(text, f"S{cycles}").tolist())
        spans = self.spans + cycles * np.arange(clusters)[:, None]
        return [text[start:stop] for start, stop in spans.tolist()]


@dataclass(frozen=True)
class ReadBatch:
    """The reads of some clusters of one tile."""

    clusters: range
    """The clusters that were called; trimming may have dropped some."""
    names: list[bytes]
    passed: NDArray[np.bool_]
    mates: list[Reads]
    indexes: list[Reads]
    faults: list[Fault]
    """The tile's, in its first batch."""

    def barcodes(self, joint: bytes, qualities: bool = False) -> list[bytes]:
        parts = [read.quality_letters() if qualities else read.letters() for read in self.indexes]
        return list(map(joint.join, zip(*parts, strict=True)))

    def reads(self) -> Iterator[CalledRead]:
        """One at a time, with mates interleaved."""
        indexes = self.barcodes(b"+") or [b""] * len(self.names)
        mates = [(mate.letters(), mate.quality_letters()) for mate in self.mates]
        for at, passed in enumerate(self.passed.tolist()):
            name, index = self.names[at].decode(), indexes[at].decode()
            for number, (letters, qualities) in enumerate(mates, 1):
                sequence, quality_text = letters[at].decode(), qualities[at].decode()
                yield CalledRead(name, number, sequence, quality_text, passed, index)


def call_tile(
    model: Model,
    tile: Tile,
    callers: Sequence[TileCaller | CalledTile],
    shaping: Shaping,
    mapper: Mapper = map,
) -> Iterator[ReadBatch]:
    """The tile's reads in order. Only trimming drops any: a cluster with a mate too short."""
    segments = model.structure.segments
    faults = [fault for caller in callers for fault in caller.faults]
    repeats = _repeats(tile.xy)
    step = tile.clusters if shaping.rank else max(_BATCH_BASES // len(tile.values), 1)
    for start in range(0, tile.clusters, step):
        clusters = range(start, min(start + step, tile.clusters))
        mates: list[Reads] = []
        indexes: list[Reads] = []
        for segment, read, caller in zip(segments, model.reads, callers, strict=True):
            reads = _shape(caller.call(clusters, mapper), read.qualities, shaping)
            (indexes if segment.is_index else mates).append(reads)
        rows = np.arange(clusters.start, clusters.stop)
        if shaping.trim or shaping.rank:
            kept = _order(mates, shaping)
            mates, indexes = ([reads[kept] for reads in part] for part in (mates, indexes))
            rows = rows[kept]
        names = _names(tile, rows, repeats)
        yield ReadBatch(clusters, names, tile.passed[rows], mates, indexes, [] if start else faults)


def _shape(calls: Calls, table: quality.Table, shaping: Shaping) -> Reads:
    spans = np.broadcast_to(np.array([0, calls.bases.shape[1]]), (len(calls.bases), 2))
    masks = np.uint8(1) << calls.bases
    reads = Reads(calls.bases, masks, calls.qualities(table), spans, None)
    if calls.probabilities is None:
        return reads
    bits = entropy.entropy(calls.probabilities)
    return replace(
        reads,
        masks=entropy.ambiguity_masks(calls.probabilities) if shaping.iupac else masks,
        spans=entropy.longest_tags(bits, shaping.trim) if shaping.trim else spans,
        entropy=bits.sum(axis=1),
    )


def _order(mates: list[Reads], shaping: Shaping) -> NDArray[np.intp]:
    kept = np.flatnonzero(np.all([mate.spans[:, 1] > 0 for mate in mates], axis=0))
    if shaping.rank:
        total = np.sum([mate.entropy for mate in mates if mate.entropy is not None], axis=0)
        kept = kept[total[kept].argsort(kind="stable")]
    return kept


def _repeats(xy: NDArray[np.int32]) -> NDArray[np.intp]:
    """How many earlier clusters have the same position."""
    keys = np.ascontiguousarray(xy).view(np.int64)[:, 0]
    order = keys.argsort(kind="stable")
    repeats = np.empty_like(order)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return repeats


def _names(tile: Tile, rows: NDArray[np.intp], repeats: NDArray[np.intp]) -> list[bytes]:
    """Illumina's five fields. Whole pixels can repeat, so the first field tells those apart."""
    pattern = b"miscall:%d:%d:%%d:%%d" % (tile.lane, tile.number)
    names = [pattern % place for place in zip(*tile.xy[rows].T.tolist(), strict=True)]
    for at in np.flatnonzero(repeats[rows]):
        names[at] = names[at].replace(b":", b".%d:" % (repeats[rows[at]] + 1), 1)
    return names
