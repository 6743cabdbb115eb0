"""Finding the alleles that alignments show, and counting where reads start."""

import re
from collections import Counter

import numpy as np
import pytest

from miscall.molecules._survey import StartCounter
from miscall.molecules.discovery import find_alleles
from miscall.molecules.queries import Pool, Queries
from tests.molecules.asking import opened
from tests.sam_files import Read, awkward_run, random_bases


def every_allele(reads):
    """By key, bases removed and bases added: the reads that show it, and the depth."""
    pool = Pool()
    shown = find_alleles(reads, lambda rows: np.ones(len(rows), bool), pool)[""]
    queries = Queries(shown["query"], pool.array())
    return {
        (*row["query"][["key", "removed"]].tolist(), queries.added_bases(index)): (
            row[["calls", "depth"]].tolist()
        )
        for index, row in enumerate(shown)
    }


def usable(reads):
    return [its for its in reads if not its.flag & 0xF04 and its.mapq >= 20]


def plain_substitutions(contigs, reads):
    calls, depth = Counter(), Counter()
    for its in usable(reads):
        genome, origin = contigs[its.contig].upper(), list(contigs).index(its.contig) << 32
        position, offset = its.position, 0
        for kind in "".join(kind * int(n) for n, kind in re.findall(r"(\d+)(\D)", its.cigar)):
            if kind in "M=X" and position < len(genome) and genome[position] in "ACGT":
                base = its.sequence[offset].replace("=", genome[position])
                depth[origin + position] += base in "ACGT"
                if base in "ACGT" and base != genome[position]:
                    calls[origin + position, 1, base] += 1
            position, offset = position + (kind in "M=XDN"), offset + (kind in "M=XIS")
    return {allele: (count, depth[allele[0]]) for allele, count in calls.items()}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_fuzz_substitutions_and_starts_equal_the_plain_ones(tmp_path, seed):
    contigs, reads = awkward_run(seed)
    with opened(tmp_path, contigs, reads) as pileup:
        found = every_allele(pileup)
        (counter,) = pileup.walk_samples(lambda part: StartCounter(part, 4))
    substitutions = {its: counts for its, counts in found.items() if its[1] == len(its[2])}
    assert substitutions == plain_substitutions(contigs, reads)
    keys = ((list(contigs).index(its.contig) << 32) + its.position for its in usable(reads))
    assert dict(counter.counts().tolist()) == Counter(key >> 4 for key in keys)


def test_indels_of_any_length_are_found(tmp_path):
    genome, long = random_bases(300), random_bases(40, seed=1)
    reads = [Read("lost", 50, genome[50:100] + genome[107:150], cigar="50M7D43M")]
    for number, added in enumerate(["GAT", "GAT", "GAC", long, long]):
        sequence = genome[50:100] + added + genome[100:150]
        reads.append(Read(f"r{number}", 50, sequence, cigar=f"50M{len(added)}I50M"))
    with opened(tmp_path, {"chr1": genome}, reads) as pileup:
        assert every_allele(pileup) == {
            (100, 7, ""): (1, 6),
            (100, 0, "GAT"): (2, 6),
            (100, 0, "GAC"): (1, 6),
            (100, 0, long): (2, 6),
        }
