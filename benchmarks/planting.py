"""Plant variants, damage and errors in real reads, and return the truth.

    rng = np.random.default_rng(1)
    reads = Reads(bam, fasta)
    truth = reads.plant(reads.snvs(reads.choose_sites(200, rng), rng), 0.03, rng)
    reads.write("planted.bam")
    write_vcf("planted.vcf", reads.contigs, truth)

Nothing here uses miscall's own code, so it can judge that code. A `site` counts from 0 through
all contigs laid end to end.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from pysam import CDEL, CHARD_CLIP, CINS, CMATCH, CREF_SKIP, CSOFT_CLIP

ACGT = np.frombuffer(b"ACGT", np.uint8)
CODE = np.full(256, 4, np.uint8)
CODE[ACGT] = range(4)
COMPLEMENT = str.maketrans("ACGT", "TGCA")

_REPEATS = (r"(.)\1{3,}", r"(..)\1{2,}", r"(...)\1{2,}", r"(....)\1{2,}")
_MISMATCH, _GAP_OPEN, _CLIP = 4, 6, 5  # bwa mem's penalties; a match scores 1


class Allele(NamedTuple):
    """As in a VCF: `pos` counts from 1, and an indel has the base before it."""

    contig: str
    pos: int
    ref: str
    alt: str

    @property
    def is_indel(self) -> bool:
        return len(self.ref) != len(self.alt)


class Support(NamedTuple):
    """Molecules among the usable reads: those that were given the allele, and all at its site."""

    carriers: int
    depth: int


class Reads:
    """A BAM in memory, with an array element for each base call. `write` saves what was planted.

    A molecule is a read name. With `copies`, pairs with the same ends and orientation are one
    molecule, which suits a shotgun library of modest depth whose duplicates nobody marked.
    """

    def __init__(self, bam: Path, reference: Path, *, copies: bool = False) -> None:
        with pysam.AlignmentFile(str(bam)) as file, pysam.FastaFile(str(reference)) as fasta:
            self.header, self.records = file.header, list(file)
            self.contigs = {name: fasta.fetch(name).upper() for name in file.references}
        self.genome = "".join(self.contigs.values())
        self.starts = np.cumsum([0, *map(len, self.contigs.values())])
        self.reference = np.frombuffer(self.genome.encode(), np.uint8)

        # For each read.
        self.flag = np.array([read.flag for read in self.records])
        mapq = np.array([read.mapping_quality for read in self.records])
        self.usable = (self.flag & 0xF04 == 0) & (mapq >= 20)
        self.reverse = self.flag & 0x10 > 0
        self.from_bottom_strand = self.reverse ^ (self.flag & 0x80 > 0)  # read 1's strand
        self.molecule = self._molecules(copies)
        lengths = [read.query_length for read in self.records]
        self.first_call = np.cumsum([0, *lengths])

        # For each base call.
        text = "".join(read.query_sequence or "" for read in self.records)
        self._as_sequenced = np.frombuffer(text.encode(), np.uint8)
        self.base = self._as_sequenced.copy()
        qualities = (read.query_qualities or b"" for read in self.records)
        self.quality = np.frombuffer(b"".join(qualities), np.uint8)
        self.read = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self.site, self._gaps = self._walk_cigars()  # the site is -1 where a call has none
        self._indels = defaultdict(list)

    def _molecules(self, copies: bool) -> np.ndarray:
        family = {}
        for read in self.records if copies else ():
            if read.template_length > 0 and not read.flag & 0x900:
                ends = read.reference_id, read.reference_start, read.template_length
                family[read.query_name] = (*ends, read.is_read1)
        numbers = {}
        keys = (family.get(read.query_name, read.query_name) for read in self.records)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def _walk_cigars(self) -> tuple[np.ndarray, np.ndarray]:
        runs, gaps, starts = [], [], self.starts.tolist()
        for read in self.records:
            if read.is_unmapped or not read.query_length:
                runs.append((0, read.query_length, 0))
                continue
            site = starts[read.reference_id] + read.reference_start
            for operation, length in read.cigartuples:
                if operation in (CINS, CDEL):
                    gaps.append(site)
                if operation in (CINS, CSOFT_CLIP):
                    runs.append((0, length, 0))
                elif operation in (CDEL, CREF_SKIP):
                    site += length
                elif operation != CHARD_CLIP:
                    runs.append((site, length, 1))
                    site += length
        start, length, aligned = np.array(runs, np.int32).T
        shift = np.where(aligned, start - (np.cumsum(length) - length), -length.sum())
        sites = np.repeat(shift.astype(np.int32), length)
        sites += np.arange(len(sites), dtype=np.int32)
        return sites.clip(-1), np.bincount(gaps, minlength=len(self.genome) + 1)[:-1]

    def allele(self, site: int, alt: str, length: int = 1) -> Allele:
        """The allele that replaces `length` reference bases from this site on."""
        contig = int(np.searchsorted(self.starts, site, side="right")) - 1
        pos = int(site - self.starts[contig]) + 1
        return Allele(self.header.references[contig], pos, self.genome[site : site + length], alt)

    def site_of(self, allele: Allele) -> int:
        return int(self.starts[self.header.get_tid(allele.contig)]) + allele.pos - 1

    def calls_at(self, sites: Sequence[int] | np.ndarray) -> np.ndarray:
        """The indexes of the base calls at these sites."""
        wanted = np.zeros(len(self.genome) + 1, bool)
        wanted[sites] = True
        return np.flatnonzero(wanted[self.site])

    def counts(self, min_quality: int = 0) -> np.ndarray:
        """The usable reads' calls by site, base (A, C, G, T, other) and direction."""
        lengths = np.diff(self.first_call)
        used = np.repeat(self.usable, lengths) & (self.site >= 0) & (self.quality >= min_quality)
        cells = self.site * 10 + (CODE[self.base] * 2 + np.repeat(self.reverse, lengths))
        return np.bincount(cells[used], minlength=10 * len(self.genome)).reshape(-1, 5, 2)

    def choose_sites(
        self,
        count: int,
        rng: np.random.Generator,
        *,
        min_depth: int = 20,
        spacing: int = 20,
        outside_repeats: bool = False,
        among: np.ndarray | None = None,
    ) -> np.ndarray:
        """Up to `count` sites in order, away from the sample's own variants. `among` is a mask."""
        good = self.counts(20).sum(axis=2)
        depth = good.sum(axis=1)
        good[np.arange(len(good)), CODE[self.reference]] = 0
        other = np.maximum(good.max(axis=1), self._gaps)
        # Only plain variants keep their neighbours clear: sites with a few errors are fair game.
        near_variant = np.convolve(other >= np.maximum(3, 0.2 * depth), np.ones(11), "same") > 0
        free = (depth >= min_depth) & ~near_variant & (other < np.maximum(4, 0.02 * depth))
        free &= np.convolve(CODE[self.reference] == 4, np.ones(11), "same") == 0
        for start in self.starts:
            free[max(start - 60, 0) : start + 60] = False
        for pattern in _REPEATS if outside_repeats else ():
            for repeat in re.finditer(pattern, self.genome):
                free[max(repeat.start() - 2, 0) : repeat.end() + 1] = False
        chosen = []
        for site in rng.permutation(np.flatnonzero(free if among is None else free & among)):
            if free[site] and len(chosen) < count:
                chosen.append(site)
                free[max(site - spacing + 1, 0) : site + spacing] = False
        return np.sort(np.array(chosen, int))

    def snvs(self, sites: Iterable[int], rng: np.random.Generator) -> list[Allele]:
        """A substitution at each site. Two in three are transitions, as in real genomes."""
        changes = ((site, rng.choice([2, 2, 2, 2, 1, 3])) for site in sites)
        return [self.allele(s, "ACGT"[CODE[self.reference[s]] ^ change]) for s, change in changes]

    def indels(
        self, sites: Iterable[int], rng: np.random.Generator, longest: int = 1
    ) -> list[Allele]:
        """An insertion or a deletion after each site, left-aligned."""
        alleles = []
        for site in sites:
            length, inserts = rng.integers(1, longest + 1), rng.random() < 0.5
            novel = "".join(rng.choice(list("ACGT"), length))
            bases = novel if inserts else self.genome[site + 1 : site + 1 + length]
            while self.genome[site] == bases[-1]:
                site, bases = site - 1, bases[-1] + bases[:-1]
            alt = self.genome[site] + bases * inserts
            alleles.append(self.allele(site, alt, 1 if inserts else 1 + length))
        return alleles

    def plant(
        self,
        alleles: Sequence[Allele],
        fraction: float | Sequence[float],
        rng: np.random.Generator,
        among: np.ndarray | None = None,
    ) -> dict[Allele, Support]:
        """Give each allele to each molecule with that chance. `among` is a mask of the reads.

        The alleles need a site each. A call keeps its quality, and one that was wrong stays so.
        """
        sites = np.array([self.site_of(allele) for allele in alleles], int)
        number = np.zeros(len(self.genome), int)
        number[sites] = np.arange(len(sites))
        calls = self.calls_at(sites)
        if among is not None:
            calls = calls[among[self.read[calls]]]
        which = number[self.site[calls]]
        carries = self._chance(calls, rng) < np.broadcast_to(fraction, len(sites))[which]
        is_indel = np.array([allele.is_indel for allele in alleles], bool)[which]
        for call, index in zip(calls[carries & is_indel], which[carries & is_indel], strict=True):
            self._indels[int(self.read[call])].append(alleles[index])
        carries &= is_indel | (self.base[calls] == self.reference[self.site[calls]])
        alts = np.array([ord(allele.alt[0]) for allele in alleles], np.uint8)
        self.base[calls[carries & ~is_indel]] = alts[which[carries & ~is_indel]]
        carriers, depth = self._molecules_at(calls[carries]), self._molecules_at(calls)
        return {
            allele: Support(int(carriers[site]), int(depth[site]))
            for allele, site in zip(alleles, sites, strict=True)
        }

    def damage(
        self, change: str, rate: float, rng: np.random.Generator, spread: float = 0.7
    ) -> dict[Allele, Support]:
        """Make a change such as "G>T" on the strand that each molecule was copied from.

        Each site's rate is log-normal, with mean `rate` and `spread` as the logarithm's standard
        deviation. Returns the alleles that a molecule shows: C>A too, for the bottom strand.
        """
        rates = rate * rng.lognormal(-(spread**2) / 2, spread, len(self.genome))
        bottom = np.repeat(self.from_bottom_strand, np.diff(self.first_call))
        truth = {}
        for strand, (ref, _, alt) in enumerate((change, change.translate(COMPLEMENT))):
            calls = np.flatnonzero((self.base == ord(ref)) & (bottom == strand) & (self.site >= 0))
            calls = calls[self.reference[self.site[calls]] == ord(ref)]
            calls = calls[self._chance(calls, rng) < rates[self.site[calls]]]
            self.base[calls] = ord(alt)
            carriers = self._molecules_at(calls)
            sites = np.flatnonzero(carriers)
            depth = self._molecules_at(self.calls_at(sites))
            truth |= {self.allele(s, alt): Support(int(carriers[s]), int(depth[s])) for s in sites}
        return truth

    def spoil_tile(self, lane: int, tile: int, rate: float, rng: np.random.Generator) -> int:
        """Change this share of a tile's calls, leaving their qualities. Returns how many."""
        place = [str(lane), str(tile)]
        in_tile = np.array([read.query_name.split(":")[-4:-2] == place for read in self.records])
        return self._miscall(np.flatnonzero(in_tile[self.read]), rate, rng)

    def spoil_cycle(self, mate: int, cycle: int, rate: float, rng: np.random.Generator) -> int:
        """The same for one cycle (from 1) of read 1 or 2, in the primary records."""
        chosen = (self.flag & 0x900 == 0) & ((self.flag & 0x80 > 0) == (mate == 2))
        chosen &= np.diff(self.first_call) >= cycle
        calls = np.where(
            self.reverse, self.first_call[1:] - cycle, self.first_call[:-1] + cycle - 1
        )
        return self._miscall(calls[chosen], rate, rng)

    def _miscall(self, calls: np.ndarray, rate: float, rng: np.random.Generator) -> int:
        calls = calls[(rng.random(len(calls)) < rate) & (CODE[self.base[calls]] < 4)]
        self.base[calls] = ACGT[(CODE[self.base[calls]] + rng.integers(1, 4, len(calls))) % 4]
        return len(calls)

    def _meetings(self, calls: np.ndarray) -> np.ndarray:
        return self.molecule[self.read[calls]] * len(self.genome) + self.site[calls]

    def _chance(self, calls: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A uniform draw for each call, the same for all calls of one molecule at one site."""
        meetings, meeting = np.unique(self._meetings(calls), return_inverse=True)
        return rng.random(len(meetings))[meeting]

    def _molecules_at(self, calls: np.ndarray) -> np.ndarray:
        meetings = np.sort(self._meetings(calls[self.usable[self.read[calls]]]))
        distinct = meetings[np.diff(meetings, prepend=-1) > 0]
        return np.bincount(distinct % len(self.genome), minlength=len(self.genome))

    def write(self, path: Path | str) -> Path:
        """Save the reads as a sorted, indexed BAM. Changed reads lose their MD and NM tags."""
        changed = self.read[self.base != self._as_sequenced].tolist()
        records = list(self.records)
        for index in {*changed, *self._indels}:
            read = records[index] = records[index].__copy__()
            bases = self.base[self.first_call[index] : self.first_call[index + 1]]
            qualities = read.query_qualities
            read.query_sequence, read.query_qualities = bases.tobytes().decode(), qualities
            for indel in sorted(self._indels.get(index, ())):
                _add_indel(read, indel, self.contigs[indel.contig])
            read.set_tag("MD", None)
            read.set_tag("NM", None)
        _mend_mates(records, {records[index].query_name for index in self._indels})
        return write_bam(path, self.header, records)


def _add_indel(read: pysam.AlignedSegment, indel: Allele, contig: str) -> None:
    """Rewrite a read that has the base before the indel, if it has no gap of its own there."""
    anchor, deleted, novel = indel.pos - 1, len(indel.ref) - 1, indel.alt[1:]
    operations = [operation for operation, length in read.cigartuples for _ in range(length)]
    places, position, at = [], read.reference_start, 0
    for operation in operations:
        places.append((position, at))
        position += operation in (CMATCH, CDEL, CREF_SKIP)
        at += operation in (CMATCH, CINS, CSOFT_CLIP)
    columns = [n for n, (p, _) in enumerate(places) if p == anchor and operations[n] == CMATCH]
    if not columns or operations[columns[0] + 1 :][: deleted + 1] != [CMATCH] * (deleted + 1):
        return
    column, at = columns[0] + 1, places[columns[0]][1] + 1
    bases = read.query_sequence[:at] + novel + read.query_sequence[at + deleted :]
    source = [*range(at), *[at] * len(novel), *range(at + deleted, read.query_length)]
    before, after = operations[:column], operations[column + deleted :]
    gap = [CINS] * len(novel) + [CDEL] * deleted

    # The aligner extends from the longer side, and opens the gap only if the shorter one pays.
    left, right = (_leading_matches(side) for side in (before[::-1], after))
    if right <= left and not {CINS, CDEL, CREF_SKIP} & set(after):
        tail = bases[at : at + len(novel) + right]
        ungapped = _without_gap(tail, contig[anchor + 1 :][: len(tail)], right, len(gap))
        if ungapped is not None:
            gap, after = [], ungapped + after[right:]
    elif left < right and not {CINS, CDEL, CREF_SKIP} & set(before):
        head, end = bases[at - left : at + len(novel)], anchor + 1 + deleted
        ungapped = _without_gap(head[::-1], contig[:end][-len(head) :][::-1], left, len(gap))
        if ungapped is not None:
            gap, before = [], before[:-left] + ungapped[::-1]
            read.reference_start = end - ungapped.count(CMATCH)

    qualities = read.query_qualities
    read.query_sequence, read.query_qualities = bases, [qualities[n] for n in source]
    read.cigartuples = [(kind, len(list(run))) for kind, run in groupby(before + gap + after)]
    if read.has_tag("OQ"):
        original = read.get_tag("OQ")
        read.set_tag("OQ", "".join(original[n] for n in source))


def _leading_matches(operations: Sequence[int]) -> int:
    return next((n for n, kind in enumerate(operations) if kind != CMATCH), len(operations))


def _without_gap(bases: str, reference: str, flank: int, gap: int) -> list[int] | None:
    """How bwa would lay a read's end past an indel, or None if it would open the gap."""
    steps = (1 if a == b else -_MISMATCH for a, b in zip(bases, reference, strict=False))
    scores = np.cumsum([0, *steps])
    to_the_end = len(scores) > len(bases) and scores[-1] > scores.max() - _CLIP
    if flank - _GAP_OPEN - gap > (scores[-1] if to_the_end else scores.max() - _CLIP):
        return None
    aligned = len(bases) if to_the_end else int(scores.argmax())
    return [CMATCH] * aligned + [CSOFT_CLIP] * (len(bases) - aligned)


def _mend_mates(records: list[pysam.AlignedSegment], names: set[str]) -> None:
    pairs = defaultdict(list)
    for index, read in enumerate(records if names else ()):
        if read.query_name in names and not read.flag & 0x904:
            records[index] = read.__copy__()
            pairs[read.query_name].append(records[index])
    for pair in (pair for pair in pairs.values() if len(pair) == 2):
        ends = [read.reference_end if read.is_reverse else read.reference_start for read in pair]
        for read, mate, length in (*pair, ends[1] - ends[0]), (*pair[::-1], ends[0] - ends[1]):
            read.next_reference_start = mate.reference_start
            read.template_length = length if read.template_length else 0
            read.set_tag("MC", mate.cigarstring if read.has_tag("MC") else None)


def write_bam(
    path: Path | str, header: pysam.AlignmentHeader, records: Iterable[pysam.AlignedSegment]
) -> Path:
    with pysam.AlignmentFile(str(path), "wb", header=header, format_options=[b"level=1"]) as file:
        for read in sorted(records, key=lambda r: (r.reference_id % 2**32, r.reference_start)):
            file.write(read)
    pysam.index(str(path))
    return Path(path)


def write_vcf(
    path: Path | str,
    contigs: Mapping[str, str],
    alleles: Iterable[Allele],
    genotypes: Mapping[str, str | Mapping[Allele, str]] | None = None,
) -> Path:
    """A record for each allele. `genotypes` gives each sample one GT for all, or one for each."""
    samples = genotypes or {}
    columns = ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO", *["FORMAT"] * bool(samples)]
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={len(bases)}>" for name, bases in contigs.items()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join([*columns, *samples]),
    ]
    order = {name: number for number, name in enumerate(contigs)}
    for allele in sorted(alleles, key=lambda allele: (order[allele.contig], allele)):
        calls = [gt if isinstance(gt, str) else gt[allele] for gt in samples.values()]
        fields = [allele.contig, str(allele.pos), ".", allele.ref, allele.alt, ".", "PASS", "."]
        lines.append("\t".join([*fields, *["GT"] * bool(samples), *calls]))
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path)
