"""What errorpair-scan's sites, from one sample or from many, add to the evidence."""

from array import array
from dataclasses import dataclass

import numpy as np

from miscall.alignments import Header
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.classify.likelihoods import VARIANT_BY_DIRECTION, known_error, log_odds
from miscall.classify.tallies import BASE_MASK, QUERY_SHIFT, Floats, Integers, Records
from miscall.errors import DataError
from miscall.formats.bases import BASES
from miscall.formats.error_sites import read_error_sites
from miscall.formats.streams import StrPath, display_name

_PRIOR = 2  # log odds for an error at a site that one sample showed
_MAX_SHIFT = 8
_CALL_CAP = 50


@dataclass(frozen=True)
class Panel:
    entries: Integers  # sorted: query × 2 + whether the reverse reads err
    rates: Floats
    samples: Floats

    def shift(self, evidence: Records, queries: Integers) -> Floats:
        """Log odds to add: below 0 where the calls fit a known error better than a variant."""
        shift = np.zeros(len(evidence))
        wanted = (queries & ~BASE_MASK | evidence["allele"]) * 2 + evidence["is_reverse"]
        entry = np.searchsorted(self.entries, wanted)
        is_listed = np.searchsorted(self.entries, wanted, side="right") > entry
        rows, entry = evidence[is_listed], entry[is_listed]
        calls, depth = (
            np.where(rows["is_reverse"][:, None], rows[field][:, ::-1], rows[field])
            for field in ("calls", "depth")
        )
        error = known_error(self.rates[entry])
        fit = log_odds(error, VARIANT_BY_DIRECTION, calls, depth - calls, _CALL_CAP)
        shift[is_listed] = -(fit + _PRIOR + np.log(self.samples[entry])).clip(0, _MAX_SHIFT)
        return shift


def read_panel(path: StrPath, header: Header) -> Panel:
    entries, rates, samples = array("q"), array("d"), array("d")
    unknown = None
    for site in read_error_sites(path):
        if (contig := header.contig_index.get(site.contig)) is None:
            unknown = site.contig
            continue
        key = contig << CONTIG_SHIFT | site.position
        entries.append((key << QUERY_SHIFT | BASES.index(site.wrong_base)) * 2 + site.reverse)
        rates.append(site.rate)
        samples.append(min(max(site.samples, 1), 1 << 30))
    if unknown and not entries:
        raise DataError(
            f"the reads have none of the contigs of {display_name(path)}, such as {unknown!r}; "
            "use a panel made with the same reference"
        )
    order = np.argsort(entries, kind="stable")
    return Panel(np.array(entries)[order], np.array(rates)[order], np.array(samples)[order])
