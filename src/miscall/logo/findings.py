"""A motif in plain words, figures and plots."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from miscall.formats.bases import BASES
from miscall.logo.motif import LogoPanel, Motif
from miscall.logo.plots import draw_logos
from miscall.logo.scores import Kmer
from miscall.report.findings import Findings, Metric, Plot, Table, counted
from miscall.stats.motif_rule import CONTEXT_FOLD, LEAST_MOTIF_SITES

_LISTED_KMERS = 10  # the rest are in the table of --kmers
_REPORT_FLANK = 7  # 15 letters abreast can still be read on a phone
_BACKGROUNDS = {
    "contexts": "the contexts that the scan tested",
    "calls": "the contexts of all the base calls that the scan checked",
    "reference": "the reference",
    "uniform": "equal shares of A, C, G and T, as no reference was given",
}


def describe(motif: Motif, sample: str, *, corrected: bool = True) -> Findings:
    summary = _summary(motif, corrected)
    columns = ["Bases", "Found", "Expected", "Times as many", "Adjusted p"]
    rows = [
        (kmer.kmer, kmer.sites, kmer.expected, kmer.fold, _p_value(kmer))
        for kmer in motif.kmers[:_LISTED_KMERS]
    ]
    table = Table(f"The most enriched bases that end at a {_noun(motif)}", columns, rows)
    headline, details = _headline(motif), list(_details(motif))
    plots = partial(_plots, motif, corrected)
    return Findings(sample, headline, details, summary, _metrics(motif), [table], plots)


def _noun(motif: Motif) -> str:
    return "wrong base call" if motif.of_errors else "site"


def _p_value(kmer: Kmer) -> str:
    return f"{kmer.p_adjusted:.2g}" if kmer.p_adjusted > 1e-300 else "below 1e-300"


def _headline(motif: Motif) -> str:
    if motif.sites == 0:
        nothing = "The table lists no errors" if motif.calls else "Nothing was measured"
        nothing = nothing if motif.of_errors else "No sites"
        return f"{nothing}, so the logo is empty."
    count = counted(motif.sites, _noun(motif))
    if top := motif.outstanding:
        return (
            f"{count}; {top.sites:,} ({100 * top.sites / motif.sites:.3g}%) are at the last base "
            f"of {top.kmer}, {top.fold:,.1f} times as many as expected."
        )
    if motif.sites < LEAST_MOTIF_SITES:
        return f"{count}; that is too few to show a motif."
    if lesser := _lesser_motif(motif):
        return (
            f"{count}; {lesser.sites:,} are at the last base of {lesser.kmer}, {lesser.fold:,.1f} "
            "times as many as expected, but most share no motif."
        )
    if motif.enriched:
        return f"{count}; no one motif stands out."
    return f"{count}; no {motif.counts.kmers.ndim}-mer ends there more often than by chance."


def _lesser_motif(motif: Motif) -> Kmer | None:
    """A k-mer that is much enriched, though at too few of the sites to sum them up."""
    strong = (k for k in motif.enriched if k.sites >= LEAST_MOTIF_SITES and k.fold >= CONTEXT_FOLD)
    return None if motif.of_errors else next(strong, None)


def _advice(motif: Motif) -> str:
    if top := motif.outstanding or _lesser_motif(motif):
        errs = "The run errs" if motif.of_errors else "If these are error sites, the run errs"
        return (
            f"{errs} most after certain bases, which is bad for variant calling: such errors "
            f"recur and look like variants. Distrust variants at the last base of {top.kmer}, "
            "and mark the errors in your VCF with syscall-classify."
        )
    if motif.sites < LEAST_MOTIF_SITES:
        return (
            "This is neither good nor bad news about a motif. To look for one among all of a "
            "run's errors, give motif-logo the table of errorpair-scan --contexts."
            if not motif.of_errors
            else "This is neither good nor bad news; scan more reads whose mates overlap."
        )
    if motif.of_errors:
        return "That is good: no context errs so much more than the others that it needs your care."
    return (
        "That is good, in that no one sequence explains the sites. If they are error sites they "
        "can still look like variants, so mark them in your VCF with syscall-classify."
    )


def _details(motif: Motif) -> Iterator[str]:
    yield _advice(motif)
    if motif.sites == 0:
        return
    if enriched := [kmer for kmer in motif.enriched if kmer.sites >= LEAST_MOTIF_SITES]:
        listed = ", ".join(f"{kmer.kmer} ({kmer.fold:,.1f} times)" for kmer in enriched[:5])
        more = f", and {len(enriched) - 5:,} more" if len(enriched) > 5 else ""
        yield f"More common than by chance: {listed}{more}."
    yield f"The background is {_BACKGROUNDS[motif.background.source]}."
    for count, remark in (
        (motif.bed_rows.unstranded, "Sites with no strand, read as forward"),
        (motif.bed_rows.wide, "Intervals wider than a base, taken at their middle"),
        (_without_kmer(motif), "Sites with no k-mer, for an N or a contig's end"),
    ):
        if count:
            yield f"{remark}: {count:,}."


def _without_kmer(motif: Motif) -> int:
    return motif.sites - int(motif.counts.kmers.sum())


def _summary(motif: Motif, corrected: bool) -> dict[str, Any]:
    counts, top = motif.counts, next(iter(motif.kmers), None)
    [logo] = motif.panels("information", corrected=corrected)
    return {
        "sites": motif.sites,
        "sites_by_base": {base: counts.sites(base) for base in BASES},
        "sites_reverse": motif.bed_rows.reverse,
        "sites_unstranded": motif.bed_rows.unstranded,
        "sites_wide": motif.bed_rows.wide,
        "sites_without_kmer": _without_kmer(motif),
        "background": motif.background.source,
        "kmer_length": counts.kmers.ndim,
        "motif": motif.outstanding and motif.outstanding.kmer,
        "top_kmer": top and top.kmer,
        "top_kmer_share": top and top.sites / motif.sites,
        "top_kmer_fold": top and top.fold,
        "top_kmer_p_adjusted": top and top.p_adjusted,
        "kmers_enriched": len(motif.enriched),
        "kmers": [asdict(kmer) for kmer in motif.kmers[:_LISTED_KMERS]],
        "offsets": list(counts.offsets),
        "information": logo.heights.sum(axis=1).round(6),
    }


def _metrics(motif: Motif) -> list[Metric]:
    """MultiQC shows no p-value, so it gets a k-mer only where that is a motif."""
    metrics = [Metric("sites", "Logo sites", "Sites in the logo", motif.sites, hidden=True)]
    if top := motif.outstanding:
        share = 100 * top.sites / motif.sites
        metrics += [
            Metric("top_kmer", "Motif", "The most enriched k-mer", top.kmer, "{}"),
            Metric(
                "top_kmer_share", "At motif", "Sites that have it", share, suffix="%", hidden=True
            ),
            Metric("top_kmer_fold", "Motif fold", "Found over expected", top.fold, "{:,.1f}", "×"),
        ]
    return metrics


def _near_site(panel: LogoPanel) -> LogoPanel:
    site = panel.offsets.index(0)
    shown = slice(max(site - _REPORT_FLANK, 0), site + _REPORT_FLANK + 1)
    return replace(panel, offsets=panel.offsets[shown], heights=panel.heights[shown])


def _plots(motif: Motif, corrected: bool) -> Iterator[Plot]:
    def plot(title: str, caption: str, kind: str, by_base: bool = False) -> Plot:
        panels = map(_near_site, motif.panels(kind, by_base=by_base, corrected=corrected))
        return Plot(title, caption, draw_logos(list(panels), kind, for_phone=True))

    noun = _noun(motif)
    yield plot(
        f"The sequence at the {noun}s",
        f"The taller a stack, the more the {noun}s agree there; 2 bits means always the same "
        f"base. The {noun} is shaded, and the bases to its left were read before it.",
        "information",
    )
    if motif.sites == 0:
        return
    yield plot(
        "Enrichment and depletion",
        "Bases above the line are more common than in the background, and those below it rarer. "
        f"A base at 60% of the {noun}s, where 25% is expected, has a height of 35.",
        "enrichment",
    )
    yield plot(
        "By the base at the site",
        f"The same {noun}s in four sets, which shows a motif that belongs to one base only.",
        "information",
        by_base=True,
    )
