"""Situations with more than one library or individual, and reads with UMIs."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.alleles import within
from benchmarks.planting import ACGT, Reads
from benchmarks.situations.files import OWN, Situation, Truth, snvs_shown
from benchmarks.situations.foreign import call_with_freebayes, copies_of, heterozygous
from benchmarks.situations.planted import carried, load
from benchmarks.situations.rare import (
    deaminate,
    read_records,
    split_molecules,
    trio_truth,
    write_sample,
)
from benchmarks.situations.sequencing import (
    Molecules,
    as_lines,
    miscopy,
    other_base,
    random_bases,
    snv,
    text,
)
from benchmarks.situations.simulated import align, give_snvs, spaced

WELLS = 8
INHERITED = "inherited"  # in a tumour, only somatic alleles count as true
_FAMILIES = 2000


def second_library(situation: Situation) -> Situation:
    """Its reads are the normal, or the other replicate."""
    return Situation(situation.folder / "second", situation.aligner)


def wells(situation: Situation) -> list[Situation]:
    return [Situation(situation.folder / f"well{number + 1}") for number in range(WELLS)]


def real_tumour(out: Situation, rng: Generator, bam: Path) -> None:
    """The normal is half of a person's reads; the tumour, the rest and a third of the mother's."""
    normal, host = split_molecules(read_records(bam), [0.5, 0.5], rng)
    (subclone,) = split_molecules(read_records(bam.with_name("HG004.bam")), [1 / 3], rng)
    second_library(out).folder.mkdir(exist_ok=True)
    write_sample(second_library(out).reads, bam, normal, "normal")
    reads = Reads(write_sample(out.reads, bam, host + subclone, "tumour"), bam.with_name("ref.fa"))
    out.write_reference(reads.contigs)
    called = call_with_freebayes(
        out, "--pooled-continuous", "-F", 0.03, "-C", 2, "-m", 20, "-q", 20
    )
    own, mothers = trio_truth(bam)
    truth = [Truth(a, True) for a in mothers] + [Truth(a, False, INHERITED) for a in own]
    out.finish_among(reads.contigs, truth, within(bam.with_name("regions.bed"), called))


def ffpe_tumour(out: Situation, rng: Generator) -> None:
    """A deaminated tumour at 100× with SNVs at 10% to 30%, and its normal at 40×.

    Both have inherited variants, and four stretches with the reads of a paralogue.
    """
    genome, sites = spaced(200, 250, rng)
    own = Molecules.shotgun(genome, 140, 150, rng)
    inherited = heterozygous(own, genome, sites[::2], rng)
    foreign = copies_of(genome, sites[10::50], (0.02, 0.04), 70, rng)
    in_tumour = [rng.random(len(its.start)) < 100 / 140 for its in (own, foreign)]
    cells = own.copied(in_tumour[0])
    somatic = give_snvs(cells, genome, sites + 100, (0.1, 0.15, 0.2, 0.3), rng)
    tumour = Molecules.pooled([cells, foreign.copied(in_tumour[1])])
    deaminate(tumour, 0.01, rng)
    contigs, second = {"chr1": text(genome)}, second_library(out)
    normal = Molecules.pooled([own.copied(~in_tumour[0]), foreign.copied(~in_tumour[1])])
    for situation, molecules, name, tile in (
        (out, tumour, "tumour", 1101),
        (second, normal, "normal", 1102),
    ):
        situation.folder.mkdir(exist_ok=True)
        situation.write_reference(contigs)
        situation.align(molecules.fastq(150, rng, tile=tile), name, name)
    truth = somatic + [Truth(t.allele, False, INHERITED) for t in inherited]
    out.finish_among(contigs, truth, out.called(3, min_share=0.02))


def _part(out: Situation, bam: Path, records: list, sample: str) -> Reads:
    out.folder.mkdir(exist_ok=True)
    return Reads(write_sample(out.reads, bam, records, sample), bam.with_name("ref.fa"))


def plate(out: Situation, rng: Generator, bam: Path) -> None:
    """A deep run dealt into wells. Each has 15 SNVs of its own at 8%, and the same 15 at 6%."""
    whole = load(bam)
    sites = whole.choose_sites(15 * (WELLS + 1), rng, min_depth=200 * WELLS, spacing=10)
    alleles = whole.snvs(rng.permutation(sites), rng)
    shared, parts = (
        alleles[WELLS :: WELLS + 1],
        split_molecules(whole.records, [1 / WELLS] * WELLS, rng),
    )
    for number, (well, records) in enumerate(zip(wells(out), parts, strict=True)):
        reads = _part(well, bam, records, well.folder.name)
        truth = carried(reads.plant(alleles[number :: WELLS + 1], 0.08, rng))
        truth += [t._replace(is_variant=False) for t in carried(reads.plant(shared, 0.06, rng))]
        reads.write(well.reads)
        well.finish(reads.contigs, truth)
    out.finish(whole.contigs, [])


def replicates(out: Situation, rng: Generator, bam: Path) -> None:
    """A run dealt into two libraries of about 200×. SNVs at 12% are in both, or in just one."""
    whole = load(bam)
    depth = whole.counts().sum(axis=(1, 2))
    sites = whole.choose_sites(300, rng, among=(depth >= 340) & (depth <= 460))
    alleles, truth = whole.snvs(rng.permutation(sites), rng), {}
    parts = split_molecules(whole.records, [0.5, 0.5], rng)
    for number, (library, records) in enumerate(
        zip((out, second_library(out)), parts, strict=True)
    ):
        reads = _part(library, bam, records, "sample")
        truth |= {t.allele: True for t in carried(reads.plant(alleles[::2], 0.12, rng))}
        own = alleles[1 + 2 * number :: 4]
        truth |= {t.allele: False for t in carried(reads.plant(own, 0.12, rng))}
        reads.write(library.reads)
    out.finish(whole.contigs, (Truth(*pair) for pair in truth.items()))


def contaminated(out: Situation, rng: Generator, bam: Path, share: float) -> None:
    """A share of the molecules get the SNVs of an unrelated person of the same population.

    Each allele's frequency is drawn from the neutral spectrum, given the sample's own genotype.
    For every 18 SNVs of the sample, the stranger then has 7 others, and one of those twice.
    """
    reads = load(bam)
    own = sorted(snvs_shown(reads, 5, min_share=0.25))
    homozygous = snvs_shown(reads, 5, min_share=0.8)
    is_homozygous = np.array([allele in homozygous for allele in own])
    others = reads.snvs(reads.choose_sites(round(len(own) * 7 / 18), rng), rng)
    is_stranger = (rng.random(len(reads.records)) < share)[reads.molecule]
    sites = np.array([reads.site_of(allele) for allele in own])
    calls = reads.calls_at(sites)
    calls = calls[is_stranger[reads.read[calls]] & (reads.quality[calls] >= 10)]
    reads.base[calls] = reads.reference[reads.site[calls]]
    frequency = rng.beta(1 + is_homozygous, 2 - is_homozygous)
    copies = np.r_[rng.binomial(2, frequency), 1 + (rng.random(len(others)) < 1 / 7)]
    reads.plant(own + others, copies / 2, rng, among=is_stranger)
    reads.write(out.reads)
    truth = [Truth(a, True, OWN) for a in own] + [Truth(a, True) for a in others if share]
    out.finish_among(reads.contigs, truth, snvs_shown(reads, 3))


def umi_families(out: Situation, rng: Generator, form: str) -> None:
    """Three amplicons of 2,000 families, read about three times each, with SNVs at 0.5%.

    Each false allele is in one family alone, which was read 10 to 40 times. `form` says where the
    UMI stands: in RX or the name, where one read in a hundred has it wrong, or in MI.
    """
    genome, starts = random_bases(1400, rng), np.array([100, 500, 900])
    count = _FAMILIES * len(starts)
    molecules = Molecules.cut(genome, starts.repeat(_FAMILIES), np.full(count, 300), rng, 0)
    sites = (starts[:, None] + np.arange(20, 281, 4)).ravel()
    truth = give_snvs(molecules, genome, sites[::2], (0.005,), rng)
    sizes = 1 + rng.poisson(2, count)
    for site in sites[1::2]:
        family = rng.choice(np.flatnonzero(molecules.start == starts[starts <= site][-1]))
        base, sizes[family] = other_base(genome[site], rng), rng.integers(10, 41)
        molecules.bases[family, site - molecules.start[family]] = base
        truth.append(Truth(snv(genome, site, base), False))
    copies, family = molecules.copied(sizes), np.arange(count).repeat(sizes)
    miscopy(copies.bases, 1e-4, rng)
    umis = rng.integers(4, size=(count, 12), dtype=np.uint8)[family]
    misread = np.flatnonzero(rng.random(len(umis)) < 0.01)
    umis[misread, rng.integers(12, size=len(misread))] ^= 2
    suffixes = {
        "RX": [f" RX:Z:{umi}" for umi in as_lines(ACGT[umis])],
        "MI": [f" MI:Z:{number}" for number in family],
        "name": [f":{umi}" for umi in as_lines(ACGT[umis])],
    }
    out.finish(align(out, genome, copies.fastq(150, rng, suffixes=suffixes[form])), truth)
