"""Read parts of a sorted BAM file through its index."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

from miscall.alignments.chunks import read_chunks
from miscall.alignments.header import Header, read_header
from miscall.alignments.index import read_bam_index, stale_index
from miscall.alignments.regions import CONTIG_SHIFT, END_KEY, Ranges
from miscall.errors import DataError
from miscall.formats import bgzf
from miscall.formats.intervals import merge_intervals
from miscall.formats.streams import decompressed

# Ranges that lie closer, in bases or in compressed bytes, are read through rather than sought.
WORTH_A_SEEK = 1 << 15
_NO_CONTIG = b"\xff" * 4


class IndexedBam:
    def __init__(self, file: str, index_path: str, header: Header, name: str) -> None:
        self._file, self._header, self._name = file, header, name
        self._stale = stale_index(index_path, name)
        self._size = os.path.getsize(file)
        with open(file, "rb") as raw:
            raw.seek(max(self._size - len(bgzf.END_MARKER), 0))
            if raw.read() != bgzf.END_MARKER:
                raise DataError(f"{name} is truncated; copy or make it again")
        self.index = read_bam_index(index_path, name)
        if not self._index_fits():
            raise self._stale

    def chunks(self, ranges: Ranges) -> Iterator[bytearray]:
        """Each record that overlaps the ranges, once and in order, among a few others."""
        done = 0
        for start, end in self._joined(ranges):
            with self._seek(self.index.offset_for(start)) as stream:
                yield from read_chunks(stream, self._header, self._name, (done, end))
            done = end

    def _joined(self, ranges: Ranges) -> list[tuple[int, int]]:
        joined: list[tuple[int, int]] = []
        offset_for = self.index.offset_for
        for start, end in merge_intervals(ranges, WORTH_A_SEEK).tolist():
            if joined and (offset_for(start) - offset_for(joined[-1][1])) >> 16 < WORTH_A_SEEK:
                start = joined.pop()[0]
            joined.append((start, end))
        return joined

    def _index_fits(self) -> bool:
        """File times say little after a copy, so look where the index says the last reads are."""
        index = self.index
        if index.contigs != len(self._header.contigs):
            return False
        if self._contig_at(index.end_offset) not in (b"", _NO_CONTIG):
            return False
        last_contigs = [int(key >> CONTIG_SHIFT).to_bytes(4, "little") for key in index.keys[-1:]]
        return not last_contigs or self._contig_at(index.offset_for(END_KEY)) in last_contigs

    def _contig_at(self, virtual_offset: int) -> bytes:
        with self._seek(virtual_offset) as stream:
            return stream.read(8)[4:]

    @contextmanager
    def _seek(self, virtual_offset: int) -> Iterator[io.BufferedReader]:
        """The records from a virtual offset on; 0 stands for the first."""
        block, within = divmod(virtual_offset, 1 << 16)
        if not 0 <= block <= self._size:
            raise self._stale
        with open(self._file, "rb") as raw:
            raw.seek(block)
            if block < self._size and not bgzf.is_bgzf(raw.peek()):
                raise self._stale
            stream = decompressed(raw, self._name)
            if virtual_offset == 0:
                read_header(stream, self._name)
            if len(stream.read(within)) < within:
                raise self._stale
            yield stream
