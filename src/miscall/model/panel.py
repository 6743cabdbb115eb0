"""What errorpair-scan found in other samples: error sites, and recurring alleles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from miscall.alignments import AlignmentReader
from miscall.formats.error_sites import read_panel_rows
from miscall.formats.streams import StrPath
from miscall.pileup.known_errors import locate_errors
from miscall.pileup.terms import Floats, Integers, Records

_CHANGE_BITS, _LONGEST = 9, 253  # indels that are longer count as one


def allele_ids(keys: Integers, bases: ArrayLike, lengths: Integers) -> Integers:
    """They sort as the keys do. Indels of one length at one site are one allele."""
    gaps = lengths.astype(np.int64).clip(-_LONGEST, _LONGEST)
    return np.asarray(keys << _CHANGE_BITS | np.where(gaps, gaps + _LONGEST + 4, bases))


def keys_of_alleles(ids: Integers) -> Integers:
    return ids >> _CHANGE_BITS


@dataclass(frozen=True)
class _Listed:
    """KNOWN_ERROR rows by their sorted ids. A last row of zeros stands for all others."""

    ids: Integers
    rows: Records

    @classmethod
    def of(cls, ids: Integers, rows: Records) -> "_Listed":
        order = np.argsort(ids, kind="stable")
        return cls(ids[order], np.append(rows[order], np.zeros(1, rows.dtype)))

    def __getitem__(self, ids: Integers) -> Records:
        at = np.searchsorted(self.ids, ids)
        return self.rows[np.where(np.searchsorted(self.ids, ids, side="right") > at, at, -1)]


@dataclass(frozen=True)
class Panel:
    errors: _Listed
    alleles: _Listed  # by `allele_ids`

    def error_rates(self, keys: Integers, bases: Integers, reverse: Integers | int) -> Floats:
        """The share of that direction's reads that show the base wrongly; 0 if it isn't listed."""
        return self.errors[_error_ids(keys, bases, reverse)]["rate"]


def read_panel(path: StrPath, reader: AlignmentReader) -> Panel:
    rows = locate_errors(read_panel_rows(path), reader)
    errors, alleles = rows[rows["spread"] == 0], rows[rows["spread"] > 0]
    return Panel(
        _Listed.of(_error_ids(errors["key"], errors["base"], errors["reverse"]), errors),
        _Listed.of(allele_ids(alleles["key"], alleles["base"], alleles["length"]), alleles),
    )


def _error_ids(keys: Integers, bases: Integers, reverse: Integers | int) -> Integers:
    return np.asarray((keys * 4 + bases) * 2 + reverse)
