"""Reads as FASTQ, as unaligned BAM, and as BAM records placed on the reference."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import IO

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import Header, open_alignments, write_alignments
from miscall.basecall.given import RECORD
from miscall.basecall.placement import Placer
from miscall.basecall.reads import Batch, Reads
from miscall.formats.bases import COMPLEMENT

_PAIRED, _PROPER, _UNMAPPED, _MATE_UNMAPPED, _REVERSE, _MATE_REVERSE = 1, 2, 4, 8, 16, 32
_FIRST, _FAILED = 64, 512
_UNPLACED_BIN = 4680
_UNIQUE_MAPQ = 60
_LONGEST_INSERT = 2000
_GROUP = "1"


def fastq_records(batch: Batch, reads: Reads, number: int) -> Iterator[bytes]:
    """With Illumina's comment: the read number, Y if the filter failed, 0, and the index reads."""
    comments = (b" %d:Y:0:" % number, b" %d:N:0:" % number)
    endings: Iterable[bytes] = batch.barcodes(b"+") if batch.indexes else repeat(b"1")
    if reads.entropy is not None:
        endings = map(
            b"%s entropy=%.2f".__mod__, zip(endings, reads.entropy.tolist(), strict=False)
        )
    flags = map(comments.__getitem__, batch.passed.tolist())
    columns = (batch.names, flags, endings, reads.letters(), reads.quality_letters())
    return map(b"@%s%s%s\n%s\n+\n%s\n".__mod__, zip(*columns, strict=False))


def write_fastq(batch: Batch, reads: Sequence[Reads], streams: Sequence[IO[bytes]]) -> None:
    """Each read to its own stream, or interleaved where there is only one."""
    records = [fastq_records(batch, read, number) for number, read in enumerate(reads, 1)]
    if len(streams) == 1:
        records = [chain.from_iterable(zip(*records, strict=True))]
    for stream, text in zip(streams, records, strict=True):
        stream.write(b"".join(text))


def writing_indexes(batches: Iterable[Batch], stream: IO[bytes]) -> Iterator[Batch]:
    for batch in batches:
        write_fastq(batch, batch.indexes, [stream])
        yield batch


def bam_header(sample: str, order: str, placer: Placer | None = None) -> Header:
    contigs, lengths = (placer.contigs, placer.lengths.tolist()) if placer else ([], [])
    sample = "".join(char if char.isprintable() else "_" for char in sample) or "sample"
    lines = [
        f"@HD\tVN:1.6\t{order}",
        *(f"@SQ\tSN:{name}\tLN:{length}" for name, length in zip(contigs, lengths, strict=True)),
        f"@RG\tID:{_GROUP}\tSM:{sample}\tPL:ILLUMINA",
    ]
    return Header("\n".join(lines) + "\n", contigs, lengths)


def unaligned_records(batch: Batch) -> bytes:
    records = []
    for number, mate in enumerate(batch.mates):
        flags = _flags(batch, number) | _UNMAPPED | _MATE_UNMAPPED * (len(batch.mates) - 1)
        columns = (batch.names, flags.tolist(), _sequences(mate), _tags(batch, mate))
        records.append(
            [
                _record((-1, -1, 0, _UNPLACED_BIN, 0, flag, size, -1, -1, 0), name, body + tags)
                for name, flag, (size, body), tags in zip(*columns, strict=True)
            ]
        )
    return b"".join(chain.from_iterable(zip(*records, strict=True)))


def _flags(batch: Batch, number: int) -> NDArray[np.int64]:
    pairing = _PAIRED | _FIRST << number if len(batch.mates) > 1 else 0
    return np.where(batch.passed, pairing, pairing | _FAILED)


def _record(fields: tuple[int, ...], name: bytes, rest: bytes) -> bytes:
    size = RECORD.size - 4 + len(name) + 1 + len(rest)
    return RECORD.pack(size, *fields[:2], len(name) + 1, *fields[2:]) + name + b"\0" + rest


