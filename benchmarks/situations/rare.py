"""Rare variants, mostly among all the noise that a lenient caller would list with them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pysam
from numpy.random import Generator

from benchmarks.alleles import atoms, read_calls, within
from benchmarks.planting import Allele, Reads, write_bam
from benchmarks.situations.files import OWN, Situation, Truth, snvs_shown
from benchmarks.situations.planted import carried, load, plant_at
from benchmarks.situations.sequencing import Molecules, other_base, random_bases, snv, text
from benchmarks.situations.simulated import VARIANTS, align, ggt_errors, give_snvs, spaced

MIXTURE = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1)


def heteroplasmy(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs at 1%, also at sites that many poor calls get wrong."""
    reads = load(bam)
    sites = reads.choose_sites(VARIANTS, rng, min_depth=500, spacing=4)
    truth = plant_at(reads, reads.snvs(sites, rng), (0.01,), rng)
    reads.write(out.reads)
    out.finish(reads.contigs, truth)


def repeat_indels(out: Situation, rng: Generator, bam: Path) -> None:
    """Runs of 7 to 9 equal bases gain or lose one in 10% of the molecules."""
    reads = load(bam, copies=True)
    lengths = {m.start() - 1: len(m[0]) for m in re.finditer(r"([ACGT])\1{6,}", reads.genome)}
    anchors = np.isin(np.arange(len(reads.genome)), [s for s, n in lengths.items() if n <= 9])
    alleles = []
    for site in reads.choose_sites(VARIANTS, rng, among=anchors).tolist():
        two = reads.genome[site : site + 2]
        alleles.append(reads.allele(site, *((two, 1) if rng.random() < 0.5 else (two[0], 2))))
    truth = carried(reads.plant(alleles, 0.1, rng))
    reads.write(out.reads)
    out.finish(reads.contigs, truth)


def slipping_repeats(out: Situation, rng: Generator) -> None:
    """Runs of 7, 8 and 9 slip in about 1%, 2% and 4% at 250×. A third have a true indel at 10%."""
    genome, sites = spaced(VARIANTS, 60, rng)
    lengths = rng.integers(7, 10, len(sites))
    for site, length in zip(sites, lengths, strict=True):
        genome[site : site + length] = genome[site]
        genome[[site - 1, site + length]] = genome[site] ^ rng.integers(1, 4, 2)
    molecules, truth = Molecules.shotgun(genome, 250, 150, rng), []
    for number, (site, length) in enumerate(zip(sites[::-1].tolist(), lengths[::-1], strict=True)):
        rates = 0.012 * 1.8 ** (length - 7) * rng.lognormal(0, 0.25) * np.array([1 / 3, 2 / 3])
        is_true = (np.arange(2) == rng.integers(2)) & (number % 3 == 0)
        carriers = molecules.slip(site, *(rates + 0.1 * is_true), rng)
        two = text(genome[site - 1 : site + 1])
        for kind, (ref, alt) in enumerate(((two[0], two), (two, two[0]))):
            if carriers[kind] >= 3:
                truth.append(
                    Truth(Allele("chr1", site, ref, alt), is_true[kind], f"{length} bases")
                )
    out.finish(align(out, genome, molecules.fastq(150, rng)), truth)


