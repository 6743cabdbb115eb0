"""Count what a run decided, in memory that doesn't grow with the number of sites."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.judging.evidence import EVIDENCE
from miscall.classify.verdicts import VERDICT_WORDS, Verdict
from miscall.formats.bases import BASES
from miscall.pileup.terms import GOOD_QUALITY, Records

POSTERIOR_BINS = 20
_TOP_SITES = 25
_PLOTTED = 2000


@dataclass
class _EvenSample:
    """Every n-th item, where n doubles whenever there are too many."""

    rows: list[bytes] = field(default_factory=list)
    seen: int = 0
    step: int = 1

    def add(self, row: np.void) -> None:
        if self.seen % self.step == 0:
            self.rows.append(row.tobytes())
            if len(self.rows) == _PLOTTED:
                self.rows, self.step = self.rows[::2], 2 * self.step
        self.seen += 1


class RunStatistics:
    def __init__(self) -> None:
        self.sites: Counter[str] = Counter()
        self.sites_within_noise = 0  # those of them that --fdr filters
        self.verdicts: Counter[Verdict] = Counter()  # of alleles
        self.posteriors: Counter[tuple[str, int]] = Counter()  # by class and bin
        self.causes: Counter[str] = Counter()  # of the alleles that are errors
        # Of the instrument's wrong bases: their motifs, as in "GGT>G", and those with poor calls.
        self.motifs: Counter[str] = Counter()
        self.low_quality_errors = 0
        self.damage: Counter[str] = Counter()  # by change on the original strand, as in "G>T"
        self._top: list[tuple[float, int, tuple[object, ...]]] = []
        self._samples = {name: _EvenSample() for name in ("real", "undecided", "error")}

    def add(self, judged: JudgedSite) -> None:
        self.sites[judged.outcome] += 1
        self.sites_within_noise += judged.is_within_noise
        for number, decision in enumerate(judged.decisions):
            if decision is None:
                continue
            self.verdicts[decision.verdict] += 1
            if decision.evidence is None or math.isnan(decision.posterior):
                continue
            name = VERDICT_WORDS[decision.verdict][0]
            self.posteriors[
                name, min(int(decision.posterior * POSTERIOR_BINS), POSTERIOR_BINS - 1)
            ] += 1
            self._samples[name].add(decision.evidence)
            if decision.verdict == Verdict.ERROR:
                self._add_error(judged, number, decision, decision.evidence)

    def examples(self) -> dict[str, Records]:
        """The evidence of up to 2,000 alleles of each class, evenly spread."""
        return {
            name: np.frombuffer(b"".join(sample.rows), EVIDENCE)
            for name, sample in self._samples.items()
        }

    def top_errors(self) -> list[tuple[object, ...]]:
        """Those most like a variant in their fraction, which callers are likeliest to report."""
        return [row for *_, row in sorted(self._top, reverse=True)]

    def _add_error(self, judged: JudgedSite, number: int, decision: Decision, row: np.void) -> None:
        self.causes[decision.cause] += 1
        if decision.cause == "instrument" and not row["length"]:
            wrong = 3 - int(row["allele"]) if row["is_reverse"] else int(row["allele"])
            context = "".join((BASES + "N")[base] for base in row["context"].tolist())
            self.motifs[f"{context}>{BASES[wrong]}"] += 1
            self.low_quality_errors += bool(row["quality"] < GOOD_QUALITY)
        elif decision.cause == "damage":
            flip = 3 * int(row["sound"].sum(axis=1).argmax())
            self.damage[f"{BASES[row['around'][1] & 3 ^ flip]}>{BASES[row['allele'] ^ flip]}"] += 1
        site, calls, depth = judged.site, row["calls"].tolist(), row["depth"].tolist()
        rank = sum(calls) / (sum(depth) + 10)
        if len(self._top) == _TOP_SITES and rank <= self._top[0][0]:
            return
        shown = (
            f"{site.contig}:{site.position + 1}",
            f"{site.ref}>{site.alts[number]}",
            decision.cause,
            *(f"{part:,} of {whole:,}" for part, whole in zip(calls, depth, strict=True)),
            round(float(row["quality"])) if any(calls) else None,
        )
        heapq.heappush(self._top, (rank, -self.verdicts.total(), shown))
        if len(self._top) > _TOP_SITES:
            heapq.heappop(self._top)
