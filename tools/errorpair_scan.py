"""errorpair-scan: diagnose a run, and find the sites where the instrument errs."""

import argparse
import re
from collections.abc import Sequence

from miscall import cli
from miscall.cli import Findings, InputPath, Job, OutputPath, bounded
from miscall.formats.quality_scales import SCALES
from miscall.scan.settings import BED_FORMATS, CORRECTIONS, MODES, NULLS, ScanSettings

DESCRIPTION = """
Say what is wrong with an Illumina run, and write the sites where it errs as BED.
Overlapping mates read one molecule twice, so where they disagree one is wrong.
Elsewhere, an error shows in the reads of one direction only.
From FASTQ or an unaligned BAM, with no reference, it measures the instrument's errors.
"""
EXAMPLES = """
errorpair-scan -r ref.fa reads.bam > sites.bed
errorpair-scan -r ref.fa reads.bam | motif-logo -r ref.fa -o logo.png
errorpair-scan R1.fq.gz R2.fq.gz --report run.html | motif-logo -o logo.png
errorpair-scan -r phix.fa --mode reference --exclude known.vcf control.bam
errorpair-scan -r ref.fa --region chr1 --save-counts chr1.npz reads.bam > /dev/null
errorpair-scan chr1.npz chr2.npz > sites.bed
errorpair-scan --panel sample1.npz sample2.npz > panel.bed
"""
SIDE_TABLES = {
    "contexts": "error rate for each three-base context",
    "substitutions": "error rate for each substitution",
    "cycles": "error rate for each cycle",
    "proportions": "observed and expected sites by their share of errors",
    "tiles": "error rate for each lane and tile",
    "damage": "substitutions by original strand, context and distance from the molecule's end",
    "indels": "indels by repeat unit and length, the instrument's and the library's apart",
}


def build_parser() -> argparse.ArgumentParser:
    parser = cli.new_parser("errorpair-scan", DESCRIPTION, EXAMPLES)
    parser.usage = "%(prog)s -r FASTA [options] [INPUT ...]\n       %(prog)s [options] R1 [R2]"
    parser.add_argument(
        "inputs",
        nargs="*",
        type=InputPath,
        default=[InputPath("-")],
        metavar="INPUT",
        help="aligned reads (SAM, BAM, CRAM), saved counts to merge, or unaligned pairs as two "
        "FASTQ files or one file that holds both mates (default: standard input)",
    )
    cli.add_reference(parser, required=False, meaning="the reference, for aligned reads")
    cli.add_output(parser, "the sites, as BED; for unaligned reads, the contexts table")
    parser.add_argument(
        "--format",
        choices=BED_FORMATS,
        default="bed",
        help="bed6 has only the standard columns, which GATK and Picard need (default: bed)",
    )
    _add_test_options(parser)
    _add_site_options(parser)
    cli.add_read_filter(parser)
    _add_cohort_options(parser)
    _add_unaligned_options(parser)
    tables = parser.add_argument_group("side tables")
    for name, meaning in SIDE_TABLES.items():
        tables.add_argument(f"--{name}", type=OutputPath, metavar="TSV", help=meaning)
    tables.add_argument(
        "--indel-sites",
        type=OutputPath,
        metavar="BED",
        help="sites where the reads of one direction gain or lose bases",
    )
    cli.arrange_help(
        parser,
        main="-r -o --report --primers --regions --split-by -t",
        papers="--mode --null --correction --compare --compare-motif --proportions",
    )
    return parser


def _add_test_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tests")
    for flag, choices, meaning in (
        (
            "--mode",
            MODES,
            "auto: the pair test where mates overlap, else an exact strand test, sparing true "
            "variants; pairs and strand: the SysCall paper's tests; reference: every mismatch "
            "is an error, as in a PhiX control",
        ),
        (
            "--null",
            NULLS,
            "expect errors at the run's rate, at each context's own, or as the qualities state",
        ),
        ("--correction", CORRECTIONS, "for many tests; bh is Benjamini-Hochberg"),
    ):
        help_text = f"{meaning} (default: %(default)s)"
        group.add_argument(flag, choices=choices, default=choices[0], help=help_text)
    count = bounded(int, 1, 10**9)
    for flag, kind, metavar, meaning in (
        ("--alpha", bounded(float, 1e-300, 0.5), "P", "significance level"),
        ("--min-pairs", count, "N", "pairs that the pair test needs"),
        ("--min-calls", count, "N", "calls in each direction, or in reference mode in all"),
        ("--min-fold", bounded(float, 1), "X", "auto mode: least fold over the background"),
        ("--min-rate", bounded(float, 0, 1), "R", "auto mode: least rate in the strand test"),
    ):
        default = getattr(ScanSettings, flag[2:].replace("-", "_"))
        help_text = f"{meaning} (default: {default:g})"
        group.add_argument(flag, type=kind, default=default, metavar=metavar, help=help_text)
    group.add_argument(
        "--error-rate",
        type=bounded(float, 1e-12, 0.5),
        metavar="P",
        help="fix the rate for a pair (reference mode: for a call), to compare two runs alike",
    )


def _add_site_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sites (each can be repeated)")
    for flag, kind, metavar, meaning in (
        ("--region", str, "CHR:FIRST-LAST", "scan only here; counts from 1, as samtools does"),
        ("--regions", InputPath, "BED", "scan only here"),
        ("--exclude", InputPath, "FILE", "leave out these sites (BED, VCF or BCF)"),
    ):
        group.add_argument(
            flag, type=kind, action="append", default=[], metavar=metavar, help=meaning
        )


def _add_cohort_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("shards, samples and replicates")
    group.add_argument(
        "--save-counts", type=OutputPath, metavar="NPZ", help="save the counts, to merge or rescan"
    )
    group.add_argument(
        "--panel",
        action="store_true",
        help="the inputs are samples of one instrument: list how many show each error",
    )
    group.add_argument(
        "--min-samples",
        type=bounded(int, 1),
        default=1,
        metavar="N",
        help="samples that must show an error for the panel (default: 1)",
    )
    group.add_argument(
        "--name",
        action="append",
        metavar="TEXT",
        help="the name of each input's sample in a panel, given in turn (default: its header's)",
    )
    group.add_argument(
        "--split-by", choices=("sample", "read-group"), help="scan each of these on its own"
    )
    group.add_argument(
        "--compare",
        type=InputPath,
        metavar="FILE",
        help="reads or counts of a second run: report the shared sites against chance",
    )
    group.add_argument(
        "--compare-motif",
        type=_motif,
        metavar="BASES",
        help="also within this context, such as GGT (default: the first run's commonest)",
    )


def _add_unaligned_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("unaligned reads")
    group.add_argument(
        "--max-pairs", type=bounded(int, 1), metavar="N", help="look at the first N read pairs only"
    )
    group.add_argument(
        "--quality-scale",
        choices=SCALES,
        default=SCALES[0],
        help="how a FASTQ file writes qualities (default: %(default)s)",
    )


def _motif(text: str) -> str:
    if not re.fullmatch("[ACGT]{3}", text.upper()):
        raise argparse.ArgumentTypeError(f"expected three of A, C, G and T, not {text!r}")
    return text.upper()


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.scan.workflow import errorpair_scan

    return errorpair_scan(**job.options, outputs=job.outputs).findings


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run_tool(build_parser(), run, argv)
