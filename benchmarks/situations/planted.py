"""Situations planted in real reads. Each builder gets a BAM, which has ref.fa beside it."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pysam
from numpy.random import Generator

from benchmarks.planting import ACGT, CODE, COMPLEMENT, Allele, Reads, Support, write_bam
from benchmarks.situations.files import Situation, Truth, calls_of
from benchmarks.situations.haplotypes import Change, changed, snv_beside_indel
from benchmarks.situations.simulated import UNEQUAL_FRACTIONS, VARIANTS, finish_cohort

_FEWEST_MOLECULES = 3  # callers list no allele that fewer show


def load(bam: Path, copies: bool = False) -> Reads:
    return Reads(bam, bam.with_name("ref.fa"), copies=copies)


def rewritten(out: Situation, reads: Reads, records: Iterable[pysam.AlignedSegment]) -> Reads:
    out.write_reference(reads.contigs)
    return Reads(write_bam(out.reads, reads.header, records), out.reference)


def _thinned(out: Situation, bam: Path, share: float, rng: Generator) -> Reads:
    reads = load(bam)
    kept = (rng.random(len(reads.records)) < share)[reads.molecule] & reads.usable
    return rewritten(out, reads, (reads.records[n] for n in np.flatnonzero(kept)))


def carried(planted: Mapping[Allele, Support], group: str = "") -> list[Truth]:
    return [Truth(a, True, group) for a, s in planted.items() if s.carriers >= _FEWEST_MOLECULES]


def plant_at(
    reads: Reads, alleles: list[Allele], fractions: tuple[float, ...], rng: Generator
) -> list[Truth]:
    """Plant an equal share of the alleles at each fraction."""
    shares = ((alleles[n :: len(fractions)], fraction) for n, fraction in enumerate(fractions))
    return [t for some, f in shares for t in carried(reads.plant(some, f, rng), f"{f:.0%}")]


def _sample(reads: Reads) -> str:
    return reads.header["RG"][0]["SM"]


def beside_indel(out: Situation, rng: Generator, bam: Path) -> None:
    """Half of the molecules get an indel of 30 or 60 bases or a breakpoint, and an SNV beside it.

    A read of theirs keeps its start, its qualities and its poor wrong calls. bwa aligns them anew.
    """
    reads = _thinned(out, bam, 0.6, rng)
    (contig,) = reads.contigs
    sites = reads.choose_sites(VARIANTS, rng, spacing=300, min_depth=15).tolist()
    truth, bases = [], {}
    for site in sites:
        size = int(rng.choice([30, 60, 150]))
        changes, planted = snv_beside_indel(contig, reads.genome, site, size, rng)
        truth += [t._replace(group=f"{size}-base {t.group}") for t in planted]
        carries = rng.random(len(reads.records)) < 0.5
        span = np.arange(changes[0].start, changes[1].end)
        for index in np.unique(reads.read[reads.calls_at(span)]).tolist():
            if carries[reads.molecule[index]]:
                bases[index] = _read_of_haplotype(reads, index, changes)
    fastq = []
    for index in np.lexsort((reads.flag & 0x80, reads.molecule)).tolist():
        read = reads.records[index]
        calls, stated = bases.get(index, read.query_sequence), read.query_qualities_str
        if read.is_reverse:
            calls, stated = calls[::-1].translate(COMPLEMENT), stated[::-1]
        fastq.append(f"@{read.query_name}\n{calls}\n+\n{stated}\n" * bool(calls))
    out.align("".join(fastq))
    out.finish(reads.contigs, out.shown(truth), {"sample": "0/1"})


def _read_of_haplotype(reads: Reads, index: int, changes: list[Change]) -> str:
    """Empty if the read starts in bases that the haplotype lacks."""
    read, length = reads.records[index], reads.records[index].query_length
    first = read.reference_end - 1 if read.is_reverse else read.reference_start
    if any(change.start <= first < change.end and not change.bases for change in changes):
        return ""
    if read.is_reverse:
        within = [change for change in changes if change.end <= first + 1]
        bases = changed(reads.genome, within, first - 500, first + 1)[-length:]
    else:
        within = [change for change in changes if change.start >= first]
        bases = changed(reads.genome, within, first, first + 500)[:length]
    calls = slice(reads.first_call[index], reads.first_call[index + 1])
    wrong = (reads.base[calls] != reads.reference[reads.site[calls]]) & (reads.quality[calls] < 20)
    true = np.frombuffer(bases.encode(), np.uint8)
    return np.where(wrong, reads.base[calls], true).tobytes().decode()


def amplicon_overlap(out: Situation, rng: Generator, bam: Path) -> None:
    """An allele at another fraction in each of two overlapping ARTIC amplicons."""
    reads = load(bam)
    primers = (bam.parents[2] / "artefacts/artic-v3-primers.bed").read_text()
    inserts = np.tile([0, len(reads.genome)], (99, 1))  # between the innermost primers
    for start, end, number, side in re.findall(r"(\d+)\t(\d+)\t\S+_(\d+)_(LEFT|RIGHT)", primers):
        low, high = inserts[int(number)]
        inserts[int(number)] = (
            (max(low, int(end)), high) if side == "LEFT" else (low, min(high, int(start)))
        )
    inserts = inserts[1:]
    middle = [
        min(read.reference_start, read.next_reference_start) + abs(read.template_length) / 2
        for read in reads.records
    ]
    pool = np.abs(np.array(middle)[:, None] - inserts.mean(axis=1)).argmin(axis=1) % 2
    in_both = np.zeros(len(reads.genome), bool)
    for start, end in zip(inserts[1:, 0], inserts[:-1, 1], strict=True):
        in_both[start:end] = True
    for side in (0, 1):
        sites = reads.site[(reads.usable & (pool == side))[reads.read] & (reads.site >= 0)]
        in_both &= np.bincount(sites, minlength=len(in_both)) >= 30
    alleles = reads.snvs(reads.choose_sites(VARIANTS, rng, spacing=8, among=in_both), rng)
    chosen = rng.choice(UNEQUAL_FRACTIONS, len(alleles))
    by_pool = rng.permuted(chosen, axis=1)
    for side in (0, 1):
        reads.plant(alleles, by_pool[:, side], rng, among=pool == side)
    reads.write(out.reads)
    groups = ("{:.0%}, {:.0%}".format(*fractions) for fractions in chosen)
    out.finish(reads.contigs, (Truth(a, True, g) for a, g in zip(alleles, groups, strict=True)))


def _systematic_errors(reads: Reads) -> dict[Allele, int]:
    """Alleles in 3% and 8 calls of one direction, and a tenth as common in the sound direction.

    Gives the sound direction of each: 0 is forward.
    """
    counts = reads.counts()
    depth = counts.sum(axis=1, keepdims=True)
    counts[np.arange(len(counts)), CODE[reads.reference]] = 0
    share = counts / depth.clip(1)
    lopsided = (counts >= 8) & (share >= 0.03) & (share[..., ::-1] < share.clip(max=0.1) / 10)
    lopsided &= (depth[..., ::-1] >= 50) & (counts == counts.max(axis=(1, 2), keepdims=True))
    by_site = {site: (base, way) for site, base, way in np.argwhere(lopsided[:, :4]).tolist()}
    return {reads.allele(site, "ACGT"[base]): 1 - way for site, (base, way) in by_site.items()}


def variant_at_error_site(out: Situation, rng: Generator, bam: Path) -> None:
    """Each error site's wrong base as a 5% variant, where the sound direction shows it 5 times."""
    reads = load(bam)
    sound = _systematic_errors(reads)
    reads.plant(list(sound), 0.05, rng)
    reads.write(out.reads)
    counts = reads.counts(20)
    good = {allele: calls_of(allele, reads, counts)[way] for allele, way in sound.items()}
    groups = {
        a: "24 good calls or more" if n >= 24 else "5 to 23" for a, n in good.items() if n >= 5
    }
    out.finish(reads.contigs, (Truth(allele, True, group) for allele, group in groups.items()))


