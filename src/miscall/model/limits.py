"""The least fraction at which an allele would be real nine times in ten."""

import numpy as np

from miscall.model import variants
from miscall.model.amounts import MULTIPLES, SHARES
from miscall.model.background import STATED
from miscall.model.explanations import (
    Explanations,
    log_mix,
    noise_priors,
    too_noisy,
    variant_priors,
)
from miscall.model.rates import Tables
from miscall.pileup.terms import GOOD_QUALITY, Floats

_COUNTS = np.unique(np.geomspace(2, 20_000, 60).round())
_NINE_IN_TEN = 1.2816  # standard deviations
_CLEAR_ODDS = 10  # against noise; more than a real allele needs, since the causes get some too
_BAD_SITE = 6  # times the stated misreads, which the instrument's error sites give
_STEPS = 8  # for each factor of e in a depth or a rate; alleles that round alike share the work


def limits(explanations: Explanations, priors: Tables) -> Floats:
    """NaN where no fraction would do."""
    scene = explanations.scene
    piles = scene.piles
    # A molecule that is read once, and well, can also be misread.
    quality = piles["quality"].max(axis=0)
    is_good = (quality >= GOOD_QUALITY) & scene.is_sampled
    misread = (
        STATED[quality] / 3 * ((piles["calls"] != 0).sum(axis=0) == 1) * piles.each(~piles.is_indel)
    )
    depth = piles.alleles["depth"].sum(axis=1) * piles.mean(is_good, scene.is_sampled)
    depth *= min(scene.traits.distinct, 1)
    rate = piles.mean(np.asarray(sum(scene.parts.values())), is_good)
    misread = piles.mean(misread, is_good)
    logs = np.log(np.array([depth, rate, misread, explanations.polymorphism]).clip(1e-9))
    logs[2] = logs[2].round()
    cells = np.rint(_STEPS * logs).astype(np.int64) + 512
    packed = np.ravel_multi_index((*cells, explanations.variant_kind), (1024,) * 5)
    _, first, cell = np.unique(packed, True, True)
    depths, rates, misreads, polymorphism = np.exp((cells[:, first] - 512) / _STEPS)
    prior = variant_priors(priors)[explanations.variant_kind[first]]
    prior = (prior * variants.by_bell(polymorphism)) @ variants.BELLS
    noise = noise_priors(priors)[explanations.noise_class[first]] * np.exp(too_noisy(rates))
    by_noise = (np.outer(rates, MULTIPLES) + _BAD_SITE * misreads[:, None]).clip(1e-12, 0.9)
    by_variant = SHARES + np.outer(rates + misreads, 1 - SHARES)
    needed = _molecules_needed(depths, (by_variant, prior), (by_noise, noise))[cell]
    # The mean of a Poisson count that reaches so many, narrowed for a binomial one.
    mean = needed * (1 - 1 / (9 * needed) + _NINE_IN_TEN / (3 * np.sqrt(needed))) ** 3
    spare = (mean - needed) * np.sqrt((1 - (needed + mean) / 2 / depth.clip(1)).clip(0.1))
    return np.where(needed <= depth, ((needed + spare) / depth.clip(1)).clip(max=1), np.nan)


def _molecules_needed(depths: Floats, *rivals: tuple[Floats, Floats]) -> Floats:
    """The rivals are a variant and noise: each the shares that it may give, and their chances."""
    needed, rows = np.full(len(depths), np.nan), np.arange(len(depths))
    for count in _COUNTS:
        rows = rows[np.isnan(needed[rows]) & (count < depths[rows] + 1)]
        if not len(rows):
            break
        rest = (depths[rows, None] - count).clip(0)
        variant, rival = (
            log_mix(count * np.log(shares[rows]) + rest * np.log1p(-shares[rows]), weights[rows])
            for shares, weights in rivals
        )
        needed[rows[variant - rival >= np.log(_CLEAR_ODDS)]] = count
    return needed
