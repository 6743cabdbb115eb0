"""Train a model on the first tiles, and test it on clusters that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from miscall.basecall import quality
from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Caller
from miscall.basecall.evaluation import Evaluation, evaluate
from miscall.basecall.mixture import MixtureCaller
from miscall.basecall.model import Model, ReadModel
from miscall.basecall.overlaps import checked_by_mates
from miscall.basecall.svm import SvmCaller
from miscall.basecall.training_set import TrainingSet, TrainingSource
from miscall.errors import DataError
from miscall.formats.bases import N
from miscall.formats.illumina.structure import Segment
from miscall.formats.illumina.tile import Tile
from miscall.intensity.chemistry import evenly_spaced, sample_clusters
from miscall.intensity.crosstalk import looks_corrected
from miscall.intensity.fitting import fit_chemistry
from miscall.intensity.inspection import Inspection
from miscall.intensity.phasing import Signal

_FIT_CLUSTERS = 6000  # more hardly improve the chemistry or the noise
_ROUGH_CLUSTERS = 1200  # for the first fit of the chemistry, which is refined later
_MIXTURE_CLUSTERS = 20_000  # 5,000 for each Gaussian of a cycle
_FEWEST_FOR_SVM = 8  # half of them train: one for each base


@dataclass(frozen=True)
class Method:
    name: str = "auto"
    degree: int = 1
    full_em: bool = False
    seed: int = 0


class Trained(NamedTuple):
    model: Model
    first_passes: list[AutoCaller]
    """For each read of the structure: what a tile is compared with to find its faults."""
    evaluations: list[Evaluation]
    """For each mate, if there is a reference or given calls."""


def train(source: TrainingSource, method: Method) -> Trained:
    structure = next(source.tiles.first(1)).structure
    corrected = bool(looks_corrected(_raw_clusters(source, structure.mates[0])))
    settings = source.settings
    checked = bool(settings.reference or settings.calls)
    reads, first_passes, evaluations, sampled, labelled = [], [], [], 0, 0
    for segment in structure.segments:
        first_pass, sample = _first_pass(source, segment)
        first_passes.append(first_pass)
        estimate = partial(first_pass.estimate_qualities, sample)
        sampled = max(sampled, sample.shape[2])
        if not segment.is_index and (checked or method.name != "auto"):
            clusters = source.gather(segment, first_pass, keep_values=method.name != "auto")
            read, held_out = _train_mate(clusters, first_pass, estimate, corrected, method, source)
            sampled = max(sampled, len(clusters))
            labelled += int(clusters.placed.sum())
            if checked and len(held_out):
                evaluations.append(evaluate(read, held_out, source))
        else:
            read = ReadModel("auto", first_pass, estimate(), calibrated=False)
        reads.append(read)
    trained_on = {
        "clusters": sampled,
        "placed_reads": labelled,
        "labels": "reference" if settings.reference else "calls",
    }
    model = Model(structure, corrected, reads, trained_on)
    return Trained(checked_by_mates(model, first_passes, source), first_passes, evaluations)


def assess(model: Model, source: TrainingSource) -> Trained:
    """Get a saved model ready, and evaluate it if anything can. Every cluster is new to it."""
    first_passes, evaluations = [], []
    for segment, read in zip(model.structure.segments, model.reads, strict=True):
        auto = read.caller if isinstance(read.caller, AutoCaller) else None
        first_passes.append(auto or _first_pass(source, segment)[0])
        if not segment.is_index and (source.settings.reference or source.settings.calls):
            clusters = source.gather(segment, first_passes[-1], keep_values=auto is None)
            evaluations.append(evaluate(read, clusters[clusters.fair], source))
    return Trained(model, first_passes, evaluations)


def _first_pass(source: TrainingSource, segment: Segment) -> tuple[AutoCaller, Signal]:
    """The default method, and the repaired clusters that it has learned from."""
    chemistry = fit_chemistry(_raw_clusters(source, segment))

    def repaired(tile: Tile, most: int) -> Signal:
        some = tile.select(evenly_spaced(tile.clusters, most))
        return Inspection.of(some, segment, chemistry).sample(most)

    sample = _first_clusters(source, segment, repaired)
    return AutoCaller.train(sample, chemistry), sample


def _raw_clusters(source: TrainingSource, segment: Segment) -> Signal:
    sample = _first_clusters(
        source, segment, lambda tile, wanted: sample_clusters(tile.values[segment.cycles], wanted)
    )
    return sample_clusters(sample, _ROUGH_CLUSTERS)


def _first_clusters(
    source: TrainingSource, segment: Segment, take: Callable[[Tile, int], Signal]
) -> Signal:
    samples, wanted = [], _FIT_CLUSTERS
    for tile in source.tiles.first(source.settings.tiles):
        samples.append(take(tile, wanted))
        wanted -= samples[-1].shape[2]
        del tile  # The next one needs its memory.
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
    estimate: Callable[[], quality.Table],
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
        table = _borrow_qualities(caller, clusters, estimate())
    read = ReadModel(method.name, caller, table, calibrated)
    return read, clusters[held_out & clusters.fair]


def _train_svm(
    training: TrainingSet, testing: TrainingSet, method: Method, source: TrainingSource
) -> SvmCaller:
    labelled = training
    if source.settings.reference:
        mismatches = ((training.labels != N) & (training.labels != training.bases)).sum(axis=1)
        labelled = training[training.placed & (mismatches <= source.settings.mismatches)]
    if len(labelled) < _FEWEST_FOR_SVM // 2 or not len(testing):
        raise DataError(f"--method svm needs {_FEWEST_FOR_SVM} labelled reads; use --method auto")
    caller = SvmCaller.train(labelled.signal, labelled.sound_labels, method.degree, method.seed)
    return caller.calibrate(testing.signal, testing.sound_labels)


def _measure_qualities(caller: Caller, clusters: TrainingSet) -> quality.Table | None:
    calls, known = clusters.called_by(caller), clusters.sound_labels != N
    return quality.fit_table(calls.scores[known], (calls.bases != clusters.labels)[known])


def _borrow_qualities(
    caller: Caller, clusters: TrainingSet, estimates: quality.Table
) -> quality.Table:
    """With no truth, the first pass and its estimated qualities judge the calls."""
    if isinstance(caller, AutoCaller):
        return estimates
    calls = clusters.called_by(caller)
    wrong = quality.expected_errors(calls, clusters.first_calls, estimates)
    table = quality.fit_table(calls.scores.ravel(), wrong.ravel())
    return quality.unchecked_table() if table is None else table
