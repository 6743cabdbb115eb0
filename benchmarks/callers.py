"""Real variant callers before and after syscall-classify: python -m benchmarks.callers FOLDER

The human sets have Genome in a Bottle's truth. In the deep sets, the truth is planted variants,
and what overlapping mates say of the other SNVs. For those, syscall-classify gets only one mate of
each overlapping pair. An allele that mates confirm may still be damage or a PCR error.
"""

import argparse
import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import DATA, run
from benchmarks.alleles import atoms, read_calls
from benchmarks.artefacts import Genome
from benchmarks.planting import CODE, Allele, Reads, write_bam, write_vcf
from benchmarks.situations import RUNS
from benchmarks.situations.files import Situation
from benchmarks.situations.scoring import Outcome, Verdict, judge_as_written, print_head, print_row

# By the caller's command: the file that it writes, from ref.fa and reads.bam.
RECIPES = {
    "bcftools": (
        "bcftools.vcf",
        "bcftools mpileup -Ou -d 10000 -f ref.fa reads.bam | bcftools call -mv -o bcftools.vcf",
    ),
    "freebayes": (
        "freebayes.vcf",
        "freebayes -f ref.fa --pooled-continuous -F 0.03 -C 3 -m 20 -q 20 reads.bam"
        " > freebayes.vcf",
    ),
    "freebayes, defaults": (
        "genotypes.vcf",
        "freebayes -f ref.fa reads.bam | bcftools view -i 'GT=\"alt\"' -o genotypes.vcf",
    ),
    "ivar": (
        "ivar.tsv",
        "samtools mpileup -aa -A -d 0 -B -Q 0 -f ref.fa reads.bam"
        " | ivar variants -p ivar -q 20 -t 0.03 -r ref.fa",
    ),
    "lofreq": ("lofreq.vcf", "lofreq call -f ref.fa -o lofreq.vcf reads.bam"),
}
GENOMES = ("artefacts/hg002-noisy", "aligned/na12878-50x", "aligned/na12878-7x")
DEEP_RUNS = ("ga2", "hiseqx", "hiv", "miseq", "nextseq", "novaseq", "iseq")
_FRACTIONS = (0.03, 0.05, 0.1, 0.25, 0.5, 1.0)
_QUAL = 20
_PAIRS = 6  # that confirm or contradict an allele, before it gets a label


def call(caller: str, folder: Path) -> Path:
    """Run a caller in a folder, unless it has run there."""
    name, command = RECIPES[caller]
    done = folder / f"{name}.done"
    if not done.exists():
        (folder / name).unlink(missing_ok=True)
        with open(folder / f"{name}.log", "w") as log:
            shell = "bash", "-o", "pipefail", "-c", command
            subprocess.run(shell, cwd=folder, stdout=log, stderr=log, check=True)
        done.touch()
    return folder / name


def _callers(*, but: str) -> list[str]:
    return [it for it in RECIPES if it != but and (it != "lofreq" or shutil.which(it))]


def mate_pairs(reads: Reads) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping mates: their number by site, forward and reverse base; and their reads."""
    calls = np.flatnonzero(reads.usable[reads.read] & (reads.site >= 0) & (CODE[reads.base] < 4))
    meeting = reads.molecule[reads.read[calls]] * len(reads.genome) + reads.site[calls]
    order = np.lexsort((reads.reverse[reads.read[calls]], meeting))
    twice = np.flatnonzero(np.diff(meeting[order]) == 0)
    one, other = calls[order[twice]], calls[order[twice + 1]]
    cells = reads.site[one] * 16 + CODE[reads.base[one]] * 4 + CODE[reads.base[other]]
    pairs = np.bincount(cells, minlength=16 * len(reads.genome)).reshape(-1, 4, 4)
    mate = np.full(len(reads.records), -1)
    mate[reads.read[one]] = reads.read[other]
    return pairs, np.column_stack([np.flatnonzero(mate >= 0), mate[mate >= 0]])


def mate_labels(reads: Reads) -> tuple[dict[Allele, str], np.ndarray]:
    """SNVs that mates confirm or contradict, and the pairs of reads that overlap.

    Six pairs confirm an allele if they are four times those that contradict it, and 1% of all.
    Six pairs contradict it if none confirms it.
    """
    pairs, overlapping = mate_pairs(reads)
    labels = {}
    for site, ref in enumerate(CODE[reads.reference].tolist()):
        for alt in {0, 1, 2, 3} - {ref} if ref < 4 else ():
            confirm, contradict = (
                pairs[site, alt, alt],
                pairs[site, alt, ref] + pairs[site, ref, alt],
            )
            if contradict >= _PAIRS and not confirm:
                labels[reads.allele(site, "ACGT"[alt])] = "contradicted"
            elif confirm >= _PAIRS and confirm >= max(4 * contradict, pairs[site].sum() / 100):
                labels[reads.allele(site, "ACGT"[alt])] = "confirmed"
    return labels, overlapping


def prepare_deep_run(bam: Path, folder: Path) -> dict[Allele, str]:
    """Write reads.bam with planted variants and one-mate.bam, once. Gives each allele's label."""
    saved = folder / "labels.json"
    if not saved.exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(1)
        reads = Reads(bam, bam.with_name("ref.fa"))
        labels, overlapping = mate_labels(reads)
        sites = reads.choose_sites(300, rng, min_depth=100, spacing=40)
        is_indel = np.arange(len(sites)) % 4 == 0
        alleles = reads.snvs(sites[~is_indel], rng) + reads.indels(sites[is_indel], rng, longest=6)
        reads.plant(alleles, rng.choice(_FRACTIONS, len(alleles)), rng)
        labels |= dict.fromkeys(alleles, "planted")
        Situation(folder).write_reference(reads.contigs)
        planted = Reads(reads.write(folder / "reads.bam"), folder / "ref.fa")
        hidden = rng.permuted(overlapping, axis=1)[:, 0]
        hidden = {(reads.records[n].query_name, reads.records[n].is_read1) for n in hidden}
        kept = (read for read in planted.records if (read.query_name, read.is_read1) not in hidden)
        write_bam(folder / "one-mate.bam", planted.header, kept)
        by_mates = [allele for allele, label in labels.items() if label != "planted"]
        write_vcf(folder / "labelled.vcf", reads.contigs, by_mates)
        saved.write_text(json.dumps(list(labels.items())))
    return {Allele(*allele): label for allele, label in json.loads(saved.read_text())}


