"""The sites that errorpair-scan listed, placed on the genome of some reads."""

from collections.abc import Iterable

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.errors import DataError
from miscall.formats.bases import BASES
from miscall.formats.error_sites import ErrorSite
from miscall.pileup.terms import Records

KNOWN_ERROR = np.dtype(
    [("key", "i8"), ("reverse", "i8"), ("base", "i8"), ("rate", "f8"), ("samples", "f8")]
)


def locate_errors(sites: Iterable[ErrorSite], reader: AlignmentReader) -> Records:
    """In the list's order. Sites on contigs that the reads' header lacks are left out."""
    header, elsewhere = reader.header, set[str]()
    cure = "use error sites that were found with the same reference"

    def locate(site: ErrorSite) -> tuple[int, int, int, float, int] | None:
        if (contig := header.contig_index.get(site.contig)) is None:
            elsewhere.add(site.contig)
            return None
        if site.position >= header.lengths[contig]:
            problem = f"an error site lies past the end of {site.contig!r} in {reader.name}"
            raise DataError(f"{problem}; {cure}")
        key, samples = contig << CONTIG_SHIFT | site.position, min(max(site.samples, 1), 1 << 30)
        return key, site.reverse, BASES.index(site.wrong_base), site.rate, samples

    rows = np.fromiter(filter(None, map(locate, sites)), KNOWN_ERROR)
    if elsewhere and not len(rows):
        raise DataError(
            f"the error sites are on contigs such as {min(elsewhere)!r}, none of which "
            f"{reader.name} has; {cure}"
        )
    return rows
