"""Where each molecule lies on the flow cell, its name, and the errors of bad places and cycles."""

from dataclasses import dataclass

import numpy as np

from miscall.formats.bases import BASES
from miscall.simulate.genome import Bases, Integers, other_bases
from miscall.simulate.library import Layout
from miscall.simulate.settings import ReadSettings

_COORDINATES = 90_000  # x and y have five digits each
_UMI_LENGTH = 12


@dataclass(frozen=True)
class Clusters:
    """For each molecule: its number in the run, its lane, its tile and the letters of its UMI."""

    number: Integers
    lane: Integers
    tile: Integers
    umi: Bases

    def names(self, settings: ReadSettings) -> Bases:
        """A row of letters for each, all of one length."""
        if not settings.tiles:
            return _digits(self.number, 10)
        x, y = np.add(np.divmod(self.number, _COORDINATES), 10_000)
        colon = np.full((len(x), 1), ord(":"), np.uint8)
        parts = [np.tile(np.frombuffer(b"SIM:1:FLOWCELL", np.uint8), (len(x), 1))]
        for numbers, width in ((self.lane, 1), (self.tile, 4), (x, 5), (y, 5)):
            parts += colon, _digits(numbers, width)
        if settings.umi == "name":
            parts += colon, self.umi
        return np.hstack(parts)


def _digits(numbers: Integers, width: int) -> Bases:
    return np.asarray(numbers[:, None] // 10 ** np.arange(width)[::-1] % 10 + ord("0"), np.uint8)


def draw_families(
    count: int, first: int, settings: ReadSettings, rng: np.random.Generator
) -> tuple[Integers, Bases]:
    """Each cluster's molecule, and its UMI. For MI that is a number, counted from `first`."""
    if not settings.umi:
        return np.arange(count), np.zeros((count, 0), np.uint8)
    family = np.repeat(np.arange(count), 1 + rng.poisson(settings.family_size - 1, count))
    if settings.umi == "MI":
        return family, _digits(first + family, 10)
    letters = np.frombuffer(BASES.encode(), np.uint8)
    return family, rng.choice(letters, (count, _UMI_LENGTH))[family]


def place_clusters(
    numbers: Integers, umis: Bases, settings: ReadSettings, rng: np.random.Generator
) -> Clusters:
    lane = rng.integers(1, settings.lanes + 1, len(numbers))
    return Clusters(numbers, lane, rng.choice(settings.tile_numbers or [0], len(numbers)), umis)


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
        bad_lane, bad_tile = settings.bad_tile
        rate += ((lane == bad_lane) & (tile == bad_tile)) * settings.bad_tile_rate
    reads = np.flatnonzero(rate)
    row, cycle = np.nonzero(rng.random((len(reads), layout.cycles), np.float32) < rate[reads, None])
    bases[reads[row], cycle] = other_bases(bases[reads[row], cycle], rng)
    if settings.bad_cycle:
        mate, number = settings.bad_cycle
        calls = bases.reshape(layout.mates, -1, layout.cycles)[mate - 1, :, number - 1]
        errs = rng.random(len(calls)) < settings.bad_cycle_rate
        calls[errs] = other_bases(calls[errs], rng)
