"""Decide whose reads judge which sample of a VCF."""

from collections.abc import Sequence
from dataclasses import dataclass

from miscall.errors import DataError


@dataclass(frozen=True)
class Matching:
    read_samples: list[str]  # to be kept apart; none pools all reads
    columns: list[int]  # the VCF sample of each; empty if the sites have no samples


def match_samples(listed: Sequence[str], sequenced: Sequence[str], chosen: str | None) -> Matching:
    """`listed` are the VCF's samples and `sequenced` the reads'. A lone sample needs no name."""
    if chosen is None:
        if not listed or (len(listed) == 1 and len(sequenced) <= 1):
            return Matching([], [0] * len(listed))
        names = [name for name in dict.fromkeys(listed) if name in sequenced]
        if not names:
            raise DataError(
                f"no sample of the VCF ({_some(listed)}) is among those of the reads "
                f"({_some(sequenced)}); say with --sample whose reads these are"
            )
        return Matching(names if len(sequenced) > 1 else [], list(map(listed.index, names)))
    for names, where in ((list(listed), "VCF"), (list(sequenced), "reads")):
        if len(names) > 1 and chosen not in names:
            raise DataError(f"{chosen!r} is not among the samples of the {where} ({_some(names)})")
    if (listed or sequenced) and chosen not in (*listed, *sequenced):
        raise DataError(f"no input has a sample {chosen!r}, only {_some([*listed, *sequenced])}")
    columns = [listed.index(chosen)] if len(listed) > 1 else [0] * len(listed)
    return Matching([chosen] if len(sequenced) > 1 else [], columns)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:3])) + ", ..." * (len(names) > 3) or "none is named"
