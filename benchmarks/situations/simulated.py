"""Situations made from nothing, and aligned by bwa unless they need a spliced aligner."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from benchmarks.planting import ACGT, Allele
from benchmarks.situations.files import Situation, Truth
from benchmarks.situations.haplotypes import Change, changed, snv_beside_indel
from benchmarks.situations.sequencing import (
    NOVASEQ_BINS,
    ErrorSite,
    Molecules,
    as_lines,
    call_bases,
    codes,
    other_base,
    random_bases,
    snv,
    text,
)

VARIANTS = 300
HETEROZYGOUS = {"sample": "0/1"}
# An allele's fractions in two amplicons. They differ when a primer site holds another variant,
# or when few templates went into a pool.
UNEQUAL_FRACTIONS = ((0.5, 0.08), (0.998, 0.14), (0.3, 0.03), (0.8, 0.3), (0.25, 0.05))
_AMPLICON, _AMPLICON_STEP, _PRIMER = 400, 280, 24


def align(out: Situation, genome: np.ndarray, fastq: str) -> dict[str, str]:
    contigs = {"chr1": text(genome)}
    out.write_reference(contigs)
    out.align(fastq)
    return contigs


def spaced(count: int, spacing: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A genome, and sites about that far apart where its depth is full."""
    sites = 400 + spacing * np.arange(count) + rng.integers(0, spacing // 4, count)
    return random_bases(count * spacing + 800, rng), sites


def give_snvs(
    molecules: Molecules,
    genome: np.ndarray,
    sites: np.ndarray,
    fractions: tuple[float, ...],
    rng: Generator,
) -> list[Truth]:
    truth = []
    for site in sites:
        base, fraction = other_base(genome[site], rng), rng.choice(fractions)
        molecules.give(site, base, fraction, rng)
        truth.append(Truth(snv(genome, site, base), True, f"{100 * fraction:g}%"))
    return truth


def _diploid(
    genome: np.ndarray, changes: list[Change], cycles: int, rng: Generator, **options: object
) -> str:
    """30× of pairs, half of it with the changes."""
    other = codes(changed(text(genome), changes))
    return "".join(
        Molecules.shotgun(haplotype, 15, cycles, rng).fastq(cycles, rng, tile=tile, **options)
        for tile, haplotype in ((1101, genome), (1102, other))
    )


def beside_indel(out: Situation, rng: Generator, size: int, cycles: int) -> None:
    """Heterozygous SNVs within ten bases of an indel on their haplotype, at 30×."""
    genome, sites = spaced(400, 300 + size, rng)
    reference = text(genome)
    changes, truth = zip(
        *(snv_beside_indel("chr1", reference, int(site), size, rng) for site in sites), strict=True
    )
    fastq = _diploid(genome, [change for both in changes for change in both], cycles, rng)
    contigs = align(out, genome, fastq)
    out.finish(contigs, out.shown((t for both in truth for t in both), 2), HETEROZYGOUS)


def _amplicons(count: int, pairs: int, rng: Generator) -> tuple[np.ndarray, Molecules, np.ndarray]:
    """A tiled genome, its molecules, and each one's amplicon. Yields differ, as in real pools."""
    genome = random_bases(count * _AMPLICON_STEP + _AMPLICON, rng)
    yields = (pairs * rng.lognormal(-0.18, 0.6, count)).astype(int).clip(40)
    amplicon = np.repeat(np.arange(count), yields)
    starts = 50 + _AMPLICON_STEP * np.arange(count) + rng.integers(-8, 9, count)
    lengths = _AMPLICON + rng.integers(-8, 9, count)
    return genome, Molecules.cut(genome, starts[amplicon], lengths[amplicon], rng), amplicon


def _overlap_sites(molecules: Molecules, amplicon: np.ndarray, rng: Generator) -> Iterator[int]:
    """Three wherever two amplicons overlap, between their primers."""
    for left in range(amplicon.max()):
        first = molecules.start[amplicon == left + 1][0] + _PRIMER
        end = (molecules.start + molecules.length)[amplicon == left][0] - _PRIMER
        yield from rng.choice(np.arange(first, end, 6), 3, replace=False)


def amplicon_overlap(out: Situation, rng: Generator, tailed: bool) -> None:
    """Each direction reads another amplicon, at another fraction. Tailed primers fix read 1's."""
    genome, molecules, amplicon = _amplicons(101, 170, rng)
    molecules.from_bottom &= not tailed
    truth = []
    for site in _overlap_sites(molecules, amplicon, rng):
        fractions = UNEQUAL_FRACTIONS[rng.integers(len(UNEQUAL_FRACTIONS))]
        base, by_pool = other_base(genome[site], rng), rng.permutation(fractions)
        molecules.give(site, base, by_pool[amplicon % 2], rng)
        truth.append(Truth(snv(genome, site, base), True, "{:.0%}, {:.0%}".format(*fractions)))
    contigs = align(out, genome, molecules.fastq(150, rng))
    out.finish(contigs, out.shown(truth))


def amplicon_dropout(out: Situation, rng: Generator, tagmented: bool) -> None:
    """One of two amplicons lacks the allele, or nearly. They have ragged ends, or are cut up."""
    genome, whole, amplicon = _amplicons(101, 400, rng)
    left, right = rng.integers(0, 8, (2, len(amplicon)))
    if tagmented:
        length = rng.integers(150, 300, len(amplicon))
        left = rng.integers(10, whole.length - length - 10)
        right = whole.length - length - left
    molecules = Molecules.cut(genome, whole.start + left, whole.length - left - right, rng)
    truth = []
    for site in _overlap_sites(whole, amplicon, rng):
        base = other_base(genome[site], rng)
        by_pool = rng.permutation(rng.choice([(0.5, 0), (0.3, 0.02)]))
        molecules.give(site, base, by_pool[amplicon % 2], rng)
        truth.append(Truth(snv(genome, site, base), True))
    contigs = align(out, genome, molecules.fastq(150, rng))
    out.finish(contigs, out.shown(truth))


def damaged_and_recalibrated(out: Situation, rng: Generator) -> None:
    """C>T variants at 25× among 1.5% of such damage, with the old qualities discarded."""
    genome, sites = spaced(2 * VARIANTS, 150, rng)
    genome[sites] = 1
    molecules = Molecules.shotgun(genome, 25, 100, rng)
    is_exposed = molecules.bases == 1 + molecules.from_bottom[:, None]
    molecules.bases[is_exposed & (rng.random(is_exposed.shape) < 0.015)] ^= 2
    for site in sites:
        molecules.give(site, 3, rng.choice([0.25, 0.5]), rng)
    contigs = align(out, genome, molecules.fastq(100, rng))
    out.recalibrate(keep_original=False)
    out.finish(contigs, out.shown(Truth(snv(genome, site, 3), True) for site in sites))


def _amplicon_sites(
    molecules: Molecules, amplicon: np.ndarray, offsets: tuple[int, ...], rng: Generator
) -> np.ndarray:
    """In each amplicon, a site up to 9 bases past each offset."""
    starts = molecules.start[np.unique(amplicon, return_index=True)[1], None]
    return (starts + offsets + rng.integers(0, 10, (len(starts), len(offsets)))).ravel()


def amplicon_equal_ends(out: Situation, rng: Generator) -> None:
    """Minor alleles and errors under both mates of amplicons, whose equal ends mean no copies."""
    genome, molecules, amplicon = _amplicons(60, 200, rng)
    sites = _amplicon_sites(molecules, amplicon, (162, 178, 210, 226), rng)
    truth = give_snvs(molecules, genome, sites, (0.05, 0.1, 0.25), rng)
    errors = [
        ErrorSite(site, rng.random() < 0.5, genome[site] ^ 1, rng.uniform(0.2, 0.6), None)
        for site in _amplicon_sites(molecules, amplicon, (194,), rng)
    ]
    truth += [Truth(snv(genome, error.site, error.base), False) for error in errors]
    contigs = align(out, genome, molecules.fastq(250, rng, errors=errors))
    out.finish(contigs, out.shown(truth, 6))


def recalibrated(out: Situation, rng: Generator, keep_original: bool) -> None:
    """Minor alleles that one direction of one amplicon covers, after qual-recalibrate."""
    genome, molecules, amplicon = _amplicons(75, 300, rng)
    molecules.length -= 30  # so the reads cover 0 to 150 and 220 to 370, and neighbours 90 and 280
    sites = _amplicon_sites(molecules, amplicon, (112, 138, 236, 254), rng)
    truth = give_snvs(molecules, genome, sites, (0.03, 0.05, 0.1, 0.25), rng)
    contigs = align(out, genome, molecules.fastq(150, rng))
    out.recalibrate(keep_original=keep_original)
    out.finish(contigs, out.shown(truth))


def ggt_errors(genome: np.ndarray, sites: np.ndarray, rng: Generator) -> list[ErrorSite]:
    """Write GGT at each site, where one direction then reads a poor G in 10% to 50%."""
    errors = []
    for site in sites:
        reverse = rng.random() < 0.5
        genome[site - 2 * (not reverse) :][:3] = (0, 1, 1) if reverse else (2, 2, 3)
        rate, quality = rng.uniform(0.1, 0.5), rng.uniform(8, 20)
        errors.append(ErrorSite(site, reverse, 1 if reverse else 2, rate, quality))
    return errors


def variant_at_error_site(out: Situation, rng: Generator) -> None:
    """At 1,000×, three of four error sites also have their wrong base as a 5% variant."""
    genome, sites = spaced(280, 24, rng)
    errors = ggt_errors(genome, sites, rng)
    molecules = Molecules.shotgun(genome, 1000, 150, rng)
    truth = []
    for number, error in enumerate(errors):
        molecules.give(error.site, error.base, 0.05 * (number % 4 > 0), rng)
        truth.append(Truth(snv(genome, error.site, error.base), number % 4 > 0))
    out.finish(align(out, genome, molecules.fastq(150, rng, errors=errors)), truth)


def sample_without_reads(out: Situation, rng: Generator) -> None:
    """The sample with reads has an error where another sample of the VCF has a variant."""
    genome, sites = spaced(VARIANTS + 200, 100, rng)
    sites = rng.permutation(sites)
    errors = ggt_errors(genome, sites[100:], rng)
    molecules = Molecules.shotgun(genome, 50, 150, rng)
    own = give_snvs(molecules, genome, sites[:100], (0.5,), rng)
    contigs = align(out, genome, molecules.fastq(150, rng, errors=errors))
    wrong = out.shown(Truth(snv(genome, error.site, error.base), False) for error in errors)
    finish_cohort(out, contigs, "sample", [t.allele for t in wrong], [t.allele for t in own])


def finish_cohort(
    out: Situation, contigs: dict[str, str], sample: str, errors: list[Allele], own: list[Allele]
) -> None:
    """The absent sample carries three of four errors, so those records must stay."""
    truth = [Truth(allele, n % 4 > 0) for n, allele in enumerate(errors)]
    absent = {t.allele: "0/1" if t.is_variant else "0/0" for t in truth} | dict.fromkeys(own, "0/0")
    truth += [Truth(allele, True, "its own") for allele in own]
    out.finish(contigs, truth, {sample: "0/1", "absent": absent})


def _with_repeats(count: int, spacing: int, rng: Generator) -> tuple[np.ndarray, list[tuple]]:
    """A genome with a short tandem repeat at each site, as (start, unit, copies)."""
    genome, sites = spaced(count, spacing, rng)
    repeats = []
    for site in sites.tolist():
        unit = rng.permutation(4)[: rng.choice([1, 1, 1, 2, 2, 3])]
        copies = 3 + rng.geometric(0.25 if len(unit) == 1 else 0.4) + (len(unit) == 1)
        genome[site:][: len(unit) * copies] = np.tile(unit, copies)
        genome[site - 1] = (unit[-1] + rng.integers(1, 4)) % 4
        repeats.append((site, text(unit), copies))
    return genome, repeats


def _snvs_and_indels(out: Situation, rng: Generator, **options: object) -> tuple:
    """Heterozygous SNVs, alone, in pairs and at repeats, and indels in repeats, at 30×."""
    genome, repeats = _with_repeats(VARIANTS + 150, 200, rng)
    changes, truth = [], []
    for number, (start, unit, copies) in enumerate(repeats):
        end = start + len(unit) * copies
        if number % 3 == 0:
            anchor, longer = text(genome[start - 1 : start]), rng.random() < 0.5
            changes.append(Change(start, start + len(unit) * (not longer), unit * longer))
            alleles = (anchor, anchor + unit) if longer else (anchor + unit, anchor)
            truth.append(Truth(Allele("chr1", start, *alleles), True, "in a repeat"))
        group, sites = (
            ("near an indel", [end + rng.integers(2, 30)]),
            ("at a repeat", [rng.integers(start - 1, end + 1)]),
            ("in a pair", [end + 50, end + 50 + rng.integers(1, 12)]),
        )[number % 3]
        for site in sites:
            allele = snv(genome, site, other_base(genome[site], rng))
            changes.append(Change(site, site + 1, allele.alt))
            truth.append(Truth(allele, True, group))
    contigs = align(out, genome, _diploid(genome, changes, 150, rng, **options))
    return contigs, out.shown(truth)


def baq(out: Situation, rng: Generator) -> None:
    """Heterozygous variants at 30× after samtools calmd -Arb."""
    contigs, truth = _snvs_and_indels(out, rng)
    out.apply_baq()
    out.finish(contigs, truth, HETEROZYGOUS)


def clean_novaseq(out: Situation, rng: Generator) -> None:
    """A PCR-free genome with binned qualities and nothing to filter."""
    out.finish(*_snvs_and_indels(out, rng, bins=NOVASEQ_BINS), HETEROZYGOUS)


def duplicates(out: Situation, rng: Generator) -> None:
    """Heterozygous SNVs at 45×, from 15 molecules that were each read three times."""
    genome, sites = spaced(2 * VARIANTS, 100, rng)
    molecules = Molecules.shotgun(genome, 15, 150, rng)
    truth = give_snvs(molecules, genome, sites, (0.5, 0.5, 0.25), rng)
    contigs = align(out, genome, molecules.copied(3).fastq(150, rng))
    out.finish(contigs, out.shown(truth, 4), HETEROZYGOUS)


def rna_editing(out: Situation, rng: Generator, with_deep_locus: bool = False) -> None:
    """Stranded single reads. A fifth come from antisense transcripts, which aren't edited there.

    The deep locus has most of the reads, and both strands alike.
    """
    genes, span, cycles = 60, 1000, 100
    genome = random_bases(genes * span, rng)
    on_minus = rng.random(genes) < 0.5
    depth = rng.lognormal(np.log(45), 0.7, genes)
    if with_deep_locus:
        depth[0] = 2 * depth.sum()
    gene = np.repeat(np.arange(genes), (depth * 8).astype(int))
    start = gene * span + rng.integers(0, span - 2 * cycles, len(gene))
    molecules = Molecules.cut(genome, start, np.full(len(gene), cycles), rng)
    sense = rng.random(len(gene)) < np.where(with_deep_locus & (gene == 0), 0.5, 0.8)
    molecules.from_bottom = on_minus[gene] ^ sense  # dUTP: a read is its transcript's complement
    truth = []
    for number, minus in enumerate(on_minus):
        adenosines = np.flatnonzero(genome[number * span :][100:800] == 3 * minus) + 100
        for site in number * span + rng.choice(adenosines, 6, replace=False):
            molecules.give(site, 2 - minus, rng.uniform(0.1, 0.8) * sense, rng)
            truth.append(Truth(snv(genome, site, 2 - minus), True))
    contigs = align(out, genome, molecules.fastq(cycles, rng, paired=False))
    out.finish(contigs, out.shown(truth))


def one_direction_errors(out: Situation, rng: Generator) -> None:
    """At 35×, 40% to 80% of one direction errs with ordinary quality, in no particular context."""
    genome, sites = spaced(2 * VARIANTS, 150, rng)
    errors = [
        ErrorSite(
            s, rng.random() < 0.5, genome[s] ^ rng.integers(1, 4), rng.uniform(0.4, 0.8), None
        )
        for s in sites[::2]
    ]
    molecules = Molecules.shotgun(genome, 35, 100, rng)
    truth = give_snvs(molecules, genome, sites[1::2], (0.5,), rng)
    truth += [Truth(snv(genome, error.site, error.base), False) for error in errors]
    contigs = align(out, genome, molecules.fastq(100, rng, errors=errors))
    out.finish(contigs, out.shown(truth), HETEROZYGOUS)


def introns(out: Situation, rng: Generator) -> None:
    """Read ends laid into introns, and splice-site variants whose transcripts keep the intron.

    The alignments are written as a spliced aligner without an annotation gives them: an overhang
    under 8 bases runs on into the intron if that costs two mismatches at most, or else is clipped.
    """
    genes, exon, intron, cycles = 320, 90, 120, 75
    span = 2 * exon + intron
    genome = random_bases(genes * span, rng)
    lines = [f"@SQ\tSN:chr1\tLN:{len(genome)}", "@RG\tID:run\tSM:sample"]
    variants, laid_in = [], set()
    for gene in range(genes):
        donor, acceptor = gene * span + exon, gene * span + exon + intron
        genome[donor : donor + 2], genome[acceptor - 2 : acceptor] = (2, 3), (0, 2)
        unspliced, depth = np.arange(gene * span, (gene + 1) * span), rng.lognormal(np.log(90), 0.6)
        spliced = np.r_[unspliced[:exon], unspliced[-exon:]]
        transcripts = [(spliced, genome, depth), (unspliced, genome, 0.02 * depth)]
        if gene % 3:
            site, mutant = rng.choice([donor, donor + 1, acceptor - 2, acceptor - 1]), genome.copy()
            mutant[site] = other_base(genome[site], rng)
            variants.append(snv(genome, site, mutant[site]))
            transcripts.append((unspliced, mutant, depth * rng.uniform(0.1, 0.6)))
        for places, haplotype, its_depth in transcripts:
            count = rng.poisson(its_depth * (len(places) - cycles) / cycles)
            sites = places[rng.integers(0, len(places) - cycles, (count, 1)) + np.arange(cycles)]
            reverse = rng.random((count, 1)) < 0.5
            bases = np.where(reverse, 3 - haplotype[sites][:, ::-1], haplotype[sites])
            qualities = call_bases(bases, rng)
            bases = np.where(reverse, 3 - bases[:, ::-1], bases)
            qualities = np.where(reverse, qualities[:, ::-1], qualities)
            texts = as_lines(ACGT[bases]), as_lines(qualities + 33)
            for row, (calls, stated) in enumerate(zip(*texts, strict=True)):
                start, cigar = _spliced_alignment(genome, sites[row], bases[row])
                fields = f"r{len(lines)}\t{16 * reverse[row, 0]}\tchr1\t{start + 1}\t60\t{cigar}"
                lines.append(f"{fields}\t*\t0\t0\t{calls}\t{stated}\tRG:Z:run")
        for site in range(7):
            laid_in.add(snv(genome, donor + site, genome[acceptor + site]))
            laid_in.add(snv(genome, acceptor - 1 - site, genome[donor - 1 - site]))
    contigs = {"chr1": text(genome)}
    out.write_reference(contigs)
    out.sort("\n".join([*lines, ""]).encode())
    truth = [Truth(v, True, "also laid in" * (v in laid_in)) for v in variants]
    truth += [Truth(allele, False) for allele in laid_in - {*variants} if allele.ref != allele.alt]
    out.finish(contigs, out.shown(truth))


def _spliced_alignment(genome: np.ndarray, sites: np.ndarray, bases: np.ndarray) -> tuple[int, str]:
    cycles, start = len(sites), int(sites[0])
    gap = int(sites[-1]) - start - cycles + 1
    left = int(np.argmax(np.diff(sites))) + 1 if gap else cycles
    right = cycles - left
    if not gap:
        return start, f"{cycles}M"
    if min(left, right) >= 8:
        return start, f"{left}M{gap}N{right}M"
    through = start if right < left else start + gap
    if (genome[through : through + cycles] != bases).sum() <= 2:
        return through, f"{cycles}M"
    return (start, f"{left}M{right}S") if right < left else (through + left, f"{left}S{right}M")
