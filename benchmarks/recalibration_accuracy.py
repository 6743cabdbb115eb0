"""How honest qual-recalibrate's qualities are, beside BBTools'.

python -m benchmarks.recalibration_accuracy real|other|fastq
python -m benchmarks.recalibration_accuracy simulated
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pysam

from benchmarks import DATA
from benchmarks.planting import write_bam
from benchmarks.recalibration_scores import (
    Score,
    aligned_calls,
    score,
    split_in_halves,
    variant_sites,
)
from benchmarks.timing import measure, quoted
from miscall.simulate import ReadSettings, simulate_reads

REAL = (
    "mito-ga2/reads.bam",
    "sars2-miseq/SRR13687078.bam",
    "sars2-nextseq/sample2.bam",
    "sars2-novaseq/reads.bam",
    "na12878-50x/NA12878.bam",
)
OTHER = (
    "ebola-hiseq/G5012.bam",
    "hiv-miseq/reads.bam",
    "mito-1000g/HG03706.bam",
    "mito-hiseqx/NA12878.bam",
    "mito-single-end/reads.bam",
    "rnaseq-hcc1395/reads.bam",
    "sars2-iseq/reads.bam",
    "sars2-miseq-quiet/MN908947.bam",
    "sars2-nextseq/sample1.bam",
)
PAIRED = [name for name in REAL + OTHER if "single" not in name]
_MISCALIBRATED = ReadSettings(
    variant_density=1 / 200, overstatement=2, cycle_overstatement=4, context_overstatement=4
)
SIMULATED = {
    "30×, no overlap": replace(_MISCALIBRATED, genome_length=200_000, insert_mean=400),
    "4×, overlap": replace(_MISCALIBRATED, genome_length=1_500_000, depth=4),
    "30×, honest, 2% of the sites at 5%": ReadSettings(
        genome_length=200_000, minor_density=0.02, first_quality=33, last_quality=33
    ),
}


def ours(reference: Path, first: Path, second: Path) -> Path:
    """Learn from the first file, and recalibrate the second."""
    model, result = first.with_name("model.json"), first.with_name("ours.bam")
    _run(
        f"qual-recalibrate -r {quoted(reference)} {quoted(first)} --learn-only --save-model - "
        f"> {quoted(model)} && "
        f"qual-recalibrate --model {quoted(model)} {quoted(second)} -o {quoted(result)}"
    )
    return result


def bbtools(reference: Path, first: Path, second: Path, home: Path) -> Path:
    steps = (
        f"cd {quoted(first.parent)}",
        f"samtools calmd {quoted(first)} {quoted(reference)} > first.sam",
        f"samtools calmd {quoted(second)} {quoted(reference)} > second.sam",
        f"{quoted(home)}/calctruequality.sh -Xmx2g in=first.sam ref={quoted(reference)} callvars",
        f"{quoted(home)}/bbduk.sh -Xmx2g in=second.sam out=bbtools.sam recalibrate ordered",
    )
    _run(" && ".join(steps))
    return first.with_name("bbtools.sam")


def score_halves(bam: Path, folder: Path, bbtools_home: Path | None = None) -> list[Score]:
    """The second half as sequenced, after BBTools if it is given, and after qual-recalibrate."""
    reference = bam.resolve().with_name("ref.fa")
    first, second = split_in_halves(bam, folder)
    variants = variant_sites(aligned_calls(bam, reference))
    peer = [bbtools(reference, first, second, bbtools_home)] if bbtools_home else []
    results = second, *peer, ours(reference, first, second)
    usable = aligned_calls(second, reference).quality > 2
    return [score(aligned_calls(result, reference), variants, usable) for result in results]


def score_simulation(settings: ReadSettings, folder: Path) -> list[Score]:
    """Before and after, on another sample than the one learned from, without its true variants."""
    first = simulate_reads(settings, folder / "first")
    second = simulate_reads(replace(settings, sample_seed=2), folder / "second")
    results = second.bam, ours(first.reference, first.bam, second.bam)
    return [score(aligned_calls(bam, first.reference), second.variants.position) for bam in results]


def score_from_fastq(bam: Path, folder: Path) -> list[Score]:
    """All pairs as sequenced, and after learning from their FASTQ alone."""
    reference = bam.resolve().with_name("ref.fa")
    with pysam.AlignmentFile(str(bam)) as file:
        header, reads = file.header, [read for read in file if not read.flag & 0x900]
    mates = defaultdict(dict)
    for read in reads:
        mates[read.query_name][read.is_read2] = read
    pairs = [(pair[False], pair[True]) for pair in mates.values() if len(pair) == 2]
    old, new = ([folder / f"{name}{mate}.fastq" for mate in (1, 2)] for name in ("old", "new"))
    for mate, path in enumerate(old):
        path.write_text("".join(_fastq_record(pair[mate]) for pair in pairs))
    _run("qual-recalibrate {} {} -o {} --output2 {}".format(*map(quoted, (*old, *new))))

    reads = [read for pair in pairs for read in pair]
    before = aligned_calls(write_bam(folder / "old.bam", header, reads), reference)
    for mate, path in enumerate(new):
        for read, record in zip(reads[mate::2], pysam.FastxFile(str(path)), strict=True):
            read.query_qualities = record.get_quality_array()[:: -1 if read.is_reverse else 1]
    after = aligned_calls(write_bam(folder / "new.bam", header, reads), reference)
    variants = variant_sites(before)
    return [score(calls, variants, before.quality > 2) for calls in (before, after)]


def _fastq_record(read: pysam.AlignedSegment) -> str:
    qualities = pysam.qualities_to_qualitystring(read.get_forward_qualities())
    return f"@{read.query_name}\n{read.get_forward_sequence()}\n+\n{qualities}\n"


def _run(command: str) -> None:
    measure(command, repeats=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("real", "other", "simulated", "fastq"))
    parser.add_argument("--bbtools", type=Path, default=Path("/usr/share/bbmap"))
    args = parser.parse_args()
    pysam.set_verbosity(0)
    aligned = DATA / "aligned"
    names, columns, row = {
        "real": (REAL, "BBTools | ", lambda n, f: score_halves(aligned / n, f, args.bbtools)),
        "other": (OTHER, "BBTools | ", lambda n, f: score_halves(aligned / n, f, args.bbtools)),
        "simulated": (SIMULATED, "", lambda n, f: score_simulation(SIMULATED[n], f)),
        "fastq": (PAIRED, "", lambda n, f: score_from_fastq(aligned / n, f)),
    }[args.part]
    header = f"| Data | As sequenced | {columns}qual-recalibrate |"
    print(header, "|---" * (header.count("|") - 1) + "|", sep="\n")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            print("", name, *row(name, Path(folder)), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
