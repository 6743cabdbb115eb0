"""What a tool hands back for the closing message and the side outputs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str  # how to read it
    figure: Figure


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    searchable: bool = False  # it is then searched, sorted and paged in the browser


class Instruction(str):
    """A detail that ends in a command. The page sets the command as code."""

    words: str
    command: str

    @classmethod
    def of(cls, words: str, command: str) -> Instruction:
        text = cls(f"{words} {command}")
        text.words, text.command = words, command
        return text


@dataclass(frozen=True)
class Metric:
    """A column of MultiQC's general statistics."""

    key: str
    title: str
    description: str
    value: float | str | None
    format: str = "{:,.0f}"
    suffix: str = ""
    hidden: bool = False  # until the reader asks for it; a tool shows three at most


@dataclass(frozen=True)
class Findings:
    sample: str
    headline: str  # the finding in plain words
    details: Sequence[str]  # a few more sentences
    summary: Mapping[str, Any]  # NumPy values are fine; NaN and infinity become null
    metrics: Sequence[Metric] = ()
    tables: Sequence[Table] = ()
    plots: Callable[[], Iterable[Plot]] = tuple  # called only for a report
    # For a run over several samples: MultiQC gets these rows instead of `metrics`.
    metrics_by_sample: Mapping[str, Sequence[Metric]] | None = None
    long_tables: Callable[[], Iterable[Table]] = tuple  # called only for a report

    def with_warnings(self, warnings: Sequence[str]) -> Findings:
        """They come first among the details, and stand in the summary."""
        summary = {**self.summary, "warnings": list(warnings)}
        return replace(self, details=[*warnings, *self.details], summary=summary)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(rate: float) -> str:
    """Two digits, however small."""
    rounded = Decimal(f"{100 * rate:.2g}")
    return f"{rounded.normalize():f}%"


def sample_from_path(path: object) -> str:
    """A sample's name when the data give none: the file's name without its suffixes."""
    if not isinstance(path, str | os.PathLike):
        return "sample"  # data in memory
    if path == "-":
        return "stdin"
    return os.path.splitext(os.path.basename(os.path.normpath(path)).removesuffix(".gz"))[0]
