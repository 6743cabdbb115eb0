"""The explanation that an allele is in the sample: how common that is, and in which molecules."""

from collections.abc import Iterator

import numpy as np

from miscall.model.amounts import SHARES, STEP, bell
from miscall.model.background import IS_TRANSITION
from miscall.model.repeats import instability, is_in_repeat
from miscall.model.scene import Scene
from miscall.molecules.piles import Piles
from miscall.pileup.terms import Floats, Integers

# The fraction's prior is a sum of bells: minor alleles, then heterozygous and homozygous ones.
_MINOR = SHARES[1:-2][SHARES[1:-2] != 0.5]
BELLS = np.vstack((bell(_MINOR, STEP / 2), bell([0.5, SHARES[-1]], STEP / 2)))
# Of all possible substitutions, plain indels and indels in repeats, as in a human genome with a few
# minor alleles. In a repeat, some of a variant's own molecules slip away from it.
USUAL = np.tile(np.r_[np.full(len(_MINOR), 1e-5), 3e-4, 2e-4], (3, 1))
_IS_INHERITED = np.r_[_MINOR > 0.3, True, True]
USUAL[2, _IS_INHERITED] = USUAL[2, _IS_INHERITED].clip(1e-4)
KINDS = np.array([2, 0.5, 0.1, 1])  # for transitions, transversions, and those two of indels
GROUPS = np.array([0, 0, 1, 2])  # their rows of USUAL
# However few a run has, each fraction is given this chance before an allele is filtered.
LEAST = np.array([1.5e-5, 1.5e-5, 1.5e-5, 2e-4])
_POLYMORPHISM = 3000  # times a repeat's instability: what slips in the tube has varied among people

_LINKED = 10  # a haplotype's molecules share another allele so much more often than errors do
_UNEVEN = 0.15  # of the variants in amplicons favour a given one of two that overlap
_LESSER_SHARES = (0.005, 0.15)  # the other amplicon's fraction, over the favoured one's


def kinds_of(piles: Piles) -> Integers:
    return np.where(piles.is_indel, 2 + is_in_repeat(piles.alleles), ~IS_TRANSITION[piles.changes])


def polymorphism(piles: Piles) -> Floats:
    return np.asarray((_POLYMORPHISM * instability(piles.alleles)).clip(1, _POLYMORPHISM / 10))


def by_bell(polymorphism: Floats) -> Floats:
    """That factor, by allele and bell. Minor alleles get its root, or slips would pass for them."""
    return np.where(_IS_INHERITED[:, None], polymorphism, np.sqrt(polymorphism)).T


def log_likelihoods(scene: Scene) -> Floats:
    """By allele and fraction. Where groups of molecules have other templates, it may be uneven."""
    slopes = scene.shown_ratio / scene.shown_base - 1
    everywhere = np.ones(len(scene.piles), bool)
    logs = scene.integrate(slopes, (scene.lacking, everywhere * 1.0), SHARES, everywhere)
    for is_first, chance in _groups(scene):
        wanted = (chance > 0.01) & (scene.showing > 1)
        if not wanted.any():
            continue
        share = (_UNEVEN * chance[wanted])[:, None]
        mixed = [logs[wanted] + np.log1p(-2 * share)]
        for is_favoured in (is_first, ~is_first):
            for lesser in _LESSER_SHARES:
                reach = np.maximum(is_favoured, np.float32(lesser)) * scene.is_sampled
                its = scene.integrate(
                    slopes * reach[scene.shown], scene.spared(reach, wanted), SHARES, wanted
                )
                mixed.append(its[wanted] + np.log(share / len(_LESSER_SHARES)))
        logs[wanted] = np.logaddexp.reduce(mixed)
    # In a noisy run, some of an error's molecules share another by chance, but never most of them.
    linked = scene.shown_mean(scene.piles["linked"][scene.shown] > 0)
    return np.asarray(logs + np.log1p(_LINKED * linked**4)[:, None])


def _groups(scene: Scene) -> Iterator[tuple[np.ndarray, Floats]]:
    """Ways to split the molecules in two, each with the chance that it means anything at a site."""
    # Two amplicons: one begins near the site, and is read forward there, and the other ends.
    (left, right), (forward, reverse) = scene.piles["ends"], scene.piles["calls"] != 0
    yield np.where(forward == reverse, left < right, forward), scene.stacked
    # A transcript and its antisense, of which an editing enzyme changes only one.
    yield scene.piles["strand"] == 0, np.full(len(scene.piles), float(scene.traits.is_stranded))
