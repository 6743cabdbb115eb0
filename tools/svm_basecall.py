"""svm-basecall: call bases, with honest qualities, from raw or corrected intensities."""

import argparse
from collections.abc import Sequence

from miscall.cli import (
    Findings,
    InputPath,
    Job,
    OutputPath,
    add_output,
    add_reference,
    arrange_help,
    bounded,
    new_parser,
    run_tool,
)
from miscall.cli.intensities import add_intensity_input


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "svm-basecall",
        """
        Call bases from Illumina intensities, raw or corrected. The caller trains on the first
        tiles, or comes from a saved model. A reference only labels training data: a call never
        copies it.
        """,
        """
        intensity-correct s_1_0001_int.txt | svm-basecall -r phix.fa > reads.fastq
        svm-basecall run/ --lanes 4 -r phix.fa --save-model m.json -o control.fastq.gz
        svm-basecall run/ --lanes 5 --model m.json -o r1.fastq.gz --output2 r2.fastq.gz
        svm-basecall --method mixture --iupac --trim log s_1_0001_int.txt > tags.fastq
        """,
    )
    add_intensity_input(parser)
    add_reference(parser, required=False, meaning="the genome of the sample or of a spike-in")
    add_output(parser, "the reads; mates are interleaved")
    _add_outputs(parser.add_argument_group("outputs"))
    _add_training(parser.add_argument_group("training"))
    _add_methods(parser)
    arrange_help(
        parser,
        main="-r -o --output2 --model --save-model --lanes --report -t",
        papers="--method --degree --full-em --iupac --rank --trim",
    )
    return parser


def _add_outputs(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--format",
        choices=["fastq", "fastq.gz", "bam"],
        help="Sanger FASTQ or unaligned BAM (default: from the suffix, else fastq)",
    )
    for flag, meaning in (
        ("--output2", "the second mates, as FASTQ"),
        ("--index-output", "the index reads, if any, as FASTQ; two are interleaved"),
        ("--placed-bam", "the reads that have a place on the reference, as sorted BAM"),
        ("--save-model", "the trained model, as JSON"),
    ):
        group.add_argument(flag, type=OutputPath, metavar="FILE", help=meaning)


def _add_training(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--method",
        choices=["auto", "svm", "mixture"],
        help="auto is the most accurate, svm is Ibis, mixture is Rolexa (default: auto)",
    )
    group.add_argument("--model", type=InputPath, metavar="FILE", help="use a saved model")
    group.add_argument(
        "--calls",
        type=InputPath,
        action="append",
        default=[],
        metavar="FILE",
        help="label with these calls, not our first pass: _seq.txt, _qseq.txt, _prb.txt, BCL, "
        "FASTQ, a run folder or its archive, or aligned BAM; can be repeated",
    )
    for flag, lowest, highest, default, meaning in (
        ("--max-mismatches", 0, 100, 5, "mismatches in a mapped read"),
        ("--train-clusters", 100, 1_000_000, 60_000, "clusters to train and test on"),
        ("--train-tiles", 1, 500, 10, "tiles to take them from, at most"),
    ):
        group.add_argument(
            flag,
            type=bounded(int, lowest, highest),
            default=default,
            metavar="N",
            help=f"{meaning} (default: {default})",
        )


def _add_methods(group: argparse.ArgumentParser) -> None:
    group.add_argument(
        "--degree", type=int, choices=[1, 2, 3], help="svm: polynomial degree (default: 1)"
    )
    for flag, meaning in (
        ("--full-em", "run EM until it converges, not for one M and one E step"),
        ("--iupac", "write an ambiguity code where the entropy is high"),
        ("--rank", "sort each tile's reads from least to most entropy"),
    ):
        group.add_argument(flag, action="store_true", help=f"mixture: {meaning}")
    group.add_argument(
        "--trim",
        choices=["2", "4", "6", "8", "log", "exp"],
        help="mixture: keep the longest sub-tag under this entropy cut-off IT(n)",
    )


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.basecall.workflow import svm_basecall

    options = {**job.options, "label": args.label}
    return svm_basecall(**options, arguments=job.arguments, outputs=job.outputs).findings


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
