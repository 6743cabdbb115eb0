"""Label sites by their overlapping mates: a variant shows in both, an error in one."""

from dataclasses import dataclass

import numpy as np

from miscall.pileup.terms import Integers, Records

UNLABELLED, ERROR, VARIANT = -1, 0, 1


@dataclass(frozen=True)
class LabelRule:
    min_pairs: int
    purity: float  # the share of the non-reference pairs that must be of one kind
    both_directions: bool  # take the fraction where it is higher, not from the forward reads
    fractions: tuple[float, float] = (0.1, 0.9)
    min_support: int = 1  # pairs

    def label(self, tallies: Records) -> Integers:
        site, reference = np.arange(len(tallies)), tallies["context"][:, 2]
        pairs = tallies["pairs"]
        plain = pairs[site, reference, reference]
        agreeing = np.trace(pairs, axis1=1, axis2=2) - plain
        forward_only = pairs[site, :, reference].sum(axis=1) - plain
        reverse_only = pairs[site, reference].sum(axis=1) - plain
        differing = agreeing + forward_only + reverse_only
        support = agreeing + np.maximum(forward_only, reverse_only * self.both_directions)
        fraction = support / np.maximum(plain + differing, 1)
        is_usable = (
            (plain + differing >= self.min_pairs)
            & (support >= self.min_support)
            & (fraction >= self.fractions[0])
            & (fraction <= self.fractions[1])
        )
        needed = self.purity * differing
        kinds = [is_usable & (agreeing >= needed), is_usable & (differing - agreeing >= needed)]
        return np.select(kinds, [VARIANT, ERROR], UNLABELLED)


PAPER_RULE = LabelRule(min_pairs=40, purity=1, both_directions=False)
RELAXED_RULE = LabelRule(min_pairs=20, purity=0.8, both_directions=True)
RARE_RULE = LabelRule(20, 0.8, True, fractions=(0.02, 0.1 - 1e-9), min_support=5)
