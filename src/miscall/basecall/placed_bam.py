"""The reads that have a place on the reference, as a sorted BAM."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import open_alignments, write_alignments
from miscall.basecall.output import Command, bam_header, bam_records, number_tag, pairing_flags
from miscall.basecall.placement import Placer
from miscall.basecall.reads import ReadBatch, Reads
from miscall.formats import bam_codec as codec
from miscall.formats.bases import COMPLEMENT

_UNIQUE_MAPQ = 60  # what BWA gives a read with one place
_LONGEST_INSERT = 2000  # longer molecules don't form clusters


class PlacedBam(ExitStack):
    """Gathers the reads that have a place, and their mates, in a temporary file to sort."""

    def __init__(self, placer: Placer, mismatches: int) -> None:
        super().__init__()
        self._placer, self._mismatches = placer, mismatches
        self.count = 0  # reads that have a place
        self._spool = self.enter_context(tempfile.NamedTemporaryFile(prefix="miscall-"))  # noqa: SIM115
        self._spool.write(bam_header("", "SO:unsorted", placer).to_bytes())

    def add(self, batch: ReadBatch) -> None:
        found = [self._placer.place(mate.bases, self._mismatches) for mate in batch.mates]
        sizes = [mate.bases.shape[1] for mate in batch.mates]
        places = [
            self._placer.locate(at.start, size) for at, size in zip(found, sizes, strict=True)
        ]
        wanted = np.any([place[0] >= 0 for place in places], axis=0)
        records = []
        for number, mate in enumerate(batch.mates):
            mapped = places[number][0] >= 0
            fields = _placed_fields(places, sizes, number, pairing_flags(batch, number))
            rows = bam_records(
                batch,
                _on_forward_strand(mate, places[number][2]),
                [number_tag(b"NMS", found[number].mismatches.astype("<u2"), mapped)],
                cigars=(mapped * (sizes[number] << 4 | codec.MATCH))[:, None],
                mapq=np.where(mapped & (found[number].tied == 0), _UNIQUE_MAPQ, 0),
                **fields,
            )
            records.append(rows[wanted])
            self.count += int(mapped.sum())
        self._spool.writelines(rows.to_bytes() for rows in records)

    def write(self, stream: IO[bytes], sample: str, command: Command, threads: int) -> None:
        header = bam_header(sample, "SO:coordinate", self._placer).with_program(*command)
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
