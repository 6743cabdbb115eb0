"""A situation on disk: reads, their reference, a caller's VCF and the truth."""

import csv
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from benchmarks.planting import CODE, Allele, Reads, write_vcf


class Truth(NamedTuple):
    allele: Allele
    is_variant: bool
    group: str = ""  # what sets it apart from the situation's other alleles


@dataclass(frozen=True)
class Situation:
    folder: Path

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

    def shown(self, truth: Iterable[Truth], fewest: int = 3) -> list[Truth]:
        """The indels, and the SNVs that enough aligned base calls show for a caller to list."""
        reads = Reads(self.reads, self.reference)
        counts = reads.counts()
        return [
            t
            for t in truth
            if t.allele.is_indel or calls_of(t.allele, reads, counts).sum() >= fewest
        ]

    def align(self, fastq: str) -> None:
        """bwa mem with its defaults. Neighbours of one name are mates."""
        run("bwa", "index", self.reference)
        group = r"@RG\tID:run\tSM:sample\tPL:ILLUMINA"
        sam = run("bwa", "mem", "-p", "-R", group, self.reference, "-", stdin=fastq.encode())
        self.sort(sam)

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


def calls_of(allele: Allele, reads: Reads, counts: np.ndarray) -> np.ndarray:
    """An SNV's forward and reverse calls, out of `reads.counts()`."""
    return counts[reads.site_of(allele), CODE[ord(allele.alt)]]


def run(*command: object, stdin: bytes = b"") -> bytes:
    arguments = list(map(str, command))
    result = subprocess.run(arguments, input=stdin, capture_output=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(arguments)}\n{result.stderr.decode()[-2000:]}")
    return result.stdout
