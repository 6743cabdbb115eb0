"""What recurs over many samples: the instrument's error sites, and minor alleles."""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK
from miscall.model.panel import allele_ids, keys_of_alleles
from miscall.pileup.terms import Floats, Integers, Mask, Records
from miscall.scan import alleles, contexts
from miscall.scan._site_tests import SiteTests
from miscall.scan.counts import Block, keys_of
from miscall.scan.detect import Scan
from miscall.scan.samples import SampleCounts
from miscall.stats._tails import log_binomial_tails

_ERROR = np.dtype([("key", "i8"), ("reverse", "u1"), ("base", "u1"), ("context", "u2")])
_MINOR = np.dtype(
    [("id", "i8"), ("level", "f4"), ("context", "u2"), ("base", "u1"), ("length", "i2")]
)
_MOST_MINOR = 0.35  # of the molecules; a sample with more truly carries the allele
_HETEROZYGOUS = 0.45  # and so it may with a count that this share can give, as at a low depth
_LOG_CHANCE = np.log(0.002)
_NOISE_FOLD = 2  # over the sample's rate of all three wrong bases, which no ordinary site reaches
_TELLING_MOLECULES = 3  # expected in a sample, or their lack says nothing
_USUAL_SPREAD = 0.5  # of an artefact's log odds between samples; it weighs as one sample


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
    spread: float | None = None  # only a recurring allele has one


class Panel:
    """Every error that some sample shows and every minor allele that two do, with pooled counts."""

    columns = PanelRow._fields

    def __init__(self, counts: Sequence[SampleCounts], scans: Sequence[Scan]) -> None:
        self.contigs = scans[0].contigs
        found = np.concatenate([_errors_of(scan) for scan in scans])
        self._errors, self._samples = np.unique(found, return_counts=True)
        self._alleles, self._rates, self._spreads = _recurring(scans)
        self._pooled_errors = np.zeros((3, len(self._errors)), np.int64)
        self._pooled_alleles = np.zeros((4, len(self._alleles)), np.int64)
        keys = np.union1d(self._errors["key"], keys_of_alleles(self._alleles["id"]))
        for sample, scan in zip(counts, scans, strict=True):
            if len((block := alleles.sites_at(sample, keys)).sites):
                self._pool_errors(block, scan)
                self._pool_alleles(block, scan)

    def rows(self, min_samples: int = 1) -> Iterator[PanelRow]:
        """Both kinds, in coordinate order."""
        rank = {contig: index for index, contig in enumerate(self.contigs)}
        both = self.errors(min_samples), self.alleles(min_samples)
        return heapq.merge(*both, key=lambda row: (rank[row.chrom], row.start))

    def errors(self, min_samples: int = 1) -> Iterator[PanelRow]:
        for at in np.flatnonzero(self._samples >= min_samples):
            key, reverse, base, context = self._errors[at].tolist()
            tested, calls, errors = self._pooled_errors[:, at].tolist()
            name, samples = contexts.error_name(context, reverse, base), int(self._samples[at])
            yield self._row(
                key, name, "+-"[reverse], samples, tested, calls, errors, errors / calls
            )

    def alleles(self, min_samples: int = 1) -> Iterator[PanelRow]:
        keys = keys_of_alleles(self._alleles["id"])
        for at in np.flatnonzero(self._pooled_alleles[0] >= min_samples):
            _, _, context, base, length = self._alleles[at].tolist()
            name = contexts.error_name(context, 0, base)
            name = f"{name[:-1]}{length:+}" if length else name
            pooled = self._pooled_alleles[:, at].tolist()
            row = self._row(int(keys[at]), name, ".", *pooled, float(self._rates[at]))
            yield row._replace(end=row.start + max(-length, 1), spread=round(self._spreads[at], 2))

    def _row(
        self, key: int, name: str, strand: str, samples: int, tested: int, *pooled: Any
    ) -> PanelRow:
        place = self.contigs[key >> CONTIG_SHIFT], key & POSITION_MASK, (key & POSITION_MASK) + 1
        return PanelRow(
            *place, name, round(1000 * samples / tested), strand, samples, tested, *pooled
        )

    def _pool_errors(self, block: Block, scan: Scan) -> None:
        at, rows = alleles.places(self._errors["key"], keys_of(block.sites))
        tested, variants, mismatches = SiteTests(scan.settings).describe(block)
        reverse, base = self._errors["reverse"][at], self._errors["base"][at]
        # A sample that truly carries the base would inflate the rate.
        counts = variants[rows] >> base & 1 == 0
        counts[np.searchsorted(self._errors[at], _errors_of(scan))] = True
        self._pooled_errors[:, at] += counts * np.array(
            [tested[rows], block.sites["calls"][rows, reverse], mismatches[rows, reverse, base]]
        )

    def _pool_alleles(self, block: Block, scan: Scan) -> None:
        showing, _, depth = alleles.count_alleles(block, self._alleles["id"])
        shows = np.isin(self._alleles["id"], _minor_alleles(scan)["id"])
        is_tested = np.maximum(depth * self._rates, showing) >= _TELLING_MOLECULES
        is_pooled = is_tested & _is_minor(showing, depth)
        self._pooled_alleles += np.array([shows, is_tested, is_pooled * depth, is_pooled * showing])


