"""Ask the gatherer about alleles in reads that a test wrote out."""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from miscall.alignments import ReadFilter, open_alignments
from miscall.formats.reference import open_reference
from miscall.molecules.piles import Piles, gather
from miscall.molecules.queries import Pool, Queries, query_rows
from miscall.pileup import Pileup
from tests.sam_files import write_bam, write_fasta


@dataclass(frozen=True)
class Change:
    position: int
    removed: int
    added: str
    contig: int = 0


@contextmanager
def opened(folder, contigs, reads, threads=1, index=True, **rules):
    bam = write_bam(folder / f"reads{index}.bam", contigs, reads, index=index)
    with (
        open_reference(write_fasta(folder / "ref.fa", contigs)) as reference,
        open_alignments(bam, reference) as reader,
    ):
        yield Pileup(reader, reference, ReadFilter(**rules), threads=threads)


def ask(reads, changes, most=10_000, **options):
    """For each change, its allele and its molecules; or None if no read says anything."""
    pool = Pool()
    rows = query_rows(
        np.array([(its.contig << 32) + its.position for its in changes]),
        [pool.offset_of(bytes(map("ACGT?".index, its.added))) for its in changes],
        [its.removed for its in changes],
        [len(its.added) for its in changes],
    )
    (queries, places), parts = Queries.sorted_from(rows, pool), []
    gather(reads, {"": queries}, lambda _, piles: parts.append(piles), most, **options)
    piles = Piles.joined(parts)
    molecules = np.split(piles.molecules, np.cumsum(piles.alleles["rows"]))
    found = {its["query"]: (its, rows) for its, rows in zip(piles.alleles, molecules, strict=False)}
    return [found.get(place) for place in places]
