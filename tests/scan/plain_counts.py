"""The counting kernels in plain Python, a base at a time."""

from collections import Counter, defaultdict
from typing import NamedTuple

import pysam


class Call(NamedTuple):
    base: str
    reverse: bool
    quality: int
    cycle: int
    second_read: bool
    to_end: int | None  # in an unpaired read


class Blocks(list):
    add = list.append


def count(path, contigs, min_baseq=0):
    """By (contig index, position): the calls, and the pairs of calls as (forward, reverse)."""
    calls, pairs, mates = defaultdict(list), defaultdict(list), defaultdict(list)
    with pysam.AlignmentFile(path) as file:
        for read in file:
            if read.flag & 0xF04 or read.mapping_quality < 20:
                continue
            own = _calls_of(read, contigs[read.reference_name].upper(), min_baseq)
            for site, call in own.items():
                calls[site].append(call)
            if read.is_paired and not read.mate_is_unmapped:
                mates[read.query_name].append(own)
    for first, second in (both for both in mates.values() if len(both) == 2):
        for site in first.keys() & second.keys():
            if first[site].reverse != second[site].reverse:
                pairs[site].append(sorted((first[site], second[site]), key=lambda c: c.reverse))
    return calls, pairs


def _calls_of(read, reference, min_baseq):
    qualities = read.query_qualities or [255] * read.query_length
    kind, length = read.cigartuples[-1 if read.is_reverse else 0]
    clipped = length if kind == pysam.CHARD_CLIP else 0
    calls, offset, position = {}, 0, read.reference_start
    for kind, length in read.cigartuples:
        for step in range(length if kind in (pysam.CMATCH, pysam.CEQUAL, pysam.CDIFF) else 0):
            at, true = offset + step, reference[position + step : position + step + 1] or "N"
            base = read.query_sequence[at].replace("=", true)
            if true in "ACGT" and base in "ACGT" and qualities[at] >= min_baseq:
                cycle = clipped + (read.query_length - 1 - at if read.is_reverse else at)
                to_end = None if read.is_paired else clipped + read.query_length - 1 - cycle
                call = Call(base, read.is_reverse, qualities[at], cycle, read.is_read2, to_end)
                calls[read.reference_id, position + step] = call
        offset += length * ("MIDNSHP=X"[kind] in "MIS=X")
        position += length * ("MIDNSHP=X"[kind] in "MDN=X")
    return calls


def pair_kinds(pairs, true):
    """The paper's "reference", "snp" and "error" pairs at one site."""
    kinds = Counter()
    for forward, reverse in pairs:
        if forward.base == reverse.base:
            kinds["reference" if forward.base == true else "snp"] += 1
        elif true in (forward.base, reverse.base):
            kinds["error"] += 1
    return kinds
