"""Learn a model from a run's own overlapping mates, and keep it only if it is the better one."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from miscall.classify.model import PAPER, FeatureSet, Model, bundled_model
from miscall.classify.pileup import Reads
from miscall.classify.training.evaluation import PaperEvaluation, evaluate_paper
from miscall.classify.training.examples import gather_examples
from miscall.classify.training.fitting import LABELLED_KINDS, fit_model, training_rows
from miscall.classify.training.labels import ERROR, PAPER_RULE, RARE_RULE, RELAXED_RULE, VARIANT
from miscall.pileup.terms import Mask, Records

FOLDS = 5


@dataclass(frozen=True)
class Score:
    """Shares of held-out examples that are judged rightly, over all depths, one mate hidden."""

    accuracy: float  # on the labelled sites
    variants_kept: float  # planted ones too; NaN if there are none
    errors_removed: float  # labelled ones; likewise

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
    is_adopted: bool = False  # if not, `model` has the bundled coefficients
    trained: Score | None = None  # None if too few sites are labelled
    bundled: Score | None = None
    paper_evaluation: PaperEvaluation | None = None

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


def train_on(reads: Reads, feature_set: FeatureSet, rule_name: str) -> Training:
    """Several samples are pooled."""
    rules = [PAPER_RULE if rule_name == "paper" else RELAXED_RULE]
    rules += [RARE_RULE] if rule_name != "paper" and feature_set is not PAPER else []
    reads = reads if len(reads.samples) == 1 else replace(reads, samples=())
    reads = replace(reads, as_stated=feature_set is PAPER)
    rng = np.random.default_rng(reads.seed)
    start = bundled_model(feature_set)
    examples = gather_examples(reads, rules, rng)
    labels = examples.sites["label"]
    training = Training(start, int((labels == VARIANT).sum()), int((labels == ERROR).sum()))
    rows = training_rows(examples, feature_set, rng)
    if len(np.unique(rows["key"][rows["kind"] < LABELLED_KINDS])) >= FOLDS:
        trained = _score(rows, _cross_validate(rows, start, rng))
        bundled = _score(rows, _passes(start, rows))
        training = replace(training, trained=trained, bundled=bundled)
        if trained.beats(bundled):
            training = replace(training, model=fit_model(rows, feature_set, start), is_adopted=True)
    if feature_set is PAPER:
        training = replace(training, paper_evaluation=evaluate_paper(examples, rng))
    history = {**training.summary(), "started_from": start.trained_on}
    return replace(training, model=replace(training.model, trained_on=history))


def _cross_validate(rows: Records, start: Model, rng: np.random.Generator) -> Mask:
    """All draws of one site fall in one fold."""
    keys, site = np.unique(rows["key"], return_inverse=True)
    fold = (rng.permutation(len(keys)) % FOLDS)[site]
    passes = np.zeros(len(rows), bool)
    for held_out in (fold == number for number in range(FOLDS)):
        model = fit_model(rows[~held_out], start.feature_set, start)
        passes[held_out] = _passes(model, rows[held_out])
    return passes


def _passes(model: Model, rows: Records) -> Mask:
    return model.log_odds(rows["features"], rows["model_depth"]) >= 0


def _score(rows: Records, passes: Mask) -> Score:
    is_right, is_labelled = passes == rows["is_variant"], rows["kind"] < LABELLED_KINDS
    groups = is_labelled, rows["is_variant"], is_labelled & ~rows["is_variant"]
    return Score(*(float(is_right[group].mean()) if group.any() else np.nan for group in groups))
