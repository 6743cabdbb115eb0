"""The evidence on an allele, by the names of its columns."""

import math
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import numpy as np

from miscall import syscall
from miscall.classify.verdicts import CAUSES
from miscall.formats.bases import BASES

COUNTS = ("alt_forward", "depth_forward", "alt_reverse", "depth_reverse")
_OF_READS = ("context", "alt_quality", "ref_quality", "mates_confirm", "mates_contradict")
_LETTERS = BASES + "N"
_PAPER_BASES = 3  # its first features are bases


def counts_of(row: np.void | None) -> tuple[int | None, int | None, int | None, int | None]:
    if row is None:
        return None, None, None, None
    calls, depth = row["calls"].tolist(), row["depth"].tolist()
    return calls[0], depth[0], calls[1], depth[1]


@cache
def feature_names(*, is_paper: bool) -> tuple[str, ...]:
    if is_paper:
        return (*_OF_READS, "mates_shift", "panel_shift", *syscall.NAMES)
    by_cause = (
        f"{cause.name}_{part}"
        for cause in CAUSES
        for part in ("weight", "alt", "depth", cause.figure_name)
        if part
    )
    return (*_OF_READS, "noise_weight", "noise_rate", *by_cause)


class Features(Mapping[str, object]):
    """Empty if no read shows the allele. The values are worked out when they are asked for."""

    def __init__(self, row: np.void | None, *, is_paper: bool) -> None:
        self._row, self._is_paper = row, is_paper

    def __getitem__(self, name: str) -> object:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)

    @cached_property
    def _values(self) -> dict[str, object]:
        row = self._row
        if row is None or not (row["calls"].any() or row["reached"][:, 0].any()):
            return {}
        values: list[object] = ["".join(_LETTERS[base] for base in row["context"])]
        values += row[["quality", "reference_quality", "confirmed", "contradicted"]].tolist()
        if self._is_paper:
            *features, panel_shift = row["features"].tolist()
            bases = (_LETTERS[int(base)] for base in features[:_PAPER_BASES])
            values += [0, panel_shift, *bases, *features[_PAPER_BASES:]]
        else:
            values += row[["noise", "expected"]].tolist()
            columns = (row[name].tolist() for name in ("weights", "reached", "figures"))
            for cause, weight, reached, figure in zip(CAUSES, *columns, strict=True):
                known = None if math.isnan(figure) else figure
                values += [weight, *reached, *[known] * bool(cause.figure_name)]
        return dict(zip(feature_names(is_paper=self._is_paper), values, strict=True))
