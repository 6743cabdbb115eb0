"""Find the sites where a run's reads err, and say which base calls to lower there.

Base calls are lowered only where other reads refute them: their mates, the other direction, or the
other original strand. Whatever could be a true variant is left as it is, and the model
may not lower the calls at a faint one, which a caller would then miss. Nor is a variant lowered
for looking like the library's damage, unless the damage explains its reads nearly as well.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.pileup.terms import GOOD_QUALITY, Floats, Integers, Mask, Records
from miscall.recalibrate import layout
from miscall.recalibrate.damage import Damage, beats_damage, rates_by_change, resembles_damage
from miscall.recalibrate.minor_alleles import error_tail
from miscall.stats._tails import log_binomial_tails

Counts = NDArray[np.integer]
Indices = NDArray[np.intp]

ANY_SAMPLE = -1
# `reads` has a bit for each of forward read 1, forward read 2, reverse read 1 and reverse read 2.
# To LOWER, their calls of `base` with a stated quality under `below` become unusable, and none of
# their calls keeps a quality above that of `rate`. At a variant, the stated qualities stay or rise,
# and to SPARE, they stay even where `base` looks like damage. A site's rows apply in this order.
Action = IntEnum("Action", "SPARE KEEP KEEP_OR_RAISE LOWER", start=0)
SITE = np.dtype(
    [
        ("key", "i8"),
        ("rate", "f4"),
        ("sample", "i2"),
        ("action", "u1"),
        ("reads", "u1"),
        ("base", "u1"),
        ("below", "u1"),
    ]
)
Cause = IntEnum("Cause", "VARIANT INSTRUMENT DAMAGE VARIANT_OR_DAMAGE", start=0)
# `change` is as in damage.py, and for damage it is on the original strand. The last cause has the
# top strand's counts, and then the bottom strand's.
CANDIDATE = np.dtype(
    [("site", SITE), ("count", "i4", 2), ("trials", "i4", 2), ("change", "u1"), ("cause", "u1")]
)
READS_BY_DIRECTION, _READS_BY_STRAND = np.array([0b0011, 0b1100]), np.array([0b1001, 0b0110])
_ALL_READS = 0b1111

_NOISE = 5e-4  # good calls of one wrong base; few libraries have more
_LEAST_ERRORS = 3
# Lowering good calls could cost a variant, so it takes far more proof than lowering poor ones.
_POOR_BY_CHANCE, _GOOD_BY_CHANCE = 1e-2, 1e-5
_COULD_BE_VARIANT = 0.02  # callers ask for less than 1e-5, so they report none that we lower
_PLAIN_CALLS, _PLAIN_SHARE = 8, 0.2  # callers find such a variant at any quality
_MOST_GOOD_ERRORS = 0.3  # of one direction; the instrument gives worse sites poor qualities
_MOST_DAMAGE = 0.15  # of one strand at one site; more is likelier a genotype
_DAMAGE_SPREAD = 4  # times the mean rate, for the worst sites


@dataclass(frozen=True)
class ErrorSites:
    rows: Records = field(default_factory=lambda: np.zeros(0, SITE))
    sample_of: dict[str, int] = field(default_factory=dict)  # by read group
    instrument: int = 0  # how many sites there are of each cause
    damage: int = 0


def find_candidates(alleles: Records) -> Records:
    """From all ALLELE rows of some sites, in order."""
    calls, depth = alleles["calls"].sum(axis=2), alleles["depth"].sum(axis=2)
    pairs = alleles["hidden"].sum(axis=(1, 2))[:, None]
    contradicted, confirmed = alleles["contradicted"], alleles["confirmed"]
    alone, unpaired = calls[..., 1] - contradicted[..., 1] - confirmed[..., 1], depth - pairs

    by_mates, good_by_mates = _refuted_by_mates(alleles, pairs, alone, unpaired)
    by_direction, good_by_direction = _refuted_by_direction(alleles, calls, depth)
    erring = by_mates | by_direction
    support = confirmed[:, 0, 1] + (alone * ~erring).sum(axis=1)
    witnesses = pairs[:, 0] + (unpaired * ~erring).sum(axis=1)
    could_be_variant = _stands_out(support, witnesses)
    is_faint = (support < _PLAIN_CALLS) | (support < _PLAIN_SHARE * witnesses)
    is_sound = (confirmed[:, 0, 1] >= 2) | _looks_sound(calls * ~erring[..., None], depth)
    erring &= ~could_be_variant[:, None]
    good_too = erring & (good_by_mates | good_by_direction)
    damaged = _on_one_strand(alleles) & ~erring.any(axis=1, keepdims=True)

    # Poorer qualities for the reference's calls would hide any other allele from a caller.
    left = confirmed[:, 0, 1] + (alone * ~good_too).sum(axis=1)
    remains = _stands_out(left, depth.sum(axis=1) - pairs[:, 0]) & ~damaged.any(axis=1)
    is_clear = ~np.isin(alleles["key"], alleles["key"][remains])

    def listed(cause: Cause, row: Indices, count: Counts, trials: Counts) -> Records:
        rows, chosen = np.zeros(len(row), CANDIDATE), alleles[row]
        rows["count"][:, 0], rows["trials"][:, 0], rows["cause"] = count, trials, cause
        rows["change"] = 4 * chosen["reference"] + chosen["base"]
        site = rows["site"]
        site["key"], site["base"], site["below"] = chosen["key"], chosen["base"], layout.QUALITIES
        site["rate"], site["action"] = is_clear[row] * count / trials, Action.LOWER
        return rows

    row = np.flatnonzero(could_be_variant & is_faint & is_sound)
    variants = listed(Cause.VARIANT, row, support[row], witnesses[row])
    variants["site"]["reads"] = _ALL_READS
    is_clean = calls[..., 1].all(axis=1) & (4 * contradicted.sum(axis=(1, 2)) <= support)
    variants["site"]["action"] = np.where(is_clean[row], Action.KEEP_OR_RAISE, Action.KEEP)
    row, side = np.nonzero(erring)
    instrument = listed(Cause.INSTRUMENT, row, calls[row, side].sum(axis=1), depth[row, side])
    instrument["site"]["reads"] = READS_BY_DIRECTION[side]
    instrument["site"]["below"][~good_too[row, side]] = GOOD_QUALITY
    shown, molecules = alleles["molecules"], _molecules(alleles)
    row, strand = np.nonzero(damaged)
    damage = listed(Cause.DAMAGE, row, shown[row, strand], molecules[row, strand])
    damage["site"]["reads"] = _READS_BY_STRAND[strand]
    damage["change"] = np.where(strand, 15 - damage["change"], damage["change"])
    row = np.flatnonzero(could_be_variant & is_sound & ~_is_plain(alleles))
    either = listed(Cause.VARIANT_OR_DAMAGE, row, support[row], witnesses[row])
    either["count"], either["trials"] = shown[row], molecules[row]
    either["site"]["reads"], either["site"]["action"] = _ALL_READS, Action.SPARE
    return np.concatenate([variants, instrument, damage, either])


def find_plain_variants(alleles: Records) -> Integers:
    """Each is 16 times its key plus its change, since a genome has millions to hold."""
    plain = alleles[_is_plain(alleles)]
    return np.asarray(16 * plain["key"] + 4 * plain["reference"] + plain["base"])


def spared_variants(plain: Integers, damage: Damage) -> Records:
    """CANDIDATE rows for those that the damage resembles."""
    alike = plain[resembles_damage(damage)[plain & 15]]
    rows = np.zeros(len(alike), CANDIDATE)
    site = rows["site"]
    site["key"], site["base"] = alike >> 4, alike & 3
    site["reads"], site["action"] = _ALL_READS, Action.SPARE
    return rows


def choose_sites(candidates: Records, error_rate: float, noise: Floats, damage: Damage) -> Records:
    """Errors that stand out from the run's `error_rate` or that its damage explains, and variants
    that stand out from its `noise`, the rate of good calls for each change."""
    count, trials = candidates["count"][:, 0], candidates["trials"][:, 0]
    change, cause, rates = candidates["change"], candidates["cause"], rates_by_change(damage)
    is_spared = (cause == Cause.VARIANT_OR_DAMAGE) & resembles_damage(damage)[change]
    alike = candidates[is_spared]
    is_spared[is_spared] = beats_damage(
        alike["count"], alike["trials"], alike["change"], noise, rates
    )
    keys = candidates["site"]["key"]
    tests = (
        error_tail(count, trials * noise[change]) < 1e-3,
        _is_rare(count, trials, max(error_rate / 3, _NOISE), 1e-5),
        ~_is_rare(count, trials, _DAMAGE_SPREAD * rates[change], 1e-3)
        & ~np.isin(keys, keys[is_spared]),
        is_spared,
    )
    return candidates.compress(np.choose(cause, tests))


def _looks_sound(calls: Counts, depth: Counts) -> Mask:
    """Its calls are mostly good, and no direction that should plainly have them lacks them."""
    good = calls[..., 1]
    expected = (good / np.maximum(depth, 1))[:, ::-1] * depth
    lacking = ((expected >= 8) & (5 * good < expected)).any(axis=1)
    return np.asarray((good.sum(axis=1) >= calls[..., 0].sum(axis=1)) & ~lacking)


def _refuted_by_mates(
    alleles: Records, pairs: Counts, alone: ArrayLike, unpaired: ArrayLike
) -> tuple[Mask, Mask]:
    """By direction: its calls on the whole, and its good ones."""
    contradicted, confirmed = alleles["contradicted"], alleles["confirmed"]
    against = contradicted.sum(axis=2)
    erring = (against >= _LEAST_ERRORS) & (against >= 2 * confirmed.sum(axis=2))
    erring &= _is_rare(against, pairs, _NOISE, 1e-3)
    # Reads without a mate here may be of another amplicon, which does have the allele.
    rate = 2 * contradicted[..., 1] / np.maximum(pairs, 1) + _NOISE
    good = contradicted[..., 1] >= np.maximum(2, 4 * confirmed[..., 1])
    return erring, erring & good & ~_is_rare(alone, unpaired, rate, _COULD_BE_VARIANT)


def _refuted_by_direction(alleles: Records, calls: Counts, depth: Counts) -> tuple[Mask, Mask]:
    """The same. Where amplicons meet, each direction reads other molecules, at a few cycles."""
    cycles = alleles["cycles"].reshape(len(alleles), 2, -1)
    varied = (cycles + np.roll(cycles, 1, axis=2)).max(axis=2) <= 0.75 * cycles.sum(axis=2)
    share = depth / np.maximum(depth.sum(axis=1, keepdims=True), 1)

    def lopsided(counts: Counts, fold: float, chance: float) -> Mask:
        far_more = counts * share[:, ::-1] >= fold * counts[:, ::-1] * share
        is_clear = _is_rare(counts, counts.sum(axis=1, keepdims=True), share, chance)
        return np.asarray(varied & far_more & is_clear)

    # In stranded RNA, the two original strands are different transcripts.
    own = alleles["calls"][..., 1] / np.maximum(alleles["depth"], 1)
    same_molecules = (own * alleles["depth"][:, ::-1]).sum(axis=2) >= 5
    good = same_molecules & lopsided(calls[..., 1], 10, _GOOD_BY_CHANCE)
    # An amplicon's ragged end spreads a variant over some cycles, but seldom over all.
    good &= np.sort(cycles, axis=2)[..., 4:].sum(axis=2) <= 0.9 * cycles.sum(axis=2)
    good &= (calls[..., 1] <= _MOST_GOOD_ERRORS * depth) | (3 * calls[..., 0] >= calls[..., 1])
    mostly_poor = calls[..., 0] > calls[..., 1]
    poor = mostly_poor & lopsided(calls.sum(axis=2), 5, _POOR_BY_CHANCE)
    return poor | good, good


def _on_one_strand(alleles: Records) -> Mask:
    """By original strand: it has the allele, and the other would show it too, and doesn't."""
    shown, molecules = alleles["molecules"], _molecules(alleles)
    rate = shown / np.maximum(molecules, 1)
    expected = rate * molecules[:, ::-1]
    lacks = (6 * shown[:, ::-1] <= expected) & ~_is_rare(shown, molecules, _NOISE / 2, 0.05)[
        :, ::-1
    ]
    return np.asarray(
        (np.minimum(shown, expected) >= _LEAST_ERRORS) & (rate <= _MOST_DAMAGE) & lacks
    )


def _is_plain(alleles: Records) -> Mask:
    least = np.maximum(_PLAIN_CALLS, _PLAIN_SHARE * _molecules(alleles).sum(axis=1))
    return np.asarray(alleles["molecules"].sum(axis=1) >= least)


def _molecules(alleles: Records) -> Counts:
    return np.asarray((alleles["depth"] - alleles["hidden"]).sum(axis=1))


def _stands_out(good_calls: Counts, molecules: ArrayLike) -> Mask:
    return (good_calls >= 2) & _is_rare(good_calls, molecules, _NOISE, _COULD_BE_VARIANT)


def _is_rare(count: ArrayLike, trials: ArrayLike, rate: ArrayLike, chance: float) -> Mask:
    return np.asarray(log_binomial_tails(count, trials, rate) < np.log(chance))
