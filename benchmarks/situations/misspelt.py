"""True alleles that an aligner writes another way than the caller's list does, or clips."""

import numpy as np
from numpy.random import Generator

from benchmarks.planting import Allele
from benchmarks.situations.files import Situation, Truth
from benchmarks.situations.haplotypes import Change, changed
from benchmarks.situations.sequencing import Molecules, codes, other_base, random_bases, text
from benchmarks.situations.simulated import align, spaced

_DEPTH, _FRACTION = 80, 0.35


def _finish(
    out: Situation,
    genome: np.ndarray,
    changes: list[Change],
    truth: list[Truth],
    rng: Generator,
    fraction: float = _FRACTION,
) -> None:
    """All are listed, as by a caller that assembles the reads."""
    haplotypes = (genome, 1 - fraction), (codes(changed(text(genome), changes)), fraction)
    depth = _DEPTH * (_FRACTION / fraction)
    parts = [Molecules.shotgun(its, share * depth, 150, rng) for its, share in haplotypes]
    out.finish(align(out, genome, Molecules.pooled(parts).fastq(150, rng)), truth)


def _snvs(site: int, ref: str, alt: str) -> list[Allele]:
    pairs = enumerate(zip(ref, alt, strict=True), site + 1)
    return [Allele("chr1", pos, old, new) for pos, (old, new) in pairs if old != new]


def _listed(reference: str, change: Change) -> Allele:
    anchor = reference[change.start - 1]
    return Allele(
        "chr1", change.start, anchor + reference[change.start : change.end], anchor + change.bases
    )


def deletion_insertions(out: Situation, rng: Generator) -> None:
    """6 to 18 bases give way to 2 to 6 others. Each is listed as a deletion and then SNVs."""
    genome, sites = spaced(120, 300, rng)
    reference, changes, truth = text(genome), [], []
    for site in sites.tolist():
        gap_end, novel = site + int(rng.integers(4, 13)), random_bases(rng.integers(2, 7), rng)
        end = gap_end + len(novel)
        novel[-1] = other_base(genome[end - 1], rng)
        changes.append(Change(site, end, text(novel)))
        deletion = Allele("chr1", site, reference[site - 1 : gap_end], reference[site - 1])
        alleles = deletion, *_snvs(gap_end, reference[gap_end:end], text(novel))
        truth += [Truth(allele, True) for allele in alleles]
    _finish(out, genome, changes, truth, rng)


def block_changes(out: Situation, rng: Generator) -> None:
    """4 or 5 bases change, listed whole or base by base. Most are the old ones moved by a base,
    which an aligner writes as an insertion and a deletion."""
    genome, sites = spaced(150, 250, rng)
    changes, truth = [], []
    for number, site in enumerate(sites.tolist()):
        length = int(rng.integers(4, 6))
        unlike_neighbours = np.cumsum(rng.integers(1, 4, length + 1)) % 4
        old, new = unlike_neighbours[:-1], unlike_neighbours[1:]
        if number % 3 == 0:
            new = old ^ rng.integers(1, 4, length)
        genome[site : site + length] = old
        changes.append(Change(site, site + length, text(new)))
        if number % 2:
            truth.append(Truth(Allele("chr1", site + 1, text(old), text(new)), True, "whole"))
        else:
            truth += [Truth(a, True, "base by base") for a in _snvs(site, text(old), text(new))]
    _finish(out, genome, changes, truth, rng)


def tandem_duplications(out: Situation, rng: Generator) -> None:
    """Of 9 to 100 bases, as in FLT3. Reads hold the longer ones only in their clips."""
    genome, sites = spaced(120, 450, rng)
    changes, truth = [], []
    for site, length in zip(
        sites.tolist(), np.geomspace(9, 100, len(sites)).astype(int), strict=True
    ):
        genome[site - 1] = other_base(genome[site + length - 1], rng)  # so it is left-aligned
        anchor, copy = text(genome[site - 1 : site]), text(genome[site : site + length])
        changes.append(Change(site, site, copy))
        group = "9 to 24" if length < 25 else "25 to 50" if length <= 50 else "51 to 100"
        truth.append(Truth(Allele("chr1", site, anchor, anchor + copy), True, f"{group} bases"))
    _finish(out, genome, changes, truth, rng)


def long_duplications(out: Situation, rng: Generator) -> None:
    """Of 100 to 250 bases, which no read spans. Every other one is listed but absent."""
    genome, sites = spaced(80, 900, rng)
    changes, truth = [], []
    for number, site in enumerate(sites.tolist()):
        end = site + int(rng.integers(100, 251))
        genome[site - 1] = other_base(genome[end - 1], rng)
        change = Change(site, site, text(genome[site:end]))
        changes += [change] * (number % 2)
        truth.append(Truth(_listed(text(genome[:end]), change), bool(number % 2)))
    _finish(out, genome, changes, truth, rng)


def paired_gaps(out: Situation, rng: Generator) -> None:
    """A deletion, and 3 to 8 bases on an insertion as long, in a tenth of the molecules."""
    genome, sites = spaced(60, 300, rng)
    reference, changes = text(genome), []
    for site in sites.tolist():
        size = int(rng.integers(1, 4))
        later = site + size + int(rng.integers(3, 9))
        inserted = text(random_bases(size, rng))
        changes += Change(site, site + size, ""), Change(later, later, inserted)
    truth = [Truth(_listed(reference, change), True) for change in changes]
    _finish(out, genome, changes, truth, rng, fraction=0.1)


def look_alikes(out: Situation, rng: Generator) -> None:
    """Beside each true indel, the list has a similar one that no molecule holds."""
    genome, sites = spaced(120, 300, rng)
    changes, absent = [], []
    for number, site in enumerate(sites.tolist()):
        size = int(rng.integers(3, 13))
        if number % 3 == 0:
            genome[site + size] = other_base(genome[site], rng)  # or the two would be one
            changes.append(Change(site, site + size, ""))
            absent.append((Change(site + 1, site + size + 1, ""), "moved by a base"))
            continue
        ours = random_bases(size if number % 3 == 1 else 30, rng)
        theirs = ours.copy()
        if number % 3 == 1:
            theirs[size // 2] ^= 2
        else:
            theirs[15:] = random_bases(15, rng)
        changes.append(Change(site, site, text(ours)))
        group = "one other base" if number % 3 == 1 else "another second half"
        absent.append((Change(site, site, text(theirs)), group))
    reference = text(genome)
    truth = [Truth(_listed(reference, change), True) for change in changes]
    truth += [Truth(_listed(reference, change), False, group) for change, group in absent]
    _finish(out, genome, changes, truth, rng)


def contig_ends(out: Situation, rng: Generator, fraction: float = _FRACTION) -> None:
    """An SNV within five bases of one end of each of 120 circular contigs."""
    contigs, parts, truth, length = {}, [], [], 400
    for number in range(120):
        circle, name = random_bases(length, rng), f"circle{number}"
        contigs[name], site = text(circle), int(rng.integers(-5, 5)) % length
        count = int(_DEPTH * (_FRACTION / fraction)) * length // 300
        base = other_base(circle[site], rng)
        starts, lengths = rng.integers(0, length, count), rng.integers(200, 350, count)
        parts.append(molecules := Molecules.cut(np.tile(circle, 2), starts, lengths, rng))
        for turn in (0, length):
            molecules.give(site + turn, base, fraction, rng)
        truth.append(Truth(Allele(name, site + 1, contigs[name][site], "ACGT"[base]), True))
    out.write_reference(contigs)
    out.align(Molecules.pooled(parts).fastq(150, rng))
    out.finish(contigs, truth)
