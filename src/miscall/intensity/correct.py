"""Correct whole tiles, each with parameters estimated from that tile."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile
from miscall.intensity import fitting, optics, rolexa
from miscall.intensity.chemistry import Chemistry, chunks, fill_gaps, measured, sample_clusters
from miscall.intensity.crosstalk import dye_matrix
from miscall.intensity.phasing import Rates, Signal, across_cycles, sharpen_matrices

_FEWEST_BASES_FOR_DYES = 40  # ten for each dye
_SHOWN_CLUSTERS = 3000  # more points would hide each other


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


@dataclass(frozen=True)
class ClusterSample:
    """Some clusters of one tile, for plots."""

    name: str
    before: Signal
    after: Signal

    @classmethod
    def of(cls, raw: Tile, corrected: Tile) -> "ClusterSample":
        some = np.s_[:, :, :: max(1, raw.clusters // _SHOWN_CLUSTERS)]
        return cls(raw.name, raw.values[some].astype(np.float32), corrected.values[some].copy())


def correct_tile(tile: Tile, recipe: Recipe) -> tuple[Tile, TileFit]:
    """Unmeasured cycles stay four zeros."""
    values = tile.values.astype(np.float32)
    seen = measured(tile.values)
    skipped: list[str] = []
    reads = [
        _correct_read(values[read.cycles], recipe, skipped) for read in tile.structure.segments
    ]
    brightness = None
    if tile.has_positions and tile.clusters >= optics.FEWEST_CLUSTERS:
        surface = optics.TileSurface(tile.xy)
        if recipe.position:
            level = optics.divide_by_surface if recipe.model == "full" else optics.subtract_surface
            level(values, seen, surface)
        brightness = Brightness(*(surface.brightness(v, seen) for v in (tile.values, values)))
    elif recipe.position:
        need = f"fewer than {optics.FEWEST_CLUSTERS:,} clusters"
        skipped.append(f"position: {need if tile.has_positions else 'no cluster positions'}")
    values *= seen[:, None, :]
    fit = TileFit(
        tile.lane,
        tile.number,
        tile.clusters,
        tile.structure,
        reads,
        brightness,
        sorted(set(skipped)),
    )
    return replace(tile, values=values), fit


def correct_tiles(
    tiles: Iterable[Tile], recipe: Recipe, threads: int = 1
) -> Iterator[tuple[Tile, Tile, TileFit]]:
    """Each raw tile with its correction, in order, with a tile in work for each thread."""
    if threads == 1:
        yield from ((tile, *correct_tile(tile, recipe)) for tile in tiles)
        return
    pending: deque[tuple[Tile, Future[tuple[Tile, TileFit]]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for tile in tiles:
            pending.append((tile, pool.submit(correct_tile, tile, recipe)))
            if len(pending) == threads:
                raw, work = pending.popleft()
                yield raw, *work.result()
        yield from ((raw, *work.result()) for raw, work in pending)


def _correct_read(signal: Signal, recipe: Recipe, skipped: list[str]) -> Chemistry | None:
    """Correct one read's cycles in place."""
    sample = sample_clusters(signal, fitting.FIT_CLUSTERS)
    if recipe.dephasing and not fitting.shows_rates(sample):
        skipped.append(
            f"dephasing: fewer than {fitting.FEWEST_BASES_FOR_RATES} measured bases or "
            f"{fitting.FEWEST_CYCLES_FOR_RATES} cycles in a read"
        )
    if measured(sample).sum() < _FEWEST_BASES_FOR_DYES:
        skipped.append(f"cross-talk: fewer than {_FEWEST_BASES_FOR_DYES} measured bases in a read")
        return None
    if recipe.model == "rolexa":
        fitted = _fit_rolexa(sample, recipe)
        shown = np.broadcast_to(np.eye(4), fitted.dyes.shape)
    else:
        fitted = fitting.fit_chemistry(sample)
        shown = _dyes_to_show(fitted, recipe)
    rates = _rates_to_undo(fitted.rates, recipe)
    sharpen = sharpen_matrices(len(signal), rates)
    background = fitted.background[:, :, None].astype(np.float32)
    for chunk in chunks(signal.shape[2], len(signal)):
        part = signal[:, :, chunk]
        unmixed = fill_gaps(fitted.unmix @ (part - background), measured(part))
        part[:] = shown.astype(np.float32) @ across_cycles(sharpen, unmixed)
    if not recipe.crosstalk:
        signal += background
    return fitted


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
