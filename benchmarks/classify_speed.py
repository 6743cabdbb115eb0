"""syscall-classify beside bcftools mpileup: python -m benchmarks.classify_speed FOLDER [CASE ...]

The simulated inputs are made in FOLDER, once.
"""

import argparse
from pathlib import Path

from benchmarks.timing import measure, print_costs, quoted
from miscall.simulate import ReadSettings, simulate_reads

_GENOME = {"read_length": 150, "insert_mean": 350, "insert_sd": 60}
CASES = {
    "benchmark": ReadSettings(genome_length=6_700_000, error_sites=1000, **_GENOME),
    "tenfold": ReadSettings(genome_length=67_000_000, error_sites=10_000, **_GENOME),
    "deep": ReadSettings(genome_length=1000, depth=100_000, variant_density=0.05, error_sites=5),
    "contigs": ReadSettings(genome_length=140_000_000, contigs=700_000, depth=1),
    "chromosome": ReadSettings(genome_length=250_000_000, depth=0.5, **_GENOME),
}


def prepare(folder: Path, settings: ReadSettings) -> None:
    """Write the reads, calls.vcf with the planted variants and errors, and few.vcf with ten."""
    if (folder / "few.vcf").exists():
        return
    run = simulate_reads(settings, folder)
    lines = run.variants_vcf.read_text().splitlines(keepends=True)
    header = [line for line in lines if line.startswith("#")]
    records = [line.split("\t") for line in lines[len(header) :]]
    for line in run.errors_bed.read_text().splitlines()[1:]:
        contig, _, position, _, _, strand, _ = line.split("\t")
        ref, alt = "TG" if strand == "+" else "AC"
        records.append([contig, position, ".", ref, alt, *records[0][5:]])
    records.sort(key=lambda fields: (int(fields[0].removeprefix("chr")), int(fields[1])))
    for name, chosen in (("calls.vcf", records), ("few.vcf", records[:: len(records) // 10 + 1])):
        (folder / name).write_text("".join([*header, *map("\t".join, chosen)]))


def commands(folder: Path, with_all_peers: bool) -> dict[str, str]:
    ref, bam, calls, few = (
        quoted(folder / name) for name in ("ref.fa", "reads.bam", "calls.vcf", "few.vcf")
    )
    ours, peer = f"syscall-classify -q -r {ref} {bam}", f"bcftools mpileup -Ou -f {ref} {bam}"
    chosen = {
        "`--sites calls.vcf`": f"{ours} --sites {calls}",
        "`--sites few.vcf`": f"{ours} --sites {few}",
        "finding candidates": ours,
        "`samtools view -c`": f"samtools view -c {bam}",
    }
    if with_all_peers:
        chosen["`--sites calls.vcf --threads 2`"] = f"{ours} --sites {calls} --threads 2"
        chosen["`--train --sites calls.vcf`"] = f"{ours} --sites {calls} --train"
        chosen["`bcftools mpileup -T calls.vcf`"] = f"{peer} -T {calls}"
        chosen["`bcftools mpileup -R calls.vcf`"] = f"{peer} -R {calls}"
        chosen["`bcftools mpileup`, every position"] = peer
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)} (default: benchmark)")
    args = parser.parse_args()
    for case in args.cases or ["benchmark"]:
        prepare(args.folder / case, CASES[case])
        is_main = case == "benchmark"
        chosen = commands(args.folder / case, is_main)
        costs = {name: measure(command, 3 if is_main else 1) for name, command in chosen.items()}
        print(f"\n{case}")
        print_costs(costs, "`bcftools mpileup -T calls.vcf`" if is_main else "`samtools view -c`")


if __name__ == "__main__":
    main()
