"""Which clusters train a base caller, and what tells their true bases."""

from collections.abc import Sequence
from dataclasses import dataclass

from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath


@dataclass(frozen=True)
class SurveySettings:
    reference: Reference | None = None
    calls: Sequence[StrPath] = ()
    """Files of the vendor's base calls, or of aligned reads."""
    mismatches: int = 5
    """The most in a read that counts as mapped, as in the Ibis paper."""
    clusters: int = 60_000
    """Half of these show enough errors to measure Q40."""
    tiles: int = 10
    """Ibis needed 10 to 15 tiles of a control lane."""
