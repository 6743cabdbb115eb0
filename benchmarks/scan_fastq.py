"""errorpair-scan on FASTQ: its speed beside fastp, and its error rate beside the aligned reads'.

Usage: python -m benchmarks.scan_fastq speed FOLDER, which makes its reads in FOLDER, once; or
python -m benchmarks.scan_fastq accuracy BAM ..., for real reads. Both need samtools.
"""

import argparse
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pysam

import miscall
from benchmarks.scan import BINNED, GENOME, simulated
from benchmarks.timing import measure, print_costs, quoted

INFLATE = """python -c "
import sys; from isal import igzip
for path in sys.argv[1:]:
    with igzip.open(path) as file:
        while file.read(1 << 18): pass
" """


def to_fastq(bam: str, first: Path, second: Path) -> None:
    """Collating also shuffles the pairs, so that they compress no better than a run's own."""
    with TemporaryDirectory() as scratch:
        subprocess.run(
            f"samtools collate -u -O {bam} {quoted(scratch)}/part | samtools fastq -c 4 -n "
            f"-1 {quoted(first)} -2 {quoted(second)} -0 /dev/null -s /dev/null",
            shell=True,
            check=True,
            capture_output=True,
        )


def speed(folder: Path) -> None:
    for name, settings in (("all qualities", GENOME), ("binned qualities", BINNED)):
        first, second = (folder / f"{name.split()[0]}_R{read}.fq.gz" for read in (1, 2))
        if not second.exists():
            to_fastq(simulated(folder, name, settings)[1], first, second)
        files = f"{quoted(first)} {quoted(second)}"
        costs = {
            "inflating with ISA-L": measure(INFLATE + files),
            "`errorpair-scan`": measure(f"errorpair-scan {files}"),
            "`errorpair-scan -t 2`": measure(f"errorpair-scan -t 2 {files}"),
        }
        if shutil.which("fastp"):
            fastp = f"fastp -w 1 -i {quoted(first)} -I {quoted(second)} -j /dev/null -h /dev/null"
            costs["`fastp -w 1`"] = measure(fastp, 1)
        print(f"\n200 Mbases, {name}\n")
        print_costs(costs, "inflating with ISA-L")


def unclipped_pairs(bam: Path) -> Iterator[tuple[pysam.AlignedSegment, pysam.AlignedSegment]]:
    """Read 1 and read 2, where both pass the default read filter and neither is clipped."""
    waiting: dict[str | None, pysam.AlignedSegment] = {}
    with pysam.AlignmentFile(str(bam)) as reads:
        for read in reads:
            if read.flag & 0xF04 or read.mapping_quality < 20 or {*read.cigarstring} & {*"SH"}:
                continue
            if mate := waiting.pop(read.query_name, None):
                yield (read, mate) if read.is_read1 else (mate, read)
            else:
                waiting[read.query_name] = read


def aligned_counts(one: pysam.AlignedSegment, two: pysam.AlignedSegment) -> tuple[int, int]:
    """Pairs of base calls at one place of the reference, and those that disagree."""
    if one.reference_id != two.reference_id or one.is_reverse == two.is_reverse:
        return 0, 0
    first, second = (
        {at: bases[offset] for offset, at in read.get_aligned_pairs(matches_only=True)}
        for read, bases in ((one, one.query_sequence), (two, two.query_sequence))
    )
    both = [(first[at], second[at]) for at in first.keys() & second.keys()]
    differ = [a != b for a, b in both if "N" not in (a, b)]
    return len(differ), sum(differ)


def both_rates(bam: Path, folder: Path) -> tuple[int, float, float | None]:
    """The aligned pairs of base calls, their error rate, and the rate from the same FASTQ."""
    pairs = disagreements = 0
    with (folder / "reads.fq").open("w") as fastq:
        for mates in unclipped_pairs(bam):
            compared, differing = aligned_counts(*mates)
            pairs, disagreements = pairs + compared, disagreements + differing
            for read in mates:
                qualities = pysam.qualities_to_qualitystring(read.get_forward_qualities())
                fastq.write(f"@{read.query_name}\n{read.get_forward_sequence()}\n+\n{qualities}\n")
    if not pairs:
        return 0, 0, None
    summary = miscall.errorpair_scan(folder / "reads.fq").findings.summary
    return pairs, disagreements / (2 * pairs), summary["instrument_error_rate"]


def accuracy(bams: list[Path]) -> None:
    print("| Reads | Pairs of base calls | Aligned, per million | From FASTQ | Ratio |")
    print("|---|---|---|---|---|")
    for bam in bams:
        with TemporaryDirectory() as scratch:
            pairs, aligned, unaligned = both_rates(bam, Path(scratch))
        if pairs >= 100_000 and unaligned is not None:
            figures = f"{1e6 * aligned:,.0f} | {1e6 * unaligned:,.0f} | {unaligned / aligned:.2f}"
            print(f"| `{bam.parent.name}/{bam.stem}` | {pairs:,} | {figures} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "accuracy"))
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    speed(args.paths[0]) if args.part == "speed" else accuracy(args.paths)
