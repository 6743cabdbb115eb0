"""What errorpair-scan's sites, from one sample or from many, add to the evidence."""

from dataclasses import dataclass

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.classify.judging.likelihoods import VARIANT_BY_DIRECTION, known_error, log_odds
from miscall.formats.error_sites import read_error_sites
from miscall.formats.streams import StrPath
from miscall.pileup.known_errors import locate_errors
from miscall.pileup.terms import Floats, Integers, Records

_PRIOR = 2  # log odds for an error at a site that one sample showed
_MAX_SHIFT = 8  # a clean variant has about this much in its favour
_CALL_CAP = 50  # as for the direction features


@dataclass(frozen=True)
class Panel:
    entries: Integers  # sorted: (key × 4 + wrong base) × 2 + whether the reverse reads err
    rates: Floats
    samples: Floats

    def shift(self, evidence: Records, keys: Integers) -> Floats:
        """Log odds to add: below 0 where the calls fit a known error better than a variant."""
        shift = np.zeros(len(evidence))
        wanted = (keys * 4 + evidence["allele"]) * 2 + evidence["is_reverse"]
        entry = np.searchsorted(self.entries, wanted)
        is_listed = np.searchsorted(self.entries, wanted, side="right") > entry
        is_listed &= evidence["length"] == 0
        rows, entry = evidence[is_listed], entry[is_listed]
        calls, depth = (
            np.where(rows["is_reverse"][:, None], rows[field][:, ::-1], rows[field])
            for field in ("calls", "depth")
        )
        error = known_error(self.rates[entry])
        fit = log_odds(error, VARIANT_BY_DIRECTION, calls, depth - calls, _CALL_CAP)
        shift[is_listed] = -(fit + _PRIOR + np.log(self.samples[entry])).clip(0, _MAX_SHIFT)
        return shift


def read_panel(path: StrPath, reader: AlignmentReader) -> Panel:
    errors = locate_errors(read_error_sites(path), reader)
    entries = (errors["key"] * 4 + errors["base"]) * 2 + errors["reverse"]
    order = np.argsort(entries, kind="stable")
    return Panel(entries[order], errors["rate"][order], errors["samples"][order])
