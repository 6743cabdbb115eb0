"""The calls at labelled sites, and ways to make more examples of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from miscall.classify.judging._tallies import CALL, tally_calls
from miscall.classify.judging.candidates import CandidateRule, base_queries, find_candidates
from miscall.classify.judging.tallies import commonest_allele
from miscall.classify.pileup import Reads, list_calls, tally_queries
from miscall.classify.training.labels import ERROR, UNLABELLED, VARIANT, LabelRule
from miscall.pileup.terms import NO_MATE, Integers, Mask, Records

SITE = np.dtype(
    [
        ("key", "i8"),
        ("context", "i8", (5,)),
        ("allele", "i8"),
        ("label", "i8"),  # UNLABELLED at a plain site, which shows the reference
        ("rule", "i8"),  # the index of the rule that labelled it
        ("depth", "i8"),
    ]
)
_MAX_SITES_PER_LABEL = 1000  # ten coefficients gain nothing from more
_MAX_CALLS = 3_000_000  # 72 MB, and still far more than the deepest model draws
_PLAIN_SITES = 150  # to plant alleles in: about as many as a deep run labels


@dataclass(frozen=True)
class Examples:
    sites: Records
    calls: Records  # in order of site

    def tallies(self) -> Records:
        tallies = tally_calls(self.calls, len(self.sites))
        tallies["context"] = self.sites["context"]
        return tallies

    def allele_counts(self) -> Integers:
        is_allele = self.calls["base"] == self.sites["allele"][self.calls["site"]]
        return np.bincount(self.calls["site"][is_allele], minlength=len(self.sites))

    def depths(self) -> Integers:
        return np.bincount(self.calls["site"], minlength=len(self.sites))

    def select(self, wanted: Mask) -> "Examples":
        calls = self.calls[wanted[self.calls["site"]]]
        calls["site"] = (np.cumsum(wanted) - 1)[calls["site"]]
        return Examples(self.sites[wanted], calls)

    def hide_mates(self, rng: np.random.Generator) -> "Examples":
        """Drop one call of each overlapping pair at random, as if the reads were single."""
        second = np.flatnonzero(self.calls["follows_mate"] & (self.calls["mate_base"] != NO_MATE))
        calls = np.delete(self.calls, second - rng.integers(2, size=len(second)))
        calls["mate_base"], calls["hidden"] = NO_MATE, False
        return replace(self, calls=calls)

    def down_sample(self, depth: Integers | int, rng: np.random.Generator) -> "Examples":
        """At most so many calls at each site."""
        counts = self.depths()
        kept = np.minimum(counts, depth)
        chosen = [
            first + rng.choice(count, size, replace=False, shuffle=False)
            for first, count, size in zip(np.cumsum(counts) - counts, counts, kept, strict=True)
        ]
        return replace(self, calls=self.calls[np.concatenate([np.empty(0, int), *chosen])])


def join_examples(parts: Sequence[Examples]) -> Examples:
    calls = np.concatenate([np.empty(0, CALL), *(part.calls for part in parts)])
    sizes = np.array([len(part.sites) for part in parts], np.int32)
    calls["site"] += np.repeat(np.cumsum(sizes) - sizes, [len(part.calls) for part in parts])
    return Examples(np.concatenate([np.empty(0, SITE), *(part.sites for part in parts)]), calls)


def gather_examples(reads: Reads, rules: Sequence[LabelRule], rng: np.random.Generator) -> Examples:
    """The sites that the rules label, and some plain sites. Reads the input three times."""
    min_depth = 2 * min(rule.min_pairs for rule in rules)
    found = find_candidates(reads, CandidateRule(2, 0.005, min_depth))["key"]
    nearby = rng.choice(found, _PLAIN_SITES if len(found) else 0)
    nearby += rng.integers(-100, 101, len(nearby))
    keys = np.union1d(found, nearby[nearby >= 0])
    parts: list[Records] = []
    tally_queries(
        reads,
        base_queries(keys, 0),
        lambda _, rows: parts.append(_describe(rows, keys, rules, nearby)),
    )
    sites = np.concatenate([np.empty(0, SITE), *parts])
    sites = sites[np.argsort(sites["key"])]
    for label in (ERROR, VARIANT):
        surplus = rng.permutation(np.flatnonzero(sites["label"] == label))[_MAX_SITES_PER_LABEL:]
        sites = np.delete(sites, surplus)
    shares = _MAX_CALLS / max(len(sites), 1) / sites["depth"]
    return Examples(sites, list_calls(reads, base_queries(sites["key"], 0), shares))


def _describe(
    tallies: Records, keys: Integers, rules: Sequence[LabelRule], plain_keys: Integers
) -> Records:
    sums, reference = tallies["every_read"], tallies["context"][:, 2]
    sites = np.zeros(len(tallies), SITE)
    sites["key"] = keys[tallies["query"]]
    sites["context"] = tallies["context"]
    sites["allele"] = commonest_allele(tallies)
    sites["depth"] = sums["calls"].sum(axis=(1, 2))
    labels = np.array([rule.label(tallies) for rule in rules])
    sites["rule"] = (labels != UNLABELLED).argmax(axis=0)
    sites["label"] = labels[sites["rule"], np.arange(len(sites))]
    matching = sums["calls"][np.arange(len(sites)), reference].sum(axis=1)
    is_plain = np.isin(sites["key"], plain_keys) & (matching >= 0.98 * sites["depth"])
    useful: Records = sites[(sites["label"] != UNLABELLED) | is_plain & (sites["depth"] > 0)]
    return useful
