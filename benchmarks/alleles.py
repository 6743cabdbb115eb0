"""Callers' alleles in one form, so that they can be compared with a truth and with verdicts."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pysam

from benchmarks import run
from benchmarks.planting import Allele


def read_calls(path: Path) -> list[Allele]:
    """Each ALT of a VCF, or each row that passes in iVar's table."""
    if path.suffix == ".tsv":
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        columns = "REGION", "POS", "REF", "ALT"
        return [as_allele(*map(row.get, columns)) for row in rows if row["PASS"] == "TRUE"]
    records = (
        line.split("\t") for line in run("bcftools", "view", "-H", path).decode().splitlines()
    )
    return [as_allele(r[0], r[1], r[3], alt) for r in records for alt in r[4].split(",")]


def as_allele(contig: str, pos: str, ref: str, alt: str) -> Allele:
    if alt.startswith("+"):
        alt = ref + alt[1:]
    elif alt.startswith("-"):
        ref, alt = ref + alt[1:], ref
    return Allele(contig, int(pos), ref.upper(), alt.upper())


def atoms(alleles: Iterable[Allele], reference: Path) -> dict[Allele, list[Allele]]:
    """Single, left-aligned changes by bcftools norm, each with the alleles that hold it."""
    alleles = sorted(a for a in set(alleles) if re.fullmatch("[ACGT]+", a.ref + a.alt))
    with pysam.FastaFile(str(reference)) as fasta:
        lines = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name}>" for name in fasta.references)]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    lines += [f"{a.contig}\t{a.pos}\t{n}\t{a.ref}\t{a.alt}\t.\t.\t." for n, a in enumerate(alleles)]
    vcf = "\n".join([*lines, ""]).encode()
    for options in (["--atomize"], []):
        vcf = run("bcftools", "norm", *options, "-f", reference, "-", stdin=vcf)
    found = defaultdict(list)
    for line in vcf.decode().splitlines():
        if not line.startswith("#"):
            contig, pos, number, ref, alt = line.split("\t")[:5]
            found[as_allele(contig, pos, ref, alt)].append(alleles[int(number)])
    return found


def within(regions: Path, alleles: Iterable[Allele]) -> set[Allele]:
    """Those inside the intervals of a BED file."""
    rows = [line.split() for line in regions.read_text().splitlines()]
    spans = [(contig, int(start), int(end)) for contig, start, end, *_ in rows]
    return {
        allele
        for allele in alleles
        if any(
            allele.contig == contig and start < allele.pos <= end for contig, start, end in spans
        )
    }
