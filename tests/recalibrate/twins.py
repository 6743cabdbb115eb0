"""Odd reads, and plain Python versions of what the kernels do with them."""

import bisect
import math
import random
from dataclasses import replace

import numpy as np
import pysam

from miscall.alignments import open_alignments, write_alignments
from miscall.pileup.history import State, with_run
from miscall.recalibrate import Model, layout
from miscall.recalibrate.apply import locate_sites
from tests.sam_files import awkward_run, write_bam, write_fasta

# Seed, pairs, and longest aligned stretch.
ODD_RUNS = [(0, 100, 40), (1, 100, 40), (2, 100, 2), (3, 4, 1500)]


def write_odd_reads(folder, seed, pairs=100, longest=40):
    """ref.fa and odd.bam: awkward reads with all qualities, read groups and others' OQ tags."""
    rng = random.Random(seed)
    contigs, reads = awkward_run(seed, pairs, longest)

    def varied(read):
        scale = [chr(33 + quality) for quality in (*range(42), 93)]
        qualities = "".join(rng.choices(scale, k=len(read.sequence)))
        tags = rng.choice([["RG:Z:a"], ["RG:Z:b"], ["RG:Z:unknown"], []])
        tags += [f"OQ:Z:{qualities[::-1]}"] * (rng.random() < 0.3) + ["XB:B:c,1,2"]
        return replace(read, qualities=qualities if read.qualities != "*" else "*", tags=tags)

    write_fasta(folder / "ref.fa", contigs)
    with pysam.AlignmentFile(write_bam(folder / "odd.bam", contigs, map(varied, reads))) as bam:
        return {n: text.upper().replace("R", "N") for n, text in contigs.items()}, list(bam)


def rewrite(recalibrator, source, target, outcome=State.KEPT, sites=(), reference=None):
    with open_alignments(source) as reader, open(target, "wb") as output:
        header = with_run(reader.header, [], outcome)
        recalibrator.alignments(
            reader,
            lambda chunks: write_alignments(output, header, chunks, level=0),
            outcome,
            locate_sites(sites, reader),
            reference,
        )
    with pysam.AlignmentFile(str(target), check_sq=False) as written:
        return list(written.fetch(until_eof=True))


def aligned_pairs(read):
    """Offsets and positions. pysam's own version takes padding for bases."""
    offset, position = 0, read.reference_start
    for operation, length in [] if read.is_unmapped else read.cigartuples:
        if operation in (0, 7, 8):
            yield from ((offset + i, position + i) for i in range(length))
        offset += length * (operation in (0, 1, 4, 7, 8))
        position += length * (operation in (0, 2, 3, 7, 8))


def at_gaps(read):
    """Offsets of the calls in an indel, or within one more than its length of it."""
    offset, found = 0, set()
    for operation, length in [] if read.is_unmapped else read.cigartuples:
        end = offset + length * (operation in (0, 1, 4, 7, 8))
        if operation in (1, 2):
            found.update(range(offset - length - 1, end + length + 1))
        offset = end
    return found & set(range(read.query_length))


def random_model(seed, cycles=40):
    rng = np.random.default_rng(seed)

    def tables():
        sizes = {**layout.SIZES, "cycle": 8 * (cycles + 1)}
        scores = {name: rng.integers(-40, 140, size, np.int16) for name, size in sizes.items()}
        return {**scores, "floor": rng.integers(300, 500, 8, np.int16)}

    limits = {"ceiling": 38, "most_rise": 20, "first_cycles": (0, 3)}
    return Model({"a": tables(), "b": None}, tables(), tuple(range(1, 40)), cycles, **limits)


def cells(letters, qualities, first_cycle, mate):
    """For calls in the order of their cycles: each one's cell in the five tables."""

    def base(i):
        return max("ACGT".find(letters[i]), 0) if 0 <= i < len(letters) else 0

    def grade(i):
        quality = qualities[min(max(i, 0), len(qualities) - 1)]
        return bisect.bisect([3, 10, 15, 20, 25, 30, 35, 38], quality)

    def step(values):
        return min(sum(values) // len(values) // 2, 23)

    read_mean = step(qualities)
    for i, quality in enumerate(qualities):
        band = min(quality // 10, 3)
        nearby = [*qualities[max(i - 5, 0) : i], *qualities[i + 1 : i + 6]] or qualities
        places = (
            (quality, mate, base(i)),
            (min(first_cycle + i, 1023), mate, band),
            (band, base(i - 2), base(i - 1), base(i), base(i + 1)),
            (band, base(i), grade(i - 1), grade(i + 1)),
            (band, step(nearby), read_mean),
        )
        yield tuple(map(_flat, places, layout.SHAPES.values()))


def _flat(place, shape):
    return sum(index * math.prod(shape[axis + 1 :]) for axis, index in enumerate(place))


def as_sequenced(read, genome=None):
    """The arguments of `cells`."""
    letters, qualities = list(read.query_sequence), list(read.query_qualities)
    if genome:
        for offset, position in aligned_pairs(read):
            if letters[offset] == "=":
                letters[offset] = genome[read.reference_name][position : position + 1] or "N"
    operation, length = read.cigartuples[-1 if read.is_reverse else 0]
    if read.is_reverse:
        letters = "".join(letters).translate(str.maketrans("ACGT", "TGCA"))[::-1]
        qualities.reverse()
    return letters, qualities, length if operation == 5 else 0, int(read.is_read2)


def recalibrated(model, group, letters, qualities, first_cycle, mate, tile_place=0):
    tables = model.read_groups.get(group, model.shared)
    result = list(qualities)
    for i, places in enumerate(cells(letters, qualities, first_cycle, mate)):
        seen = qualities[i] in model.qualities and first_cycle + i >= model.first_cycles[mate]
        if tables and letters[i] in "ACGT" and seen:
            tile = 94 * tile_place + qualities[i]
            place = dict(zip(layout.TABLES, (*places, tile), strict=True))
            place["cycle"] = min(place["cycle"], len(tables["cycle"]) - 8 + place["cycle"] % 8)
            score = sum(int(tables[name][cell]) for name, cell in place.items())
            floor = int(tables["floor"][mate * 4 + "ACGT".index(letters[i])])
            odds = 10 ** (-score / 100) + 10 ** (-floor / 100)
            result[i] = min(max(round(-10 * math.log10(odds / (1 + odds))), 2), model.ceiling)
            result[i] = min(result[i], qualities[i] + model.most_rise)
    return result


def damaged(damage, letters, expected, qualities, mate):
    """`expected` are the reference's bases as sequenced, with N where there is none."""
    other = str.maketrans("ACGT", "TGCA")
    rates = {change.translate(other) if mate else change: rate for change, rate in damage.items()}
    result = []
    for called, base, quality in zip(letters, expected, qualities, strict=True):
        added = 3 * rates.get(f"{base}>{called}", 0)
        if base == "N":
            added = sum(rate for change, rate in rates.items() if change[2] == called)
        rate = min(10 ** (-quality / 10) + added, 0.75)
        result.append(min(quality, max(round(-10 * math.log10(rate)), 2)))
    return result
