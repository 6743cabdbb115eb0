import json

import numpy as np
import pytest

from benchmarks.classify_accuracy import classify
from miscall.classify.judging._tallies import TALLY
from miscall.classify.model import bundled_model, load_model
from miscall.classify.training.labels import ERROR, PAPER_RULE, RELAXED_RULE, UNLABELLED, VARIANT
from miscall.classify.training.own_run import Score
from miscall.simulate import ReadSettings, simulate_reads


@pytest.mark.parametrize(
    ("plain", "both", "forward", "reverse", "by_paper", "relaxed"),
    [
        (30, 10, 0, 0, VARIANT, VARIANT),
        (30, 0, 10, 0, ERROR, ERROR),
        (30, 0, 0, 10, UNLABELLED, ERROR),
        (30, 9, 1, 0, UNLABELLED, VARIANT),
        (15, 0, 5, 0, UNLABELLED, ERROR),
        (30, 5, 5, 0, UNLABELLED, UNLABELLED),
        (1, 39, 0, 0, UNLABELLED, UNLABELLED),
    ],
)
def test_labels(plain, both, forward, reverse, by_paper, relaxed):
    tallies = np.zeros(1, TALLY)  # the reference is A
    tallies["pairs"][0, :2, :2] = [[plain, reverse], [forward, both]]
    assert [*PAPER_RULE.label(tallies), *RELAXED_RULE.label(tallies)] == [by_paper, relaxed]


def test_a_model_that_gains_by_filtering_variants_is_not_better():
    bundled = Score(accuracy=0.9, variants_kept=0.98, errors_removed=0.9)
    assert Score(0.95, 0.97, 0.95).beats(bundled)
    assert not Score(0.95, 0.9, 0.95).beats(bundled)
    assert not Score(0.89, 1, 0.89).beats(bundled)


def test_training_learns_an_unfamiliar_instrument(tmp_path):
    """Its errors have nearly ordinary qualities. The test is on single reads of other sites."""
    instrument = {"error_quality": 26, "error_sites": 150, "variant_density": 0.005}
    own = simulate_reads(
        ReadSettings(genome_length=20_000, depth=80, insert_mean=110, **instrument), tmp_path / "a"
    )
    other = simulate_reads(
        ReadSettings(genome_length=20_000, depth=14, paired=False, seed=2, **instrument),
        tmp_path / "b",
    )
    model, summary = tmp_path / "model.json", tmp_path / "summary.json"
    rows = classify(own.bam, own.reference, "--train", "--save-model", model, "--summary", summary)
    assert classify(own.bam, own.reference, "--model", model) == rows
    training = json.loads(summary.read_text())["training"]
    assert training["adopted"] and training["errors"] > 100
    assert training["cross_validated_accuracy"] > training["bundled"]["accuracy"]

    def mistakes(*options):
        return sum(
            row["posterior"] != "NA" and (float(row["posterior"]) < 0.5) != is_error
            for sites, is_error in ((other.errors_bed, True), (other.variants_vcf, False))
            for row in classify(other.bam, other.reference, "--sites", sites, *options)
        )

    assert mistakes("--model", model) < 0.8 * mistakes()


@pytest.mark.parametrize("options", [(), ("--labels", "paper")])
def test_without_labels_the_bundled_model_is_saved(scene, options):
    scene.error(300).run("--train", "--save-model", scene.folder / "model", *options)
    saved = load_model(scene.folder / "model")
    assert np.array_equal(saved.coefficients, bundled_model().coefficients)
    assert saved.trained_on["cross_validated_accuracy"] is None


@pytest.mark.parametrize(
    ("features", "mate", "unscored"),
    [("default", "G", "errors_removed"), ("paper", None, "variants_kept")],
)
def test_labels_of_one_class_leave_the_bundled_model(scene, features, mate, unscored):
    for position in range(300, 2400, 300):
        scene.pairs(position, 10, "G", mate).pairs(position, 15)
    scene.run("--train", "--features", features, "--save-model", scene.folder / "model")
    history = load_model(scene.folder / "model").trained_on
    assert history["variants"] + history["errors"] == 7
    assert history["trained"][unscored] is None and not history["adopted"]
