"""errorpair-scan and motif-logo beside samtools, bcftools and Picard, on simulated reads.

Usage: python -m benchmarks.scan FOLDER [peers|inputs|scale].
The reads are made in FOLDER, once.
"""

import argparse
import shlex
import shutil
import subprocess
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import miscall
from benchmarks.timing import measure, print_costs, quoted
from miscall.simulate import ReadSettings, simulate_reads

# 200 Mbases at 30x, with inserts such that about a quarter of the bases are in overlaps.
GENOME = ReadSettings(
    genome_length=6_700_000, read_length=150, insert_mean=280, insert_sd=70, error_sites=1000
)
BINNED = replace(GENOME, quality_bins=(2, 12, 23, 37))
COHORTS = {  # of 100 samples, with as many bases in all
    "plate": replace(BINNED, genome_length=30_000, depth=6700, error_sites=10, read_groups=100),
    "low-pass": replace(BINNED, read_groups=100),
}
SMALL = replace(BINNED, genome_length=30_000, depth=100, error_sites=10)
SCALES = {
    "2 Gbases": replace(GENOME, genome_length=67_000_000, error_sites=10_000),
    "depth 100,000": replace(GENOME, genome_length=2000, depth=100_000, error_sites=10),
    "700,000 contigs": replace(
        GENOME, genome_length=210_000_000, contigs=700_000, depth=1, insert_mean=200, insert_sd=20
    ),
    "one contig of 250 Mbases": replace(GENOME, genome_length=250_000_000, depth=1),
}


def simulated(folder: Path, name: str, settings: ReadSettings) -> tuple[str, str]:
    """The reference and the BAM, quoted for the shell."""
    folder = folder / "".join(filter(str.isalnum, name))
    if not (folder / "reads.bam.bai").exists():
        simulate_reads(settings, folder)
    return quoted(folder / "ref.fa"), quoted(folder / "reads.bam")


def beside_peers(folder: Path) -> None:
    for name, settings in (("all qualities", GENOME), ("binned qualities", BINNED)):
        ref, bam = simulated(folder, name, settings)
        scan = f"errorpair-scan -r {ref} {bam}"
        costs = {
            "`samtools view -c`": measure(f"samtools view -c {bam}"),
            "`errorpair-scan`": measure(scan),
            "`errorpair-scan -t 2`": measure(f"{scan} -t 2"),
            "`errorpair-scan --save-counts`": measure(f"{scan} --save-counts /dev/null"),
            "`samtools stats`": measure(f"samtools stats {bam}"),
            "`bcftools mpileup`": measure(f"bcftools mpileup -Ou -f {ref} {bam}", 1),
        }
        if shutil.which("PicardCommandLine"):
            costs["Picard `CollectSamErrorMetrics`"] = measure(_picard(folder, ref, bam), 1)
        print(f"\n200 Mbases, {name}\n")
        print_costs(costs, "`samtools stats`")
    print(f"\n--help takes {measure('errorpair-scan --help', 9).wall:.2f} s")


def _picard(folder: Path, ref: str, bam: str) -> str:
    """Picard needs a dictionary, and an indexed VCF of known variants."""
    known = quoted(folder / "known.vcf.gz")
    subprocess.run(
        f'samtools dict {ref} > "$(dirname {ref})"/ref.dict && '
        f'bcftools view -Oz -o {known} "$(dirname {ref})"/true-variants.vcf && '
        f"bcftools index -f -t {known}",
        shell=True,
        check=True,
    )
    return (
        f"PicardCommandLine CollectSamErrorMetrics -I {bam} -R {ref} -V {known} "
        f"-O {quoted(folder / 'picard')} --ERROR_METRICS null --ERROR_METRICS OVERLAPPING_ERROR"
    )


def other_inputs(folder: Path) -> None:
    ref, bam = simulated(folder, "binned qualities", BINNED)
    cram, sites = (bam.replace("reads.bam", name) for name in ("reads.cram", "true-variants.vcf"))
    measure(f"samtools view -C -T {ref} -o {cram} {bam} && samtools index {cram}", 1)
    costs = {
        "`samtools view -u`": measure(f"samtools view -u -T {ref} {cram}"),
        "`errorpair-scan`": measure(f"errorpair-scan -r {ref} {cram}"),
        "`syscall-classify`": measure(f"syscall-classify -r {ref} --sites {sites} {cram}"),
        "`samtools stats`": measure(f"samtools stats --reference {ref} {cram}"),
    }
    print("\nCRAM\n")
    print_costs(costs, "`samtools stats`")
    for name, settings in COHORTS.items():
        scan = "errorpair-scan -r {} {}".format(*simulated(folder, name, settings))
        print(f"\n{name}\n")
        costs = {"pooled": measure(scan), "split": measure(f"{scan} --split-by read-group")}
        print_costs(costs, "pooled")
    for name, settings in (("small", SMALL), ("binned qualities", BINNED)):
        ref, bam = simulated(folder, name, settings)
        call = partial(miscall.errorpair_scan, *shlex.split(f"{bam} {ref}"))
        seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))
        command = measure(f"errorpair-scan -r {ref} {bam}").cpu
        print(f"\n{name}: {command:.2f} CPU s as a command, {seconds:.3f} from Python")


def at_scale(folder: Path) -> None:
    for name, settings in SCALES.items():
        ref, bam = simulated(folder, name, settings)
        sites = quoted(Path(shlex.split(bam)[0]).with_name("true-errors.bed"))
        costs = {
            "`samtools stats`": measure(f"samtools stats {bam}", 1),
            "`errorpair-scan`": measure(f"errorpair-scan -r {ref} {bam}", 2),
            "`errorpair-scan -t 2`": measure(f"errorpair-scan -t 2 -r {ref} {bam}", 2),
            "`motif-logo`": measure(f"motif-logo -r {ref} {sites}", 1),
        }
        print(f"\n{name}\n")
        print_costs(costs, "`samtools stats`")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parts = {"peers": beside_peers, "inputs": other_inputs, "scale": at_scale}
    parser.add_argument("part", nargs="?", choices=parts, default="peers")
    args = parser.parse_args()
    parts[args.part](args.folder)
