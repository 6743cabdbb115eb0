"""Read FASTQ in batches of checked records: single, interleaved, or as two files of mates."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats import _fastq, quality_scales
from miscall.formats.streams import Source

MAX_RECORD_BYTES = 32 << 20
_PIECE_SIZE = 1 << 19


@dataclass(frozen=True)
class Batch:
    """Records as four lines each, with a bare "+" and Unix line ends."""

    text: bytearray
    fields: NDArray[np.int64]  # for each record: where its title and bases start, and its length
    first_number: int  # in the file, from 1

    def __len__(self) -> int:
        return len(self.fields)

    def title(self, row: int) -> str:
        start, end, _ = self.fields[row]
        return self.text[start + 1 : min(end - 1, start + 80)].decode(errors="replace")

    def second_mates(self) -> NDArray[np.uint8]:
        """1 for each record whose title marks it as read 2."""
        return _fastq.second_mates(self.text, self.fields)

    def split(self, count: int) -> tuple["Batch", "Batch"]:
        if count >= len(self):
            return self, Batch(bytearray(), self.fields[:0], self.first_number + count)
        cut = self.fields[count, 0]
        rest = self.fields[count:] - np.array([cut, cut, 0])
        return (
            Batch(self.text[:cut], self.fields[:count], self.first_number),
            Batch(self.text[cut:], rest, self.first_number + count),
        )


def read_batches(
    source: Source, scale: str = "phred33", *, interleaved: bool = False, size: int = _PIECE_SIZE
) -> Iterator[Batch]:
    """With `interleaved`, each batch holds whole pairs, and the mates' names must agree."""
    if source.kind not in ("FASTQ", "empty"):
        raise source.wrong_kind("FASTQ")
    batches = _parsed(source, ord(quality_scales.LOWEST_CHARACTER[scale]), size)
    cure = "if the mates are in another file, give both"
    return whole_pairs(batches, source.name, cure) if interleaved else batches


def read_pairs(
    first: Source, second: Source, scale: str = "phred33", *, size: int = _PIECE_SIZE
) -> Iterator[tuple[Batch, Batch]]:
    """Equally long batches from two files, whose records must be mates."""
    ones, twos = read_batches(first, scale, size=size), read_batches(second, scale, size=size)
    one, two = next(ones, None), next(twos, None)
    while one and two:
        count = min(len(one), len(two))
        row = _fastq.first_unpaired(one.text, one.fields, two.text, two.fields)
        if row >= 0:
            raise DataError(
                f"{first.name} and {second.name}, record {one.first_number + row:,}: "
                f"{one.title(row)!r} and {two.title(row)!r} are not mates; "
                "give both files in the same order"
            )
        (paired_one, one), (paired_two, two) = one.split(count), two.split(count)
        yield paired_one, paired_two
        one, two = one or next(ones, None), two or next(twos, None)
    if extra := one or two:
        longer, shorter = (first, second) if one else (second, first)
        raise DataError(
            f"{longer.name}, record {extra.first_number:,}: {shorter.name} ends before its mate"
        )


def _parsed(source: Source, lowest_quality: int, size: int) -> Iterator[Batch]:
    pending = source.stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    number, final = 1, False
    while not final:
        piece = source.stream.read(max(size, len(pending)))
        pending, final = pending + piece, not piece
        try:
            text, fields, used = _fastq.parse(pending, lowest_quality, final)
        except _fastq.Malformed as error:
            before, problem = error.args
            raise DataError(f"{source.name}, record {number + before:,}: {problem}") from None
        if used:
            yield Batch(text, fields, number)
        pending, number = pending[used:], number + len(fields)
        if len(pending) > MAX_RECORD_BYTES:
            raise DataError(
                f"{source.name}, record {number:,}: longer than the limit of "
                f"{MAX_RECORD_BYTES >> 20} MB"
            )


def whole_pairs(batches: Iterator[Batch], name: str, cure: str) -> Iterator[Batch]:
    """Cut batches of alternating mates between pairs. `cure` ends the message if names differ."""
    odd = None
    for batch in batches:
        if odd:
            shifted = batch.fields + np.array([len(odd.text), len(odd.text), 0])
            batch = Batch(odd.text + batch.text, np.vstack([odd.fields, shifted]), odd.first_number)
        pairs, odd = batch.split(len(batch) // 2 * 2)
        text, fields = pairs.text, pairs.fields
        row = 2 * _fastq.first_unpaired(text, fields[::2], text, fields[1::2])
        if row >= 0:
            raise DataError(
                f"{name}, record {pairs.first_number + row + 1:,}: {pairs.title(row + 1)!r} is "
                f"not the mate of {pairs.title(row)!r}, so the file is not interleaved; {cure}"
            )
        if pairs:
            yield pairs
    if odd:
        raise DataError(f"{name}, record {odd.first_number:,}: the file ends before its mate")
