"""Name a tile's faults by cycle, channel and place."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import Segment
from miscall.formats.illumina.tile import Tile
from miscall.intensity.channels import STEADY_CYCLES, Channels, running_median
from miscall.intensity.chemistry import Chemistry, measured
from miscall.intensity.crosstalk import dye_angles
from miscall.intensity.dropouts import LightCheck
from miscall.intensity.guesses import is_guess
from miscall.intensity.phasing import Signal, brightest

_JUMP = 0.25  # in log gain; a sound run's first cycle can be a fifth dimmer than the second
_COMMON, _FEWEST = 0.2, 30  # the share and the number of clusters that show a base's colour
_TURN = 0.09  # radians; a channel at half its gain turns the partner's dye by more
_QUIET = 0.08  # Noise of less than this share of the light is harmless, however it changes.
_NOISY = 1.7  # times the usual noise; late cycles get noisier, but slowly
# Scattered dropouts are named from this share on, since real tiles have some in every cycle.
_MANY = 0.02
_FEWEST_IN_PATCH = 10  # fewer can lie together by chance
_PATCH = 0.5  # of the tile's area, at most

Details = dict[str, Any]
Kind = Literal[
    "dark", "odd light", "dead channel", "gain jump", "noisy", "unclear", "odd colours", "guessed"
]


@dataclass(frozen=True)
class Fault:
    lane: int
    tile: int
    kind: Kind
    first_cycle: int
    """Counted from 1, over all reads of the run."""
    last_cycle: int
    channels: str = BASES
    factor: float | None = None
    """For a gain or for noise: how many times the usual."""
    share: float = 1.0
    """Of the tile's clusters."""
    x: tuple[int, int] | None = None
    """Where a patch lies, as in the read names; None if the clusters are all over the tile."""
    y: tuple[int, int] | None = None


def _least_jump(clusters: int) -> float:
    """With few clusters the gains vary by chance."""
    return max(_JUMP, 0.8 * _JUMP + 15 / clusters)


def unclear_cycles(chemistry: Chemistry, channels: Channels, clusters: int) -> NDArray[np.bool_]:
    """Cycles that changed in a way that may have swapped two dyes.

    Either a dye has turned, or bases are lacking to tell the gains; a dim A can then pass for a C.
    """
    level = np.log(np.maximum(chemistry.strength * channels.gain.mean(axis=1), 1e-9))
    level += np.log1p(-np.clip(chemistry.decay, 0, 0.1)) * -np.arange(len(level))
    jumps = np.abs(level - running_median(level)) > _least_jump(clusters)
    angles = dye_angles(chemistry.dyes).T
    turns = np.abs([angle - running_median(angle) for angle in angles]).max(axis=0)
    changed = channels.misfit | (turns > 0.8 * _least_jump(clusters)) | jumps & ~channels.diverse
    return np.asarray(changed & ~channels.dead.all(axis=1))


def off_colour_cycles(chemistry: Chemistry, signal: Signal) -> NDArray[np.bool_]:
    """Cycles after a sudden step in the colour of the clusters that are called as one base.

    In an amplicon only this shows a gain that stays changed, since the fit bends to follow it.
    """
    corrected, seen = chemistry.correct(signal), measured(signal)
    light, calls = chemistry.dyes @ corrected, brightest(corrected)
    # In a noisy cycle, wrong calls shift the colours. The noise is what the other dyes show.
    ranked = np.sort(corrected, axis=1)
    noise = np.median((ranked[:, 2] - ranked[:, 0]) / ranked[:, 3].clip(1e-6), axis=1)
    off = np.zeros(len(signal), bool)
    for base in range(4):
        angles = np.arctan2(light[:, base | 1], light[:, base & 2])
        called = seen & (calls == base)
        common = called.sum(axis=1) > max(_COMMON * signal.shape[2], _FEWEST)
        cycles = np.flatnonzero(common)
        colours = [np.median(angles[cycle, called[cycle]]) for cycle in cycles]
        least = np.maximum(_TURN, running_median(noise)[cycles[1:]] / 2)
        if len(steps := np.flatnonzero(np.abs(np.diff(colours)) > least)):
            first = steps[0]
            last = np.flatnonzero(np.abs(np.subtract(colours, colours[first])) > _TURN)[-1]
            if last + STEADY_CYCLES < len(cycles):
                off[cycles[first + 1] : cycles[last] + 1] = True
            else:  # The step may have come a cycle earlier, hidden by a change in another colour.
                off[cycles[first] :] = True
    return off


