"""Say what was learned of each sample's run."""

from collections.abc import Iterator, Mapping
from typing import Any

from miscall.model.contamination import CONTAMINATED
from miscall.model.profile import ALLELE_KINDS, LIMIT_RANKS, Profile
from miscall.report.findings import Metric, Table, percent

_COLUMNS = (
    *("Sample", "Median depth", "Transitions", "Transversions", "Indels outside repeats"),
    *("Damage", "Contamination"),
)
_FEW_CALLS = 100_000  # they hold about as many good mismatches as the usual rates weigh
_MOST_NAMED = 8  # samples that get sentences of their own


def summarise(profile: Profile) -> dict[str, Any]:
    faults, traits = profile.faults, profile.traits
    return {
        "base_calls": traits.base_calls,
        "depth": traits.depth,
        "stranded": traits.is_stranded,
        "detection_limits": median_limits(profile),
        "limit_curve": {"share_of_sites": LIMIT_RANKS.round(4), **profile.limits},
        "damage_rates": {
            change: {
                "inside": faults.damage.get(change, 0),
                "at_ends": faults.end_damage.get(change, faults.damage.get(change)),
            }
            for change in {**faults.damage, **faults.end_damage}
        },
        "hairpins": faults.hairpins,
        "contamination": profile.contamination,
    }


def median_limits(profile: Profile) -> dict[str, float | None]:
    limits = {kind: profile.limits.get(kind, [None]) for kind in ALLELE_KINDS}
    return {kind: curve[len(curve) // 2] for kind, curve in limits.items()}


def sentences(profiles: Mapping[str, Profile]) -> Iterator[str]:
    if len(profiles) == 1:
        yield from _sentences(*profiles.values())
        return
    # Those with a fault come first.
    names = sorted(profiles, key=lambda name: not any(_faults(profiles[name])))
    for name in names[:_MOST_NAMED]:
        yield f"{name}: {' '.join(_sentences(profiles[name]))}"
    if names[_MOST_NAMED:]:
        yield f"The report and the summary have the other {len(names) - _MOST_NAMED:,} samples."


def table(profiles: Mapping[str, Profile]) -> Table:
    rows = [
        (
            *(name, its.traits.depth, *map(_share, median_limits(its).values())),
            ", ".join({**its.faults.damage, **its.faults.end_damage}) or "none",
            _share(its.contamination),
        )
        for name, its in profiles.items()
    ]
    caption = "The three limits are the least fractions that half the covered sites could show."
    return Table("Each sample's run", _COLUMNS, rows, caption)


def metrics(profile: Profile) -> list[Metric]:
    def share(key: str, title: str, meaning: str, value: float | None) -> Metric:
        is_notable = key == "contamination" and (value or 0) >= CONTAMINATED
        return Metric(key, title, meaning, value and 100 * value, "{:.1f}", "%", not is_notable)

    meaning = "The least fraction at which {} could be seen at half the covered sites"
    limits = (
        share(f"detection_limit_{kind}", f"Limit, {kind}", meaning.format(kind), limit)
        for kind, limit in median_limits(profile).items()
    )
    others = "Share of the reads that come from another individual"
    return [*limits, share("contamination", "Contamination", others, profile.contamination)]


def _sentences(profile: Profile) -> Iterator[str]:
    yield from _faults(profile)
    limits, depth = median_limits(profile), f"median depth {profile.traits.depth:,.0f}"
    seen = [f"{kind} from {percent(limit)}" for kind, limit in limits.items() if limit]
    if seen:
        yield f"Half the covered sites ({depth}) could show {', '.join(seen)}."
    else:
        yield f"Most covered sites ({depth}) have too few reads to be sure of showing a variant."
    if profile.traits.base_calls < _FEW_CALLS:
        yield "There were few reads to learn the noise from, so usual rates filled in."


def _faults(profile: Profile) -> Iterator[str]:
    yield from profile.faults.sentences()
    if (share := profile.contamination or 0) >= CONTAMINATED:
        yield (
            f"Contamination: about {percent(share)} of the reads seem to come from another "
            "individual, whose alleles are not filtered."
        )


def _share(share: float | None) -> str:
    return "–" if share is None else percent(share)
