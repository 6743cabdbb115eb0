"""A situation on disk: reads, their reference, a caller's VCF and the truth."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from benchmarks import run
from benchmarks.planting import CODE, Allele, Reads, write_vcf

OWN = "the sample's own"  # the group of true variants that nobody planted


class Truth(NamedTuple):
    allele: Allele
    is_variant: bool
    group: str = ""  # what sets it apart from the situation's other alleles


@dataclass(frozen=True)
class Situation:
    folder: Path
    aligner: str = "bwa"  # or minimap2

    @property
    def reads(self) -> Path:
        return self.folder / "reads.bam"

    @property
    def reference(self) -> Path:
        return self.folder / "ref.fa"

    @property
    def calls(self) -> Path:
        return self.folder / "calls.vcf"

    @property
    def is_built(self) -> bool:
        return (self.folder / "truth.tsv").exists()

    def truth(self) -> list[Truth]:
        with open(self.folder / "truth.tsv") as table:
            _, *rows = csv.reader(table, delimiter="\t")
        return [
            Truth(Allele(contig, int(pos), ref, alt), kind == "variant", group)
            for contig, pos, ref, alt, kind, group in rows
        ]

    def write_reference(self, contigs: Mapping[str, str]) -> None:
        self.reference.write_text("".join(f">{name}\n{text}\n" for name, text in contigs.items()))
        pysam.faidx(str(self.reference))

    def finish(
        self,
        contigs: Mapping[str, str],
        truth: Iterable[Truth],
        genotypes: Mapping[str, str | Mapping[Allele, str]] | None = None,
        uncalled: Iterable[Allele] = (),
    ) -> None:
        """Write the VCF and the truth. `uncalled` variants are in the truth alone."""
        truth = sorted(truth)
        self.write_reference(contigs)
        write_vcf(self.calls, contigs, {t.allele for t in truth} - set(uncalled), genotypes)
        lines = ["chrom\tpos\tref\talt\ttruth\tgroup\n"]
        for allele, is_variant, group in truth:
            fields = (*allele, "variant" if is_variant else "error", group)
            lines.append("\t".join(map(str, fields)) + "\n")
        (self.folder / "truth.tsv").write_text("".join(lines))

    def finish_among(
        self, contigs: Mapping[str, str], known: Iterable[Truth], listed: set[Allele]
    ) -> None:
        """The VCF has the listed alleles, which are false unless they are known."""
        known = {t.allele: t for t in known}
        noise = [Truth(allele, False) for allele in listed - known.keys()]
        self.finish(contigs, [*known.values(), *noise], uncalled=known.keys() - listed)

    def called(self, fewest: int, min_quality: int = 20, min_share: float = 0) -> set[Allele]:
        """The SNVs that a caller with these settings would list."""
        return snvs_shown(Reads(self.reads, self.reference), fewest, min_quality, min_share)

    def shown(self, truth: Iterable[Truth], fewest: int = 3) -> list[Truth]:
        """The indels, and the SNVs that enough aligned base calls show for a caller to list."""
        reads = Reads(self.reads, self.reference)
        counts = reads.counts()
        return [
            t
            for t in truth
            if t.allele.is_indel or calls_of(t.allele, reads, counts).sum() >= fewest
        ]

    def align(self, fastq: str, sample: str = "sample", library: str = "run") -> None:
        """With the aligner's defaults. Neighbours of one name are mates, and comments are tags."""
        if self.aligner == "bwa":
            run("bwa", "index", self.reference)
        command = ("bwa", "mem", "-pC") if self.aligner == "bwa" else ("minimap2", "-ayx", "sr")
        group = rf"@RG\tID:{library}\tSM:{sample}\tPL:ILLUMINA"
        self.sort(run(*command, "-R", group, self.reference, "-", stdin=fastq.encode()))

    def sort(self, sam: bytes) -> None:
        run("samtools", "sort", "-l", 1, "-o", self.reads, "-", stdin=sam)
        pysam.index(str(self.reads))

    def replace_reads(self, *command: object) -> None:
        """Put the BAM that a command prints in the place of the reads."""
        self.reads.write_bytes(run(*command))
        pysam.index(str(self.reads))

    def recalibrate(self, *, keep_original: bool) -> None:
        options = [] if keep_original else ["--discard-old-qualities"]
        self.replace_reads("qual-recalibrate", "-r", self.reference, self.reads, *options)

    def apply_baq(self) -> None:
        self.replace_reads("samtools", "calmd", "-Arb", self.reads, self.reference)


def snvs_shown(
    reads: Reads, fewest: int, min_quality: int = 20, min_share: float = 0
) -> set[Allele]:
    counts = reads.counts(min_quality).sum(axis=2)[:, :4]
    is_shown = counts >= np.maximum(fewest, min_share * counts.sum(axis=1, keepdims=True))
    reference = CODE[reads.reference][:, None]
    is_shown &= (reference != np.arange(4)) & (reference < 4)
    return {reads.allele(site, "ACGT"[base]) for site, base in np.argwhere(is_shown)}


def calls_of(allele: Allele, reads: Reads, counts: np.ndarray) -> np.ndarray:
    """An SNV's forward and reverse calls, out of `reads.counts()`."""
    return counts[reads.site_of(allele), CODE[ord(allele.alt)]]