def _errors_of(scan: Scan) -> Records:
    parts = [np.empty(0, _ERROR)]
    for block in scan.significant():
        rows = block.sites
        fields = [keys_of(rows), rows["reverse"], rows["base"], rows["context"]]
        parts.append(np.rec.fromarrays(fields, _ERROR))
    return np.concatenate(parts)


def _is_minor(showing: Integers, depth: Integers) -> Mask:
    is_rare = log_binomial_tails(depth - showing, depth, 1 - _HETEROZYGOUS) < _LOG_CHANCE
    return np.asarray(is_rare & (showing < _MOST_MINOR * depth))


def _minor_alleles(scan: Scan) -> Records:
    """Those above the sample's plain noise that are neither inherited nor misread."""
    rows, errors = alleles.joined(scan.shown_alleles()), _errors_of(scan)
    ids, showing, depth = alleles.ids_of(rows), rows["molecules"], rows["depth"]
    is_kept = (
        _is_minor(showing, depth)
        & (log_binomial_tails(showing, depth, min(_NOISE_FOLD * scan.noise, 0.5)) < _LOG_CHANCE)
        & (rows["contradicted"] < showing)
        & ~np.isin(ids, allele_ids(errors["key"], errors["base"], np.zeros(len(errors), int)))
    )
    levels = np.log(showing / (depth - showing).clip(1))
    fields = ids, levels, rows["context"], rows["base"], rows["length"]
    return np.asarray(np.rec.fromarrays(fields, _MINOR)[is_kept])


def _recurring(scans: Sequence[Scan]) -> tuple[Records, Floats, Floats]:
    """The minor alleles of several samples, with their median fraction and its spread.

    The highest sample is left out of these, so that no sample's own share counts against it.
    """
    found = np.concatenate([_minor_alleles(scan) for scan in scans])
    found = found[np.lexsort((found["level"], found["id"]))]
    found = found[:-1][found["id"][:-1] == found["id"][1:]]
    _, firsts, sizes = np.unique(found["id"], return_index=True, return_counts=True)

    def medians(ordered: Floats) -> Floats:
        return np.asarray((ordered[firsts + sizes // 2] + ordered[firsts + (sizes - 1) // 2]) / 2)

    levels = medians(found["level"].astype(float))
    distances = np.abs(found["level"] - levels.repeat(sizes))
    deviations = medians(distances[np.lexsort((distances, found["id"]))]) / 0.6745  # as a normal's
    spreads = np.sqrt(((sizes - 1) * deviations**2 + _USUAL_SPREAD**2) / sizes)
    return found[firsts], 1 / (1 + np.exp(-levels)), spreads
