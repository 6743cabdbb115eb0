"""Label sites by their overlapping mates: a variant shows in both, an error in one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from miscall.formats.bases import N
from miscall.pileup import EVENT, Part, Pileup, Walker
from miscall.pileup.terms import NO_MATE, Integers, Kind, Mask, Records
from miscall.syscall import features
from miscall.syscall.rows import commonest_allele, site_ranges

UNLABELLED, ERROR, VARIANT = -1, 0, 1
SITE = np.dtype(
    [("key", "i8"), ("context", "i8", (5,)), ("allele", "i8"), ("label", "i8"), ("depth", "i8")]
)
EXAMPLE = np.dtype([("features", "f8", (6,)), ("is_variant", "?"), ("key", "i8"), ("depth", "i8")])
_FRACTIONS = 0.1, 0.9  # of the pairs at a site that is labelled
_MAX_SITES_PER_LABEL = 1000  # so few coefficients gain nothing from more
_MAX_CALLS = 3_000_000  # 120 MB, and still far more than the deepest regression draws


@dataclass(frozen=True)
class LabelRule:
    min_pairs: int
    purity: float  # the share of the non-reference pairs that must be of one kind
    both_directions: bool  # take the fraction where it is higher, not from the forward reads

    def label(
        self, plain: Integers, both: Integers, forward: Integers, reverse: Integers
    ) -> Integers:
        """From pairs by which of their reads differ from the reference; `both` do so alike."""
        differing = both + forward + reverse
        support = both + np.maximum(forward, reverse * self.both_directions)
        fraction = support / np.maximum(plain + differing, 1)
        is_usable = (fraction >= _FRACTIONS[0]) & (fraction <= _FRACTIONS[1])
        is_usable &= plain + differing >= self.min_pairs
        needed = self.purity * differing
        kinds = [is_usable & (both >= needed), is_usable & (forward + reverse >= needed)]
        return np.select(kinds, [VARIANT, ERROR], UNLABELLED)


RULES = {
    "paper": LabelRule(min_pairs=40, purity=1, both_directions=False),
    "relaxed": LabelRule(min_pairs=20, purity=0.8, both_directions=True),
}


@dataclass(frozen=True)
class Examples:
    sites: Records
    calls: Records  # in order of site, each second mate after the first

    def count(self, label: int) -> int:
        return int((self.sites["label"] == label).sum())

    def select(self, wanted: Mask) -> "Examples":
        calls = self.calls[wanted[self.calls["site"]]]
        calls["site"] = (np.cumsum(wanted) - 1)[calls["site"]]
        return Examples(self.sites[wanted], calls)

    def hide_mates(self, rng: np.random.Generator) -> "Examples":
        """Drop one call of each overlapping pair at random, as if the reads were single."""
        second = np.flatnonzero(self.calls["follows_mate"] & (self.calls["mate_base"] != NO_MATE))
        return replace(
            self, calls=np.delete(self.calls, second - rng.integers(2, size=len(second)))
        )

    def down_sample(self, mean_depth: int, rng: np.random.Generator) -> "Examples":
        counts = np.bincount(self.calls["site"], minlength=len(self.sites))
        kept = np.minimum(counts, rng.poisson(mean_depth, len(counts)))
        chosen = [
            first + rng.choice(count, size, replace=False, shuffle=False)
            for first, count, size in zip(np.cumsum(counts) - counts, counts, kept, strict=True)
        ]
        return replace(self, calls=self.calls[np.concatenate([np.empty(0, int), *chosen])])

    def measure(self) -> Records:
        """An EXAMPLE for each site that has a call of its allele."""
        sites, rows = self.sites, np.zeros(len(self.sites), EXAMPLE)
        counts = features.count_calls(self.calls, len(sites))
        steps = features.sum_steps(self.calls, len(sites))
        rows["features"] = features.six_features(sites["context"], counts, steps)
        rows["is_variant"], rows["key"] = sites["label"] == VARIANT, sites["key"]
        rows["depth"] = counts.sum(axis=(1, 2))
        shown: Records = rows[counts[np.arange(len(sites)), sites["allele"]].any(axis=1)]
        return shown


def join_examples(parts: Sequence[Examples]) -> Examples:
    calls = np.concatenate([part.calls for part in parts])
    sizes = np.array([len(part.sites) for part in parts], np.int32)
    calls["site"] += np.repeat(np.cumsum(sizes) - sizes, [len(part.calls) for part in parts])
    return Examples(np.concatenate([part.sites for part in parts]), calls)


def gather_examples(
    pileup: Pileup,
    rule: LabelRule,
    rng: np.random.Generator,
    sample_of: Mapping[str, str] | None = None,
) -> Examples:
    """Reads the input twice. The read groups of `sample_of` are pooled; by default, all are."""
    pooled = dict.fromkeys(sample_of or (), "")
    labellers = pileup.walk(lambda part: _Labeller(part, rule), sample_of=pooled, others=None)
    sites = np.concatenate([found for labeller in labellers for found in labeller.labelled])
    for label in (ERROR, VARIANT):
        surplus = rng.permutation(np.flatnonzero(sites["label"] == label))[_MAX_SITES_PER_LABEL:]
        sites = np.delete(sites, surplus)
    ranges = site_ranges(sites["key"])
    listers = pileup.walk(lambda part: _CallLister(part, sites), ranges, pooled, others=None)
    calls = np.concatenate([batch for lister in listers for batch in lister.batches])
    return Examples(sites, calls[np.lexsort((calls["molecule"], calls["site"]))])


class _Labeller(Walker):
    def __init__(self, part: Part, rule: LabelRule) -> None:
        super().__init__(part, [Kind.SUBSTITUTION])
        self._rule = rule
        self._batches: list[Records] = []
        self.labelled = [np.empty(0, SITE)]

    def add_events(self, events: Records) -> None:
        self._batches.append(events)

    def add_sites(self, sites: Records) -> None:
        calls, self._batches = np.concatenate(self._batches), []
        differing, calls["site"] = np.unique(calls["site"], return_inverse=True)
        sites, found = sites[differing], np.zeros(len(differing), SITE)
        found["key"], found["context"] = sites["key"], features.contexts_of(sites)
        found["depth"], reference = sites["calls"].sum(axis=(1, 2)), found["context"][:, 2]
        found["allele"] = commonest_allele(features.count_calls(calls, len(sites)), reference)

        def count(wanted: Mask) -> Integers:
            return np.bincount(calls["site"][wanted], minlength=len(sites))

        is_forward, is_alone = calls["reverse"] == 0, calls["mate_base"] == reference[calls["site"]]
        both = count(is_forward & (calls["mate_base"] == calls["base"]))
        forward, reverse = count(is_forward & is_alone), count(~is_forward & is_alone)
        pairs = sites["hidden"].sum(axis=(1, 2))
        plain = pairs - count(is_forward & (calls["mate_base"] < N)) - reverse
        found["label"] = self._rule.label(plain, both, forward, reverse)
        self.labelled.append(found[found["label"] != UNLABELLED])


class _CallLister(Walker):
    """At a deep site it keeps only a share of the molecules."""

    def __init__(self, part: Part, sites: Records) -> None:
        super().__init__(part, [Kind.CALL])
        self._keys = sites["key"]
        self._shares = _MAX_CALLS / max(len(sites), 1) / sites["depth"]
        self.batches = [np.empty(0, EVENT)]

    def add_events(self, events: Records) -> None:
        calls = events.copy()
        calls["site"] = np.searchsorted(self._keys, self.keys_of(events))
        self.batches.append(calls[calls["molecule"] < self._shares[calls["site"]] * 2**32])
