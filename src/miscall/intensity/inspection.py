"""Inspect one read of a tile for faults, and repair its intensities as far as they allow."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.formats.illumina.structure import Segment
from miscall.formats.illumina.tile import Tile
from miscall.intensity import channels as channel_fit
from miscall.intensity import patches
from miscall.intensity.channels import Channels
from miscall.intensity.chemistry import Chemistry, evenly_spaced, measured, sample_clusters
from miscall.intensity.dropouts import Dropouts, check_light
from miscall.intensity.faults import Fault, name_faults, off_colour_cycles, unclear_cycles
from miscall.intensity.fitting import overconfidence
from miscall.intensity.gaps import fill_gaps
from miscall.intensity.guesses import is_guess
from miscall.intensity.optics import grid_cells
from miscall.intensity.phasing import Signal, brightest, one_hot

# The chance of a wrong base call. A dark cluster's is a guess, odd light often still shows the
# base, and an unclear cycle may have swapped two dyes.
_DARK_DOUBT, _ODD_DOUBT, _UNCLEAR_DOUBT = 0.75, 0.3, 0.5
# A fit underrates the noise of a cycle that is mostly noise, so no call there may pass Q15.
_NOISY_DOUBT, _WEAK_GAIN = 0.03, 0.42
_FEWEST_CELLS_ON_A_SIDE = 3  # with fewer, the median cell may itself be odd
_INSIST = 1e6  # scales a guessed base's light, so that filling its gap keeps that base


@dataclass(frozen=True)
class Repaired:
    signal: Signal
    doubt: NDArray[np.float32] | None
    """[cycle, cluster]: the chance that a fault makes the base call wrong, however it looks."""
    readable: NDArray[np.bool_] | bool = False
    """Where the light still shows the base, and only noise or a neighbouring gap adds doubt."""

    @property
    def ceilings(self) -> NDArray[np.uint8] | None:
        """The doubt as Phred qualities, of at least 2."""
        if self.doubt is None:
            return None
        return np.asarray((-10 * np.log10(self.doubt + np.float32(1e-7))).clip(2), np.uint8)


@dataclass(frozen=True)
class Inspection:
    values: NDArray[Any]
    chemistry: Chemistry
    channels: Channels
    dropouts: dict[int, Dropouts]
    doubt: NDArray[np.float32]
    """[cycle]: what holds for all clusters."""
    odd_colours: dict[int, NDArray[np.bool_]]
    """For the cycles that have such patches, the clusters in them."""
    faults: list[Fault]

    @classmethod
    def of(cls, tile: Tile, read: Segment, chemistry: Chemistry) -> Self:
        values = tile.values[read.cycles]
        sample = sample_clusters(values, channel_fit.CLUSTERS)
        if not sample.shape[2]:
            sample = values[:, :, :1].astype(np.float32)
        channels = channel_fit.follow_channels(chemistry, sample)
        light = check_light(values, tile.xy if tile.has_positions else None, chemistry, channels)
        unclear = unclear_cycles(chemistry, channels, tile.clusters)
        if not channels.diverse.any():
            unclear |= off_colour_cycles(chemistry, sample)
        if (blind := channel_fit.blind_channel(chemistry, sample)) is not None:
            channels.dead[:, blind] = unclear[:] = True
        doubt = (_UNCLEAR_DOUBT * unclear).astype(np.float32)
        so_far = cls(values, chemistry, channels, light.dropouts, doubt, {}, [])
        odd_colours = so_far._odd_colours(tile.xy) if tile.has_positions else {}
        faults = name_faults(tile, read, chemistry, channels, light, unclear, odd_colours)
        for fault in faults:
            if fault.kind == "noisy" or ((fault.factor or 1) < _WEAK_GAIN and fault.channels[1:]):
                first, last = fault.first_cycle - read.start, fault.last_cycle - read.start
                doubt[first - 1 : last] = _NOISY_DOUBT
        doubt[unclear] = _UNCLEAR_DOUBT
        return replace(so_far, odd_colours=odd_colours, faults=faults)

    def _odd_colours(self, xy: NDArray[np.int32]) -> dict[int, NDArray[np.bool_]]:
        side = patches.grid_side(len(xy))
        if side < _FEWEST_CELLS_ON_A_SIDE:
            return {}
        cells, rows = grid_cells(xy, side), slice(0, None, -(-len(xy) // patches.CLUSTERS))
        repaired = self.repair(rows)
        sound = (
            measured(repaired.signal) if repaired.doubt is None else repaired.doubt < _NOISY_DOUBT
        )
        odd = patches.odd_cells(self.chemistry.correct(repaired.signal), sound, cells[rows], side)
        return {cycle: odd[cycle][cells] for cycle in np.flatnonzero(odd.any(axis=1)).tolist()}

    def repair(
        self, rows: slice | NDArray[np.intp], decide: bool = True, noisy: bool = False
    ) -> Repaired:
        """Some clusters with level channels and no gaps. See `fill_gaps` for the options."""
        signal = self.values[:, :, rows].astype(np.float32, order="C")
        guessed = is_guess(signal)
        usable = measured(signal) & ~guessed
        guesses = signal.transpose(0, 2, 1)[guessed]
        signal = self.channels.levelled(signal, self.chemistry)
        in_doubt = self.dropouts or self.odd_colours or self.doubt.any() or self.channels.dead.any()
        if usable.all() and not in_doubt:
            return Repaired(signal, None)
        doubt = np.where(usable, self.doubt[:, None], np.float32(_DARK_DOUBT))
        for cycle, dropouts in self.dropouts.items():
            dark, odd = (part[rows].astype(np.float32) for part in (dropouts.dark, dropouts.odd))
            doubt[cycle] = np.maximum(doubt[cycle], _DARK_DOUBT * dark + _ODD_DOUBT * odd)
            usable[cycle] &= dark + odd < 0.5
        for cycle, hit in self.odd_colours.items():
            doubt[cycle] = np.maximum(doubt[cycle], _ODD_DOUBT * hit[rows])
        known = usable[:, None] & ~self.channels.dead[:, :, None]
        gappy = np.flatnonzero(~known.all(axis=(0, 1)) & known.any(axis=(0, 1)))
        insist = np.where(known.any(axis=(0, 1)), _INSIST, 1)[guessed.nonzero()[1], None]
        signal.transpose(0, 2, 1)[guessed] = guesses.clip(0) * insist
        doubt[~known.any(axis=1) & (doubt < _ODD_DOUBT / 2)] = _DARK_DOUBT
        readable = known.all(axis=1) & (doubt <= _NOISY_DOUBT + 1e-6)
        if len(gappy):
            part, rng = signal.take(gappy, axis=2), np.random.default_rng(0) if noisy else None
            more = fill_gaps(self.chemistry, part, known.take(gappy, axis=2), decide, rng)
            signal[:, :, gappy], doubt[:, gappy] = part, np.maximum(doubt[:, gappy], more)
        doubt[guessed] = 10 ** ((guesses.max(axis=1).clip(0) + 0.5) / -10)
        return Repaired(signal, doubt, readable)

    def wrong_by_cycle(self) -> list[float]:
        """The share of wrong base calls that the noise and the faults lead one to expect."""
        clusters = self.values.shape[2]
        repaired = self.repair(np.s_[:: max(1, clusters // channel_fit.CLUSTERS)], noisy=True)
        light = self.chemistry.correct(repaired.signal)
        brightness = np.maximum((4 * light.max(axis=1) - light.sum(axis=1)).mean(axis=0) / 3, 1e-6)
        squares = (light - brightness * one_hot(brightest(light))).var(axis=1, ddof=1) + 1e-9
        variance = squares.mean(axis=0) * (squares / squares.mean(axis=0)).mean(axis=1)[:, None]
        sharpness = brightness / (variance * overconfidence(clusters))
        odds = np.exp((light - light.max(axis=1, keepdims=True)) * sharpness[:, None])
        doubt = 0 if repaired.doubt is None else repaired.doubt
        return list(np.maximum(1 - 1 / odds.sum(axis=1), doubt).mean(axis=1).tolist())

    def sample(self, most: int) -> Signal:
        """Evenly spaced clusters to learn from, as if the tile had had no faults."""
        signal = self.repair(evenly_spaced(self.values.shape[2], most), noisy=True).signal
        return signal.compress(signal.any(axis=(0, 1)), axis=2)
