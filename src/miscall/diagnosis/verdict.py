"""A run's checks, gathered: the verdict in words, and for the summary, the report and MultiQC."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from miscall.diagnosis.flow_cell import name_pattern
from miscall.diagnosis.problems import KINDS, Check, Problem
from miscall.report.findings import Instruction, Metric, Table, counted, percent

# The instrument's error rates in one sample each of our aligned public runs, in percent.
PUBLIC_RATES = (
    *(0.031, 0.032, 0.045, 0.052, 0.056, 0.081, 0.083, 0.105, 0.24),
    *(0.26, 0.27, 0.35, 0.44, 0.47, 0.5, 0.68, 1.1, 1.7),
)
HIGH_ERROR_RATE = 0.01
OLD_SCALE = {"qualities": "they look like Phred+64"}
_TOLD_PROBLEMS = 4  # the rest are in the report and the summary
_RECALIBRATE = "give the reads honest qualities", "qual-recalibrate -r ref.fa reads.bam -o new.bam"
_CLASSIFY = "mark the false variants", "syscall-classify -r ref.fa --sites calls.vcf reads.bam"
_ALIGN = "align the reads, and check the library too", "errorpair-scan -r ref.fa reads.bam"
_TRIM = "fastp -i R1.fq.gz -I R2.fq.gz -o 1.fq.gz -O 2.fq.gz {}"
_DROP_ALIGNED = "samtools view -e 'qname !~ \"{}\"' -o kept.bam reads.bam"
_DROP_UNALIGNED = "for r in R1 R2; do seqkit grep -nrvp '{}' $r.fq.gz -o kept_$r.fq.gz; done"


@dataclass(frozen=True)
class Diagnosis:
    checks: Sequence[Check]  # a kind may have several, and one that is missing is not checked
    instrument_error_rate: float | None  # wrong base calls over the base calls in overlaps
    library_error_rate: float | None = None  # at most; over the bases that both mates read
    is_aligned: bool = True
    mismatch_rate: float | None = None  # outside variants, if the depth can tell those
    is_recalibrated: bool = False
    impossible: Mapping[str, str] = field(default_factory=dict)  # why these kinds don't count

    @property
    def problems(self) -> list[Problem]:
        """The worst first."""
        found = (p for c in self.checks for p in c.problems if p.kind not in self.impossible)
        return sorted(found, key=lambda problem: problem.harm, reverse=True)

    @property
    def serious(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_serious]

    @property
    def not_checked(self) -> dict[str, str]:
        """The reason for each kind."""
        checked = {check.kind for check in self.checks if not check.not_checked}
        checked -= self.impossible.keys()
        reasons = {**{check.kind: check.not_checked for check in self.checks}, **self.impossible}
        missing = "nothing was counted for it" if self.is_aligned else "that needs aligned reads"
        return {kind: reasons.get(kind) or missing for kind in KINDS if kind not in checked}

    @property
    def verdict(self) -> str:
        """ "problems", "noisy" (all over), "good" (as far as checked) or "unknown"."""
        if self.serious:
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
        if serious := self.serious:
            count = f"{len(serious):,} serious problems, the worst" if serious[1:] else "A problem"
            opening = f"{count} with the {serious[0].source}: {serious[0].title}"
        else:
            opening = {
                "noisy": "The run is poor throughout",
                "unknown": "There is too little here to say whether the run is good",
                "good": "The run looks good",
            }[self.verdict]
            if self.problems:
                opening += f", with {counted(len(self.problems), 'minor problem')}"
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
    def next_steps(self) -> list[Instruction]:
        """With commands that run as they stand, once the files have their real names."""
        serious, steps = self.serious, []
        if patterns := [name_pattern(problem) for problem in serious if problem.tiles]:
            drop = _DROP_ALIGNED if self.is_aligned else _DROP_UNALIGNED
            steps.append(("leave out the bad lanes and tiles", drop.format("|".join(patterns))))
        if cuts := _deepest_cuts(serious):
            steps.append(("trim the reads", _TRIM.format(cuts)))
        others = [problem for problem in serious if not (problem.tiles or problem.trimming)]
        by_qualities = self.verdict == "noisy" or any(
            worst.source == "instrument" and worst.kind != "context" for worst in others[:1]
        )
        if others or not steps:
            recalibrate = by_qualities and not self.is_recalibrated
            steps.append(_ALIGN if not self.is_aligned else (_CLASSIFY, _RECALIBRATE)[recalibrate])
        lead = "Next," if self.verdict in ("problems", "noisy") else "You can go on to"
        return [
            Instruction.of(f"{'And' if later else lead} {words}:", command)
            for later, (words, command) in enumerate(steps)
        ]

    def details(self) -> Iterator[str]:
        """The lines that follow the headline."""
        if (rate := self.instrument_error_rate) is not None:
            lower = sum(public < 100 * rate for public in PUBLIC_RATES)
            yield (
                f"Of our {len(PUBLIC_RATES)} aligned public runs, {lower} "
                f"ha{'s' if lower == 1 else 've'} a lower error rate; they range from "
                f"{PUBLIC_RATES[0]}% to {PUBLIC_RATES[-1]}%."
            )
        told, advised = self.problems[:_TOLD_PROBLEMS], set()
        for problem in told:
            advice = f" {problem.advice}" * (problem.advice not in advised)
            yield f"{problem.severity.title()}: {problem.finding}{advice}"
            advised.add(problem.advice)
        if untold := len(self.problems) - len(told):
            yield f"The report's table of problems lists {untold:,} more."
        yield from self.next_steps
        by_reason: dict[str, list[str]] = {}
        for kind, reason in self.not_checked.items():
            by_reason.setdefault(reason, []).append(kind)
        if by_reason:
            parts = (f"{', '.join(kinds)} ({reason})" for reason, kinds in by_reason.items())
            yield f"Not checked: {'; '.join(parts)}."

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "instrument_error_rate": self.instrument_error_rate,
            "library_error_rate": self.library_error_rate,
            "problems": [problem.summary() for problem in self.problems],
            "not_checked": self.not_checked,
        }

    @property
    def worst(self) -> str | None:
        """In a few words. None where "none" would make an unchecked run look sound."""
        if problems := self.problems:
            worst = problems[0]
            return f"{worst.kind}: {worst.where}" + " (minor)" * (not worst.is_serious)
        return {"good": "none found", "noisy": "poor throughout"}.get(self.verdict)

    def metrics(self) -> list[Metric]:
        def rate(source: str, value: float | None, meaning: str) -> Metric:
            names = f"{source}_error_rate", f"{source.title()} errors", meaning
            return Metric(*names, value and 100 * value, "{:.3f}", "%", source == "library")

        # MultiQC puts text into its page as it is.
        worst = self.worst and self.worst.replace(">", "→")
        return [
            rate("instrument", self.instrument_error_rate, "Misread base calls in overlaps"),
            rate("library", self.library_error_rate, "Bases wrong in both mates (an upper bound)"),
            Metric("worst_problem", "Worst problem", "The one that does most harm", worst, "{}"),
        ]

    def table(self) -> Table:
        return Table(
            "Problems, the worst first",
            ("Problem", "Severity", "Source", "Rate there", "Usual rate"),
            [
                (p.title, p.severity, p.source, percent(p.rate), percent(p.usual_rate))
                for p in self.problems
                if self.problems[_TOLD_PROBLEMS:]
            ],
        )


def _deepest_cuts(problems: Sequence[Problem]) -> str:
    cuts: dict[str, int] = {}
    for option, bases in (problem.trimming for problem in problems if problem.trimming):
        deeper = min if option.startswith("--max_len") else max
        cuts[option] = deeper(bases, cuts.get(option, bases))
    return " ".join(f"{option} {bases}" for option, bases in sorted(cuts.items()))
