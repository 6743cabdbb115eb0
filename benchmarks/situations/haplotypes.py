"""Large changes of a haplotype, each with an SNV beside it."""

from typing import NamedTuple

import numpy as np

from benchmarks.planting import Allele
from benchmarks.situations.files import Truth
from benchmarks.situations.sequencing import other_base, random_bases, text

_LONGEST_LISTED = 60  # callers of small variants don't write larger ones


class Change(NamedTuple):
    """Replaces the bases from `start` to `end`, counted from 0."""

    start: int
    end: int
    bases: str


def snv_beside_indel(
    contig: str, genome: str, site: int, size: int, rng: np.random.Generator
) -> tuple[list[Change], list[Truth]]:
    """An insertion or deletion at the site, and an SNV 1 to 10 bases before or after it."""
    inserts, after = rng.random(2) < 0.5
    bases = text(random_bases(size, rng)) if inserts else genome[site : site + size]
    while genome[site - 1] == bases[-1]:
        site, bases = site - 1, bases[-1] + bases[:-1]
    indel = Change(site, site + size * (not inserts), bases * int(inserts))
    distance = int(rng.integers(1, 11))
    at = indel.end + distance - 1 if after else indel.start - distance
    alt = "ACGT"[other_base("ACGT".index(genome[at]), rng)]
    group = "insertion" if inserts else "deletion"
    truth = [Truth(Allele(contig, at + 1, genome[at], alt), True, group)]
    if size <= _LONGEST_LISTED:
        allele = Allele(contig, site, genome[site - 1 : indel.end], genome[site - 1] + indel.bases)
        truth.append(Truth(allele, True, group))
    return sorted([indel, Change(at, at + 1, alt)]), truth


def changed(genome: str, changes: list[Change], start: int = 0, end: int | None = None) -> str:
    """The haplotype from `start` to `end`, which hold all the changes."""
    pieces = []
    for change in sorted(changes):
        pieces += genome[start : change.start], change.bases
        start = change.end
    return "".join(pieces) + genome[start:end]
