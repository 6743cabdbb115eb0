"""Pairs of reads from two FASTQ files, an interleaved one, or an unaligned SAM, BAM or CRAM."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from miscall.errors import DataError, UsageError, check_choice
from miscall.formats import fastq
from miscall.formats.fastq import Batch
from miscall.formats.progress import ignore
from miscall.formats.quality_scales import SCALES, to_phred
from miscall.formats.streams import Source
from miscall.overlaps._records import fastq_of_chunk, to_phred33


@dataclass(frozen=True)
class Pairs:
    """Row by row, read 1 and its mate, with Phred+33 qualities. The two may share one text."""

    first: Batch
    second: Batch

    def __len__(self) -> int:
        return len(self.first)

    def head(self, count: int) -> "Pairs":
        return Pairs(*(replace(b, fields=b.fields[:count]) for b in (self.first, self.second)))


def read_pairs(
    sources: Sequence[Source], scale: str = "phred33", on_unpaired: Callable[[int], object] = ignore
) -> Iterator[Pairs]:
    """`on_unpaired` is told how many reads of a BAM file were passed over for having no mate."""
    check_choice("quality-scale", scale, SCALES)
    if len(sources) == 1 and sources[0].kind in ("SAM", "BAM", "CRAM"):
        if scale != "phred33":
            raise UsageError("--quality-scale is for FASTQ")
        return _from_alignments(sources[0], on_unpaired)
    if len(sources) == 1:
        pairs = map(_taken_apart, fastq.read_batches(sources[0], scale, interleaved=True))
    elif len(sources) == 2:
        pairs = map(_read_1_first, _from_two_files(sources[0], sources[1], scale))
    else:
        raise UsageError(
            "unaligned reads come as two FASTQ files of mates, or as one file that holds both; "
            "join the files of several lanes with cat, or scan each lane by itself"
        )
    return pairs if scale == "phred33" else _rescaled(pairs, to_phred(scale))


def _from_two_files(first: Source, second: Source, scale: str) -> Iterator[Pairs]:
    for one, two in fastq.read_pairs(first, second, scale):
        if one.first_number == 1 and one.text == two.text:
            raise DataError(
                f"{first.name} and {second.name} hold the same reads; give read 1 and read 2"
            )
        yield Pairs(one, two)


def _read_1_first(pairs: Pairs) -> Pairs:
    """The titles know better than the order of the files."""
    top = pairs.head(1)
    swapped = top.first.second_mates()[0] > top.second.second_mates()[0]
    return Pairs(pairs.second, pairs.first) if swapped else pairs


def _taken_apart(batch: Batch) -> Pairs:
    marks = batch.second_mates()
    first = np.arange(0, len(batch), 2) + (marks[::2] > marks[1::2])
    return Pairs(*(replace(batch, fields=batch.fields[rows]) for rows in (first, first ^ 1)))


def _rescaled(batches: Iterable[Pairs], phred: bytes) -> Iterator[Pairs]:
    for pairs in batches:
        for batch in (pairs.first, pairs.second):
            to_phred33(batch.text, batch.fields, phred)
        yield pairs


def _from_alignments(source: Source, on_unpaired: Callable[[int], object]) -> Iterator[Pairs]:
    from miscall.alignments import AlignmentReader

    def batches(chunks: Iterable[bytearray]) -> Iterator[Batch]:
        number = 1
        for text, fields, without_mate, aligned in map(fastq_of_chunk, chunks):
            if aligned:
                raise UsageError("aligned reads need their reference: -r/--reference")
            on_unpaired(without_mate)
            yield Batch(text, fields, number)
            number += len(fields)

    with AlignmentReader(source) as reader:
        cure = "put mates next to each other with `samtools collate`"
        yield from map(_taken_apart, fastq.whole_pairs(batches(reader.chunks()), source.name, cure))
