"""Read SAM, BAM or CRAM, from a file or a pipe, as chunks of uncompressed BAM records."""

import codecs
import io
import os
import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from typing import IO

import numpy as np

from miscall.alignments import index as indexes
from miscall.alignments._first_reads import FirstReads
from miscall.alignments.chunks import read_chunks
from miscall.alignments.header import Header, read_header
from miscall.alignments.htslib import Samtools, samtools
from miscall.alignments.old_releases import migration
from miscall.alignments.regions import CONTIG_SHIFT, END_KEY, EVERYTHING, POSITION_MASK, Ranges
from miscall.alignments.seek import WORTH_A_SEEK, IndexedBam
from miscall.errors import DataError
from miscall.formats.intervals import merge_intervals
from miscall.formats.reference import Reference
from miscall.formats.streams import Source, StrPath, decompressed, open_input

_SORT_MEMORY = "160M"
# With less data than this for each contig, reading the index takes longer than threads save.
_BYTES_PER_INDEXED_CONTIG = 2000
_CRAM_END_SIZE = 38
_FIRST_CHUNKS = 2  # a megabyte
_EMPTY_LINES = re.compile(rb"\n[\r\n]+")


@contextmanager
def open_alignments(
    path: StrPath, reference: Reference | None = None, *, rewindable: bool = False
) -> Iterator["AlignmentReader"]:
    """Open `path` ("-" is standard input). `rewindable` lets a pipe be read more than once."""
    with (
        open_input(path, rewindable=rewindable) as source,
        AlignmentReader(source, reference, restores_md=False) as reader,
    ):
        yield reader


