"""Callers' alleles in one form, so that they can be compared with a truth and with verdicts."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pysam

from benchmarks.planting import Allele
from benchmarks.situations.files import run
from benchmarks.situations.scoring import Verdict

_WORST_FIRST = ("error", "undecided", "not_judged", "real")


def read_calls(path: Path) -> list[Allele]:
    """Each ALT of a VCF, or each row that passes in iVar's table."""
    if path.suffix == ".tsv":
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        columns = "REGION", "POS", "REF", "ALT"
        return [_allele(*map(row.get, columns)) for row in rows if row["PASS"] == "TRUE"]
    records = (
        line.split("\t") for line in run("bcftools", "view", "-H", path).decode().splitlines()
    )
    return [_allele(r[0], r[1], r[3], alt) for r in records for alt in r[4].split(",")]


def _allele(contig: str, pos: str, ref: str, alt: str) -> Allele:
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
            found[_allele(contig, pos, ref, alt)].append(alleles[int(number)])
    return found


def judge_as_written(reads: Path, reference: Path, calls: Path) -> dict[Allele, Verdict]:
    """Run syscall-classify on a caller's own file. A single change is as good as its best ALT."""
    table = run("syscall-classify", "-r", reference, "--sites", calls, reads, "--format", "tsv")
    verdicts = {}
    for row in csv.DictReader(table.decode().splitlines(), delimiter="\t"):
        allele = _allele(row["chrom"], row["pos"], row["ref"], row["alt"])
        verdicts[allele] = Verdict(row["verdict"], row.get("cause", "unnamed"), False)
    unjudged = Verdict("not_judged", "", False)
    return {
        atom: max(
            (verdicts.get(allele, unjudged) for allele in alleles),
            key=lambda verdict: _WORST_FIRST.index(verdict.name),
        )
        for atom, alleles in atoms(read_calls(calls), reference).items()
    }
