"""The options that every command has, and argument types that check themselves."""

import argparse
import math
import textwrap
from collections.abc import Callable
from typing import NoReturn, TypeVar

from miscall import __version__

Number = TypeVar("Number", int, float)


class InputPath(str):
    """The type of an argument that names an input. "-" is standard input."""

    option = ""  # that gave it, for messages; the main input has none


class OutputPath(str):
    """The type of an argument that names an output. "-" is standard output."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


_SIDE_OUTPUTS = "summary and report"
_COMMON = "common options"


def arrange_help(parser: argparse.ArgumentParser, main: str, papers: str = "") -> None:
    """Lead with the `main` options, and end with those that only reproduce the papers' methods."""
    inputs, others, *groups = parser._action_groups
    inputs.title, others.title = "input", "other options"
    common = [group for group in groups if group.title in (_SIDE_OUTPUTS, _COMMON)]
    first, last = map(parser.add_argument_group, ("main options", "the papers' methods"))
    for group, flags in ((first, main), (last, papers), (common[-1], "--help")):
        for action in map(parser._option_string_actions.__getitem__, flags.split()):
            home = next(old for old in (others, *groups) if action in old._group_actions)
            home._group_actions.remove(action)
            group._group_actions.append(action)
    own = [group for group in groups if group not in common]
    parser._action_groups[:] = [inputs, first, *own, others, *common, last]


def new_parser(program: str, description: str, examples: str) -> argparse.ArgumentParser:
    """A parser with the side outputs, --threads, --seed, --quiet and --version."""
    parser = _Parser(
        prog=program,
        usage="%(prog)s [options] [INPUT]",
        description=textwrap.dedent(description).strip(),
        epilog="examples:\n" + textwrap.indent(textwrap.dedent(examples).strip(), "  "),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    side = parser.add_argument_group(_SIDE_OUTPUTS)
    for flag, meaning in (
        ("--summary", "every figure, as JSON"),
        ("--report", "one self-contained HTML page with the plots"),
        ("--verdict", "the report's words and its main plot, as one PNG picture"),
        ("--multiqc", "a row for MultiQC; name it *_mqc.json, or *_mqc.tsv for a plain table"),
    ):
        side.add_argument(flag, type=OutputPath, metavar="FILE", help=meaning)
    side.add_argument(
        "--label",
        metavar="TEXT",
        help="the sample's name in the report and in MultiQC (default: from the input)",
    )
    common = parser.add_argument_group(_COMMON)
    common.add_argument(
        "-t",
        "--threads",
        type=bounded(int, 1, 1024),
        default=1,
        metavar="N",
        help="threads to use; the result is the same (default: 1)",
    )
    common.add_argument(
        "--seed",
        type=bounded(int, 0, 2**32 - 1),
        default=0,
        metavar="N",
        help="seed for any random choice (default: 0)",
    )
    common.add_argument("-q", "--quiet", action="store_true", help="print nothing but errors")
    common.add_argument("--version", action="version", version=f"{program} {__version__}")
    return parser


def add_reference(
    parser: argparse.ArgumentParser, *, required: bool, meaning: str = "the reference, as FASTA"
) -> None:
    parser.add_argument(
        "-r", "--reference", type=InputPath, required=required, metavar="FASTA", help=meaning
    )


def add_output(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=OutputPath,
        default="-",
        metavar="FILE",
        help=f"{meaning} (default: standard output)",
    )


def add_read_filter(parser: argparse.ArgumentParser) -> None:
    """The arguments of `miscall.alignments.ReadFilter`, and --primers."""
    group = parser.add_argument_group("read filter")
    for flag, default, meaning in (
        ("--min-mapq", 20, "skip reads of lower mapping quality"),
        ("--min-baseq", 0, "skip calls of lower base quality"),
    ):
        group.add_argument(
            flag,
            type=bounded(int, 0, 255),
            default=default,
            metavar="Q",
            help=f"{meaning} (default: {default})",
        )
    group.add_argument(
        "--keep-duplicates", action="store_true", help="also use reads marked as duplicates"
    )
    group.add_argument(
        "--primers",
        type=InputPath,
        metavar="BED",
        help="amplicon primers, as for ARTIC or iVar: skip the bases under a read's own primers",
    )


def bounded(
    kind: Callable[[str], Number], lowest: float, highest: float = math.inf
) -> Callable[[str], Number]:
    """An argument type for a finite int or float from `lowest` to `highest`."""
    noun = "a whole number" if kind is int else "a number"
    span = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"

    def parse(text: str) -> Number:
        try:
            value = kind(text)
            if lowest <= value <= highest and math.isfinite(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise argparse.ArgumentTypeError(f"expected {noun} {span}, not {text!r}")

    return parse
