"""The kernels in plain Python, one base at a time."""

import re
from collections import Counter, defaultdict
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from miscall.alignments import open_alignments
from miscall.classify.judging.tallies import SUMS, TALLY
from miscall.classify.pileup import Reads
from miscall.formats.reference import open_reference


class Call(NamedTuple):
    name: str
    pairs: bool
    base: int
    reverse: int
    quality: int
    next_quality: int | None
    read_quality: int
    left: int
    right: int


@contextmanager
def opened(bam, fasta, **settings):
    with open_reference(fasta) as reference, open_alignments(bam, reference) as reader:
        yield Reads(reader, reference, **settings)


def code(letter):
    return "ACGT".find(letter.upper()) % 5


def pile_up(contigs, reads, min_baseq=0):
    """The calls at each (contig index, position)."""
    piles = defaultdict(list)
    for read in reads:
        if read.flag & 0xF04 or read.mapq < 20:
            continue
        reference, reverse = contigs[read.contig], read.flag >> 4 & 1
        is_stated = read.qualities != "*"
        qualities = (
            [ord(c) - 33 for c in read.qualities] if is_stated else [30] * len(read.sequence)
        )
        mean = int(sum(min(q, 40) for q in qualities) / len(qualities) + 0.5)
        aligned = list(_aligned(read))
        for offset, position in aligned:
            if position >= len(reference) or code(reference[position]) == 4:
                continue
            letter = read.sequence[offset]
            base = code(reference[position] if letter == "=" else letter)
            following = offset + (-1 if reverse else 1)
            has_next = is_stated and 0 <= following < len(qualities)
            if base < 4 and (qualities[offset] >= min_baseq or not is_stated):
                piles[list(contigs).index(read.contig), position].append(
                    Call(
                        read.name,
                        read.flag & 0x9 == 1,
                        base,
                        reverse,
                        qualities[offset],
                        qualities[following] if has_next else None,
                        mean,
                        offset - aligned[0][0],
                        aligned[-1][0] - offset,
                    )
                )
    return piles


def _aligned(read):
    offset, position = 0, read.position
    for length, kind in re.findall(r"(\d+)(\D)", read.cigar):
        if kind in "M=X":
            yield from ((offset + step, position + step) for step in range(int(length)))
        offset += int(length) * (kind in "MIS=X")
        position += int(length) * (kind in "MDN=X")


def mate_pairs(calls):
    """The forward and the reverse call of each molecule that has both."""
    forward = {call.name: call for call in calls if call.pairs and not call.reverse}
    return [(forward[c.name], c) for c in calls if c.pairs and c.reverse and c.name in forward]


def add_up(calls):
    sums = np.zeros((), SUMS)
    for call in calls:
        cell, distance = (call.base, call.reverse), min(call.left, call.right)
        sums["calls"][cell] += 1
        sums["quality"][cell] += min(call.quality, 40)
        sums["trust"][cell] += round(1000 / (1 + 20 * 10 ** (-call.quality / 10)))
        band = sum(distance >= limit for limit in (3, 6, 10, 15, 21, 30))
        is_right = call.right < call.left
        sums["places"][call.base, 12 if band == 6 else band + 6 * is_right] += 1
        sums["early"][call.reverse] += is_right == call.reverse and distance < 35
        sums["read_quality"] += call.read_quality
        if call.next_quality is not None:
            step = call.quality - call.next_quality
            sums["steps"][call.reverse] += (1, step, step**2)
    return sums


def tally(calls, reference, position):
    """All mates are put in the first half, since the coins are the kernel's own."""
    result = np.zeros((), TALLY)
    result["context"] = [code(letter) for letter in f"NN{reference}NN"[position : position + 5]]
    pairs = mate_pairs(calls)
    result["every_read"] = add_up(calls)
    result["mates"][0] = add_up(call for pair in pairs for call in pair)
    for forward, reverse in pairs:
        result["pairs"][forward.base, reverse.base] += 1
        if forward.base == reverse.base and min(forward.quality, reverse.quality) >= 10:
            result["confirmed"][forward.base] += 1
        for call, mate in ((forward, reverse), (reverse, forward)):
            result["witnessed"][call.base, mate.base] += mate.quality >= 10
    return result


def candidates(piles, contigs, min_reads, min_fraction):
    found = []
    for (contig, position), calls in sorted(piles.items()):
        true = code(list(contigs.values())[contig][position])
        others = Counter(call.base for call in calls if call.base != true)
        best = max(range(4), key=lambda base: (others[base], -base))
        others[best] = others.total()
        found += [
            (contig, position, base)
            for base in range(4)
            if others[base] >= min_reads and others[base] / len(calls) >= min_fraction
        ]
    return found
