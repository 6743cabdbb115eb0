"""Calls that the user gives for training: the vendor's, or reads aligned to a large genome."""

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader
from miscall.errors import UsageError
from miscall.formats import bam_codec as codec
from miscall.formats.bases import COMPLEMENT, N
from miscall.formats.illumina.calls import VendorCalls, parse_name
from miscall.formats.illumina.folder import TileKey
from miscall.formats.illumina.tile import MAX_CYCLES
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath, open_input

_MIN_MAPQ = 20  # as in the BAM tools
_NOT_PRIMARY_OR_UNMAPPED = codec.SECONDARY | codec.SUPPLEMENTARY | codec.UNMAPPED
_MATCHES = (codec.MATCH, codec.EQUAL, codec.DIFFERENT)
_CLIPS = (codec.SOFT_CLIP, codec.HARD_CLIP)
_REFERENCE_ONLY = (codec.DELETION, codec.SKIP)


def read_user_calls(
    paths: Sequence[StrPath], tiles: Sequence[TileKey], reference: Reference | None
) -> tuple[VendorCalls, bool]:
    """The calls for some tiles, and whether they are already the reference's bases."""
    calls, kinds = VendorCalls(tiles), set()
    for path in paths:
        if os.path.isdir(path):
            calls.read_folder(os.fspath(path))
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
    for name, flag, contig, position, _, cigar in _primary_records(reader):
        cluster = parse_name(name)
        if cluster and cluster[0] in calls.wanted:
            reference.require(header.contigs[contig], reader.name, header.lengths[contig])
            bases = _reference_bases(reference, header.contigs[contig], position, cigar)
            bases = COMPLEMENT[bases[::-1]] if flag & codec.REVERSE else bases
            calls.add(cluster[0], 2 if flag & codec.SECOND else 1, cluster[1], bases)


def _primary_records(reader: AlignmentReader) -> Iterator[codec.Placement]:
    for chunk in reader.chunks():
        for read in codec.placements(chunk):
            if read.mapq < _MIN_MAPQ or read.contig < 0 or read.flag & _NOT_PRIMARY_OR_UNMAPPED:
                continue
            cycles = sum(item >> 4 for item in read.cigar if item & 15 not in _REFERENCE_ONLY)
            if cycles <= MAX_CYCLES:
                yield read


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
        elif operation == codec.INSERTION:
            parts.append(np.full(length, N, np.uint8))
        if operation in _MATCHES + _CLIPS + _REFERENCE_ONLY:
            position += length
    return np.concatenate(parts)
