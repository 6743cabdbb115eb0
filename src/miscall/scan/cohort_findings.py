"""Put a scan of several samples, split or merged into a panel, into words and figures."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from miscall.diagnosis.problems import KINDS, times
from miscall.report.findings import Findings, Plot, Table, counted, percent
from miscall.scan.contamination import Source
from miscall.scan.findings import TOP_SITES
from miscall.scan.panel import Panel
from miscall.stats.excess import median

Summaries = Mapping[str, Mapping[str, Any]]

_RATES = {"instrument_error_rate": "instrument", "library_error_rate": "library"}
_STANDS_OUT = 2  # times the median sample's rate; samples of one run differ by less
_TOLD_SAMPLES = 8
_READS = {"+": "forward", "-": "reverse", ".": "of both directions"}


def split_findings(
    name: str, groups: Mapping[str, Findings], sources: Mapping[str, Source]
) -> Findings:
    summaries = {group: findings.summary for group, findings in groups.items()}
    reasons = _standing_out(summaries)
    order = sorted(groups, key=lambda group: _badness(summaries[group]), reverse=True)
    verdicts = Counter(summary["verdict"] for summary in summaries.values())
    troubled = [group for group in order if summaries[group]["verdict"] in ("problems", "noisy")]
    headline = f"Serious problems in {len(troubled):,} of {counted(len(groups), 'sample')}"
    if verdicts["good"] == len(groups) and not sources:
        headline = (
            f"All {len(groups):,} samples look good" if order[1:] else "The sample looks good"
        )
    if verdicts["unknown"]:
        headline += f"; too little to judge in {verdicts['unknown']:,}"
    if reasons:
        headline += f"; {len(reasons):,} stand{'s' * (len(reasons) == 1)} out from the rest"
    if sources:
        headline += f"; {len(sources):,} seem{'s' * (len(sources) == 1)} to hold another's DNA"
    notable = [group for group in order if group in troubled or group in reasons]
    details = [
        f"{group}{' stands out for ' + reasons[group] if group in reasons else ''}: "
        f"{groups[group].headline}."
        for group in notable[:_TOLD_SAMPLES]
    ]
    contaminated = sorted(sources, key=lambda group: -sources[group].share)
    details += [_in_words(group, sources[group]) for group in contaminated[:_TOLD_SAMPLES]]
    if notable[_TOLD_SAMPLES:] or contaminated[_TOLD_SAMPLES:]:
        details.append("The summary and the report list the rest.")
    if troubled:
        details.append("Next, scan any sample with a problem on its own, for its advice and plots.")
    return Findings(
        name,
        headline,
        details,
        {
            "standing_out": reasons,
            "contaminated": {group: sources[group]._asdict() for group in contaminated},
            "groups": {group: {"finding": f.headline, **f.summary} for group, f in groups.items()},
        },
        tables=[
            Table(
                "Samples that seem to hold another's DNA",
                ("Sample", "Share of its reads", "Likely source", "Sites where they differ"),
                [
                    (group, percent(share), " or ".join(samples), sites)
                    for group in contaminated
                    for share, samples, sites in [sources[group]]
                ],
            ),
            _sample_table({group: summaries[group] for group in order}, reasons),
        ],
        plots=lambda: _plots(summaries),
        metrics_by_sample={group: findings.metrics for group, findings in groups.items()},
    )


def _in_words(group: str, source: Source) -> str:
    first, *alike = source.samples
    others = f" or {counted(len(alike), 'sample')} like it" if alike else ""
    return (
        f"Contamination: about {percent(source.share)} of the reads of {group} seem to come from "
        f"{first}{others}, by the {source.sites:,} sites where they differ."
    )


def _badness(summary: Mapping[str, Any]) -> tuple[int, float, float]:
    serious = sum(p["excess"] for p in summary["problems"] if p["severity"] == "serious")
    rank = ("good", "unknown", "noisy", "problems").index(summary["verdict"])
    return rank, serious, summary["instrument_error_rate"] or 0


def _standing_out(summaries: Summaries) -> dict[str, str]:
    """What each sample has that most others don't."""
    reasons: dict[str, list[str]] = {group: [] for group in summaries}
    for key, source in _RATES.items():
        for group, fold in _folds(_rates(summaries, key)).items():
            reasons[group].append(f"{source} errors at {times(fold)} the median")
    for kind in KINDS:
        checked = [group for group, s in summaries.items() if kind not in s["not_checked"]]
        found = [(g, p) for g in checked for p in summaries[g]["problems"] if p["kind"] == kind]
        if 2 * len(dict(found)) <= len(checked):
            for group in {group for group, problem in found if problem["severity"] == "serious"}:
                reasons[group].append(f"its {kind} problem")
    return {group: " and ".join(own) for group, own in reasons.items() if own}


