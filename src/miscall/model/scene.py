"""Some alleles' molecules, with the error rates that a run's profile gives them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.model import background
from miscall.model._integrals import log_likelihoods
from miscall.model.cause import causes
from miscall.model.panel import Panel
from miscall.model.rates import Rate, Tables
from miscall.model.traits import Traits
from miscall.molecules._sums import moments, totals
from miscall.molecules.piles import Piles
from miscall.molecules.terms import FAR, Mark
from miscall.pileup.terms import Floats, Integers, Mask

MISREADS, PLAIN = "misreads", "plain"
_MOST_LOG_RATIO = 35  # of one molecule; a surer one would change nothing but could overflow
_PLACES = 8
_SHOTGUN_LUMPS = 1.4  # real shotgun reads end together so much more often than chance has it


class Scene:
    """Arrays named `shown_...` have a row for each molecule that shows its allele."""

    def __init__(
        self, piles: Piles, traits: Traits, *, has_primers: bool, panel: Panel | None = None
    ) -> None:
        self.piles, self.traits, self.has_primers, self.panel = piles, traits, has_primers, panel
        self.shown = np.flatnonzero(piles.shows)
        self.shown_allele = piles.each(np.arange(len(piles)))[self.shown]
        self.shown_weight = piles["weight"][self.shown]
        self.shown_rows = np.bincount(self.shown_allele, minlength=len(piles))
        # The molecules under a listed primer hold its base, whatever the sample has.
        self.is_sampled = ~piles.has(Mark.PRIMED)
        # A poor base call says less against the allele.
        doubt = background.STATED / 3 / (1 - background.STATED)
        doubts = np.where(piles["calls"] != 0, doubt.astype(np.float32).take(piles["quality"]), 1)
        self.lacks = (1 - doubts[0] * doubts[1]) * ~piles.shows
        self.misreads = background.misreads(piles)
        rates = {cause.name: cause.rate(piles, traits) for cause in causes()}
        self.rates: dict[str, Rate] = {PLAIN: background.plain_noise(piles, traits)}
        self.rates |= {name: rate for name, rate in rates.items() if rate}

    def apply(self, tables: Mapping[str, Tables]) -> None:
        """Work out the rates of the showing molecules."""
        readings = np.array([self.shown, self.shown + len(self.piles.molecules)])
        self.shown_calls = self.piles["calls"].take(self.shown, axis=1)
        self.shown_misread = self.misreads.of(tables.get(MISREADS, {}), readings).clip(1e-10)
        stated = background.STATED[self.piles["quality"].take(self.shown, axis=1)]
        right = np.where(self.piles.is_indel[self.shown_allele], 1, 1 - stated)
        logs = self.shown_calls * np.log(np.maximum(right / self.shown_misread, 1))
        # How much likelier its readings are if the molecule holds the allele.
        self.shown_direction_ratio = np.exp(logs.clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO))
        self.shown_read_ratio = np.exp(logs.sum(axis=0).clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO))
        self.shown_ratio = np.where(self.is_sampled[self.shown], self.shown_read_ratio, 1)
        self.shown_parts = {
            name: rate.of(tables.get(name, {}), self.shown) for name, rate in self.rates.items()
        }
        self.shown_background = np.sum(list(self.shown_parts.values()), axis=0).clip(max=0.5)
        self.shown_base = 1 + self.shown_background * (self.shown_ratio - 1)

    def background(self, tables: Mapping[str, Tables]) -> Floats:
        """The chance that each molecule holds the allele, if nothing strikes the site."""
        self.parts = {name: rate.of(tables.get(name, {})) for name, rate in self.rates.items()}
        return np.asarray(sum(self.parts.values()))

    def shown_total(self, values: NDArray[Any]) -> Floats:
        return totals(self.shown_rows, self.shown_weight, values)

    def shown_mean(self, values: NDArray[Any]) -> Floats:
        return np.asarray(self.shown_total(values) / self.showing.clip(1e-9))

    @cached_property
    def showing(self) -> Floats:
        return self.shown_total(self.is_sampled[self.shown])

    @cached_property
    def lacking(self) -> Floats:
        return self.piles.total(self.lacks * self.is_sampled)

    @cached_property
    def _lacking_weight(self) -> NDArray[np.float32]:
        return np.asarray(self.piles["weight"] * self.lacks, np.float32)

    def spared(self, reach: NDArray[Any], wanted: Mask) -> tuple[Floats, Floats]:
        """The reached molecules that lack each allele, as a number that all have one reach."""
        total, squares = moments(self.piles.rows, self._lacking_weight, reach, wanted)
        mean = squares / total.clip(1e-30)
        return total / mean.clip(1e-30), mean

    def integrate(
        self, slopes: Floats, spared: tuple[Floats, Floats], grid: Floats, wanted: Mask
    ) -> Floats:
        """Log likelihoods by allele and amount, against the background alone. 0 if not wanted."""
        return log_likelihoods(self.shown_rows, self.shown_weight, slopes, *spared, grid, wanted)

    @cached_property
    def has_templates(self) -> Floats:
        """The chance that a site's molecules were copied from several, which may differ."""
        return np.maximum(self.stacked, self.traits.is_stranded)

    @cached_property
    def stacked(self) -> Floats:
        """The chance that a site lies in amplicons, whose molecules end at set places.

        In a shotgun library, a site is as likely anywhere from a molecule's end to its read's end.
        """
        piles = self.piles
        if self.has_primers:
            return np.ones(len(piles))
        left, right = piles["ends"].astype(np.float32)
        span = np.minimum(piles["read_length"], (left + right).clip(max=FAR) / 2 + 1)
        place = (_PLACES * piles.nearer_end / span).astype(np.int64).clip(max=_PLACES - 1)
        cells: Integers = piles.each(np.arange(len(piles)) * _PLACES) + place
        counts = np.bincount(cells, piles["weight"], _PLACES * len(piles)).reshape(-1, _PLACES)
        together = _PLACES * (counts**2).sum(axis=1) / counts.sum(axis=1).clip(1e-9) ** 2
        by_chance = 2 * _PLACES * piles.total(piles["weight"]) / counts.sum(axis=1).clip(1e-9) ** 2
        return np.asarray(
            1 / (1 + np.exp(((_SHOTGUN_LUMPS + by_chance - together) / 0.06).clip(max=50)))
        )
