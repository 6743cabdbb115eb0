"""Score called reads against their truth, or against a reference. Uses nothing of miscall."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_FEWEST_CALLS = 1000


def _matrix(lines: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(lines), np.uint8).reshape(len(lines), -1)


def parse_fastq(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The letters and the qualities [read, cycle]."""
    lines = text.splitlines()
    return _matrix(lines[1::4]), _matrix(lines[3::4]) - 33


def read_truth(path: Path) -> np.ndarray:
    data = path.read_bytes()
    return _matrix((gzip.decompress(data) if path.suffix == ".gz" else data).split())


@dataclass(frozen=True)
class Score:
    perfect: float  # percent of reads
    wrong: float  # percent of bases
    quality_rmse: float  # Phred, over the qualities stated at least 1,000 times

    @classmethod
    def of(cls, fastq: bytes, truth: np.ndarray) -> "Score":
        letters, qualities = parse_fastq(fastq)
        wrong = letters != truth.reshape(letters.shape)
        calls = np.bincount(qualities.ravel())
        errors = np.bincount(qualities[wrong], minlength=len(calls))
        stated = np.flatnonzero(calls >= _FEWEST_CALLS)
        observed = -10 * np.log10(np.maximum(errors[stated], 0.5) / calls[stated])
        rmse = float(np.sqrt(np.mean((stated - observed) ** 2))) if len(stated) else np.nan
        return cls(100 * (~wrong.any(axis=1)).mean(), 100 * wrong.mean(), rmse)

    def __str__(self) -> str:
        return f"{self.perfect:.1f}% | {self.wrong:.2f}% | {self.quality_rmse:.1f}"


def best_mismatches(reads: np.ndarray, fasta: Path) -> np.ndarray:
    """[read, cycle], at the best of every ungapped place on a small circular genome."""
    genome = b"".join(fasta.read_bytes().splitlines()[1:]).upper()
    genome += genome[: reads.shape[1]]
    strands = (genome, genome.translate(bytes.maketrans(b"ACGT", b"TGCA"))[::-1])
    windows = np.concatenate(
        [
            np.lib.stride_tricks.sliding_window_view(
                np.frombuffer(strand, np.uint8), reads.shape[1]
            )
            for strand in strands
        ]
    )
    return np.array([windows[(windows != read).sum(axis=1).argmin()] != read for read in reads])