def ranked_genome(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs at 3% to 12% among every SNV that two reads show.

    Where no truth lies beside the reads, the SNVs that had 20% before are the sample's own.
    """
    reads = load(bam, copies=True)
    known, regions = bam.with_name("truth.vcf.gz"), bam.with_name("regions.bed")
    if known.exists():
        own = set(atoms(read_calls(known), bam.with_name("ref.fa")))
    else:
        own = snvs_shown(reads, 3, min_share=0.2)
    alleles = reads.snvs(reads.choose_sites(600, rng, min_depth=30, spacing=150), rng)
    fractions = rng.permutation(np.resize((0.03, 0.05, 0.08, 0.12), len(alleles)))
    reads.plant(alleles, fractions, rng)
    reads.write(out.reads)
    listed = snvs_shown(reads, 2, min_quality=0)
    scored = within(regions, listed | {*alleles}) if known.exists() else listed | {*alleles}
    truth = [Truth(a, True, f"{f:.0%}") for a, f in zip(alleles, fractions, strict=True)]
    truth += [Truth(allele, True, OWN) for allele in own]
    out.finish_among(reads.contigs, (t for t in truth if t.allele in scored), listed & scored)


def mixture(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs from 0.5% to 10% in a deep run."""
    _plant_among_noise(out, load(bam), MIXTURE, rng)


def deep_sites(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs at 1% wherever 550 reads or more cover them: 650 on average, with their mates."""
    reads = load(bam)
    _plant_among_noise(out, reads, (0.01,), rng, reads.counts().sum(axis=(1, 2)) >= 550)


def tagmented_amplicon(out: Situation, rng: Generator, bam: Path) -> None:
    """The same in only the pairs that lie within 400 bases, around one of those sites."""
    whole = load(bam)
    middle = rng.choice(np.flatnonzero(whole.counts().sum(axis=(1, 2)) >= 700))
    inside = [r for r in whole.records if all(abs(end - middle) <= 200 for end in _ends(r))]
    reads = Reads(write_sample(out.reads, bam, inside, "sample"), bam.with_name("ref.fa"))
    _plant_among_noise(out, reads, (0.01,), rng, reads.counts().sum(axis=(1, 2)) >= 550)


def _ends(read: pysam.AlignedSegment) -> tuple[int, int]:
    start = min(read.reference_start, read.next_reference_start)
    return start, start + abs(read.template_length)


def one_amplicon(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs at 1% in 650× of the pairs that have the run's commonest ends, and nothing else.

    The pairs that are left over show where the sample has alleles of its own, from 0.3% up.
    """
    by_ends = defaultdict(list)
    for read in read_records(bam):
        by_ends[_ends(read)].append(read)
    records, reference = max(by_ends.values(), key=len), bam.with_name("ref.fa")
    share = 650 / len(records)
    used, rest = (
        Reads(write_sample(out.reads, bam, part, "sample"), reference)
        for part in split_molecules(records, [share, 1 - share], rng)
    )
    among = np.ones(len(used.genome), bool)
    among[[used.site_of(allele) for allele in snvs_shown(rest, 1, min_share=0.003)]] = False
    _plant_among_noise(out, used, (0.01,), rng, among)


def _plant_among_noise(
    out: Situation,
    reads: Reads,
    fractions: tuple[float, ...],
    rng: Generator,
    among: np.ndarray | bool = True,
) -> None:
    """Lists the planted SNVs among every other allele that two calls of Q20 show.

    The others all count as false, unless they had 5% before the planting and may be the sample's
    own. Rarer ones of its own count as false too, so the false share is an upper bound.
    """
    among = among & (reads.counts(20).sum(axis=(1, 2)) >= 200)
    own = snvs_shown(reads, 1, min_share=0.05)
    alleles = reads.snvs(reads.choose_sites(VARIANTS, rng, spacing=10, among=among), rng)
    shares = rng.permutation(np.resize(fractions, len(alleles)))
    reads.plant(alleles, shares, rng)
    reads.write(out.reads)
    listed = {allele for allele in snvs_shown(reads, 2) - own if among[reads.site_of(allele)]}
    truth = [Truth(a, True, f"{f:.1%}") for a, f in zip(alleles, shares, strict=True)]
    out.finish_among(reads.contigs, truth, listed)


def read_records(bam: Path) -> list[pysam.AlignedSegment]:
    with pysam.AlignmentFile(str(bam)) as file:
        return list(file)


def split_molecules(
    records: Sequence[pysam.AlignedSegment], shares: Sequence[float], rng: Generator
) -> list[list[pysam.AlignedSegment]]:
    """Parts with these shares of the read names. What is left over goes nowhere."""
    names, molecule = np.unique([read.query_name for read in records], return_inverse=True)
    part = np.searchsorted(np.cumsum(shares), rng.random(len(names)))[molecule]
    return [[records[n] for n in np.flatnonzero(part == number)] for number in range(len(shares))]


def write_sample(
    path: Path, source: Path, records: Iterable[pysam.AlignedSegment], sample: str
) -> Path:
    """The records as one sample and library, on the contigs of the BAM `source`."""
    library = f"{sample}.{path.parent.name}"
    group = {"ID": library, "SM": sample, "LB": library, "PL": "ILLUMINA"}
    with pysam.AlignmentFile(str(source)) as file:
        header = {"HD": {"VN": "1.6", "SO": "coordinate"}, "SQ": file.header["SQ"], "RG": [group]}
    records = list(records)
    for read in records:
        read.set_tag("RG", group["ID"])
    return write_bam(path, pysam.AlignmentHeader.from_dict(header), records)


def trio_truth(bam: Path) -> tuple[set[Allele], set[Allele]]:
    """A member's variants, and those of the mother that the member lacks."""
    own, mothers = (
        {Allele(row[0], int(row[1]), *row[2:]) for row in map(str.split, lines)}
        for sample in (bam.stem, "HG004")
        for lines in [bam.with_name(f"truth.{sample}.tsv").read_text().splitlines()]
    )
    return own, mothers - own


def stirred(out: Situation, rng: Generator, bam: Path, share: float) -> None:
    """A share of the mother's reads in a relative's, with every SNV that two reads show.

    No base is edited. It has to be this way round: she has all but one of the father's variants.
    """
    (host,) = split_molecules(read_records(bam), [1 - share], rng)
    (guest,) = split_molecules(read_records(bam.with_name("HG004.bam")), [share], rng)
    reads = Reads(write_sample(out.reads, bam, host + guest, "mixture"), bam.with_name("ref.fa"))
    own, mothers = trio_truth(bam)
    truth = [Truth(a, True, OWN * (a in own)) for a in own | mothers if not a.is_indel]
    listed = within(bam.with_name("regions.bed"), snvs_shown(reads, 2, min_quality=0))
    out.finish_among(reads.contigs, truth, listed)


def deaminate(molecules: Molecules, rate: float, rng: Generator) -> None:
    """C>T on each molecule's original strand."""
    is_c = molecules.bases == np.where(molecules.from_bottom, 2, 1)[:, None]
    molecules.bases[is_c & (rng.random(is_c.shape, np.float32) < rate)] ^= 2


def spectrum(out: Situation, rng: Generator) -> None:
    """SNVs from 1% to 50% at 100×, among damage, error sites and every SNV that two reads show."""
    genome, sites = spaced(1000, 60, rng)
    errors = ggt_errors(genome, sites[::10], rng)
    molecules = Molecules.shotgun(genome, 100, 150, rng)
    fractions = 0.01, 0.02, 0.02, 0.03, 0.03, 0.05, 0.1, 0.2, 0.5
    truth = give_snvs(molecules, genome, np.delete(sites, np.s_[::10]), fractions, rng)
    deaminate(molecules, 0.001, rng)
    contigs = align(out, genome, molecules.fastq(150, rng, errors=errors))
    out.finish_among(contigs, truth, out.called(2, min_quality=0))


def _call_consensus(bases: np.ndarray, rng: Generator) -> np.ndarray:
    """Q93 where both strands of a molecule were read and Q45 where one was, with honest errors."""
    qualities = np.where(rng.random((len(bases), 1)) < 0.6, 93, 45).repeat(bases.shape[1], axis=1)
    wrong = rng.random(bases.shape) < 10 ** (-qualities / 10)
    bases[wrong] ^= rng.integers(1, 4, wrong.sum(), np.uint8)
    return qualities.astype(np.uint8)


def consensus(out: Situation, rng: Generator, is_amplicon: bool) -> None:
    """SNVs at 0.5% in 2,000 consensus reads of one orientation, among every SNV that one shows."""
    if is_amplicon:
        genome, sites = random_bases(500, rng), np.arange(125, 376, 10)
        molecules = Molecules.cut(genome, np.full(2000, 100), np.full(2000, 300), rng, 1e-6)
    else:
        genome, sites = spaced(100, 20, rng)
        molecules = Molecules.shotgun(genome, 1750, 150, rng, 1e-6)  # it thins toward the ends
    molecules.from_bottom[:] = False
    truth = give_snvs(molecules, genome, sites, (0.005,), rng)
    contigs = align(out, genome, molecules.fastq(150, rng, call=_call_consensus))
    out.finish_among(contigs, truth, out.called(1))


def diverged(genome: np.ndarray, sites: np.ndarray, rng: Generator) -> np.ndarray:
    """A copy with other bases at these sites."""
    copy = genome.copy()
    copy[sites] = [other_base(base, rng) for base in genome[sites]]
    return copy


def differences(genome: np.ndarray, copy: np.ndarray) -> list[Allele]:
    return [snv(genome, site, copy[site]) for site in np.flatnonzero(genome != copy)]


def mixed_species(out: Situation, rng: Generator) -> None:
    """2,000 pairs of a 16S amplicon. Three other species, at 1% each, differ in two stretches."""
    genome, first, length = random_bases(1500, rng), 340, 440
    variable = first + np.r_[60:170, 240:380]
    haplotypes, truth = [(genome, 1940)], []
    for distance in (0.03, 0.06, 0.1):
        species = diverged(genome, rng.choice(variable, int(distance * length), False), rng)
        haplotypes.append((species, 20))
        truth += [Truth(a, True, f"{distance:.0%} away") for a in differences(genome, species)]
    molecules = Molecules.pooled(
        [Molecules.cut(its, np.full(n, first), np.full(n, length), rng) for its, n in haplotypes]
    )
    molecules.from_bottom[:] = False
    contigs = align(out, genome, molecules.fastq(250, rng))
    out.finish_among(contigs, truth, out.called(2))