def _rates(summaries: Summaries, key: str) -> dict[str, float]:
    return {group: s[key] for group, s in summaries.items() if s[key] is not None}


def _folds(rates: Mapping[str, float]) -> dict[str, float]:
    """Over the median, for the samples that stand out."""
    usual = median(np.array(list(rates.values()))) if rates else 0
    return {group: rate / usual for group, rate in rates.items() if rate >= _STANDS_OUT * usual > 0}


def _sample_table(summaries: Summaries, reasons: Mapping[str, str]) -> Table:
    columns = ("Sample", "Verdict", "Worst problem", "Stands out for", "Instrument's errors")
    return Table(
        "Samples, the worst first",
        (*columns, "Library's errors, at most", "Reads used", "Error sites"),
        [
            (
                group,
                s["verdict"],
                next((f"{p['kind']}: {p['where']} ({p['severity']})" for p in s["problems"]), None),
                reasons.get(group),
                *(None if s[key] is None else percent(s[key]) for key in _RATES),
                s["reads_used"],
                s["sites_significant"] if s["sites_tested"] else None,
            )
            for group, s in summaries.items()
        ],
    )


def _plots(summaries: Summaries) -> Iterator[Plot]:
    from miscall.scan.plots import by_sample

    for key, source in _RATES.items():
        if rates := _rates(summaries, key):
            title, caption = f"The {source}'s errors by sample", "Orange samples stand out."
            yield by_sample(title, rates, list(_folds(rates)), "of the bases in overlaps", caption)
    sites = {group: summary["sites_significant"] for group, summary in summaries.items()}
    caption = "Deeper samples reveal more sites."
    yield by_sample("Error sites by sample", sites, [], "sites", caption)


def panel_findings(panel: Panel, min_samples: int, split: Findings) -> Findings:
    groups = split.summary["groups"]
    by_samples = Counter(row.samples for row in panel.errors(min_samples))
    alleles = sum(1 for _ in panel.alleles(min_samples))
    headline = (
        f"A panel of {counted(by_samples.total(), 'systematic error')} and "
        f"{counted(alleles, 'recurring minor allele')} from {counted(len(groups), 'sample')}"
    )
    recurring = [row.samples for row in panel.errors(2)]
    details = [f"More than one sample shows {counted(len(recurring), 'systematic error')}."]
    if rare := sum(row.samples < min_samples for row in panel.rows(2)):
        details.append(
            f"--min-samples leaves out {rare:,} errors and alleles that recur in fewer than "
            f"{min_samples:,} samples."
        )
    if not alleles and not any(summary["sites_tested"] for summary in groups.values()):
        headline, details = "Nothing could be tested in any sample, so the panel is empty", []
    top = heapq.nlargest(TOP_SITES, panel.rows(min_samples), key=lambda r: (r.samples, r.rate))
    table = Table(
        "The most widely shared errors and alleles",
        ("Site (from 1)", "Change", "In reads", "Samples that show it", "Tested", "Rate"),
        [
            (f"{r.chrom}:{r.start + 1}", r.name, _READS[r.strand], *r[6:8], percent(r.rate))
            for r in top
        ],
    )
    summary = {
        "panel_sites": by_samples.total(),
        "panel_sites_by_samples": dict(sorted(by_samples.items())),
        "panel_alleles": alleles,
        **split.summary,
    }
    details += [f"{split.headline}.", *split.details]
    tables = [table, *split.tables]
    return replace(split, headline=headline, details=details, summary=summary, tables=tables)
