"""Which reads and calls the tools learn from. `record.pxd` applies it."""

from dataclasses import dataclass, fields
from typing import Any, Self

# In the order of `SkipReason` in record.pxd.
SKIP_REASONS = (
    "unmapped",
    "secondary",
    "supplementary",
    "qc_failed",
    "duplicate",
    "low_mapq",
    "no_sequence",
)


@dataclass(frozen=True)
class ReadFilter:
    min_mapq: int = 20
    min_baseq: int = 0
    keep_duplicates: bool = False

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        """Remove its fields from a function's keyword arguments."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})