def _sequences(reads: Reads) -> list[tuple[int, bytes]]:
    """Each read's length, and its bases and qualities as BAM stores them."""
    lengths = np.diff(reads.spans)[:, 0]
    cycles = reads.masks.shape[1]
    at = np.arange(cycles + cycles % 2)
    source = np.minimum(reads.spans[:, :1] + at, cycles - 1)
    masks = np.take_along_axis(reads.masks, source, axis=1) * (at < lengths[:, None])
    packed = (masks[:, ::2] << 4 | masks[:, 1::2]).tobytes()
    qualities = np.take_along_axis(reads.qualities, source, axis=1).tobytes()
    return [
        (size, packed[start // 2 : (start + size + 1) // 2] + qualities[start : start + size])
        for start, size in zip(range(0, len(qualities), len(at)), lengths.tolist(), strict=True)
    ]


def _tags(batch: Batch, reads: Reads) -> list[bytes]:
    columns = [[b"RGZ%s\0" % _GROUP.encode()] * len(batch.names)]
    if batch.indexes:
        columns.append([b"BCZ%s\0" % text for text in batch.barcodes(b"-")])
        columns.append([b"QTZ%s\0" % text for text in batch.barcodes(b" ", qualities=True)])
    if reads.entropy is not None:
        columns.append([b"XHf" + struct.pack("<f", bits) for bits in reads.entropy.tolist()])
    return list(map(b"".join, zip(*columns, strict=True)))


class PlacedReads:
    """Gathers the reads that have a place, and their mates, in a temporary file to sort."""

    def __init__(self, placer: Placer, mismatches: int, spool: IO[bytes]) -> None:
        self.count = 0
        self._placer, self._mismatches, self._spool = placer, mismatches, spool
        spool.write(bam_header("", "SO:unsorted", placer).to_bytes())

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._add(batch)
            yield batch

    def _add(self, batch: Batch) -> None:
        found = [self._placer.place(mate.bases, self._mismatches) for mate in batch.mates]
        sizes = [mate.bases.shape[1] for mate in batch.mates]
        places = [
            self._placer.locate(at.start, size) for at, size in zip(found, sizes, strict=True)
        ]
        wanted = np.flatnonzero(np.any([place[0] >= 0 for place in places], axis=0)).tolist()
        for number, mate in enumerate(batch.mates):
            rows = _fixed_fields(places, sizes, number, _flags(batch, number), found[number].tied)
            cigar = struct.pack("<I", sizes[number] << 4)
            bodies = _sequences(_on_forward_strand(mate, places[number][2]))
            tags = _tags(batch, mate)
            for at in wanted:
                rest = bodies[at][1] + tags[at]
                if places[number][0, at] >= 0:
                    rest = cigar + rest + b"NMS" + struct.pack("<H", found[number].mismatches[at])
                    self.count += 1
                self._spool.write(_record(tuple(rows[at]), batch.names[at], rest))

    def write(self, stream: IO[bytes], header: Header, threads: int) -> None:
        self._spool.flush()
        with open_alignments(self._spool.name) as reader:
            write_alignments(stream, header, reader.sorted_chunks(), threads=threads)


def _fixed_fields(
    places: Sequence[NDArray[np.int64]],
    sizes: Sequence[int],
    number: int,
    flags: NDArray[np.int64],
    tied: NDArray[np.int32],
) -> list[list[int]]:
    """For `_record`. A read without a place lies beside its mate, as the SAM standard advises."""
    own, other = places[number], places[-1 - number]
    mapped, pairing = own[0] >= 0, np.array([[-1], [-1], [0]])
    flags = flags | np.where(mapped, _REVERSE * own[2], _UNMAPPED)
    if len(places) > 1:
        more, pairing = _pairing(own, other, sizes, number)
        flags |= more
    contig, position = np.where(mapped, own[:2], other[:2])
    mapq = np.where(mapped & (tied == 0), _UNIQUE_MAPQ, 0)
    bins = _bins(position, position + (sizes[number] - 1) * mapped)
    columns = (contig, position, mapq, bins, mapped, flags, sizes[number], *pairing)
    return list(np.column_stack(np.broadcast_arrays(*columns)).tolist())


def _on_forward_strand(reads: Reads, reverse: NDArray[np.int64]) -> Reads:
    turned = reverse[:, None] == 1
    bases = np.where(turned, COMPLEMENT[reads.bases[:, ::-1]], reads.bases)
    qualities = np.where(turned, reads.qualities[:, ::-1], reads.qualities)
    spans = np.tile([0, bases.shape[1]], (len(bases), 1))
    return replace(reads, masks=np.uint8(1) << bases, qualities=qualities, spans=spans)


def _pairing(
    own: NDArray[np.int64], other: NDArray[np.int64], sizes: Sequence[int], number: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The flags that describe the mate, and its contig, its position and the template length."""
    mapped, together = other[0] >= 0, own[0] == other[0]
    end = np.maximum(own[1] + sizes[number], other[1] + sizes[1 - number])
    span = end - np.minimum(own[1], other[1])
    leftmost = (own[1] < other[1]) | ((own[1] == other[1]) & (number == 0))
    facing = (own[2] != other[2]) & ((own[1] == other[1]) | (leftmost == (own[2] == 0)))
    proper = together & facing & (span <= _LONGEST_INSERT)
    flags = np.where(mapped, _MATE_REVERSE * other[2] | _PROPER * proper, _MATE_UNMAPPED)
    length = np.where(leftmost, span, -span) * together
    return flags, np.vstack([np.where(mapped, other[:2], own[:2]), length])


def _bins(first: NDArray[np.int64], last: NDArray[np.int64]) -> NDArray[np.int64]:
    """The smallest bin of the BAM index that holds each read."""
    bins = np.zeros_like(first)
    for level in range(1, 6):
        shift = 29 - 3 * level
        bins = np.where(
            first >> shift == last >> shift, (8**level - 1) // 7 + (first >> shift), bins
        )
    return bins
