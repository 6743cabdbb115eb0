"""The walk in plain Python, one base at a time."""

import re
from collections import Counter, defaultdict

from miscall.pileup.terms import NO_GAP, NO_MATE, SAME_GAP, Kind

FIELDS = ("kind", "length", "base", "quality", "cycle", "reverse", "second_read")
FIELDS += ("mate_base", "mate_quality", "left", "right")


def code(letter):
    return "ACGT".find(letter.upper()) % 5


def operations(read):
    """Kind, length, offset in SEQ and position of each."""
    offset, position = 0, read.position
    for length, kind in re.findall(r"(\d+)(\D)", read.cigar):
        yield kind, int(length), offset, position
        offset += int(length) * (kind in "MIS=X")
        position += int(length) * (kind in "MDN=X")


def qualities_of(read):
    stated = [ord(letter) - 33 for letter in read.qualities]
    return [255] * len(read.sequence) if read.qualities == "*" else stated


def calls_of(read, reference, min_baseq):
    """By position: offset, base and quality."""
    calls, qualities = {}, qualities_of(read)
    for kind, length, offset, position in operations(read):
        for step in range(length if kind in "M=X" else 0):
            true = code(reference[position + step : position + step + 1] or "N")
            letter, quality = read.sequence[offset + step], qualities[offset + step]
            base = true if letter == "=" else code(letter)
            if true < 4 and base < 4 and quality >= min_baseq:
                calls[position + step] = offset + step, base, quality
    return calls


def walk(contigs, reads, min_baseq):
    """Counts by (contig index, position, track), and events as rows of contig, position, FIELDS."""
    used = [read for read in reads if not read.flag & 0xF04 and read.mapq >= 20]
    by_name = defaultdict(list)
    for read in used:
        if read.flag & 9 == 1:
            by_name[read.name].append(read)
    counts, events = Counter(), Counter()
    for read in used:
        mates = [m for m in by_name[read.name] if (m.flag ^ read.flag) & 16 and read.flag & 9 == 1]
        contig = list(contigs).index(read.contig)
        for position, what in _walk_read(read, mates, contigs[read.contig], min_baseq):
            (counts if len(what) < len(FIELDS) else events)[contig, position, *what] += 1
    return counts, events


def _walk_read(read, mates, reference, min_baseq):
    reverse, second = read.flag >> 4 & 1, read.flag >> 7 & 1
    steps, qualities = list(operations(read)), qualities_of(read)
    aligned = [at + i for kind, n, at, _ in steps if kind in "M=X" for i in range(n)]
    hard = steps[-reverse][1] * (steps[-reverse][0] == "H")

    def event(kind, length, base, offset, bases, mate):
        earliest = max(min(offset + (bases - 1) * reverse, len(qualities) - 1), 0)
        cycle = hard + (len(qualities) - 1 - earliest if reverse else earliest)
        sides = (
            min(max(n, 0), 255) for n in (offset - aligned[0], aligned[-1] + 1 - offset - bases)
        )
        return kind, length, base, qualities[earliest], cycle, reverse, second, *mate, *sides

    theirs = calls_of(mates[0], reference, min_baseq) if mates else {}
    for position, (offset, base, _) in calls_of(read, reference, min_baseq).items():
        mate = theirs[position][1:] if position in theirs else (NO_MATE, 0)
        yield position, ("calls", reverse, reverse ^ second)
        if position in theirs and reverse:
            yield position, ("pairs",)
        yield position, event(Kind.CALL, 1, base, offset, 1, mate)
        if base != code(reference[position]):
            yield position, event(Kind.SUBSTITUTION, 1, base, offset, 1, mate)
    end = min(steps[-1][3] + steps[-1][1] * (steps[-1][0] in "MDN=X"), len(reference))
    for kind, length, offset, position in steps:
        if kind not in "ID" or not length or read.position >= len(reference):
            continue
        span = length * (kind == "D")
        for at in range(position, min(position + span, end)):
            if code(reference[at]) < 4:
                yield at, ("deleted",)
        site = position - (position == end and not span)
        if site < end:
            mate = _gap_in(mates[0], kind, position, length, span) if mates else NO_MATE
            mate = NO_MATE if not _overlap(read, mates, len(reference)) else mate
            yield site, event(1 + "ID".index(kind), length, 0, offset, length - span, (mate, 0))


def _overlap(read, mates, contig_length):
    ends = [
        min(
            max(start + n * (kind in "MDN=X") for kind, n, _, start in operations(r)), contig_length
        )
        for r in (read, *mates)
    ]
    return mates and min(ends) > max(read.position, mates[0].position)


def _gap_in(mate, kind, position, length, span):
    for theirs, size, _, start in operations(mate):
        if (theirs, start, size) == (kind, position, length):
            return SAME_GAP
        if theirs in "M=X" and start < position and position + span < start + size:
            return NO_GAP
    return NO_MATE
