"""syscall-classify beside errorpair-scan: python -m benchmarks.classify_speed FOLDER [PART]

The simulated inputs are made in FOLDER, once.
"""

import argparse
import shlex
import time
import timeit
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

import miscall
from benchmarks import run
from benchmarks.scan import COHORTS, GENOME, SCALES, SMALL, simulated
from benchmarks.timing import measure, print_costs, quoted
from miscall.alignments import open_alignments
from miscall.formats.reference import open_reference
from miscall.molecules.discovery import find_alleles
from miscall.molecules.queries import Pool
from miscall.pileup import Pileup
from miscall.simulate import ReadSettings

SCAN = "`errorpair-scan`"
MANY, WELLS = 200_000, 96


def prepared(folder: Path, name: str, settings: ReadSettings) -> Path:
    """The folder of the reads, with their planted variants and errors in calls.vcf."""
    folder = Path(*shlex.split(simulated(folder, name, settings)[1])).parent
    lines = (folder / "true-variants.vcf").read_text().splitlines()
    fields = (line.split("\t") for line in lines if not line.startswith("#"))
    alleles = [(contig, int(position), ref, alt) for contig, position, _, ref, alt, *_ in fields]
    for line in (folder / "true-errors.bed").read_text().splitlines()[1:]:
        contig, _, position, _, _, strand, _ = line.split("\t")
        alleles.append((contig, int(position), *("TG" if strand == "+" else "AC")))
    write_list(folder / "calls.vcf", alleles)
    return folder


def write_list(path: Path, alleles: list[tuple[str, int, str, str]]) -> None:
    lines = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
    for contig, position, ref, alt in sorted(alleles, key=lambda its: (len(its[0]), its)):
        lines.append(f"{contig}\t{position}\t.\t{ref}\t{alt}\t.\t.\t.")
    path.write_text("\n".join(lines) + "\n")


def list_many(folder: Path) -> None:
    """Write many.vcf, with the substitutions that most reads show, down to single reads."""
    with (
        open_reference(folder / "ref.fa") as reference,
        open_alignments(folder / "reads.bam", reference) as reader,
    ):
        shown = find_alleles(
            Pileup(reader, reference),
            lambda rows: rows["query"]["removed"] == rows["query"]["added"],
            Pool(),
        )[""]
        bases = reference.fetch("chr1", 0, reference.length("chr1")).decode()
    order = np.argsort(np.random.default_rng(0).random(len(shown)) - shown["calls"])
    chosen = shown["query"][order[:MANY]].tolist()
    alleles = [("chr1", at + 1, bases[at], "ACGT"[alt]) for at, alt, *_ in chosen]
    write_list(folder / "many.vcf", alleles)


def compare(title: str, folder: Path, jobs: Mapping[str, str], repeats: int = 3) -> None:
    """Each job is a command, or only our arguments, and runs in the folder."""
    print(f"\n{title}\n")
    costs = {}
    for name, job in {SCAN: "errorpair-scan -r ref.fa reads.bam", **jobs}.items():
        command = f"syscall-classify -r ref.fa {job}" if job.startswith("-") else job
        costs[name] = measure(f"cd {quoted(folder)} && {command}", repeats)
    print_costs(costs, SCAN)


def lists(root: Path) -> None:
    list_many(folder := prepared(root, "all qualities", GENOME))
    jobs = {
        "the planted sites": "--sites calls.vcf reads.bam",
        "200,000 alleles": "--sites many.vcf reads.bam",
        "200,000 alleles, `-t 2`": "--sites many.vcf -t 2 reads.bam",
        "finding candidates": "-q reads.bam",
        "`--site`, `--verdict`": "--site chr1:1000000 --verdict verdict.png reads.bam",
        "`bcftools mpileup -T`": "bcftools mpileup -Ou -f ref.fa -T calls.vcf reads.bam",
    }
    compare("200 Mbases at 30x", folder, jobs)


def inputs(root: Path) -> None:
    folder = prepared(root, "all qualities", GENOME)
    reads, halves = folder / "reads.bam", (folder / "a.bam", folder / "b.bam")
    if not (folder / "b.bam.bai").exists():
        run("samtools", "view", "-bs", 0.5, "-o", halves[0], "-U", halves[1], reads)
        run("samtools", "index", "-M", *halves)
    jobs = {
        "one file": "--sites calls.vcf reads.bam",
        "its halves as two files": "--sites calls.vcf a.bam b.bam",
    }
    compare("200 Mbases at 30x", folder, jobs)

    small = prepared(root, "small", SMALL)
    compare("3 Mbases", small, {"the planted sites": "--sites calls.vcf reads.bam"})
    for its in (small, folder):
        call = partial(
            miscall.syscall_classify, its / "reads.bam", its / "ref.fa", its / "calls.vcf"
        )
        seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))
        print(f"\nFrom Python, {its.name} takes {seconds:.2f} CPU s")


def plate(root: Path) -> None:
    folder = prepared(root, "plate", COHORTS["plate"])
    if not (wells := folder / "wells").exists():
        wells.mkdir()
        run("samtools", "split", "-f", f"{wells}/%#.bam", folder / "reads.bam")
        run("samtools", "index", "-M", *wells.iterdir())
    files = " ".join(f"wells/{number}.bam" for number in range(WELLS))
    compare(f"{WELLS} samples at 67x", folder, {"a file each": f"--sites calls.vcf {files}"}, 1)


def at_scale(root: Path) -> None:
    jobs = {
        "the planted sites": "--sites calls.vcf reads.bam",
        "finding candidates": "-q reads.bam",
    }
    for name, settings in SCALES.items():
        compare(name, prepared(root, name, settings), jobs, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parts = {"lists": lists, "inputs": inputs, "plate": plate, "scale": at_scale}
    parser.add_argument("part", nargs="?", choices=parts, default="lists")
    args = parser.parse_args()
    parts[args.part](args.folder)
