"""Read SAM, BAM or CRAM, from a file or a pipe, as chunks of uncompressed BAM records."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO

import numpy as np

from miscall.alignments import index as indexes
from miscall.alignments._chunks import BadRecord, Framer
from miscall.alignments.header import Header, read_header
from miscall.alignments.htslib import Samtools, samtools
from miscall.alignments.regions import CONTIG_SHIFT, END_KEY, POSITION_MASK, Ranges
from miscall.errors import DataError
from miscall.formats import bgzf
from miscall.formats.intervals import merge_intervals
from miscall.formats.reference import Reference
from miscall.formats.streams import Source, StrPath, decompressed, open_input

CHUNK_SIZE = 1 << 19  # small enough to stay in the processor's cache
_WORTH_A_SEEK = 1 << 15  # bases; an index can't place a read more closely than half of this
_SORT_MEMORY = "160M"


@contextmanager
def open_alignments(
    path: StrPath, reference: Reference | None = None, *, rewindable: bool = False
) -> Iterator["AlignmentReader"]:
    """Open `path` ("-" is standard input). `rewindable` lets a pipe be read more than once."""
    with open_input(path, rewindable=rewindable) as source, AlignmentReader(source, reference) as r:
        yield r


class AlignmentReader(ExitStack):
    """A file can be read many times, by several threads at once; a pipe only once."""

    def __init__(self, source: Source, reference: Reference | None = None) -> None:
        super().__init__()
        if source.kind not in ("SAM", "BAM", "CRAM"):
            raise source.wrong_kind("reads in SAM, BAM or CRAM format")
        self.name = source.name
        self._source = source
        self._reference = reference
        with ExitStack() as stack:
            self.header, stream = stack.enter_context(self._decoded(source))
            self.push(stack.pop_all())
        self._unread = [stream]

    def chunks(self) -> Iterator[bytearray]:
        """Every record, in file order. The caller may keep and change each chunk."""
        if self._unread:
            yield from self._frame(self._unread.pop())
            return
        if self._source.file is None:
            raise ValueError("a pipe can be read only once; open it as rewindable")
        with open_input(self._source.file) as source, self._decoded(source) as (_, stream):
            yield from self._frame(stream)

    def sorted_chunks(self, ranges: Ranges | None = None) -> Iterator[bytearray]:
        """Records in coordinate order, through a temporary sort if the header claims none.

        With `ranges` and an index, most records outside them are passed over. Others still come.
        """
        if not self.header.claims_coordinate_order:
            return self._sort()
        if ranges is None or np.array_equal(ranges, [[0, END_KEY]]) or not self._index_path:
            return self.chunks()
        return self._fetch_bam(ranges) if self._source.kind == "BAM" else self._fetch_cram(ranges)

    def boundaries(self, ranges: Ranges, parts: int) -> list[int]:
        """Keys, from 0 to END_KEY, that cut the ranges into parts to read side by side."""
        seekable = self._source.kind == "BAM" and self.header.claims_coordinate_order
        if parts == 1 or not seekable or not self._index_path:
            return [0, END_KEY]
        return self._bam_index.boundaries(ranges, parts)

    @contextmanager
    def _decoded(self, source: Source) -> Iterator[tuple[Header, IO[bytes]]]:
        if source.kind == "BAM":
            yield read_header(source.stream, self.name), source.stream
            return
        with self._view(["-"]) as child:
            child.feed(lambda pipe: shutil.copyfileobj(source.stream, pipe, 1 << 16))
            yield self._output_of(child)

    @contextmanager
    def _view(self, arguments: list[str]) -> Iterator[Samtools]:
        if self._reference and self._source.kind == "CRAM":
            arguments = ["-T", self._reference.indexed_file, *arguments]
        with samtools("view", ["-u", *arguments], f"can't read {self.name}") as child:
            yield child

    def _output_of(self, child: Samtools) -> tuple[Header, IO[bytes]]:
        stream = decompressed(io.BufferedReader(_CheckedOutput(child)), self.name)
        return read_header(stream, self.name), stream

    def _frame(
        self, stream: IO[bytes], start_key: int = 0, end_key: int = END_KEY, size: int = 0
    ) -> Iterator[bytearray]:
        """With a first `size`, the stream starts in mid-file, and reads grow from that size."""
        header = self.header
        framer = Framer(len(header.contigs), header.claims_coordinate_order, start_key, end_key)
        rest, is_whole_file = bytearray(), not size
        while not framer.finished:
            size = min(2 * size, CHUNK_SIZE) or CHUNK_SIZE
            chunk = bytearray(max(len(rest) + size, framer.wanted))
            chunk[: len(rest)] = rest
            added = stream.readinto(memoryview(chunk)[len(rest) :])  # type: ignore[attr-defined]
            if not added:
                if rest:
                    raise DataError(f"{self.name} is truncated inside a record; make it again")
                return
            del chunk[len(rest) + added :]
            try:
                begin, end = framer.frame(chunk)
            except BadRecord as error:
                record = f"record {framer.records + 1:,}" if is_whole_file else "a record"
                raise DataError(f"{self.name}: {record} {error}") from None
            rest = chunk[end:]
            del chunk[end:], chunk[:begin]
            if chunk:
                yield chunk

    def _sort(self) -> Iterator[bytearray]:
        def write(pipe: IO[bytes]) -> None:
            pipe.write(self.header.to_bytes())
            pipe.writelines(self.chunks())

        arguments = ["-u", "-m", _SORT_MEMORY, "-T", "run", "-"]
        with samtools("sort", arguments, f"can't sort {self.name} in TMPDIR") as child:
            child.feed(write)
            yield from self._frame(self._output_of(child)[1])

    @cached_property
    def _index_path(self) -> str | None:
        suffixes = {"BAM": (".bai", ".csi"), "CRAM": (".crai",)}.get(self._source.kind, ())
        return self._source.file and indexes.find_index(self._source.file, suffixes)

    @cached_property
    def _bam_index(self) -> indexes.BamIndex:
        """File times say little after a copy, so check where the index says the reads end."""
        assert self._source.file and self._index_path
        with open(self._source.file, "rb") as raw:
            raw.seek(-len(bgzf.END_MARKER), os.SEEK_END)
            if raw.read() != bgzf.END_MARKER:
                raise DataError(f"{self.name} is truncated; copy or make it again")
        index = indexes.read_bam_index(self._index_path, self.name)
        if index.contigs != len(self.header.contigs) or not self._ends_at(index):
            raise indexes.stale_index(self._index_path, self.name)
        return index

    def _ends_at(self, index: indexes.BamIndex) -> bool:
        unplaced = (b"", b"\xff" * 4)
        with self._seek(index.end_offset) as stream:
            if stream is None or stream.read(8)[4:] not in unplaced:
                return False
        if not len(index.keys):
            return True
        with self._seek(index.offset_for(END_KEY)) as stream:
            contig = int(index.keys[-1]) >> CONTIG_SHIFT
            return stream is not None and stream.read(8)[4:] == contig.to_bytes(4, "little")

    @contextmanager
    def _seek(self, virtual_offset: int) -> Iterator[IO[bytes] | None]:
        """The records from a virtual offset on (0 is the first), or None if no block is there."""
        assert self._source.file
        with open(self._source.file, "rb") as raw:
            raw.seek(max(virtual_offset >> 16, 0))
            head = raw.peek()
            if head and not bgzf.is_bgzf(head):
                yield None
                return
            stream = decompressed(raw, self.name)
            if virtual_offset == 0:
                read_header(stream, self.name)
            within = virtual_offset & 0xFFFF
            is_inside = raw.tell() <= os.path.getsize(self._source.file)
            yield stream if is_inside and len(stream.read(within)) == within else None

    def _fetch_bam(self, ranges: Ranges) -> Iterator[bytearray]:
        index = self._bam_index
        done = 0
        for start, end in _worth_seeking(ranges, index):
            with self._seek(index.offset_for(start)) as stream:
                if stream is None:
                    raise indexes.stale_index(str(self._index_path), self.name)
                yield from self._frame(stream, done, end, size=1 << 15)
            done = end

    def _fetch_cram(self, ranges: Ranges) -> Iterator[bytearray]:
        assert self._source.file and self._index_path
        indexes.check_cram_index(self._index_path, self._source.file, self.name)
        files = ["-X", self._source.file, self._index_path]
        with tempfile.NamedTemporaryFile("w", prefix="miscall-", suffix=".bed") as bed:
            for start, end in merge_intervals(ranges, _WORTH_A_SEEK).tolist():
                last = min((end - 1) >> CONTIG_SHIFT, len(self.header.contigs) - 1)
                for contig in range(start >> CONTIG_SHIFT, last + 1):
                    first = contig << CONTIG_SHIFT
                    span = max(start - first, 0), min(end - first, POSITION_MASK >> 1)
                    print(self.header.contigs[contig], *span, sep="\t", file=bed, flush=True)
            queries = [["-M", "-L", bed.name, *files]] if len(ranges) else []
            for query in queries + [[*files, "*"]] * (END_KEY in ranges[-1:]):
                with self._view(query) as child:
                    yield from self._frame(self._output_of(child)[1], size=CHUNK_SIZE)


def _worth_seeking(ranges: Ranges, index: indexes.BamIndex) -> list[tuple[int, int]]:
    """Join a range to the one before where a seek would skip less than a block or two."""
    joined: list[tuple[int, int]] = []
    for start, end in merge_intervals(ranges, _WORTH_A_SEEK).tolist():
        if joined and (index.offset_for(start) - index.offset_for(joined[-1][1])) >> 16 < 1 << 15:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


class _CheckedOutput(io.RawIOBase):
    """A child's output. Its end raises the child's failure, which explains the cut best."""

    def __init__(self, child: Samtools) -> None:
        self._child = child

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "bytearray | memoryview") -> int:  # type: ignore[override]
        size = os.readv(self._child.stdout.fileno(), [buffer])
        if not size:
            self._child.wait()
        return size
