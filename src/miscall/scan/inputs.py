"""Scan whatever users bring: reads or saved counts, one sample or many."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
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
from miscall.pileup.history import is_recalibrated
from miscall.pileup.primers import PrimerScheme
from miscall.pileup.read_checks import looks_like_phred64
from miscall.scan.counting import count_reads
from miscall.scan.counts import Block
from miscall.scan.counts_file import CountsFile, CountsWriter, Origin
from miscall.scan.detect import Scan, Screening, conclude
from miscall.scan.samples import SampleCounts, ScannedReads, Shard, groups_of
from miscall.scan.settings import ScanSettings
from miscall.scan.spilled import SpilledCounts

Keep = Callable[[SpilledCounts, Block], None]  # what to do with each block besides screening it


class _Part(Screening):
    """One sample's reads in one thread's part of the genome."""

    def __init__(self, settings: ScanSettings, excluded: Ranges, keep: Keep | None) -> None:
        super().__init__(settings, excluded)
        self.counts, self._keep = SpilledCounts(), keep

    def add(self, block: Block) -> None:
        super().add(block)
        if self._keep:
            self._keep(self.counts, block)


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
            if isinstance(opened, CountsFile):
                counts = SampleCounts([opened])
            elif save_counts and self.threads == 1:  # the blocks come in order, so none need wait
                writer = CountsWriter(save_counts)
                (read,) = self._scan_reads(opened, keep=lambda _, block: writer.add(block))
                writer.finish(read.origin, read.totals)
                return read.scan
            else:
                keep = SpilledCounts.add if save_counts else None
                counts = SampleCounts(self._scan_reads(opened, keep))
        if save_counts:
            counts.save(save_counts)
        return self.scan_counts(counts)

    def count(
        self, path: StrPath, split_by: str | None = None, least_calls: int = 0
    ) -> Sequence[Shard]:
        """An input's samples. Reads keep their counts only at sites with so many calls."""

        def keep_deep(spilled: SpilledCounts, block: Block) -> None:
            is_deep = np.add(*block.sites["calls"].T) >= least_calls
            if is_deep.any():
                spilled.add(block if is_deep.all() else block.select(is_deep))

        with self._open(path) as opened:
            if isinstance(opened, Pileup):
                return self._scan_reads(opened, keep_deep, split_by)
            if split_by:
                raise UsageError(f"{opened.name} holds saved counts, which can't be split")
            return [opened]

    def scan_counts(self, counts: SampleCounts) -> Scan:
        origin, (first, *others) = counts.origin, counts.shards
        if isinstance(first, ScannedReads) and not others:
            return first.scan
        if self.settings.trials not in (None, origin.trials):
            raise DataError(
                f"{first.name} lacks the qualities that this test needs; "
                f"save the counts again with --null quality --mode {self.settings.mode}"
            )
        screening = Screening(self.settings, self.excluded(origin.header))
        for block in counts.blocks():
            screening.add(block)
        return conclude(origin, self.settings, counts.totals, [screening])

    def _scan_reads(
        self, pileup: Pileup, keep: Keep | None, split_by: str | None = None
    ) -> list[ScannedReads]:
        reader, settings = pileup.reader, self.settings
        origin, excluded = self._origin(reader), self.excluded(reader.header)
        group_of = groups_of(reader.header, split_by, reader.name) if split_by else {}
        groups = count_reads(
            pileup, origin.ranges, origin.trials, lambda: _Part(settings, excluded, keep), group_of
        )
        scanned = []
        for sample, (parts, totals) in groups.items():
            own = replace(origin, sample=sample) if split_by else origin
            scan = conclude(own, settings, totals, parts)
            scanned.append(ScannedReads(reader.name, scan, [part.counts for part in parts]))
        return scanned

    def _origin(self, reader: AlignmentReader) -> Origin:
        return Origin(
            ",".join(reader.header.samples),
            reader.header,
            self._ranges(reader.header),
            self.read_filter,
            self.settings.trials,
            self.primers.digest if self.primers else None,
            looks_like_phred64(reader),
            is_recalibrated(reader.header),
            # A glance spares nearly all runs the longer look.
            mates_corrected=look_corrected(reader.first_chunks(2), least_evidence=0)
            and look_corrected(reader.first_chunks(16)),
        )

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
    def _open(self, path: StrPath) -> Iterator[Pileup | CountsFile]:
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
                yield Pileup(
                    reader, self.reference, self.read_filter, threads=self.threads, primers=primers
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
