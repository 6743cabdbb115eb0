"""Pairs of reads with known fragments and errors, and FASTQ files of them."""

import io
from typing import NamedTuple

import numpy as np
from Bio.Seq import reverse_complement

from miscall.formats.streams import Source
from miscall.overlaps.measure import measure_overlaps
from miscall.overlaps.pairs import read_pairs
from miscall.overlaps.search import find_overlaps

ADAPTERS = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"


class Read(NamedTuple):
    bases: str
    qualities: str


def random_bases(rng, length):
    return np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=length)].tobytes().decode()


def flawless(fragment, lengths=(100, 100), quality="I"):
    """Past the fragment come the adapter, and the Gs of a two-colour instrument."""
    strands = fragment, reverse_complement(fragment)
    return [
        Read((strand + adapter).ljust(length, "G")[:length], quality * length)
        for strand, adapter, length in zip(strands, ADAPTERS, lengths, strict=True)
    ]


def miscalled(read, cycles, rng):
    letters = list(read.bases)
    for cycle in cycles:
        letters[cycle] = "ACGT".replace(letters[cycle], "")[rng.integers(3)]
    return read._replace(bases="".join(letters))


def run_of_pairs(count, error_rates, seed=0, fragments=(60, 160), qualities="I"):
    """`error_rates(number, read, Read)` gives the chance of an error in each cycle.

    Returns the pairs, and the (pair, read, cycle) of each error in an overlap, and those calls.
    """
    rng = np.random.default_rng(seed)
    pairs, errors, calls = [], [], 0
    stated = np.frombuffer(qualities.encode(), np.uint8)
    for number in range(count):
        length = int(rng.integers(*fragments))
        mates = flawless(random_bases(rng, length))
        for side, read in enumerate(mates):
            read = read._replace(qualities=rng.choice(stated, 100).tobytes().decode())
            wrong = np.flatnonzero(rng.random(100) < error_rates(number, side, read))
            mates[side] = miscalled(read, wrong, rng)
            errors += [(number, side, cycle) for cycle in wrong if length - 100 <= cycle < length]
            calls += max(min(length, 200 - length), 0)
        pairs.append(mates)
    return pairs, np.array(errors).reshape(-1, 3), calls


def fastq_texts(pairs, name=lambda number: f"pair{number}"):
    return [
        "".join(
            f"@{name(number)}\n{pair[side].bases}\n+\n{pair[side].qualities}\n"
            for number, pair in enumerate(pairs)
        )
        for side in (0, 1)
    ]


def interleaved(texts):
    lines = [text.splitlines(keepends=True) for text in texts]
    return "".join(
        "".join(side[at : at + 4]) for at in range(0, len(lines[0]), 4) for side in lines
    )


def sources(texts):
    streams = (io.BufferedReader(io.BytesIO(text.encode())) for text in texts)
    return [Source(f"R{side}", stream, "FASTQ", None) for side, stream in enumerate(streams, 1)]


def measured(pairs, **options):
    return measure_overlaps(sources(fastq_texts(pairs)), **options)


def overlaps_of(pairs):
    return np.concatenate(list(map(find_overlaps, read_pairs(sources(fastq_texts(pairs))))))
