"""The sites that errorpair-scan listed, placed on the genome of some reads."""

from collections.abc import Iterable

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.errors import DataError
from miscall.formats.bases import BASES, decode
from miscall.formats.error_sites import ErrorSite
from miscall.formats.reference import Reference
from miscall.pileup.terms import Records

KNOWN_ERROR = np.dtype(
    [(name, "i8") for name in ("key", "reverse", "base", "length")]
    + [(name, "f8") for name in ("rate", "samples", "tested", "spread")]
)
_CURE = "use error sites that were found with the same reference"


def locate_errors(sites: Iterable[ErrorSite], reader: AlignmentReader) -> Records:
    """In the list's order. Sites on contigs that the reads' header lacks are left out.

    If the reader has a reference, each site's context must be found there.
    """
    header, elsewhere = reader.header, dict[str, str]()

    def locate(site: ErrorSite) -> tuple[float, ...] | None:
        if (contig := header.contig_index.get(site.contig)) is None:
            elsewhere[site.contig] = site.file
            return None
        if site.position >= header.lengths[contig]:
            problem = f"an error site lies past the end of {site.contig!r} in {reader.name}"
            raise DataError(f"{site.file}: {problem}; {_CURE}")
        if reader.reference and site.contig in reader.reference:
            _require_context(site, reader.reference)
        key, samples = contig << CONTIG_SHIFT | site.position, min(max(site.samples, 1), 1 << 30)
        change = BASES.index(site.wrong_base), site.length
        return key, site.reverse, *change, site.rate, samples, site.tested, site.spread

    rows = np.fromiter(filter(None, map(locate, sites)), KNOWN_ERROR)
    if elsewhere and not len(rows):
        contig, file = min(elsewhere.items())
        raise DataError(
            f"{file}: the error sites are on contigs such as {contig!r}, none of which "
            f"{reader.name} has; {_CURE}"
        )
    return rows


def _require_context(site: ErrorSite, reference: Reference) -> None:
    """An N on either side matches anything, since one copy of a reference may be masked."""
    start = site.context_start
    found = decode(reference.codes(site.contig, start, start + len(site.context)))
    if any(a != b and "N" not in (a, b) for a, b in zip(site.context, found, strict=True)):
        raise DataError(
            f"{site.file} doesn't match {reference.name}: the error site at {site.position + 1} of "
            f"{site.contig!r} has the context {site.context} on the forward strand, where the "
            f"reference has {found}; {_CURE}"
        )
