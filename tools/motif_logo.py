"""motif-logo: draw the sequence around a set of sites."""

import argparse
from collections.abc import Sequence

from miscall import cli
from miscall.cli import Findings, InputPath, Job, OutputPath, bounded
from miscall.logo import LOGO_KINDS, MAX_FLANK, MAX_KMER_LENGTH, MAX_WIDTH, PICTURE_FORMATS
from miscall.report.findings import sample_from_path


def build_parser() -> argparse.ArgumentParser:
    parser = cli.new_parser(
        "motif-logo",
        """
        Draw a sequence logo of the bases around a set of sites, each read along its own strand,
        and list the k-mers that end at the sites more often than by chance.
        """,
        """
        errorpair-scan -r ref.fa reads.bam | motif-logo -r ref.fa -o logo.png
        motif-logo -r ref.fa sites.bed --by-base -o panels.pdf --matrix counts.tsv
        motif-logo -r ref.fa sites.bed --contexts contexts.tsv --logo enrichment -o logo.svg
        motif-logo windows.fa -o logo.svg --meme motif.meme
        """,
    )
    parser.add_argument(
        "input",
        nargs="?",
        default="-",
        type=InputPath,
        metavar="INPUT",
        help="sites as BED, windows of one length as FASTA, or the contexts table of "
        "errorpair-scan (default: standard input)",
    )
    cli.add_reference(parser, required=False, meaning="the reference, as FASTA; needed for BED")
    cli.add_output(parser, "the logo")
    _add_sequence_options(parser)
    _add_picture_options(parser)
    tables = parser.add_argument_group("tables")
    for flag, meaning in (
        ("--matrix", "counts of A, C, G and T at each offset, as TSV"),
        ("--meme", "their frequencies, in MEME format"),
        ("--kmers", "each k-mer's count, fold and p-value, as TSV"),
    ):
        tables.add_argument(flag, type=OutputPath, metavar="FILE", help=meaning)
    cli.arrange_help(parser, main="-r -o --flank --title --report", papers="--no-correction")
    return parser


def _add_sequence_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("window and background")
    group.add_argument(
        "--flank",
        type=bounded(int, 0, MAX_FLANK),
        metavar="N",
        help=f"bases on each side of the site, up to {MAX_FLANK} (default: 5; for FASTA, all)",
    )
    group.add_argument(
        "--site-position",
        type=bounded(int, 1, MAX_WIDTH),
        metavar="N",
        help="which base of a FASTA window is the site, counted from 1 (default: the middle)",
    )
    group.add_argument(
        "-k",
        "--kmer-length",
        type=bounded(int, 1, MAX_KMER_LENGTH),
        default=3,
        metavar="K",
        help="length of the k-mers, which end at the site (default: 3)",
    )
    group.add_argument(
        "--contexts",
        "--background",
        type=InputPath,
        metavar="TSV",
        help="the table of errorpair-scan --contexts, as background (default: the reference)",
    )


def _add_picture_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("picture")
    group.add_argument(
        "--logo",
        choices=LOGO_KINDS,
        default="information",
        help="bits of information (the default), or enrichment and depletion over the background",
    )
    group.add_argument("--by-base", action="store_true", help="a panel for each base at the site")
    group.add_argument(
        "--no-correction",
        action="store_true",
        help="keep the information that a small sample shows by chance",
    )
    group.add_argument("--title", metavar="TEXT", help="a title above the logo")
    group.add_argument(
        "--format", choices=PICTURE_FORMATS, help="(default: by the suffix, else svg)"
    )
    group.add_argument(
        "--dpi",
        type=bounded(int, 30, 600),
        default=200,
        metavar="N",
        help="resolution of a PNG (default: 200)",
    )


def run(args: argparse.Namespace, job: Job) -> Findings:
    from miscall.logo.workflow import motif_logo

    unused = ("input", "seed", "threads")
    options = {name: value for name, value in job.options.items() if name not in unused}
    motif = motif_logo(args.input, **options, outputs=job.outputs)

    # Only now, so that bad input is refused without the wait for Matplotlib.
    from miscall.logo.findings import describe

    return describe(motif, sample_from_path(args.input), corrected=not args.no_correction)


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run_tool(build_parser(), run, argv)
