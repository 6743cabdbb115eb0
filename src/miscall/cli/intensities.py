"""The input options that intensity-correct and svm-basecall share."""

import argparse
import re
from dataclasses import dataclass

from miscall.cli.arguments import InputPath
from miscall.formats.illumina.structure import ReadStructure


@dataclass(frozen=True)
class _Numbers:
    ranges: tuple[range, ...]

    def __contains__(self, number: object) -> bool:
        return any(number in part for part in self.ranges)


def _numbers(text: str) -> _Numbers:
    ranges = []
    for part in text.replace(" ", "").split(","):
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise argparse.ArgumentTypeError(f"expected numbers as in 1,3,5-8, not {text!r}")
        ranges.append(span)
    return _Numbers(tuple(ranges))


def _structure(text: str) -> ReadStructure:
    try:
        return ReadStructure.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_intensity_input(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [INPUT ...]"
    parser.add_argument(
        "inputs",
        nargs="*",
        type=InputPath,
        default=[InputPath("-")],
        metavar="INPUT",
        help="Firecrest or IPAR text, CIF, the binary form of intensity-correct, a run folder, "
        "or a tar or zip of one (default: standard input)",
    )
    group = parser.add_argument_group("reading the input")
    for flag, example in (("--lanes", "1,3"), ("--tiles", "1101-1108")):
        meaning = f"read only these, as in {example} (default: all)"
        group.add_argument(flag, type=_numbers, metavar="LIST", help=meaning)
    group.add_argument(
        "--read-structure",
        type=_structure,
        metavar="TEXT",
        help="reads (T) and index reads (B), as in 76T8B76T (default: RunInfo.xml, else one read)",
    )
    for flag, meaning in (
        ("--positions", "one tile's positions: _pos.txt, locs, clocs or Firecrest text"),
        ("--filter", "one tile's pass flags, as a .filter file"),
    ):
        group.add_argument(flag, type=InputPath, metavar="FILE", help=meaning)
    group.add_argument(
        "--passed-only", action="store_true", help="leave out clusters that failed the filter"
    )
