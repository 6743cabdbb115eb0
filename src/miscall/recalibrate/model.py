"""A recalibration model, its file, and the flat arrays from which the kernel applies it."""

from dataclasses import asdict, dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES
from miscall.formats.stored import StoredFormat
from miscall.formats.streams import StrPath
from miscall.recalibrate import layout
from miscall.recalibrate.assessment import CONTEXTS, ERROR_RATES, Assessment, Calibration

FORMAT = StoredFormat("miscall recalibration model", 3)

# Flat tables of -10 log10(odds of an error), in tenths. The cycle table may stop early:
# its last cycle then stands for all later ones. So may the tile table, whose other places are 0.
Tables = dict[str, NDArray[np.int16]]

# For a substitution such as "G>T": the share of the original strand's G that became T.
Damage = dict[str, float]
# A change is four times the first base plus the second, so 15 less it is the other strand's.
CHANGES = [f"{old}>{new}" for old in BASES for new in BASES]

_SCORES = np.arange(-100, 900)
_KEEP = -1
_CELLS_PER_CYCLE = layout.SIZES["cycle"] // layout.CYCLES


@dataclass(frozen=True)
class Training:
    """What a model learned from. Counts of calls are estimates from its sample."""

    sample: str
    reads: int
    skipped_reads: dict[str, int]
    calls: dict[str, int]  # by verdict
    held_out: Assessment
    library_error_rate: float | None = None  # assumed, by a model that learned without a reference
    mates_corrected: bool = False


@dataclass(frozen=True)
class Lookup:
    scores: NDArray[np.int16]  # a row for each set of tables, end to end
    starts: list[int]  # of the tables in a row
    phreds: NDArray[np.uint8]  # by row, floor cell, and summed score less `lowest_score`
    lowest_score: int
    seen: NDArray[np.uint8]
    cycles: int
    most_rise: int
    first_cycles: tuple[int, ...]
    spares_gaps: bool
    bad_tiles: NDArray[np.uint32]
    damaged: NDArray[np.uint8]  # a row of `_damaged_qualities` for each kind of library
    # By read group, or None for any other: its rows of scores and of damage; negative for none.
    rows: dict[str | None, tuple[int, int]]


@dataclass(frozen=True)
class Model:
    """Tables that are None keep the qualities. `Model({})` changes nothing."""

    read_groups: dict[str, Tables | None]
    shared: Tables | None = None  # for any other read group, and for FASTQ
    qualities: tuple[int, ...] = ()  # the stated values that it changes; it keeps the others
    cycles: int = 0
    ceiling: int = layout.QUALITIES - 1
    training: Training | None = None
    bad_tiles: tuple[int, ...] = ()  # keys of formats.read_names.Tile, in the order of their places
    damage: dict[str, Damage] = field(default_factory=dict)  # by read group
    most_rise: int = layout.QUALITIES  # of any quality, in Phred
    first_cycles: tuple[int, ...] = (0, 0)  # of each mate, from 0; it keeps the earlier ones
    spares_gaps: bool = True  # whether the calls at a read's indel are never lowered

    @property
    def shared_damage(self) -> Damage:
        """What any other read gets: only the damage that all read groups have."""
        rates = {
            change: min(
                (self.damage.get(g, {}).get(change, 0) for g in self.read_groups), default=0
            )
            for change in CHANGES
        }
        return {change: rate for change, rate in rates.items() if rate}

    def lookup(self) -> Lookup:
        sets = [self.shared, *self.read_groups.values()]
        scores = np.zeros((len(sets), sum(layout.SIZES.values())), np.int16)
        phreds = np.zeros((len(sets), layout.FLOOR_CELLS, len(_SCORES)), np.uint8)
        for row, tables in enumerate(sets):
            if tables:
                full = {**tables, "cycle": _all_cycles(tables["cycle"])}
                full["tile"] = np.pad(full["tile"], (0, layout.SIZES["tile"] - len(full["tile"])))
                scores[row] = np.concatenate([full[name] for name in layout.TABLES])
                odds = _odds(_SCORES) + _odds(tables[layout.FLOOR])[:, None]
                phreds[row] = layout.quality_of_odds(odds).clip(max=self.ceiling)
        damage = [self.shared_damage, *(self.damage.get(name, {}) for name in self.read_groups)]
        libraries = [each for row, each in enumerate(damage) if each not in damage[:row]]
        rows = [
            (row if tables else _KEEP, libraries.index(damage[row]) if damage[row] else _KEEP)
            for row, tables in enumerate(sets)
        ]
        return Lookup(
            scores=scores,
            starts=np.cumsum([0, *layout.SIZES.values()])[:-1].tolist(),
            phreds=phreds,
            lowest_score=int(_SCORES[0]),
            seen=np.isin(np.arange(layout.QUALITIES), self.qualities).astype(np.uint8),
            cycles=self.cycles,
            most_rise=self.most_rise,
            first_cycles=self.first_cycles,
            spares_gaps=self.spares_gaps,
            bad_tiles=np.array(self.bad_tiles, np.uint32),
            damaged=np.array([_damaged_qualities(library) for library in libraries]),
            rows=dict(zip([None, *self.read_groups], rows, strict=True)),
        )

    def save(self, stream: IO[str]) -> None:
        FORMAT.save(asdict(self), stream)


