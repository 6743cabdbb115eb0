"""syscall-classify: mark the systematic errors among candidate variants."""

import argparse
from collections.abc import Sequence

from miscall.cli import (
    Findings,
    InputPath,
    Job,
    OutputPath,
    add_output,
    add_read_filter,
    add_reference,
    arrange_help,
    bounded,
    new_parser,
    run_tool,
)
from miscall.errors import UsageError

DESCRIPTION = """
    Tell true variants from systematic sequencing errors. Errors get FILTER=SystematicError, and
    INFO/SYSCALL gives the probability that an allele is in the sample.
"""
EXAMPLES = """
    syscall-classify -r ref.fa --sites calls.vcf reads.bam > marked.vcf
    bcftools mpileup -f ref.fa reads.bam | bcftools call -mv |
        syscall-classify -r ref.fa --sites - reads.bam -o marked.vcf.gz
    syscall-classify -r ref.fa --sites calls.vcf tumour.bam --normal normal.bam --fdr 0.05
    syscall-classify -r ref.fa --sites calls.vcf --replicates a.bam b.bam
    syscall-classify -r ref.fa --site chr7:140753336:A:T reads.bam --report why.html
    syscall-classify -r ref.fa reads.bam --with-features -o candidates.tsv --report report.html
    syscall-classify -r ref.fa --train --save-model run.json reads.bam > candidates.vcf
    syscall-classify -r ref.fa --features paper --het het.txt --errors errors.txt reads.bam
"""


def build_parser() -> argparse.ArgumentParser:
    parser = new_parser("syscall-classify", DESCRIPTION, EXAMPLES)
    parser.add_argument(
        "input",
        nargs="*",
        type=InputPath,
        default=[InputPath("-")],
        metavar="READS",
        help="aligned reads as SAM, BAM or CRAM, in one file or several (default: standard input)",
    )
    add_reference(parser, required=True)
    _add_site_options(parser)
    _add_sample_options(parser)
    _add_model_options(parser)
    _add_output_options(parser)
    add_read_filter(parser)
    arrange_help(
        parser,
        main="-r --sites --site -o --drop-filtered --fdr --normal --replicates --primers "
        "--report -t",
        papers="--features --labels --het --errors",
    )
    return parser


def _add_site_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sites")
    group.add_argument(
        "-s",
        "--sites",
        type=InputPath,
        metavar="FILE",
        help="VCF, BCF, BED, iVar's or VarScan's table, or positions; - is standard input "
        "(default: find candidates in the reads)",
    )
    group.add_argument(
        "--site",
        action="append",
        metavar="CHR:POS[:REF:ALT]",
        help="ask about one site or allele, counted from 1; may be repeated",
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


def _add_sample_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("samples")
    group.add_argument(
        "--normal",
        type=InputPath,
        metavar="FILE",
        help="the reads of a normal sample; an allele that they show too gets FILTER=InNormal",
    )
    group.add_argument(
        "--replicates",
        action="store_true",
        help="the files are libraries of one sample, which must agree on a variant",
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
        "--model",
        type=InputPath,
        metavar="FILE",
        help="a saved profile or model (default: learn from these reads)",
    )
    source.add_argument(
        "--train",
        action="store_true",
        help="learn from all reads, and not from a sample of places",
    )
    group.add_argument(
        "--save-model", type=OutputPath, metavar="FILE", help="save what was learned, as JSON"
    )
    group.add_argument(
        "--labels",
        choices=("relaxed", "paper"),
        default="relaxed",
        help="the rule by which --train labels sites for the paper's model; the paper's "
        "finds few (default: relaxed)",
    )
    group.add_argument(
        "--threshold",
        type=bounded(float, 0, 1),
        default=0.5,
        metavar="P",
        help="lower it to filter less; at the default of 0.5, a cause must be 100 times as "
        "likely as a variant",
    )
    group.add_argument(
        "--fdr",
        type=bounded(float, 0, 1),
        metavar="X",
        help="also filter, as WithinNoise, the alleles whose false discovery rate is above X",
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
        choices=("vcf", "vcf.gz", "bcf", "bed", "bed6", "tsv", "table"),
        help="table is the table of --sites with our columns added; GATK and Picard need bed6 "
        "(default: by its suffix, else vcf)",
    )
    group.add_argument(
        "--drop-filtered", action="store_true", help="leave out what would be marked as filtered"
    )
    group.add_argument("--write-index", action="store_true", help="index the vcf.gz or BCF of -o")
    group.add_argument(
        "--with-features", action="store_true", help="add the evidence and the weight of each cause"
    )
    group.add_argument(
        "--het",
        type=OutputPath,
        metavar="FILE",
        help="list the sites that are kept, as SysCall does",
    )
    group.add_argument("--errors", type=OutputPath, metavar="FILE", help="list the filtered sites")


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.classify.workflow import syscall_classify

    if args.output.lower().endswith(".json"):
        raise UsageError("-o takes the judged sites; use --save-model or --summary for JSON")
    return syscall_classify(**job.options, arguments=job.arguments, outputs=job.outputs).findings


def main(argv: Sequence[str] | None = None) -> int:
    return run_tool(build_parser(), run, argv)
