"""A motif as text that other programs read."""

from dataclasses import astuple, fields
from typing import IO

from miscall.formats.bases import BASES
from miscall.formats.tables import write_table
from miscall.logo.motif import Motif
from miscall.logo.scores import Kmer, frequencies


def write_matrix(stream: IO[str], motif: Motif) -> None:
    rows = zip(motif.counts.offsets, motif.counts.matrix().tolist(), strict=True)
    write_table(stream, ["offset", *BASES], ([offset, *counts] for offset, counts in rows))


def write_kmers(stream: IO[str], motif: Motif) -> None:
    write_table(stream, [column.name for column in fields(Kmer)], map(astuple, motif.kmers))


def write_meme(stream: IO[str], motif: Motif, *, by_base: bool = False) -> None:
    """MEME's minimal format, which Biopython reads but can't write.

    A set with no sites has no motif, and is left out.
    """
    shares = zip(BASES, motif.background.composition(), strict=True)
    stream.write(
        "MEME version 4\n\nALPHABET= ACGT\n\nstrands: +\n\nBackground letter frequencies\n"
    )
    stream.write(" ".join(f"{base} {share:.6f}" for base, share in shares) + "\n")
    for base in [None, *BASES] if by_base else [None]:
        if sites := motif.counts.sites(base):
            matrix = frequencies(motif.counts.matrix(base))
            stream.write(
                f"\nMOTIF {base or 'all'}_sites\n"
                f"letter-probability matrix: alength= 4 w= {len(matrix)} nsites= {sites} E= 0\n"
            )
            stream.writelines(" ".join(f"{share:.6f}" for share in row) + "\n" for row in matrix)
