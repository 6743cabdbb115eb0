"""The three ways in which FASTQ has written qualities. They can't be told apart by looking."""

OFFSET = 33
HIGHEST = 93
INVALID = 255

LOWEST_CHARACTER = {"phred33": "!", "phred64": "@", "solexa": ";"}
SCALES = tuple(LOWEST_CHARACTER)


def to_phred(scale: str) -> bytes:
    """For each of the 256 bytes, its Phred value on this scale, or INVALID."""
    valid = range(ord(LOWEST_CHARACTER[scale]), OFFSET + HIGHEST + 1)
    return bytes(_phred(byte, scale) if byte in valid else INVALID for byte in range(256))


def _phred(byte: int, scale: str) -> int:
    if scale == "solexa":  # which states the odds of an error, not its probability
        from Bio.SeqIO.QualityIO import SOLEXA_SCORE_OFFSET, phred_quality_from_solexa

        return round(phred_quality_from_solexa(byte - SOLEXA_SCORE_OFFSET))
    return byte - ord(LOWEST_CHARACTER[scale])
