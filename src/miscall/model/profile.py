"""The profile of one sample's run: its traits, its error rates and its priors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from miscall.model.explanations import Explanations, Posterior, weigh
from miscall.model.fitting import fit
from miscall.model.rates import Tables
from miscall.model.scene import Scene
from miscall.model.survey import Survey, survey
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles, Reads
from miscall.pileup.terms import Records


@dataclass(frozen=True)
class Profile:
    """Without arguments, it has the usual rates and priors."""

    traits: Traits = field(default_factory=Traits)
    tables: Mapping[str, Tables] = field(default_factory=dict)  # by the name of their rate
    priors: Tables = field(default_factory=dict)

    @classmethod
    def fitted(cls, drawn: Survey, *, has_primers: bool) -> Self:
        if not len(drawn.piles):
            return cls()
        traits = Traits.measure(drawn)
        return cls(traits, *fit(Scene(drawn.piles, traits, has_primers=has_primers), drawn.weights))

    def weigh(
        self, piles: Piles, *, has_primers: bool, panel: Records | None = None
    ) -> tuple[Explanations, Posterior]:
        scene = Scene(piles, self.traits, has_primers=has_primers, panel=panel)
        explanations = Explanations(scene, self.tables)
        return explanations, weigh(explanations, self.priors)


def learn_profiles(reads: Reads, *, everywhere: bool = False) -> dict[str, Profile]:
    """For each sample, from a draw of the places that its reads cover, or from all of them."""
    return {
        sample: Profile.fitted(drawn, has_primers=reads.primers is not None)
        for sample, drawn in survey(reads, everywhere=everywhere).items()
    }
