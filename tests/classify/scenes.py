"""Reads piled over chosen sites of a small reference, and the tool run on them."""

import csv
import io
import random
from dataclasses import replace

from miscall_tools.syscall_classify import main
from tests.sam_files import (
    FORWARD_FIRST,
    REVERSE_SECOND,
    Read,
    random_bases,
    write_bam,
    write_fasta,
)

# Every 300th base, from position 300 (counted from 1), is the T of GGTTC.
REFERENCE = "".join(f"TC{random_bases(295, seed)}GGT" for seed in range(9))
GOOD, POOR = 37, 8


class Scene:
    def __init__(self, folder):
        self.folder = folder
        self.reads = []
        self.samples = set()
        self._rng = random.Random(0)

    def pile(self, position, forward, reverse, alt="G", quality=GOOD, offsets=(0, 97), sample=None):
        """Single reads over a position (from 1). Each direction is (reads with ALT, all reads)."""
        for flag, (showing, total) in ((0, forward), (16, reverse)):
            for number in range(total):
                read = self._read(position, flag, offsets, sample)
                self.reads.append(
                    _calling(read, position, alt, quality) if number < showing else read
                )
        return self

    def error(self, position, **options):
        return self.pile(position, (10, 20), (0, 20), quality=POOR, **options)

    def variant(self, position, **options):
        return self.pile(position, (10, 20), (10, 20), **options)

    def pairs(self, position, count, forward=None, reverse=None, quality=GOOD):
        """Overlapping mates, each with the given base or else the reference's."""
        for _ in range(count):
            first = self._read(position, FORWARD_FIRST, (0, 97), None)
            second = replace(self._read(position, REVERSE_SECOND, (0, 97), None), name=first.name)
            for read, base in ((first, forward), (second, reverse)):
                self.reads.append(_calling(read, position, base, quality) if base else read)
        return self

    def _read(self, position, flag, offsets, sample):
        start = position - 1 - self._rng.randint(*offsets)
        tags = (f"RG:Z:{sample}",) if sample else ()
        self.samples |= {sample} - {None}
        sequence, qualities = REFERENCE[start : start + 100], chr(33 + GOOD) * 100
        return Read(f"r{len(self.reads)}", start, sequence, flag, None, qualities, tags=tags)

    def arguments(self):
        contigs = {"chr1": REFERENCE}
        groups = "".join(f"@RG\tID:{name}\tSM:{name}\n" for name in sorted(self.samples))
        bam = write_bam(self.folder / "reads.bam", contigs, self.reads, extra_header=groups)
        return ["-q", "-r", str(write_fasta(self.folder / "ref.fa", contigs)), str(bam)]

    def run(self, *options, sites=None, code=0):
        """The output as text."""
        if sites is not None:
            (self.folder / "sites").write_text(sites)
            options = (*options, "--sites", self.folder / "sites")
        output = self.folder / "output"
        assert main([*self.arguments(), "-o", str(output), *map(str, options)]) == code
        return None if code else output.read_text()

    def table(self, *options, sites=None):
        text = self.run("--format", "tsv", "--with-features", *options, sites=sites)
        return list(csv.DictReader(io.StringIO(text), delimiter="\t"))

    def row(self, *options, position=300):
        (row,) = self.table(*options, sites=f"chr1\t{position}\n")
        return row

    def records(self, lines, *options, samples=()):
        """The FILTER and INFO that records get. Each is "POS REF ALT" and a GT for each sample."""
        text = self.run(*options, sites=vcf_text(lines, samples))
        return [line.split("\t")[6:8] for line in text.splitlines() if line[0] != "#"]


def vcf_text(lines, samples=()):
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"] + ["FORMAT"] * bool(
        samples
    )
    rows = [[*columns, *samples]]
    for position, ref, alt, *genotypes in map(str.split, lines):
        rows.append(
            ["chr1", position, ".", ref, alt, ".", ".", ".", *["GT"] * bool(samples), *genotypes]
        )
    return "##fileformat=VCFv4.2\n" + "".join("\t".join(row) + "\n" for row in rows)


def _calling(read, position, bases, quality):
    for step, base in enumerate(bases):
        read = read.calling(position - 1 + step, base, chr(33 + quality))
    return read
