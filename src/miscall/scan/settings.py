"""The choices that decide which sites are reported."""

from dataclasses import dataclass

from miscall.errors import UsageError

MODES = ("auto", "pairs", "strand", "reference")
NULLS = ("global", "motif", "quality")
CORRECTIONS = ("bonferroni", "bh")
BED_FORMATS = ("bed", "bed6")


@dataclass(frozen=True)
class ScanSettings:
    mode: str = "auto"
    null: str = "global"
    min_pairs: int = 10
    min_calls: int = 10  # in each direction for a strand test; in all for the reference test
    alpha: float = 0.05
    correction: str = "bonferroni"
    error_rate: float | None = None  # None estimates it from the run
    min_fold: float = 5.0  # these two are the auto mode's least effect
    min_rate: float = 0.01

    def __post_init__(self) -> None:
        for value, choices in (
            (self.mode, MODES),
            (self.null, NULLS),
            (self.correction, CORRECTIONS),
        ):
            if value not in choices:
                raise UsageError(f"{value!r} is not one of {', '.join(choices)}")
        if self.mode == "strand" and (self.null != "global" or self.error_rate is not None):
            raise UsageError(
                "--mode strand has no error rate, so --null and --error-rate can't apply"
            )
        if self.error_rate is not None and self.null != "global":
            raise UsageError(
                f"--error-rate replaces the rates of --null {self.null}; give only one"
            )

    @property
    def trials(self) -> str | None:
        """Whose qualities the counts must list."""
        if self.null != "quality":
            return None
        return "calls" if self.mode == "reference" else "pairs"
