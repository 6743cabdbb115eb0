"""Put one sample's scan into words and figures."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from miscall.alignments.filters import SKIP_REASONS
from miscall.pileup.terms import GOOD_QUALITY, NO_QUALITY
from miscall.report.findings import Findings, Metric, Plot, Table, counted
from miscall.scan import contexts, diagnosis_tables
from miscall.scan.background import ratio
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.scan.sites import SiteRow, site_rows
from miscall.scan.totals import FISHER_TEST, TESTS, UNTESTED
from miscall.stats._tails import log_binomial_tail, log_fisher_tail
from miscall.stats.motif_rule import is_motif

if TYPE_CHECKING:
    from miscall.scan.concordance import Concordance, Overlap

TOP_SITES = 20
_NAMED = 6  # flow cells or libraries; the summary has all
_MOSTLY_TESTED = 0.9  # of the covered sites; then the message needn't say how many
_WEAK_TEST_RATE = 0.25  # most real error sites are weaker, so users should hear of the limit


class SiteOverview:
    """What the words need to know of the significant sites, in memory that doesn't grow."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.tables = scan, RunTables(scan)
        self.errors: Counter[str] = Counter()  # sites by name
        self.bad_cycles: Counter[int] = Counter()  # the cycle errors by cycle
        self._top: list[tuple[float, int, SiteRow]] = []
        self._sites = 0
        for log_p, row in site_rows(scan):
            self._sites += 1
            self.errors[row.name] += 1
            if row.kind == "cycle":
                self.bad_cycles[row.cycle] += 1
            keep = heapq.heappush if len(self._top) < TOP_SITES else heapq.heappushpop
            keep(self._top, (-log_p, -self._sites, row))

    @property
    def commonest_error(self) -> str | None:
        return max(sorted(self.errors), key=self.errors.__getitem__, default=None)

    @property
    def motif(self) -> str | None:
        """The commonest error in the context that motif-logo would name."""
        tested = self.scan.site_totals.sites
        by_context: Counter[str] = Counter()
        for name, sites in self.errors.items():
            by_context[name[:3]] += sites
        motifs = []
        for context, sites in by_context.items():
            chance = tested[contexts.NAMES.index(context)] / tested.sum()
            log_p = log_binomial_tail(sites, self._sites, chance)
            p_adjusted = math.exp(log_p) * contexts.WITHOUT_N.sum()
            if is_motif(sites, self._sites, sites / self._sites / chance, p_adjusted):
                motifs.append((log_p, context))
        names = (name for name in self.errors if motifs and name[:3] == min(motifs)[1])
        return max(sorted(names), key=self.errors.__getitem__, default=None)

    def findings(self, sample: str, concordance: "Concordance | None" = None) -> Findings:
        diagnosis = self.tables.diagnosis
        summary = diagnosis.summary() | self._summary()
        details = [*diagnosis.details(), *self._details(summary)]
        if concordance:
            summary["concordance"] = asdict(concordance)
            details.append(_overlap_in_words("Both runs", concordance.overall))
            if concordance.within_motif:
                where = f"Within {concordance.motif}, both runs"
                details.append(_overlap_in_words(where, concordance.within_motif))
        return Findings(
            sample,
            diagnosis.headline,
            details,
            summary,
            [*diagnosis.metrics(), *_metrics(summary)],
            [diagnosis.table(), self._top_table()],
            self._plots,
        )

    def _summary(self) -> dict[str, Any]:
        scan, totals = self.scan, self.scan.site_totals
        reads = scan.background.reads
        *skipped, used = reads.reads.tolist()
        pairs, snp_pairs, error_pairs = totals.pair_kinds.tolist()
        low = known = 0
        for block in scan.significant():
            low += int((block.calls["quality"] < GOOD_QUALITY).sum())
            known += int((block.calls["quality"] < NO_QUALITY).sum())
        return {
            "settings": asdict(scan.settings),
            "samples": scan.origin.sample,
            "flow_cells": sorted({tile.flow_cell for tile in self.tables.instrument.tiles} - {""}),
            "libraries": sorted({name for _, name in reads.denominators.libraries} - {""}),
            "reads_used": used,
            "reads_skipped": dict(zip(SKIP_REASONS, skipped, strict=True)),
            "pairs": pairs,
            "snp_pairs": snp_pairs,
            "error_pairs": error_pairs,
            "disagreeing_pairs": int(scan.error_totals.disagreeing[0]),
            "error_rate": scan.background.error_rate,
            "call_error_rate": scan.background.call_error_rate,
            "sites_covered": int(totals.tests.sum()),
            "sites_tested": totals.tested,
            "fraction_tested": ratio(totals.tested, totals.tests.sum()),
            "fraction_of_reference_tested": ratio(totals.tested, sum(scan.origin.header.lengths)),
            "sites_by_test": dict(zip(TESTS, totals.tests.tolist(), strict=True)),
            "p_cutoff": math.exp(scan.log_cutoff) if totals.tested else None,
            "least_strand_rate": self._least_strand_rate(),
            "sites_significant": self._sites,
            "cycle_errors": self.bad_cycles.total(),
            "motif": self.motif,
            "low_quality_share": ratio(low, known),
            "qualities": diagnosis_tables.qualities(self.tables.instrument),
        }

    def _least_strand_rate(self) -> float | None:
        """The weakest error that the exact strand test can find at the run's mean depth."""
        totals = self.scan.site_totals
        if 2 * totals.tests[FISHER_TEST] <= totals.tested:
            return None
        depth = max(
            round(totals.calls.sum() / totals.tests.sum() / 2), self.scan.settings.min_calls
        )
        cutoff = self.scan.log_cutoff - math.log(2)
        errors = bisect_left(
            range(depth), True, key=lambda k: log_fisher_tail(k, depth, 0, depth) <= cutoff
        )
        return max(errors / depth, self.scan.settings.min_rate)

    def _details(self, summary: dict[str, Any]) -> Iterator[str]:
        yield self._sites_in_words(summary)
        if self.bad_cycles:
            cycle, _ = self.bad_cycles.most_common(1)[0]
            yield (
                f"At {self.bad_cycles.total():,} of them the errors come from the same few cycles "
                f"(most often cycle {cycle}), so trimming those cycles may cure them."
            )
        if summary["fraction_tested"] < _MOSTLY_TESTED:
            yield self._tested_in_words(summary)
        if (rate := summary["least_strand_rate"] or 0) > _WEAK_TEST_RATE:
            yield (
                f"At this depth a site must err in about {rate:.0%} of one direction's reads to be "
                "found; syscall-classify can judge weaker ones."
            )
        skipped = {reason: n for reason, n in summary["reads_skipped"].items() if n}
        reasons = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in skipped.items())
        skipping = f"; skipped {reasons}" if skipped else ""
        yield f"Used {counted(summary['reads_used'], 'read')}{skipping}."
        for noun, key in (("flow cells", "flow_cells"), ("libraries", "libraries")):
            if len(names := summary[key]) > 1:
                more = ", ..." if names[_NAMED:] else ""
                yield f"They come from {len(names):,} {noun}: {', '.join(names[:_NAMED])}{more}."

    def _sites_in_words(self, summary: dict[str, Any]) -> str:
        if not summary["sites_tested"]:
            return "No site could be tested, so the empty BED says nothing about error sites."
        tested = f"{counted(summary['sites_tested'], 'tested site')}"
        if not self._sites:
            return f"Of {tested}, none errs more than chance explains, so the BED is empty."
        parts = [f"Of {tested}, the BED lists {self._sites:,} with systematic errors"]
        if motif := self.motif:
            misread = f"reads {motif[:3]} as {motif[:2]}{motif[-1]}"
            parts.append(f"at {self.errors[motif]:,} of them the instrument {misread}")
        if not math.isnan(low := summary["low_quality_share"]):
            quality = f"below {GOOD_QUALITY}" if low > 0.5 else f"of {GOOD_QUALITY} or more"
            parts.append(f"most of the wrong base calls have a quality {quality}")
        return "; ".join(parts) + "."

    def _tested_in_words(self, summary: dict[str, Any]) -> str:
        settings = self.scan.settings
        pairs = f"{settings.min_pairs} pairs of overlapping mates"
        strands = f"{settings.min_calls} reads in each direction"
        needs = {
            "auto": f"{pairs} or {strands}",
            "pairs": pairs,
            "strand": strands,
            "reference": f"{settings.min_calls} reads",
        }
        untested = summary["sites_by_test"][TESTS[UNTESTED]]
        return f"The other {untested:,} sites with reads lack {needs[settings.mode]}."

    def _top_table(self) -> Table:
        wrong = "Wrong in forward reads", "Wrong in reverse reads"
        return Table(
            "The most significant error sites",
            ["Site", "Likely cause", "Misread", *wrong, "Counted in", "p", "Their mean quality"],
            [
                (
                    f"{row.chrom}:{row.end}",
                    f"cycle {row.cycle}" if row.kind == "cycle" else "the sequence",
                    f"{row.name[:3]} as {row.name[:2]}{row.name[-1]}",
                    f"{row.forward_errors:,} of {row.forward_calls:,}",
                    f"{row.reverse_errors:,} of {row.reverse_calls:,}",
                    "overlaps" if row.test == "pairs" else "all reads",
                    row.p_value,
                    None if math.isnan(row.mean_quality) else row.mean_quality,
                )
                for *_, row in sorted(self._top, reverse=True)
            ],
        )

    def _plots(self) -> Iterator[Plot]:
        from miscall.scan import plots

        return plots.of_sample(self.scan, self.tables)


def _overlap_in_words(subject: str, overlap: "Overlap") -> str:
    return (
        f"{subject} err at {counted(overlap.shared, 'site')}, where chance gives "
        f"{overlap.expected:.2g} ({overlap.significant_in_first:,} and "
        f"{overlap.significant_in_second:,} of the {overlap.tested_in_both:,} tested in both)."
    )


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    # With nothing tested, a zero would read as a clean run.
    found = summary["sites_significant"] if summary["sites_tested"] else None
    tested, rate = 100 * summary["fraction_tested"], 100 * summary["call_error_rate"]
    motif = (summary["motif"] or "").replace(">", "→") or None
    hidden, mismatches = partial(Metric, hidden=True), "Mismatches outside variants, of all calls"
    return [
        Metric("sites_significant", "Error sites", "Sites with systematic errors", found),
        hidden("tested", "Tested", "Covered sites that could be tested", tested, "{:.1f}", "%"),
        hidden("error_rate", "Wrong bases", mismatches, rate, "{:.3f}", "%"),
        hidden("motif", "Motif", "The error that stands out", motif),
    ]
