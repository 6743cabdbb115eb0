"""Put one sample's scan into words and figures."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from miscall.alignments.filters import SKIP_REASONS
from miscall.pileup.terms import GOOD_QUALITY, NO_QUALITY
from miscall.report.findings import Findings, Metric, Plot, Table, counted
from miscall.scan import contexts
from miscall.scan.background import ratio
from miscall.scan.concordance import Concordance, Overlap
from miscall.scan.detect import Scan
from miscall.scan.sites import SiteRow, site_rows
from miscall.scan.totals import FISHER_TEST, TESTS, UNTESTED
from miscall.stats._tails import log_binomial_tail, log_fisher_tail

TOP_SITES = 20
_MOTIF_SHARE = 0.2  # of the sites; a rarer error is no summary of the run
_WEAK_TEST_RATE = 0.25  # most real error sites are weaker, so users should hear of the limit
_POSSIBLE_ERRORS = 64 * 3  # contexts times wrong bases
_TEST_NAMES = {
    "pairs": "their pairs",
    "chi-square": "direction",
    "fisher": "direction",
    "reference": "their mismatches",
}


class SiteOverview:
    """What the words need to know of the significant sites, in memory that doesn't grow."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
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
        """The commonest error, if it is common, and more so than its context is."""
        name = self.commonest_error
        if name is None or self.errors[name] < _MOTIF_SHARE * self._sites:
            return None
        tested = contexts.by_read_context(self.scan.site_totals.sites)
        chance = tested[contexts.NAMES.index(name[:3])] / tested.sum()
        log_p = log_binomial_tail(self.errors[name], self._sites, chance)
        return name if log_p < math.log(0.05 / _POSSIBLE_ERRORS) else None

    def findings(self, sample: str, concordance: Concordance | None = None) -> Findings:
        summary = self._summary()
        details = list(self._details(summary))
        if concordance:
            summary["concordance"] = asdict(concordance)
            details.append(_overlap_in_words("Both runs", concordance.overall))
            if concordance.within_motif:
                where = f"Within {concordance.motif}, both runs"
                details.append(_overlap_in_words(where, concordance.within_motif))
        return Findings(
            sample,
            self._headline(summary),
            details,
            summary,
            _metrics(summary),
            [self._top_table()],
            self._plots,
        )

    def _summary(self) -> dict[str, Any]:
        scan, totals = self.scan, self.scan.site_totals
        *skipped, used = scan.background.reads.reads.tolist()
        pairs, snp_pairs, error_pairs = totals.pair_kinds.tolist()
        low = known = 0
        for block in scan.significant():
            low += int((block.calls["quality"] < GOOD_QUALITY).sum())
            known += int((block.calls["quality"] < NO_QUALITY).sum())
        return {
            "settings": asdict(scan.settings),
            "samples": scan.sample,
            "reads_used": used,
            "reads_skipped": dict(zip(SKIP_REASONS, skipped, strict=True)),
            "pairs": pairs,
            "snp_pairs": snp_pairs,
            "error_pairs": error_pairs,
            "error_rate": scan.background.error_rate,
            "call_error_rate": scan.background.call_error_rate,
            "sites_covered": int(totals.tests.sum()),
            "sites_tested": totals.tested,
            "fraction_tested": ratio(totals.tested, totals.tests.sum()),
            "sites_by_test": dict(zip(TESTS, totals.tests.tolist(), strict=True)),
            "p_cutoff": math.exp(scan.log_cutoff) if totals.tested else None,
            "least_strand_rate": self._least_strand_rate(),
            "sites_significant": self._sites,
            "cycle_errors": self.bad_cycles.total(),
            "motif": self.motif,
            "low_quality_share": ratio(low, known),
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

    def _headline(self, summary: dict[str, Any]) -> str:
        if not summary["sites_tested"]:
            return "Nothing could be tested, so this says nothing about errors"
        if not self._sites:
            tested = counted(summary["sites_tested"], "tested site")
            return f"No systematic errors found among {tested}"
        parts = [f"{counted(self._sites, 'site')} with systematic errors"]
        if motif := self.motif:
            parts.append(f"the instrument reads {motif[:3]} as {motif[:2]}{motif[-1]}")
        if 2 * self.bad_cycles.total() > self._sites:
            parts.append("most are cycle errors")
        elif not motif:
            parts.append("no one motif stands out")
        if (low := summary["low_quality_share"]) > 0.5:
            parts.append(f"most wrong calls are below Q{GOOD_QUALITY}")
        elif not math.isnan(low):
            parts.append(f"most wrong calls are Q{GOOD_QUALITY} or above")
        return "; ".join(parts)

    def _details(self, summary: dict[str, Any]) -> Iterator[str]:
        skipped = {reason: n for reason, n in summary["reads_skipped"].items() if n}
        reasons = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in skipped.items())
        skipping = f"; skipped {reasons}" if skipped else ""
        yield f"Used {counted(summary['reads_used'], 'read')}{skipping}."
        if summary["sites_covered"]:
            yield self._tested_in_words(summary)
        if (rate := summary["least_strand_rate"] or 0) > _WEAK_TEST_RATE:
            yield (
                f"At this depth a site must err in about {rate:.0%} of one direction's reads to be "
                "found; syscall-classify can judge weaker ones."
            )
        if summary["pairs"]:
            yield (
                f"Overlapping mates gave {summary['pairs']:,} pairs of calls: "
                f"{summary['error_pairs']:,} error-pairs and {summary['snp_pairs']:,} SNP-pairs."
            )
        if motif := self.motif:
            yield f"{self.errors[motif]:,} of the sites are {motif}."
        if self.bad_cycles:
            cycle, sites = self.bad_cycles.most_common(1)[0]
            yield (
                f"Cycle errors: {self.bad_cycles.total():,} (most often cycle {cycle}: {sites:,}). "
                "Their wrong calls come from the same few cycles, so trimming those may cure them."
            )

    def _tested_in_words(self, summary: dict[str, Any]) -> str:
        settings = self.scan.settings
        pairs = f"{settings.min_pairs} pairs of overlapping mates"
        strands = f"{settings.min_calls} calls in each direction"
        needs = {
            "auto": f"{pairs} or {strands}",
            "pairs": pairs,
            "strand": strands,
            "reference": f"{settings.min_calls} calls",
        }
        by_test = summary["sites_by_test"].copy()
        untested = by_test.pop(TESTS[UNTESTED])
        tests = "".join(f"; {n:,} by {_TEST_NAMES[test]}" for test, n in by_test.items() if n)
        rest = f" The other {untested:,} lack {needs[settings.mode]}." if untested else ""
        return (
            f"Tested {summary['sites_tested']:,} of {summary['sites_covered']:,} covered sites "
            f"({summary['fraction_tested']:.1%}{tests}).{rest}"
        )

    def _top_table(self) -> Table:
        columns = ["Site (from 1)", "Error", "Strand", "Test", "Wrong, forward", "Wrong, reverse"]
        return Table(
            "The most significant sites",
            [*columns, "Rate", "Fold", "p", "Mean quality", "Kind"],
            [
                (
                    f"{row.chrom}:{row.end}",
                    row.name,
                    row.strand,
                    row.test,
                    f"{row.forward_errors:,} of {row.forward_calls:,}",
                    f"{row.reverse_errors:,} of {row.reverse_calls:,}",
                    f"{row.rate:.1%}",
                    row.fold,
                    row.p_value,
                    row.mean_quality,
                    f"cycle {row.cycle}" if row.kind == "cycle" else row.kind,
                )
                for *_, row in sorted(self._top, reverse=True)
            ],
        )

    def _plots(self) -> Iterator[Plot]:
        from miscall.scan import plots
        from miscall.scan.side_tables import SideTables

        if self.scan.site_totals.errors.any():
            tables = SideTables(self.scan)
            yield plots.by_context(list(tables.contexts()))
            yield plots.by_substitution(list(tables.substitutions()))
            yield plots.by_cycle(list(tables.cycles()))
            if proportions := list(tables.proportions()):
                yield plots.by_proportion(proportions)


def _overlap_in_words(subject: str, overlap: Overlap) -> str:
    return (
        f"{subject} err at {counted(overlap.shared, 'site')}, where chance gives "
        f"{overlap.expected:.2g} ({overlap.significant_in_first:,} and "
        f"{overlap.significant_in_second:,} of the {overlap.tested_in_both:,} tested in both)."
    )


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    # With nothing tested, a zero would read as a clean run.
    found = summary["sites_significant"] if summary["sites_tested"] else None
    tested, rate = 100 * summary["fraction_tested"], 100 * summary["call_error_rate"]
    return [
        Metric("sites_significant", "Error sites", "Sites with systematic errors", found),
        Metric("tested", "Tested", "Covered sites that could be tested", tested, "{:.1f}", "%"),
        Metric("error_rate", "Wrong calls", "Calls that are errors", rate, "{:.3f}", "%"),
        Metric(
            "motif",
            "Motif",
            "The error that stands out",
            (summary["motif"] or "").replace(">", "→") or None,
        ),
    ]