def sample_without_reads(out: Situation, rng: Generator, bam: Path) -> None:
    """The run's own error sites, which another sample of the VCF has as variants."""
    reads = load(bam)
    errors = list(_systematic_errors(reads))
    taken = {allele.pos for allele in errors}
    own = [a for a in reads.snvs(reads.choose_sites(30, rng), rng) if a.pos not in taken]
    reads.plant(own, 0.5, rng)
    reads.write(out.reads)
    finish_cohort(out, reads.contigs, _sample(reads), errors, own)


def recalibrated(out: Situation, rng: Generator, bam: Path, keep_original: bool) -> None:
    """Minor alleles that one direction covers, after qual-recalibrate."""
    reads = load(bam)
    one_direction = reads.counts().sum(axis=1).min(axis=1) == 0
    sites = reads.choose_sites(VARIANTS + 100, rng, min_depth=50, among=one_direction)
    truth = plant_at(reads, reads.snvs(sites, rng), (0.03, 0.05, 0.1, 0.25), rng)
    reads.write(out.reads)
    out.write_reference(reads.contigs)
    out.recalibrate(keep_original=keep_original)
    out.finish(reads.contigs, truth)


def baq(out: Situation, rng: Generator, bam: Path, fractions: tuple[float, ...]) -> None:
    """SNVs anywhere, repeats too, after samtools calmd -Arb."""
    reads = load(bam)
    alleles = reads.snvs(reads.choose_sites(2 * VARIANTS, rng), rng)
    truth = plant_at(reads, alleles, fractions, rng)
    reads.write(out.reads)
    out.write_reference(reads.contigs)
    out.apply_baq()
    out.finish(reads.contigs, truth)


