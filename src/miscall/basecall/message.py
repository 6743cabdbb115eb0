"""What svm-basecall tells the user: the result, whether it is good, and what to do next."""

from collections.abc import Sequence
from typing import Any

from miscall.basecall.model import Model
from miscall.intensity.fault_report import GOOD_RUN, TOO_FEW_TO_JUDGE, fault_sentences
from miscall.intensity.faults import Fault
from miscall.report.findings import Instruction, counted

_HONEST = 2.0  # Phred between stated and observed qualities; chance gives a small tile this much
_LEFT_OUT = {"failed_filter": "failed the filter", "too_short": "were too short after --trim"}

Summary = dict[str, Any]


def sentences(
    summary: Summary, model: Model | None, faults: Sequence[Fault], wants_indexes: bool
) -> tuple[str, list[str]]:
    if model is None or not summary["clusters"]:
        return "The input has no clusters.", []
    left_out = [
        f"Left out {counted(count, 'cluster')} that {_LEFT_OUT[reason]}."
        for reason, count in summary["skipped"].items()
        if count
    ]
    if not summary["reads"]:
        return "No reads are left.", left_out
    details = [_judgement(summary), *fault_sentences(faults), *_checks(summary), *left_out]
    if wants_indexes and not model.structure.indexes:
        details.append(
            "The file of index reads is empty, as the run has none; if it should, give "
            "--read-structure, as in 76T8B."
        )
    return _headline(summary, model), [*details, _next_step(summary, model)]


def _headline(summary: Summary, model: Model) -> str:
    lengths = " and ".join(dict.fromkeys(str(len(mate)) for mate in model.structure.mates))
    start = f"{counted(summary['reads'], 'read')} called in {lengths} cycles"
    test = summary["held_out"]
    if test and test["error_rate"] is not None:
        return (
            f"{start}; of {test['reads']:,} test reads, {test['perfect_fraction']:.1%} match the "
            f"reference perfectly, and {test['error_rate']:.2%} of the bases are wrong in all "
            "that can be placed on it, however many errors they have."
        )
    return (
        f"{start}; by their qualities, {summary['expected_error_rate']:.2%} of the bases are "
        f"wrong and {summary['q30_fraction']:.0%} reach Q30."
    )


def _judgement(summary: Summary) -> str:
    if not summary["verdict"]:
        return TOO_FEW_TO_JUDGE
    text = f"The run is {summary['verdict']}. {GOOD_RUN}"
    if not summary["faults"]:
        return f"{text} Here, no tile shows a fault."
    faults = counted(len(summary["faults"]), "fault")
    return f"{text} Take care with {faults}; the bases in doubt have low qualities."


def _checks(summary: Summary) -> list[str]:
    test, found = summary["held_out"], []
    if test and test["error_rate"] is None:
        found.append(f"None of the {test['reads']:,} test reads fits the reference.")
    elif test:
        rates = test["error_by_substitution"]
        worst = max(rates, key=lambda key: rates[key] or 0)
        found.append(
            "The test reads took no part in training; "
            f"{test['mapped_fraction']:.1%} of them map, with no more than --max-mismatches."
            + (f" The likeliest error is {worst[0]} read as {worst[2]}." if rates[worst] else "")
        )
        if summary["qualities_calibrated"] and (gap := test["quality_rmse"]) is not None:
            trust = "can be trusted" if gap <= _HONEST else "are only a rough guide"
            found.append(f"The qualities {trust}: they are {gap:.1f} Phred from the errors seen.")
    if not summary["qualities_calibrated"]:
        cure = "too few errors were seen to measure them" if test else "give -r to measure them"
        twice = summary["trained_on"].get("bases_read_twice")
        checked = (
            f", checked on {twice:,} bases that both mates read" if isinstance(twice, int) else ""
        )
        found.append(f"The qualities are estimates{checked}; {cure}.")
    if summary["agreement_with_calls"] is not None:
        found.append(f"{summary['agreement_with_calls']:.1%} of the bases agree with --calls.")
    return found


def _next_step(summary: Summary, model: Model) -> str:
    paired = len(model.structure.mates) > 1
    align = f"bwa mem {'-p ' * paired}ref.fa reads.fastq | samtools sort -o reads.bam"
    if summary["verdict"] == "poor":
        tiles = ", or --tiles without the faulty tiles" * bool(summary["faults"])
        return Instruction.of(
            f"Next, check --read-structure, and try --passed-only{tiles}. The signal is simply "
            "weak unless a cause shows in:",
            "intensity-correct INPUT --report tile.html -o /dev/null",
        )
    return Instruction.of("Next, align the reads, as in:", align)
