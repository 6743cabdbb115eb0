"""Ask the model of the run about the alleles that recur, and say what to do at their sites.

An allele that it blames on the instrument or on damage is refuted. Whatever could be a
variant keeps its qualities, since lower ones, however honest, would hide it from a caller.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from miscall.formats.quality_scales import HIGHEST, OFFSET
from miscall.model.cause import causes
from miscall.model.faults import Faults
from miscall.model.posterior import posterior
from miscall.model.profile import Profile
from miscall.model.rates import Tables
from miscall.model.survey import survey
from miscall.model.verdict import REAL_POSTERIOR, is_error
from miscall.molecules.piles import Piles, gather
from miscall.molecules.queries import Pool, Queries, query_rows
from miscall.pileup import Pileup
from miscall.pileup.terms import GOOD_QUALITY, Integers, Records

ANY_SAMPLE = -1
# At a variant, all calls keep their stated qualities, and those of `base` are not taken for damage.
# The poor or all calls of a refuted `base`, or all those of a direction, get at most the quality of
# `rate`. A site's rows apply in this order.
Action = IntEnum("Action", "KEEP KEEP_OR_RAISE REFUTE_POOR REFUTE CAP_FORWARD CAP_REVERSE", start=0)
SITE = np.dtype([("key", "i8"), ("rate", "f4"), ("sample", "i2"), ("action", "u1"), ("base", "u1")])
# The chances that molecules hold an allele as a variant or for another cause, and how many do.
ALLELE = np.dtype([("allele", "i8"), ("variant", "f4"), ("other_cause", "f4"), ("fraction", "f4")])

_MISCALLING = ("instrument", "damage")  # with other causes, the base call itself is right
_COULD_BE_VARIANT = 0.01
_ROWS_PER_KIND = 16  # of the molecules that lack an allele


class Judged(NamedTuple):
    """What the model says of one sample."""

    faults: Faults
    priors: Tables
    alleles: Records  # ALLELE, in order
    sites: Records
    refuted: Integers  # how many alleles each of _MISCALLING is blamed for


@dataclass(frozen=True)
class ErrorSites:
    rows: Records = field(default_factory=lambda: np.zeros(0, SITE))
    sample_of: dict[str, int] = field(default_factory=dict)  # by read group
    instrument: int = 0  # how many alleles each cause is blamed for
    damage: int = 0
    faults: Sequence[Faults] = ()  # of each sample

    @classmethod
    def of_samples(cls, judged: Mapping[str, Judged], owners: Mapping[str, str]) -> Self:
        """Each sample has its own sites, since one's error may be another's variant."""
        numbers = {sample: number for number, sample in enumerate(judged)}
        for sample, its in judged.items():
            its.sites["sample"] = numbers[sample]
        instrument, damage = sum((its.refuted for its in judged.values()), np.zeros(2, int))
        return cls(
            np.concatenate([np.zeros(0, SITE), *(its.sites for its in judged.values())]),
            {group: numbers[sample] for group, sample in owners.items()},
            int(instrument),
            int(damage),
            [its.faults for its in judged.values()],
        )


def judge_alleles(
    reads: Pileup, recurring: Mapping[str, Integers], scale: bytes, wanted: Integers
) -> dict[str, Judged]:
    """Alleles are four times a key plus a base, in order. Only the `wanted` get ALLELE rows."""
    reads = replace(reads, read_filter=replace(reads.read_filter, min_baseq=0))
    has_primers = reads.primers is not None
    profiles = {
        sample: Profile.fitted(
            drawn._replace(piles=_in_phred(drawn.piles, scale)), has_primers=has_primers
        )
        for sample, drawn in survey(reads)
    }
    parts = {s: [(np.empty(0, ALLELE), np.empty(0, SITE), np.zeros(2, int))] for s in recurring}

    def take(sample: str, piles: Piles) -> None:
        alleles, sites, refuted = _judge(profiles[sample], _in_phred(piles, scale), has_primers)
        first, end = (wanted.searchsorted(alleles["allele"] + step) for step in (0, 1))
        parts[sample].append((alleles[first < end], sites, refuted))

    listed = {sample: recurring.get(sample, np.empty(0, int)) for sample in profiles}
    queries = {
        s: Queries(query_rows(its >> 2, its & 3), Pool().array()) for s, its in listed.items()
    }
    gather(reads, queries, take, _ROWS_PER_KIND, may_estimate=True)
    judged = {}
    for sample, its in parts.items():
        alleles, sites, refuted = zip(*its, strict=True)
        rows, profile = np.concatenate(alleles), profiles[sample]
        rows = rows[rows["allele"].argsort()]
        judged[sample] = Judged(
            profile.faults, profile.priors, rows, np.concatenate(sites), np.sum(refuted, axis=0)
        )
    return judged


def _judge(profile: Profile, piles: Piles, has_primers: bool) -> tuple[Records, Records, Integers]:
    chances = posterior([profile.weigh(piles, has_primers=has_primers)[1]])
    names = [cause.name for cause in causes()]
    miscalling = [names.index(name) for name in _MISCALLING]
    # Poor base calls tell the fraction only where there are no good ones.
    trust = np.where(piles["quality"].max(axis=0) >= GOOD_QUALITY, 1, 0.01)
    showing = piles.total(trust * (piles.shows & (piles["calls"].min(axis=0) >= 0)))
    alleles = np.zeros(len(piles), ALLELE)
    is_real = chances.variant >= REAL_POSTERIOR
    alleles["allele"] = 4 * piles.keys + piles.alleles["base"]
    alleles["variant"] = np.maximum(chances.variant, is_real)
    others = np.delete(chances.certain + chances.doubtful, miscalling, axis=0)
    alleles["other_cause"] = others.sum(axis=0) * ~is_real
    alleles["fraction"] = showing / piles.total(trust).clip(1e-9)

    # No caller finds a variant whose good calls were lowered, so that takes a second witness.
    # Mates that contradict poor calls say nothing against the good ones.
    calls, confirmed = piles["calls"], piles.alleles["confirmed"]
    against = (calls > 0) & (piles["quality"] >= GOOD_QUALITY) & (calls[::-1] < 0)
    is_contradicted = piles.total(against[0] | against[1]) > confirmed + 1
    cause = np.where(is_contradicted, miscalling[0], chances.certain.argmax(axis=0))
    by_instrument, by_damage = refuted = is_error(chances) & (cause == np.c_[miscalling])
    is_damaged = bool(profile.faults.damage)
    choices = {
        Action.REFUTE: (by_instrument & is_contradicted) | (by_damage & is_damaged),
        Action.REFUTE_POOR: by_instrument | by_damage,
        Action.KEEP_OR_RAISE: is_real & (piles.alleles["contradicted"] <= confirmed),
        Action.KEEP: chances.variant + chances.doubtful.sum(axis=0) >= _COULD_BE_VARIANT,
    }
    sites = np.zeros(len(piles), SITE)
    sites["key"], sites["base"], sites["rate"] = piles.keys, piles.alleles["base"], 1
    sites["action"] = np.select(list(choices.values()), list(choices))
    return alleles, sites[np.any(list(choices.values()), axis=0)], refuted.sum(axis=1)


def _in_phred(piles: Piles, scale: bytes) -> Piles:
    """The model knows only Phred+33. What is not of the scale is no stated quality, and stays."""
    converted = np.frombuffer(scale, np.uint8)[OFFSET : OFFSET + HIGHEST + 1]
    table, molecules = np.minimum(converted, np.arange(len(converted))), piles.molecules.copy()
    for name in ("quality", "nearby"):
        molecules[name] = table[molecules[name]]
    return Piles(piles.alleles, molecules, piles.keys)
