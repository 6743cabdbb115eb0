"""Count what a run decided, in memory that doesn't grow with the number of sites."""

from collections import Counter
from functools import cache

import numpy as np

from miscall.classify.judging.decisions import NOISE_FILTER, Decision, JudgedSite
from miscall.classify.output.explanation import Explained
from miscall.classify.verdicts import CAUSE_NAMES, INSTRUMENT, Verdict
from miscall.formats.bases import BASES
from miscall.formats.vcf import MISSING
from miscall.model.library import STRAND_DAMAGE
from miscall.pileup.terms import GOOD_QUALITY

MOST_EXPLAINED = 50_000
_DAMAGE = CAUSE_NAMES.index("damage")
_LETTERS = BASES + "N"


@cache
def _motif(wrong: int, *context: int) -> str:
    return f"{''.join(_LETTERS[base] for base in context)}>{BASES[wrong]}"


class RunStatistics:
    def __init__(self) -> None:
        self.sites: Counter[str] = Counter()
        self.sites_within_noise = 0  # those of them that --fdr filters
        self.verdicts: Counter[Verdict] = Counter()  # of alleles
        self.causes: Counter[int] = Counter()  # of the alleles that are errors
        self.possible_causes: Counter[int] = Counter()  # of those that one leaves undecided
        # Of the instrument's wrong bases: their motifs, as in "GGT>G", and those with poor calls.
        self.motifs: Counter[str] = Counter()
        self.low_quality_errors = 0
        self.damage: Counter[str] = Counter()  # by change on the original strand, as in "G>T"
        self._real: list[tuple[int, Explained]] = []
        self._others: list[tuple[int, Explained]] = []
        self._alleles = 0

    def add(self, judged: JudgedSite) -> None:
        self.sites[judged.outcome] += 1
        self.sites_within_noise += NOISE_FILTER in judged.filters
        for number, decision in enumerate(judged.decisions):
            if decision is None:
                continue
            self.verdicts[decision.verdict] += 1
            if decision.verdict is Verdict.POSSIBLE_CAUSE:
                self.possible_causes[decision.cause] += 1
            elif decision.verdict is Verdict.ERROR and decision.row is not None:
                self._add_error(decision.cause, decision.row)
            self._keep(judged, number, decision)

    def explained(self) -> list[Explained]:
        """In the order of the list. Beyond MOST_EXPLAINED, real alleles give way to the others."""
        return [allele for _, allele in sorted(self._real + self._others)]

    def _keep(self, judged: JudgedSite, number: int, decision: Decision) -> None:
        is_real = decision.verdict is Verdict.REAL
        self._alleles += 1
        if self._alleles > MOST_EXPLAINED:
            if is_real or not self._real:
                return
            self._real.pop()
        site, row = judged.site, decision.row
        allele = Explained(
            *(f"{site.contig}:{site.position + 1}", site.ref, (site.alts or [MISSING])[number]),
            *(decision.library.name, decision.verdict, decision.cause),
            b"" if row is None else row.tobytes(),
        )
        (self._real if is_real else self._others).append((self._alleles, allele))

    def _add_error(self, cause: int, row: np.void) -> None:
        self.causes[cause] += 1
        if row["length"] or cause not in (INSTRUMENT, _DAMAGE):
            return
        wrong, context = (
            int(row["allele"]) ^ (3 if row["is_reverse"] else 0),
            row["context"].tolist(),
        )
        if cause == INSTRUMENT:
            self.motifs[_motif(wrong, *context)] += 1
            self.low_quality_errors += float(row["quality"]) < GOOD_QUALITY
        else:
            true = context[-1] & 3
            flip = 3 * ((3 - true, 3 - wrong) in STRAND_DAMAGE.values())
            self.damage[f"{BASES[true ^ flip]}>{BASES[wrong ^ flip]}"] += 1
