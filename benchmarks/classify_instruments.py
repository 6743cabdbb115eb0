"""syscall-classify on instruments that it never saw: python -m benchmarks.classify_instruments DATA

Sites are labelled by overlapping mates, and one mate is then hidden, so mates add no evidence.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import fisher_exact

from benchmarks.classify_accuracy import print_head, print_row
from miscall.classify.bundled import instrument_rows, load_examples
from miscall.classify.judging.candidates import base_queries
from miscall.classify.judging.evidence import weigh
from miscall.classify.model import DEFAULT, PAPER, Model
from miscall.classify.output.plots import half_split_figure, t_figure
from miscall.classify.profile.run import Profile
from miscall.classify.training.evaluation import evaluate_paper
from miscall.classify.training.examples import Examples, join_examples
from miscall.classify.training.fitting import fit_model
from miscall.classify.training.labels import UNLABELLED, VARIANT
from miscall.classify.verdicts import Judge, Verdict
from miscall.report.figures import save_figure

SEEDS = 5
_bundled_profile = cache(Profile.bundled)
METHODS = ("Default", "Paper's features", "Fisher", "Q20")
# The index of the labelling rule, the depth to sample down to, and the fewest calls of the allele.
CASES = {
    "Fractions of 10% to 90%": (0, None, 1),
    "Fractions of 2% to 10%": (1, None, 1),
    "Down-sampled to 10 reads": (0, 10, 2),
}


def leave_each_out(examples: Mapping[str, Examples], methods: Sequence[str] = METHODS) -> dict:
    """By case, method and instrument: variants kept, variants, errors removed, errors."""
    feature_sets = {"Default": DEFAULT, "Paper's features": PAPER}
    rows = {m: instrument_rows(examples, feature_sets[m]) for m in methods if m in feature_sets}
    counts = defaultdict(lambda: defaultdict(lambda: np.zeros(4)))
    for source, (instrument, own) in enumerate(examples.items()):
        models = {m: fit_model(r[r["source"] != source], feature_sets[m]) for m, r in rows.items()}
        for case, (rule, depth, fewest) in CASES.items():
            sites = own.select((own.sites["label"] != UNLABELLED) & (own.sites["rule"] == rule))
            for seed in range(SEEDS):
                rng = np.random.default_rng(seed)
                drawn = sites.hide_mates(rng)
                drawn = drawn.down_sample(depth, rng) if depth else drawn
                drawn = drawn.select(drawn.allele_counts() >= fewest)
                is_variant = drawn.sites["label"] == VARIANT
                for method in methods:
                    kept = _kept(drawn, method, models.get(method))
                    groups = kept & is_variant, is_variant, ~kept & ~is_variant, ~is_variant
                    counts[case, method][instrument] += np.sum(groups, axis=1) / SEEDS
    return counts


def _kept(examples: Examples, method: str, model: Model | None) -> np.ndarray:
    alleles = base_queries(examples.sites["key"], examples.sites["allele"])
    evidence = weigh(examples.tallies(), alleles, model.feature_set if model else DEFAULT)
    if model:
        judge = Judge(model, mean_depth=examples.depths().mean() if len(alleles) else 0)
        return judge(evidence, alleles["key"], _bundled_profile())["verdict"] != Verdict.ERROR
    if method == "Q20":
        return evidence["quality"] >= 20
    tables = np.hstack((evidence["calls"], evidence["depth"] - evidence["calls"])).tolist()
    return np.array([_fisher(*table) >= 0.05 for table in tables], bool)


@cache
def _fisher(*cells: int) -> float:
    return fisher_exact(np.reshape(cells, (2, 2))).pvalue


def _print_case(case: str, counts: dict) -> None:
    print(f"\n### {case}")
    print_head("Left out", "Variants, errors", *METHODS)
    by_method = [counts[case, method] for method in METHODS]
    for instrument, sizes in by_method[0].items():
        if sizes.any():
            right = (f"{m[instrument][0]:.4g}, {m[instrument][2]:.4g}" for m in by_method)
            print_row(instrument, f"{sizes[1]:.4g}, {sizes[3]:.4g}", *right)
    totals = [sum(method.values()) for method in by_method]
    shares = (f"**{t[0] / t[1]:.1%}, {t[2] / t[3]:.1%}**" for t in totals)
    print_row("All", f"{totals[0][1]:.4g}, {totals[0][3]:.4g}", *shares)


def _print_paper_evaluation(examples: Mapping[str, Examples], folder: Path | None) -> None:
    pooled = join_examples(list(examples.values()))
    evaluation = evaluate_paper(pooled.select(pooled.sites["rule"] == 0), np.random.default_rng(0))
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
    examples = load_examples(args.data / "aligned", DEFAULT)
    counts = leave_each_out(examples)
    for case in CASES:
        _print_case(case, counts)
    _print_paper_evaluation(examples, args.figures)


if __name__ == "__main__":
    main()
