"""qual-recalibrate: honest base qualities from the reads and the reference alone."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from miscall import cli
from miscall.cli import Findings, InputPath, Job, OutputPath
from miscall.errors import UsageError
from miscall.formats.quality_scales import HIGHEST, SCALES
from miscall.report.findings import sample_from_path

if TYPE_CHECKING:
    from miscall.alignments import AlignmentReader
    from miscall.formats.reference import Reference
    from miscall.formats.streams import Source
    from miscall.recalibrate import Model, Recalibrator

DESCRIPTION = """
Make base qualities agree with the errors that a run really made. It learns from aligned reads
and their reference, and tells errors from true variants by itself. A saved model applies to
SAM, BAM, CRAM, unaligned BAM and FASTQ. Only qualities change.
"""
EXAMPLES = """
qual-recalibrate -r ref.fa in.bam -o out.bam --report report.html
qual-recalibrate -r phix.fa --control --learn-only --save-model m.json phix.bam
qual-recalibrate --model m.json R1.fq.gz R2.fq.gz -o new1.fq.gz --output2 new2.fq.gz
qual-recalibrate --restore out.bam -o in.bam
"""

_ALIGNMENT_FORMATS = ("bam", "sam", "cram")
_FASTQ_FORMATS = ("fastq", "fastq.gz")
_SUFFIXES = {
    **{f".{name}": name for name in _ALIGNMENT_FORMATS},
    **dict.fromkeys((".fastq", ".fq"), "fastq"),
    **dict.fromkeys((".gz", ".bgz"), "fastq.gz"),
}
_LEARNING = ("save_model", "learn_only", "known_sites", "control", "control_contig")
_APPLYING = ("sites", "bins", "discard_old_qualities")
_FASTQ_ONLY = ("input2", "output2", "interleaved", "read_number", "read_group")
_ALIGNMENTS_ONLY = ("restore", "sites")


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
        choices=_ALIGNMENT_FORMATS + _FASTQ_FORMATS,
        help="(default: by the suffix, else bam for alignments and fastq for FASTQ)",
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
    learning = not (args.model or args.no_model or args.restore)
    _check(args, learning)
    from miscall.alignments import AlignmentReader
    from miscall.formats.reference import open_reference
    from miscall.formats.streams import open_input
    from miscall.recalibrate import Model, load_model

    model = None if learning else load_model(args.model) if args.model else Model({})
    with ExitStack() as stack:
        twice = learning and not args.learn_only
        source = stack.enter_context(open_input(args.input, rewindable=twice))
        file_format = cli.output_format(args.output, args.output_format, _SUFFIXES, "")
        # A failed aligner leaves nothing at all, which is no valid BAM.
        is_empty_fastq = source.kind == "empty" and file_format not in _ALIGNMENT_FORMATS
        if source.kind == "FASTQ" or (is_empty_fastq and model and not args.restore):
            if model is None:
                raise UsageError(
                    "FASTQ needs --model; learn one from aligned reads of the same run"
                )
            return _run_fastq(args, job, source, model)
        reference = stack.enter_context(open_reference(args.reference)) if args.reference else None
        reader = stack.enter_context(AlignmentReader(source, reference))
        return _run_alignments(args, job, reader, reference, model)


def _run_alignments(
    args: argparse.Namespace,
    job: Job,
    reader: AlignmentReader,
    reference: Reference | None,
    model: Model | None,
) -> Findings:
    from miscall.alignments import write_alignments
    from miscall.formats.error_sites import read_error_sites
    from miscall.recalibrate import State, findings, locate_sites, with_run

    _refuse(args, _FASTQ_ONLY, "is only for FASTQ")
    sample = ", ".join(reader.header.samples[:3]) or sample_from_path(args.input)
    if args.learn_only:
        return findings.describe(sample, _learn(args, job, reader, reference), None, learned=True)
    file_format = _format_of(args, args.output, _ALIGNMENT_FORMATS)
    as_text = partial(job.outputs.bytes, compress=False)
    output = (as_text if file_format == "sam" else job.outputs.binary)(args.output)
    sites = locate_sites(read_error_sites(args.sites), reader) if args.sites else None
    recalibrator = _recalibrator(args, model or _learn(args, job, reader, reference))
    kept = State.DISCARDED if args.discard_old_qualities else State.KEPT
    outcome = State.ORIGINAL if args.restore else kept
    write = partial(
        write_alignments,
        output,
        with_run(reader.header, job.arguments, outcome),
        file_format=file_format,
        reference=reference,
        threads=args.threads,
    )
    changes = recalibrator.alignments(reader, write, outcome, sites, reference)
    if args.restore:
        return findings.describe_restoring(sample, changes)
    return findings.describe(sample, recalibrator.model, changes, learned=model is None)


def _learn(
    args: argparse.Namespace, job: Job, reader: AlignmentReader, reference: Reference | None
) -> Model:
    from miscall.alignments import ReadFilter
    from miscall.recalibrate import LearnSettings, learn

    assert reference
    settings = LearnSettings(
        read_filter=ReadFilter(args.min_mapq, args.min_baseq, args.keep_duplicates),
        known_sites=args.known_sites or (),
        control=args.control,
        control_contigs=args.control_contig or (),
        quality_scale=args.quality_scale,
        seed=args.seed,
    )
    model = learn(reader, reference, settings)
    if args.save_model:
        model.save(job.outputs.text(args.save_model))
    return model


def _run_fastq(args: argparse.Namespace, job: Job, source: Source, model: Model) -> Findings:
    from miscall.formats.streams import open_input
    from miscall.recalibrate import findings

    _refuse(args, _ALIGNMENTS_ONLY, "needs aligned reads, not FASTQ")
    outputs = []
    for target in filter(None, (args.output, args.output2)):
        compress = _format_of(args, target, _FASTQ_FORMATS) == "fastq.gz"
        outputs.append(job.outputs.bytes(target, compress=compress))
    with ExitStack() as stack:
        mates = [stack.enter_context(open_input(args.input2))] if args.input2 else []
        changes = _recalibrator(args, model).fastq(
            [source, *mates],
            outputs,
            interleaved=args.interleaved,
            read_number=args.read_number,
            read_group=args.read_group,
        )
    return findings.describe(sample_from_path(args.input), model, changes, learned=False)


def _recalibrator(args: argparse.Namespace, model: Model) -> Recalibrator:
    from miscall.recalibrate import Recalibrator, bins

    return Recalibrator(model, args.quality_scale, bins.choose_binning(args.bins or (), model))


def _format_of(args: argparse.Namespace, target: str, possible: Sequence[str]) -> str:
    chosen = cli.output_format(target, args.output_format, _SUFFIXES, possible[0])
    if chosen not in possible:
        raise UsageError(f"this input can be written as {' or '.join(possible)}, not as {chosen}")
    return chosen


def _check(args: argparse.Namespace, learning: bool) -> None:
    if not learning:
        _refuse(args, _LEARNING, "is only for learning")
    elif not args.reference:
        raise UsageError("give -r to learn from aligned reads, or --model to apply a saved model")
    if args.restore or args.learn_only:
        _refuse(
            args, _APPLYING, f"doesn't go with {'--restore' if args.restore else '--learn-only'}"
        )
    if args.learn_only and args.output != os.devnull:
        raise UsageError("--learn-only writes no reads, so it takes no -o")
    if bool(args.input2) != bool(args.output2):
        raise UsageError("a second input and --output2 go together, for FASTQ mates")
    if args.input2:
        _refuse(args, ("interleaved", "read_number"), "is only for a single input")


def _refuse(args: argparse.Namespace, options: Sequence[str], reason: str) -> None:
    for option in options:
        if getattr(args, option):
            name = "a second input" if option == "input2" else "--" + option.replace("_", "-")
            raise UsageError(f"{name} {reason}")


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run_tool(build_parser(), run, argv)
