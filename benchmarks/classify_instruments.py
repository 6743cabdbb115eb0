"""syscall-classify on seven instruments: python -m benchmarks.classify_instruments DATA

Sites are labelled by overlapping mates, and one mate is then hidden, so mates add no evidence.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.stats import fisher_exact

from benchmarks.callers import mate_pairs
from benchmarks.classify_accuracy import classify, print_head, print_row
from benchmarks.planting import CODE, Allele, Reads, write_bam, write_vcf
from miscall.report.figures import save_figure
from miscall.syscall.bundled import DATA_SETS, examples_in
from miscall.syscall.evaluation import evaluate
from miscall.syscall.examples import join_examples
from miscall.syscall.plots import half_split_figure, t_figure

METHODS = ("Default", "Paper's features", "Fisher", "Q20")
COMMON, RARE, THINNED = CASES = ("10% to 90%", "2% to 10%", "thinned to 10 reads")
_THIN_DEPTH = 10


def label_by_mates(reads: Reads, pairs: np.ndarray) -> dict[str, dict[Allele, bool]]:
    """Whether each allele is a variant: four in five of the differing pairs must be of one kind."""
    labels: dict[str, dict[Allele, bool]] = {COMMON: {}, RARE: {}}
    for site in np.flatnonzero((pairs.sum(axis=(1, 2)) >= 20) & (CODE[reads.reference] < 4)):
        table, ref = pairs[site], CODE[reads.reference[site]]
        is_other = np.arange(4) != ref
        both = table.diagonal()[is_other].sum()
        forward, reverse = table[is_other, ref].sum(), table[ref, is_other].sum()
        differing, support = both + forward + reverse, both + max(forward, reverse)
        fraction = support / (table[ref, ref] + differing)
        if max(both, forward + reverse) < 0.8 * differing or not 0.02 <= fraction <= 0.9:
            continue
        if fraction >= 0.1 or support >= 5:
            alt = ((table.sum(axis=0) + table.sum(axis=1)) * is_other).argmax()
            allele = reads.allele(site, "ACGT"[alt])
            labels[COMMON if fraction >= 0.1 else RARE][allele] = both >= 0.8 * differing
    return labels


def count_outcomes(data: Path, scratch: Path, methods: Sequence[str] = METHODS) -> dict:
    """By case, method and instrument: variants kept, variants, errors removed, errors."""
    counts = defaultdict(lambda: defaultdict(lambda: np.zeros(4, int)))
    for instrument, names in DATA_SETS.items():
        for bam in (bam for name in names for bam in sorted((data / name).glob("*.bam"))):
            for case, method, kept, is_variant in _judge_run(bam, scratch, methods):
                groups = kept & is_variant, is_variant, ~kept & ~is_variant, ~is_variant
                counts[case, method][instrument] += np.sum(groups, axis=1)
    return counts


def _judge_run(bam: Path, scratch: Path, methods: Sequence[str]):
    rng, reference = np.random.default_rng(0), bam.with_name("ref.fa")
    reads = Reads(bam, reference)
    pairs, overlapping = mate_pairs(reads)
    labels = label_by_mates(reads, pairs)
    is_shown = np.ones(len(reads.records), bool)
    is_shown[rng.permuted(overlapping, axis=1)[:, 0]] = False
    subsets = [(labels[COMMON] | labels[RARE], is_shown, (COMMON, RARE))]
    if labels[COMMON]:
        depth = np.median([pairs[reads.site_of(allele)].sum() for allele in labels[COMMON]])
        is_drawn = rng.random(len(is_shown)) < _THIN_DEPTH / depth
        subsets.append((labels[COMMON], is_shown & is_drawn, (THINNED,)))
    for truth, is_used, cases in subsets if subsets[0][0] else ():
        used = (reads.records[number] for number in np.flatnonzero(is_used))
        inputs = write_bam(scratch / "reads.bam", reads.header, used), reference
        options = "--with-features", "--sites", write_vcf(scratch / "a.vcf", reads.contigs, truth)
        default = classify(*inputs, *options)
        for method in methods:
            is_paper = method == "Paper's features"
            rows = classify(*inputs, *options, "--features", "paper") if is_paper else default
            for case in cases:
                judged = [
                    (_is_kept(row, method), truth[allele])
                    for row, ours in zip(rows, default, strict=True)
                    for allele in [Allele(row["chrom"], int(row["pos"]), row["ref"], row["alt"])]
                    if _belongs(ours, case) and allele in labels.get(case, truth)
                ]
                yield case, method, *np.array(judged, bool).reshape(-1, 2).T


def _counts(row: dict[str, str], kind: str) -> np.ndarray:
    return np.array([int(row[f"{kind}_{direction}"]) for direction in ("forward", "reverse")])


def _belongs(row: dict[str, str], case: str) -> bool:
    if case == THINNED:
        return _counts(row, "alt").sum() >= 2 and _counts(row, "depth").sum() <= 2 * _THIN_DEPTH
    return _counts(row, "alt").any()


def _is_kept(row: dict[str, str], method: str) -> bool:
    if method == "Q20":
        return float(row["alt_quality"]) >= 20
    if method == "Fisher":
        alt = _counts(row, "alt")
        return fisher_exact([alt, _counts(row, "depth") - alt]).pvalue >= 0.05
    return row["verdict"] != "error"


def _print_case(case: str, counts: dict) -> None:
    print(f"\n### {case}")
    print_head("Instrument", "Variants, errors", *METHODS)
    by_method = [counts[case, method] for method in METHODS]
    for instrument, sizes in by_method[0].items():
        if sizes.any():
            right = (f"{m[instrument][0]}, {m[instrument][2]}" for m in by_method)
            print_row(instrument, f"{sizes[1]}, {sizes[3]}", *right)
    totals = [sum(method.values()) for method in by_method]
    shares = (f"**{t[0] / t[1]:.1%}, {t[2] / t[3]:.1%}**" for t in totals)
    print_row("All", f"{totals[0][1]}, {totals[0][3]}", *shares)


def _print_paper_evaluation(data: Path, folder: Path | None) -> None:
    names = (name for its in DATA_SETS.values() for name in its)
    pooled = join_examples([part for name in names for part in examples_in(data / name)])
    evaluation = evaluate(pooled, np.random.default_rng(0))
    print_head("Depth", "All six features", "Direction alone")
    for depth, (every, direction) in evaluation.accuracies.items():
        print_row(f"{depth}×", every.mean(), direction.mean())
    print("median t:", np.median(evaluation.variant_t), np.median(evaluation.error_t))
    for name, draw in (("half-splits", half_split_figure), ("t", t_figure)) if folder else ():
        with open(folder / f"classifier-{name}.png", "wb") as file:
            save_figure(draw(evaluation), file, "png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with aligned/")
    parser.add_argument("--figures", type=Path, help="a folder for the paper's Figures 6 and 8")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        counts = count_outcomes(args.data / "aligned", Path(scratch))
    for case in CASES:
        _print_case(case, counts)
    _print_paper_evaluation(args.data / "aligned", args.figures)


if __name__ == "__main__":
    main()
