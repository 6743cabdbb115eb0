"""Auto mode's last step: drop significant sites that are weak, or may be true variants."""

from collections.abc import Iterable, Iterator

import numpy as np

from miscall.pileup.terms import CONFIDENT_QUALITY, GOOD_QUALITY, NO_QUALITY
from miscall.scan import wrong_calls
from miscall.scan.background import Background, erring_rate, ratio
from miscall.scan.counts import Block
from miscall.scan.totals import FISHER_TEST

_QUALITY_MARGIN = 3  # above the run's other errors, or the qualities tell nothing
_NEARLY_ALL = 0.9  # the instrument seldom errs in so many of one direction's reads
_END_CYCLES = 10  # further in, a gap scores better with bwa than the mismatches it saves


def without_likely_variants(hits: Iterable[Block], background: Background) -> Iterator[Block]:
    usual = _usual_quality(hits, background)
    last_cycle = int(np.flatnonzero(background.calls_by_cycle.any(axis=0)).max(initial=0))
    for block in hits:
        rows, quality = block.sites, wrong_calls.mean_quality(block)
        good = (quality >= GOOD_QUALITY) & (quality >= usual + _QUALITY_MARGIN)
        confident = good & (quality >= CONFIDENT_QUALITY)
        cycles, same_cycles = wrong_calls.commonest_cycles(block)
        nearly_all = erring_rate(rows) >= _NEARLY_ALL
        # A true allele shows in one direction only if the other reads a primer or other molecules.
        in_one_amplicon = (rows["test"] == FISHER_TEST) & np.where(
            confident,
            same_cycles | nearly_all,
            same_cycles & nearly_all & (good | np.isnan(quality)),
        )
        # An aligner prefers a mismatch to a true indel in a read's last few bases.
        at_ends = wrong_calls.mostly_outside(block, _END_CYCLES, last_cycle - _END_CYCLES)
        beside_indel = confident & at_ends & background.is_sound_cycle(rows, cycles)
        is_weak = background.fold(rows) < background.settings.min_fold
        yield block.select(~(is_weak | beside_indel | in_one_amplicon))


def _usual_quality(hits: Iterable[Block], background: Background) -> float:
    """Of the errors away from the strand test's sites; NaN if there are none."""
    by_quality = background.sites.quality_errors.copy()
    for block in hits:
        calls = block.select(block.sites["test"] == FISHER_TEST).calls
        by_quality -= np.bincount(calls["quality"], minlength=len(by_quality))
    known = by_quality[:NO_QUALITY].clip(0)
    return ratio((known * np.arange(NO_QUALITY)).sum(), known.sum())
