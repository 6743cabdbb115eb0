"""What a check hands back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from miscall.formats.read_names import Tile
from miscall.stats.excess import Counts

# Each kind's title, which takes its place.
_TITLES = {
    "cycle": "errors in {}",
    "decline": "errors that rise along {}",
    "tile": "errors in {}",
    "lane": "errors in {}",
    "context": "errors at {}",
    "qualities": "base qualities that are too high",
    "poly_g": "tails of G in {}",
    "no_calls": "Ns in {}",
    "oxidation": "oxidation, {}",
    "deamination": "deamination, {}",
    "hairpin": "hairpins at {}",
    "slippage": "slippage in {}",
    "foreign_reads": "foreign reads in {}",
}
KINDS = tuple(_TITLES)
LIBRARY_KINDS = KINDS[-5:]
AT_ENDS = "the molecules' ends"
TOO_FEW = "there are too few base calls"
# A library's errors have good qualities; callers ignore some three in four of the instrument's.
_LIBRARY_WEIGHT = 4
# What makes a problem serious. It adds as many errors as a good run has in all ...
SERIOUS_EXCESS = 5e-4
# ... or it spoils so many of the reads at some sites that it passes for a variant.
SERIOUS_RATE = 0.05


@dataclass(frozen=True)
class Problem:
    kind: str  # one of KINDS
    where: str  # as in "lane 2, tile 1211"
    rate: float  # of errors there
    usual_rate: float  # in the rest of the run
    excess: float  # the errors that it adds, over all base calls
    log_p: float  # corrected for the number of tests
    finding: str  # a sentence with the figures and what they count
    advice: str
    is_serious: bool
    tiles: Sequence[Tile] = ()
    is_in_both_mates: bool = False  # then a bad cycle is the library's
    trimming: tuple[str, int] | None = None  # the option of fastp that cures it, and its value
    stretches: Sequence[Mapping[str, Any]] = ()  # of foreign reads, for the summary

    @property
    def severity(self) -> str:
        return "serious" if self.is_serious else "minor"

    @property
    def fold(self) -> float:
        return self.rate / self.usual_rate

    @property
    def harm(self) -> tuple[bool, float]:
        return self.is_serious, self.excess * (_LIBRARY_WEIGHT if self.kind in LIBRARY_KINDS else 1)

    @property
    def source(self) -> str:
        return "library" if self.kind in LIBRARY_KINDS or self.is_in_both_mates else "instrument"

    @property
    def title(self) -> str:
        return _TITLES[self.kind].format(self.where)

    def summary(self) -> dict[str, Any]:
        stated = ("kind", "severity", "where", "source", "rate", "usual_rate", "fold", "excess")
        places = {"tiles": [tile.name for tile in self.tiles], "stretches": list(self.stretches)}
        return (
            {name: getattr(self, name) for name in stated}
            | {"p_value": math.exp(self.log_p), "finding": self.finding, "advice": self.advice}
            | {name: its for name, its in places.items() if its}
        )


@dataclass(frozen=True)
class Check:
    kind: str
    problems: Sequence[Problem] = ()
    not_checked: str | None = None  # the reason, as in "the read names hold no tiles"

    @classmethod
    def of(
        cls, kind: str, problems: Sequence[Problem], could_show: bool, reason: str = TOO_FEW
    ) -> "Check":
        return cls(kind, problems, None if problems or could_show else reason)


def contrast(counts: Counts, cells: Any) -> tuple[float, float, float]:
    """The rate in some cells, the rate in all others, and the errors added over all calls."""
    here, everywhere = counts.total(cells), counts.total()
    rest = max(everywhere.errors - here.errors, 1) / max(everywhere.calls - here.calls, 1)
    rate = float(here.errors / here.calls)
    return rate, float(rest), float((rate - rest) * here.calls / everywhere.calls)


def times(fold: float) -> str:
    return f"{fold:,.0f} times" if fold >= 10 else f"{fold:.1f} times"
