"""Say what was learned of each sample's run."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from miscall.classify.judging.tallies import INSIDE
from miscall.classify.profile.run import Profile
from miscall.formats.bases import BASES
from miscall.report.findings import Metric, Table
from miscall.stats.damage_rule import DAMAGE_EXCESS, END_EXCESS

_KINDS = ("transitions", "transversions", "indels")
_COLUMNS = ("Sample", "Typical depth", "Transitions", "Transversions", "Indels outside repeats")
_FEW_CALLS = 100_000  # they hold about as many good mismatches as the bundled rates weigh


class Description(NamedTuple):
    sentences: list[str]
    summary: dict[str, Any]
    metrics: list[Metric]
    table: Table


def describe_profiles(profiles: Mapping[str, Profile]) -> Description:
    summary = {name: _summary(profile) for name, profile in profiles.items()}
    rows = [
        (name, its["depth"], *map(_percent, its["detection_limits"].values()))
        for name, its in summary.items()
    ]
    table = Table("The least share of the reads that can be told from noise", _COLUMNS, rows)
    if len(summary) != 1:
        return Description([], summary, [], table)
    (only,) = summary.values()
    metrics = [
        Metric(
            f"detection_limit_{kind}",
            f"Limit, {kind}",
            f"The least share of the reads at which {kind} can be told from noise",
            None if math.isnan(limit) else 100 * limit,
            "{:.1f}",
            "%",
            hidden=True,
        )
        for kind, limit in only["detection_limits"].items()
    ]
    return Description(_sentences(only), summary, metrics, table)


def _summary(profile: Profile) -> dict[str, Any]:
    damage = profile.substitutions.damage
    return {
        "base_calls": profile.calls,
        "depth": profile.depth,
        "stranded": profile.is_stranded,
        "detection_limits": profile.detection_limits(),
        "damage_rates": {
            f"{BASES[base]}>{BASES[wrong]}": {
                "inside": damage[base, wrong, INSIDE],
                "at_ends": damage[base, wrong].max(),
            }
            for base, wrong in np.argwhere(damage.any(axis=2))
        },
    }


def _sentences(summary: Mapping[str, Any]) -> list[str]:
    limits, sentences = summary["detection_limits"], []
    if not any(map(math.isnan, limits.values())):
        transitions, transversions, indels = (_percent(limits[kind]) for kind in _KINDS)
        sentences.append(
            f"At this run's typical depth of {summary['depth']:,.0f}, a variant can be told from "
            f"noise once {transitions} of the reads show it (transitions), {transversions} "
            f"(transversions) or {indels} (indels outside repeats)."
        )
    sentences.extend(_damage_in_words(summary["damage_rates"]))
    if summary["base_calls"] < _FEW_CALLS:
        sentences.append("There were few reads to learn the noise from, so usual rates filled in.")
    return sentences


def _damage_in_words(rates: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    """Every library has a little, so this names only what errorpair-scan calls a problem."""
    for key, least, where in (
        ("inside", DAMAGE_EXCESS, "on each molecule's original strand"),
        ("at_ends", END_EXCESS, "at the ends of its molecules"),
    ):
        rate, change = max(((its[key], name) for name, its in rates.items()), default=(0, ""))
        if rate >= least:
            yield (
                f"The library is damaged: {where}, {_percent(rate)} of the {change[0]} bases "
                f"became {change[2]}. The verdicts allow for that."
            )
            return


def _percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{float(f'{100 * share:.2g}'):g}%"
