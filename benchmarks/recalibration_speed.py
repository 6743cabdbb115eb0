"""Time and memory of qual-recalibrate on simulated reads.

python -m benchmarks.recalibration_speed speed|scale
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import measure, print_costs, quoted
from miscall.simulate import ReadSettings, simulate_reads

RUN = ReadSettings(
    genome_length=6_700_000,
    read_length=150,
    insert_mean=300,
    insert_sd=60,
    overstatement=2,
    cycle_overstatement=4,
    context_overstatement=4,
)
SPEED = {"40 quality values": RUN, "4 quality values": replace(RUN, quality_bins=(2, 12, 23, 37))}
_SHORT_INSERTS = replace(RUN, insert_mean=170, insert_sd=10)
SCALE = {
    "200 Mbases": RUN,
    "2 Gbases": replace(RUN, genome_length=67_000_000),
    "depth 100,000 on 1 kb": replace(RUN, genome_length=1000, depth=100_000),
    "700,000 contigs at 1.5×": replace(
        _SHORT_INSERTS, genome_length=140_000_000, contigs=700_000, depth=1.5
    ),
    "one contig of 250 Mbases at 1×": replace(_SHORT_INSERTS, genome_length=250_000_000, depth=1),
    "1,000 read groups": replace(RUN, read_groups=1000),
}


def compare_with_samtools(settings: ReadSettings, folder: Path, repeats: int) -> None:
    run = simulate_reads(settings, folder)
    bam, model, output, fastq = map(quoted, (run.bam, *(folder / n for n in ("m", "out", "fq"))))
    learn = f"qual-recalibrate -r {quoted(run.reference)} {bam}"
    measure(f"{learn} --save-model {model} -o {output} && samtools fastq {bam} > {fastq}", 1)
    commands = {
        "samtools view -b": f"samtools view -b {output}",
        "apply": f"qual-recalibrate --model {model} {bam}",
        "learn and apply": learn,
        "learn only": f"{learn} --learn-only",
        "apply to plain FASTQ": f"qual-recalibrate --model {model} {fastq}",
    }
    costs = {name: measure(command, repeats) for name, command in commands.items()}
    print_costs(costs, "samtools view -b")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "scale"))
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    cases = SPEED if args.part == "speed" else SCALE
    for name in (name for name in cases if args.only in name):
        with tempfile.TemporaryDirectory() as folder:
            if args.part == "speed":
                print(f"\n{name}\n")
                compare_with_samtools(cases[name], Path(folder), args.repeats)
                continue
            run = simulate_reads(cases[name], folder)
            command = f"qual-recalibrate -r {quoted(run.reference)} {quoted(run.bam)}"
            cost = measure(command, args.repeats)
            print(f"| {name} | {cost.cpu:.0f} | {cost.memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
