"""Learn a model from a run's own overlapping mates, and keep it only if it is the better one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from miscall.pileup import Pileup
from miscall.pileup.terms import Mask, Records
from miscall.syscall.evaluation import Evaluation, evaluate
from miscall.syscall.examples import ERROR, RULES, VARIANT, gather_examples
from miscall.syscall.fitting import fit_model, training_rows
from miscall.syscall.model import Model, bundled_model

FOLDS = 5


@dataclass(frozen=True)
class Score:
    """Shares of held-out examples that are judged rightly, over all depths, one mate hidden."""

    accuracy: float
    variants_kept: float  # NaN if there are none
    errors_removed: float  # likewise

    def summary(self) -> dict[str, float | None]:
        return {name: None if np.isnan(share) else share for name, share in asdict(self).items()}

    def beats(self, other: "Score") -> bool:
        """Most runs label errors alone, where a model could gain by filtering everything."""
        gain = self.variants_kept - other.variants_kept + self.errors_removed - other.errors_removed
        return self.accuracy >= other.accuracy and gain > 0


@dataclass(frozen=True)
class Training:
    model: Model
    variants: int
    errors: int
    evaluation: Evaluation
    is_adopted: bool = False  # if not, `model` has the bundled coefficients
    trained: Score | None = None  # None if too few sites are labelled
    bundled: Score | None = None

    def summary(self) -> dict[str, object]:
        returned = self.trained if self.is_adopted else self.bundled
        return {
            "labelled_by": "overlapping mates",
            "variants": self.variants,
            "errors": self.errors,
            "adopted": self.is_adopted,
            "cross_validated_accuracy": returned and returned.accuracy,
            "trained": self.trained and self.trained.summary(),
            "bundled": self.bundled and self.bundled.summary(),
        }


def train(pileup: Pileup, rule: str, sample_of: Mapping[str, str] | None = None) -> Training:
    """`rule` is a key of RULES. The read groups of `sample_of` are pooled; by default, all are."""
    rng, start = np.random.default_rng(pileup.seed), bundled_model()
    examples = gather_examples(pileup, RULES[rule], rng, sample_of)
    rows, evaluation = training_rows(examples, rng), evaluate(examples, rng)
    training = Training(start, examples.count(VARIANT), examples.count(ERROR), evaluation)
    if len(np.unique(rows["key"])) >= FOLDS:
        trained = _score(rows, _cross_validate(rows, start, rng))
        bundled = _score(rows, _passes(start, rows))
        training = replace(training, trained=trained, bundled=bundled)
        if trained.beats(bundled):
            training = replace(training, model=fit_model(rows, start), is_adopted=True)
    history = {**training.summary(), "started_from": start.trained_on}
    return replace(training, model=replace(training.model, trained_on=history))


def _cross_validate(rows: Records, start: Model, rng: np.random.Generator) -> Mask:
    """All draws of one site fall in one fold."""
    keys, site = np.unique(rows["key"], return_inverse=True)
    fold = (rng.permutation(len(keys)) % FOLDS)[site]
    passes = np.zeros(len(rows), bool)
    for held_out in (fold == number for number in range(FOLDS)):
        model = fit_model(rows[~held_out], start)
        passes[held_out] = _passes(model, rows[held_out])
    return passes


def _passes(model: Model, rows: Records) -> Mask:
    return model.log_odds(rows["features"], rows["depth"]) >= 0


def _score(rows: Records, passes: Mask) -> Score:
    is_right, is_variant = passes == rows["is_variant"], rows["is_variant"]
    groups = is_right, is_right[is_variant], is_right[~is_variant]
    return Score(*(float(group.mean()) if len(group) else np.nan for group in groups))
