"""What a check takes, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

INSTRUMENT_KINDS = ("cycle", "tile", "lane", "context", "qualities")
LIBRARY_KINDS = ("oxidation", "deamination", "hairpin", "slippage")
KINDS = INSTRUMENT_KINDS + LIBRARY_KINDS
AT_ENDS = "the molecules' ends"
# A library's errors have good qualities; callers ignore some three in four of the instrument's.
_LIBRARY_WEIGHT = 4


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
    tiles: Sequence[str] = ()  # all of a bad patch
    is_in_both_mates: bool = False  # then a bad cycle is the library's
    trimming: tuple[str, int] | None = None  # the option of fastp that cures it, and its value

    @property
    def fold(self) -> float:
        return self.rate / self.usual_rate

    @property
    def harm(self) -> float:
        return self.excess * (_LIBRARY_WEIGHT if self.kind in LIBRARY_KINDS else 1)

    @property
    def source(self) -> str:
        return "library" if self.kind in LIBRARY_KINDS or self.is_in_both_mates else "instrument"

    @property
    def view(self) -> str:
        """Names the plot that shows it."""
        if self.kind in ("oxidation", "deamination"):
            return "ends" if AT_ENDS in self.where else "strands"
        return "flow cell" if self.kind in ("tile", "lane") else self.kind

    @property
    def title(self) -> str:
        return _TITLES[self.kind].format(self.where)


_TITLES = {
    "cycle": "errors in {}",
    "tile": "errors in {}",
    "lane": "errors in {}",
    "context": "errors at {}",
    "qualities": "base qualities that are too high",
    "oxidation": "oxidation, {}",
    "deamination": "deamination, {}",
    "hairpin": "hairpins at {}",
    "slippage": "slippage in {}",
}


@dataclass(frozen=True)
class Check:
    kind: str
    problems: Sequence[Problem] = ()
    not_checked: str | None = None  # the reason, as in "the read names hold no tiles"


def percent(rate: float) -> str:
    """Two digits, however small."""
    digits = np.format_float_positional(100 * rate, 2, fractional=False, trim="-")
    return f"{digits}%"


def times(fold: float) -> str:
    return f"{fold:,.0f} times" if fold >= 10 else f"{fold:.1f} times"
