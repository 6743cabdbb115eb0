"""How often indels arise: in repeats of each unit and length, and outside them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from miscall.classify.profile.noise import Noise
from miscall.classify.profile.observations import Indels, Observations
from miscall.formats.bases import N
from miscall.pileup.terms import Floats, Integers, Mask

UNITS = 4  # longer ones slip too seldom to be measured
SHORTEST_REPEAT = np.array(
    [0, 4, 6, 9, 12]
)  # in bases, by unit; a shorter one slips no more than any base
_COPIES = np.array([0, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 21])  # the least of each class
# Kinds of indel in a repeat: one unit lost, one gained, several lost, several gained.
_USUAL_KINDS = np.array([0.6, 0.3, 0.07, 0.03])
_USUAL_PLAIN = np.array([8e-6, 4e-7])  # for each allele of one base, and of more
_PLAIN_ALLELES = np.array([3, 10])  # at each site, roughly

_HIGHEST_RATE = 0.15  # of all kinds together; more than this is rather a variant
_DEEP = 200  # a repeat weighs as at most so many molecules, so that no single one sets a rate
_PRIOR_MOLECULES = 3
_HIGHEST_SHARE = 0.2  # above it, an allele is a variant
_OUTLIER_FOLD, _OUTLIER_MOLECULES = 5, 2.5
_ROUNDS = 4


def _usual_rates(fold: Floats | float = 1, cells: Any = ...) -> Floats:
    """The rate doubles with each copy until it levels off. PCR multiplies it by some `fold`."""
    doubling = 2.0 ** (_COPIES.clip(3) - np.array([[16], [16], [15], [14]]))
    doubling, kinds = np.broadcast_arrays(doubling[..., None], _USUAL_KINDS)
    growth = fold * doubling[cells]
    rates: Floats = _HIGHEST_RATE * growth / (1 + growth) * kinds[cells]
    return rates


def is_in_repeat(unit: Integers, repeat: Integers) -> Mask:
    is_long: Mask = repeat >= SHORTEST_REPEAT[unit.clip(0, UNITS)]
    return (unit >= 1) & (unit <= UNITS) & is_long


def _classes(unit: Integers, repeat: Integers) -> tuple[Integers, Integers]:
    unit = unit.clip(1, UNITS)
    return unit - 1, np.searchsorted(_COPIES, repeat // unit, side="right") - 1


def _kinds(length: Integers, unit: Integers) -> Integers:
    return (length > 0) + 2 * (np.abs(length) > unit)


@dataclass(frozen=True)
class IndelRates:
    in_repeats: Floats  # by unit, class of copies and kind
    plain: Floats
    repeat_noise: Noise
    plain_noise: Noise

    @classmethod
    def learn(cls, observed: Observations, bases: Integers) -> Self:
        depths, seen = observed.depths.sum(axis=(1, 2)), observed.indels()
        # The base before the repeat, since reads with a deletion have no call within it.
        depths = np.roll(depths, 1).astype(float)
        slips = is_in_repeat(seen.unit, seen.repeat)
        rates, repeat_noise = _learn_repeats(Indels._make(c[slips] for c in seen), bases, depths)
        plain, plain_noise = _learn_plain(Indels._make(c[~slips] for c in seen), depths)
        return cls(rates, plain, repeat_noise, plain_noise)

    def rate(self, length: Integers, unit: Integers, repeat: Integers) -> Floats:
        slipping = self.in_repeats[*_classes(unit, repeat), _kinds(length, unit)]
        plain = self.plain[(np.abs(length) > 1).astype(int)]
        rates: Floats = np.maximum(slipping * is_in_repeat(unit, repeat), plain)
        return rates


def find_repeats(bases: Integers) -> tuple[Integers, Integers, Integers]:
    """The first row, the unit and the length of each."""
    found, shorter = [], set[int]()
    for unit in range(1, UNITS + 1):
        goes_on = (bases[unit:] == bases[:-unit]) & (bases[unit:] < N)
        starts, ends = (
            np.flatnonzero(np.diff(goes_on, prepend=False, append=False)).reshape(-1, 2).T
        )
        is_long = ends - starts + unit >= SHORTEST_REPEAT[unit]
        starts, lengths = starts[is_long], (ends - starts + unit)[is_long]
        spans = (starts << 16) + lengths  # AAAAAA also repeats AA
        is_new = ~np.isin(spans, list(shorter))
        shorter.update(spans.tolist())
        found.append(np.array([starts, np.full(len(starts), unit), lengths])[:, is_new])
    rows, units, lengths = np.hstack(found)
    return rows, units, lengths


def _learn_repeats(seen: Indels, bases: Integers, depths: Floats) -> tuple[Floats, Noise]:
    rows, units, lengths = find_repeats(bases)
    fold, usual, weights = 1.0, _usual_rates(), np.minimum(depths, _DEEP)
    every_call = np.zeros(usual.shape)
    np.add.at(every_call, _classes(units, lengths), weights[rows, None])
    cells = (*_classes(seen.unit, seen.repeat), _kinds(seen.length, seen.unit))
    depth = depths[seen.row].clip(1)
    shown, own = seen.molecules * weights[seen.row] / depth, weights[seen.row]
    could_be_noise = seen.molecules <= np.maximum(_HIGHEST_SHARE * depth, 1)
    # The rates grow from the usual ones, or variants in several repeats would excuse each other.
    is_noise = could_be_noise & (shown <= _OUTLIER_MOLECULES + _OUTLIER_FOLD * usual[cells] * own)
    for _ in range(2 * _ROUNDS):
        counts = np.zeros(usual.shape)
        np.add.at(counts, cells, shown * is_noise)
        calls = every_call.copy()
        np.subtract.at(calls, cells, own * ~is_noise)  # a variant's repeat tells no rate
        calls = calls.clip(0)
        for _ in range(_ROUNDS):
            unfolded = (calls * usual).sum() / fold
            fold = min((counts.sum() + _PRIOR_MOLECULES) / (unfolded + _PRIOR_MOLECULES), 1000)
            usual = _usual_rates(fold)
        prior = _PRIOR_MOLECULES + 3 * _DEEP * usual  # as three deep repeats
        rates = (counts + prior) / (calls + prior / usual)
        # An allele is held against the other repeats alone, or a variant would excuse itself.
        its, its_calls = shown * is_noise, own * is_noise
        unfolded = ((calls * usual).sum() - its_calls * usual[cells]).clip(0) / fold
        their_fold = (counts.sum() - its + _PRIOR_MOLECULES) / (unfolded + _PRIOR_MOLECULES)
        others = (counts[cells] - its).clip(0) + _PRIOR_MOLECULES
        others /= (calls[cells] - its_calls).clip(0) + _PRIOR_MOLECULES / _usual_rates(
            their_fold, cells
        )
        is_noise = could_be_noise & (shown <= _OUTLIER_MOLECULES + _OUTLIER_FOLD * others * own)
    is_empty = (depths[rows] > 0)[:, None] & ~np.isin(
        4 * rows[:, None] + np.arange(4), 4 * seen.row + cells[2]
    )
    empty_depth = np.broadcast_to(depths[rows, None], is_empty.shape)[is_empty]
    depth = np.r_[depth, empty_depth]
    expected = depth * np.r_[rates[cells], rates[_classes(units, lengths)][is_empty]]
    molecules = np.r_[seen.molecules, np.zeros(len(empty_depth))]
    return rates, Noise.fit(molecules, depth, expected, np.ones(len(depth)))


def _learn_plain(seen: Indels, depths: Floats) -> tuple[Floats, Noise]:
    kind, depth = (np.abs(seen.length) > 1).astype(int), depths[seen.row].clip(1)
    is_noise = seen.molecules <= np.maximum(_HIGHEST_SHARE * depth, 1)
    for _ in range(_ROUNDS):
        counts = np.bincount(kind, seen.molecules * is_noise, 2) + _PRIOR_MOLECULES
        rates = counts / (depths.sum() * _PLAIN_ALLELES + _PRIOR_MOLECULES / _USUAL_PLAIN)
        is_noise &= seen.molecules <= _OUTLIER_MOLECULES + _OUTLIER_FOLD * rates[kind] * depth
    empty, sites = np.unique(depths[depths > 0], return_counts=True)
    depth = np.r_[depth, empty]
    expected = depth * np.r_[rates[kind], np.full(len(empty), rates[0])]
    alleles = np.r_[np.ones(len(kind)), sites * _PLAIN_ALLELES[0]]
    return rates, Noise.fit(np.r_[seen.molecules, np.zeros(len(empty))], depth, expected, alleles)
