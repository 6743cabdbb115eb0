"""Correct whole tiles, each with parameters estimated from that tile."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from miscall.formats.illumina.structure import ReadStructure, Segment
from miscall.formats.illumina.tile import Tile
from miscall.intensity import fitting, guesses, optics, rolexa
from miscall.intensity.chemistry import Chemistry, chunks, fill_with_mean, measured, sample_clusters
from miscall.intensity.crosstalk import dye_matrix
from miscall.intensity.faults import Fault
from miscall.intensity.inspection import Inspection
from miscall.intensity.phasing import Rates, Signal, across_cycles, sharpen_matrices
from miscall.threads import side_by_side

_FEWEST_BASES_FOR_DYES = 40  # ten for each dye
_MEASURED = 255
_SHOWN_CLUSTERS = 2000  # more points would hide each other
_REPAIR_CHUNKS = 3  # repairs make many small NumPy calls, so they take more clusters at a time


@dataclass(frozen=True)
class Recipe:
    """The model, and which of its corrections to apply. Rolexa has only the first three."""

    model: Literal["full", "rolexa"] = "full"
    crosstalk: bool = True
    dephasing: bool = True
    position: bool = True
    prephasing: bool = True
    accumulation: bool = True
    decay: bool = True
    repair: bool = True

    @property
    def repairs(self) -> bool:
        return self.repair and self.model == "full"


@dataclass(frozen=True)
class Brightness:
    """The mean of the brightest channel in a grid over the tile."""

    before: NDArray[np.float64]
    after: NDArray[np.float64]


@dataclass(frozen=True)
class TileFit:
    """What was estimated for one tile."""

    lane: int
    tile: int
    clusters: int
    structure: ReadStructure
    reads: list[Chemistry | None]
    """For each read of the structure; None where there were too few clusters."""
    brightness: Brightness | None
    skipped: list[str]
    faults: list[Fault]
    wrong_share: float | None
    """Of the mates' base calls, roughly."""


@dataclass(frozen=True)
class ClusterSample:
    """Some clusters of one tile, for plots."""

    name: str
    before: Signal
    after: Signal


