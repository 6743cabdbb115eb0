"""The library's problems in words. model/library.py finds them, and explains the tables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from miscall.diagnosis.problems import AT_ENDS, SERIOUS_EXCESS, Check, Problem
from miscall.formats.bases import BASES
from miscall.model import library
from miscall.report.findings import counted, percent
from miscall.stats.excess import Counts, Excess

_FILTER = "Its false variants have good qualities, so filter your VCF."
_SERIOUS_DAMAGE = 6e-4  # Picard's Q35, under which a library is commonly held to be damaged
_SERIOUS_SLIPPAGE = 5  # times a good library's
_NAMED_STRETCHES, _LISTED_STRETCHES = 3, 1000  # in the finding, and in the summary
_CURES = {
    "oxidation": "Shear the DNA more gently and in a buffer with EDTA.",
    "deamination": "Treat formalin-fixed or heated DNA with UDG.",
}


class Stretch(NamedTuple):
    """Of foreign reads, from their first allele to their last."""

    contig: str
    start: int  # from 0
    end: int
    alleles: int
    showing: int  # molecules, summed over the alleles
    depth: int


def _check(
    kind: str,
    where: str,
    found: Excess,
    added: float,
    finding: str,
    advice: str,
    is_serious: bool = True,
) -> Check:
    figures = found.rate, found.usual, added, found.log_p
    return Check(kind, [Problem(kind, where, *figures, finding, advice, is_serious)])


def check_strand_damage(kind: str, counts: Counts, is_stranded: bool) -> Check:
    """Oxidation, or deamination all along the molecules."""
    true, wrong = library.STRAND_DAMAGE[kind]
    if counts.calls[0].any() != counts.calls[1].any():
        return Check(kind, not_checked="that needs paired reads")
    if is_stranded:
        return Check(kind, not_checked="the library is stranded")
    found = library.strand_damage(counts, true, wrong)
    if not found.is_found:
        return Check.of(kind, [], found.is_checked)
    opposite = counts.total((slice(None), 3 - true, 3 - wrong)).rates
    finding = (
        f"On each molecule's original strand, {percent(found.rate)} of the good calls of "
        f"{BASES[true]} are read as {BASES[wrong]}, against {percent(float(opposite))} of "
        f"{BASES[3 - true]} as {BASES[3 - wrong]}."
    )
    where = f"{BASES[true]}>{BASES[wrong]} on the original strand"
    added = found.added / counts.calls[..., 0].sum()
    is_serious = found.rate - found.usual >= _SERIOUS_DAMAGE
    return _check(kind, where, found, added, finding, f"{_FILTER} {_CURES[kind]}", is_serious)


def check_end_damage(counts: Counts) -> Check:
    ends = {cell: library.end_damage(counts, *cell) for cell in library.END_DAMAGE}
    damaged = {cell: found for cell, found in ends.items() if found[0].is_found}
    if not damaged:
        return Check("deamination")
    places = (
        f"{percent(found.rate)} of the {BASES[true]} bases are read as {BASES[wrong]} in the "
        f"{('first', 'last')[end]} {'base' if reach == 1 else f'{reach} bases'}"
        for (end, true, wrong), (found, reach) in damaged.items()
    )
    finding = f"The molecules' ends are damaged as in ancient DNA: {', and '.join(places)}."
    advice = "Trim a few bases from both ends of the reads, or filter your VCF."
    added = (library.end_damage_rates(counts) * counts.calls).sum() / counts.calls[..., 0].sum()
    first, _ = next(iter(damaged.values()))
    return _check("deamination", f"C>T at {AT_ENDS}", first, added, finding, advice)


def check_hairpins(marked: Counts, mismatches: int, all_calls: int) -> Check:
    found = library.hairpins(marked, mismatches)
    if not found.is_found:
        return Check.of("hairpin", [], found.is_checked)
    finding = (
        "The ends of some molecules folded back and copied their own strand. That made one wrong "
        f"base call for every {1 / found.rate:,.0f} reads."
    )
    advice = f"{_FILTER} Enzymatic fragmentation is the usual cause."
    per_call = found.calls / all_calls
    found = found._replace(rate=found.rate * per_call, usual=found.usual * per_call)
    return _check("hairpin", AT_ENDS, found, found.rate - found.usual, finding, advice)


def check_slippage(counts: Counts, all_calls: int) -> Check:
    found = library.slippage(counts)
    if not found.is_found:
        return Check.of("slippage", [], found.is_checked, "too few long repeats are read deeply")
    where = f"repeats of {library.LONG_REPEAT} bases or more"
    finding = (
        f"In {where}, {percent(found.rate)} of the reads gain or lose bases, "
        f"against {percent(found.usual)} in a good library."
    )
    advice = "Distrust rare indels in repeats and filter your VCF. Fewer PCR cycles would help."
    added, is_serious = found.added / all_calls, found.fold >= _SERIOUS_SLIPPAGE
    return _check("slippage", where, found, added, finding, advice, is_serious)


def check_foreign_reads(stretches: Sequence[Stretch], all_calls: int, usual: float) -> Check:
    """`usual` is the run's rate of good mismatches."""
    if not stretches:
        return Check.of("foreign_reads", [], could_show=all_calls > 0)
    worst = sorted(stretches, key=lambda stretch: -stretch.alleles)[:_LISTED_STRETCHES]
    names = [f"{contig}:{start + 1}-{end}" for contig, start, end, *_ in worst]
    alleles, showing, depth = map(sum, zip(*(stretch[3:] for stretch in stretches), strict=True))
    where = f"{len(stretches):,} stretches" if names[1:] else names[0]
    listed = f" ({', '.join(names[:_NAMED_STRETCHES])}{', ...' * (len(names) > _NAMED_STRETCHES)})"
    finding = (
        f"In {where}{listed * (len(names) > 1)}, {percent(showing / depth)} of the molecules share "
        f"{counted(alleles, 'allele')} that the others lack, far more densely than elsewhere."
    )
    advice = (
        "They may come from another copy of the sequence or another species, or be a divergent "
        "haplotype. Check variants there before you trust them."
    )
    added = showing / all_calls
    problem = Problem(
        *("foreign_reads", where, showing / depth, usual, added, -math.inf, finding, advice),
        is_serious=added >= SERIOUS_EXCESS,
        stretches=[
            {"region": name, "alleles": its.alleles, "share": its.showing / its.depth}
            for name, its in zip(names, worst, strict=True)
        ],
    )
    return Check("foreign_reads", [problem])
