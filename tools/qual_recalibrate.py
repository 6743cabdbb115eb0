"""qual-recalibrate: honest base qualities from the reads and the reference alone."""

import argparse
import os
from collections.abc import Sequence

from miscall import cli
from miscall.cli import Findings, InputPath, Job, OutputPath
from miscall.errors import UsageError, refuse
from miscall.formats.quality_scales import HIGHEST, SCALES

DESCRIPTION = """
Make base qualities agree with the errors that a run really made. It learns from aligned reads
and their reference, tells errors from true variants by itself, and lowers the base calls at the
run's error sites. Paired FASTQ needs no reference: there it learns from mates that overlap.
A saved model applies to SAM, BAM, CRAM, unaligned BAM and FASTQ. Only qualities change.
"""
EXAMPLES = """
qual-recalibrate -r ref.fa in.bam -o out.bam --report report.html
qual-recalibrate -r phix.fa --control --learn-only --save-model m.json phix.bam
qual-recalibrate R1.fq.gz R2.fq.gz -o new1.fq.gz --output2 new2.fq.gz
qual-recalibrate --model m.json in.fastq -o out.fastq
qual-recalibrate --restore out.bam -o in.bam
"""

_LEARNING = ("save_model", "learn_only", "known_sites", "control", "control_contig", "primers")
_APPLYING = ("sites", "bins", "discard_old_qualities")


class _LearnOnly(argparse.Action):
    """Also frees standard output, so that the model or the summary can go there."""

    def __call__(
        self,
        parser: object,
        namespace: argparse.Namespace,
        values: object,
        option_string: object = None,
    ) -> None:
        namespace.learn_only = True
        if namespace.output == "-":
            namespace.output = OutputPath(os.devnull)


def build_parser() -> argparse.ArgumentParser:
    parser = cli.new_parser("qual-recalibrate", DESCRIPTION, EXAMPLES)
    parser.usage = "%(prog)s [options] [INPUT [INPUT2]]"
    add = parser.add_argument
    add("input", nargs="?", default="-", type=InputPath, metavar="INPUT", help="the reads")
    add("input2", nargs="?", type=InputPath, metavar="INPUT2", help="their mates, for FASTQ")
    cli.add_reference(parser, required=False, meaning="the reference: for learning, and for CRAM")
    cli.add_output(parser, "the reads with their new qualities")
    add(
        "-O",
        "--output-format",
        type=str.lower,
        choices=("bam", "sam", "cram", "fastq", "fastq.gz"),
        help="(default: by the suffix, else bam for alignments and fastq for FASTQ)",
    )
    add("--write-index", action="store_true", help="index the BAM or CRAM of -o")
    add(
        "--compression-level",
        type=cli.bounded(int, 0, 9),
        metavar="N",
        help="of BAM, CRAM and fastq.gz, from 0 for a pipe to 9 (default: the quickest that "
        "gives about the size that samtools does)",
    )
    add(
        "--quality-scale",
        type=str.lower,
        choices=SCALES,
        default="phred33",
        help="how the input writes qualities; the output is phred33 (default: phred33)",
    )
    add = (
        parser.add_argument_group("instead of learning").add_mutually_exclusive_group().add_argument
    )
    add("--model", type=InputPath, metavar="FILE", help="apply a saved model")
    add("--no-model", action="store_true", help="only apply --quality-scale, --sites and --bins")
    add("--restore", action="store_true", help="put the qualities from before recalibration back")
    _add_learning(parser)
    _add_applying(parser)
    _add_fastq(parser)
    cli.arrange_help(parser, main="-r -o --output2 --write-index --report --model --save-model -t")
    return parser


def _add_learning(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("learning").add_argument
    add("--save-model", type=OutputPath, metavar="FILE", help="keep the model, as JSON")
    add("--learn-only", action=_LearnOnly, nargs=0, help="write no reads")
    add(
        "--known-sites",
        type=InputPath,
        action="append",
        metavar="FILE",
        help="VCF or BED of true variants, for shallow data; may be repeated",
    )
    add("--control", action="store_true", help="every mismatch is an error, as in PhiX")
    add(
        "--control-contig",
        action="append",
        metavar="NAME",
        help="learn only from this contig, a spiked-in control; may be repeated",
    )
    cli.add_read_filter(parser)


def _add_applying(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("applying").add_argument
    add(
        "--sites",
        type=InputPath,
        metavar="BED",
        help="errorpair-scan's sites or panel: lower the erring strand to the measured rate",
    )
    add(
        "--bins",
        type=_bins,
        metavar="N|Q,Q,...",
        help="write only the N most telling qualities, or only those listed",
    )
    add(
        "--discard-old-qualities",
        action="store_true",
        help="write no OQ tag: a smaller file that can't be restored",
    )


def _add_fastq(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("FASTQ")
    group.add_argument("--output2", type=OutputPath, metavar="FILE", help="the output for INPUT2")
    group.add_argument(
        "--read-group",
        metavar="ID",
        help="use this read group of the model (default: what all its groups share)",
    )
    group.add_argument(
        "--library-error-rate",
        type=cli.bounded(float, 0, 0.1),
        metavar="RATE",
        help="errors for each base that both mates share, which learning from FASTQ can't see "
        "(default: 0.0002)",
    )
    group.add_argument(
        "--force",
        action="store_true",
        help="apply --model even if the reads look as if it had been applied already",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--interleaved", action="store_true", help="mates alternate in INPUT")
    add(
        "--read-number",
        type=int,
        choices=(1, 2),
        help="which mates INPUT holds (default: by each title, else 1)",
    )


def _bins(text: str) -> list[int]:
    numbers = text.replace(",", " ").split() or [text]
    return list(map(cli.bounded(int, 2 if len(numbers) == 1 else 0, HIGHEST), numbers))


def run(args: argparse.Namespace, job: Job) -> Findings:
    def refuse_any(names: Sequence[str], reason: str) -> None:
        refuse({name: getattr(args, name) for name in names}, reason)

    if args.model or args.no_model or args.restore:
        refuse_any(_LEARNING, "is only for learning")
    if args.restore or args.learn_only:
        refuse_any(_APPLYING, f"doesn't go with {'--restore' if args.restore else '--learn-only'}")
    if args.learn_only and args.output != os.devnull:
        raise UsageError("--learn-only writes no reads, so it takes no -o")
    if args.input2:
        refuse_any(("interleaved", "read_number"), "is only for a single input")
    from miscall.recalibrate.workflow import qual_recalibrate

    options = dict(job.options)
    if options.pop("learn_only"):
        options["output"] = None
    return qual_recalibrate(**options, arguments=job.arguments, outputs=job.outputs).findings


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run_tool(build_parser(), run, argv)
