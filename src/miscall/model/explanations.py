"""Let noise, a variant, each cause, and a variant on top of a cause compete for an allele."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miscall.model import variants
from miscall.model._integrals import log_likelihoods
from miscall.model.amounts import MULTIPLES, SHARES, bell
from miscall.model.cause import UNTAUGHT, Cause, Way, causes
from miscall.model.rates import Tables
from miscall.model.repeats import repeat_class
from miscall.model.scene import Scene
from miscall.pileup.terms import Floats, Integers

AMOUNT_WIDTH = 0.9  # in log odds, of the bell around each typical amount of a way
# A site's noise is log-normal, with a tail for errors early in PCR: one twice as common among the
# molecules is half as likely. A run chooses the spread and the tail, and corrects its rates' level.
_SHAPES = np.meshgrid([0.35, 0.65, 0.95], [0.002, 0.006], [0.3, 0.5, 0.7, 1, 1.4])
SPREADS, TAILS, _LEVELS = (grid.reshape(-1, 1) for grid in _SHAPES)
_NOISE_BELLS = np.exp(-0.5 * (np.log(MULTIPLES / _LEVELS) / SPREADS + SPREADS / 2) ** 2)
_NOISE_BELLS /= _NOISE_BELLS.sum(axis=1, keepdims=True)
_NOISE_TAILS = TAILS / MULTIPLES * (MULTIPLES > 3)
NOISE_CLASSES = 3  # substitutions, plain indels, and indels in repeats
_TAIL_SHARES = np.array([1, 0.75, 0])  # PCR makes few indels, but for its slips in repeats
USUAL_SPREADS = np.full(NOISE_CLASSES * len(SPREADS), 1 / len(SPREADS))
_MOST_NOISE = (0.025, 0.15)  # of a site's molecules; the second where its usual rate is high
_SLIGHT_LEAN, _FEW_MOLECULES = 0.2, 10
_WAYS_UNDER_A_VARIANT = 2  # the likeliest; others add nothing to the sum


@dataclass(frozen=True)
class Struck:
    """How well one way of a cause explains each allele."""

    cause: Cause
    way: Way
    slopes: Floats
    spared: tuple[Floats, Floats]
    logs: Floats  # by allele and amount

    @property
    def key(self) -> str:
        return f"{self.cause.name} {self.way.name}"

    @cached_property
    def usual(self) -> Floats:
        return np.array(list(self.way.usual.values()))

    @cached_property
    def bells(self) -> Floats:
        return bell(list(self.way.usual), AMOUNT_WIDTH)

    def taught_prior(self, priors: Tables) -> Floats:
        """The odds against plain noise that the run sets, by allele and typical amount."""
        odds = np.ones(len(self.logs)) * self.way.odds * (1 - self.way.doubt)
        if self.way.kinds and (factors := priors.get(f"{self.key} kinds")) is not None:
            odds *= factors[self.way.kinds[0]]
        return np.outer(self.usual * priors.get(self.key, 1), odds).T

    @cached_property
    def fixed_prior(self) -> Floats:
        odds = np.ones(len(self.logs)) * self.way.odds * self.way.doubt
        return np.outer(UNTAUGHT * self.usual, odds).T

    def prior(self, priors: Tables) -> Floats:
        return self.taught_prior(priors) + self.fixed_prior


class Explanations:
    """Likelihoods, which hold for any priors. Each allele's are scaled so that the best is 1.

    The tables by allele are stored by columns, hence the `.T`: NumPy is slow along short rows.
    """

    def __init__(self, scene: Scene, tables: Mapping[str, Tables]) -> None:
        self.scene = scene
        scene.apply(tables)
        piles = scene.piles
        self.noise_class = np.where(piles.is_indel, 1 + (repeat_class(piles.alleles) > 0), 0)
        self.variant_kind, self.polymorphism = (
            variants.kinds_of(piles),
            variants.polymorphism(piles),
        )
        self._by_bell = variants.by_bell(self.polymorphism)
        self.expected = piles.total(scene.background(tables) * scene.lacks * scene.is_sampled)
        noise_logs, self.variant_logs = self._noise_logs(), variants.log_likelihoods(scene)
        self.struck = [self._strike(c, way) for c in causes() for way in c.ways(scene)]
        every = (noise_logs, self.variant_logs, *(struck.logs for struck in self.struck))
        self.scale = np.max([logs.max(axis=1) for logs in every], axis=0)[:, None]
        self._by_multiple = np.exp(noise_logs - self.scale)
        tails = _TAIL_SHARES[self.noise_class]
        by_tail = self._by_multiple * tails[:, None]
        self.noise = (_NOISE_BELLS @ self._by_multiple.T + _NOISE_TAILS @ by_tail.T).T  # by shape
        self.noise /= 1 + np.outer(_NOISE_TAILS.sum(axis=1), tails).T
        self.variant = np.exp(self.variant_logs - self.scale)  # by fraction
        self.ways = [(s.bells @ np.exp(s.logs - self.scale).T).T for s in self.struck]
        odds = ((cause, cause.lookalike(scene)) for cause in causes())
        self.lookalikes = {cause: its for cause, its in odds if its is not None}

    def _noise_logs(self) -> Floats:
        scene = self.scene
        spared = scene.lacking, self.expected / scene.lacking.clip(1e-9)
        # Among hundreds of molecules, a slight lean to the noisier kinds would decide by chance.
        lean = scene.shown_mean(np.log(scene.shown_background)) - np.log(spared[1].clip(1e-30))
        lean = lean.clip(0, _SLIGHT_LEAN) * (
            1 - _FEW_MOLECULES / scene.showing.clip(_FEW_MOLECULES)
        )
        slopes = (1 - 1 / scene.shown_base).clip(0) * np.exp(-lean)[scene.shown_allele]
        logs = scene.integrate(slopes, spared, MULTIPLES - 1, np.ones(len(scene.piles), bool))
        # No multiple may take a molecule's chance past 1, nor a site's to a heterozygote's.
        highest = spared[1].copy()
        np.maximum.at(highest, scene.shown_allele, scene.shown_background)
        typical = np.where(scene.lacking > 0, spared[1], highest)
        logs += too_noisy(typical)
        return np.where(np.outer(MULTIPLES, highest).T <= 1, logs, -np.inf)

    def _strike(self, cause: Cause, way: Way) -> Struck:
        scene = self.scene
        reach = way.reach[scene.shown]
        gain = reach * scene.shown_ratio if way.gain is None else way.gain
        is_possible = np.ones(len(scene.piles)) * way.odds > 0
        slopes, spared = gain / scene.shown_base - reach, scene.spared(way.reach, is_possible)
        return Struck(
            cause, way, slopes, spared, scene.integrate(slopes, spared, SHARES, is_possible)
        )

    def noise_mass(self, priors: Tables) -> Floats:
        spreads = priors.get("spreads", USUAL_SPREADS).reshape(NOISE_CLASSES, -1)
        return self._of_own_class(spreads @ self.noise.T)

    def unusual_mass(self, priors: Tables) -> Floats:
        """The part of the noise that the run's usual causes can't be blamed for.

        It is the tail. In a repeat, where nothing but the count tells a slip, it is any high count.
        """
        spreads = priors.get("spreads", USUAL_SPREADS).reshape(NOISE_CLASSES, -1)
        weights = spreads @ (_NOISE_TAILS / (1 + _NOISE_TAILS.sum(axis=1, keepdims=True)))
        weights *= _TAIL_SHARES[:, None]
        weights[-1] = spreads[-1] @ _NOISE_BELLS * (1 - 1 / MULTIPLES).clip(0)
        return self._of_own_class(weights @ self._by_multiple.T)

    def _of_own_class(self, by_class: Floats) -> Floats:
        return np.asarray(by_class[self.noise_class, np.arange(len(self.noise_class))])

    def variant_prior(self, priors: Tables) -> Floats:
        """The odds against plain noise, by allele and bell of the fraction."""
        return np.asarray(
            variant_priors(priors).T.take(self.variant_kind, axis=1).T * self._by_bell
        )

    def on_top(self, priors: Tables, way_masses: Floats, is_open: np.ndarray) -> Floats:
        """The log likelihood of each fraction together with a cause, weighted by its prior."""
        scene, alleles = self.scene, np.arange(is_open.sum())
        logs = np.full_like(self.variant_logs, -np.inf)
        rows, sizes = np.flatnonzero(is_open[scene.shown_allele]), scene.shown_rows[is_open]
        slopes = np.array([struck.slopes[rows] for struck in self.struck])
        spared = np.array([struck.spared for struck in self.struck])[:, :, is_open]
        weights = np.array([s.prior(priors)[is_open] @ s.bells for s in self.struck])
        own = scene.shown_ratio[rows] / scene.shown_base[rows] - 1
        molecules, mixed, every = scene.shown_weight[rows], logs[is_open], is_open[is_open]
        ranked = np.argsort(-way_masses[:, is_open], axis=0, kind="stable")
        best: Integers
        for best in ranked[:_WAYS_UNDER_A_VARIANT]:
            its = slopes[np.repeat(best, sizes), np.arange(len(rows))]
            its_spared = spared[best, 0, alleles], spared[best, 1, alleles]
            prior = np.asfortranarray(weights[best, alleles])
            for at, fraction in enumerate(SHARES):
                lifted = (its * (1 - fraction) / (1 + fraction * own)).clip(-1)
                both = log_likelihoods(sizes, molecules, lifted, *its_spared, SHARES, every)
                mixed[:, at] = np.logaddexp(mixed[:, at], log_mix(both, prior))
        logs[is_open] = mixed
        return np.asarray(logs + self.variant_logs)


def too_noisy(rates: Floats) -> Floats:
    """By rate and multiple: a log factor that fades where noise would reach a variant's share."""
    highest = (4 * rates).clip(*_MOST_NOISE)
    return np.asarray(-np.log1p(np.outer(MULTIPLES**6, (rates / highest) ** 6)).T)


def noise_priors(priors: Tables) -> Floats:
    """By class of noise and multiple."""
    shapes = priors.get("spreads", USUAL_SPREADS).reshape(NOISE_CLASSES, -1)
    return np.asarray(shapes @ _NOISE_BELLS + _TAIL_SHARES[:, None] * (shapes @ _NOISE_TAILS))


def variant_priors(priors: Tables) -> Floats:
    """By kind of allele and bell of the fraction."""
    by_group = variants.USUAL * priors.get("variants", np.ones(variants.USUAL.size)).reshape(
        variants.USUAL.shape
    )
    by_kind = variants.KINDS * priors.get("variant kinds", 1)
    return np.asarray(by_kind[:, None] * by_group[variants.GROUPS])


def log_mix(logs: Floats, weights: Floats) -> Floats:
    top = logs.max(axis=1, keepdims=True).clip(-1e300)
    return np.asarray(top[:, 0] + np.log((np.exp(logs - top) * weights).sum(axis=1) + 1e-300))
