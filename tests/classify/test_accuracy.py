"""The figures of docs/benchmarks/syscall-classify.md."""

import numpy as np
import pytest

from benchmarks.classify_accuracy import (
    classify,
    human_candidates,
    human_outcome,
    simulated_accuracy,
)
from benchmarks.classify_instruments import CASES, leave_each_out
from miscall.classify.bundled import build_model, load_examples
from miscall.classify.model import DEFAULT, FEATURE_SETS, bundled_model
from miscall.classify.training.labels import ERROR, VARIANT


@pytest.fixture(scope="module")
def examples(shared):
    return load_examples(shared / "aligned", DEFAULT)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "accuracy"), [("na12878-50x", (89, 63), 0.99), ("na12878-7x", (71, 20), 0.98)]
)
def test_human_sites(shared, name, sizes, accuracy):
    folder = shared / "aligned" / name
    bam = folder / "NA12878.bam"
    outcome = human_outcome(folder, bam, human_candidates(folder, bam))
    assert (outcome.variants, outcome.errors) == sizes
    assert outcome.accuracy >= accuracy and outcome.variants_lost == 0


@pytest.mark.parametrize("name", ["na12878-50x", "na12878-7x"])
def test_no_truth_variant_is_filtered(shared, name):
    folder = shared / "aligned" / name
    rows = classify(folder / "NA12878.bam", folder / "ref.fa", "--sites", folder / "truth.vcf.gz")
    is_shown = [
        int(r["alt_forward"]) + int(r["alt_reverse"]) > 1 for r in rows if r["posterior"] != "NA"
    ]
    assert sum(is_shown) > 150
    assert [row["pos"] for row in rows if row["verdict"] == "error"] == []


@pytest.mark.slow
def test_the_relaxed_labels(examples):
    sites = np.concatenate([part.sites for part in examples.values()])
    labels = sites["label"][sites["rule"] == 0]
    assert ((labels == VARIANT).sum(), (labels == ERROR).sum()) == (241, 304)


@pytest.mark.slow
def test_instruments_left_out_of_training(examples):
    counts = leave_each_out(examples, ["Default"])
    for case, (kept, removed) in zip(
        CASES, [(0.995, 0.98), (0.995, 0.97), (0.99, 0.95)], strict=True
    ):
        total = sum(counts[case, "Default"].values())
        assert total[0] >= kept * total[1] and total[2] >= removed * total[3], case


@pytest.mark.slow
@pytest.mark.parametrize("feature_set", FEATURE_SETS.values(), ids=FEATURE_SETS)
def test_the_bundled_model_is_what_its_command_builds(shared, examples, feature_set):
    if feature_set is not DEFAULT:
        examples = load_examples(shared / "aligned", feature_set)
    built, bundled = build_model(examples, feature_set), bundled_model(feature_set)
    # The margin allows for another NumPy's random numbers.
    assert np.abs(built.coefficients - bundled.coefficients).mean() < 0.15


@pytest.mark.parametrize(
    ("depth", "fraction", "accuracy"), [(35, 0.5, 0.95), (35, 0.25, 0.95), (7, 0.5, 0.85)]
)
def test_simulated_single_reads(tmp_path, depth, fraction, accuracy):
    size = {"genome_length": 40_000, "error_sites": 200}
    assert (
        min(simulated_accuracy(tmp_path, depth=depth, allele_fractions=(fraction,), **size))
        >= accuracy
    )
