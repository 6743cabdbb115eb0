"""Scan whatever users bring: reads or saved counts, one sample or many."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader, Header, ReadFilter, regions
from miscall.alignments.regions import Ranges
from miscall.errors import DataError, UsageError
from miscall.formats.intervals import merge_intervals, read_intervals
from miscall.formats.reference import Reference
from miscall.formats.streams import Source, StrPath, open_input
from miscall.overlaps.corrected import look_corrected
from miscall.pileup import Pileup
from miscall.pileup.primers import PrimerScheme
from miscall.scan.counting import Counting
from miscall.scan.counts_file import CountsFile
from miscall.scan.detect import Scan, scan_counts, scan_reads
from miscall.scan.samples import SampleCounts, count_to_files, groups_of
from miscall.scan.settings import ScanSettings


@dataclass(frozen=True)
class Scanner:
    reference: Reference | None  # saved counts need none
    settings: ScanSettings = field(default_factory=ScanSettings)
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    regions: Sequence[str] = ()  # as in "chr1:1-1000"
    region_files: Sequence[StrPath] = ()
    exclude_files: Sequence[StrPath] = ()
    threads: int = 1
    primers: PrimerScheme | None = None
    opened: dict[StrPath, Source] = field(default_factory=dict)  # a pipe can't be opened twice

    def scan(self, path: StrPath, save_counts: IO[bytes] | None = None) -> Scan:
        """One input. Reads are scanned in a single pass."""
        with self._open(path) as opened:
            if isinstance(opened, Counting) and (self.threads == 1 or not save_counts):
                excluded = self.excluded(opened.pileup.reader.header)
                return scan_reads(opened, self.settings, excluded, save_counts)
            files = count_to_files(opened) if isinstance(opened, Counting) else [opened]
        if save_counts:
            SampleCounts(files).save(save_counts)
        return self.scan_counts(SampleCounts(files))

    def scan_counts(self, counts: SampleCounts) -> Scan:
        return scan_counts(counts, self.settings, self.excluded(counts.origin.header))

    def count(self, path: StrPath, split_by: str | None = None) -> list[CountsFile]:
        """An input as counts files: its own, or temporary ones that vanish with the objects."""
        with self._open(path) as opened:
            if isinstance(opened, CountsFile):
                if split_by:
                    raise UsageError(f"{opened.name} holds saved counts, which can't be split")
                return [opened]
            reader = opened.pileup.reader
            groups = groups_of(reader.header, split_by, reader.name) if split_by else None
            return count_to_files(opened, groups)

    def excluded(self, header: Header) -> Ranges:
        intervals = self._intervals[1]
        if intervals and not any(contig in header.contig_index for contig in intervals):
            raise DataError(
                f"the sites of --exclude are on contigs such as {next(iter(intervals))!r}, which "
                "the reads' header lacks; use the same contig names"
            )
        return regions.key_ranges(intervals, header, skip_unknown=True)

    @cached_property
    def _intervals(self) -> list[dict[str, NDArray[np.int64]]]:
        """To scan and to exclude. They may come from a pipe, which can be read only once."""
        return [read_intervals(files) for files in (self.region_files, self.exclude_files)]

    @contextmanager
    def _open(self, path: StrPath) -> Iterator[Counting | CountsFile]:
        opened = self.opened.pop(path, None)
        with nullcontext(opened) if opened else open_input(path) as source:
            if source.kind == "zip":
                yield self._saved_counts(source)
                return
            if source.kind == "FASTQ" and self.reference:
                raise DataError(
                    f"{source.name} holds FASTQ data; align the reads to find sites, "
                    "or leave out -r to measure the run's errors from FASTQ"
                )
            if source.kind not in ("SAM", "BAM", "CRAM"):
                raise source.wrong_kind("reads (SAM, BAM, CRAM or paired FASTQ) or saved counts")
            if self.reference is None:
                raise UsageError("reads need their reference: -r/--reference")
            with AlignmentReader(source, self.reference, restores_md=False) as reader:
                primers = self.primers.locate(reader, self.reference) if self.primers else None
                pileup = Pileup(
                    reader, self.reference, self.read_filter, threads=self.threads, primers=primers
                )
                yield Counting(
                    pileup,
                    self._ranges(reader.header),
                    self.settings.trials,
                    self.primers.digest if self.primers else None,
                    # A glance spares nearly all runs the longer look.
                    look_corrected(reader.first_chunks(2), least_evidence=0)
                    and look_corrected(reader.first_chunks(16)),
                )

    def _ranges(self, header: Header) -> Ranges:
        if not self.regions and not self.region_files:
            return regions.EVERYTHING
        typed = regions.parse_regions(self.regions, header)
        listed = regions.key_ranges(self._intervals[0], header)
        return merge_intervals(np.concatenate((typed, listed)))

    def _saved_counts(self, source: Source) -> CountsFile:
        if source.file:
            counts = CountsFile(source.file, source.name)
        else:
            with tempfile.NamedTemporaryFile(prefix="miscall-", delete=False) as copy:
                shutil.copyfileobj(source.stream, copy)
            counts = CountsFile(copy.name, source.name, temporary=True)
        if self.regions or self.region_files:
            raise UsageError(f"{source.name} holds saved counts; choose regions when you save them")
        if self.read_filter not in (ReadFilter(), counts.origin.read_filter):
            raise UsageError(f"{source.name} was counted with another read filter, which stays")
        if self.primers and self.primers.digest != counts.origin.primers:
            raise UsageError(
                f"{source.name} was counted without these primers; "
                "give --primers when you save the counts"
            )
        return counts
