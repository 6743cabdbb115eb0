"""Variant calls before and after qual-recalibrate.

python -m benchmarks.recalibration_calls FOLDER deep|genomes. The planted reads and the variants
called before recalibration are kept in FOLDER.
"""

import argparse
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pysam
from scipy.stats import poisson

from benchmarks import DATA
from benchmarks.alleles import atoms, read_calls, within
from benchmarks.artefacts import Genome
from benchmarks.callers import GENOMES
from benchmarks.planting import CODE, Allele, Reads, write_vcf
from benchmarks.timing import measure, quoted

DEEP = (
    "mito-ga2/reads.bam",
    "mito-hiseqx/NA12878.bam",
    "mito-1000g/HG03706.bam",
    "ebola-hiseq/G5012.bam",
    "hiv-miseq/reads.bam",
    "sars2-miseq/SRR13687078.bam",
    "sars2-miseq-quiet/MN908947.bam",
    "sars2-miseq-quiet/MT007544.bam",
    "sars2-nextseq/sample1.bam",
    "sars2-nextseq/sample2.bam",
    "sars2-novaseq/reads.bam",
    "sars2-iseq/reads.bam",
)
GENOTYPERS = {
    "bcftools": "bcftools mpileup -Ou -f {} {} | bcftools call -mv",
    "freebayes": "freebayes -f {} {}",
}
KINDS = "planted", "confirmed", "contradicted", "unknown"
Caller = Callable[[Path, Path], set[Allele]]


def lofreq(bam: Path, reference: Path) -> set[Allele]:
    vcf = bam.with_suffix(".lofreq.vcf")
    if not vcf.exists() or vcf.stat().st_mtime < bam.stat().st_mtime:
        command = "lofreq", "call", "--force-overwrite", "-f", reference, "-o", vcf, bam
        subprocess.run(command, check=True, capture_output=True)
    records = (line.split("\t") for line in vcf.read_text().splitlines() if line[0] != "#")
    return {Allele(contig, int(pos), ref, alt) for contig, pos, _, ref, alt, *_ in records if alt}


def poisson_tail(bam: Path, reference: Path) -> set[Allele]:
    """LoFreq's test without its filters: base calls of Q6 or more, and 0.01 after Bonferroni."""
    reads = Reads(bam, reference)
    counts = reads.counts(6).sum(axis=2)[:, :4]
    used = reads.usable[reads.read] & (reads.site >= 0) & (reads.quality >= 6)
    expected = np.bincount(reads.site[used], 10 ** (reads.quality[used] / -10), len(counts))
    sites = np.flatnonzero(CODE[reads.reference] < 4)
    counts[sites, CODE[reads.reference[sites]]] = 0
    tails = poisson.sf(counts[sites] - 1, expected[sites, None])
    called = np.argwhere(tails < 0.01 / max(3 * counts.any(axis=1).sum(), 1))
    return {reads.allele(sites[row], "ACGT"[base]) for row, base in called}


def mate_labels(reads: Reads, alleles: set[Allele]) -> dict[Allele, str]:
    """Of three or more overlapping pairs that show an allele, most agree or most disagree."""
    calls = reads.calls_at([reads.site_of(allele) for allele in alleles])
    calls = calls[reads.usable[reads.read[calls]]]
    meeting = reads.molecule[reads.read[calls]] * len(reads.genome) + reads.site[calls]
    order = np.argsort(meeting, kind="stable")
    twice = np.flatnonzero(np.diff(meeting[order]) == 0)
    one, other = calls[order[twice]], calls[order[twice + 1]]
    pairs = Counter(zip(reads.site[one], reads.base[one], reads.base[other], strict=True))

    def label(allele: Allele) -> str:
        site, ref, alt = reads.site_of(allele), ord(allele.ref), ord(allele.alt)
        agree, disagree = pairs[site, alt, alt], pairs[site, ref, alt] + pairs[site, alt, ref]
        if agree + disagree < 3:
            return "unknown"
        return "confirmed" if agree >= disagree else "contradicted"

    return {allele: label(allele) for allele in alleles}


