"""A sample's counts, whole: from its reads, or merged from the counts files of its shards."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import IO, cast

import numpy as np

from miscall.alignments import Header
from miscall.alignments.regions import Ranges
from miscall.errors import DataError
from miscall.formats.intervals import merge_intervals
from miscall.pileup import Part
from miscall.pileup.history import is_recalibrated
from miscall.pileup.read_checks import looks_like_phred64
from miscall.report.findings import sample_from_path
from miscall.scan.counting import Counting
from miscall.scan.counts import Block, BlockCursor, ReadTotals
from miscall.scan.counts_file import CountsFile, CountsWriter, Origin

MAX_GROUPS = 500  # each has an open file


@dataclass(frozen=True)
class SampleCounts:
    """Shards of one sample, whose regions don't overlap."""

    shards: Sequence[CountsFile]

    def __post_init__(self) -> None:
        first = self.shards[0]
        for shard in self.shards[1:]:
            require_same_genome(first, shard)
            if shard.origin.sample != first.origin.sample:
                raise DataError(
                    f"{first.name} and {shard.name} are of different samples; "
                    "use --panel to merge samples"
                )
            if shard.origin.read_filter != first.origin.read_filter:
                raise DataError(f"{first.name} and {shard.name} used different read filters")
            if shard.origin.primers != first.origin.primers:
                raise DataError(f"{first.name} and {shard.name} used different --primers")
        if clash := _overlapping(self.shards):
            raise DataError(
                f"{clash[0].name} and {clash[1].name} cover some of the same sites, which would "
                "count twice; merge regions that don't overlap, or use --panel for samples"
            )

    @property
    def origin(self) -> Origin:
        origins = [shard.origin for shard in self.shards]
        ranges = merge_intervals(np.concatenate([origin.ranges for origin in origins]))
        trials = {origin.trials for origin in origins}
        return replace(
            origins[0],
            ranges=ranges,
            trials=trials.pop() if len(trials) == 1 else None,
            version=min(origin.version for origin in origins),
        )

    @property
    def totals(self) -> ReadTotals:
        return sum((shard.totals for shard in self.shards), ReadTotals())

    def blocks(self) -> Iterator[Block]:
        cursors = [BlockCursor(shard.blocks()) for shard in self.shards]
        ranges, owners = _ranges_in_order(self.shards)
        handovers = np.flatnonzero(np.diff(owners, append=-1))
        for end, owner in zip(ranges[handovers, 1], owners[handovers], strict=True):
            yield from cursors[owner].before(end)

    def save(self, stream: IO[bytes]) -> None:
        writer = CountsWriter(stream)
        for block in self.blocks():
            writer.add(block)
        writer.finish(self.origin, self.totals)


def require_same_genome(first: CountsFile, second: CountsFile) -> None:
    if first.origin.header != second.origin.header:
        raise DataError(
            f"{first.name} and {second.name} list different contigs; "
            "both must be aligned to the same reference"
        )


def gather_samples(files: Sequence[CountsFile]) -> list[SampleCounts]:
    """Files of one sample name are its shards, unless their regions overlap, as replicates' do."""
    samples: dict[str, list[list[CountsFile]]] = {}
    for file in files:
        require_same_genome(files[0], file)
        namesakes = samples.setdefault(file.origin.sample, [])
        shards = next((shards for shards in namesakes if not _overlapping([*shards, file])), None)
        if shards is None:
            namesakes.append([file])
        else:
            shards.append(file)
    return [SampleCounts(shards) for namesakes in samples.values() for shards in namesakes]


def distinct_names(samples: Sequence[SampleCounts], given: Mapping[str, str]) -> list[str]:
    """Samples of one name get the part of their paths that differs. `given` is by path."""
    paths = [sample.shards[0].name for sample in samples]
    stems = [
        given.get(p) or s.origin.sample or sample_from_path(p)
        for s, p in zip(samples, paths, strict=True)
    ]
    names: list[str] = []
    for stem, path in zip(stems, paths, strict=True):
        alike = {os.path.abspath(p) for s, p in zip(stems, paths, strict=True) if s == stem}
        name = f"{stem} ({_telling_part(os.path.abspath(path), alike)})" if len(alike) > 1 else stem
        # Only the same file, given twice, is left to be numbered.
        numbered = chain([name], (f"{name} ({number})" for number in count(2)))
        names.append(next(each for each in numbered if each not in names))
    return names


def _telling_part(path: str, alike: set[str]) -> str:
    """The last name in a path that the other paths lack."""
    others = {part for other in alike - {path} for part in other.split(os.sep)}
    own = [part for part in path.split(os.sep) if part not in others]
    return own[-1] if own else os.path.relpath(path, os.path.commonpath(list(alike)))


def _ranges_in_order(shards: Sequence[CountsFile]) -> tuple[Ranges, Ranges]:
    ranges = np.concatenate([shard.origin.ranges for shard in shards])
    owners = np.repeat(np.arange(len(shards)), [len(shard.origin.ranges) for shard in shards])
    order = np.argsort(ranges[:, 0], kind="stable")
    return ranges[order], owners[order]


def _overlapping(shards: Sequence[CountsFile]) -> list[CountsFile]:
    ranges, owners = _ranges_in_order(shards)
    clashes = np.flatnonzero(ranges[1:, 0] < ranges[:-1, 1])
    return [shards[owner] for at in clashes[:1] for owner in owners[at : at + 2]]


def groups_of(header: Header, split_by: str, name: str) -> dict[str, str]:
    """For each read group, its "sample" or the "read-group" itself."""
    groups = header.sample_of_read_group
    if split_by == "read-group":
        groups = {read_group: read_group for read_group in groups}
    if not groups:
        raise DataError(f"{name} has no @RG lines to split by")
    if (found := len(set(groups.values()))) > MAX_GROUPS:
        raise DataError(f"{name} has {found:,} groups to split into; the limit is {MAX_GROUPS}")
    return groups


def origin_of(counting: Counting, ranges: Ranges, sample: str | None = None) -> Origin:
    header = counting.pileup.reader.header
    name = ",".join(header.samples) if sample is None else sample
    return Origin(
        name,
        header,
        ranges,
        counting.pileup.read_filter,
        counting.trials,
        counting.primers,
        looks_like_phred64(counting.pileup.reader),
        is_recalibrated(header),
        mates_corrected=counting.mates_corrected,
    )


class _TemporaryCounts(CountsWriter):
    """There may be thousands, so each keeps neither a file open nor a block waiting."""

    def __init__(self, part: Part) -> None:
        with tempfile.NamedTemporaryFile(prefix="miscall-", delete=False) as file:
            self.part, self.path = part, file.name
        super().__init__(cast(IO[bytes], self))

    def write(self, data: bytes) -> int:
        with open(self.path, "ab") as file:
            return file.write(data)

    def add(self, block: Block) -> None:
        self.write_block(block)


def count_to_files(
    counting: Counting, group_of: Mapping[str, str] | None = None
) -> list[CountsFile]:
    """Count into temporary files: one for each group in each thread's part."""
    written = counting.count(_TemporaryCounts, group_of)
    for writer, totals in written:
        sample = writer.part.sample if group_of else None
        writer.finish(origin_of(counting, writer.part.ranges[:-1], sample), totals)
    name = counting.pileup.reader.name
    return [CountsFile(writer.path, name, temporary=True) for writer, _ in written]
