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
_CLEAR_ODDS = (
    10  # against noise. It is more than a real allele needs, since the causes get some too
)
_STEPS = (
    8  # for each factor of e in the depth and in the rate; alleles that round alike share the work
)


def limits(explanations: Explanations, priors: Tables) -> Floats:
    """NaN where no fraction would do."""
    scene = explanations.scene
    piles, molecules = scene.piles, scene.showing + scene.lacking
    # A molecule that is read once, and well, can also be misread; but that rate varies less by site.
    quality = piles["quality"].max(axis=0)
    is_good = (quality >= GOOD_QUALITY) & scene.is_sampled
    misread = (
        STATED[quality] / 3 * ((piles["calls"] != 0).sum(axis=0) == 1) * piles.each(~piles.is_indel)
    )
    depth = piles.total(is_good).clip(max=molecules)
    rate = piles.mean(sum(scene.parts.values()) + misread / 2, is_good)
    logs = np.log(np.array([depth, rate, explanations.polymorphism]).clip(1e-9))
    cells = np.rint(_STEPS * logs).astype(np.int64) + 512
    packed = (cells[0] << 10 | cells[1]) << 10 | cells[2]
    _, first, cell = np.unique(packed * 4 + explanations.variant_kind, True, True)
    depths, rates, polymorphism = np.exp((cells[:, first] - 512) / _STEPS)
    prior = variant_priors(priors)[explanations.variant_kind[first]] * variants.by_bell(
        polymorphism
    )
    noise = noise_priors(priors)[explanations.noise_class[first]] * np.exp(too_noisy(rates))
    needed = _molecules_needed(depths, rates, prior @ variants.BELLS, noise)[cell]
    # The mean of a Poisson count that reaches so many, narrowed for a binomial one.
    mean = needed * (1 - 1 / (9 * needed) + _NINE_IN_TEN / (3 * np.sqrt(needed))) ** 3
    spare = (mean - needed) * np.sqrt((1 - (needed + mean) / 2 / depth.clip(1)).clip(0.1))
    return np.where(needed <= depth, ((needed + spare) / depth.clip(1)).clip(max=1), np.nan)


def _molecules_needed(depths: Floats, rates: Floats, prior: Floats, noise: Floats) -> Floats:
    needed, rows = np.full(len(depths), np.nan), np.arange(len(depths))
    by_noise = np.outer(rates, MULTIPLES).clip(1e-12, 0.9)
    by_variant = SHARES + np.outer(rates, 1 - SHARES)
    for count in _COUNTS:
        rows = rows[np.isnan(needed[rows]) & (count < depths[rows] + 1)]
        if not len(rows):
            break
        rest = (depths[rows, None] - count).clip(0)
        variant, rival = (
            log_mix(count * np.log(shares[rows]) + rest * np.log1p(-shares[rows]), weights[rows])
            for shares, weights in ((by_variant, prior), (by_noise, noise))
        )
        needed[rows[variant - rival >= np.log(_CLEAR_ODDS)]] = count
    return needed
