"""Time and memory of qual-recalibrate, on simulated reads.

Usage: python -m benchmarks.recalibration_speed FOLDER peers|scale|threads|amplicon|samples.
The reads are made in FOLDER.
"""

import argparse
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.scan import BINNED, GENOME, SCALES, simulated
from benchmarks.timing import measure, print_costs, quoted
from miscall.simulate import ReadSettings

# All pairs lie at the same two positions, and 1 to 2% of their base calls are wrong.
AMPLICON = ReadSettings(
    genome_length=250,
    amplicon_length=250,
    read_length=150,
    depth=1_600_000 * 150 / 250,
    first_quality=24,
    last_quality=18,
)


def overstated(folder: Path, name: str, settings: ReadSettings) -> str:
    """The arguments for reads that need recalibration: honest ones would just be copied."""
    settings = replace(settings, overstatement=2, cycle_overstatement=4, context_overstatement=4)
    return "-r {} {}".format(*simulated(folder, f"{name}, overstated", settings))


def beside_samtools(folder: Path, scratch: Path) -> None:
    model, output = quoted(scratch / "model.json"), quoted(scratch / "out.bam")
    cases = {
        "all qualities": GENOME,
        "binned qualities": BINNED,
        "24 read groups": replace(GENOME, read_groups=24),
    }
    for name, settings in cases.items():
        tool = f"qual-recalibrate {overstated(folder, name, settings)}"
        measure(f"{tool} --save-model {model} -o {output}", 1)
        commands = {
            "`samtools view -b`": f"samtools view -b {output}",
            "apply": f"{tool} --model {model}",
            "learn and apply": tool,
        }
        print(f"\n200 Mbases, {name}\n")
        print_costs({key: measure(line, 2) for key, line in commands.items()}, "`samtools view -b`")
        measure(f"samtools view -b {output} -o {quoted(scratch / 'peer.bam')}", 1)
        ours, theirs = ((scratch / name).stat().st_size for name in ("out.bam", "peer.bam"))
        print(f"\nSize: {ours / theirs:.3f} times that of samtools")


def at_scale(folder: Path, scratch: Path) -> None:
    model = quoted(scratch / "model.json")
    reads = overstated(folder, "all qualities", GENOME)
    measure(f"qual-recalibrate {reads} --learn-only --save-model {model}", 1)
    print("| Input | Learn: CPU s | Peak MB | Apply: CPU s | Peak MB |\n|---|---|---|---|---|")
    for name, settings in SCALES.items():
        reference, bam = simulated(folder, name, settings)
        ways = f"-r {reference} --learn-only", f"--model {model}"
        costs = (measure(f"qual-recalibrate {bam} {way}", 1) for way in ways)
        print(f"| {name} |", *(f"{c.cpu:.0f} | {c.memory:.0f} |" for c in costs), flush=True)


def with_threads(folder: Path, scratch: Path) -> None:
    reference, bam = simulated(folder, "2 Gbases", SCALES["2 Gbases"])
    print("| Run | Wall s, one thread | Two | Speed-up | Peak MB |\n|---|---|---|---|---|")
    runs = {
        "learn on 2 Gbases": f"-r {reference} {bam} --learn-only",
        "learn and apply on 200 Mbases": overstated(folder, "all qualities", GENOME),
    }
    for name, arguments in runs.items():
        one, two = (measure(f"qual-recalibrate {arguments} -t {n}", 1) for n in (1, 2))
        figures = f"{one.wall:.1f} | {two.wall:.1f} | {one.wall / two.wall:.2f} | {two.memory:.0f}"
        print(f"| {name} | {figures} |", flush=True)


def on_one_amplicon(folder: Path, scratch: Path) -> None:
    cost = measure(
        "qual-recalibrate -r {} {} --learn-only".format(*simulated(folder, "amplicon", AMPLICON)), 1
    )
    print(f"1.6 million reads of one amplicon: {cost.cpu:.1f} CPU s, {cost.memory:.0f} MB")


def with_many_samples(folder: Path, scratch: Path) -> None:
    """Each sample covers the genome at 30×."""
    print("| Samples | Learn, save and apply: CPU s | Peak MB |\n|---|---|---|")
    for count, length in ((100, 80_000), (300, 8000), (1000, 2000)):
        settings = replace(GENOME, genome_length=length, depth=30 * count, read_groups=count)
        arguments = overstated(folder, f"{count} samples", replace(settings, error_sites=10))
        _, reference, bam = map(quoted, shlex.split(arguments))
        apart = quoted(scratch / "samples.bam")
        # A read group without SM is a sample of its own.
        measure(f"samtools reheader -c \"sed 's/\\tSM:[^\\t]*//'\" {bam} > {apart}", 1)
        measure(f"samtools index {apart}", 1)
        options = f"--compression-level 0 --save-model {quoted(scratch / 'model.json')}"
        cost = measure(f"qual-recalibrate -r {reference} {apart} {options}", 1)
        print(f"| {count:,} | {cost.cpu:.0f} | {cost.memory:.0f} |", flush=True)


def main() -> None:
    parts = {
        "peers": beside_samtools,
        "scale": at_scale,
        "threads": with_threads,
        "amplicon": on_one_amplicon,
        "samples": with_many_samples,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args.folder, Path(scratch))


if __name__ == "__main__":
    main()
