"""A run's checks, gathered: the verdict in words, and for the summary, the report and MultiQC."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from miscall.diagnosis.problems import KINDS, Check, Problem, percent
from miscall.report.findings import Metric, Table, counted

HIGH_ERROR_RATE = 0.01  # our sound real runs have 0.03% to 0.5%
_TOLD_PROBLEMS = 4  # the rest are in the report and the summary
_RECALIBRATE = (
    "give the reads honest qualities: qual-recalibrate -r ref.fa reads.bam -o recalibrated.bam"
)
_CLASSIFY = "mark the false variants: syscall-classify -r ref.fa --sites calls.vcf reads.bam"
_ALIGN = "align the reads, and check the library too: errorpair-scan -r ref.fa reads.bam"
_TRIM = "cut the bad cycles off the reads: fastp -i R1.fq.gz -I R2.fq.gz -o 1.fq.gz -O 2.fq.gz "
_PLURALS = {kind: f"{kind}s" for kind in ("cycle", "tile", "lane", "context", "hairpin")}


@dataclass(frozen=True)
class Diagnosis:
    checks: Sequence[Check]  # a kind that is missing counts as not checked
    instrument_error_rate: float | None  # wrong base calls over the base calls in overlaps
    library_error_rate: float | None = None  # at most; over the bases that both mates read
    is_aligned: bool = True
    mismatch_rate: float | None = None  # outside variants, if the depth can tell those

    @property
    def problems(self) -> list[Problem]:
        """The worst first."""
        found = (problem for check in self.checks for problem in check.problems)
        return sorted(found, key=lambda problem: -problem.harm)

    @property
    def not_checked(self) -> dict[str, str]:
        """The reason for each kind."""
        reasons = {check.kind: check.not_checked for check in self.checks}
        missing = "nothing was counted for it" if self.is_aligned else "that needs aligned reads"
        return {kind: why for kind in KINDS if (why := reasons.get(kind, missing))}

    @property
    def verdict(self) -> str:
        """ "problems", "noisy" (all over), "good" (as far as checked) or "unknown"."""
        if self.problems:
            return "problems"
        if self._is_noisy:
            return "noisy"
        return "unknown" if "cycle" in self.not_checked else "good"

    @property
    def _is_noisy(self) -> bool:
        if self.instrument_error_rate is None:
            return (self.mismatch_rate or 0) > 2 * HIGH_ERROR_RATE  # rare variants raise it too
        return self.instrument_error_rate > HIGH_ERROR_RATE

    @property
    def headline(self) -> str:
        problems, checked = self.problems, len(KINDS) - len(self.not_checked)
        if problems:
            worst = f"the {problems[0].source}: {problems[0].title}"
            count = f"{len(problems):,} problems, the worst" if problems[1:] else "A problem"
            opening = f"{count} with {worst}"
        else:
            opening = {
                "noisy": "The run is poor throughout",
                "unknown": "There is too little here to say whether the run is good",
                "good": f"The run looks good in all {checked} checks"
                + " that could be made" * bool(self.not_checked),
            }[self.verdict]
        remark = ", which is high" if self._is_noisy else ""
        if self.instrument_error_rate is None and self.mismatch_rate is not None:
            return (
                f"{opening}. {percent(self.mismatch_rate)} of the base calls are wrong{remark}; "
                "too few mates overlap to tell the instrument's share"
            )
        if self.instrument_error_rate is None:
            return f"{opening}. Too few mates overlap to measure the instrument's error rate"
        rate = percent(self.instrument_error_rate)
        return f"{opening}. The instrument misreads {rate} of the bases where mates overlap{remark}"

    @property
    def next_step(self) -> str:
        """With a command that runs as it stands, once the files have their real names."""
        if any(worst.trimming for worst in self.problems[:1]):
            return _TRIM + _deepest_cuts(self.problems)
        if not self.is_aligned:
            return _ALIGN
        by_qualities = self.verdict == "noisy" or any(
            worst.source == "instrument" and worst.kind != "context" for worst in self.problems[:1]
        )
        return _RECALIBRATE if by_qualities else _CLASSIFY

    def details(self) -> Iterator[str]:
        """The lines that follow the headline."""
        lead = "Next," if self.verdict in ("problems", "noisy") else "You can go on to"
        yield f"{lead} {self.next_step}"
        advised = set()
        for problem in self.problems[:_TOLD_PROBLEMS]:
            yield problem.finding + f" {problem.advice}" * (problem.advice not in advised)
            advised.add(problem.advice)
        if untold := self.problems[_TOLD_PROBLEMS:]:
            yield f"The report's table of problems lists {len(untold):,} more."
        if self.library_error_rate:
            yield (
                f"The library's own errors, which both mates show, are at most "
                f"{percent(self.library_error_rate)} of the bases where mates overlap, rare "
                "variants included."
            )
        by_reason: dict[str, list[str]] = {}
        for kind, reason in self.not_checked.items():
            by_reason.setdefault(reason, []).append(_PLURALS.get(kind, kind))
        if by_reason:
            parts = (f"{', '.join(kinds)} ({reason})" for reason, kinds in by_reason.items())
            yield f"Not checked: {'; '.join(parts)}."

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "instrument_error_rate": self.instrument_error_rate,
            "library_error_rate": self.library_error_rate,
            "problems": [
                {
                    "kind": problem.kind,
                    "where": problem.where,
                    "source": problem.source,
                    "rate": problem.rate,
                    "usual_rate": problem.usual_rate,
                    "fold": problem.fold,
                    "excess": problem.excess,
                    "p_value": math.exp(problem.log_p),
                    "finding": problem.finding,
                    "advice": problem.advice,
                    **({"tiles": problem.tiles} if problem.tiles else {}),
                }
                for problem in self.problems
            ],
            "not_checked": self.not_checked,
        }

    @property
    def worst(self) -> str | None:
        """In a few words. None where "none" would make an unchecked run look sound."""
        if problems := self.problems:
            return f"{problems[0].kind}: {problems[0].where}"
        return {"good": "none found", "noisy": "poor throughout"}.get(self.verdict)

    def metrics(self) -> list[Metric]:
        rates = (
            ("instrument", self.instrument_error_rate, "Base calls in overlaps that are misread"),
            ("library", self.library_error_rate, "Bases wrong in both mates (an upper bound)"),
        )
        # MultiQC puts text into its page as it is.
        worst = self.worst and self.worst.replace(">", "→")
        return [
            *(
                Metric(
                    f"{source}_error_rate",
                    f"{source.title()} errors",
                    meaning,
                    rate and 100 * rate,
                    "{:.3f}",
                    "%",
                    hidden=source == "library",
                )
                for source, rate, meaning in rates
            ),
            Metric("worst_problem", "Worst problem", "The one that does most harm", worst, "{}"),
        ]

    def tables(self) -> list[Table]:
        found = [problem.kind for problem in self.problems]
        results = {kind: counted(found.count(kind), "problem") for kind in found}
        results |= dict.fromkeys(self.not_checked, "not checked")
        return [
            Table(
                "Problems, the worst first",
                ("Kind", "Where", "Wrong there", "Wrong elsewhere", "Times as many"),
                [
                    (p.kind, p.where, percent(p.rate), percent(p.usual_rate), p.fold)
                    for p in self.problems
                ],
            ),
            Table(
                "The checks",
                ("Check", "Result"),
                [(_PLURALS.get(kind, kind), results.get(kind, "no problem")) for kind in KINDS],
            ),
        ]


def _deepest_cuts(problems: Sequence[Problem]) -> str:
    cuts: dict[str, int] = {}
    for option, bases in (problem.trimming for problem in problems if problem.trimming):
        deeper = min if option.startswith("--max_len") else max
        cuts[option] = deeper(bases, cuts.get(option, bases))
    return " ".join(f"{option} {bases}" for option, bases in sorted(cuts.items()))
