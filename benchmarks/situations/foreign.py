"""False alleles from sequence that belongs elsewhere, with true variants among them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pysam
from numpy.random import Generator

from benchmarks import run
from benchmarks.alleles import atoms, read_calls
from benchmarks.planting import Allele
from benchmarks.situations.files import Situation, Truth
from benchmarks.situations.rare import differences, diverged
from benchmarks.situations.sequencing import Molecules, codes, random_bases, text
from benchmarks.situations.simulated import align, give_snvs, spaced

CHROMOSOME_20 = Path("/usr/share/doc/vt/examples/ref/20.fa.gz")  # GRCh37, in Debian's vt-examples
_BESIDE_CENTROMERE = ((25_700_000, 26_200_000), (29_420_000, 29_920_000))  # rich in duplications
_BLOCK = 50_000


def _finish(
    out: Situation, genome: np.ndarray, parts: list[Molecules], truth: list[Truth], rng: Generator
) -> None:
    """The list is a caller's: the SNVs in three good calls and 2%."""
    contigs = align(out, genome, Molecules.pooled(parts).fastq(150, rng))
    out.finish_among(contigs, truth, out.called(3, min_share=0.02))


def _scattered(length: int, share: float, rng: Generator) -> np.ndarray:
    return np.flatnonzero(rng.random(length) < share)


def heterozygous(
    molecules: Molecules, genome: np.ndarray, sites: Iterable[int], rng: Generator
) -> list[Truth]:
    """SNVs on one haplotype or the other, so that neighbours travel together or never meet."""
    haplotype, truth = rng.integers(2, size=len(molecules.start)), []
    for allele in differences(genome, diverged(genome, np.array(sites), rng)):
        molecules.give(allele.pos - 1, "ACGT".index(allele.alt), haplotype == rng.integers(2), rng)
        truth.append(Truth(allele, True))
    return truth


def copies_of(
    genome: np.ndarray,
    starts: np.ndarray,
    distances: tuple[float, float],
    depth: int,
    rng: Generator,
) -> Molecules:
    """Molecules of diverged copies, of 600 to 1,200 bases from each start, in unrelated flanks."""
    other = random_bases(len(genome), rng)
    for start in starts:
        stretch = genome[start:][: rng.integers(600, 1201)]
        sites = _scattered(len(stretch), rng.uniform(*distances), rng)
        other[start:][: len(stretch)] = diverged(stretch, sites, rng)
    molecules = Molecules.shotgun(other, depth, 150, rng)
    offset = molecules.start[:, None] - starts
    return molecules.copied(((offset > -500) & (offset < 1200)).any(axis=1))


def other_copy(out: Situation, rng: Generator, distances: tuple[float, float], depth: int) -> None:
    """A genome at 60×. Twenty stretches also get the reads of a copy that the reference lacks."""
    genome, starts = spaced(20, 4000, rng)
    own = Molecules.shotgun(genome, 60, 150, rng)
    among = (starts[:, None] + np.arange(30, 900, 80)).ravel()
    apart = (starts[:, None] + np.arange(1800, 3000, 400)).ravel()
    truth = heterozygous(own, genome, among, rng)
    truth += [t._replace(group="away from it") for t in heterozygous(own, genome, apart, rng)]
    foreign = copies_of(genome, starts, distances, depth, rng)
    _finish(out, genome, [own, foreign], truth, rng)


def spliced_copy(out: Situation, rng: Generator) -> None:
    """cDNA at 150× in genomic DNA at 60×. Its reads run from one exon on into the next."""
    genome, starts = spaced(150, 400, rng)
    exons = [genome[start:][: rng.integers(90, 180)] for start in starts]
    own = Molecules.shotgun(genome, 60, 150, rng)
    truth = heterozygous(own, genome, np.r_[starts + rng.integers(-4, 12, 150), starts + 60], rng)
    _finish(out, genome, [own, Molecules.shotgun(np.concatenate(exons), 150, 150, rng)], truth, rng)


def read_through(out: Situation, rng: Generator) -> None:
    """Overlapping amplicons, one to six bases shorter than the reads, with untrimmed adapters."""
    genome, starts = spaced(150, 100, rng)
    lengths, amplicon = rng.integers(144, 150, len(starts)), np.arange(len(starts)).repeat(60)
    molecules = Molecules.cut(genome, starts[amplicon], lengths[amplicon], rng)
    at_ends = starts[:-1] + lengths[:-1] + rng.integers(-6, 7, len(starts) - 1)
    sites = np.unique(np.r_[at_ends, starts + 85])
    _finish(out, genome, [molecules], give_snvs(molecules, genome, sites, (0.25, 0.5), rng), rng)


def second_strain(out: Situation, rng: Generator) -> None:
    """A fifth of 250× comes from a strain that is 6% away all along. Its alleles are true."""
    genome = random_bases(6000, rng)
    strain = diverged(genome, _scattered(len(genome), 0.06, rng), rng)
    parts = [Molecules.shotgun(genome, 200, 150, rng), Molecules.shotgun(strain, 50, 150, rng)]
    _finish(out, genome, parts, [Truth(a, True) for a in differences(genome, strain)], rng)


def missing_sequence(out: Situation, rng: Generator) -> None:
    """A real megabase at 30×, whose reference lacks every third block. freebayes makes the list.

    Only the heterozygous SNVs, one in 1,000 bases, are planted.
    """
    with pysam.FastaFile(str(CHROMOSOME_20)) as fasta:
        letters = "".join(fasta.fetch("20", *span) for span in _BESIDE_CENTROMERE)
    genome = codes(letters.upper().replace("N", ""))
    is_kept = np.arange(len(genome)) // _BLOCK % 3 > 0
    other = diverged(genome, _scattered(len(genome), 0.001, rng), rng)
    molecules = Molecules.pooled([Molecules.shotgun(its, 15, 150, rng) for its in (genome, other)])
    contigs = {"chr1": "".join(np.where(is_kept, list(text(genome)), "N"))}
    out.write_reference(contigs)
    out.align(molecules.fastq(150, rng))
    truth = [Truth(a, True) for a in differences(genome, other) if is_kept[a.pos - 1]]
    out.finish_among(contigs, truth, call_with_freebayes(out))


def call_with_freebayes(out: Situation, *options: object) -> set[Allele]:
    """Single alleles with a QUAL of 20. With options, they alone decide what is listed."""
    vcf = run("freebayes", "-f", out.reference, *options, out.reads)
    least = "QUAL>=0" if options else "QUAL>=20"
    (path := out.folder / "freebayes.vcf").write_bytes(
        run("bcftools", "view", "-i", least, stdin=vcf)
    )
    return set(atoms(read_calls(path), out.reference))
