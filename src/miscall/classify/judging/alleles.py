"""Reduce an allele, however its caller wrote it, to the changes that the reads are asked about."""

from typing import NamedTuple

from miscall.classify.judging.tallies import INDEL
from miscall.classify.profile.observations import LONGEST_INDEL
from miscall.formats.bases import BASES

CODES = {base: code for code, base in enumerate(BASES)}
_LONGEST_COMPLEX = 100  # bases that an allele replaces, beside its gap
_SLACK = 4  # beyond them, where an aligner may put the gap


class Change(NamedTuple):
    """The fields of a query, with an offset from REF's first base in place of its key."""

    offset: int
    base: int
    length: int = 0
    slack: int = 0
    bases: int = 0


def changes(ref: str, alt: str) -> list[Change]:
    """None of them for a symbolic allele, one with an N, or a long indel."""
    if (ref + alt).strip(BASES):
        return []
    if len(ref) == len(alt):
        return [Change(at, CODES[base]) for at, base in enumerate(alt) if base != ref[at]]
    gained, shorter = len(alt) - len(ref), min(len(ref), len(alt))
    before = _shared_start(ref, alt)
    after = _shared_start(ref[::-1], alt[::-1])
    replaced = max(shorter - before - after, 0)
    if abs(gained) > LONGEST_INDEL or replaced > _LONGEST_COMPLEX:
        return []
    # A complex allele is judged by its gap, which goes where it leaves the fewest mismatches.
    start = min(range(before, before + replaced + 1), key=lambda at: _mismatches(ref, alt, at))
    inserted = sum(
        CODES[base] << 2 * at for at, base in enumerate(alt[start : start + gained][:16])
    )
    slack = replaced + _SLACK if replaced else 0
    return [Change(start - 1, INDEL, gained, slack, inserted if gained > 0 else 0)]


def _mismatches(ref: str, alt: str, gap: int) -> int:
    shorter, longer = sorted((ref, alt), key=len)
    return sum(map(str.__ne__, shorter, longer[:gap] + longer[gap + len(longer) - len(shorter) :]))


def _shared_start(ref: str, alt: str) -> int:
    differing = (at for at, pair in enumerate(zip(ref, alt, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(ref), len(alt)))
