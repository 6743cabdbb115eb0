"""A whole human chromosome at 30x, from a caller's VCF to the marked one.

Usage: python -m benchmarks.classify_chromosome FOLDER. The reads are simulated on GRCh37's 20 and
called in FOLDER, once, which takes ten minutes and 700 MB of disk.
"""

import argparse
import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.scan import BINNED
from benchmarks.situations.foreign import CHROMOSOME_20
from benchmarks.timing import measure, print_costs, quoted
from miscall.formats.bases import N, encode
from miscall.simulate import simulate_reads
from miscall.simulate.genome import Genome

SETTINGS = replace(BINNED, error_sites=10_000, indel_density=1.5e-4, indel_fraction=0.002)


def simulate(folder: Path) -> None:
    """The chromosome's gaps are cut out, with the line breaks."""
    _, letters = gzip.decompress(CHROMOSOME_20.read_bytes()).split(b"\n", 1)
    bases = encode(letters)
    bases = bases[bases < N]
    genome = Genome(bases, np.array([0, len(bases)]))
    simulate_reads(replace(SETTINGS, genome_length=len(bases)), folder, genome)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    ref, bam, calls, marked, unfinished = (
        quoted(folder / name)
        for name in ("ref.fa", "reads.bam", "calls.vcf.gz", "marked.vcf.gz", "unfinished")
    )
    if not (folder / "true-errors.bed").exists():
        simulate(folder)
    costs = {}
    if not (folder / "calls.vcf.gz").exists():
        call = f"bcftools mpileup -Ou -f {ref} {bam} | bcftools call -mv -Oz -o {unfinished}"
        costs["`bcftools mpileup`, `call -mv`"] = measure(f"{call} && mv {unfinished} {calls}", 1)
    classify = f"syscall-classify -r {ref} --sites {calls} {bam} -o {marked}"
    costs["`syscall-classify`"] = measure(classify, 1)
    costs["`errorpair-scan`"] = measure(f"errorpair-scan -r {ref} {bam}", 1)
    print_costs(costs, "`errorpair-scan`")


if __name__ == "__main__":
    main()
