"""Whether posteriors and --fdr mean what they say: python -m benchmarks.calibration FOLDER

`posteriors` compares the stated probability with the share of alleles that are true.
`fdr` counts what passes --fdr 0.05 among rare variants and the noise around them.
"""

import argparse
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import DATA
from benchmarks.artefacts import FDR
from benchmarks.situations import build, named
from benchmarks.situations.files import Situation
from benchmarks.situations.scoring import judge, print_head, print_row, score
from miscall.report.figures import BLUE, GREEN, GREY, ORANGE, new_figure

EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
KINDS = {
    "simulation": ("spectrum",),
    "planted in a genome": ("ranked.*",),
    "planted in deep runs": ("mixture.*",),
    "one person's reads in another's": ("mother-*",),
}
# One amplicon has room for few variants, so these are drawn so many times.
DRAWS = {"650x.*": 1, "650x-amplicon.*": 8, "consensus": 1, "consensus-amplicon": 4, "*-16s": 1}


class Bin(NamedTuple):
    low: float
    high: float
    alleles: int
    stated: float  # their mean posterior
    true: float  # the share of them that are


def calibration(situations: Iterable[Situation]) -> list[Bin]:
    """The bins that hold an allele."""
    rows = []
    for situation in situations:
        verdicts = judge(situation)
        truth = (t for t in situation.truth() if t.allele in verdicts)
        rows += [(verdicts[t.allele].posterior, t.is_variant) for t in truth]
    rows, bins = np.array(rows), []
    for low, high in pairwise(EDGES):
        if len(inside := rows[(rows[:, 0] >= low) & (rows[:, 0] < high)]):
            bins.append(Bin(low, high, len(inside), *inside.mean(axis=0).tolist()))
    return bins


class Passing(NamedTuple):
    """Counts of listed alleles, and of those that --fdr 0.05 leaves without a filter."""

    true: int
    true_kept: int
    false: int
    false_kept: int

    @classmethod
    def of(cls, situations: Iterable[Situation]) -> "Passing":
        scores = [score(situation, *FDR)["SNVs"] for situation in situations]
        rows = [
            (len(its.variants), its.variants.passing(), len(its.errors), its.errors.passing())
            for its in scores
        ]
        return cls(*np.sum(rows, axis=0).tolist())

    @property
    def recall(self) -> float:
        return self.true_kept / self.true

    @property
    def false_share(self) -> float:
        return self.false_kept / max(self.true_kept + self.false_kept, 1)


def draw(by_kind: Mapping[str, list[Bin]], path: Path) -> None:
    figure = new_figure(4.8, 4.6)
    axes = figure.subplots()
    axes.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color=GREY, alpha=0.2, linewidth=0)
    for (kind, bins), colour in zip(by_kind.items(), (BLUE, ORANGE, GREY, GREEN), strict=False):
        *_, alleles, stated, true = np.reshape(bins, (-1, len(Bin._fields))).T
        error = np.sqrt(stated * (1 - stated) / alleles)
        axes.errorbar(stated, true, error, color=colour, marker="o", markersize=4, label=kind)
    axes.set(xlabel="posterior", ylabel="share of true alleles", xlim=(0, 1), ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=110)


def report_posteriors(args: argparse.Namespace) -> None:
    print_head("Alleles from", "Posterior", "Alleles", "Stated", "True")
    by_kind = {}
    for kind, patterns in KINDS.items():
        if names := [name for pattern in patterns for name in named(pattern, args.held_out)]:
            by_kind[kind] = calibration(build(n, args.folder, DATA, args.seed) for n in names)
            for low, high, alleles, stated, true in by_kind[kind]:
                print_row(kind, f"{low} to {high}", alleles, f"{stated:.2f}", f"{true:.2f}")
    if args.plot:
        draw(by_kind, args.plot)


def report_fdr(args: argparse.Namespace) -> None:
    print_head("Situation", "True alleles listed", "Kept", "False listed", "False among the kept")
    for pattern, draws in DRAWS.items():
        for name in named(pattern, args.held_out):
            seeds = range(args.seed, args.seed + draws)
            its = Passing.of(build(name, args.folder, DATA, seed) for seed in seeds)
            shares = f"{its.recall:.1%}", its.false, f"{its.false_share:.1%}"
            print_row(f"`{name}`", its.true, *shares)


def main() -> None:
    parts = {"posteriors": report_posteriors, "fdr": report_fdr}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the situations are built and kept")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: both)")
    parser.add_argument("--seed", type=int, default=1, help="another draw of the same situations")
    parser.add_argument("--held-out", action="store_true", help="the reads kept out of tuning")
    parser.add_argument("--plot", type=Path, help="a file for the calibration plot")
    args = parser.parse_intermixed_args()
    for part in args.parts or parts:
        parts[part](args)


if __name__ == "__main__":
    main()
