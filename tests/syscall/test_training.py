import json

import numpy as np
import pytest

from miscall.formats.bases import BASES
from miscall.simulate import ReadSettings, simulate_reads
from miscall.syscall import Model, bundled, bundled_model
from miscall.syscall.evaluation import half_split_accuracies
from miscall.syscall.examples import ERROR, RULES, UNLABELLED, VARIANT
from miscall.syscall.plots import draw_plots
from miscall.syscall.training import Score, train
from tests.syscall.conftest import open_pileup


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
    pairs = np.array([[plain], [both], [forward], [reverse]])
    assert [*RULES["paper"].label(*pairs), *RULES["relaxed"].label(*pairs)] == [by_paper, relaxed]


def test_a_model_that_gains_by_filtering_variants_is_not_better():
    bundled = Score(accuracy=0.9, variants_kept=0.98, errors_removed=0.9)
    assert Score(0.95, 0.97, 0.95).beats(bundled)
    assert not Score(0.95, 0.9, 0.95).beats(bundled)
    assert not Score(0.89, 1, 0.89).beats(bundled)


@pytest.fixture(scope="module")
def unfamiliar(tmp_path_factory):
    """An instrument whose errors have nearly ordinary qualities."""
    errors = {"error_quality": 26, "error_sites": 40, "variant_density": 0.008}
    settings = ReadSettings(genome_length=6000, depth=80, insert_mean=110, **errors)
    return simulate_reads(settings, tmp_path_factory.mktemp("data") / "run")


def test_training_learns_an_unfamiliar_instrument(unfamiliar):
    with open_pileup(unfamiliar.bam, unfamiliar.reference) as pileup:
        training = train(pileup, "relaxed")
    assert training.is_adopted and training.errors > 20 and training.variants > 20
    assert training.trained.accuracy > training.bundled.accuracy
    saved = Model.from_stored(json.loads(training.model.dumps()))
    assert np.array_equal(saved.coefficients, training.model.coefficients)
    assert len(list(draw_plots(training.evaluation))) == 2


@pytest.mark.parametrize(("rule", "errors"), [("relaxed", 7), ("paper", 0)])
def test_labels_of_one_class_or_none_leave_the_bundled_model(scene, rule, errors):
    for position in range(300, 2400, 300):
        scene.pairs(position, 10, "G").pairs(position, 15)
    *_, reference, bam = scene.arguments()
    with open_pileup(bam, reference) as pileup:
        training = train(pileup, rule)
    assert (training.variants, training.errors, training.is_adopted) == (0, errors, False)
    assert np.array_equal(training.model.coefficients, bundled_model().coefficients)


def test_a_rebuilt_model_takes_one_sided_alleles_for_errors(unfamiliar, monkeypatch):
    monkeypatch.setattr(bundled, "DATA_SETS", {"simulated": ("run",)})
    model = bundled.build_model(unfamiliar.bam.parents[1])
    one_sided, even = [2, 2, 3, 0.5, 0.5, -2], [0, 0, 1, 0, 0.5, 0]  # GGT, and AAC
    assert (model.log_odds(np.array([one_sided, even]), 35) > 0).tolist() == [False, True]


def test_the_authors_table(shared):
    lines = (shared / "syscall-2011/coverage_66x_train").read_text().replace("NA", "nan")
    rows = [line.split() for line in lines.splitlines()[1:]]
    features = np.array([[*map(BASES.find, row[1:4]), *map(float, row[4:7])] for row in rows])
    is_variant = np.array([row[7] == "0" for row in rows])
    every, direction = half_split_accuracies(features, is_variant, np.random.default_rng(0))
    assert every.mean() >= 0.98 and direction.mean() == pytest.approx(0.72, abs=0.02)
