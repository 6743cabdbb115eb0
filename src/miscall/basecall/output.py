"""Reads as FASTQ or as unaligned BAM."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.alignments import Header, write_alignments
from miscall.basecall.placement import Placer
from miscall.basecall.reads import ReadBatch, Reads
from miscall.errors import UsageError, check_choice
from miscall.formats import bam_codec as codec
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath

_GROUP = "1"

Command = tuple[str, Sequence[str]]
"""A program and its arguments, for a @PG line."""


class ReadFiles:
    """Where the reads go."""

    def __init__(
        self, first: StrPath | None, second: StrPath | None, index: StrPath | None, form: str | None
    ) -> None:
        check_choice("format", form, ["fastq", "fastq.gz", "bam"])
        self.first, self.second, self.index = first, second, index
        self.as_bam = output_format(first or "", form, {".bam": "bam"}, "fastq") == "bam"
        self.compress = {"fastq": False, "fastq.gz": True}.get(form or "")
        if second and self.as_bam:
            raise UsageError("a BAM holds both mates; leave out --output2")
        if second and not first:
            raise UsageError("--output2 needs --output for the first mates")

    def check(self, structure: ReadStructure) -> None:
        if self.second and len(structure.mates) < 2:
            raise UsageError("--output2 needs two mates; give --read-structure, as in 76T76T")

    def write(
        self,
        drafts: Outputs,
        batches: Iterable[ReadBatch],
        sample: str,
        command: Command,
        threads: int,
    ) -> None:
        if self.index:
            batches = _writing_indexes(batches, drafts.bytes(self.index, compress=self.compress))
        if self.first and self.as_bam:
            header = bam_header(sample, "SO:unsorted\tGO:query").with_program(*command)
            records = map(unaligned_records, batches)
            write_alignments(drafts.binary(self.first), header, records, threads=threads)
            return
        paths = filter(None, (self.first, self.second))
        streams = [drafts.bytes(path, compress=self.compress) for path in paths]
        for batch in batches:
            if streams:
                write_fastq(batch, batch.mates, streams)


def _writing_indexes(batches: Iterable[ReadBatch], stream: IO[bytes]) -> Iterator[ReadBatch]:
    for batch in batches:
        write_fastq(batch, batch.indexes, [stream])
        yield batch


def fastq_records(batch: ReadBatch, reads: Reads, number: int) -> Iterator[bytes]:
    """With Illumina's comment: the read number, Y if the filter failed, 0, and the index reads."""
    comments = (b" %d:Y:0:" % number, b" %d:N:0:" % number)
    endings: Iterable[bytes] = batch.barcodes(b"+") if batch.indexes else repeat(b"1")
    if reads.entropy is not None:
        pairs = zip(endings, reads.entropy.tolist(), strict=False)
        endings = map(b"%s entropy=%.2f".__mod__, pairs)
    flags = map(comments.__getitem__, batch.passed.tolist())
    columns = (batch.names, flags, endings, reads.letters(), reads.quality_letters())
    return map(b"@%s%s%s\n%s\n+\n%s\n".__mod__, zip(*columns, strict=False))


def write_fastq(batch: ReadBatch, reads: Sequence[Reads], streams: Sequence[IO[bytes]]) -> None:
    """Each read to its own stream, or interleaved where there is only one."""
    records = [fastq_records(batch, read, number) for number, read in enumerate(reads, 1)]
    if len(streams) == 1:
        records = [chain.from_iterable(zip(*records, strict=True))]
    for stream, text in zip(streams, records, strict=True):
        stream.write(b"".join(text))


def bam_header(sample: str, order: str, placer: Placer | None = None) -> Header:
    contigs, lengths = (placer.contigs, placer.lengths.tolist()) if placer else ([], [])
    sample = "".join(char if char.isprintable() else "_" for char in sample) or "sample"
    lines = [
        f"@HD\tVN:1.6\t{order}",
        *(f"@SQ\tSN:{name}\tLN:{length}" for name, length in zip(contigs, lengths, strict=True)),
        f"@RG\tID:{_GROUP}\tSM:{sample}\tPL:ILLUMINA",
    ]
    return Header("\n".join(lines) + "\n", contigs, lengths)


def unaligned_records(batch: ReadBatch) -> bytes:
    unmapped = codec.UNMAPPED | codec.MATE_UNMAPPED * (len(batch.mates) - 1)
    mates = [
        bam_records(batch, mate, [], flag=pairing_flags(batch, number) | unmapped)
        for number, mate in enumerate(batch.mates)
    ]
    return codec.Rows.side_by_side(mates).to_bytes()


def pairing_flags(batch: ReadBatch, number: int) -> NDArray[np.int64]:
    pairing = codec.PAIRED | codec.FIRST << number if len(batch.mates) > 1 else 0
    return np.where(batch.passed, pairing, pairing | codec.FAILED)


def bam_records(
    batch: ReadBatch, reads: Reads, more_tags: list[codec.Rows], **fields: Any
) -> codec.Rows:
    masks, qualities, cycles = reads.masks, reads.qualities, reads.masks.shape[1]
    if reads.spans[:, 0].any():
        source = np.minimum(reads.spans[:, :1] + np.arange(cycles), cycles - 1)
        masks, qualities = (np.take_along_axis(part, source, 1) for part in (masks, qualities))
    tags = codec.Rows.side_by_side(_tags(batch, reads) + more_tags)
    names, lengths = codec.Rows.of_strings(batch.names), np.diff(reads.spans)[:, 0]
    return codec.encode(names, masks, qualities, tags, lengths=lengths, **fields)


def _tags(batch: ReadBatch, reads: Reads) -> list[codec.Rows]:
    texts = [[b"RGZ%s\0" % _GROUP.encode()] * len(batch.names)]
    if batch.indexes:
        texts.append([b"BCZ%s\0" % text for text in batch.barcodes(b"-")])
        texts.append([b"QTZ%s\0" % text for text in batch.barcodes(b" ", qualities=True)])
    tags = [codec.Rows.of_strings(column) for column in texts]
    if reads.entropy is not None:
        tags.append(number_tag(b"XHf", reads.entropy.astype("<f4")))
    return tags


def number_tag(label: bytes, values: NDArray[Any], present: ArrayLike = True) -> codec.Rows:
    tags = np.empty(len(values), [("label", "S3"), ("value", values.dtype)])
    tags["label"], tags["value"] = label, values
    return codec.Rows.of(tags[:, None], np.where(present, np.full(len(tags), tags.itemsize), 0))
