"""Put a scan of several samples, split or merged into a panel, into words and figures."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from miscall.report.findings import Findings, Plot, Table, counted
from miscall.scan.findings import TOP_SITES
from miscall.scan.panel import Panel


def split_findings(name: str, groups: Mapping[str, Findings]) -> Findings:
    summaries = {group: findings.summary for group, findings in groups.items()}
    erring = sum(bool(summary["sites_significant"]) for summary in summaries.values())
    untested = sum(not summary["sites_tested"] for summary in summaries.values())
    headline = f"{erring:,} of {counted(len(groups), 'sample')} with systematic errors"
    if untested:
        headline += f"; nothing could be tested in {untested:,}"
    keys = ("reads_used", "sites_tested", "sites_significant", "cycle_errors", "motif")
    table = Table(
        "Samples",
        ("Sample", "Reads used", "Sites tested", "Error sites", "Cycle errors", "Motif"),
        [(group, *(summary[key] for key in keys)) for group, summary in summaries.items()],
    )

    def plots() -> Iterator[Plot]:
        from miscall.scan.plots import by_sample

        yield by_sample({group: s["sites_significant"] for group, s in summaries.items()})

    details = [f"{group}: {findings.headline}." for group, findings in groups.items()]
    return Findings(
        name,
        headline,
        details if len(details) <= 8 else [*details[:7], "The summary and report list the rest."],
        {"groups": {group: {"finding": f.headline, **f.summary} for group, f in groups.items()}},
        tables=[table],
        plots=plots,
        metrics_by_sample={group: findings.metrics for group, findings in groups.items()},
    )


def panel_findings(panel: Panel, min_samples: int, groups: Mapping[str, Findings]) -> Findings:
    split = split_findings("panel", groups)
    by_samples = Counter(row.samples for row in panel.rows(min_samples))
    shared = by_samples.total() - by_samples[1]
    top = heapq.nlargest(TOP_SITES, panel.rows(min_samples), key=lambda r: (r.samples, r.rate))
    table = Table(
        "The most widely shared sites",
        ("Site (from 1)", "Error", "Strand", "Samples that show it", "Tested", "Pooled rate"),
        [
            (f"{r.chrom}:{r.end}", r.name, r.strand, r.samples, r.samples_tested, f"{r.rate:.1%}")
            for r in top
        ],
    )
    headline = (
        f"A panel of {counted(by_samples.total(), 'error site')} from "
        f"{counted(len(groups), 'sample')}; {shared:,} show in more than one"
    )
    if not any(findings.summary["sites_tested"] for findings in groups.values()):
        headline = "Nothing could be tested in any sample, so the panel is empty"
    summary = {
        "panel_sites": by_samples.total(),
        "panel_sites_by_samples": dict(sorted(by_samples.items())),
        **split.summary,
    }
    return replace(split, headline=headline, summary=summary, tables=[table, *split.tables])
