"""Reduce an allele, however its caller wrote it, to the changes that the reads are asked about."""

from typing import NamedTuple

from miscall.formats.bases import BASES, CODE_TABLE
from miscall.molecules.terms import LONGEST_ALLELE


class Change(NamedTuple):
    offset: int  # from REF's first base
    removed: int
    added: bytes  # codes


def changes(ref: str, alt: str) -> list[Change]:
    """Each substituted base, or one gap. None for a symbolic or long allele, or one with an N."""
    if (ref + alt).strip(BASES):
        return []
    codes = alt.encode().translate(CODE_TABLE)
    if len(ref) == len(alt):
        return [Change(at, 1, codes[at : at + 1]) for at, base in enumerate(alt) if base != ref[at]]
    after = _shared_start(ref[::-1], alt[::-1])
    ref, alt = ref[: len(ref) - after], alt[: len(alt) - after]
    before = _shared_start(ref, alt)
    if max(len(ref), len(alt)) - before > LONGEST_ALLELE:
        return []
    return [Change(before, len(ref) - before, codes[before : len(alt)])]


def _shared_start(ref: str, alt: str) -> int:
    differing = (at for at, pair in enumerate(zip(ref, alt, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(ref), len(alt)))
