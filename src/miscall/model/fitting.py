"""Fit a run's rates and priors to a survey of its alleles, by expectation-maximisation."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from miscall.model import variants
from miscall.model.amounts import SHARES
from miscall.model.explanations import NOISE_CLASSES, SPREADS, TAILS, USUAL_SPREADS, Explanations
from miscall.model.rates import Tables
from miscall.model.repeats import most_slippage
from miscall.model.scene import MISREADS, Scene
from miscall.pileup.terms import Floats, Mask

_FIRST_NOISE = 0.02  # an allele above this share starts as a variant
_OUTLIER_FOLD, _OUTLIER_MOLECULES = 4, 1.5  # and then one this far above what is expected
_GOOD_RATIO = 1000
_FIRST_VARIANTS = 2e-3  # of all alleles, at each fraction: EM finds rare variants only from above
_TELLING_MOLECULES = 1.5
_TRIMS, _RATE_ROUNDS = 4, 4
# The shapes of noise that each round may choose from. It starts narrow, or it would take a sample's
# many rare variants for its own. Then it gets the longest tail, and keeps what the run bears out.
_NARROW = ((SPREADS.min() == SPREADS) & (TAILS.min() == TAILS)).ravel()
_FIRST_SHAPES = [_NARROW] * 6 + [TAILS.ravel() == TAILS.max()] * 5
_LATER_SHAPES = [TAILS.ravel() == TAILS.max()] * 3 + [TAILS.ravel() > 0] * 8
_PRIOR_ALLELES = 1.5  # a usual share weighs as so many alleles that have it
# Far more alleles than these speak for themselves. A cause needs more, since it filters.
_CHANCE_VARIANTS, _CHANCE_ERRORS = 1.4, 3
_LEAST_ALLELES = 1000  # but the usual shares always weigh as a run of so many alleles in all


class Fit(NamedTuple):
    tables: dict[str, Tables]  # of each rate
    priors: dict[str, Floats]  # factors on the usual ones
    explanations: Explanations
    is_variant: Floats  # each allele's chance of being one, or a lookalike


def fit(scene: Scene, weights: Floats) -> Fit:
    tables = _first_rates(scene, weights)
    priors, is_noise, _ = _fit_priors(Explanations(scene, tables), weights, {}, _FIRST_SHAPES)
    tables = _fit_rates(scene, weights * is_noise, tables)
    explanations = Explanations(scene, tables)
    priors, _, is_variant = _fit_priors(explanations, weights, priors, _LATER_SHAPES)
    return Fit(tables, priors, explanations, is_variant)


def _first_rates(scene: Scene, weights: Floats) -> dict[str, Tables]:
    """Start from all alleles that could be noise, and drop those that stand out, in rounds."""
    tables: dict[str, Tables] = {}
    noisiest = most_slippage(scene.piles.alleles).clip(_FIRST_NOISE)
    expected = noisiest / _OUTLIER_FOLD * (scene.showing + scene.lacking)
    scene.apply(tables)
    for _ in range(_TRIMS):
        held = scene.shown_total(scene.shown_ratio / (scene.shown_ratio + _GOOD_RATIO))
        is_noise = held <= _OUTLIER_MOLECULES + _OUTLIER_FOLD * expected
        tables = _fit_rates(scene, weights * is_noise, tables)
        misread = (
            scene.misreads.of(tables[MISREADS]).reshape(2, -1).sum(axis=0).clip(max=1 / _GOOD_RATIO)
        )
        expected = scene.piles.total(scene.background(tables) + misread)
    return tables


def _fit_rates(scene: Scene, weights: Floats, tables: dict[str, Tables]) -> dict[str, Tables]:
    """Share each showing molecule among the rates that could have made it."""
    molecules = scene.piles.each(weights) * scene.piles["weight"] * scene.is_sampled
    exposure = {name: rate.exposure(molecules) for name, rate in scene.rates.items()}
    readings = scene.misreads.exposure(np.tile(molecules, 2))
    shown, rows = molecules[scene.shown], np.r_[scene.shown, scene.shown + len(molecules)]
    for _ in range(_RATE_ROUNDS):
        scene.apply(tables)
        held = scene.shown_background * scene.shown_ratio / scene.shown_base
        misread = (shown * (1 - held) * (scene.shown_calls > 0)).ravel()
        errors = scene.misreads.errors(misread, np.tile(scene.shown_allele, 2), rows)
        new = {MISREADS: scene.misreads.fitted(tables.get(MISREADS, {}), errors, readings)}
        for name, rate in scene.rates.items():
            counts = shown * held * scene.shown_parts[name] / scene.shown_background
            errors = rate.errors(counts, scene.shown_allele, scene.shown)
            new[name] = rate.fitted(tables.get(name, {}), errors, exposure[name])
        tables = new
    return tables


def _fit_priors(
    explanations: Explanations, weights: Floats, priors: dict[str, Floats], shapes: list[Mask]
) -> tuple[dict[str, Floats], Floats, Floats]:
    """Also gives each allele's chances of being plain noise and of looking like a variant."""
    priors = dict(priors)
    likelihood = (variants.BELLS @ explanations.variant.T).T
    alike = sum(explanations.lookalikes.values(), np.zeros(explanations.variant.shape))
    alike = (variants.BELLS @ (explanations.variant * alike).T).T
    pairs = zip(explanations.struck, explanations.ways, strict=True)
    fixed = sum((struck.fixed_prior * its).sum(axis=1) for struck, its in pairs) + 1e-300
    # No run can count the variants of a fraction that gives hardly a molecule. They are its noise.
    depths = explanations.scene.traits.depths
    can_tell = variants.BELLS @ SHARES * depths[len(depths) * 3 // 4] >= _TELLING_MOLECULES
    can_tell = np.tile(can_tell, len(variants.USUAL))
    priors.setdefault("variants", np.where(can_tell, _FIRST_VARIANTS / variants.USUAL.ravel(), 1))
    priors.setdefault("spreads", np.tile(shapes[0] / shapes[0].sum(), NOISE_CLASSES))
    in_groups = np.eye(len(variants.USUAL))[variants.GROUPS[explanations.variant_kind]].T
    for round_, allowed in enumerate(shapes):
        variant, noise = explanations.variant_prior(priors), explanations.noise_mass(priors)
        ways = [struck.taught_prior(priors) for struck in explanations.struck]
        like_variant = (variant * (likelihood + alike)).sum(axis=1)
        rest = like_variant + fixed
        rest += sum((p * its).sum(axis=1) for p, its in zip(ways, explanations.ways, strict=True))
        found = (weights / (noise + rest))[:, None]
        due = (weights / (1 + variant.sum(axis=1) + sum(p.sum(axis=1) for p in ways)))[:, None]
        priors["spreads"] = _fit_spreads(explanations, weights, rest, allowed)

        moves = _gains_and_losses(variant * (likelihood * found - due))
        by_group = (in_groups @ moves).reshape(2, -1)
        priors["variants"] = _moved(
            priors.get("variants"), by_group * can_tell, variants.USUAL.ravel(), _CHANCE_VARIANTS
        )
        if round_ % 2:
            by_kind = _in_classes(explanations.variant_kind, len(variants.KINDS), moves.sum(axis=2))
            priors["variant kinds"] = _moved(priors.get("variant kinds"), by_kind)
        sums: dict[str, Floats] = defaultdict(lambda: np.zeros(()))
        usual = {}
        for struck, prior, its in zip(explanations.struck, ways, explanations.ways, strict=True):
            moves = _gains_and_losses(prior * (its * found - due))
            sums[struck.key] = sums[struck.key] + moves.sum(axis=1)
            usual[struck.key] = struck.usual
            if struck.way.kinds:
                key = f"{struck.key} kinds"
                sums[key] = sums[key] + _in_classes(*struck.way.kinds, moves.sum(axis=2))
        for key, moves in sums.items():
            priors[key] = _moved(priors.get(key), moves, usual.get(key))
    return priors, noise / (noise + rest), like_variant / (noise + rest)


def _fit_spreads(
    explanations: Explanations, weights: Floats, rest: Floats, allowed: Mask
) -> Floats:
    """The posterior of each spread, as the one that all alleles of a class share."""
    by_class = weights * (explanations.noise_class == np.arange(NOISE_CLASSES)[:, None])
    sums = np.full((NOISE_CLASSES, len(allowed)), -np.inf)
    sums[:, allowed] = by_class @ np.log(explanations.noise.T[allowed] + rest).T
    chances = np.exp(sums - sums.max(axis=1, keepdims=True)) * USUAL_SPREADS.reshape(sums.shape)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True)).ravel()


def _gains_and_losses(surplus: Floats) -> Floats:
    """Alleles that an explanation accounts for, and those that should have shown it and don't.

    Alleles whose reads couldn't show it count as neither, which makes EM converge in a few rounds.
    """
    gains = np.maximum(surplus.T, 0)
    return np.array([gains, gains - surplus.T]).swapaxes(1, 2)


def _in_classes(cells: np.ndarray, size: int, moves: Floats) -> Floats:
    return np.array([np.bincount(cells, row, size) for row in moves], float)


def _moved(
    factors: Floats | None,
    moves: Floats,
    usual: Floats | None = None,
    by_chance: float = _CHANCE_ERRORS,
) -> Floats:
    gains, losses = moves
    weight = _PRIOR_ALLELES
    if usual is not None:
        weight = _PRIOR_ALLELES * np.exp(-((gains / by_chance) ** 2)) + _LEAST_ALLELES * usual
    return np.asarray((gains + weight) / (losses / (1 if factors is None else factors) + weight))
