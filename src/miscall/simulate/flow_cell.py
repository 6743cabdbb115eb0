"""Where each molecule lies on the flow cell, its name, and the errors of bad places and cycles."""

from dataclasses import dataclass

import numpy as np

from miscall.simulate.genome import Bases, Integers, other_bases
from miscall.simulate.library import Layout
from miscall.simulate.settings import ReadSettings

_COORDINATES = 90_000  # x and y have five digits each


@dataclass(frozen=True)
class Clusters:
    """For each molecule: its number in the run, its lane and its tile."""

    number: Integers
    lane: Integers
    tile: Integers

    def names(self, illumina: bool) -> Bases:
        """A row of letters for each, all of one length."""
        if not illumina:
            return _digits(self.number, 10)
        x, y = np.add(np.divmod(self.number, _COORDINATES), 10_000)
        colon = np.full((len(x), 1), ord(":"), np.uint8)
        parts = [np.tile(np.frombuffer(b"SIM:1:FLOWCELL", np.uint8), (len(x), 1))]
        for numbers, width in ((self.lane, 1), (self.tile, 4), (x, 5), (y, 5)):
            parts += colon, _digits(numbers, width)
        return np.hstack(parts)


def _digits(numbers: Integers, width: int) -> Bases:
    return np.asarray(numbers[:, None] // 10 ** np.arange(width)[::-1] % 10 + ord("0"), np.uint8)


def place_clusters(numbers: Integers, settings: ReadSettings, rng: np.random.Generator) -> Clusters:
    lane = rng.integers(1, settings.lanes + 1, len(numbers))
    return Clusters(numbers, lane, rng.choice(settings.tile_numbers or [0], len(numbers)))


def add_faults(
    bases: Bases,
    layout: Layout,
    clusters: Clusters,
    settings: ReadSettings,
    rng: np.random.Generator,
) -> None:
    """Extra errors, of which the stated qualities know nothing."""
    lane, tile = clusters.lane[layout.molecule], clusters.tile[layout.molecule]
    rate = (lane == settings.bad_lane) * settings.bad_lane_rate
    if settings.bad_tile:
        rate += ((lane == settings.bad_tile[0]) & (tile == settings.bad_tile[1])) * (
            settings.bad_tile_rate
        )
    reads = np.flatnonzero(rate)
    row, cycle = np.nonzero(rng.random((len(reads), layout.cycles), np.float32) < rate[reads, None])
    bases[reads[row], cycle] = other_bases(bases[reads[row], cycle], rng)
    if settings.bad_cycle:
        mate, number = settings.bad_cycle
        calls = bases.reshape(layout.mates, -1, layout.cycles)[mate - 1, :, number - 1]
        errs = rng.random(len(calls)) < settings.bad_cycle_rate
        calls[errs] = other_bases(calls[errs], rng)
