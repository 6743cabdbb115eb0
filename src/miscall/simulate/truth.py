"""Write the reference and what was planted in it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pysam

from miscall.formats.bases import BASES, decode
from miscall.simulate.genome import ErrorSites, Genome, Variants

_LINE = 60
_BLOCK = _LINE * 100_000


def write_reference(path: Path, genome: Genome) -> None:
    with path.open("wb") as fasta:
        for (name, length), start in zip(genome.contigs(), genome.bounds.tolist(), strict=False):
            fasta.write(f">{name}\n".encode())
            contig = genome.bases[start : start + length]
            for block in range(0, length, _BLOCK):
                text = decode(contig[block : block + _BLOCK]).encode()
                fasta.writelines(text[at : at + _LINE] + b"\n" for at in range(0, len(text), _LINE))
    pysam.faidx(str(path.absolute()))


def write_variants(path: Path, genome: Genome, variants: Variants, sample: str) -> None:
    """A VCF with each variant's allele fraction, and a diploid genotype to go with it."""
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={length}>" for name, length in genome.contigs()),
        '##INFO=<ID=AF,Number=A,Type=Float,Description="Allele fraction">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}",
    ]
    places, references = genome.locate(variants.position), genome.bases[variants.position]
    for (contig, at), ref, alt, fraction in zip(
        places, references, variants.alt, variants.fraction, strict=True
    ):
        genotype = "1/1" if fraction > 0.9 else "0/1"
        alleles = f"{BASES[ref]}\t{BASES[alt]}"
        lines.append(
            f"{contig}\t{at + 1}\t.\t{alleles}\t.\tPASS\tAF={fraction:.4g}\tGT\t{genotype}"
        )
    _write_lines(path, lines)


def write_errors(path: Path, genome: Genome, errors: ErrorSites) -> None:
    """BED6 and the rate, with names and strands as errorpair-scan gives them."""
    lines = ["#chrom\tstart\tend\tname\tscore\tstrand\trate"]
    calls = np.column_stack([genome.contexts(errors.position, errors.reverse, 3), errors.call])
    for (contig, at), bases, reverse, rate in zip(
        genome.locate(errors.position), calls, errors.reverse, errors.rate, strict=True
    ):
        name = f"{decode(bases[:3])}>{decode(bases[3:])}"
        lines.append(f"{contig}\t{at}\t{at + 1}\t{name}\t0\t{'-' if reverse else '+'}\t{rate:.4f}")
    _write_lines(path, lines)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as text:
        text.writelines(line + "\n" for line in lines)
