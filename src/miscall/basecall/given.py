"""Calls that the user gives for training: the vendor's, or reads aligned to a large genome."""

import os
import struct
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader
from miscall.errors import UsageError
from miscall.formats.bases import COMPLEMENT, N
from miscall.formats.illumina.calls import VendorCalls, parse_name
from miscall.formats.illumina.folder import TileKey
from miscall.formats.illumina.tile import MAX_CYCLES
from miscall.formats.reference import Reference
from miscall.formats.streams import open_input

RECORD = struct.Struct("<IiiBBHHHIiii")
"""The fixed part of a BAM record, from its size to the template length."""

_MIN_MAPQ = 20
_NOT_PRIMARY_OR_UNMAPPED = 0x904
_REVERSE, _SECOND_MATE = 0x10, 0x80
_MATCHES, _CLIPS, _INSERTION, _REFERENCE_ONLY = (0, 7, 8), (4, 5), 1, (2, 3)


def read_given_calls(
    paths: Sequence[str], tiles: Sequence[TileKey], reference: Reference | None
) -> tuple[VendorCalls, bool]:
    """The calls for some tiles, and whether they are already the reference's bases."""
    calls, kinds = VendorCalls(tiles), set()
    for path in paths:
        if os.path.isdir(path):
            calls.read_folder(path)
            kinds.add(False)
            continue
        with open_input(path) as source:
            aligned = source.kind in ("BAM", "SAM", "CRAM")
            kinds.add(aligned)
            if not aligned:
                calls.read(source)
            elif reference is None:
                raise UsageError(f"--calls {source.name} needs the --reference it was aligned to")
            else:
                with AlignmentReader(source, reference) as reader:
                    _add_aligned(calls, reader, reference)
    if len(kinds) > 1:
        raise UsageError("--calls takes aligned reads or the vendor's calls, not both")
    return calls, True in kinds


def _add_aligned(calls: VendorCalls, reader: AlignmentReader, reference: Reference) -> None:
    header = reader.header
    for name, contig, position, flag, cigar in _primary_records(reader):
        cluster = parse_name(name)
        if cluster and cluster[0] in calls.wanted:
            reference.require(header.contigs[contig], reader.name, header.lengths[contig])
            bases = _reference_bases(reference, header.contigs[contig], position, cigar)
            bases = COMPLEMENT[bases[::-1]] if flag & _REVERSE else bases
            calls.add(cluster[0], 2 if flag & _SECOND_MATE else 1, cluster[1], bases)


def _primary_records(reader: AlignmentReader) -> Iterator[tuple[str, int, int, int, Sequence[int]]]:
    for chunk in reader.chunks():
        at = 0
        while at < len(chunk):
            size, contig, position, name_size, mapq, _, operations, flag, *_ = RECORD.unpack_from(
                chunk, at
            )
            if mapq >= _MIN_MAPQ and contig >= 0 and not flag & _NOT_PRIMARY_OR_UNMAPPED:
                name_end = at + RECORD.size + name_size
                name = chunk[at + RECORD.size : name_end - 1].decode("latin-1")
                cigar = struct.unpack_from(f"<{operations}I", chunk, name_end)
                if (
                    sum(item >> 4 for item in cigar if item & 15 not in _REFERENCE_ONLY)
                    <= MAX_CYCLES
                ):
                    yield name, contig, position, flag, cigar
            at += 4 + size


def _reference_bases(
    reference: Reference, contig: str, position: int, cigar: Sequence[int]
) -> NDArray[np.uint8]:
    """The reference's base under each base of the read; N under insertions.

    Clipped ends count as aligned: an aligner clips the worst calls, which would flatter the rest.
    """
    parts = [np.empty(0, np.uint8)]
    position -= sum(item >> 4 for item in takewhile(lambda item: item & 15 in _CLIPS, cigar))
    for item in cigar:
        length, operation = divmod(item, 16)
        if operation in _MATCHES + _CLIPS:
            parts.append(reference.codes(contig, position, position + length))
        elif operation == _INSERTION:
            parts.append(np.full(length, N, np.uint8))
        if operation in _MATCHES + _CLIPS + _REFERENCE_ONLY:
            position += length
    return np.concatenate(parts)
