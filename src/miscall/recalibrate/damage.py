"""Library damage: a substitution that one original strand has more often than the other.

A true variant is on both strands, so it cancels out at its site, however many there are.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES
from miscall.pileup.terms import Floats, Integers, Mask
from miscall.recalibrate import layout
from miscall.recalibrate._collect import STRAND_UNIT, Collector
from miscall.recalibrate.assessment import ERROR_RATES
from miscall.recalibrate.minor_alleles import log_count_chances
from miscall.recalibrate.sample import Calls

# For a substitution such as "G>T": the share of the original strand's G that became T.
Damage = dict[str, float]

# A change is four times the first base plus the second, so 15 less it is the other strand's.
CHANGES = [f"{old}>{new}" for old in BASES for new in BASES]
UNALIGNED = 4  # in place of the reference's base
_CLEAR = 2.5  # standard errors, in each mate; chance does that in one library of 2,000
_LEAST_RATE = 2e-4  # less is lost among a library's other errors
_USUAL_NOISE = 2e-4  # good calls of one wrong base, on a strand without damage
_VARIANT_ODDS = 20  # few damaged sites reach these, and callers report few variants that don't


def measure_damage(walkers: Sequence[Collector]) -> Damage:
    """The lesser excess of the two mates, since a fault of the instrument shows in only one."""
    sums = np.sum([walker.excess for walker in walkers], axis=0)
    excess, squares = sums.transpose(3, 1, 0, 2).reshape(2, 2, 16)
    exposure = np.sum([walker.exposure for walker in walkers], axis=0).T.repeat(4, axis=1)
    # Forward reads of the top strand and reverse reads of the bottom strand are first mates.
    excess = excess - excess[::-1, ::-1]
    spread = np.sqrt(squares + squares[::-1, ::-1] + STRAND_UNIT**2)
    rates = (excess / np.maximum(exposure + exposure[::-1, ::-1], 1)).min(axis=0).clip(max=1)
    clear = (excess > _CLEAR * spread).all(axis=0) & (rates >= _LEAST_RATE)
    return {CHANGES[change]: float(f"{rates[change]:.3g}") for change in np.flatnonzero(clear)}


def rates_by_change(damage: Damage) -> Floats:
    return np.array([damage.get(change, 0.0) for change in CHANGES])


def resembles_damage(damage: Damage) -> Mask:
    """For each change of the top strand: whether damage to either strand gives it."""
    rates = rates_by_change(damage)
    return np.asarray(rates + rates[::-1] > 0)


def damage_chances(calls: Calls, among: Mask, damage: Damage) -> Floats:
    """For each call, the chance that it is a good one that shows this damage."""
    change = np.where(calls["strand"], 15 - calls["change"], calls["change"])
    among = among & (calls["stratum"] == 3)
    counts = np.bincount(change[among], minlength=16)
    shares = (1 - counts[::-1] / np.maximum(counts, 1)).clip(0) * (rates_by_change(damage) > 0)
    return np.asarray(shares[change] * among)


def beats_damage(
    count: Integers, trials: Integers, change: Integers, noise: Floats, rates: Floats
) -> Mask:
    """Whether a variant explains the counts far better than damage on one strand does.

    `count` and `trials` are molecules by original strand; `noise` and `rates` are by change.
    """
    on_strands = np.column_stack((rates[change], rates[15 - change]))
    undamaged = np.maximum(noise[change] - on_strands.mean(axis=1), _USUAL_NOISE)

    def fit(fractions: Floats) -> Floats:
        means = trials * (fractions[:, None] + on_strands)
        return np.asarray(log_count_chances(count, means).sum(axis=1))

    # Its fraction is that of both strands, or that of the undamaged one.
    by_variant = (
        fit((count * used).sum(axis=1) / np.maximum((trials * used).sum(axis=1), 1))
        for used in (True, on_strands == 0)
    )
    return np.asarray(np.maximum(*by_variant) - fit(undamaged) > np.log(_VARIANT_ODDS))


def damaged_qualities(damage: Damage) -> NDArray[np.uint8]:
    """By mate, the reference's base or UNALIGNED, the called base, and the quality so far.

    Bases are as sequenced, and the second mate reads the original strand's complement.
    """
    rates = rates_by_change(damage)
    by_mate = np.array([rates, rates[::-1]]).reshape(2, 4, 4)
    # A caller expects each wrong base a third as often as a quality says.
    added = np.concatenate([3 * by_mate, by_mate.sum(axis=1, keepdims=True)], axis=1)
    total = np.minimum(ERROR_RATES + added[..., None], 0.75)
    lowered = layout.quality_of_odds(total / (1 - total))
    return np.asarray(np.minimum(lowered, np.arange(layout.QUALITIES)), np.uint8)
