"""A sample's counts, whole: from its reads, or merged from the counts files of its shards."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import IO

import numpy as np

from miscall.alignments import Header
from miscall.alignments.regions import Ranges
from miscall.errors import DataError
from miscall.formats.intervals import merge_intervals
from miscall.report.findings import sample_from_path
from miscall.scan.counts import Block, BlockCursor, ReadTotals
from miscall.scan.counts_file import CountsFile, CountsWriter, Origin
from miscall.scan.detect import Scan
from miscall.scan.spilled import SpilledCounts

MAX_GROUPS = 500  # each takes a few megabytes


class ScannedReads:
    """A whole sample's counts, which were scanned as they were made."""

    def __init__(self, name: str, scan: Scan, parts: Sequence[SpilledCounts]) -> None:
        self.name, self.scan, self._parts = name, scan, parts
        self.origin, self.totals = scan.origin, scan.background.reads

    def blocks(self) -> Iterator[Block]:
        return chain.from_iterable(self._parts)


Shard = CountsFile | ScannedReads


@dataclass(frozen=True)
class SampleCounts:
    """Shards of one sample, whose regions don't overlap."""

    shards: Sequence[Shard]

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
            # One shard may have too few reads to show these, or be older than they are.
            looks_like_phred64=any(origin.looks_like_phred64 for origin in origins),
            is_recalibrated=any(origin.is_recalibrated for origin in origins),
            mates_corrected=any(origin.mates_corrected for origin in origins),
        )

    @property
    def totals(self) -> ReadTotals:
        return ReadTotals.of(shard.totals for shard in self.shards)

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


def require_same_genome(first: Shard, second: Shard) -> None:
    one, other = first.origin.header, second.origin.header
    if (one.contigs, one.lengths) != (other.contigs, other.lengths):
        raise DataError(
            f"{first.name} and {second.name} list different contigs; "
            "both must be aligned to the same reference"
        )


def gather_samples(files: Sequence[Shard]) -> list[SampleCounts]:
    """Files of one sample name are its shards, unless their regions overlap, as replicates' do."""
    samples: dict[str, list[list[Shard]]] = {}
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


def _ranges_in_order(shards: Sequence[Shard]) -> tuple[Ranges, Ranges]:
    ranges = np.concatenate([shard.origin.ranges for shard in shards])
    owners = np.repeat(np.arange(len(shards)), [len(shard.origin.ranges) for shard in shards])
    order = np.argsort(ranges[:, 0], kind="stable")
    return ranges[order], owners[order]


def _overlapping(shards: Sequence[Shard]) -> list[Shard]:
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
