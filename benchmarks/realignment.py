"""Our fitting of clipped reads to an indel, beside two aligners: python -m benchmarks.realignment

Needs `pip install parasail edlib`. Every read is clipped at its indel, so each must be fitted. Our
time is that of the whole gathering, from the BAM file to the molecules. An aligner gets only the
bases that we fit, and the cost of calling it from Python is taken off.
"""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import edlib
import numpy as np
import parasail
import pysam

from miscall.alignments import open_alignments
from miscall.formats.reference import open_reference
from miscall.molecules.piles import gather
from miscall.molecules.queries import Pool, Queries, query_rows
from miscall.pileup import Pileup

SITES, DEPTH, SPACING, LOST = 1000, 60, 400, 6
FLANK, SLACK = 40, 10  # bases that are fitted on either side; and more of them in each haplotype
_MATRIX = parasail.matrix_create("ACGT", 6, -12)


class Case(NamedTuple):
    site: int
    bases: str  # FLANK before the site, and some after it
    has_deletion: bool


def by_parasail(bases: str, haplotype: str) -> int:
    return parasail.sw_striped_16(bases, haplotype, 24, 6, _MATRIX).score


def by_edlib(bases: str, haplotype: str) -> int:
    return -edlib.align(bases, haplotype, "HW")["editDistance"]


def time_aligner(
    fit: Callable[[str, str], int], genome: str, cases: list[Case]
) -> tuple[float, int]:
    """The seconds, and the reads that it takes to show the deletion."""
    triples = []
    for site, bases, _ in cases:
        left, right = genome[site - FLANK - SLACK : site], genome[site : site + FLANK + 2 * SLACK]
        triples.append((bases, left + right[LOST:], left + right[:-LOST]))

    def run(triples: list[tuple[str, str, str]]) -> tuple[float, int]:
        start = time.process_time()
        showing = sum(fit(bases, lost) > fit(bases, kept) for bases, lost, kept in triples)
        return time.process_time() - start, showing

    seconds, showing = min(run(triples) for _ in range(3))
    return seconds - min(run([("A", "A", "A")] * len(cases))[0] for _ in range(3)), showing


def time_ours(genome: str, cases: list[Case], folder: Path) -> tuple[float, int]:
    (folder / "ref.fa").write_text(f">chr1\n{genome}\n")
    header = pysam.AlignmentHeader.from_text(f"@HD\tSO:coordinate\n@SQ\tSN:chr1\tLN:{len(genome)}")
    with pysam.AlignmentFile(str(folder / "reads.bam"), "wb0", header=header) as bam:
        for number, (site, bases, _) in enumerate(cases):
            aligned = FLANK
            while aligned < len(bases) - 1 and bases[aligned] == genome[site + aligned - FLANK]:
                aligned += 1
            cigar = f"{aligned}M{len(bases) - aligned}S"
            fields = number, 0, "chr1", site - FLANK + 1, 60, cigar, "*", 0, 0, bases, "*"
            bam.write(pysam.AlignedSegment.fromstring("\t".join(map(str, fields)), header))
    keys = np.unique([case.site for case in cases])
    queries = {"": Queries.sorted_from(query_rows(keys, 0, LOST, 0), Pool())[0]}
    with (
        open_reference(folder / "ref.fa") as reference,
        open_alignments(folder / "reads.bam", reference) as reader,
    ):
        reads = Pileup(reader, reference)

        def run() -> tuple[float, int]:
            start, calls = time.process_time(), list[int]()
            gather(reads, queries, lambda _, piles: calls.append(piles.alleles["calls"].sum()), 128)
            return time.process_time() - start, sum(calls)

        return min(run() for _ in range(3))


def main() -> None:
    rng, cases = random.Random(1), []
    genome = "".join(rng.choices("ACGT", k=(SITES + 1) * SPACING))
    for site in range(SPACING, len(genome), SPACING):
        for number in range(DEPTH):
            after = site + LOST * (number % 2)
            bases = genome[site - FLANK : site] + genome[after : after + rng.randint(12, FLANK)]
            misread = (rng.choice("ACGT") if rng.random() < 0.01 else base for base in bases)
            cases.append(Case(site, "".join(misread), after > site))
    with tempfile.TemporaryDirectory() as folder:
        results = {"miscall": time_ours(genome, cases, Path(folder))}
    results["parasail"] = time_aligner(by_parasail, genome, cases)
    results["edlib"] = time_aligner(by_edlib, genome, cases)
    print(
        f"{sum(case.has_deletion for case in cases):,} of {len(cases):,} reads have the deletion.\n"
    )
    print("| Fitted by | µs for a read | ÷ miscall | Reads taken to have it |\n|---|---|---|---|")
    for name, (seconds, showing) in results.items():
        ratio = seconds / results["miscall"][0]
        print(f"| {name} | {1e6 * seconds / len(cases):.2f} | {ratio:.1f} | {showing:,} |")


if __name__ == "__main__":
    main()
