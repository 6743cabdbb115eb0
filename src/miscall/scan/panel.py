"""One instrument's error sites over many samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK
from miscall.scan._site_tests import SiteTests
from miscall.scan.contexts import error_name
from miscall.scan.counts import keys_of
from miscall.scan.detect import Scan
from miscall.scan.samples import SampleCounts

_ERROR = np.dtype([("key", "i8"), ("reverse", "u1"), ("base", "u1"), ("context", "u2")])


class PanelRow(NamedTuple):
    """The columns of a panel; docs/errorpair-scan.md explains them."""

    chrom: str
    start: int
    end: int
    name: str
    score: int
    strand: str
    samples: int
    samples_tested: int
    calls: int
    errors: int
    rate: float


class Panel:
    """Every error that some sample shows, with the calls of all samples pooled there."""

    def __init__(self, counts: Sequence[SampleCounts], scans: Sequence[Scan]) -> None:
        self.contigs = scans[0].contigs
        self._errors = np.empty(0, _ERROR)
        self._samples = np.empty(0, np.int64)
        for scan in scans:
            self._add_errors(scan)
        self._pooled = np.zeros((3, len(self._errors)), np.int64)
        for sample, scan in zip(counts, scans, strict=True):
            self._pool(sample, scan)

    def rows(self, min_samples: int = 1) -> Iterator[PanelRow]:
        for at in np.flatnonzero(self._samples >= min_samples):
            key, reverse, base, context = self._errors[at].tolist()
            tested, calls, errors = self._pooled[:, at].tolist()
            position, samples = key & POSITION_MASK, int(self._samples[at])
            yield PanelRow(
                self.contigs[key >> CONTIG_SHIFT],
                position,
                position + 1,
                error_name(context, reverse, base),
                round(1000 * samples / tested),
                "+-"[reverse],
                samples,
                tested,
                calls,
                errors,
                errors / calls,
            )

    def _add_errors(self, scan: Scan) -> None:
        found = np.append(self._errors, _errors_of(scan))
        weights = np.append(self._samples, np.ones(len(found) - len(self._errors)))
        self._errors, merged = np.unique(found, return_inverse=True)
        self._samples = np.bincount(merged, weights).astype(np.int64)

    def _pool(self, sample: SampleCounts, scan: Scan) -> None:
        tests = SiteTests(scan.settings)
        shown = np.zeros(len(self._errors), bool)
        shown[np.searchsorted(self._errors, _errors_of(scan))] = True
        wanted = np.ascontiguousarray(self._errors["key"])
        for block in sample.blocks():
            keys = keys_of(block.sites)
            nearby = np.arange(*np.searchsorted(wanted, [keys[0], keys[-1] + 1]))
            rows = np.searchsorted(keys, wanted[nearby])
            covered = keys[rows] == wanted[nearby]
            at, rows = nearby[covered], rows[covered]
            if not len(at):
                continue
            tested, variants, mismatches = tests.describe(block)
            reverse, base = self._errors["reverse"][at], self._errors["base"][at]
            # A sample that truly carries the base would inflate the rate.
            counts = shown[at] | (variants[rows] >> base & 1 == 0)
            self._pooled[:, at] += counts * np.array(
                [tested[rows], block.sites["calls"][rows, reverse], mismatches[rows, reverse, base]]
            )


def _errors_of(scan: Scan) -> NDArray[np.void]:
    parts = [np.empty(0, _ERROR)]
    for block in scan.significant():
        rows = block.sites
        fields = [keys_of(rows), rows["reverse"], rows["base"], rows["context"]]
        parts.append(np.rec.fromarrays(fields, _ERROR))
    return np.concatenate(parts)
