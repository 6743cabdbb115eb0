"""The diagnosis' denominators and repeats in plain Python, a base at a time."""

import re

import numpy as np

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def code(bases):
    return int("".join(str("ACGT".find(base) % 5) for base in bases), 5)


def contexts(calls, contigs):
    """From `plain_counts.count`: by read, and the three bases on the original strand."""
    table, sequences = np.zeros((2, 125), int), [f"N{s.upper()}N" for s in contigs.values()]
    for (contig, position), here in calls.items():
        around = sequences[contig][position : position + 3]
        for call in here:
            is_bottom = call.reverse != call.second_read
            seen = around[::-1].translate(COMPLEMENT) if is_bottom else around
            table[int(call.second_read), code(seen)] += 1
    return table


def ends(calls, contigs):
    table, sequences = np.zeros((2, 10, 4), int), [s.upper() for s in contigs.values()]
    for (contig, position), here in calls.items():
        true = code(sequences[contig][position])
        for call in (call for call in here if call.cycle < 10):
            table[int(call.second_read), call.cycle, 3 - true if call.reverse else true] += 1
        for call in (c for c in here if c.cycle >= 10 and c.to_end is not None and c.to_end < 10):
            table[1, call.to_end, true if call.reverse else 3 - true] += 1
    return table


def repeats(sequence):
    """The unit's and the repeat's length, by its start."""
    found = {}
    for unit, shortest in ((4, 12), (3, 9), (2, 8), (1, 5)):
        same = "".join(
            "=" if a == b else "x" for a, b in zip(sequence, sequence[unit:], strict=False)
        )
        for match in re.finditer(f"={{{shortest - unit},}}", same):
            found[match.start()] = unit, min(len(match[0]) + unit, 30)
    return found
