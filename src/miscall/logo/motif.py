"""From a file of sites to their motif."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from miscall.errors import DataError, UsageError
from miscall.formats.bases import BASES
from miscall.formats.reference import Reference, open_reference
from miscall.formats.streams import Source, StrPath, open_input
from miscall.logo import MAX_FLANK, MAX_KMER_LENGTH, MAX_WIDTH, scores
from miscall.logo.background import (
    Background,
    contexts_background,
    reference_background,
    uniform_background,
)
from miscall.logo.context_table import CONTEXT_LENGTH, is_context_table, read_context_table
from miscall.logo.counts import WindowCounts, count_errors, count_windows
from miscall.logo.windows import BedRowCounts, bed_windows, fasta_windows
from miscall.stats.motif_rule import LEAST_MOTIF_SITES, SIGNIFICANCE, is_bad_context, is_motif

DEFAULT_FLANK = 5  # known error motifs have three or four bases; the rest shows the background


@dataclass(frozen=True)
class LogoPanel:
    """One logo: the height of A, C, G and T at each offset."""

    site_base: str | None
    sites: int
    offsets: range
    heights: scores.Heights
    of_errors: bool = False  # it shows a run's wrong base calls, and `sites` counts those
    is_measured: bool = True  # False for a table of errors that has no base calls


@dataclass(frozen=True)
class Motif:
    counts: WindowCounts
    background: Background
    bed_rows: BedRowCounts
    calls: int = 0  # all base calls, right or wrong, of a contexts table

    @property
    def of_errors(self) -> bool:
        """Whether each "site" is one wrong base call of a contexts table."""
        return self.background.source == "calls"

    @property
    def sites(self) -> int:
        return int(self.counts.kmers.sum()) if self.of_errors else self.counts.sites()

    @cached_property
    def kmers(self) -> list[scores.Kmer]:
        """The k-mers that end at a site, the most enriched first."""
        shares = self.background.last_bases(self.counts.kmers.ndim)
        return scores.rank_kmers(self.counts.kmers, shares)

    @property
    def enriched(self) -> list[scores.Kmer]:
        return [kmer for kmer in self.kmers if kmer.p_adjusted <= SIGNIFICANCE]

    @property
    def outstanding(self) -> scores.Kmer | None:
        """The most enriched k-mer that is common and strong enough to be called a motif."""
        return next(filter(self._is_strong, self.enriched), None)

    def _is_strong(self, kmer: scores.Kmer) -> bool:
        if not self.of_errors:
            return is_motif(kmer.sites, self.sites, kmer.fold, kmer.p_adjusted)
        calls = self.calls * kmer.expected / self.sites
        usual = max(self.sites - kmer.sites, 1) / max(self.calls - calls, 1)
        return kmer.sites >= LEAST_MOTIF_SITES and bool(is_bad_context(kmer.sites / calls, usual))

    def panels(
        self, kind: str, *, by_base: bool = False, corrected: bool = True
    ) -> list[LogoPanel]:
        """Logos of "information" or "enrichment": of all sites, or for each base at the site."""
        offsets = self.counts.offsets
        background = uniform_background(CONTEXT_LENGTH) if self.of_errors else self.background
        panels = []
        for base in list(BASES) if by_base else [None]:
            matrix = self.counts.matrix(base)
            if kind == "information":
                heights = scores.information(matrix, corrected=corrected)
            else:
                heights = scores.enrichment(matrix, background.matrix(offsets, base))
            heights *= scores.filled_shares(matrix, self.counts.sites(base))
            sites = self.counts.sites(base) if base else self.sites
            is_measured = self.calls > 0 or not self.of_errors
            panels.append(LogoPanel(base, sites, offsets, heights, self.of_errors, is_measured))
        return panels


def find_motif(
    sites: StrPath,
    reference: StrPath | None = None,
    *,
    contexts: StrPath | None = None,
    flank: int | None = None,
    site_position: int | None = None,
    kmer_length: int = CONTEXT_LENGTH,
) -> Motif:
    """Count the bases around `sites`, and choose their background.

    `sites` is a BED file, FASTA windows, or the contexts table of errorpair-scan.
    A k-mer is shortened to fit where the window starts too close to the site.
    """
    for name, value, lowest, highest in (
        ("flank", flank, 0, MAX_FLANK),
        ("site_position", site_position, 1, MAX_WIDTH),
        ("kmer_length", kmer_length, 1, MAX_KMER_LENGTH),
    ):
        if value is not None and not lowest <= value <= highest:
            raise UsageError(f"{name} must be from {lowest} to {highest}, not {value}")
    if contexts is not None and kmer_length > CONTEXT_LENGTH:
        raise UsageError("a contexts table covers k-mers of up to 3 bases; leave it out for more")
    with (
        nullcontext() if reference is None else open_reference(reference) as genome,
        open_input(sites) as source,
    ):
        if source.kind == "text" and is_context_table(source):
            if contexts is not None or site_position is not None:
                raise UsageError("--contexts and --site-position are for sites, not for a table")
            return _motif_of_errors(source, min(kmer_length, CONTEXT_LENGTH))
        counts, bed_rows = _count(source, genome, flank, site_position, kmer_length)
        if contexts is not None:
            background = contexts_background(contexts, may_be_empty=counts.sites() == 0)
        elif genome is not None:
            unstranded_share = bed_rows.unstranded / max(counts.sites(), 1)
            background = reference_background(genome, counts.kmers.ndim, unstranded_share)
        else:
            background = uniform_background(counts.kmers.ndim)
    return Motif(counts, background, bed_rows)


def _motif_of_errors(table: Source, kmer_length: int) -> Motif:
    calls, errors = read_context_table(table, ["calls", "errors"])
    if (errors > calls).any():
        raise DataError(f"{table.name} has a context with more errors than base calls")
    counts = count_errors(errors, calls, kmer_length)
    return Motif(counts, Background.of("calls", calls), BedRowCounts(), int(calls.sum()))


def _count(
    source: Source,
    genome: Reference | None,
    flank: int | None,
    site_position: int | None,
    kmer_length: int,
) -> tuple[WindowCounts, BedRowCounts]:
    bed_rows = BedRowCounts()
    if source.kind == "FASTA":
        offsets, windows = fasta_windows(source, flank, site_position)
    elif source.kind not in ("text", "empty"):
        raise source.wrong_kind("sites as BED, or windows as FASTA")
    else:
        reach = max(DEFAULT_FLANK, kmer_length - 1) if flank is None else flank
        offsets, windows = range(-reach, reach + 1), iter(())
        if source.kind == "text" and site_position is not None:
            raise UsageError("--site-position is for FASTA windows; a BED row names its site")
        if genome is not None:
            windows = bed_windows(source, genome, offsets, bed_rows)
        elif source.kind == "text":
            raise UsageError("sites in BED need their reference; add -r FASTA")
    return count_windows(windows, offsets, min(kmer_length, 1 - offsets.start)), bed_rows
