"""svm-basecall: call bases, with honest qualities, from raw or corrected intensities."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from miscall.cli import (
    Findings,
    InputPath,
    Job,
    OutputPath,
    add_output,
    add_reference,
    bounded,
    new_parser,
    output_format,
    run_tool,
)
from miscall.errors import DataError, UsageError
from miscall.intensity.arguments import add_intensity_input, tile_reader
from miscall.report.findings import sample_from_path

if TYPE_CHECKING:
    from miscall.basecall.model import Model
    from miscall.basecall.reads import Batch

_METHOD_OF_OPTION = {
    "degree": "svm",
    "full_em": "mixture",
    "iupac": "mixture",
    "trim": "mixture",
    "rank": "mixture",
}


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
    _add_methods(parser.add_argument_group("options of one method"))
    return parser


def _add_outputs(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--format",
        choices=["fastq", "fastq.gz", "bam"],
        help="Sanger FASTQ or unaligned BAM (default: from the suffix, else fastq)",
    )
    for flag, meaning in (
        ("--output2", "the second mates, as FASTQ"),
        ("--index-output", "the index reads, as FASTQ; two are interleaved"),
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


def _add_methods(group: argparse._ArgumentGroup) -> None:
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
    from miscall.basecall import findings, output
    from miscall.basecall.model import Model
    from miscall.basecall.pipeline import BaseCalling
    from miscall.basecall.placement import Placer
    from miscall.basecall.reads import Shaping
    from miscall.basecall.survey import SurveySettings
    from miscall.basecall.training import Method
    from miscall.formats.reference import open_reference

    saved = Model.load(args.model) if args.model else None
    method = Method(_check_options(args, saved), args.degree or 1, args.full_em, args.seed)
    sample = args.label or sample_from_path(args.inputs[0])
    reader = tile_reader(args)
    with ExitStack() as stack:
        reference = stack.enter_context(open_reference(args.reference)) if args.reference else None
        settings = SurveySettings(
            reference, args.calls, args.max_mismatches, args.train_clusters, args.train_tiles
        )
        calling = stack.enter_context(BaseCalling(reader, settings, saved or method))
        if args.save_model:
            if calling.model is None:
                raise DataError("the input has no clusters, so there is no model to save")
            calling.model.save(job.outputs.text(args.save_model))
        batches = calling.batches(Shaping(args.iupac, args.trim, args.rank), args.threads)
        if reference and args.placed_bam:
            spool = stack.enter_context(tempfile.NamedTemporaryFile(prefix="miscall-"))
            placer = calling.placer or Placer(reference, 1)
            placed = output.PlacedReads(placer, args.max_mismatches, spool)
            _write_reads(args, job, sample, calling.model, placed.watch(batches))
            header = output.bam_header(sample, "SO:coordinate", placer)
            header = header.with_program(job.program, job.arguments)
            placed.write(job.outputs.binary(args.placed_bam), header, args.threads)
            calling.tally.placed = placed.count
        else:
            _write_reads(args, job, sample, calling.model, batches)
        genome = sum(map(reference.length, reference.contigs)) if reference else 0
    calling.tally.failed_filter = reader.left_out
    return findings.describe(sample, calling.model, calling.tally, calling.evaluations, genome)


def _format(args: argparse.Namespace) -> str:
    return output_format(args.output, args.format, {".bam": "bam"}, "fastq")


def _check_options(args: argparse.Namespace, saved: Model | None) -> str:
    """Returns the method."""
    method: str = saved.method if saved else args.method or "auto"
    if saved and (args.method not in (None, method) or args.degree or args.full_em):
        raise UsageError(f"the model is already trained, with --method {method}")
    for option, owner in _METHOD_OF_OPTION.items():
        if getattr(args, option) and method != owner:
            raise UsageError(f"--{option.replace('_', '-')} needs --method {owner}")
    if args.placed_bam and not args.reference:
        raise UsageError("--placed-bam needs --reference")
    if args.output2 and _format(args) == "bam":
        raise UsageError("a BAM holds both mates; leave out --output2")
    return method


def _write_reads(
    args: argparse.Namespace, job: Job, sample: str, model: Model | None, batches: Iterator[Batch]
) -> None:
    from miscall.alignments import write_alignments
    from miscall.basecall import output

    if model and args.output2 and len(model.structure.mates) < 2:
        raise UsageError("--output2 needs two mates; give --read-structure, as in 76T76T")
    if model and args.index_output and not model.structure.indexes:
        raise UsageError("--index-output needs an index read; give --read-structure, as in 76T8B")
    compress = {"fastq": False, "fastq.gz": True}.get(args.format)
    if args.index_output:
        stream = job.outputs.bytes(args.index_output, compress=compress)
        batches = output.writing_indexes(batches, stream)
    if _format(args) == "bam":
        header = output.bam_header(sample, "SO:unsorted\tGO:query")
        header = header.with_program(job.program, job.arguments)
        records = map(output.unaligned_records, batches)
        write_alignments(job.outputs.binary(args.output), header, records, threads=args.threads)
        return
    paths = filter(None, (args.output, args.output2))
    streams = [job.outputs.bytes(path, compress=compress) for path in paths]
    for batch in batches:
        output.write_fastq(batch, batch.mates, streams)


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
