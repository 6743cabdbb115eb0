"""Molecules of any haplotype, read into FASTQ for an aligner. Bases are 0 to 3 for A, C, G, T."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.planting import ACGT, CODE, Allele

NOVASEQ_BINS = (2, 11, 25, 37)
_LONGEST_MOLECULE = 500
_PCR_ERRORS = 1e-4  # per base; both mates show them
_ADAPTER = CODE[list(b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC")]  # TruSeq


class ErrorSite(NamedTuple):
    site: int
    reverse: bool
    base: int  # on the top strand
    rate: float
    quality: float | None  # of the wrong calls; None leaves them like the others


def random_bases(length: int, rng: np.random.Generator) -> np.ndarray:
    """With the human genome's 41% of G and C."""
    return rng.choice(4, length, p=(0.295, 0.205, 0.205, 0.295)).astype(np.uint8)


def text(bases: np.ndarray) -> str:
    return ACGT[bases].tobytes().decode()


def codes(letters: str) -> np.ndarray:
    return CODE[np.frombuffer(letters.encode(), np.uint8)]


def snv(genome: np.ndarray, site: int, base: int) -> Allele:
    return Allele("chr1", int(site) + 1, "ACGT"[genome[site]], "ACGT"[base])


def other_base(base: int, rng: np.random.Generator) -> int:
    """A transition two times in three."""
    return base ^ rng.choice([2, 2, 2, 2, 1, 3])


def miscopy(bases: np.ndarray, rate: float, rng: np.random.Generator) -> None:
    errors = rng.integers(0, bases.size, rng.poisson(rate * bases.size))
    bases.flat[errors] ^= rng.choice(np.array([2, 2, 2, 2, 1, 3], np.uint8), len(errors))


@dataclass
class Molecules:
    """A row of top-strand bases for each; `from_bottom` says that read 1 is the reverse read."""

    bases: np.ndarray
    start: np.ndarray
    length: np.ndarray
    from_bottom: np.ndarray

    @classmethod
    def cut(
        cls,
        haplotype: np.ndarray,
        start: np.ndarray,
        length: np.ndarray,
        rng: np.random.Generator,
        pcr_errors: float = _PCR_ERRORS,
    ) -> "Molecules":
        width = int(length.max())
        bases = sliding_window_view(np.pad(haplotype, (0, width)), width)[start]
        miscopy(bases, pcr_errors, rng)
        return cls(bases, start, length, rng.random(len(start)) < 0.5)

    @classmethod
    def shotgun(
        cls,
        haplotype: np.ndarray,
        depth: float,
        cycles: int,
        rng: np.random.Generator,
        pcr_errors: float = _PCR_ERRORS,
    ) -> "Molecules":
        """Enough for that depth in pairs, with inserts of about 350."""
        count = round(depth * len(haplotype) / (2 * cycles))
        length = rng.normal(350, 60, count).astype(int).clip(cycles, _LONGEST_MOLECULE)
        return cls.cut(haplotype, rng.integers(0, len(haplotype) - length), length, rng, pcr_errors)

    @classmethod
    def pooled(cls, parts: Sequence["Molecules"]) -> "Molecules":
        """One library, so that no tile gives away where a molecule came from."""
        width = max(part.bases.shape[1] for part in parts)
        bases = [np.pad(part.bases, ((0, 0), (0, width - part.bases.shape[1]))) for part in parts]
        columns = zip(*((part.start, part.length, part.from_bottom) for part in parts), strict=True)
        return cls(np.concatenate(bases), *map(np.concatenate, columns))

    def give(
        self, site: int, base: int, fraction: float | np.ndarray, rng: np.random.Generator
    ) -> None:
        """Put a base at a site of the haplotype, with one chance for all or one for each."""
        rows = np.flatnonzero((self.start <= site) & (site < self.start + self.length))
        rows = rows[rng.random(len(rows)) < np.broadcast_to(fraction, len(self.start))[rows]]
        self.bases[rows, site - self.start[rows]] = base

    def slip(self, site: int, gains: float, losses: float, rng: np.random.Generator) -> np.ndarray:
        """These shares double or lose the base at a site. Work from right to left. Gives counts."""
        rows = np.flatnonzero((self.start <= site) & (site < self.start + self.length - 1))
        fate = np.searchsorted([gains, gains + losses], rng.random(len(rows)))
        for row, loses in zip(rows[fate < 2], fate[fate < 2], strict=True):
            rest = self.bases[row, site - self.start[row] :]
            rest[:] = np.r_[rest[1:], rest[-1]] if loses else np.r_[rest[0], rest[:-1]]
        return np.bincount(fate, minlength=2)[:2]

    def copied(self, copies: int | np.ndarray) -> "Molecules":
        """So many of each. A mask selects."""
        return Molecules(*(np.repeat(column, copies, axis=0) for column in vars(self).values()))

    def fastq(
        self,
        cycles: int,
        rng: np.random.Generator,
        *,
        paired: bool = True,
        errors: Iterable[ErrorSite] = (),
        bins: tuple[int, ...] = (),
        tile: int = 1101,
        call: Callable[..., np.ndarray] | None = None,
        suffixes: Sequence[str] = (),
    ) -> str:
        """Interleaved reads. Give each set of molecules in a file its own tile, for the names.

        `call` takes the place of `call_bases`, and each molecule's suffix is put after its name.
        """
        mates = 1 + paired
        row = np.repeat(np.arange(len(self.start)), mates)
        reverse = self.from_bottom[row] ^ (np.arange(len(row)) % mates == 1)
        first = np.where(reverse, self.length[row] - cycles, 0)
        padded = np.pad(self.bases, ((0, 0), (len(_ADAPTER), len(_ADAPTER))))
        bases = sliding_window_view(padded, cycles, axis=1)[row, first + len(_ADAPTER)]
        bases[reverse] = 3 - bases[reverse, ::-1]
        for length in np.unique(self.length[self.length < cycles]):
            bases[self.length[row] == length, length:] = _ADAPTER[: cycles - length]
        qualities = call(bases, rng) if call else call_bases(bases, rng, bins)
        for error in errors:
            offset = error.site - self.start[row] - first
            reads = np.flatnonzero((reverse == error.reverse) & (offset >= 0) & (offset < cycles))
            reads = reads[rng.random(len(reads)) < error.rate]
            wrong = reads, cycles - 1 - offset[reads] if error.reverse else offset[reads]
            bases[wrong] = 3 - error.base if error.reverse else error.base
            if error.quality is not None:
                qualities[wrong] = rng.normal(error.quality, 6, len(reads)).clip(2, 41)
        lines = (as_lines(matrix) for matrix in (ACGT[bases], qualities + 33))
        suffixes = suffixes or [""] * len(self.start)
        return "".join(
            f"@M1:1:FC:1:{tile}:{1000 + n // 1000}:{1000 + n % 1000}{suffixes[n]}\n"
            f"{calls}\n+\n{stated}\n"
            for n, calls, stated in zip(row.tolist(), *lines, strict=True)
        )


