"""A significant site as users see it, and the BED that lists such sites."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miscall.scan import wrong_calls
from miscall.scan.background import erring_rate
from miscall.scan.contexts import error_name
from miscall.scan.detect import Scan
from miscall.scan.totals import TESTS


class SiteRow(NamedTuple):
    """The columns of the BED; docs/errorpair-scan.md explains them."""

    chrom: str
    start: int
    end: int
    name: str
    score: int
    strand: str
    test: str
    forward_calls: int
    forward_errors: int
    reverse_calls: int
    reverse_errors: int
    rate: float
    fold: float
    p_value: str  # as text, since it can be far below the smallest float
    mean_quality: float
    cycle: int
    same_cycles: str
    kind: str


def site_rows(scan: Scan) -> Iterator[tuple[float, SiteRow]]:
    """Each significant site with its log p, in coordinate order."""
    background = scan.background
    for block in scan.significant():
        rows = block.sites
        cycles, same_cycles = wrong_calls.commonest_cycles(block)
        measures = (
            erring_rate(rows),
            background.fold(rows).round(2),
            wrong_calls.mean_quality(block).round(1),
            cycles + 1,
            np.where(same_cycles, "yes", "no"),
            np.where(same_cycles & ~background.is_sound_cycle(rows, cycles), "cycle", "site"),
        )
        for row, rate, fold, quality, cycle, same, kind in zip(
            rows.tolist(), *(column.tolist() for column in measures), strict=True
        ):
            log_p, contig, position, context, test, trials, errors, reverse, base, _ = row
            site = SiteRow(
                chrom=scan.contigs[contig],
                start=position,
                end=position + 1,
                name=error_name(context, reverse, base),
                score=score_of(log_p),
                strand="+-"[reverse],
                test=TESTS[test],
                forward_calls=int(trials[0]),
                forward_errors=int(errors[0]),
                reverse_calls=int(trials[1]),
                reverse_errors=int(errors[1]),
                rate=rate,
                fold=fold,
                p_value=scientific(log_p),
                mean_quality=quality,
                cycle=cycle,
                same_cycles=same,
                kind=kind,
            )
            yield log_p, site


def score_of(log_p: float) -> int:
    return round(min(-10 * log_p / math.log(10), 1000))


def scientific(log_p: float) -> str:
    """A probability to three digits, from its natural log."""
    if log_p == -math.inf:
        return "0"
    exponent, fraction = divmod(log_p / math.log(10), 1)
    digits, _, carry = f"{10**fraction:.2e}".partition("e")
    return f"{digits}e{int(exponent) + int(carry):+03d}"
