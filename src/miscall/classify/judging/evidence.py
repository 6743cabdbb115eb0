"""Describe the molecules of some alleles, and how a profile weighs them, in rows."""

from collections.abc import Sequence

import numpy as np

from miscall.classify.verdicts import CAUSES, ROW, WEIGHTS
from miscall.formats.bases import COMPLEMENT
from miscall.model.explanations import Explanations
from miscall.model.limits import limits
from miscall.model.posterior import Weights
from miscall.model.profile import Profile
from miscall.pileup.terms import Records

_COPIED = (
    *("length", "depth", "calls", "quality", "reference_quality"),
    *("confirmed", "contradicted", "tagged"),
)
_SUMMED = (
    "depth",
    "calls",
    "confirmed",
    "contradicted",
    "tagged",
    "showing",
    "molecules",
    "counted",
    "reached",
)


def describe(explanations: Explanations, profile: Profile) -> Records:
    """ROW, without the verdicts."""
    scene = explanations.scene
    piles, rows = scene.piles, np.zeros(len(scene.piles), ROW)
    for name in _COPIED:
        rows[name] = piles.alleles[name]
    rows["is_covered"], rows["allele"] = True, piles.alleles["base"]
    shares = rows["calls"] / rows["depth"].clip(1)
    rows["is_reverse"] = shares[:, 1] >= shares[:, 0]
    context = piles.alleles["context"]
    rows["context"] = np.where(
        rows["is_reverse"][:, None], COMPLEMENT[context[:, :1:-1]], context[:, :3]
    )
    rows["showing"], rows["molecules"] = scene.showing, scene.showing + scene.lacking
    molecules = rows["molecules"].clip(1e-9)
    # A base call counts as far as it is likelier the allele's than a misreading.
    held = (scene.showing / molecules)[scene.shown_allele] * scene.shown_ratio
    held = held / (held + 1 - (scene.showing / molecules)[scene.shown_allele] + 1e-9)
    rows["fraction"] = scene.shown_total(held * scene.is_sampled[scene.shown]) / molecules
    rows["expected"] = explanations.expected / scene.lacking.clip(1e-9)
    rows["limit"] = limits(explanations, profile.priors)
    # Copies are counted one by one here, as in `calls` and `depth`.
    primed = piles.total(~scene.is_sampled & piles.shows), piles.total(~scene.is_sampled)
    calls, lacking = rows["calls"].sum(axis=1), (rows["depth"] - rows["calls"]).sum(axis=1)
    calls, lacking = calls + primed[0], lacking + primed[1] - primed[0]
    calls, lacking = np.rint(calls), np.rint(lacking)
    rows["counted"] = np.column_stack((calls, calls + lacking))
    # What a row stands for, among the molecules that show its allele or among the others.
    lacks = ~piles.shows
    calls /= scene.shown_total(np.ones(len(scene.shown))).clip(1e-9)
    lacking /= piles.total(lacks).clip(1e-9)
    for number, cause in enumerate(CAUSES):
        is_reached, rows["figures"][:, number], rows["groupings"][:, number] = cause.split(scene)
        showing = np.rint(calls * scene.shown_total(is_reached[scene.shown]))
        others = np.rint(lacking * piles.total(is_reached * lacks))
        rows["reached"][:, number] = np.column_stack((showing, showing + others))
    return rows


def pooled(libraries: Sequence[Records]) -> Records:
    """The counts of all, with the rest from the library that shows each allele most."""
    every = np.array(libraries)
    best = (every["showing"] + every["is_covered"]).argmax(axis=0)
    rows: Records = every[best, np.arange(every.shape[1])]
    for name in _SUMMED:
        rows[name] = every[name].sum(axis=0)
    for name in ("fraction", "expected"):
        rows[name] = (every[name] * every["molecules"]).sum(axis=0) / rows["molecules"].clip(1e-9)
    rows["limit"] = np.fmin.reduce(np.where(every["is_covered"], every["limit"], np.nan))
    return rows


def packed(weights: Weights) -> Records:
    rows = np.zeros(len(weights.prior), WEIGHTS)
    rows["prior"], rows["support"] = weights.prior, weights.support
    rows["rivals"], rows["lookalikes"] = weights.rivals.T, weights.lookalikes.T
    rows["precious"] = weights.precious
    return rows


def unpacked(rows: Records) -> Weights:
    """A row of zeros, as for a site without coverage, speaks for nothing."""
    rivals = rows["rivals"].T.astype(float)
    rivals[0, ~rivals.any(axis=0)] = 1
    prior, support = rows["prior"].astype(float), rows["support"].astype(float)
    return Weights(prior, support, rivals, rows["lookalikes"].T.astype(float), rows["precious"])
