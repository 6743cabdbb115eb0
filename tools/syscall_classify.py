"""syscall-classify: mark the systematic errors among candidate variants."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from miscall.cli import (
    Findings,
    InputPath,
    Job,
    OutputPath,
    add_output,
    add_read_filter,
    add_reference,
    bounded,
    new_parser,
    output_format,
    run_tool,
)
from miscall.errors import UsageError
from miscall.report.findings import sample_from_path

if TYPE_CHECKING:
    from miscall.classify.classifier import Classifier
    from miscall.classify.model import Model
    from miscall.classify.pileup import Reads
    from miscall.classify.training import Training
    from miscall.classify.writers import Writer

DESCRIPTION = """
    Tell true variants from systematic sequencing errors. Errors get FILTER=SystematicError, and
    INFO/SYSCALL gives the probability that a variant is real. No record is removed.
"""
EXAMPLES = """
    syscall-classify -r ref.fa --sites calls.vcf reads.bam > clean.vcf
    bcftools mpileup -f ref.fa reads.bam | bcftools call -mv |
        syscall-classify -r ref.fa --sites - reads.bam -o clean.vcf.gz
    syscall-classify -r ref.fa reads.bam --with-features -o candidates.tsv --report report.html
    syscall-classify -r ref.fa --train --save-model run.json reads.bam > candidates.vcf
    syscall-classify -r ref.fa --features paper --het het.txt --errors errors.txt reads.bam
