"""syscall-classify beside bcftools mpileup: python -m benchmarks.classify_speed FOLDER [scale]

The simulated inputs are made in FOLDER, once.
"""

import argparse
import shlex
from pathlib import Path

from benchmarks.scan import GENOME, SCALES, simulated
from benchmarks.timing import measure, print_costs, quoted

PEER = "`bcftools mpileup -T calls.vcf`"


def list_sites(folder: Path) -> None:
    """Write calls.vcf with the planted variants and errors, and few.vcf with ten of them."""
    lines = (folder / "true-variants.vcf").read_text().splitlines(keepends=True)
    header = [line for line in lines if line.startswith("#")]
    records = [line.split("\t") for line in lines[len(header) :]]
    for line in (folder / "true-errors.bed").read_text().splitlines()[1:]:
        contig, _, position, _, _, strand, _ = line.split("\t")
        ref, alt = "TG" if strand == "+" else "AC"
        records.append([contig, position, ".", ref, alt, *records[0][5:]])
    records.sort(key=lambda fields: (int(fields[0].removeprefix("chr")), int(fields[1])))
    for name, chosen in (("calls.vcf", records), ("few.vcf", records[:: len(records) // 10 + 1])):
        (folder / name).write_text("".join([*header, *map("\t".join, chosen)]))


def commands(folder: Path, with_peers: bool) -> dict[str, str]:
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
    if with_peers:
        chosen["`--sites calls.vcf --threads 2`"] = f"{ours} --sites {calls} --threads 2"
        chosen["`--train --sites calls.vcf`"] = f"{ours} --sites {calls} --train"
        chosen[PEER] = f"{peer} -T {calls}"
        chosen["`bcftools mpileup -R calls.vcf`"] = f"{peer} -R {calls}"
        chosen["`bcftools mpileup`, every position"] = peer
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", nargs="?", choices=("peers", "scale"), default="peers")
    args = parser.parse_args()
    with_peers = args.part == "peers"
    for name, settings in ({"all qualities": GENOME} if with_peers else SCALES).items():
        _, bam = simulated(args.folder, name, settings)
        folder = Path(*shlex.split(bam)).parent
        list_sites(folder)
        chosen = commands(folder, with_peers)
        costs = {key: measure(command, 3 if with_peers else 1) for key, command in chosen.items()}
        print(f"\n{name}\n")
        print_costs(costs, PEER if with_peers else "`samtools view -c`")


if __name__ == "__main__":
    main()
