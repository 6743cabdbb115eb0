"""What a cause of false alleles must say. Each module of `causes/` holds one, named CAUSE."""

import importlib
import math
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from miscall.model.rates import Rate
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles
from miscall.pileup.terms import Floats, Integers

if TYPE_CHECKING:
    from miscall.model.scene import Scene

UNTAUGHT = 0.1  # of a way's usual share


@dataclass(frozen=True)
class Way:
    """One way in which a cause strikes a site: a molecule gets the allele with amount × reach."""

    name: str  # ways of one name share their priors, as those of the two directions do
    reach: NDArray[Any]  # for each molecule, from 0 to 1
    usual: Mapping[float, float]  # typical amounts, each with the share of all alleles that have it
    odds: NDArray[Any] | float = 1  # a factor on those shares, for each allele
    kinds: tuple[Integers, int] | None = None  # classes of alleles whose shares the run may raise
    # The chance that a variant which only some molecules can have looks just like it at a site.
    # There the run can't say how common it is, so it stays as rare as UNTAUGHT has it.
    doubt: Floats | float = 0
    # Where it changes readings and not molecules: the reach times the likelihood ratio that
    # follows, for each molecule that shows the allele.
    gain: Floats | None = None
    filters: bool = True  # False where the reads can never tell it from a variant


class Split(NamedTuple):
    """The molecules that a cause could reach at each allele, and how to name them."""

    is_reached: NDArray[Any]  # by molecule
    figure: Floats | float = math.nan  # by allele: what its sentence needs beside the counts
    grouping: Integers | int = 0  # by allele: an index into `Cause.groups`


class Evidence(NamedTuple):
    """On one allele, in molecules."""

    alt: str
    showing: int
    depth: int
    reached_showing: int
    reached: int
    figure: float
    group: str  # the words for the reached molecules

    @property
    def where(self) -> str:
        """As in "T is in 9 of 202 molecules: 9 of the 104 that ..., and 0 of the other 98"."""
        every = f"{self.alt} is in {self.showing:,} of {self.depth:,} molecules"
        reached = f"{self.reached_showing:,} of the {self.reached:,} {self.group}"
        others = self.depth - self.reached
        rest = f", and {self.showing - self.reached_showing:,} of the other {others:,}"
        return f"{every}: {reached}{rest * bool(others)}"


class Cause:
    name: str
    words: str  # after a number of alleles, as in "3 from damaged DNA"
    # For each way to split the molecules: words for those that it could reach, and for the others.
    groups: Sequence[tuple[str, str]] = (("at this site", ""),)
    figure_name = ""  # the column of `Split.figure`, if it has one
    filters_lookalikes = True  # False where `lookalike` can only ever leave an allele undecided

    @property
    def reason(self) -> str:
        """Why an allele is undecided, if this cause is the likeliest but can't filter it."""
        return f"possible_{self.name}"

    def split(self, scene: "Scene") -> Split:
        return Split(scene.is_sampled)

    def sentence(self, evidence: Evidence) -> str:
        return f"{evidence.where}."

    def rate(self, piles: Piles, traits: Traits) -> Rate | None:
        """Its share of the background, if it acts all over a run."""
        return None

    def ways(self, scene: "Scene") -> Iterable[Way]:
        return ()

    def lookalike(self, scene: "Scene") -> Floats | None:
        """If its molecules look like a variant's: its odds against one, by allele and fraction."""
        return None

    def misread_share(self, scene: "Scene") -> Floats | None:
        """For each showing molecule, its share of the blame if nothing strikes the site."""
        return None

    def across_replicates(self, alone: Floats) -> Floats | None:
        """Its log odds, from a variant's in each library alone (library × allele × fraction)."""
        return None


@cache
def causes() -> tuple[Cause, ...]:
    """In the order of their names, which matters to nothing but the output."""
    package = importlib.import_module("miscall.model.causes")
    names = sorted(module.name for module in pkgutil.iter_modules(package.__path__))
    return tuple(importlib.import_module(f"{package.__name__}.{name}").CAUSE for name in names)