class AlignmentReader(ExitStack):
    """A file can be read many times, by several threads at once; a pipe only once.

    A CRAM leaves out the tags MD and NM. Only a copy of its records needs them restored.
    """

    def __init__(
        self, source: Source, reference: Reference | None = None, *, restores_md: bool = True
    ) -> None:
        super().__init__()
        if source.kind not in ("SAM", "BAM", "CRAM"):
            raise source.wrong_kind("reads in SAM, BAM or CRAM format")
        self.name = source.name
        self.is_file = source.file is not None
        self._source, self._restores_md = source, restores_md
        self.reference = reference
        with ExitStack() as stack:
            self.header, stream = stack.enter_context(self._decoded(source))
            self.push(stack.pop_all())
        self._migrate = migration(self.header)
        self._unread = [self._records(stream)]

    @cached_property
    def first_reads(self) -> FirstReads:
        """Some thousands."""
        return FirstReads(bytearray().join(self.first_chunks(_FIRST_CHUNKS)))

    def first_chunks(self, count: int) -> list[bytearray]:
        """The same for a file and a pipe. Ask before a pipe's chunks are taken."""
        if not self._unread:
            with closing(self.chunks()) as chunks:
                return list(islice(chunks, count))
        first = list(islice(self._unread[0], count))
        self._unread = [chain(first, self._unread[0])]
        return first

    def chunks(self) -> Generator[bytearray, None, None]:
        """Every record, in file order. The caller may keep and change each chunk."""
        if self._unread:
            yield from self._unread.pop()
            return
        if self._source.file is None:
            raise ValueError("a pipe can be read only once; open it as rewindable")
        with open_input(self._source.file) as source, self._decoded(source) as (_, stream):
            yield from self._records(stream)

    def sorted_chunks(self, ranges: Ranges | None = None) -> Iterator[bytearray]:
        """Records in coordinate order, through a temporary sort if the header claims none.

        With `ranges` and an index, most records outside them are passed over. Others still come.
        """
        if not self.header.claims_coordinate_order:
            return self._sort()
        if ranges is None or np.array_equal(ranges, EVERYTHING) or not self._index_path:
            return self.chunks()
        return (
            map(self._migrate, self._indexed_bam.chunks(ranges))
            if self._source.kind == "BAM"
            else self._fetch_cram(ranges)
        )

    @property
    def has_index(self) -> bool:
        return self.header.claims_coordinate_order and bool(self._index_path)

    def boundaries(self, ranges: Ranges, parts: int) -> list[int]:
        """Keys, from 0 to END_KEY, that cut the ranges into parts to read side by side."""
        seekable = self._source.kind == "BAM" and self.header.claims_coordinate_order
        if parts == 1 or not seekable or not self._index_path:
            return [0, END_KEY]
        if os.path.getsize(str(self._source.file)) < _BYTES_PER_INDEXED_CONTIG * len(
            self.header.contigs
        ):
            return [0, END_KEY]
        return self._indexed_bam.index.boundaries(ranges, parts)

    def _records(self, stream: io.BufferedReader) -> Iterator[bytearray]:
        return map(self._migrate, read_chunks(stream, self.header, self.name))

    @contextmanager
    def _decoded(self, source: Source) -> Iterator[tuple[Header, io.BufferedReader]]:
        if source.kind == "BAM":
            yield read_header(source.stream, self.name), source.stream
            return
        with self._view(["-"]) as child:
            child.feed(partial(_copy_cram if source.kind == "CRAM" else _copy_sam, source))
            yield self._output_of(child)

    @contextmanager
    def _view(self, arguments: list[str]) -> Iterator[Samtools]:
        if self.reference and self._source.kind == "CRAM":
            md = f"--input-fmt-option=decode_md={self._restores_md:d}"
            arguments = ["-T", self.reference.indexed_file, md, *arguments]
        with samtools("view", ["-u", *arguments], f"can't read {self.name}") as child:
            yield child

    def _output_of(self, child: Samtools) -> tuple[Header, io.BufferedReader]:
        stream = decompressed(child.output(), self.name)
        return read_header(stream, self.name), stream

    def _sort(self) -> Iterator[bytearray]:
        def write(pipe: IO[bytes]) -> None:
            pipe.write(self.header.to_bytes())
            pipe.writelines(self.chunks())

        arguments = ["-u", "-m", _SORT_MEMORY, "-T", "run", "-"]
        with samtools("sort", arguments, f"can't sort {self.name} in TMPDIR") as child:
            child.feed(write)
            yield from self._records(self._output_of(child)[1])

    @cached_property
    def _index_path(self) -> str | None:
        suffixes = {"BAM": (".bai", ".csi"), "CRAM": (".crai",)}.get(self._source.kind, ())
        return self._source.file and indexes.find_index(self._source.file, suffixes)

    @cached_property
    def _indexed_bam(self) -> IndexedBam:
        assert self._source.file and self._index_path
        return IndexedBam(self._source.file, self._index_path, self.header, self.name)

    def _fetch_cram(self, ranges: Ranges) -> Iterator[bytearray]:
        assert self._source.file and self._index_path
        indexes.check_cram_index(self._index_path, self._source.file, self.name)
        files = ["-X", self._source.file, self._index_path]
        with tempfile.NamedTemporaryFile("w", prefix="miscall-", suffix=".bed") as bed:
            for start, end in merge_intervals(ranges, WORTH_A_SEEK).tolist():
                last = min((end - 1) >> CONTIG_SHIFT, len(self.header.contigs) - 1)
                for contig in range(start >> CONTIG_SHIFT, last + 1):
                    first = contig << CONTIG_SHIFT
                    span = max(start - first, 0), min(end - first, POSITION_MASK >> 1)
                    print(self.header.contigs[contig], *span, sep="\t", file=bed)
            bed.flush()
            queries = [["-M", "-L", bed.name, *files]] if len(ranges) else []
            for query in queries + [[*files, "*"]] * (END_KEY in ranges[-1:]):
                with self._view(query) as child:
                    yield from self._records(self._output_of(child)[1])


def _copy_sam(source: Source, pipe: IO[bytes]) -> None:
    """htslib would take a byte-order mark or an empty line for a bad record."""
    while piece := source.stream.read(1 << 16) + source.stream.readline():
        pipe.write(_EMPTY_LINES.sub(b"\n", piece.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")))


def _copy_cram(source: Source, pipe: IO[bytes]) -> None:
    """htslib doesn't fail on a CRAM that was cut between two containers."""
    tail = b""
    while piece := source.stream.read(1 << 16):
        pipe.write(piece)
        tail = (tail + piece[-_CRAM_END_SIZE:])[-_CRAM_END_SIZE:]
    if b"\xe0EOF" not in tail:
        raise DataError(f"{source.name} is truncated; copy or make it again")
