"""How well rare variants are ranked above noise: python -m benchmarks.ranking FOLDER

Gives the share of planted SNVs that come before the 3rd, 6th and 21st false one, by
syscall-classify, by LoFreq where it is on PATH, and by a plain count of good molecules.
"""

import argparse
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pysam import CHARD_CLIP, CSOFT_CLIP

from benchmarks import DATA, run
from benchmarks.planting import Allele, Reads
from benchmarks.situations import build, named
from benchmarks.situations.files import OWN, Situation
from benchmarks.situations.scoring import judge, print_head, print_row
from miscall.report.figures import BLUE, GREY, ORANGE, new_figure

FALSE_CALLS = (2, 5, 20)
_COLOURS = {"syscall-classify": BLUE, "LoFreq": ORANGE, "good molecules": GREY}


def _truth(situation: Situation) -> dict[Allele, bool]:
    return {allele: is_variant for allele, is_variant, group in situation.truth() if group != OWN}


def planted(situation: Situation) -> int:
    """Those that too few reads show to be listed count too."""
    return sum(_truth(situation).values())


def _ranked(situation: Situation, scores: Mapping[Allele, tuple]) -> list[bool]:
    """Whether each allele is true, from the highest score down. Equals come in a random order."""
    truth, rng = _truth(situation), np.random.default_rng(0)
    rows = [(scores[a], rng.random(), is_variant) for a, is_variant in truth.items() if a in scores]
    return [is_variant for *_, is_variant in sorted(rows, reverse=True)]


def our_ranking(situation: Situation) -> list[bool]:
    """The posterior has four digits, so `fdr` breaks its ties."""
    scores = {
        allele: (verdict.posterior, -np.nan_to_num(verdict.fdr, nan=1))
        for allele, verdict in judge(situation).items()
        if not np.isnan(verdict.posterior)
    }
    return _ranked(situation, scores)


def lofreq_ranking(situation: Situation) -> list[bool]:
    """Down to a p-value of 0.2. True ones come first among equals, in LoFreq's favour."""
    vcf = situation.folder / "lofreq.vcf"
    if not vcf.exists():
        lenient = "--no-default-filter", "--bonf", 1, "--sig", 0.2
        vcf.write_bytes(run("lofreq", "call", "-f", situation.reference, *lenient, situation.reads))
    truth = _truth(situation)
    rows = (line.split("\t") for line in vcf.read_text().splitlines() if line[0] != "#")
    quality = {Allele(row[0], int(row[1]), row[3], row[4]): float(row[5]) for row in rows}
    return _ranked(situation, {a: (its, truth.get(a)) for a, its in quality.items()})


def count_ranking(situation: Situation, copies: bool) -> list[bool]:
    """By molecules with a call of Q20 that lies 8 bases from the ends of an unclipped read, which
    has at most one other mismatch. `copies` is as in `Reads`."""
    reads = Reads(situation.reads, situation.reference, copies=copies)
    calls = np.flatnonzero((reads.site >= 0) & (reads.base != reads.reference[reads.site]))
    read = reads.read[calls]
    kinds = ({kind for kind, _ in record.cigartuples or ()} for record in reads.records)
    is_whole = np.array([not its & {CSOFT_CLIP, CHARD_CLIP} for its in kinds])
    distance = np.minimum(calls - reads.first_call[read], reads.first_call[read + 1] - 1 - calls)
    is_good = (reads.usable & is_whole)[read] & (np.bincount(read)[read] <= 2)
    is_good &= (distance >= 8) & (reads.quality[calls] >= 20)
    shown = np.column_stack((reads.site[calls], reads.base[calls], reads.molecule[read]))[is_good]
    alleles, counts = np.unique(np.unique(shown, axis=0)[:, :2], axis=0, return_counts=True)
    scores = {
        reads.allele(site, chr(base)): (count,)
        for (site, base), count in zip(alleles, counts, strict=True)
    }
    return _ranked(situation, scores)


def found_with(ranking: list[bool], false_calls: int) -> int:
    """The most true alleles that a cut-off gives with no more than that many false ones."""
    false_ranks = [rank for rank, is_variant in enumerate(ranking) if not is_variant]
    return sum(ranking[: [*false_ranks, len(ranking)][min(false_calls, len(false_ranks))]])


def draw(curves: Mapping[str, Mapping[str, np.ndarray]], path: Path) -> None:
    figure = new_figure(2 * len(curves) + 0.5, 2.8)
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (name, by_method) in zip(panels, curves.items(), strict=True):
        for method, shares in by_method.items():
            axes.plot(100 * shares, color=_COLOURS[method], label=method, drawstyle="steps-post")
        axes.set(title=name, xlabel="false SNVs", ylim=(0, 100))
    panels[0].set_ylabel("planted SNVs found (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the situations are built and kept")
    parser.add_argument("names", nargs="*", help="patterns (default: 'ranked.*' 'mixture.*')")
    parser.add_argument("--seed", type=int, default=1, help="another draw of the same situations")
    parser.add_argument("--held-out", action="store_true", help="the reads kept out of tuning")
    parser.add_argument("--plot", type=Path, help="a file for the curves")
    args = parser.parse_intermixed_args()
    print_head("Situation", "Planted", "Ranked by", *(f"With {n} false" for n in FALSE_CALLS))
    curves = {}
    for pattern in args.names or ("ranked.*", "mixture.*"):
        for name in named(pattern, args.held_out):
            situation = build(name, args.folder, DATA, args.seed)
            rankings = {"syscall-classify": our_ranking(situation)}
            if shutil.which("lofreq"):
                rankings["LoFreq"] = lofreq_ranking(situation)
            rankings["good molecules"] = count_ranking(situation, name.startswith("ranked."))
            curves[name], total = {}, planted(situation)
            for method, ranking in rankings.items():
                shares = np.array([found_with(ranking, n) for n in range(41)]) / total
                curves[name][method] = shares
                print_row(f"`{name}`", total, method, *(f"{shares[n]:.0%}" for n in FALSE_CALLS))
    if args.plot:
        draw(curves, args.plot)


if __name__ == "__main__":
    main()