def duplicates(out: Situation, rng: Generator, bam: Path) -> None:
    """A third of the molecules, each read three times. A copy has its own qualities and errors."""
    reads = _thinned(out, bam, 0.3, rng)
    alleles = reads.snvs(reads.choose_sites(2 * VARIANTS, rng, min_depth=8, spacing=60), rng)
    truth = plant_at(reads, alleles, (0.5, 0.25), rng)
    reads = Reads(reads.write(out.reads), out.reference)
    poor = (reads.quality < 20) & (reads.site >= 0)
    miscalled = poor & (reads.base != reads.reference[reads.site])
    molecule_bases = np.where(miscalled, reads.reference[reads.site], reads.base)
    records, shapes = list(reads.records), np.diff(reads.first_call) * 2 + reads.reverse
    for number in (1, 2):
        for shape in np.unique(shapes):
            alike = np.flatnonzero(shapes == shape)
            calls = reads.first_call[alike, None] + np.arange(shape // 2)
            lent = rng.permutation(calls)  # another real read's qualities, and where it erred
            wrong = ACGT[(CODE[molecule_bases[calls]] + rng.integers(1, 4, calls.shape)) % 4]
            bases = np.where(miscalled[lent], wrong, molecule_bases[calls])
            for index, row, qualities in zip(alike, bases, reads.quality[lent], strict=True):
                copy = reads.records[index].__copy__()
                copy.query_name += str(number)
                copy.query_sequence, copy.query_qualities = (
                    row.tobytes().decode(),
                    qualities.tolist(),
                )
                copy.set_tags([("RG", copy.get_tag("RG"))])
                records.append(copy)
    write_bam(out.reads, reads.header, records)
    out.finish(reads.contigs, truth, {_sample(reads): "0/1"})


def rna_editing(out: Situation, rng: Generator, bam: Path) -> None:
    """Real RNA reads made single and stranded: four reverse reads, which are edited, to one."""
    reads = load(bam)
    kept = reads.usable & (rng.random(len(reads.records)) < np.where(reads.reverse, 1, 0.25))
    singles = [reads.records[index] for index in np.flatnonzero(kept)]
    for read in singles:
        read.query_name += str(1 + read.is_read2)
        read.flag &= 0x10
        read.next_reference_id, read.next_reference_start, read.template_length = -1, -1, 0
    reads = rewritten(out, reads, singles)
    sites = reads.choose_sites(VARIANTS, rng, spacing=6, among=reads.reference == ord("A"))
    alleles = [reads.allele(site, "G") for site in sites]
    planted = reads.plant(alleles, rng.uniform(0.1, 0.8, len(sites)), rng, among=reads.reverse)
    reads.write(out.reads)
    out.finish(reads.contigs, carried(planted))


def one_direction_errors(out: Situation, rng: Generator, bam: Path) -> None:
    """At 35×, 40% to 80% of one direction errs and keeps its quality."""
    reads = _thinned(out, bam, 0.7, rng)
    sites = reads.choose_sites(2 * VARIANTS, rng, spacing=80)
    truth = carried(reads.plant(reads.snvs(sites[::2], rng), 0.5, rng))
    for reverse, its_sites in ((False, sites[1::4]), (True, sites[3::4])):
        bases = CODE[reads.reference[its_sites]] ^ rng.integers(1, 4, len(its_sites))
        errors = [reads.allele(s, "ACGT"[base]) for s, base in zip(its_sites, bases, strict=True)]
        rates = rng.uniform(0.4, 0.8, len(errors))
        planted = reads.plant(errors, rates, rng, among=reads.reverse == reverse)
        truth += [t._replace(is_variant=False) for t in carried(planted)]
    reads.write(out.reads)
    out.finish(reads.contigs, truth, {_sample(reads): "0/1"})


def noisy_genome(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs at 15% in a genome with unmarked duplicates, which share their molecule's allele."""
    reads = load(bam, copies=True)
    alleles = reads.snvs(reads.choose_sites(2 * VARIANTS, rng, min_depth=30, spacing=100), rng)
    truth = plant_at(reads, alleles, (0.15,), rng)
    reads.write(out.reads)
    out.finish(reads.contigs, truth)


def viral_minor_alleles(out: Situation, rng: Generator, bam: Path) -> None:
    """SNVs and one-base indels at 3%, outside repeats, where 500 reads or more cover them."""
    reads = load(bam)
    deep = reads.counts().sum(axis=(1, 2)) >= 500
    sites = reads.choose_sites(400, rng, spacing=12, outside_repeats=True, among=deep)
    alleles = reads.snvs(sites[::2], rng) + reads.indels(sites[1::2], rng)
    truth = plant_at(reads, alleles, (0.03,), rng)
    reads.write(out.reads)
    out.finish(reads.contigs, truth)


def damage(out: Situation, rng: Generator, bam: Path, change: str) -> None:
    """Damage in 1.5% of one original strand, and true 4% variants of the same substitution."""
    reads = load(bam)
    before = reads.counts(20)
    alts = {change[0]: change[2], change[0].translate(COMPLEMENT): change[2].translate(COMPLEMENT)}
    suits = np.isin(reads.reference, list(map(ord, alts)))
    sites = reads.choose_sites(200, rng, min_depth=300, spacing=12, among=suits)
    variants = [reads.allele(site, alts[reads.genome[site]]) for site in sites]
    truth = plant_at(reads, variants, (0.04,), rng)
    for allele, support in reads.damage(change, 0.015, rng).items():
        # An allele that the sample showed already may be a true minor one.
        is_new = calls_of(allele, reads, before).sum() <= 2 and allele not in variants
        if support.carriers >= 6 and is_new:
            truth.append(Truth(allele, False))
    reads.write(out.reads)
    out.finish(reads.contigs, truth)
