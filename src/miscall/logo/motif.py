"""From a file of sites to their motif."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from miscall.errors import UsageError
from miscall.formats.bases import BASES
from miscall.formats.reference import Reference, open_reference
from miscall.formats.streams import Source, StrPath, open_input
from miscall.logo import scores
from miscall.logo.background import (
    CONTEXT_LENGTH,
    Background,
    contexts_background,
    reference_background,
    uniform_background,
)
from miscall.logo.counts import SiteCounts, count_windows
from miscall.logo.windows import BedTally, bed_windows, fasta_windows

DEFAULT_FLANK = 5


@dataclass(frozen=True)
class Panel:
    """One logo: the height of A, C, G and T at each offset."""

    site_base: str | None
    sites: int
    offsets: range
    heights: scores.Heights


@dataclass(frozen=True)
class Motif:
    counts: SiteCounts
    background: Background
    tally: BedTally

    @cached_property
    def kmers(self) -> list[scores.Kmer]:
        """The k-mers that end at a site, the most enriched first."""
        shares = self.background.last_bases(self.counts.kmers.ndim)
        return scores.rank_kmers(self.counts.kmers, shares)

    def panels(self, kind: str, *, by_base: bool = False, corrected: bool = True) -> list[Panel]:
        """Logos of "information" or "enrichment": of all sites, or for each base at the site."""
        offsets = self.counts.offsets
        panels = []
        for base in list(BASES) if by_base else [None]:
            matrix = self.counts.matrix(base)
            if kind == "information":
                heights = scores.information(matrix, corrected=corrected)
            else:
                heights = scores.enrichment(matrix, self.background.matrix(offsets, base))
            panels.append(Panel(base, self.counts.sites(base), offsets, heights))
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
    """Count the bases around `sites`, a BED file or FASTA windows, and choose their background.

    A k-mer is shortened to fit where the window starts too close to the site.
    """
    if contexts is not None and kmer_length > CONTEXT_LENGTH:
        raise UsageError("a contexts table covers k-mers of up to 3 bases; leave it out for more")
    with (
        nullcontext() if reference is None else open_reference(reference) as genome,
        open_input(sites) as source,
    ):
        counts, tally = _count(source, genome, flank, site_position, kmer_length)
        if contexts is not None:
            background = contexts_background(contexts, may_be_empty=counts.sites() == 0)
        elif genome is not None:
            unstranded_share = tally.unstranded / max(counts.sites(), 1)
            background = reference_background(genome, counts.kmers.ndim, unstranded_share)
        else:
            background = uniform_background(counts.kmers.ndim)
    return Motif(counts, background, tally)


def _count(
    source: Source,
    genome: Reference | None,
    flank: int | None,
    site_position: int | None,
    kmer_length: int,
) -> tuple[SiteCounts, BedTally]:
    tally = BedTally()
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
            windows = bed_windows(source, genome, offsets, tally)
        elif source.kind == "text":
            raise UsageError("sites in BED need their reference; add -r FASTA")
    return count_windows(windows, offsets, min(kmer_length, 1 - offsets.start)), tally