"""
SUFFIXES = {".bed": "bed", ".bed.gz": "bed", ".tsv": "tsv", ".tsv.gz": "tsv"}


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("syscall-classify", DESCRIPTION, EXAMPLES)
    parser.add_argument(
        "input",
        nargs="?",
        type=InputPath,
        default="-",
        metavar="READS",
        help="aligned reads as SAM, BAM or CRAM (default: standard input)",
    )
    add_reference(parser, required=True)
    _add_site_options(parser)
    _add_model_options(parser)
    _add_output_options(parser)
    add_read_filter(parser)
    return parser


def _add_site_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sites")
    group.add_argument(
        "-s",
        "--sites",
        type=InputPath,
        metavar="FILE",
        help="VCF, BCF, BED, a table of positions or SysCall's list; - is standard input "
        "(default: find candidates in the reads)",
    )
    group.add_argument(
        "--sites-format",
        choices=("bed", "positions", "positions0"),
        help="how a table counts: a start and an end from 0, positions from 1, or positions from 0 "
        "(default: bed if it has an end column, else positions)",
    )
    group.add_argument(
        "--min-alt-fraction",
        type=bounded(float, 0, 1),
        default=0.1,
        metavar="F",
        help="a candidate has at least this share of non-reference calls (default: 0.1)",
    )
    group.add_argument(
        "--min-alt-reads",
        type=bounded(int, 1, 2**31),
        default=5,
        metavar="N",
        help="and at least this many (default: 5)",
    )
    group.add_argument(
        "--sample",
        metavar="NAME",
        help="judge by this sample alone (default: match the VCF's samples to the reads' by name)",
    )


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--features",
        choices=("default", "paper"),
        help="paper is SysCall as published in 2011 (default: those of --model, else default)",
    )
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--model", type=InputPath, metavar="FILE", help="a saved model (default: the bundled one)"
    )
    source.add_argument(
        "--train",
        action="store_true",
        help="first learn from the overlapping mates in these reads",
    )
    group.add_argument(
        "--save-model", type=OutputPath, metavar="FILE", help="save the model, as JSON"
    )
    group.add_argument(
        "--labels",
        choices=("relaxed", "paper"),
        default="relaxed",
        help="the rule by which --train labels sites; the paper's finds few (default: relaxed)",
    )
    group.add_argument(
        "--threshold",
        type=bounded(float, 0, 1),
        default=0.5,
        metavar="P",
        help="an allele with a lower posterior is an error (default: 0.5)",
    )
    group.add_argument(
        "--panel",
        type=InputPath,
        metavar="BED",
        help="errorpair-scan's sites or panel from other samples of this instrument",
    )


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "the judged sites")
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=("vcf", "vcf.gz", "bed", "tsv"),
        help="the output's format (default: by its suffix, else vcf)",
    )
    group.add_argument(
        "--with-features", action="store_true", help="add the evidence and the model's features"
    )
    group.add_argument(
        "--het",
        type=OutputPath,
        metavar="FILE",
        help="list the sites that are kept, as SysCall does",
    )
    group.add_argument("--errors", type=OutputPath, metavar="FILE", help="list the filtered sites")


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.alignments import ReadFilter, open_alignments
    from miscall.classify.candidates import CandidateRule, find_candidates
    from miscall.classify.census import Census
    from miscall.classify.classifier import Classifier
    from miscall.classify.findings import describe
    from miscall.classify.panel import read_panel
    from miscall.classify.pileup import Reads
    from miscall.classify.samples import match_samples
    from miscall.classify.sites import found_sites, listed_sites
    from miscall.classify.verdicts import Judge
    from miscall.formats.reference import open_reference
    from miscall.formats.streams import open_input

    if args.output.lower().endswith(".json"):
        raise UsageError("-o takes the judged sites; use --save-model or --summary for JSON")
    model, training, sites = _starting_model(args), None, None
    with ExitStack() as stack:
        reference = stack.enter_context(open_reference(args.reference))
        rewindable = args.train or not args.sites
        reader = stack.enter_context(open_alignments(args.input, reference, rewindable=rewindable))
        panel = read_panel(args.panel, reader.header) if args.panel else None
        if args.sites:
            source = stack.enter_context(open_input(args.sites, rewindable=True))
            sites = listed_sites(source, args.sites_format)
        matching = match_samples(sites.samples if sites else [], reader.header.samples, args.sample)
        read_filter = ReadFilter(args.min_mapq, args.min_baseq, args.keep_duplicates)
        # Ctrl-C couldn't stop a thread that waits on a pipe.
        threads = args.threads if os.path.isfile(args.input) else 1
        reads = Reads(reader, reference, read_filter, matching.read_samples, args.seed, threads)
        if args.train:
            training = _train(args, reads, model)
            model = training.model
        if not sites:
            rule = CandidateRule(args.min_alt_reads, args.min_alt_fraction)
            sites = found_sites(find_candidates(reads, rule), reader.header)
        classifier = Classifier(reads, sites, Judge(model, args.threshold, panel), matching.columns)
        stack.enter_context(classifier)
        census = Census()
        consumers = [*_writers(args, job, classifier), census.add]
        for judged in classifier:
            for consume in consumers:
                consume(judged)
    if args.save_model:
        job.outputs.text(args.save_model).write(model.dumps())
    names = [args.sample] if args.sample else matching.read_samples or reader.header.samples
    sample = names[0] if len(names) == 1 else sample_from_path(args.input)
    return describe(sample, classifier, census, training)


def _starting_model(args: argparse.Namespace) -> Model:
    from miscall.classify.model import FEATURE_SETS, bundled_model, load_model

    if not args.model:
        return bundled_model(FEATURE_SETS[args.features or "default"])
    model = load_model(args.model)
    if args.features not in (None, model.feature_set.name):
        raise UsageError(
            f"{args.model} has the {model.feature_set.name} features; leave out --features"
        )
    return model


def _train(args: argparse.Namespace, reads: Reads, start: Model) -> Training:
    from dataclasses import replace

    from miscall.classify.labels import PAPER_RULE, RARE_RULE, RELAXED_RULE
    from miscall.classify.model import PAPER
    from miscall.classify.training import train

    rules = [PAPER_RULE if args.labels == "paper" else RELAXED_RULE]
    if args.labels == "relaxed" and start.feature_set is not PAPER:
        rules.append(RARE_RULE)
    pooled = reads if len(reads.samples) == 1 else replace(reads, samples=())
    return train(pooled, start.feature_set, rules)


def _writers(args: argparse.Namespace, job: Job, classifier: Classifier) -> list[Writer]:
    from miscall.classify.writers import list_writer, table_writer, vcf_writer

    chosen = output_format(args.output, args.format, SUFFIXES, "vcf")
    if chosen == "vcf.gz" and args.output == "-" and sys.stdout.isatty():
        raise UsageError("binary output would go to the terminal; use -o FILE or a pipe")
    stream = job.outputs.text(args.output, compress=chosen == "vcf.gz" or None)
    if chosen in ("bed", "tsv"):
        writers = [table_writer(stream, classifier, args.with_features, as_bed=chosen == "bed")]
    else:
        writers = [vcf_writer(stream, classifier, args.with_features)]
    lists = ((args.het, False), (args.errors, True))
    return writers + [
        list_writer(job.outputs.text(path), errors=kind) for path, kind in lists if path
    ]


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
