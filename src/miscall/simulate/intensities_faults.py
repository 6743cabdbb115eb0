"""Faults of real tiles. Each changes the light that reaches the camera, not the camera's noise."""

import argparse
import re
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES

_NUMBER = r"(\d{1,3}(?:\.\d+)?|\.\d+)"
_CYCLES = r"([1-9]\d{0,3})(?:-([1-9]\d{0,3}))?"
_FORMS = {
    "bubble": (rf"{_CYCLES}(?::{_NUMBER})?", "20 or 20-22:0.1"),
    "dead-channel": (rf"{_CYCLES}:([ACGT]{{1,4}})", "20:A or 20-22:GT"),
    "gain-jump": (rf"{_CYCLES}:([ACGT]{{1,4}}):{_NUMBER}", "20:C:1.5 or 20-51:ACGT:0.5"),
}
_HELP = {
    "bubble": "CYCLES[:SHARE]: a round patch, this share of the clusters (default: 0.1) is dark",
    "dead-channel": "CYCLES:CHANNELS: these channels get no light",
    "gain-jump": "CYCLES:CHANNELS:FACTOR: these channels get that many times their light",
}


@dataclass(frozen=True)
class PlantedFault:
    """In cycles `first` to `last`, counted from 1, the light is multiplied by `factor`."""

    first: int
    last: int
    factor: float = 0.0
    channels: str = "ACGT"
    share: float = 1.0
    """Of the clusters: those nearest to `centre`."""
    centre: tuple[float, float] = (0.3, 0.7)
    """As shares of the tile's width and height."""

    def hits(self, places: NDArray[np.float64]) -> NDArray[np.bool_]:
        distance = np.linalg.norm(places - self.centre, axis=1)
        return np.asarray(distance <= np.quantile(distance, self.share))

    def apply(self, light: NDArray[np.float32], start: int, places: NDArray[np.float64]) -> None:
        """Change one read's light, whose first cycle has the index `start` in the run."""
        cycles = slice(max(self.first - 1 - start, 0), max(self.last - start, 0))
        for channel in set(self.channels):
            light[cycles, BASES.index(channel), self.hits(places)] *= self.factor

    @classmethod
    def parse(cls, kind: str, text: str) -> Self:
        pattern, example = _FORMS[kind]
        if match := re.fullmatch(pattern, text.upper()):
            first, last = int(match[1]), int(match[2] or match[1])
            detail, *factor = match.groups()[2:]
            if first <= last and kind != "bubble":
                return cls(first, last, float(factor[0]) if factor else 0.0, detail)
            if first <= last and 0 < (share := float(detail or 0.1)) <= 1:
                return cls(first, last, share=share)
        raise argparse.ArgumentTypeError(f"expected something like {example}, not {text!r}")


def add_fault_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("faults; each can be repeated")
    for kind, meaning in _HELP.items():
        group.add_argument(
            f"--{kind}",
            type=partial(PlantedFault.parse, kind),
            action="append",
            dest="faults",
            default=[],
            metavar="TEXT",
            help=meaning,
        )
