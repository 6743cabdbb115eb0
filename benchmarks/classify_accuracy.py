"""syscall-classify's accuracy: python -m benchmarks.classify_accuracy DATA_FOLDER [PART ...]"""

import argparse
import csv
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from miscall.formats.bases import BASES
from miscall.formats.intervals import read_intervals
from miscall.simulate import ReadSettings, simulate_reads
from miscall.syscall.evaluation import half_split_accuracies
from miscall_tools.syscall_classify import main as syscall_classify


def classify(bam: Path, reference: Path, *options: object) -> list[dict[str, str]]:
    with tempfile.NamedTemporaryFile("r", suffix=".tsv") as output:
        arguments = ["-q", "-r", reference, bam, "-o", output.name, *options]
        if syscall_classify(list(map(str, arguments))):
            raise SystemExit(1)
        with open(output.name) as table:
            return list(csv.DictReader(table, delimiter="\t"))


def authors_accuracy(table: Path) -> tuple[float, float]:
    """The mean over half splits of one of the authors' tables: all features, direction alone."""
    rows = [line.split() for line in table.read_text().splitlines()[1:]]
    features = np.array(
        [
            [*map(BASES.find, row[1:4]), *(float(x.replace("NA", "nan")) for x in row[4:7])]
            for row in rows
        ]
    )
    is_variant = np.array([row[7] == "0" for row in rows])
    every, direction = half_split_accuracies(features, is_variant, np.random.default_rng(0))
    return every.mean(), direction.mean()


@dataclass(frozen=True)
class Outcome:
    variants: int
    errors: int
    variants_lost: int
    errors_kept: int

    @classmethod
    def of(cls, is_variant: dict[int, bool], kept: set[int]) -> "Outcome":
        counts = Counter((truth, position in kept) for position, truth in is_variant.items())
        variants = sum(is_variant.values())
        return cls(variants, len(is_variant) - variants, counts[True, False], counts[False, True])

    @property
    def accuracy(self) -> float:
        return 1 - (self.variants_lost + self.errors_kept) / (self.variants + self.errors)

    def __str__(self) -> str:
        return f"{self.accuracy:.3f} ({self.variants_lost}, {self.errors_kept})"


def human_candidates(folder: Path, bam: Path) -> dict[int, bool]:
    """Whether each candidate (from 1) is heterozygous, found by pysam and not by our kernel."""
    with pysam.FastaFile(str(folder / "ref.fa")) as fasta:
        (contig,) = fasta.references
        reference = np.array([BASES.find(base) for base in fasta.fetch(contig).upper()])
    is_scored = np.zeros(len(reference), bool)
    for start, end in read_intervals([folder / "regions.bed"])[contig]:
        is_scored[start:end] = True
    heterozygous = set()
    with pysam.VariantFile(str(folder / "truth.vcf.gz")) as truth:
        for record in truth:
            if any(len(allele) != 1 for allele in record.alleles):
                is_scored[max(record.start - 10, 0) : record.stop + 10] = False
            elif len(set(record.samples[0]["GT"])) == 1:
                is_scored[record.start] = False
            else:
                heterozygous.add(record.start)
    with pysam.AlignmentFile(str(bam)) as reads:
        calls = np.array(
            reads.count_coverage(
                contig,
                quality_threshold=0,
                read_callback=lambda read: not read.flag & 0xF04 and read.mapping_quality >= 20,
            )
        )
    depth = calls.sum(axis=0)
    calls[reference, np.arange(len(reference))] = 0
    is_scored &= (depth >= 5) & (calls.sum(axis=0) >= 0.1 * depth) & (calls.max(axis=0) >= 2)
    return {int(position) + 1: position in heterozygous for position in np.flatnonzero(is_scored)}


def human_outcome(folder: Path, bam: Path, truth: dict[int, bool], *options: str) -> Outcome:
    """A site counts as kept unless it is filtered, so an undecided error counts as wrong."""
    with tempfile.NamedTemporaryFile("w") as sites:
        sites.writelines(f"chr20_part\t{position}\n" for position in truth)
        sites.flush()
        rows = classify(bam, folder / "ref.fa", "--sites", sites.name, *options)
    return Outcome.of(truth, {int(row["pos"]) for row in rows if row["verdict"] != "error"})


def bcftools_outcome(folder: Path, bam: Path, truth: dict[int, bool]) -> Outcome:
    pileup = _run("bcftools", "mpileup", "-Ou", "-f", folder / "ref.fa", bam)
    calls = _run("bcftools", "call", "-mv", "-V", "indels", stdin=pileup).decode().splitlines()
    return Outcome.of(truth, {int(line.split()[1]) for line in calls if line[0] != "#"})


def simulated_accuracy(folder: Path, **settings: object) -> tuple[float, float]:
    """The shares of variants and of errors with the posterior on the right side of 0.5."""
    shape = {"genome_length": 200_000, "variant_density": 0.005, "error_sites": 1000}
    strong = {"paired": False, "error_rates": (0.4, 0.8), "error_motif": None}
    run = simulate_reads(ReadSettings(**shape | strong | settings), folder)
    shares = []
    for sites, is_variant in ((run.variants_vcf, True), (run.errors_bed, False)):
        rows = classify(run.bam, run.reference, "--sites", sites)
        posteriors = np.array([float(r["posterior"]) for r in rows if r["posterior"] != "NA"])
        shares.append(np.mean((posteriors >= 0.5) == is_variant))
    return shares[0], shares[1]


def _run(*command: object, stdin: bytes = b"") -> bytes:
    arguments = list(map(str, command))
    return subprocess.run(arguments, input=stdin, capture_output=True, check=True).stdout


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def report_authors(data: Path, scratch: Path) -> None:
    print_head("Table", "All six features", "Direction alone")
    for depth in (66, 53, 40, 27, 13):
        print_row(f"{depth}×", *authors_accuracy(data / f"syscall-2011/coverage_{depth}x_train"))


def report_human(data: Path, scratch: Path) -> None:
    deep, shallow = data / "aligned/na12878-50x", data / "aligned/na12878-7x"
    cases = [(folder.name, folder, folder / "NA12878.bam") for folder in (deep, shallow)]
    for seed in (1, 2, 3):
        bam = scratch / f"{seed}.bam"
        pysam.view("-s", f"{seed}.58", "-o", str(bam), str(cases[0][2]), catch_stdout=False)
        pysam.index(str(bam))
        cases.append((f"na12878-50x thinned to 30×, seed {seed}", deep, bam))
    print_head("Set", "Variants", "Errors", "Default", "`--features paper`", "bcftools")
    for name, folder, bam in cases:
        truth = human_candidates(folder, bam)
        ours = human_outcome(folder, bam, truth)
        paper = human_outcome(folder, bam, truth, "--features", "paper")
        print_row(
            name, ours.variants, ours.errors, ours, paper, bcftools_outcome(folder, bam, truth)
        )


def report_simulated(data: Path, scratch: Path) -> None:
    print_head("Depth", "Fraction", "Quality of wrong calls", "Variants", "Errors", "Mean")
    for depth, fraction in ((35, 0.5), (35, 0.25), (7, 0.5)):
        for quality in (12, 20, 25, None):
            shares = simulated_accuracy(
                scratch, depth=depth, allele_fractions=(fraction,), error_quality=quality
            )
            print_row(depth, str(fraction), quality or "as others", *shares, np.mean(shares))


def main() -> None:
    parts = {"authors": report_authors, "human": report_human, "simulated": report_simulated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with aligned/ and syscall-2011/")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts or parts:
            parts[part](args.data, Path(scratch))


if __name__ == "__main__":
    main()
