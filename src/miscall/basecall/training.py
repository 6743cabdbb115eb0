"""Train a model on the first tiles, and test it on clusters that it has not seen."""

from dataclasses import dataclass

import numpy as np

from miscall.basecall import quality
from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Caller, Calls
from miscall.basecall.evaluation import Evaluation, evaluate
from miscall.basecall.mixture import MixtureCaller
from miscall.basecall.model import Model, ReadModel, call_clusters, tile_sample
from miscall.basecall.svm import SvmCaller
from miscall.basecall.training_set import TrainingSet, TrainingSource
from miscall.errors import DataError
from miscall.formats.bases import N
from miscall.formats.illumina.structure import Segment
from miscall.intensity.chemistry import sample_clusters
from miscall.intensity.crosstalk import looks_corrected
from miscall.intensity.phasing import Signal

_FIT_CLUSTERS = 6000  # more hardly improve the chemistry or the noise
_MIXTURE_CLUSTERS = 20_000  # 5,000 for each Gaussian of a cycle
_FEWEST_FOR_SVM = 8  # half of them train: one for each base


@dataclass(frozen=True)
class Method:
    name: str = "auto"
    degree: int = 1
    full_em: bool = False
    seed: int = 0


def train(source: TrainingSource, method: Method) -> tuple[Model, list[Evaluation]]:
    """The model, and an evaluation of each mate if there is a reference or given calls."""
    structure = next(source.tiles.first(1)).structure
    corrected = bool(looks_corrected(_first_clusters(source, structure.mates[0])))
    settings = source.settings
    checked = bool(settings.reference or settings.calls)
    reads, evaluations, sampled, labelled = [], [], 0, 0
    for segment in structure.segments:
        sample = _first_clusters(source, segment)
        first_pass = AutoCaller.train(sample)
        read = ReadModel(
            "auto", first_pass, first_pass.estimate_qualities(sample), calibrated=False
        )
        sampled = max(sampled, sample.shape[2])
        if not segment.is_index and (checked or method.name != "auto"):
            clusters = source.gather(segment, first_pass)
            read, held_out = _train_mate(
                clusters, first_pass, read.qualities, corrected, method, source
            )
            sampled = max(sampled, len(clusters))
            labelled += int(clusters.placed.sum())
            if checked and len(held_out):
                evaluations.append(evaluate(read, held_out, source))
        reads.append(read)
    trained_on = {
        "clusters": sampled,
        "placed_reads": labelled,
        "labels": "reference" if settings.reference else "calls",
    }
    return Model(structure, corrected, reads, trained_on), evaluations


def assess(model: Model, source: TrainingSource) -> list[Evaluation]:
    """Evaluate a saved model, for which every cluster is new."""
    evaluations = []
    for segment, read in zip(model.structure.mates, model.mates, strict=True):
        clusters = source.gather(segment, AutoCaller.train(_first_clusters(source, segment)))
        evaluations.append(evaluate(read, clusters[clusters.fair], source))
    return evaluations


def _first_clusters(source: TrainingSource, segment: Segment) -> Signal:
    samples, wanted = [], _FIT_CLUSTERS
    for tile in source.tiles.first(source.settings.tiles):
        samples.append(sample_clusters(tile.values[segment.cycles], wanted))
        wanted -= samples[-1].shape[2]
        if wanted < _FIT_CLUSTERS // 2:
            break
    if wanted == _FIT_CLUSTERS:
        raise DataError(
            f"cycles {segment.start + 1} to {segment.stop} are all zero in the first tiles; "
            "choose other --tiles, or give a --model"
        )
    return np.concatenate(samples, axis=2)


def _train_mate(
    clusters: TrainingSet,
    first_pass: AutoCaller,
    estimates: quality.Table,
    corrected: bool,
    method: Method,
    source: TrainingSource,
) -> tuple[ReadModel, TrainingSet]:
    """Half the clusters train. Returns the model and the clusters that took no part in it."""
    turn = np.random.default_rng(method.seed).permutation(len(clusters)) % 4
    trains, held_out = turn < 2, turn >= 2
    caller: Caller = first_pass
    if method.name == "svm":
        caller = _train_svm(clusters[trains], clusters[turn == 2], method, source)
        # A machine is too sure of its own examples, so others set its qualities.
        trains, held_out = turn == 2, turn == 3
    elif method.name == "mixture":
        sample = sample_clusters(clusters[trains].signal, _MIXTURE_CLUSTERS)
        chemistry = None if corrected else first_pass.chemistry
        caller = MixtureCaller.train(sample, chemistry, method.full_em)
    table = _measure_qualities(caller, clusters[trains]) if source.settings.reference else None
    calibrated = table is not None
    if table is None:
        table = _borrow_qualities(caller, clusters, estimates)
    read = ReadModel(method.name, caller, table, calibrated)
    return read, clusters[held_out & clusters.fair]


def _train_svm(
    training: TrainingSet, testing: TrainingSet, method: Method, source: TrainingSource
) -> SvmCaller:
    if source.settings.reference:
        mismatches = ((training.labels != N) & (training.labels != training.bases)).sum(axis=1)
        labelled = training[training.placed & (mismatches <= source.settings.mismatches)]
    else:
        labelled = training
    if len(labelled) < _FEWEST_FOR_SVM // 2 or not len(testing):
        raise DataError(f"--method svm needs {_FEWEST_FOR_SVM} labelled reads; use --method auto")
    caller = SvmCaller.train(labelled.signal, labelled.labels, method.degree, method.seed)
    return caller.calibrate(testing.signal, testing.labels)


def _calls(caller: Caller, clusters: TrainingSet) -> Calls:
    if isinstance(caller, AutoCaller):
        return clusters.first_calls
    signal = clusters.signal
    return call_clusters(caller.for_tile(tile_sample(signal)), signal)


def _measure_qualities(caller: Caller, clusters: TrainingSet) -> quality.Table | None:
    calls, known = _calls(caller, clusters), clusters.labels != N
    return quality.fit_table(calls.scores[known], (calls.bases != clusters.labels)[known])


def _borrow_qualities(
    caller: Caller, clusters: TrainingSet, estimates: quality.Table
) -> quality.Table:
    """With no truth, the first pass and its estimated qualities judge the calls."""
    if isinstance(caller, AutoCaller):
        return estimates
    calls = _calls(caller, clusters)
    wrong = quality.expected_errors(calls, clusters.first_calls, estimates)
    table = quality.fit_table(calls.scores.ravel(), wrong.ravel())
    return quality.unchecked_table() if table is None else table
