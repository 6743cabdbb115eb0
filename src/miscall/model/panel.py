"""What errorpair-scan found in other samples of this instrument."""

from dataclasses import dataclass

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.formats.error_sites import read_error_sites
from miscall.formats.streams import StrPath
from miscall.pileup.known_errors import locate_errors
from miscall.pileup.terms import Floats, Integers


@dataclass(frozen=True)
class Panel:
    entries: Integers  # sorted: (key × 4 + wrong base) × 2 + whether the reverse reads err
    rates: Floats

    def error_rates(self, keys: Integers, bases: Integers, reverse: Integers | int) -> Floats:
        """The share of that direction's reads that show the base wrongly; 0 if it isn't listed."""
        wanted = (keys * 4 + bases) * 2 + reverse
        entry = np.searchsorted(self.entries, wanted)
        is_listed = np.searchsorted(self.entries, wanted, side="right") > entry
        return np.asarray(np.append(self.rates, 0)[entry] * is_listed)


def read_panel(path: StrPath, reader: AlignmentReader) -> Panel:
    errors = locate_errors(read_error_sites(path), reader)
    entries = (errors["key"] * 4 + errors["base"]) * 2 + errors["reverse"]
    order = np.argsort(entries, kind="stable")
    return Panel(entries[order], errors["rate"][order])
