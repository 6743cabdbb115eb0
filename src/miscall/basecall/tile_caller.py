"""Call one read of one tile: repair its faults, adjust the caller, and limit the qualities."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import quality
from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Caller, Calls
from miscall.formats.illumina.structure import Segment
from miscall.formats.illumina.tile import Tile
from miscall.intensity.chemistry import chunks, measured
from miscall.intensity.faults import Fault
from miscall.intensity.guesses import is_guess
from miscall.intensity.inspection import Inspection, Repaired
from miscall.intensity.phasing import Signal, brightest

_TILE_SAMPLE = (600, 2000)  # enough for a cycle's dyes and noise; more only cost time
_REPAIR_CHUNKS = 4  # repairs make many small NumPy calls, so they take more clusters at a time

Mapper = Callable[..., Iterator[Any]]
"""`map`, or a thread pool's."""


def sample_size(clusters: int) -> int:
    """The clusters that adjust a caller to a tile: a twentieth of them, within limits."""
    return int(np.clip(clusters // 20, *_TILE_SAMPLE))


@dataclass(frozen=True)
class TileCaller:
    inspection: Inspection
    caller: Caller
    second_opinion: AutoCaller | None
    """For the faulty cycles, if the method has no model of this tile's noise."""
    faulty: NDArray[np.bool_]
    """[cycle]"""

    @classmethod
    def of(cls, tile: Tile, read: Segment, caller: Caller, first_pass: AutoCaller) -> Self:
        inspection = Inspection.of(tile, read, first_pass.chemistry)
        sample = inspection.sample(sample_size(tile.clusters))
        faulty = np.zeros(len(read), bool)
        for fault in inspection.faults:
            # Dephasing carries a cycle's noise into its neighbours.
            first = max(fault.first_cycle - read.start - 2, 0)
            faulty[first : fault.last_cycle - read.start + 1] = True
        needs_opinion = faulty.any() and not isinstance(caller, AutoCaller)
        opinion = first_pass.for_tile(sample) if needs_opinion else None
        return cls(inspection, caller.for_tile(sample), opinion, faulty)

    @property
    def faults(self) -> list[Fault]:
        return self.inspection.faults

    def call(self, rows: range, mapper: Mapper = map) -> Calls:
        """Call some of the tile's clusters."""
        parts = (rows[part] for part in chunks(len(rows), len(self.faulty), _REPAIR_CHUNKS))
        return Calls.join(list(mapper(self._call, (slice(r.start, r.stop, r.step) for r in parts))))

    def _call(self, rows: slice) -> Calls:
        repaired = self.inspection.repair(rows)
        calls = call_clusters(self.caller, repaired.signal)
        if self.second_opinion:
            repaired = self._with_opinion(calls, repaired, self.second_opinion)
        if repaired.doubt is None or (ceilings := repaired.ceilings) is None:
            return calls
        values = self.inspection.values[:, :, rows]
        calls.scores[~measured(values).T] = 0
        if (guessed := is_guess(values).T).any():
            calls.bases[guessed] = brightest(values).T[guessed]
        doubt, chances = repaired.doubt.T, calls.probabilities
        if chances is not None:
            chances = chances + (0.25 - chances) * np.minimum(doubt / 0.75, 1)[:, :, None]
        return replace(calls, ceilings=ceilings.T, probabilities=chances)

    def _with_opinion(self, calls: Calls, repaired: Repaired, caller: AutoCaller) -> Repaired:
        better = call_clusters(caller, repaired.signal)
        doubt = quality.expected_errors(calls, better, quality.unchecked_table()).astype(np.float32)
        doubt = doubt.T * self.faulty[:, None]
        doubt = doubt if repaired.doubt is None else np.maximum(doubt, repaired.doubt)
        return replace(repaired, doubt=doubt)


@dataclass(frozen=True)
class CalledTile:
    """Stands in for a TileCaller where training has already called the whole tile."""

    calls: Calls
    faults: list[Fault]

    def call(self, rows: range, mapper: Mapper = map) -> Calls:
        calls, some = self.calls, slice(rows.start, rows.stop, rows.step)
        ceilings = None if calls.ceilings is None else calls.ceilings[some]
        return Calls(calls.bases[some], calls.scores[some], None, ceilings)


def call_clusters(caller: Caller, signal: Signal) -> Calls:
    """Call any number of clusters, a few at a time."""
    parts = chunks(signal.shape[2], len(signal))
    return Calls.join([caller.call(signal[:, :, part]) for part in parts])
