"""The three ways in which FASTQ has written qualities. They can't be told apart by looking."""

from collections.abc import Iterable

OFFSET = 33
HIGHEST = 93
INVALID = 255

LOWEST_CHARACTER = {"phred33": "!", "phred64": "@", "solexa": ";"}
SCALES = tuple(LOWEST_CHARACTER)

# Read as Phred+33, the old scales run from 26 (Solexa's -5) to 76, and any run reaches 56 (Q25).
# True Phred+33 falls outside: raw reads have lower qualities, and consensus reads higher ones.
_OLD_SCALE_LOWEST, _OLD_SCALE_TOPS = 26, range(56, 77)
OLD_SCALE_WARNING = (
    "Warning: the base qualities look like Phred+64, so poor base calls were taken for good ones. "
    "If they are, convert them with `qual-recalibrate --no-model --quality-scale phred64` and run "
    "again."
)


def is_old_scale(calls_by_quality: Iterable[float]) -> bool:
    """Whether that is likely, which is reason to warn but not to convert."""
    seen = [quality for quality, calls in enumerate(calls_by_quality) if calls]
    return bool(seen) and seen[0] >= _OLD_SCALE_LOWEST and seen[-1] in _OLD_SCALE_TOPS


def to_phred(scale: str) -> bytes:
    """For each of the 256 bytes, its Phred value on this scale, or INVALID."""
    valid = range(ord(LOWEST_CHARACTER[scale]), OFFSET + HIGHEST + 1)
    return bytes(_phred(byte, scale) if byte in valid else INVALID for byte in range(256))


def _phred(byte: int, scale: str) -> int:
    if scale == "solexa":  # which states the odds of an error, not its probability
        from Bio.SeqIO.QualityIO import SOLEXA_SCORE_OFFSET, phred_quality_from_solexa

        return round(phred_quality_from_solexa(byte - SOLEXA_SCORE_OFFSET))
    return byte - ord(LOWEST_CHARACTER[scale])
