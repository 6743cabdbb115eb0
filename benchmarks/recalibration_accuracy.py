"""How honest qual-recalibrate's qualities are, beside BBTools', and what they do to calls.

python -m benchmarks.recalibration_accuracy real|other|calls ALIGNED_DATA_FOLDER
python -m benchmarks.recalibration_accuracy simulated
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pysam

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
_MISCALIBRATED = ReadSettings(
    variant_density=1 / 200, overstatement=2, cycle_overstatement=4, context_overstatement=4
)
SIMULATED = {
    "30×, no overlap": replace(_MISCALIBRATED, genome_length=200_000, insert_mean=400),
    "4×, overlap": replace(_MISCALIBRATED, genome_length=1_500_000, depth=4),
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
    return [score(aligned_calls(result, reference), variants) for result in results]


def score_simulation(settings: ReadSettings, folder: Path) -> list[Score]:
    """Before and after, on another sample than the one learned from, without its true variants."""
    first = simulate_reads(settings, folder / "first")
    second = simulate_reads(replace(settings, sample_seed=2), folder / "second")
    results = second.bam, ours(first.reference, first.bam, second.bam)
    return [score(aligned_calls(bam, first.reference), second.variants.position) for bam in results]


def count_calls(bam: Path, data: Path) -> tuple[int, int]:
    """True and false alleles that bcftools calls inside the confident regions."""
    reference = quoted(data / "ref.fa")
    tidy = f"bcftools norm -m - -f {reference} | bcftools view -H -T {quoted(data / 'regions.bed')}"

    def alleles(command: str) -> set[tuple[str, ...]]:
        lines = subprocess.run(
            f"{command} | {tidy}", shell=True, check=True, capture_output=True, text=True
        ).stdout.splitlines()
        return {(fields[1], *fields[3:5]) for fields in map(str.split, lines)}

    truth = alleles(f"bcftools view {quoted(data / 'truth.vcf.gz')}")
    called = alleles(f"bcftools mpileup -f {reference} {quoted(bam)} | bcftools call -mv")
    return len(called & truth), len(called - truth)


def calls_before_and_after(data: Path, folder: Path) -> list[tuple[int, int]]:
    original, result = data / "NA12878.bam", folder / "recalibrated.bam"
    _run(f"qual-recalibrate -r {quoted(data / 'ref.fa')} {quoted(original)} -o {quoted(result)}")
    return [count_calls(bam, data) for bam in (original, result)]


def _run(command: str) -> None:
    measure(command, repeats=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("real", "other", "simulated", "calls"))
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data/aligned"))
    parser.add_argument("--bbtools", type=Path, default=Path("/usr/share/bbmap"))
    args = parser.parse_args()
    pysam.set_verbosity(0)
    names, columns, row = {
        "real": (REAL, "BBTools | ", lambda n, f: score_halves(args.data / n, f, args.bbtools)),
        "other": (OTHER, "BBTools | ", lambda n, f: score_halves(args.data / n, f, args.bbtools)),
        "simulated": (SIMULATED, "", lambda n, f: score_simulation(SIMULATED[n], f)),
        "calls": (
            ("na12878-50x", "na12878-7x"),
            "",
            lambda n, f: [
                f"{t} true, {x} false" for t, x in calls_before_and_after(args.data / n, f)
            ],
        ),
    }[args.part]
    header = f"| Data | As sequenced | {columns}qual-recalibrate |"
    print(header, "|---" * (header.count("|") - 1) + "|", sep="\n")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            print("", name, *row(name, Path(folder)), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
