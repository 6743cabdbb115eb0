"""From an allele's posterior to its verdict, and the row in which both are kept."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from miscall import syscall
from miscall.classify.model import Model
from miscall.model.amounts import SHARES
from miscall.model.cause import causes
from miscall.model.panel import Panel
from miscall.model.posterior import Posterior
from miscall.model.verdict import REAL_POSTERIOR, is_error
from miscall.pileup.terms import Records

CAUSES = causes()
CAUSE_NAMES = tuple(cause.name for cause in CAUSES)
INSTRUMENT = CAUSE_NAMES.index("instrument")  # all that SysCall as published knows of

_SEVERAL_MOLECULES = 1.5


class Verdict(IntEnum):
    """From the worst for an allele to the best. All but ERROR, IN_NORMAL and REAL are undecided."""

    ERROR = 0
    IN_NORMAL = 1
    NO_COVERAGE = 2
    NO_ALT_CALLS = 3
    NOT_CARRIED = 4
    OTHER_SAMPLE = 5
    SINGLE_CALL = 6
    WITHIN_NOISE = 7
    POSSIBLE_CAUSE = 8  # which the cause itself names
    PARTLY_REAL = 9
    ONE_DIRECTION = 10
    THIN_NORMAL = 11
    REAL = 12


_BY_CAUSE = (len(CAUSES),)
# One allele in one library. All zeros stand for a site without coverage.
ROW = np.dtype(
    [
        ("posterior", "f8"),
        ("false_chance", "f8"),  # 1 less that, without its rounding
        ("verdict", "u1"),
        ("cause", "u1"),  # the likeliest, as an index into CAUSES
        ("is_covered", "?"),
        ("is_in_normal", "?"),
        ("allele", "u1"),
        ("is_reverse", "?"),  # the direction with the larger share of the allele
        ("context", "u1", (3,)),  # -2 to 0, as that direction reads it
        ("length", "i2"),  # of an indel
        ("depth", "i4", (2,)),  # forward, reverse
        ("calls", "i4", (2,)),  # of the allele
        ("quality", "f4"),  # the mean of the allele's calls
        ("reference_quality", "f4"),
        ("confirmed", "i4"),
        ("contradicted", "i4"),
        ("tagged", "i4"),  # molecules that a UMI joined
        ("showing", "f4"),  # molecules, with copies counted as one
        ("molecules", "f4"),
        ("fraction", "f4"),
        ("expected", "f4"),  # the fraction that the background would give
        ("limit", "f4"),
        ("in_normal", "i4", (2,)),  # its molecules with the allele, and all
        ("noise", "f4"),  # its posterior
        ("weights", "f4", _BY_CAUSE),  # and that of each cause
        ("counted", "i4", (2,)),  # those with the allele, and all, with copies and primers
        ("reached", "i4", (len(CAUSES), 2)),  # by `Cause.split`: those with the allele, and all
        ("figures", "f4", _BY_CAUSE),
        ("groupings", "u1", _BY_CAUSE),
        ("features", "f4", (len(syscall.NAMES) + 1,)),  # the paper's, and its panel's shift
    ]
)
# What replicates are joined from: `Weights`, by allele.
WEIGHTS = np.dtype(
    [
        ("prior", "f4", SHARES.shape),
        ("support", "f4", SHARES.shape),
        ("rivals", "f4", (1 + 2 * len(CAUSES),)),
        ("lookalikes", "f4", _BY_CAUSE),
        ("precious", "f4", SHARES.shape),
    ]
)


@dataclass(frozen=True)
class Judge:
    model: Model | syscall.Model
    threshold: float = 0.5
    panel: Panel | None = None
    fdr: float | None = None  # alleles above it get a filter of their own
    replicates: bool = False  # all reads but the normal's are libraries of one sample
    learns_everywhere: bool = False  # rather than at a draw of places

    @property
    def is_paper(self) -> bool:
        return isinstance(self.model, syscall.Model)

    def decide(self, rows: Records, posterior: Posterior) -> None:
        """Fill in the verdicts of rows that have their counts."""
        variant, noise, certain, doubtful, _ = posterior
        weights, is_blamed = certain + doubtful, is_error(posterior, self.threshold)
        # The last bits of a matrix product depend on the alleles that share the batch.
        rows["posterior"] = variant.astype(np.float32)
        rows["false_chance"] = (noise + weights.sum(axis=0)).astype(np.float32)
        rows["noise"], rows["weights"] = noise, weights.T
        # No allele is both real and above the chosen false discovery rate.
        is_real = rows["false_chance"] <= min(
            1 - REAL_POSTERIOR, 1 if self.fdr is None else self.fdr
        )
        rows["cause"] = np.where(is_blamed, certain.argmax(axis=0), weights.argmax(axis=0))
        is_one_way = ~rows["depth"].all(axis=1) & (rows["cause"] == INSTRUMENT)
        is_shown = rows["calls"].any(axis=1)
        choices = {
            Verdict.NO_COVERAGE: ~rows["depth"].any(axis=1),
            Verdict.ERROR: is_blamed,
            Verdict.NO_ALT_CALLS: ~is_shown,
            Verdict.SINGLE_CALL: rows["showing"] < _SEVERAL_MOLECULES,
            Verdict.REAL: is_real,
            Verdict.WITHIN_NOISE: noise >= weights.max(axis=0),
            Verdict.ONE_DIRECTION: is_one_way,
        }
        rows["verdict"] = np.select(list(choices.values()), list(choices), Verdict.POSSIBLE_CAUSE)
        is_unseen = np.isin(rows["verdict"], (Verdict.NO_COVERAGE, Verdict.NO_ALT_CALLS))
        rows["posterior"][is_unseen] = rows["false_chance"][is_unseen] = np.nan


def words(verdict: Verdict, cause: int) -> tuple[str, str]:
    """As the output gives a verdict: its class, and the reason if it is undecided."""
    if verdict in (Verdict.ERROR, Verdict.IN_NORMAL, Verdict.REAL):
        return verdict.name.lower(), "."
    is_named = verdict is Verdict.POSSIBLE_CAUSE
    return "undecided", CAUSES[cause].reason if is_named else verdict.name.lower()
