"""The kernels in plain Python, one base at a time."""

import re
from collections import Counter, defaultdict
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from miscall.alignments import open_alignments
from miscall.classify.judging._tallies import SUMS, TALLY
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
    strand: int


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
        before, after = (
            int(clip[1]) if (clip := re.search(end, read.cigar)) else 0
            for end in (r"^(\d+)H", r"(\d+)H$")
        )
        for offset, position in _aligned(read):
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
                        min(before + offset, 255),
                        min(after + len(qualities) - 1 - offset, 255),
                        reverse ^ (read.flag & 0x81 == 0x81),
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


def sound_bases(calls):
    """The base of each molecule that has a good call, unless its mate contradicts that."""
    pairs = mate_pairs(calls)
    paired = {id(call) for pair in pairs for call in pair}
    yield from (call.base for call in calls if id(call) not in paired and call.quality >= 20)
    for pair in pairs:
        yield from {
            call.base
            for call, mate in (pair, pair[::-1])
            if call.quality >= 20 and (mate.base == call.base or mate.quality < 10)
        }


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
        sums["early"][call.reverse] += (call.right if call.reverse else call.left) < 35
        sums["read_quality"] += call.read_quality
        if call.next_quality is not None:
            step = call.quality - call.next_quality
            sums["steps"][call.reverse] += (1, step, step**2)
    return sums


def tally(calls, reference, position):
    """All mates count as kept, since the coins are the kernel's own."""
    result = np.zeros((), TALLY)
    result["context"] = [code(letter) for letter in f"NN{reference}NN"[position : position + 5]]
    pairs = mate_pairs(calls)
    result["every_read"] = add_up(calls)
    result["kept_mates"] = add_up(call for pair in pairs for call in pair)
    mate_of = {id(call): mate for pair in pairs for call, mate in (pair, pair[::-1])}
    for call in calls:
        mate = mate_of.get(id(call), call)
        is_refuted = mate.base != call.base and mate.quality >= 10
        if call.quality >= 20:
            result["refuted" if is_refuted else "good"][call.base, call.reverse] += 1
        result["confident"][call.base] += call.quality >= 30 and not is_refuted
        result["last_cycles"][call.base] += (call.left if call.reverse else call.right) < 2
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
