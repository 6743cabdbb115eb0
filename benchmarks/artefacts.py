"""What syscall-classify makes of callers' false alleles: python -m benchmarks.artefacts FOLDER

`genome` scores freebayes' and LoFreq's alleles on hg002-noisy against Genome in a Bottle.
`mixtures` checks --fdr on variants planted in deep real runs, beside LoFreq where it is on PATH.
"""

import argparse
import shutil
from pathlib import Path

import pysam

from benchmarks import DATA
from benchmarks.alleles import atoms, read_calls, within
from benchmarks.planting import Allele, write_vcf
from benchmarks.ranking import found_with, lofreq_ranking
from benchmarks.situations import build, named
from benchmarks.situations.files import Situation
from benchmarks.situations.scoring import (
    Outcome,
    Verdict,
    classify,
    judge,
    judge_as_written,
    print_head,
    print_row,
)

FDR = ("--fdr", 0.05)


class Genome:
    """A folder with one BAM, ref.fa, truth.vcf.gz and the regions.bed in which that truth holds."""

    def __init__(self, folder: Path) -> None:
        (self.reads,), self.reference = folder.glob("*.bam"), folder / "ref.fa"
        with pysam.FastaFile(str(self.reference)) as fasta:
            self.contigs = {name: fasta.fetch(name) for name in fasta.references}
        self.truth = set(atoms(read_calls(folder / "truth.vcf.gz"), self.reference))
        self.regions = folder / "regions.bed"

    def judge_normalised(self, calls: Path, scratch: Path, *options: object) -> dict:
        """The verdicts on a caller's alleles after they were made single and left-aligned."""
        alleles = atoms(read_calls(calls), self.reference)
        vcf = write_vcf(scratch / "normalised.vcf", self.contigs, alleles)
        return classify(self.reads, self.reference, vcf, *options)

    def outcomes(
        self, verdicts: dict[Allele, Verdict], contig: str | None = None
    ) -> dict[str, Outcome]:
        """By "true SNVs", "false SNVs", "true indels" and "false indels"."""
        found = {f"{t} {kind}": Outcome() for kind in ("SNVs", "indels") for t in ("true", "false")}
        scored = within(self.regions, verdicts)
        for allele, verdict in verdicts.items():
            if allele in scored and contig in (None, allele.contig):
                truth = "true" if allele in self.truth else "false"
                found[f"{truth} {'indels' if allele.is_indel else 'SNVs'}"].verdicts.append(verdict)
        return found


def report_genome(folder: Path, data: Path) -> None:
    genome = Genome(data / "artefacts/hg002-noisy")
    columns = "Real", "Undecided", "Filtered", "Filtered as", "Either filter, `--fdr 0.05`"
    print_head("Calls", "Where", "Alleles", *columns)
    for caller in ("freebayes", "LoFreq"):
        calls = genome.reads.with_name(f"{caller.lower()}.vcf.gz")
        plain = genome.judge_normalised(calls, folder)
        strict = genome.judge_normalised(calls, folder, *FDR)
        views = [(contig or "all", contig, plain, strict) for contig in (None, *genome.contigs)]
        as_written = judge_as_written(genome.reads, genome.reference, calls)
        views.insert(1, ("all, as written", None, as_written, {}))
        for where, contig, verdicts, with_fdr in views:
            for kind, outcome in genome.outcomes(verdicts, contig).items():
                if outcome:
                    other = genome.outcomes(with_fdr, contig)[kind]
                    counts = (outcome.count(name) for name in ("real", "undecided", "error"))
                    either = len(other) - other.passing() if other else ""
                    cells = len(outcome), *counts, outcome.listed_causes(), either
                    print_row(f"{caller}, {kind}", where, *cells)


def passing_at_fdr(situation: Situation) -> tuple[int, int]:
    """The true and the false alleles that have neither filter."""
    verdicts = judge(situation, *FDR)
    passing = [
        is_variant
        for allele, is_variant, _ in situation.truth()
        if allele in verdicts and Outcome([verdicts[allele]]).passing()
    ]
    return sum(passing), len(passing) - sum(passing)


def report_mixtures(folder: Path, data: Path) -> None:
    columns = "False and passing", "False share", "Recall", "LoFreq's recall at as many false"
    print_head("Run", "Planted", "False alleles listed", *columns)
    for name in named("mixture.*"):
        situation = build(name, folder, data)
        truth = [is_variant for _, is_variant, _ in situation.truth()]
        true, false = passing_at_fdr(situation)
        peer = ""
        if shutil.which("lofreq"):
            peer = f"{found_with(lofreq_ranking(situation), false) / sum(truth):.1%}"
        shares = f"{false / max(true + false, 1):.3f}", f"{true / sum(truth):.1%}"
        print_row(f"`{name}`", sum(truth), len(truth) - sum(truth), false, *shares, peer)


def main() -> None:
    parts = {"genome": report_genome, "mixtures": report_mixtures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the mixtures are built and kept")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: both)")
    args = parser.parse_intermixed_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for part in args.parts or parts:
        parts[part](args.folder, DATA)


if __name__ == "__main__":
    main()
