"""A motif in plain words, figures and plots."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from miscall.formats.bases import BASES
from miscall.logo.motif import Motif
from miscall.logo.plots import draw_logos
from miscall.logo.scores import SIGNIFICANCE, Kmer, information
from miscall.report.findings import Findings, Metric, Plot, Table, counted

_LISTED_KMERS = 10
_BACKGROUNDS = {
    "contexts": "the contexts that the scan tested",
    "reference": "the reference",
    "uniform": "equal shares of A, C, G and T, as no reference was given",
}


def describe(motif: Motif, sample: str, *, corrected: bool = True) -> Findings:
    summary = _summary(motif, corrected)
    columns = ["K-mer", "Sites", "Expected", "Fold", "Adjusted p"]
    rows = [
        (kmer.kmer, kmer.sites, kmer.expected, kmer.fold, _p_value(kmer))
        for kmer in motif.kmers[:_LISTED_KMERS]
    ]
    return Findings(
        sample=sample,
        headline=_headline(motif),
        details=list(_details(motif)),
        summary=summary,
        metrics=_metrics(summary),
        tables=[Table("The most enriched k-mers that end at the site", columns, rows)],
        plots=lambda: _plots(motif, corrected),
    )


def _enriched(motif: Motif) -> list[Kmer]:
    return [kmer for kmer in motif.kmers if kmer.p_adjusted <= SIGNIFICANCE]


def _p_value(kmer: Kmer) -> str:
    return f"{kmer.p_adjusted:.2g}" if kmer.p_adjusted > 1e-300 else "below 1e-300"


def _headline(motif: Motif) -> str:
    sites = motif.counts.sites()
    if sites == 0:
        return "No sites, so the logo is empty."
    count = counted(sites, "site")
    if not _enriched(motif):
        return f"{count}; no {motif.counts.kmers.ndim}-mer ends there more often than by chance."
    top = motif.kmers[0]
    return (
        f"{count}; {top.sites:,} ({100 * top.sites / sites:.3g}%) are at the last base of "
        f"{top.kmer}, {top.fold:,.1f} times as many as expected."
    )


def _details(motif: Motif) -> Iterator[str]:
    if motif.counts.sites() == 0:
        return
    if enriched := _enriched(motif):
        listed = ", ".join(f"{kmer.kmer} ({_p_value(kmer)})" for kmer in enriched[:5])
        more = f", and {len(enriched) - 5:,} more" if len(enriched) > 5 else ""
        yield f"Enriched, with adjusted p: {listed}{more}."
    yield f"The background is {_BACKGROUNDS[motif.background.source]}."
    for count, remark in (
        (motif.tally.unstranded, "Sites with no strand, read as forward"),
        (motif.tally.wide, "Intervals wider than a base, taken at their middle"),
        (_without_kmer(motif), "Sites with no k-mer, for an N or a contig's end"),
    ):
        if count:
            yield f"{remark}: {count:,}."


def _without_kmer(motif: Motif) -> int:
    return motif.counts.sites() - int(motif.counts.kmers.sum())


def _summary(motif: Motif, corrected: bool) -> dict[str, Any]:
    counts, top = motif.counts, next(iter(motif.kmers), None)
    return {
        "sites": counts.sites(),
        "sites_by_base": {base: counts.sites(base) for base in BASES},
        "sites_reverse": motif.tally.reverse,
        "sites_unstranded": motif.tally.unstranded,
        "sites_wide": motif.tally.wide,
        "sites_without_kmer": _without_kmer(motif),
        "background": motif.background.source,
        "kmer_length": counts.kmers.ndim,
        "top_kmer": top and top.kmer,
        "top_kmer_share": top and top.sites / counts.sites(),
        "top_kmer_fold": top and top.fold,
        "top_kmer_p_adjusted": top and top.p_adjusted,
        "kmers_enriched": len(_enriched(motif)),
        "kmers": [asdict(kmer) for kmer in motif.kmers[:_LISTED_KMERS]],
        "offsets": list(counts.offsets),
        "information": information(counts.matrix(), corrected=corrected).sum(axis=1).round(6),
    }


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    """MultiQC shows no p-value, so it gets a motif only where that is significant."""
    metrics = [Metric("sites", "Logo sites", "Sites in the logo", summary["sites"])]
    if summary["kmers_enriched"]:
        share, fold = 100 * summary["top_kmer_share"], summary["top_kmer_fold"]
        metrics += [
            Metric("top_kmer", "Motif", "The most enriched k-mer", summary["top_kmer"], "{}"),
            Metric("top_kmer_share", "At motif", "Sites that have it", share, suffix="%"),
            Metric("top_kmer_fold", "Motif fold", "Observed over expected", fold, "{:,.1f}", "×"),
        ]
    return metrics


def _plots(motif: Motif, corrected: bool) -> Iterator[Plot]:
    yield Plot(
        "The sequence around the sites",
        "The taller a stack, the more the sites agree there; 2 bits means always the same base. "
        "The site is shaded, and the bases to its left were read before it.",
        draw_logos(motif.panels("information", corrected=corrected), "information"),
    )
    if motif.counts.sites() == 0:
        return
    yield Plot(
        "Enrichment and depletion",
        "Bases above the line are more common than in the background, and those below it rarer. "
        "A base at 60% of the sites, where 25% is expected, has a height of 35.",
        draw_logos(motif.panels("enrichment"), "enrichment"),
    )
    yield Plot(
        "By the base at the site",
        "The same sites in four sets, which shows a motif that belongs to one base only.",
        draw_logos(motif.panels("information", by_base=True, corrected=corrected), "information"),
    )
