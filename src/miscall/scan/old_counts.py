"""Counts that earlier releases saved, and shards of several releases together.

Version 1 lacks the denominators, tiles, marks and indels. Version 2 lacks flow cells, libraries and
the survey of the reads.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from miscall.diagnosis.problems import KINDS
from miscall.scan.counts import Denominators, ReadTotals
from miscall.scan.totals import ErrorTotals

_LACKING = {
    1: [kind for kind in KINDS if kind not in ("cycle", "decline", "context")],
    2: ["poly_g", "no_calls"],
}


def upgraded(about: dict[str, Any]) -> dict[str, Any]:
    """An about.json in today's layout, with empty tables for what it lacks."""
    if about["format_version"] > 2:
        return about
    old = about.get("denominators")
    tables = {**vars(Denominators()), "tiles": [], "libraries": []}
    if old:
        tables |= {
            **old,
            "qualities": [old["qualities"]],
            "ends": [old["ends"]],
            "tiles": [["", *row] for row in old["tiles"]],
            "libraries": [[0, "", 1]],
        }
    return {
        "primers": None,
        "looks_like_phred64": False,
        "is_recalibrated": False,
        **about,
        "counted_in_version": 2 if old else 1,
        "denominators": tables,
        "survey": {"cycles": ReadTotals().survey.cycles, "bases": [], "no_calls": []},
    }


def levelled(
    version: int, reads: ReadTotals, errors: ErrorTotals
) -> tuple[ReadTotals, ErrorTotals]:
    """Without what the oldest shard lacks, so that every table covers the same reads."""
    if version == 1:
        reads = ReadTotals(reads.reads, reads.calls_by_cycle)
        lacking = ("tiles", "damage", "ends", "hairpins", "indels")
        errors = replace(errors, **{name: getattr(ErrorTotals(), name) for name in lacking})
    elif version == 2:
        calls, wrong = Denominators().tiles, Counter[int]()
        for tile, count in reads.denominators.tiles.items():
            calls[pooled := tile._replace(flow_cell="")] += count
            wrong[pooled.id] += errors.tiles[tile.id]
        denominators = replace(reads.denominators, tiles=calls, libraries=Counter())
        reads = ReadTotals(reads.reads, reads.calls_by_cycle, denominators)
        errors = replace(errors, tiles=wrong)
    return reads, errors


def impossible_checks(version: int) -> dict[str, str]:
    reason = f"counts of format version {version} lack that; save them again from the reads"
    return dict.fromkeys(_LACKING.get(version, ()), reason)
