"""Oxidation and deamination change one strand of a molecule. Its ends fray, in any way."""

from collections.abc import Iterator

import numpy as np

from miscall.model import library
from miscall.model.cause import Cause, Evidence, Split, Way
from miscall.model.rates import Rate, classes
from miscall.model.scene import Scene
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles
from miscall.report.findings import percent

_USUAL = 5e-6  # of the molecules; every library has a little
_END_BANDS = (1, 3, 6, 12)  # bases from a molecule's end
_ALONG = np.zeros(16, bool)
_ALONG[[4 * true + wrong for true, wrong in library.STRAND_DAMAGE.values()]] = True


class Damage(Cause):
    name = "damage"
    words = "from damaged DNA or frayed ends"
    groups = (
        ("on the original strand that damage would change", "on the other strand"),
        (f"that end within {_END_BANDS[-1]} bases", "that end further off"),
    )
    figure_name = "rate"

    def rate(self, piles: Piles, traits: Traits) -> Rate:
        change = _on_original_strand(piles)
        left, right = piles["ends"]
        end = ((left > right) ^ piles["strand"]).astype(np.uint8)
        band, bands = classes(_END_BANDS, piles.nearer_end)
        is_inside = band == bands - 1
        # In a stranded library, the sample's own alleles lie on one strand too.
        can_be = (_ALONG[change] & (not traits.is_stranded)) | ~is_inside
        neighbours = {
            name: (np.where(piles["strand"], *map(piles.each, piles.neighbours(offset)[::-1])), 4)
            for name, offset in (("before", -1), ("after", 1))
        }
        place = np.where(is_inside, 0, 1 + 2 * band + end), 2 * bands - 1
        return Rate(
            _USUAL * can_be,
            {"change": (change, 16), "place": place, **neighbours},
            ("place", "change by place", "change by before", "change by after"),
        )

    def ways(self, scene: Scene) -> Iterator[Way]:
        """Some sites are damaged far more than the rest, or in a run that has little."""
        piles, change = scene.piles, scene.piles.changes
        can_be = (_ALONG[change] | _ALONG[15 - change]) & (not scene.traits.is_stranded)
        reach = _ALONG[_on_original_strand(piles)] & scene.is_sampled
        kinds = np.maximum(change, 15 - change), 16
        yield Way("hot spots", reach, {0.03: 2e-5, 0.2: 1e-5}, can_be * 1.0, kinds)

    def split(self, scene: Scene) -> Split:
        piles = scene.piles
        places = _ALONG[_on_original_strand(piles)], piles.nearer_end < _END_BANDS[-1]
        on_strand, at_ends = (scene.shown_total(place[scene.shown]) for place in places)
        grouping = ((at_ends > on_strand) | (piles.total(places[0]) == 0)).astype(int)
        is_reached = np.choose(piles.each(grouping), places)
        return Split(is_reached, piles.mean(scene.parts[self.name], is_reached), grouping)

    def sentence(self, evidence: Evidence) -> str:
        rate = percent(evidence.figure)
        return f"{evidence.where}; this library's rate in the first group is {rate}."


def _on_original_strand(piles: Piles) -> np.ndarray:
    return np.asarray(piles.each(piles.changes.astype(np.uint8)) ^ 15 * piles["strand"])


CAUSE = Damage()
