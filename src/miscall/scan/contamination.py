"""Name the sample of a cohort whose DNA another holds, from the alleles in which they differ."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from miscall.model import contamination as model
from miscall.model.panel import keys_of_alleles
from miscall.model.places import lots
from miscall.pileup.terms import Floats, Integers
from miscall.scan import alleles
from miscall.scan.detect import Scan
from miscall.scan.samples import SampleCounts

_MOST_SITES = 2000
_TELLING_DEPTH = 100  # in a deeper pile, amplicons differ more than their molecules would
_LEAST_DIFFERENCES = 4  # fewer may have arisen twice
_KIN = 0.3  # a related strain or person differs from a sample at this share of the sites
_LOG_ODDS = 1  # that a source must have over its kin, and over any other sample to be named alone
_SAME_PERSON = 0.8  # of a sample's heterozygous sites are so in the other too; in a sibling, 0.7


class Source(NamedTuple):
    share: float  # of the reads
    samples: list[str]  # several, if the alleles can't tell them apart
    sites: int  # where the first has an allele that the contaminated sample lacks


def find_sources(counts: Sequence[SampleCounts], scans: Mapping[str, Scan]) -> dict[str, Source]:
    """For each contaminated sample. A second strain that no sample has is a mixed infection."""
    ids = _variants(list(scans.values()))
    if len(counts) < 2 or len(ids) < _LEAST_DIFFERENCES:
        return {}
    keys = keys_of_alleles(ids)
    counted = [alleles.count_alleles(alleles.sites_at(sample, keys), ids) for sample in counts]
    showing, plain, _ = np.array(counted).transpose(1, 0, 2)
    depth = showing + plain
    fraction, (low, high) = showing / depth.clip(1), model.HETEROZYGOUS
    copies = np.where(depth >= model.LEAST_DEPTH, 1 + (fraction > high) - (fraction < low), -1)
    scale = (_TELLING_DEPTH / depth.clip(1)).clip(max=1)
    found = (
        (
            name,
            _source(
                number, list(scans), copies, (scale * showing)[number], (scale * plain)[number]
            ),
        )
        for number, name in enumerate(scans)
    )
    return {name: source for name, source in found if source}


def _variants(scans: Sequence[Scan]) -> Integers:
    """A draw of the substitutions that some sample has in a whole copy of its genome."""
    ids = np.empty(0, np.int64)
    for scan in scans:
        for rows in (block.sites for block in scan.shown_alleles()):
            is_major = rows["molecules"] >= model.HETEROZYGOUS[0] * rows["depth"]
            is_used = is_major & (rows["length"] == 0) & (rows["depth"] >= model.LEAST_DEPTH)
            ids = np.union1d(ids, alleles.ids_of(rows[is_used]))
            ids = ids[np.argsort(lots(ids))[:_MOST_SITES]]
    return np.sort(ids)


def _source(
    own: int, names: list[str], copies: Integers, showing: Floats, plain: Floats
) -> Source | None:
    """`copies` of each allele are by sample and site, and -1 where the reads are too few."""
    is_used, has_allele = np.isin(copies[own], (0, 2)), copies[own] == 2
    counts = (np.where(has_allele, *pair)[is_used] for pair in ((showing, plain), (plain, showing)))
    exact = model.site_likelihoods(*counts)
    otherwise = np.stack((exact[:, 1:].mean(axis=1), exact[:, 0], exact[:, 0]), axis=1)
    # By sample, its copies of the foreign allele, and site.
    has = (np.where(has_allele, 2 - copies, copies)[:, None] == np.arange(3)[:, None])[..., is_used]

    def fits(likelihoods: Floats, cells: np.ndarray) -> Floats:
        """By sample and share: log odds against no foreign reads."""
        return np.tensordot(cells, np.log(likelihoods / exact[0]), ((1, 2), (1, 2)))

    kin = (1 - _KIN) * exact + _KIN * otherwise
    differs = has & (np.arange(3) > 0)[:, None]
    by_share, sites = fits(exact, has), differs.sum(axis=(1, 2))
    fit, shares = by_share.max(axis=1), model.SHARES[by_share.argmax(axis=1)]
    heterozygous = copies[:, copies[own] == 1]
    alike, known = (heterozygous == 1).sum(axis=1), (heterozygous >= 0).sum(axis=1)
    is_source = (
        (shares >= model.CONTAMINATED)
        & (shares < model.SHARES[-1])  # or else the two have the alleles alike
        & (sites >= _LEAST_DIFFERENCES)
        & (fit >= sites.clip(max=model.LEAST_SITES))
        & (fit >= fits(kin, has).max(axis=1) + _LOG_ODDS)
        & (fits(exact, differs).max(axis=1) >= fits(kin, differs).max(axis=1) + _LOG_ODDS)
        # As a tumour that has lost a copy of a stretch, beside its normal.
        & ((alike < _SAME_PERSON * known) | (known < model.LEAST_SITES))
    )
    best = sorted(np.flatnonzero(is_source), key=lambda at: -fit[at])
    named = [names[at] for at in best if fit[at] >= fit[best[0]] - _LOG_ODDS]
    return Source(float(shares[best[0]]), named, int(sites[best[0]])) if named else None
