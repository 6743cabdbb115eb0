"""Checks of what reads show by themselves: tails of G, and Ns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from miscall.diagnosis import cycles, flow_cell
from miscall.diagnosis.problems import SERIOUS_RATE, Check, Problem, contrast
from miscall.formats.survey import Survey
from miscall.model.tiles import FlowCells
from miscall.report.findings import percent
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts, Floats

_USUAL = 0.002  # of the reads end in Gs, or have an N in a cycle
_LEAST = 0.02  # sound runs reach 1%, as where one tile misses a cycle or two
_SERIOUS_NO_CALLS = 0.2  # an N misleads nobody, so it takes more of them than of wrong bases
_PLAIN = 0.2  # counts that couldn't show this much check nothing
_FOLD = 3
_NO_CALL_CLUMP = 100  # a read may be N throughout


def check_poly_g(survey: Survey) -> Check:
    reads, _, tails = survey.cycles
    problems, could_show = [], False
    for read in (0, 1):
        found = excess.measure(
            reads[read, 0], tails[read].sum(), _USUAL, 1, least=_LEAST, plain=_PLAIN, tests=2
        )
        could_show |= found.is_checked
        if found.is_found:
            finding = (
                f"In read {read + 1}, {percent(found.rate)} of the reads end in a run of G, as "
                "when a two-colour instrument loses the signal."
            )
            lost = (tails[read] * np.cumsum(reads[read, ::-1])[::-1]).sum() / reads[read, 0]
            problems.append(
                Problem(
                    *("poly_g", f"read {read + 1}", found.rate, _USUAL, lost / reads.sum()),
                    *(found.log_p, finding, "Trim those tails, whose qualities may be good."),
                    is_serious=found.rate >= SERIOUS_RATE,
                    trimming=("--trim_poly_g --poly_g_min_len", 8),
                )
            )
    return Check.of("poly_g", problems, could_show)


def check_no_calls(survey: Survey) -> Check:
    counts = Counts(*survey.cycles[:2])
    covered = counts.calls > 0
    if not covered.any():
        return Check.of("no_calls", [], could_show=False)
    problems = list(_blind_tiles(survey))
    # A tile that gives N throughout raises every cycle alike.
    by_tiles = sum(problem.excess for problem in problems)
    usual = _USUAL + min(excess.median(counts.rates[covered]), by_tiles)
    log_p = excess.log_p(counts.errors, usual * counts.calls, 1, covered.sum())
    bad = (counts.rates >= max(_FOLD * usual, _LEAST)) & (log_p < LOG_ALPHA)
    for read in (0, 1):
        for stretch in cycles.stretches(np.flatnonzero(bad[read])):
            advice, trimming = cycles.cure(read, stretch, np.flatnonzero(covered[read])[-1] + 1)
            where = cycles.name_of(read, stretch)
            problem = _no_calls(counts, (read, stretch), log_p, where, where)
            problems.append(replace(problem, advice=advice, trimming=trimming))
    could_show = excess.could_show(usual * counts.calls, _PLAIN * counts.calls, 1, covered.sum())
    return Check.of("no_calls", problems, could_show)


def _no_calls(counts: Counts, cells: Any, log_p: Floats, where: str, in_full: str) -> Problem:
    rate, rest, added = contrast(counts, cells)
    is_serious = rate >= _SERIOUS_NO_CALLS or added >= _LEAST
    return Problem(
        *("no_calls", where, rate, rest, added, log_p[cells].min()),
        finding=f"In {in_full}, {percent(rate)} of the bases are N.",
        advice="Leave out those reads." if is_serious else "They cost the run few bases.",
        is_serious=is_serious,
    )


def _blind_tiles(survey: Survey) -> Iterator[Problem]:
    if not survey.no_calls:
        return
    tiles = sorted(survey.bases)
    counts = Counts(*(np.array([of[t] for t in tiles]) for of in (survey.bases, survey.no_calls)))
    cells = FlowCells(tiles, counts, _NO_CALL_CLUMP)
    log_p = np.minimum(cells.tiles().log_p, cells.lanes().log_p[cells.lane_of])
    for _, here in flow_cell.by_lane(cells, (log_p < LOG_ALPHA) & (counts.rates >= _LEAST)):
        names = flow_cell.name_of(tiles, here), flow_cell.name_of(tiles, here, len(tiles))
        yield replace(_no_calls(counts, here, log_p, *names), tiles=flow_cell.chosen(tiles, here))
