"""All checks of the instrument, for aligned and unaligned reads alike."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from miscall.diagnosis.cycles import READ_CLUMP, check_cycles
from miscall.diagnosis.flow_cell import check_flow_cell
from miscall.diagnosis.lost_signal import check_no_calls, check_poly_g
from miscall.diagnosis.problems import SERIOUS_EXCESS, SERIOUS_RATE, Check, Problem, contrast
from miscall.formats.bases import BASES
from miscall.formats.read_names import Tile
from miscall.formats.survey import Survey
from miscall.report.findings import percent
from miscall.stats import excess
from miscall.stats.excess import LOG_ALPHA, Counts, Floats
from miscall.stats.motif_rule import is_bad_context

CONTEXT_NAMES = ["".join(bases) for bases in itertools.product(BASES, repeat=3)]

_PLAIN_CONTEXT_EXCESS = 0.02  # counts that couldn't show this much check nothing
_TRUSTED_QUALITY = 20  # callers commonly ignore the base calls below it
_QUALITY_FOLD = 2  # 3 Phred
_QUALITY_EXCESS = 3e-4  # less is lost among a library's own errors


@dataclass(frozen=True)
class InstrumentTables:
    cycles: Counts  # by read and cycle
    contexts: Counts  # in the order of CONTEXT_NAMES: the true base, after the two read before it
    qualities: Counts  # by stated quality
    tiles: Sequence[Tile]
    by_tile: Counts
    survey: Survey
    by_overlaps: bool = True  # whether contexts and qualities count the overlaps only
    excuses: Sequence[str] = ("cycle", "tile", "lane")  # their errors aren't held against qualities
    # For aligned reads: see `check_cycles`.
    misread_cycles: Counts | None = None
    misread_contexts: Counts | None = None
    cycles_in_overlaps: Counts | None = None

    def checks(self) -> list[Check]:
        among = " where mates overlap" * self.by_overlaps
        checks = [
            *check_cycles(self.cycles, self.misread_cycles, self.cycles_in_overlaps),
            *check_flow_cell(self.tiles, self.by_tile),
            check_contexts(self.contexts, self.misread_contexts, among),
        ]
        explained = sum(p.excess for c in checks if c.kind in self.excuses for p in c.problems)
        if not self.by_overlaps:  # then the best base calls' mismatches may all be the library's
            calls = self.qualities.calls
            best = self.qualities.total(np.cumsum(calls) >= 0.75 * calls.sum())
            explained += best.errors / max(best.calls, 1)
        qualities = check_qualities(self.qualities, explained, among)
        return [*checks, qualities, check_poly_g(self.survey), check_no_calls(self.survey)]


def check_contexts(counts: Counts, misread: Counts | None = None, among: str = "") -> Check:
    judged, tests = misread or counts, len(CONTEXT_NAMES)
    calls, errors = judged.calls, judged.errors
    usual = np.maximum(errors.sum() - errors, 1) / np.maximum(calls.sum() - calls, 1)
    log_p = excess.log_p(errors, usual * calls, np.maximum(judged.clumps, READ_CLUMP), tests)
    advice = "Such errors recur at the same sites and can look like variants, so filter your VCF."
    problems = []
    for at in np.flatnonzero(is_bad_context(judged.rates, usual) & (log_p < LOG_ALPHA)):
        name, (rate, rest, added) = CONTEXT_NAMES[at], contrast(counts, at)
        finding = (
            f"The last base of {name} is misread in {percent(rate)} of its base calls{among}, "
            f"against {percent(rest)} for other bases."
        )
        figures = rate, rest, added, log_p[at]
        problems.append(Problem("context", name, *figures, finding, advice, rate >= SERIOUS_RATE))
    plain = _PLAIN_CONTEXT_EXCESS * calls
    return Check.of("context", problems, excess.could_show(usual * calls, plain, READ_CLUMP, tests))


def stated_rates(qualities: int) -> Floats:
    return np.asarray(np.minimum(10 ** (-np.arange(qualities) / 10), 0.75))


def check_qualities(counts: Counts, allowance: float = 0, among: str = "") -> Check:
    """Only qualities that are too high do harm.

    `allowance` is a rate of errors that other causes explain, such as a bad tile or the library.
    """
    good = counts.total(slice(_TRUSTED_QUALITY, None))
    if good.calls <= good.errors:
        return Check.of("qualities", [], could_show=False)
    stated = (counts.calls * stated_rates(len(counts.calls)))[_TRUSTED_QUALITY:].sum() / good.calls
    usual = stated + allowance
    found = excess.measure(
        *(float(good.calls), float(good.errors), usual, max(float(good.clumps), READ_CLUMP)),
        least=max(_QUALITY_FOLD * usual, usual + _QUALITY_EXCESS),
        plain=9 * usual,  # 10 Phred too high
    )
    if not found.is_found:
        return Check.of("qualities", [], found.is_checked)
    finding = (
        f"Of the base calls with a quality of {_TRUSTED_QUALITY} or more{among}, "
        f"{percent(found.rate)} are wrong, while their qualities state {percent(stated)}."
    )
    added = float(found.added / counts.calls.sum())
    problem = Problem(
        *("qualities", f"Q{_TRUSTED_QUALITY} and above", found.rate, stated, added, found.log_p),
        *(finding, "Variant callers will trust them too much.", added >= SERIOUS_EXCESS),
    )
    return Check("qualities", [problem])