def name_faults(
    tile: Tile,
    read: Segment,
    chemistry: Chemistry,
    channels: Channels,
    light: LightCheck,
    unclear: NDArray[np.bool_],
    odd_colours: dict[int, NDArray[np.bool_]],
) -> list[Fault]:
    def fault(kind: Kind, cycles: range, **details: Any) -> Fault:
        first, last = read.start + cycles.start + 1, read.start + cycles.stop
        return Fault(tile.lane, tile.number, kind, first, last, **details)

    found = [fault("unclear", cycles) for cycles in _runs(unclear & ~channels.dead.any(axis=1))]
    for channel, dead in zip(BASES, channels.dead.T, strict=True):
        found += [fault("dead channel", cycles, channels=channel) for cycles in _runs(dead)]
    levels = np.linalg.norm(chemistry.dyes, axis=2) * channels.gain
    for index, channel in enumerate(BASES):
        usable = ~channels.dead[:, index] & ~unclear & channels.diverse
        change = _lasting_changes(levels[:, index], usable, _least_jump(tile.clusters))
        for cycles in (*_runs(change > 0), *_runs(change < 0)):
            factor = float(np.exp(np.median(change[cycles])))
            if _shows_step(channels.spread[:, index], cycles, factor):
                found.append(fault("gain jump", cycles, channels=channel, factor=factor))
    for kind in ("dark", "odd light"):
        found += [fault(kind, cycles, **where) for cycles, where in _dropouts(tile, light, kind)]
    spoilt = _patches({cycle: _place(tile, hit) for cycle, hit in odd_colours.items()})
    found += [fault("odd colours", cycles, **where) for cycles, where in spoilt]
    named = {cycle for f in found for cycle in range(f.first_cycle - 1, f.last_cycle)}
    found += [fault("guessed", cycles, **where) for cycles, where in _guessed(tile, read)]
    least = np.log(_NOISY + 10 / np.sqrt(tile.clusters))
    noise = _lasting_changes(light.noise.clip(_QUIET), ~np.isnan(light.noise), least)
    noise[[cycle - read.start for cycle in named]] = 0
    if noise.any():  # A step up from a cycle that was quiet by chance is no fault.
        noise *= light.noise > np.exp(least) * np.nanquantile(light.noise, 0.25)
    for cycles in _runs(noise > 0):
        found.append(fault("noisy", cycles, factor=float(np.exp(noise[cycles].max()))))
    return sorted(_join_channels(found), key=lambda fault: fault.first_cycle)


def _runs(marked: NDArray[np.bool_]) -> list[range]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(map(range, edges[::2], edges[1::2]))


def _shows_step(raw: NDArray[np.float32], cycles: range, factor: float) -> bool:
    """Whether the raw light makes at least half of that step, at either end of the cycles."""
    level = np.log(np.maximum(raw, 1e-9)) / np.log(factor)
    edges = (cycles[0], cycles[0] - 1), (cycles[-1], cycles[-1] + 1)
    return any(0 <= out < len(raw) and level[at] - level[out] > 0.5 for at, out in edges)


def _lasting_changes(
    level: NDArray[Any], usable: NDArray[np.bool_], least: float
) -> NDArray[np.float64]:
    """The log of each cycle's level against the first steady one, after a sudden step."""
    cycles, every = np.flatnonzero(usable), np.arange(len(level))
    if len(cycles) < 2:
        return np.zeros(len(level))
    steps = np.diff(np.log(np.maximum(level[cycles], 1e-9)))
    steps -= np.clip(np.median(steps), -0.05, 0.05) * np.diff(cycles)
    sudden = np.append(0, np.cumsum(steps * (np.abs(steps) > least)))
    usual = next(
        (at for at, run in groupby(sudden) if len(list(run)) >= STEADY_CYCLES), np.median(sudden)
    )
    actual = np.append(0, np.cumsum(steps))
    actual -= actual[np.abs(sudden - usual).argmin()]
    change = (sudden - usual) * (np.abs(sudden - usual) > least) * (np.abs(actual) > least)
    # A change lasts through the cycles that can't show it.
    is_changed = np.interp(every, cycles, change != 0) == 1
    return np.asarray(np.interp(every, cycles, change) * is_changed)


def _dropouts(tile: Tile, light: LightCheck, kind: Kind) -> Iterator[tuple[range, Details]]:
    hit = {
        cycle: found.dark if kind == "dark" else found.odd
        for cycle, found in light.dropouts.items()
    }
    return _patches({cycle: _place(tile, chances) for cycle, chances in hit.items()})


def _guessed(tile: Tile, read: Segment) -> Iterator[tuple[range, Details]]:
    by_cycle = {}
    for cycle, values in enumerate(tile.values[read.cycles]):
        if (guessed := is_guess(values[None])[0]).any():
            by_cycle[cycle] = _place(tile, guessed)
    return _patches(by_cycle)


def _patches(by_cycle: dict[int, Details]) -> Iterator[tuple[range, Details]]:
    """Runs of cycles with a patch or many scattered clusters, and the worst cycle's details."""
    named = [cycle for cycle, where in by_cycle.items() if "x" in where or where["share"] >= _MANY]
    for cycles in _runs(np.bincount(np.array(named, np.intp)) > 0):
        yield cycles, max((by_cycle[cycle] for cycle in cycles), key=lambda where: where["share"])


def _place(tile: Tile, chances: NDArray[Any]) -> Details:
    share, hit = {"share": float(chances.mean(dtype=np.float64))}, chances > 0.9
    if not tile.has_positions or hit.sum() < _FEWEST_IN_PATCH:
        return share
    some, everywhere = tile.xy[hit], tile.xy[:: max(1, tile.clusters // 2000)]
    widths = [np.diff(np.quantile(xy, [0.1, 0.9], axis=0), axis=0) for xy in (some, everywhere)]
    if widths[0].prod() > _PATCH * widths[1].prod():
        return share
    x, y = np.quantile(some, [0.01, 0.99], axis=0).T.round().astype(int).tolist()
    return {**share, "x": tuple(x), "y": tuple(y)}


def _join_channels(faults: list[Fault]) -> Iterator[Fault]:
    alike = defaultdict(list)
    for fault in faults:
        is_rise = (fault.factor or 0) > 1
        alike[fault.kind, fault.first_cycle, fault.last_cycle, is_rise].append(fault)
    for first, *rest in alike.values():
        factors = [fault.factor for fault in (first, *rest) if fault.factor]
        channels = first.channels + "".join(fault.channels for fault in rest)
        yield replace(first, channels=channels, factor=float(np.mean(factors)) if factors else None)
