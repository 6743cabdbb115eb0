"""errorpair-scan: find the sites where the instrument errs."""

from __future__ import annotations

import argparse
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

from miscall import cli
from miscall.cli import Findings, InputPath, Job, OutputPath, bounded
from miscall.errors import UsageError
from miscall.report.findings import sample_from_path
from miscall.scan.settings import CORRECTIONS, MODES, NULLS, ScanSettings

if TYPE_CHECKING:
    from miscall.scan.inputs import Scanner

DESCRIPTION = """
Find the sites where an Illumina run errs systematically, and write them as BED.
Overlapping mates read one molecule twice, so where they disagree one is wrong.
Elsewhere, an error shows in the reads of one direction only.
"""
EXAMPLES = """
errorpair-scan -r ref.fa reads.bam > sites.bed
errorpair-scan -r ref.fa reads.bam | motif-logo -r ref.fa -o logo.png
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
}


def build_parser() -> argparse.ArgumentParser:
    parser = cli.new_parser("errorpair-scan", DESCRIPTION, EXAMPLES)
    parser.usage = "%(prog)s -r FASTA [options] [INPUT ...]"
    parser.add_argument(
        "inputs",
        nargs="*",
        type=InputPath,
        default=[InputPath("-")],
        metavar="INPUT",
        help="aligned reads (SAM, BAM, CRAM), or saved counts to merge (default: standard input)",
    )
    cli.add_reference(parser, required=False, meaning="the reference; saved counts need none")
    cli.add_output(parser, "the sites, as BED")
    _add_test_options(parser)
    _add_site_options(parser)
    cli.add_read_filter(parser)
    _add_cohort_options(parser)
    tables = parser.add_argument_group("side tables")
    for name, meaning in SIDE_TABLES.items():
        tables.add_argument(f"--{name}", type=OutputPath, metavar="TSV", help=meaning)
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


def _motif(text: str) -> str:
    if not re.fullmatch("[ACGT]{3}", text.upper()):
        raise argparse.ArgumentTypeError(f"expected three of A, C, G and T, not {text!r}")
    return text.upper()


def run(args: argparse.Namespace, job: Job) -> Findings:
    from contextlib import nullcontext

    from miscall.alignments import ReadFilter
    from miscall.formats.reference import open_reference
    from miscall.scan.inputs import Scanner

    several = args.panel or args.split_by
    if several and (args.save_counts or args.compare):
        raise UsageError("--save-counts and --compare take one sample, not --panel or --split-by")
    if args.compare_motif and not args.compare:
        raise UsageError("--compare-motif needs --compare")
    if args.min_samples > 1 and not args.panel:
        raise UsageError("--min-samples needs --panel")
    settings = ScanSettings(**{f.name: getattr(args, f.name) for f in fields(ScanSettings)})
    read_filter = ReadFilter(args.min_mapq, args.min_baseq, args.keep_duplicates)
    with open_reference(args.reference) if args.reference else nullcontext() as reference:
        scanner = Scanner(
            reference, settings, read_filter, args.region, args.regions, args.exclude, args.threads
        )
        return (_scan_samples if several else _scan_one_sample)(scanner, args, job)


def _scan_one_sample(scanner: Scanner, args: argparse.Namespace, job: Job) -> Findings:
    from miscall.scan import output
    from miscall.scan.concordance import compare
    from miscall.scan.findings import Digest
    from miscall.scan.samples import SampleCounts

    counts_stream = args.save_counts and job.outputs.binary(args.save_counts)
    if len(args.inputs) > 1 or args.save_counts or args.compare:
        counts = SampleCounts([file for path in args.inputs for file in scanner.count(path)])
        other = args.compare and SampleCounts(scanner.count(args.compare))
        if counts_stream:
            counts.save(counts_stream)
        scan = scanner.scan_counts(counts)
    else:
        scan = scanner.scan(args.inputs[0])
    digest, concordance = Digest(scan), None
    output.write_sites(job.outputs.text(args.output), {"": digest}, by_sample=False)
    for table in filter(vars(args).get, SIDE_TABLES):
        stream = job.outputs.text(getattr(args, table))
        output.write_side_table(stream, table, {"": scan}, by_sample=False)
    if args.compare:
        motif = args.compare_motif or (digest.commonest_error or "")[:3] or None
        excluded = scanner.excluded(counts.origin.header)
        concordance = compare((counts, scan), (other, scanner.scan_counts(other)), motif, excluded)
    return digest.findings(scan.sample or sample_from_path(args.inputs[0]), concordance)


def _scan_samples(scanner: Scanner, args: argparse.Namespace, job: Job) -> Findings:
    from miscall.scan import output
    from miscall.scan.cohort_findings import panel_findings, split_findings
    from miscall.scan.findings import Digest
    from miscall.scan.panel import Panel
    from miscall.scan.samples import gather_samples

    split_by = args.split_by
    samples = gather_samples([f for path in args.inputs for f in scanner.count(path, split_by)])
    names = (s.origin.sample or sample_from_path(s.shards[0].name) for s in samples)
    scans = output.name_scans(names, map(scanner.scan_counts, samples))
    digests = {name: Digest(scan) for name, scan in scans.items()}
    for table in filter(vars(args).get, SIDE_TABLES):
        output.write_side_table(
            job.outputs.text(getattr(args, table)), table, scans, by_sample=True
        )
    if args.panel:
        panel = Panel(samples, list(scans.values()))
        output.write_panel(job.outputs.text(args.output), panel, args.min_samples)
        for digest in digests.values():
            deque(output.digested_rows(digest), maxlen=0)
    else:
        output.write_sites(job.outputs.text(args.output), digests, by_sample=True)
    groups = {name: digest.findings(name) for name, digest in digests.items()}
    if args.panel:
        return panel_findings(panel, args.min_samples, groups)
    return split_findings(sample_from_path(args.inputs[0]), groups)


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run_tool(build_parser(), run, argv)