def load_model(path: StrPath) -> Model:
    with FORMAT.load(path) as content:
        _migrate(content)
        bad_tiles = _numbers(content["bad_tiles"], 0, 2**32 - 1).astype(int).reshape(-1).tolist()
        if len(bad_tiles) > layout.PLACES - layout.LANES:
            raise ValueError("too many tiles")
        model = Model(
            {name: _tables(tables) for name, tables in content["read_groups"].items()},
            _tables(content["shared"]),
            tuple(_numbers(content["qualities"], 0, layout.QUALITIES - 1).astype(int).tolist()),
            int(_numbers(content["cycles"], 0, layout.CYCLES)),
            int(_numbers(content["ceiling"], 0, layout.QUALITIES - 1)),
            content["training"] and _training(content["training"]),
            tuple(bad_tiles),
            {
                name: {change: float(_numbers(rate, 0, 1)) for change, rate in damage.items()}
                for name, damage in content["damage"].items()
            },
            int(_numbers(content["most_rise"], 0, layout.QUALITIES)),
            tuple(
                _numbers(content["first_cycles"], 0, layout.CYCLES).astype(int).reshape(2).tolist()
            ),
            bool(content["spares_gaps"]),
        )
        model.lookup()  # fails on what else could be wrong
        return model


def _migrate(content: dict[str, Any]) -> None:
    training = content["training"] or {}
    if content["format_version"] < 2:
        content |= {"bad_tiles": [], "damage": {}, "most_rise": layout.QUALITIES}
        training["library_error_rate"] = None
        for tables in filter(None, [content["shared"], *content["read_groups"].values()]):
            tables["tile"] = []
    if content["format_version"] < 3:
        content |= {"first_cycles": (0, 0), "spares_gaps": False}
        training["mates_corrected"] = False


def rates_by_change(damage: Damage) -> NDArray[np.float64]:
    return np.array([damage.get(change, 0.0) for change in CHANGES])


def _damaged_qualities(damage: Damage) -> NDArray[np.uint8]:
    """By mate, the reference's base or 4 for none, the called base, and the quality so far.

    Bases are as sequenced, and the second mate reads the original strand's complement.
    """
    rates = rates_by_change(damage)
    by_mate = np.array([rates, rates[::-1]]).reshape(2, 4, 4)
    # A caller expects each wrong base a third as often as a quality says.
    added = np.concatenate([3 * by_mate, by_mate.sum(axis=1, keepdims=True)], axis=1)
    total = np.minimum(ERROR_RATES + added[..., None], 0.75)
    lowered = layout.quality_of_odds(total / (1 - total))
    return np.asarray(np.minimum(lowered, np.arange(layout.QUALITIES)), np.uint8)


def _odds(scores: NDArray[np.integer]) -> NDArray[np.float64]:
    return np.asarray(10 ** (scores / (-10.0 * layout.STEPS_PER_PHRED)))


def _all_cycles(table: NDArray[np.int16]) -> NDArray[np.int16]:
    rows = table.reshape(-1, _CELLS_PER_CYCLE)
    return np.pad(rows, ((0, layout.CYCLES - len(rows)), (0, 0)), "edge").ravel()


def _tables(stored: dict[str, Any] | None) -> Tables | None:
    if stored is None:
        return None
    sizes = {**layout.SIZES, "cycle": -1, "tile": -1, layout.FLOOR: layout.FLOOR_CELLS}
    return {
        name: _numbers(stored[name], -layout.MAX_SCORE, layout.MAX_SCORE)
        .reshape(size)
        .astype(np.int16)
        for name, size in sizes.items()
    }


def _training(stored: dict[str, Any]) -> Training:
    held_out = stored["held_out"]
    before, after = (
        Calibration(*_numbers([side["calls"], side["errors"]]).reshape(2, layout.QUALITIES))
        for side in (held_out["before"], held_out["after"])
    )
    if (before.errors > before.calls).any() or (after.errors > after.calls).any():
        raise ValueError("more errors than calls")
    by_cycle = _numbers(held_out["by_cycle"]).reshape(len(held_out["by_cycle"]), 2, 4)
    by_context = _numbers(held_out["by_context"]).reshape(len(CONTEXTS), 4)
    library = stored["library_error_rate"]
    return Training(
        str(stored["sample"]),
        int(stored["reads"]),
        {reason: int(count) for reason, count in stored["skipped_reads"].items()},
        {verdict: int(count) for verdict, count in stored["calls"].items()},
        Assessment(before, after, by_cycle, by_context),
        None if library is None else float(_numbers(library, 0, 1)),
        bool(stored["mates_corrected"]),
    )


def _numbers(stored: Any, lowest: float = 0, highest: float = 1e18) -> NDArray[np.float64]:
    values = np.array(stored, float)
    if not ((lowest <= values) & (values <= highest)).all():
        raise ValueError("a number is out of range")
    return values
