"""An even sample of a run's pairs, with their base calls, for models to learn from."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from miscall.formats import bases
from miscall.formats.quality_scales import OFFSET
from miscall.overlaps.pairs import Pairs
from miscall.overlaps.search import COUNTABLE, OVERLAP, Verdict

_CODES = np.frombuffer(bases.CODE_TABLE, np.uint8)
_ROWS_AT_ONCE = 2000  # bounds the index arrays, which take eight bytes for each base call


@dataclass(frozen=True)
class PairSample:
    """Overlapping pairs in the order of the input, each read whole and as it was sequenced."""

    overlaps: NDArray[np.void]  # see search.OVERLAP
    lengths: NDArray[np.int64]  # pair, read
    bases: NDArray[np.uint8]  # pair, read, cycle: codes of formats.bases, and N past a read's end
    qualities: NDArray[np.uint8]  # the same axes: Phred values, and 0 past a read's end

    def __len__(self) -> int:
        return len(self.overlaps)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "PairSample":
        return PairSample(*(getattr(self, field.name)[rows] for field in fields(self)))

    def facing_cycles(self) -> NDArray[np.int16]:
        """By pair, read and cycle: the mate's cycle that read the same base pair, or -1."""
        fragment, start, stop = (self.overlaps[f][:, None] for f in ("fragment", "start", "stop"))
        cycles = np.arange(self.bases.shape[2], dtype=np.int16)
        facing = fragment - 1 - cycles
        inside = (start <= cycles) & (cycles < stop), (start <= facing) & (facing < stop)
        return np.where(np.stack(inside, axis=1), facing[:, None], -1)

    def facing_bases(self) -> NDArray[np.uint8]:
        """By pair, read and cycle: what the mate says that this base is, or N."""
        cycles = self.facing_cycles()
        facing = bases.COMPLEMENT[np.take_along_axis(self.bases[:, ::-1], cycles, axis=2)]
        return np.where(cycles < 0, np.uint8(bases.N), facing)


class PairSampler:
    """Each pair draws a lot, and the lowest lots stay."""

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._random = np.random.default_rng(seed)
        self._highest_lot = 1.0
        empty = np.zeros((0, 2, 0), np.uint8)
        self._parts = [PairSample(np.zeros(0, OVERLAP), np.zeros((0, 2), np.int64), empty, empty)]
        self._lots = [np.zeros(0)]

    def add(self, pairs: Pairs, overlaps: NDArray[np.void]) -> None:
        lots = self._random.random(len(pairs))
        drawn = np.flatnonzero((lots < self._highest_lot) & (overlaps["verdict"] < len(COUNTABLE)))
        for start in range(0, len(drawn), _ROWS_AT_ONCE):
            rows = drawn[start : start + _ROWS_AT_ONCE]
            self._parts.append(_gathered(pairs, overlaps, rows))
            self._lots.append(lots[rows])
            if sum(map(len, self._lots)) > 1.25 * self._size:
                self._thin()

    def sample(self, verdicts: list[Verdict]) -> PairSample:
        self._thin()
        [sample] = self._parts
        return sample[np.isin(sample.overlaps["verdict"], verdicts)]

    def _thin(self) -> None:
        lots = np.concatenate(self._lots)
        if len(lots) > self._size:
            self._highest_lot = float(np.partition(lots, self._size)[self._size])
        for index, drawn in enumerate(self._lots):
            self._parts[index] = self._parts[index][drawn < self._highest_lot]
        self._parts, self._lots = [_joined(self._parts)], [lots[lots < self._highest_lot]]


def _gathered(pairs: Pairs, overlaps: NDArray[np.void], rows: NDArray[np.intp]) -> PairSample:
    batches = pairs.first, pairs.second
    lengths = np.column_stack([batch.fields[rows, 2] for batch in batches])
    cycles = np.arange(lengths.max())
    codes, qualities = np.zeros((2, len(rows), 2, len(cycles)), np.uint8)
    for read, batch in enumerate(batches):
        text, length = np.frombuffer(batch.text, np.uint8), lengths[:, read, None]
        at, inside = batch.fields[rows, 1, None] + cycles, cycles < length
        codes[:, read] = np.where(inside, _CODES[text.take(at, mode="clip")], bases.N)
        qualities[:, read] = inside * (text.take(at + length + 3, mode="clip") - OFFSET)
    return PairSample(overlaps[rows], lengths, codes, qualities)


def _joined(parts: list[PairSample]) -> PairSample:
    lengths = np.concatenate([part.lengths for part in parts])
    shape = len(lengths), 2, int(lengths.max(initial=0))
    codes, qualities, start = np.full(shape, bases.N, np.uint8), np.zeros(shape, np.uint8), 0
    for part in parts:
        rows, width = slice(start, start + len(part)), min(part.bases.shape[2], shape[2])
        codes[rows, :, :width] = part.bases[..., :width]
        qualities[rows, :, :width] = part.qualities[..., :width]
        start = rows.stop
    return PairSample(np.concatenate([part.overlaps for part in parts]), lengths, codes, qualities)