def plant(bam: Path, folder: Path, seed: int = 1) -> Path:
    """Up to 150 SNVs at 3%, at one site in a hundred or fewer."""
    planted = folder / "planted.bam"
    if not planted.exists():
        folder.mkdir(parents=True, exist_ok=True)
        reads, rng = Reads(bam, bam.with_name("ref.fa")), np.random.default_rng(seed)
        alleles = reads.snvs(reads.choose_sites(150, rng, min_depth=80, spacing=20), rng)
        reads.plant(alleles, 0.03, rng)
        write_vcf(folder / "planted.vcf", reads.contigs, alleles)
        reads.write(planted)
    return planted


def recalibrate(bam: Path, reference: Path, result: Path) -> Path:
    paths = f"-r {quoted(reference)} {quoted(bam)} -o {quoted(result)}"
    measure(f"qual-recalibrate --compression-level 1 {paths}", repeats=1)
    pysam.index(str(result))
    return result


def deep_run(bam: Path, folder: Path, caller: Caller, seed: int = 1) -> dict[str, tuple[int, ...]]:
    """For each kind of variant: how many are called before, after, and both times."""
    reference, planted = bam.with_name("ref.fa"), plant(bam, folder, seed)
    before = caller(planted, reference)
    after = caller(recalibrate(planted, reference, folder / "recalibrated.bam"), reference)
    labels = mate_labels(Reads(planted, reference), before | after)
    labels |= dict.fromkeys(read_calls(folder / "planted.vcf"), "planted")
    counts = [Counter(map(labels.get, called)) for called in (before, after, before & after)]
    return {kind: tuple(count[kind] for count in counts) for kind in KINDS}


def report_deep_runs(folder: Path, data: Path, seed: int) -> None:
    caller = lofreq if shutil.which("lofreq") else poisson_tail
    print(f"{caller.__name__}: before / after / both times\n")
    print("| Reads", *KINDS, "\n" + "|---" * 5 + "|", sep=" | ")
    total = np.zeros((len(KINDS), 3), int)
    for name in DEEP:
        here = folder / f"{name.removesuffix('.bam').replace('/', '.')}.{seed}"
        counts = list(deep_run(data / "aligned" / name, here, caller, seed).values())
        total += counts
        _print_row(f"`{name}`", counts)
    _print_row("All", total)


def genome_calls(genome: Genome, bam: Path, caller: str, vcf: Path) -> tuple[set, set]:
    """The true and the false variants that a caller finds with its defaults, and no filter."""
    if not vcf.exists() or vcf.stat().st_mtime < bam.stat().st_mtime:
        command = GENOTYPERS[caller].format(quoted(genome.reference), quoted(bam))
        measure(f"{command} | bcftools view -i 'GT=\"alt\"' -o {quoted(vcf)}", repeats=1)
    called = within(genome.regions, atoms(read_calls(vcf), genome.reference))
    return called & genome.truth, called - genome.truth


def genome_run(
    data: Path, folder: Path, callers: Iterable[str]
) -> dict[str, list[tuple[int, ...]]]:
    """For each caller, of true and of false variants: how many before, after, and both times."""
    genome, found = Genome(data), {}
    folder.mkdir(parents=True, exist_ok=True)
    result = recalibrate(genome.reads, genome.reference, folder / "recalibrated.bam")
    for caller in callers:
        before = genome_calls(genome, genome.reads, caller, folder / f"{caller}.before.vcf")
        after = genome_calls(genome, result, caller, folder / f"{caller}.after.vcf")
        found[caller] = [(len(a), len(b), len(a & b)) for a, b in zip(before, after, strict=True)]
    return found


def report_genomes(folder: Path, data: Path) -> None:
    print("before / after / both times\n\n| Reads, caller | true | false |\n|---|---|---|")
    for name in GENOMES:
        for caller, counts in genome_run(data / name, folder / Path(name).name, GENOTYPERS).items():
            _print_row(f"`{Path(name).name}`, {caller}", counts)


def _print_row(name: str, cells: list | np.ndarray) -> None:
    print(f"| {name}", *(" / ".join(map(str, cell)) for cell in cells), "", sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=("deep", "genomes"))
    parser.add_argument("--seed", type=int, default=1, help="decides the planted variants")
    args = parser.parse_args()
    if args.part == "deep":
        report_deep_runs(args.folder, DATA, args.seed)
    else:
        report_genomes(args.folder, DATA)


if __name__ == "__main__":
    main()
