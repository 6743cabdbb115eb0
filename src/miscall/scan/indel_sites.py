"""Sites where the reads of one direction gain or lose bases, and the others don't."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import END_KEY
from miscall.pileup.terms import NO_GAP, SAME_GAP, Floats, Integers
from miscall.scan import contexts, wrong_calls
from miscall.scan.counts import LOST, Block, keys_of
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.scan.sites import scientific, score_of
from miscall.stats._tails import log_binomial_tail, log_fisher_tail
from miscall.stats.multiple_testing import bonferroni

_AGREEING_SHARE = 0.2  # as for substitutions: so many pairs show a true allele in both mates
_NEARLY_ALL = 0.9  # the instrument seldom errs in so many of one direction's reads
_LEAST_INDELS = 3
_TRACE = 0.005  # of a direction's reads; more than chance gives outside long repeats
_NEAR = 15  # bases; aligners move a true indel this far in reads with an error or an end nearby


class IndelRow(NamedTuple):
    """The columns of --indel-sites; docs/errorpair-scan.md explains them."""

    chrom: str
    start: int
    end: int
    name: str
    score: int
    strand: str
    test: str
    forward_reads: int
    forward_errors: int
    reverse_reads: int
    reverse_errors: int
    rate: float
    p_value: str
    unit: int
    repeat_length: int


def indel_rows(scan: Scan) -> Iterator[IndelRow]:
    tables = RunTables(scan)
    if not tables.indels["reads"].any():
        return
    indels = tables.indels
    usual = (indels["in_one_mate"] + 1) / (indels["pairs"] + 2)
    # Each site is tested for a gain and for a loss.
    cutoff = bonferroni(scan.settings.alpha, 2 * scan.site_totals.tested)
    true = [_true_indels(block) for block in chain.from_iterable(scan.indel_candidates)]
    keys = np.concatenate([*true, [END_KEY]])
    for block in chain.from_iterable(scan.indel_candidates):
        own, (_, shares) = keys_of(block.sites), _by_direction(block)
        # Nearly all candidates are true indels, which this drops without a loop.
        block = block.select(
            (keys[np.searchsorted(keys, own - _NEAR)] > own + _NEAR)
            & (shares.max(axis=1) >= math.sqrt(scan.settings.min_fold) * shares.min(axis=1))
        )
        _, same_cycles = wrong_calls.commonest_cycles(block)
        listed = np.split(block.calls, np.cumsum(block.sites["listed"])[:-1])
        for site, calls, same in zip(block.sites, listed, same_cycles, strict=False):
            if row := _test(scan, site, calls, same, usual, cutoff):
                yield row


def _by_direction(block: Block) -> tuple[Integers, Floats]:
    """Each site's indels, and about what share of the reads they are."""
    owners = np.repeat(np.arange(len(block.sites)), block.sites["listed"])
    shown = np.bincount(2 * owners + block.calls["reverse"], minlength=2 * len(block.sites))
    shown = shown.reshape(-1, 2)
    return shown, shown / (shown + block.sites["calls"]).clip(1)


def _true_indels(block: Block) -> Integers:
    """Common in one direction, and seen in both: after a long repeat, one is mostly clipped."""
    shown, shares = _by_direction(block)
    in_both = (shown.min(axis=1) >= _LEAST_INDELS) & (shares.min(axis=1) >= _TRACE)
    return np.asarray(keys_of(block.sites)[in_both & (shares.max(axis=1) >= _AGREEING_SHARE)])


def _test(
    scan: Scan,
    site: np.void,
    calls: NDArray[np.void],
    same_cycles: bool,
    usual: NDArray[np.float64],
    cutoff: float,
) -> IndelRow | None:
    """For the site's commonest indel."""
    settings, is_loss = scan.settings, calls["kind"] == LOST
    reads = (site["calls"] + np.bincount(calls["reverse"][is_loss], minlength=2)).tolist()
    changes = np.where(is_loss, -1, 1) * calls["length"]
    change = int(np.bincount(changes + 255).argmax()) - 255
    calls = calls[changes == change]
    errors = np.bincount(calls["reverse"], minlength=2).tolist()
    erring = int(errors[1] * reads[0] > errors[0] * reads[1])
    table = errors[erring], reads[erring], errors[1 - erring], reads[1 - erring]
    rate, other_rate = table[0] / max(table[1], 1), table[2] / max(table[3], 1)
    alone, shared = (int((calls["mate"] == state).sum()) for state in (NO_GAP, SAME_GAP))
    if rate < max(settings.min_rate, settings.min_fold * other_rate) or (
        shared / 2 > _AGREEING_SHARE * (alone + shared / 2)
    ):
        return None
    unit, repeat, tests = int(calls["unit"][0]), int(calls["repeat"][0]), []
    if alone >= _LEAST_INDELS:
        pairs = int(site["pairs"]) + alone * (change < 0)
        tests.append((log_binomial_tail(alone, max(pairs, alone), usual[unit, repeat]), "pairs"))
    # Unless a mate contradicts it, a true indel looks so where the other direction reads a primer.
    if min(reads) >= settings.min_calls and (alone or not (same_cycles or rate >= _NEARLY_ALL)):
        tests.append((log_fisher_tail(*table) + math.log(2), "fisher"))
    log_p, test = min(tests, default=(0, ""))
    if log_p > cutoff:
        return None
    name = f"{contexts.NAMES[contexts.AS_READ[site['context'], erring]]}>{change:+}"
    start = int(site["position"])
    return IndelRow(
        scan.contigs[site["contig"]],
        start,
        start + max(-change, 1),
        name,
        score_of(log_p),
        "+-"[erring],
        test,
        reads[0],
        errors[0],
        reads[1],
        errors[1],
        rate,
        scientific(log_p),
        unit,
        repeat,
    )
