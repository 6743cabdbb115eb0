"""Gather clusters from the first tiles, call them once, and find their true bases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Bases, Caller, Calls
from miscall.basecall.labels import Labels
from miscall.basecall.placement import Placer
from miscall.basecall.survey import SurveySettings
from miscall.basecall.tile_buffer import TileBuffer
from miscall.basecall.tile_caller import CalledTile, TileCaller, call_clusters, sample_size
from miscall.basecall.user_calls import read_user_calls
from miscall.errors import DataError
from miscall.formats.bases import N
from miscall.formats.illumina.calls import VendorCalls
from miscall.formats.illumina.structure import Segment
from miscall.intensity.chemistry import sample_clusters

# Fewer placed reads than this share mean a wrong reference, not a spike-in.
_LEAST_PLACED = 0.001
# Reads from a BAM that differ this much from the first calls belong to other clusters.
_MOST_DISAGREEMENT = 0.3
_TOUCHED = 10  # A fault that limits a quality to this has hidden the base.


@dataclass(frozen=True)
class TrainingSet:
    """Clusters of one mate. Every array has a row for each."""

    values: NDArray[Any]
    """[cluster, cycle, channel], repaired. With no channels if the method needs none."""
    bases: Bases
    scores: NDArray[np.uint8]
    ceilings: NDArray[np.uint8]
    user_calls: Bases
    """The calls of --calls, or N."""
    reference: Bases
    sites: NDArray[np.int32]
    labels: Bases
    """The reference's bases where they can be trusted, or with no reference the calls; else N."""
    fair: NDArray[np.bool_]
    """False for the clusters that were added only because they had a place."""

    def __len__(self) -> int:
        return len(self.bases)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def signal(self) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.values.transpose(1, 2, 0), np.float32)

    @property
    def first_calls(self) -> Calls:
        return Calls(self.bases, self.scores, None, self.ceilings)

    def called_by(self, caller: Caller) -> Calls:
        if isinstance(caller, AutoCaller):
            return self.first_calls
        signal = self.signal
        adjusted = caller.for_tile(sample_clusters(signal, sample_size(len(self))))
        return replace(call_clusters(adjusted, signal), ceilings=self.ceilings)

    @property
    def sound_labels(self) -> Bases:
        """The labels of the base calls that no fault touched; only those can teach a method."""
        return np.where(self.ceilings > _TOUCHED, self.labels, np.uint8(N))

    @property
    def placed(self) -> NDArray[np.bool_]:
        return np.asarray((self.reference != N).any(axis=1))


@dataclass
class TrainingSource:
    tiles: TileBuffer
    settings: SurveySettings
    placer: Placer | None = field(default=None, init=False)
    called: dict[tuple[int, int, Segment], CalledTile] = field(default_factory=dict, init=False)
    """By lane, tile and read: the first pass, where it has covered a whole tile."""
    _user_calls: VendorCalls | None = field(default=None, init=False)
    _aligned: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        settings = self.settings
        if settings.calls:
            keys = [(tile.lane, tile.number) for tile in self.tiles.first(settings.tiles)]
            self._user_calls, self._aligned = read_user_calls(
                settings.calls, keys, settings.reference
            )
        if settings.reference and not self._aligned:
            mates = next(self.tiles.first(1)).structure.mates
            self.placer = Placer(settings.reference, min(map(len, mates)))

    def gather(self, mate: Segment, caller: AutoCaller, keep_values: bool) -> TrainingSet:
        """An even sample, and for a spike-in more of the clusters that have a place."""
        settings, parts, seen, useful = self.settings, [], 0, 0
        for part in self._batches(mate, caller, keep_values):
            part.fair[max(settings.clusters - seen, 0) :] = False
            seen += len(part)
            useful += int(part.placed.sum()) if settings.reference else len(part)
            parts.append(part if part.fair.all() else part[part.fair | part.placed])
            if seen >= settings.clusters and useful >= settings.clusters // 2:
                break
        clusters = TrainingSet.join(parts) if parts[1:] else parts[0]
        del parts, part
        self._check(clusters, seen, len(mate))
        if settings.reference:
            labels = Labels(clusters.reference, clusters.sites)
            trusted = labels.trusted(clusters.first_calls, settings.mismatches)
            clusters.labels[:] = np.where(clusters.scores > 0, trusted, np.uint8(N))
        return clusters

    def _batches(
        self, mate: Segment, caller: AutoCaller, keep_values: bool
    ) -> Iterator[TrainingSet]:
        room = self.settings.clusters
        for tile in self.tiles.first(self.settings.tiles):
            adjusted = TileCaller.of(tile, mate, caller, caller)
            given = self._user_calls.of(tile)[:, mate.cycles] if self._user_calls else None
            step = -(-tile.clusters // self.settings.clusters)
            for start in range(step):
                rows = range(start, tile.clusters, step)
                calls = adjusted.call(rows)
                values = np.empty((*calls.bases.shape, 0), np.float32)
                if keep_values:
                    repaired = adjusted.inspection.repair(np.s_[start::step], noisy=True)
                    values = repaired.signal.transpose(2, 0, 1)
                elif step == 1 and room > 0:
                    self.called[tile.lane, tile.number, mate] = CalledTile(calls, adjusted.faults)
                    room -= tile.clusters
                yield self._label(calls, values, None if given is None else given[start::step])
            del tile, adjusted  # The next tile needs their memory.

    def _label(self, calls: Calls, values: NDArray[Any], given: Bases | None) -> TrainingSet:
        unknown = np.full_like(calls.bases, N)
        if self.placer:
            found = Labels.by_placing(calls.bases if given is None else given, self.placer)
        else:
            # A large genome is covered too thinly to find its variants, so sites are unknown.
            bases = given if self._aligned and given is not None else unknown
            found = Labels(bases, np.full(bases.shape, -1, np.int32))
        return TrainingSet(
            values,
            calls.bases,
            calls.scores,
            calls.all_ceilings,
            unknown if given is None or self._aligned else given,
            found.bases,
            found.sites,
            np.where(calls.scores > 0, calls.bases if given is None else given, np.uint8(N)),
            np.ones(len(unknown), bool),
        )

    def _check(self, clusters: TrainingSet, seen: int, cycles: int) -> None:
        reference = self.settings.reference
        if self._user_calls:
            theirs = clusters.reference if self._aligned else clusters.user_calls
            known = theirs != N
            if not known.any():
                raise DataError(
                    f"no read in --calls matches a cluster of the first {self.settings.tiles} "
                    f"tiles by lane, tile, x and y, or by order, and has {cycles} bases"
                )
            if (differing := (theirs != clusters.bases)[known].mean()) > _MOST_DISAGREEMENT:
                raise DataError(
                    f"{differing:.0%} of the bases of --calls differ from the intensities; are "
                    "they from this run, and aligned to this reference?"
                )
        if reference and self.placer and clusters.placed.sum() <= _LEAST_PLACED * seen:
            if self.placer.most_mismatches(cycles) < 0:
                raise DataError(f"reads of {cycles} bases are too short to place; leave out -r")
            raise DataError(
                f"only {clusters.placed.sum():,} of {seen:,} reads have a place on "
                f"{reference.name}; give the genome that was sequenced (and for mates "
                "--read-structure), or leave out -r"
            )
