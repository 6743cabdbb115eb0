"""The profile of one sample's run: its traits, error rates and priors, and what they amount to."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from miscall.model.contamination import contamination
from miscall.model.explanations import Explanations
from miscall.model.faults import Faults
from miscall.model.fitting import fit
from miscall.model.limits import limits
from miscall.model.panel import Panel
from miscall.model.posterior import Weights, weigh
from miscall.model.rates import Tables
from miscall.model.scene import Scene
from miscall.model.survey import Survey, survey
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles
from miscall.pileup import Pileup

ALLELE_KINDS = ("transitions", "transversions", "indels")  # the last outside repeats
LIMIT_RANKS = np.linspace(0.025, 0.975, 21)
_MOST_FACTOR = 1e12


@dataclass(frozen=True)
class Profile:
    """Without arguments, it has the usual rates and priors."""

    traits: Traits = field(default_factory=Traits)
    tables: Mapping[str, Tables] = field(default_factory=dict)  # by the name of their rate
    priors: Tables = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    # For each of ALLELE_KINDS, the covered sites' limits at LIMIT_RANKS. Thin sites have none.
    limits: Mapping[str, list[float | None]] = field(default_factory=dict)
    contamination: float | None = None

    @classmethod
    def fitted(cls, drawn: Survey, *, has_primers: bool) -> Self:
        if not len(piles := drawn.piles):
            return cls()
        traits = Traits.measure(drawn)
        fitted = fit(Scene(piles, traits, has_primers=has_primers), drawn.weights)
        is_variant, by_allele = fitted.is_variant > 0.5, limits(fitted.explanations, fitted.priors)
        by_kind = {}
        for kind, name in enumerate(ALLELE_KINDS):
            ranked = np.sort(by_allele[drawn.is_blind & (fitted.explanations.variant_kind == kind)])
            if len(ranked):
                chosen = ranked[(LIMIT_RANKS * len(ranked)).astype(int)].tolist()
                by_kind[name] = [None if np.isnan(limit) else limit for limit in chosen]
        faults = Faults.measure(piles, drawn.weights * ~is_variant, is_stranded=traits.is_stranded)
        share = contamination(piles, is_variant)
        return cls(traits, fitted.tables, fitted.priors, faults, by_kind, share)

    def weigh(
        self, piles: Piles, *, has_primers: bool, panel: Panel | None = None
    ) -> tuple[Explanations, Weights]:
        scene = Scene(piles, self.traits, has_primers=has_primers, panel=panel)
        explanations = Explanations(scene, self.tables)
        return explanations, weigh(explanations, self.priors)

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> Self:
        """Call it inside `StoredFormat.load`, which reports what it raises as a damaged file."""

        def tables(lists: Mapping[str, Any]) -> Tables:
            arrays = {name: np.array(values, float).ravel() for name, values in lists.items()}
            if not all(((x >= 0) & (x < _MOST_FACTOR)).all() for x in arrays.values()):
                raise ValueError("a factor is out of range")
            return arrays

        traits = content["traits"]
        profile = cls(
            Traits(**traits | {"depths": tuple(map(float, traits["depths"]))}),
            {name: tables(its) for name, its in content["tables"].items()},
            tables(content["priors"]),
            Faults(**content["faults"]),
            {kind: [x and float(x) for x in its] for kind, its in content["limits"].items()},
            content["contamination"] and float(content["contamination"]),
        )
        profile.weigh(Piles.example(), has_primers=False)  # which every table must fit
        return profile


def learn_profiles(reads: Pileup, *, everywhere: bool = False) -> dict[str, Profile]:
    """For each sample, from a draw of the places that its reads cover, or from all of them."""
    return {
        sample: Profile.fitted(drawn, has_primers=reads.primers is not None)
        for sample, drawn in survey(reads, everywhere=everywhere)
    }