def _cell(outcome: Outcome) -> str:
    causes = f" ({outcome.listed_causes()})" if outcome.count("error") else ""
    return f"{outcome.count('error')} of {len(outcome)}{causes}" if outcome else ""


def by_quality(calls: Path, reference: Path) -> dict[Allele, Verdict]:
    """The plain alternative: a cut on the caller's own QUAL."""
    kept = calls.with_suffix(".kept.vcf")
    run("bcftools", "view", "-i", f"QUAL>={_QUAL}", "-o", kept, calls)
    passing = atoms(read_calls(kept), reference)
    every = atoms(read_calls(calls), reference)
    return {atom: Verdict("real" if atom in passing else "error", "QUAL") for atom in every}


def report_genomes(folder: Path, data: Path) -> None:
    kinds = "true SNVs", "true indels", "false SNVs", "false indels"
    print_head("Reads", "Caller", "Filter", *(f"Filtered: {kind}" for kind in kinds))
    for name in GENOMES:
        genome, here = Genome(data / name), folder / Path(name).name
        if not here.exists():
            here.mkdir(parents=True)
            for source, link in ((genome.reads, "reads.bam"), (genome.reference, "ref.fa")):
                for suffix in ("", ".bai" if link == "reads.bam" else ".fai"):
                    (here / f"{link}{suffix}").symlink_to(f"{source.resolve()}{suffix}")
        for caller in _callers(but="ivar"):  # it is for viruses
            calls = call(caller, here)
            for method, verdicts in {
                "syscall-classify": judge_as_written(genome.reads, genome.reference, calls),
                f"QUAL < {_QUAL}": by_quality(calls, genome.reference),
            }.items():
                outcomes = genome.outcomes(verdicts)
                cells = (_cell(outcomes[kind]) for kind in kinds)
                print_row(f"`{here.name}`", caller, method, *cells)


def _by_label(here: Path, calls: Path, labels: dict[Allele, str]) -> dict[str, list[Verdict]]:
    both_mates, one_mate = (
        judge_as_written(here / bam, here / "ref.fa", calls)
        for bam in ("reads.bam", "one-mate.bam")
    )
    found = defaultdict(list)
    for allele, verdict in both_mates.items():
        label = labels.get(allele, "unknown")
        found[label].append(verdict if label in ("planted", "unknown") else one_mate[allele])
        if label == "contradicted":
            found["contradicted, mates seen"].append(verdict)
    return found


def report_deep_runs(folder: Path, data: Path) -> None:
    kinds = "planted", "confirmed", "contradicted", "contradicted, mates seen", "unknown"
    print_head("Reads", "Caller", *(f"Filtered: {kind}" for kind in kinds))
    totals = defaultdict(lambda: defaultdict(Outcome))
    for name in DEEP_RUNS:
        here = folder / name
        labels = prepare_deep_run(data / RUNS[name], here)
        lists = {caller: call(caller, here) for caller in _callers(but="freebayes, defaults")}
        for caller, calls in (lists | {"all that mates label": here / "labelled.vcf"}).items():
            found = _by_label(here, calls, labels)
            print_row(f"`{name}`", caller, *(_cell(Outcome(found[kind])) for kind in kinds))
            for kind in kinds:
                totals[caller][kind].verdicts += found[kind]
    for caller, outcomes in totals.items():
        print_row("All", caller, *(_cell(outcomes[kind]) for kind in kinds))


def main() -> None:
    parts = {"genomes": report_genomes, "deep": report_deep_runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the reads and callers' output are kept")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: both)")
    args = parser.parse_intermixed_args()
    for part in args.parts or parts:
        parts[part](args.folder, DATA)


if __name__ == "__main__":
    main()
