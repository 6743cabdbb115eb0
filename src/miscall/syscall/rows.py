"""Measure listed alleles in the reads: what the tables show, and the six features."""

from collections.abc import Mapping

import numpy as np

from miscall.formats.bases import N
from miscall.formats.intervals import merge_intervals
from miscall.pileup import Part, Pileup, Walker
from miscall.pileup.terms import CONFIDENT_QUALITY, NO_QUALITY, Integers, Kind, Records
from miscall.syscall import features

COMMONEST = N  # in place of an allele's base: the non-reference base with the most calls
ROW = np.dtype(  # all zeros where no read covers the site
    [
        ("allele", "u1"),
        ("is_reverse", "?"),  # the direction with the larger share of the allele
        ("context", "u1", (3,)),  # -2 to 0, as that direction reads it
        ("depth", "i4", (2,)),  # forward, reverse
        ("calls", "i4", (2,)),  # of the allele
        ("quality", "f4"),  # the mean of the allele's calls
        ("reference_quality", "f4"),
        ("confirmed", "i4"),  # pairs in which both mates call the allele
        ("contradicted", "i4"),  # calls of it whose mate calls the reference
        ("features", "f4", (6,)),
    ]
)
_SUMS = np.dtype(
    [
        ("counts", "i8", (4, 2)),
        ("steps", "f8", (2, 3)),
        ("quality", "f8", (4,)),
        ("confirmed", "i8", (4,)),
        ("witnessed", "i8", (4, 4)),  # by a call's base and its mate's
    ]
)
_QUALITY_CAP = 40  # only some instruments state higher ones
_MATE_QUALITY = 10  # a call below this neither confirms nor contradicts its mate


def measure(
    pileup: Pileup, keys: Integers, bases: Integers, sample_of: Mapping[str, str] | None = None
) -> dict[str, Records]:
    """Each sample's ROW for each allele. The keys are sorted, and may repeat.

    `sample_of` maps read groups to samples. Without it, all reads are the sample "".
    """
    samples = sample_of.values() if sample_of else [""]
    rows = {sample: np.zeros(len(keys), ROW) for sample in samples}
    pileup.walk(
        lambda part: _Measurer(part, keys, bases, rows[part.sample]),
        site_ranges(keys),
        sample_of,
        others=None,
    )
    return rows


def mean_depth(*samples: Records) -> float:
    """Over the rows that reads cover. It chooses the regression."""
    depth = np.concatenate([rows["depth"].sum(axis=1) for rows in samples])
    return float(depth.sum() / max(np.count_nonzero(depth), 1))


def site_ranges(keys: Integers) -> Integers:
    return merge_intervals(np.column_stack((keys, keys + 1)))


def commonest_allele(counts: Integers, reference: Integers) -> Integers:
    """From calls by site, base and direction."""
    calls = np.where(np.arange(4) == reference[:, None], -1, counts.sum(axis=2))
    allele: Integers = calls.argmax(axis=1)
    return allele


class _Measurer(Walker):
    """Sums each batch of calls as it comes, so that no depth fills the memory."""

    def __init__(self, part: Part, keys: Integers, bases: Integers, rows: Records) -> None:
        super().__init__(part, [Kind.CALL])
        self._keys, self._bases, self._rows = keys, bases, rows
        self._batches: list[tuple[Integers, Records]] = []

    def add_events(self, events: Records) -> None:
        calls = events.copy()
        covered, calls["site"] = np.unique(events["site"], return_inverse=True)
        self._batches.append((covered, _add_up(calls, len(covered))))

    def add_sites(self, sites: Records) -> None:
        batches, self._batches = self._batches, []
        covered = np.unique(np.concatenate([numbers for numbers, _ in batches]))
        if not len(covered):
            return
        sums, keys = np.zeros(len(covered), _SUMS), sites["key"][covered]
        for numbers, batch in batches:
            for name in _SUMS.names or ():
                sums[name][np.searchsorted(covered, numbers)] += batch[name]
        listed = np.arange(*np.searchsorted(self._keys, [keys[0], keys[-1] + 1]))
        listed = listed[np.isin(self._keys[listed], keys)]
        site = np.searchsorted(keys, self._keys[listed])
        context = features.contexts_of(sites[covered[site]])
        self._rows[listed] = _describe(sums[site], context, self._bases[listed])


def _add_up(calls: Records, sites: int) -> Records:
    sums, cells = np.zeros(sites, _SUMS), calls["site"] * 4 + calls["base"]
    sums["counts"] = features.count_calls(calls, sites)
    sums["steps"] = features.sum_steps(calls, sites)
    quality = np.where(calls["quality"] == NO_QUALITY, CONFIDENT_QUALITY, calls["quality"])
    totals = np.bincount(cells, quality.clip(max=_QUALITY_CAP), 4 * sites)
    sums["quality"] = totals.reshape(sites, 4)
    has_witness = (calls["mate_base"] < N) & (calls["mate_quality"] >= _MATE_QUALITY)
    pairs = (cells * 4 + calls["mate_base"])[has_witness]
    sums["witnessed"] = np.bincount(pairs, minlength=16 * sites).reshape(sites, 4, 4)
    agrees = has_witness & (calls["mate_base"] == calls["base"]) & (quality >= _MATE_QUALITY)
    confirmed = cells[agrees & (calls["reverse"] == 0)]
    sums["confirmed"] = np.bincount(confirmed, minlength=4 * sites).reshape(sites, 4)
    return sums


def _describe(sums: Records, context: Integers, bases: Integers) -> Records:
    site, reference, counts = np.arange(len(sums)), context[:, 2], sums["counts"]
    allele = np.where(bases == COMMONEST, commonest_allele(counts, reference), bases)
    rows = np.zeros(len(sums), ROW)
    rows["allele"], rows["calls"], rows["depth"] = allele, counts[site, allele], counts.sum(axis=1)
    fractions = rows["calls"] / np.maximum(rows["depth"], 1)
    rows["is_reverse"] = fractions[:, 1] >= fractions[:, 0]
    rows["context"] = features.context_as_read(context, rows["is_reverse"])
    with np.errstate(invalid="ignore"):
        quality = sums["quality"] / counts.sum(axis=2)
    rows["quality"], rows["reference_quality"] = quality[site, allele], quality[site, reference]
    rows["confirmed"] = sums["confirmed"][site, allele]
    rows["contradicted"] = sums["witnessed"][site, allele, reference] * (allele != reference)
    rows["features"] = features.six_features(context, counts, sums["steps"])
    return rows
