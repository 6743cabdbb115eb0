"""The instrument misreads a site: in one direction, or with poor base calls in either."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from miscall.model.background import STATED
from miscall.model.cause import Cause, Evidence, Split, Way
from miscall.model.scene import Scene
from miscall.model.traits import POORNESS
from miscall.pileup.terms import CONFIDENT_QUALITY, GOOD_QUALITY, Floats

_LISTED, _LISTED_AMOUNT = 3, 0.4  # the odds that a panel's site errs in this sample too
_GOOD = POORNESS[33]  # better calls that show an allele in both directions are not misread
_LAST_CYCLES = 3  # of a read, which may be misread far more often than the rest
_TRACE = 0.01  # of one direction's errors, in the other


class Instrument(Cause):
    name = "instrument"
    words = "misread by the instrument"
    groups = (
        ("that were read forward", "that were read only in reverse"),
        ("that were read in reverse", "that were read only forward"),
        ("whose base call is poor", "whose base call is good"),
    )
    figure_name = "contradicted"

    def ways(self, scene: Scene) -> Iterator[Way]:
        piles = scene.piles
        is_small = piles.each(np.abs(piles.alleles["length"]) <= 1)  # it skips no more than a base
        is_read = (piles["calls"] != 0) & scene.is_sampled & is_small
        poor = POORNESS.take(piles["quality"]) * is_read
        middling, any_call = np.sqrt(poor), is_read.astype(np.float32)
        doubt = scene.has_templates

        def way(name: str, by_direction: np.ndarray, usual: dict[float, float], **more: Any) -> Way:
            shown = by_direction.take(scene.shown, axis=1)
            gain = (shown * scene.shown_direction_ratio).sum(axis=0)
            return Way(name, by_direction.sum(axis=0).clip(max=1), usual, gain=gain, **more)

        found = np.array([piles.total(its) for its in poor])
        due = scene.traits.poor_calls * np.array([piles.total(its) for its in is_read])
        odds = _odds_by_qualities(found.sum(axis=0), due.sum(axis=0))
        yield way("poor calls", (poor - _GOOD).clip(0) / 2, {0.2: 1e-3, 0.7: 1e-4}, odds=odds)
        for direction, before in enumerate(piles.neighbours(-1)):
            change = (piles.changes, 15 - piles.changes)[direction]
            kinds = np.where(piles.is_indel, 0, 4 * change + before), 64
            side = np.roll(np.array([[1], [_TRACE]], np.float32), direction)
            odds = _odds_by_qualities(found[direction], due[direction])
            usual = {0.2: 1e-3, 0.7: 2e-4}
            yield way("poor calls one way", poor * side, usual, odds=odds, kinds=kinds)
            # One amplicon's variant may look the same, but it would not spoil the qualities.
            usual, like = {0.1: 1e-4, 0.6: 2e-5}, doubt / odds.clip(1)
            yield way("most calls", middling * side, usual, odds=odds, kinds=kinds, doubt=like)
            usual, odds = {0.08: 2e-6, 0.6: 1e-5}, odds.clip(1)
            yield way("any calls", any_call * side, usual, odds=odds, kinds=kinds, doubt=like)
            is_last = piles["flanks"][1 - direction] < _LAST_CYCLES
            odds = odds * (scene.shown_total((poor[direction] * is_last)[scene.shown]) > 0.5)
            yield way("last cycles", poor * side * is_last, {0.7: 1e-4}, odds=odds)
            if scene.panel:
                rate = scene.panel.error_rates(piles.keys, piles.alleles["base"], direction)
                rate[piles.is_indel] = 0
                listed = any_call * side * piles.each(np.minimum(rate / _LISTED_AMOUNT, 1))
                yield way("in the panel", listed, {_LISTED_AMOUNT: _LISTED}, odds=1.0 * (rate > 0))

    def misread_share(self, scene: Scene) -> Floats:
        """A confident base call that no mate contradicts may as well be the library's noise."""
        confident = STATED[CONFIDENT_QUALITY] / 3
        return np.asarray(1 / (scene.shown_base + confident * scene.shown_ratio))

    def split(self, scene: Scene) -> Split:
        """By quality if most of the allele's base calls are poor, or else by direction."""
        piles, calls = scene.piles, scene.piles["calls"]
        counts = np.where(piles.shows, calls > 0, calls != 0)
        is_poor = (piles["quality"] * counts).max(axis=0) < GOOD_QUALITY
        shares = piles.alleles["calls"] / piles.alleles["depth"].clip(1)
        grouping = np.where(scene.shown_mean(is_poor[scene.shown]) > 0.5, 2, shares.argmax(axis=1))
        is_reached = np.choose(piles.each(grouping), (*counts, is_poor))
        return Split(is_reached, piles.alleles["contradicted"], grouping)

    def sentence(self, evidence: Evidence) -> str:
        mates = f"; the mate reads otherwise in {evidence.figure:,.0f}" * bool(evidence.figure)
        return f"{evidence.where}{mates}."


def _odds_by_qualities(poor: Floats, due: Floats) -> Floats:
    """A site is the likelier to err, by the square, the more of its base calls are poor."""
    return np.asarray((poor + 1) * (poor + 2) / 2 / (1 + due) ** 2)


CAUSE = Instrument()
