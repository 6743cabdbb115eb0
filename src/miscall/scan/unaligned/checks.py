"""The instrument's side of the diagnosis, from the errors in overlaps."""

from typing import NamedTuple, Self

from miscall.diagnosis.flow_cell import check_flow_cell
from miscall.diagnosis.instrument import check_contexts, check_cycles, check_qualities
from miscall.diagnosis.problems import INSTRUMENT_KINDS, Check
from miscall.diagnosis.verdict import Diagnosis
from miscall.overlaps.counting import OverlapCounts
from miscall.scan.unaligned.tables import whole_contexts
from miscall.stats.excess import Counts


class InstrumentTables(NamedTuple):
    """The counts in the shapes that the checks and their plots take."""

    by_cycle: Counts
    by_context: Counts
    by_quality: Counts
    by_tile: Counts

    @classmethod
    def of(cls, counts: OverlapCounts) -> Self:
        context_calls, context_errors = whole_contexts(counts)
        return cls(
            Counts(*counts.by_cycle),
            Counts(context_calls, context_errors.sum(axis=1)),
            Counts(*(table.sum(axis=0) for table in counts.by_quality)),
            Counts(*counts.by_tile),
        )


def diagnose(counts: OverlapCounts) -> Diagnosis:
    if counts.error_rate is None:
        checks = [Check(kind, not_checked="too few mates overlap") for kind in INSTRUMENT_KINDS]
        return Diagnosis(checks, None, is_aligned=False)
    tables = InstrumentTables.of(counts)
    checks = [
        check_cycles(tables.by_cycle),
        *check_flow_cell(counts.tiles, tables.by_tile),
        check_contexts(tables.by_context),
    ]
    explained = sum(problem.excess for check in checks for problem in check.problems)
    if counts.looks_like_phred64:
        checks.append(Check("qualities", not_checked="they look like Phred+64"))
    else:
        checks.append(check_qualities(tables.by_quality, allowance=explained))
    return Diagnosis(checks, counts.error_rate, is_aligned=False)