def as_lines(letters: np.ndarray) -> list[str]:
    whole, width = letters.tobytes().decode(), letters.shape[1]
    return [whole[at : at + width] for at in range(0, len(whole), width)]


def call_bases(
    bases: np.ndarray, rng: np.random.Generator, bins: tuple[int, ...] = ()
) -> np.ndarray:
    """Put errors into reads in the order of their cycles, and return the stated qualities.

    Most calls are good. Poor ones gather in poor reads and late cycles. Half of the errors repeat
    the base before, and calls after GG err four times as often as they state.
    """
    progress = np.linspace(0, 1, bases.shape[1], dtype=np.float32) ** 2
    poor_share = rng.lognormal(-0.5, 1, (len(bases), 1)).astype(np.float32) * (
        0.015 + progress / 12
    )
    good = 39 - 3 * progress - 1.5 * rng.standard_exponential(bases.shape, np.float32)
    is_poor = rng.random(bases.shape, np.float32) < poor_share
    qualities = good.clip(20).astype(np.uint8)
    qualities[is_poor] = rng.integers(7, 30, is_poor.sum())
    if bins:
        nearest = np.abs(np.arange(42)[:, None] - bins).argmin(axis=1)
        qualities = np.array(bins, np.uint8)[nearest][qualities]
    rate = (10 ** (-np.arange(42, dtype=np.float32) / 10))[qualities]
    rate[:, 2:][(bases[:, 1:-1] == 2) & (bases[:, :-2] == 2)] *= 4
    read, cycle = np.nonzero(rng.random(bases.shape, np.float32) < rate)
    true, before = bases[read, cycle], bases[read, cycle - 1]
    lags = (before != true) & (rng.random(len(read)) < 0.5)
    bases[read, cycle] = np.where(lags, before, (true + rng.integers(1, 4, len(read))) % 4)
    return qualities