def shown_clusters(tile: Tile) -> Signal:
    return tile.values[:, :, :: max(1, tile.clusters // _SHOWN_CLUSTERS)].astype(np.float32)


def correct_tile(tile: Tile, recipe: Recipe, in_place: bool = False) -> tuple[Tile, TileFit]:
    """Unmeasured cycles stay four zeros. `in_place` spares memory, and spoils the raw tile."""
    tile = replace(tile, values=tile.values.astype(np.float32, copy=not in_place))
    values = tile.values
    surface = None
    skipped: list[str] = []
    if tile.has_positions and tile.clusters >= optics.FEWEST_CLUSTERS:
        surface = optics.TileSurface(tile.xy)
    elif recipe.position:
        need = f"fewer than {optics.FEWEST_CLUSTERS:,} clusters"
        skipped.append(f"position: {need if tile.has_positions else 'no cluster positions'}")
    before = surface.brightness(values) if surface else None
    # For each base: not measured, or the quality of a guess, or else measured.
    states = np.empty((len(values), tile.clusters), np.uint8)
    for state, cycle in zip(states, values, strict=True):
        state[:] = np.where(cycle.any(axis=0), _MEASURED, 0)
    reads, faults, doubts = [], [], []
    for read in tile.structure.segments:
        chemistry, found, wrong = _correct_read(tile, read, recipe, states[read.cycles], skipped)
        reads.append(chemistry)
        faults += found
        doubts += [] if read.is_index else wrong
    if surface and recipe.position:
        level = optics.divide_by_surface if recipe.model == "full" else optics.subtract_surface
        level(values, states == _MEASURED, surface)
    for cycle in np.flatnonzero(states.min(axis=1) < _MEASURED):
        one, state = values[cycle : cycle + 1], states[cycle]
        np.copyto(one, guesses.as_guesses(one, state[None]) * (state > 0), where=state < _MEASURED)
    brightness = None
    if surface and before is not None:
        brightness = Brightness(before, surface.brightness(values))
    about = tile.lane, tile.number, tile.clusters, tile.structure
    wrong_share = float(np.mean(doubts)) if doubts else None
    return tile, TileFit(*about, reads, brightness, sorted(set(skipped)), faults, wrong_share)


def correct_tiles(
    tiles: Iterable[Tile], recipe: Recipe, threads: int = 1
) -> Iterator[tuple[Tile, Tile, TileFit]]:
    """Each raw tile with its correction, in order."""
    return side_by_side(lambda tile: (tile, *correct_tile(tile, recipe)), tiles, threads)


def _correct_read(
    tile: Tile, read: Segment, recipe: Recipe, states: NDArray[np.uint8], skipped: list[str]
) -> tuple[Chemistry | None, list[Fault], list[float]]:
    """Correct one read's cycles in place, and note the qualities of the bases that are guessed."""
    signal = tile.values[read.cycles]
    sample = sample_clusters(signal, fitting.FIT_CLUSTERS)
    if recipe.dephasing and not fitting.shows_rates(sample):
        skipped.append(
            f"dephasing: fewer than {fitting.FEWEST_BASES_FOR_RATES} measured bases or "
            f"{fitting.FEWEST_CYCLES_FOR_RATES} cycles in a read"
        )
    if measured(sample).sum() < _FEWEST_BASES_FOR_DYES:
        skipped.append(f"cross-talk: fewer than {_FEWEST_BASES_FOR_DYES} measured bases in a read")
        return None, [], []
    fitted = fitting.fit_chemistry(sample)
    inspection = Inspection.of(tile, read, fitted)
    wrong_by_cycle = inspection.wrong_by_cycle()
    if recipe.model == "rolexa":
        fitted = _fit_rolexa(sample, recipe)
        shown = np.broadcast_to(np.eye(4), fitted.dyes.shape)
    else:
        if recipe.repairs and inspection.faults:
            fitted = fitting.refine(fitted, inspection.sample(fitting.FIT_CLUSTERS))
        shown = _dyes_to_show(fitted, recipe)
    rates = _rates_to_undo(fitted.rates, recipe)
    sharpen = sharpen_matrices(len(signal), rates)
    background = fitted.background[:, :, None].astype(np.float32)
    for chunk in chunks(signal.shape[2], len(signal), _REPAIR_CHUNKS):
        part = signal[:, :, chunk]
        if recipe.repairs:
            repaired = inspection.repair(chunk, decide=False)
            part = repaired.signal
            if (ceilings := repaired.ceilings) is not None:
                doubtful = (ceilings < guesses.SURE) & np.logical_not(repaired.readable)
                np.minimum(states[:, chunk], ceilings, out=states[:, chunk], where=doubtful)
        unmixed = fill_with_mean(fitted.unmix @ (part - background), measured(part))
        signal[:, :, chunk] = shown.astype(np.float32) @ across_cycles(sharpen, unmixed)
    if not recipe.crosstalk:
        signal += background
    return fitted, inspection.faults, wrong_by_cycle


def _fit_rolexa(sample: Signal, recipe: Recipe) -> Chemistry:
    cycles = len(sample)
    angles = rolexa.fit_angles(sample) if recipe.crosstalk else np.tile([0, np.pi / 2], (cycles, 2))
    fitted = Chemistry(dye_matrix(angles), np.zeros((cycles, 4)), Rates())
    if recipe.dephasing and fitting.shows_rates(sample):
        return replace(fitted, rates=rolexa.fit_dephasing(fitted.correct(sample)))
    return fitted


def _dyes_to_show(fitted: Chemistry, recipe: Recipe) -> NDArray[np.float64]:
    """What a clean base looks like in the output: the effects that stay, at the input's scale."""
    strength = np.maximum(fitted.strength, 1e-9)[:, None, None]
    dyes = np.eye(4) if recipe.crosstalk else fitted.dyes / strength
    return dyes * (np.full_like(strength, np.median(strength[:5])) if recipe.decay else strength)


def _rates_to_undo(rates: Rates, recipe: Recipe) -> Rates:
    return Rates(
        rates.phasing * recipe.dephasing,
        rates.prephasing * (recipe.dephasing and recipe.prephasing),
        rates.accumulation * recipe.accumulation,
        rates.accumulation_drift,
    )
