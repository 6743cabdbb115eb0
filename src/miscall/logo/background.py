"""What the sequence around a site would be by chance."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath, open_input
from miscall.formats.tables import MAX_LINE, Row
from miscall.logo.counts import Counts, count_kmers

Shares = NDArray[np.float64]

CONTEXT_LENGTH = 3
_SAMPLED_BASES = 30_000_000
_PIECE = 5_000
_PIECES_PER_BATCH = 400
_ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class Background:
    """`kmers` has an axis for each base of a k-mer that ends at the site, and sums to 1."""

    source: str  # "contexts", "reference" or "uniform"
    kmers: Shares

    def last_bases(self, length: int) -> Shares:
        """The shares of the shorter k-mers that end at the site."""
        return np.asarray(self.kmers.sum(axis=tuple(range(self.kmers.ndim - length))))

    def composition(self) -> Shares:
        return np.asarray(_columns(self.kmers).mean(axis=0))

    def matrix(self, offsets: range, site_base: str | None = None) -> Shares:
        """The share of each base at each offset, around all sites or those with one base.

        Beyond the k-mer it is the mean composition.
        """
        kmers = self.kmers * [site_base in (None, base) for base in bases.BASES]
        known = dict(enumerate(_columns(kmers / kmers.sum()), 1 - kmers.ndim))
        elsewhere = self.composition()
        return np.array([known.get(offset, elsewhere) for offset in offsets])


def _columns(kmers: Shares) -> Shares:
    moved = (np.moveaxis(kmers, axis, 0) for axis in range(kmers.ndim))
    return np.array([shares.reshape(4, -1).sum(axis=1) for shares in moved])


def uniform_background(kmer_length: int) -> Background:
    return Background("uniform", _shares(np.ones((4,) * kmer_length)))


def reference_background(
    reference: Reference, kmer_length: int, unstranded_share: float = 0
) -> Background:
    """Both strands count alike, except for the share of sites that were read forward by default.

    That matters where the strands differ, as they do in mitochondria.
    """
    forward: Counts = np.zeros((4,) * kmer_length, np.int64)
    pieces = _even_sample(reference, overlap=kmer_length - 1)
    while batch := b"N".join(islice(pieces, _PIECES_PER_BATCH)):
        codes = bases.encode(batch + b"N" * kmer_length)
        forward += count_kmers(sliding_window_view(codes, kmer_length))
    reverse = np.flip(forward).T
    mixed = (1 + unstranded_share) * forward + (1 - unstranded_share) * reverse
    return Background("reference", _shares(mixed))


def _even_sample(reference: Reference, overlap: int) -> Iterator[bytes]:
    """All of a small reference, and evenly spaced pieces of a large one."""
    contigs = reference.contigs
    stride = 1 + sum(map(reference.length, contigs)) // _SAMPLED_BASES
    pieces = (
        (contig, start, min(start + _PIECE + overlap, length))
        for contig, length in zip(contigs, map(reference.length, contigs), strict=True)
        for start in range(0, length, _PIECE)
    )
    return (reference.fetch(*piece) for piece in islice(pieces, 0, None, stride))


def contexts_background(path: StrPath, *, may_be_empty: bool = False) -> Background:
    """From the table of `errorpair-scan --contexts`: how many tested sites have each context."""
    counts = np.zeros((bases.N + 1,) * CONTEXT_LENGTH)
    with open_input(path) as source:
        if source.kind != "text":
            raise source.wrong_kind("the table of errorpair-scan --contexts")
        with source.text() as text:
            for row in _context_rows(text, source.name):
                context = (row.get("context") or "").upper()
                if not re.fullmatch("[ACGTN]{3}", context):
                    raise row.error(f"the context must be three bases, not {context[:40]!r}")
                sites = row.whole_number(row.header.index("sites"), "count of sites")
                counts[tuple(bases.encode(context.encode()))] += sites
    if not (counts.any() or may_be_empty):
        raise DataError(f"{source.name} lists no tested site; use the table of the same scan")
    return Background("contexts", _shares(counts[: bases.N, : bases.N, : bases.N]))


def _context_rows(text: IO[str], name: str) -> Iterator[Row]:
    lines = enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1)
    for _, line in islice(lines, _ROWS_ABOVE_HEADER):
        separator = next((mark for mark in "\t;," if mark in line), " ")
        header = [column.lstrip("# ").lower() for column in _fields(line, separator)]
        if {"context", "sites"} <= set(header):
            break
    else:
        raise DataError(
            f"{name} has no header with the columns 'context' and 'sites'; "
            "make it with errorpair-scan --contexts"
        )
    for number, line in lines:
        if any(fields := _fields(line, separator)) and not fields[0].startswith("#"):
            yield Row(name, number, fields, header)


def _fields(line: str, separator: str) -> list[str]:
    cut = line[: csv.field_size_limit()]
    fields = next(csv.reader([cut], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _shares(counts: NDArray[np.number]) -> Shares:
    """A k-mer that was never seen counts a half, which keeps folds and p-values finite."""
    floored = np.maximum(counts.astype(float), 0.5)
    return np.asarray(floored / floored.sum())
