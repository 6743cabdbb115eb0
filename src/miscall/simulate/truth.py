"""Write the reference and what was planted in it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pysam

from miscall.formats.bases import BASES, decode
from miscall.simulate.artefacts import Cause
from miscall.simulate.genome import ErrorSites, Genome, Variants
from miscall.simulate.indels import Indels
from miscall.simulate.library import Amplicons
from miscall.simulate.settings import ReadSettings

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


def write_variants(
    path: Path, genome: Genome, variants: Variants, sample: str, indels: Indels | None = None
) -> None:
    """A VCF with each variant's allele fraction, and a diploid genotype to go with it."""
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={length}>" for name, length in genome.contigs()),
        '##INFO=<ID=AF,Number=A,Type=Float,Description="Allele fraction">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}",
    ]
    position, fractions = variants.position, variants.fraction
    changes = list(zip(decode(genome.bases[position]), decode(variants.alt), strict=True))
    if indels:
        position = np.append(position, indels.position - 1)
        fractions = np.append(fractions, indels.fraction)
        changes += indels.alleles(genome)
    order = np.argsort(position, kind="stable")
    for (contig, at), index in zip(genome.locate(position[order]), order, strict=True):
        alleles, fraction = "\t".join(changes[index]), fractions[index]
        genotype = "1/1" if fraction > 0.9 else "0/1"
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


def write_artefacts(
    path: Path, genome: Genome, indels: Indels, shown: Mapping[tuple[Cause, int, int], int]
) -> None:
    """`shown` counts molecules by cause, position, and wrong base or index among the indels."""
    slips = indels.alleles(genome)
    rows = sorted(
        (at - 1, *slips[what], cause, molecules)
        if cause == Cause.SLIPPAGE
        else (at, BASES[genome.bases[at]], BASES[what], cause, molecules)
        for (cause, at, what), molecules in shown.items()
    )
    places = genome.locate(np.array([row[0] for row in rows], np.int64))
    lines = [
        f"{contig}\t{at + 1}\t{ref}\t{alt}\t{cause.name.lower()}\t{molecules}"
        for (contig, at), (_, ref, alt, cause, molecules) in zip(places, rows, strict=True)
    ]
    _write_lines(path, ["chrom\tpos\tref\talt\tcause\tmolecules", *lines])


def write_faults(path: Path, settings: ReadSettings) -> None:
    lines = (f"{kind}\t{where}\t{rate}" for kind, where, rate in settings.faults)
    _write_lines(path, ["kind\twhere\trate", *lines])


def write_primers(path: Path, genome: Genome, amplicons: Amplicons, length: int) -> None:
    """In ARTIC's layout, with two pools that take turns."""
    ends = zip(genome.locate(amplicons.start), genome.locate(amplicons.end - length), strict=True)
    _write_lines(
        path,
        (
            f"{contig}\t{at}\t{at + length}\tsim_{number}_{side}\t{2 - number % 2}\t{strand}"
            for number, both in enumerate(ends, 1)
            for (contig, at), side, strand in zip(both, ("LEFT", "RIGHT"), "+-", strict=True)
        ),
    )


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as text:
        text.writelines(line + "\n" for line in lines)
