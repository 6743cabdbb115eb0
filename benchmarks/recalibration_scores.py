"""Score base qualities against a reference, with pysam and NumPy alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class AlignedCalls:
    """The calls of A, C, G or T on such a reference base, for reads on one contig."""

    position: NDArray[np.int64]
    quality: NDArray[np.uint8]
    wrong: NDArray[np.bool_]


@dataclass(frozen=True)
class Score:
    log_loss: float  # bits per 1,000 calls
    deviation: float  # Phred

    def __str__(self) -> str:
        return f"{self.log_loss:.2f} / {self.deviation:.2f}"


def is_used(read: pysam.AlignedSegment) -> bool:
    return not read.flag & 0xF04 and read.mapping_quality >= 20


def aligned_calls(bam: Path, reference: Path) -> AlignedCalls:
    with pysam.FastaFile(str(reference)) as fasta:
        genome = np.frombuffer(fasta.fetch(fasta.references[0]).upper().encode(), np.uint8)
    starts, letters, qualities = [], [], []
    with pysam.AlignmentFile(str(bam)) as reads:
        for read in filter(is_used, reads):
            offset, position = 0, read.reference_start
            for operation, length in read.cigartuples:
                if operation in (0, 7, 8):
                    starts.append(position)
                    letters.append(read.query_sequence[offset : offset + length])
                    qualities.append(read.query_qualities[offset : offset + length])
                offset += length * (operation in (0, 1, 4, 7, 8))
                position += length * (operation in (0, 2, 3, 7, 8))
    lengths = np.array([len(block) for block in letters])
    positions = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    called, expected = np.frombuffer("".join(letters).encode(), np.uint8), genome[positions]
    is_base = np.isin(np.arange(256), list(b"ACGT"))
    keep = is_base[called] & is_base[expected]
    stated = np.frombuffer(b"".join(qualities), np.uint8)
    return AlignedCalls(positions[keep], stated[keep], (called != expected)[keep])


def variant_sites(calls: AlignedCalls) -> NDArray[np.intp]:
    """Where at least 10% of the calls of quality 20 or more differ from the reference."""
    confident = calls.quality >= 20
    depth = np.bincount(calls.position[confident])
    differing = np.bincount(calls.position[confident], calls.wrong[confident])
    return np.flatnonzero((differing > 0) & (differing >= 0.1 * depth))


def score(calls: AlignedCalls, variants: NDArray[np.integer], among: ArrayLike = True) -> Score:
    keep = ~np.isin(calls.position, variants) & among
    counts = np.bincount(calls.quality[keep])
    errors = np.bincount(calls.quality[keep], calls.wrong[keep])
    stated = np.arange(len(counts))
    rate = np.minimum(10 ** (-stated / 10), 0.75)
    bits = -(errors @ np.log2(rate) + (counts - errors) @ np.log2(1 - rate))
    enough = errors >= 20
    gaps = stated[enough] + 10 * np.log10(errors[enough] / counts[enough])
    deviation = np.sqrt(np.average(gaps**2, weights=counts[enough]))
    return Score(1000 * bits / counts.sum(), deviation)


def split_in_halves(bam: Path, folder: Path) -> tuple[Path, Path]:
    """The first and the second half of the used reads, in file order."""
    halves = folder / "first.bam", folder / "second.bam"
    with pysam.AlignmentFile(str(bam)) as source:
        reads = list(filter(is_used, source))
        middle = len(reads) // 2
        for path, half in zip(halves, (reads[:middle], reads[middle:]), strict=True):
            with pysam.AlignmentFile(str(path), "wbu", template=source) as output:
                for read in half:
                    output.write(read)
    return halves
