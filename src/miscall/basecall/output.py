"""Reads as FASTQ, as unaligned BAM, and as BAM records placed on the reference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.alignments import Header, codec, open_alignments, write_alignments
from miscall.basecall.placement import Placer
from miscall.basecall.reads import Batch, Reads
from miscall.formats.bases import COMPLEMENT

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
    unmapped = codec.UNMAPPED | codec.MATE_UNMAPPED * (len(batch.mates) - 1)
    return _interleaved(
        [
            _encode(batch, mate, [], flag=_flags(batch, number) | unmapped)
            for number, mate in enumerate(batch.mates)
        ]
    )


def _interleaved(mates: Sequence[codec.Rows]) -> bytes:
    return codec.Rows.side_by_side(mates).to_bytes()


def _flags(batch: Batch, number: int) -> NDArray[np.int64]:
    pairing = codec.PAIRED | codec.FIRST << number if len(batch.mates) > 1 else 0
    return np.where(batch.passed, pairing, pairing | codec.FAILED)


def _encode(batch: Batch, reads: Reads, more_tags: list[codec.Rows], **fields: Any) -> codec.Rows:
    masks, qualities, cycles = reads.masks, reads.qualities, reads.masks.shape[1]
    if reads.spans[:, 0].any():
        source = np.minimum(reads.spans[:, :1] + np.arange(cycles), cycles - 1)
        masks, qualities = (np.take_along_axis(part, source, 1) for part in (masks, qualities))
    tags = codec.Rows.side_by_side(_tags(batch, reads) + more_tags)
    names, lengths = codec.Rows.of_strings(batch.names), np.diff(reads.spans)[:, 0]
    return codec.encode(names, masks, qualities, tags, lengths=lengths, **fields)


def _tags(batch: Batch, reads: Reads) -> list[codec.Rows]:
    texts = [[b"RGZ%s\0" % _GROUP.encode()] * len(batch.names)]
    if batch.indexes:
        texts.append([b"BCZ%s\0" % text for text in batch.barcodes(b"-")])
        texts.append([b"QTZ%s\0" % text for text in batch.barcodes(b" ", qualities=True)])
    tags = [codec.Rows.of_strings(column) for column in texts]
    if reads.entropy is not None:
        tags.append(_number_tag(b"XHf", reads.entropy.astype("<f4")))
    return tags


def _number_tag(label: bytes, values: NDArray[Any], present: ArrayLike = True) -> codec.Rows:
    tags = np.empty(len(values), [("label", "S3"), ("value", values.dtype)])
    tags["label"], tags["value"] = label, values
    return codec.Rows.of(tags[:, None], np.where(present, np.full(len(tags), tags.itemsize), 0))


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
        wanted = np.any([place[0] >= 0 for place in places], axis=0)
        records = []
        for number, mate in enumerate(batch.mates):
            mapped = places[number][0] >= 0
            fields = _placed_fields(places, sizes, number, _flags(batch, number))
            rows = _encode(
                batch,
                _on_forward_strand(mate, places[number][2]),
                [_number_tag(b"NMS", found[number].mismatches.astype("<u2"), mapped)],
                cigars=(mapped * (sizes[number] << 4 | codec.MATCH))[:, None],
                mapq=np.where(mapped & (found[number].tied == 0), _UNIQUE_MAPQ, 0),
                **fields,
            )
            records.append(rows[wanted])
            self.count += int(mapped.sum())
        self._spool.writelines(rows.to_bytes() for rows in records)

    def write(self, stream: IO[bytes], header: Header, threads: int) -> None:
        self._spool.flush()
        with open_alignments(self._spool.name) as reader:
            write_alignments(stream, header, reader.sorted_chunks(), threads=threads)


def _placed_fields(
    places: Sequence[NDArray[np.int64]], sizes: Sequence[int], number: int, flags: NDArray[np.int64]
) -> dict[str, Any]:
    """A read without a place lies beside its mate, as the SAM standard advises."""
    own, other = places[number], places[-1 - number]
    mapped, pairing = own[0] >= 0, np.array([[-1], [-1], [0]])
    flags = flags | np.where(mapped, codec.REVERSE * own[2], codec.UNMAPPED)
    if len(places) > 1:
        more, pairing = _pairing(own, other, sizes, number)
        flags |= more
    place = tuple(np.where(mapped, own[:2], other[:2]))
    return {"flag": flags, "place": place, "mate_place": pairing[:2], "template_length": pairing[2]}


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
    flags = np.where(
        mapped, codec.MATE_REVERSE * other[2] | codec.PROPER * proper, codec.MATE_UNMAPPED
    )
    length = np.where(leftmost, span, -span) * together
    return flags, np.vstack([np.where(mapped, other[:2], own[:2]), length])
