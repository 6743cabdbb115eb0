"""Fit a model, check it on calls that it has not seen, and keep only what helps."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader
from miscall.formats.reference import Reference
from miscall.overlaps.corrected import look_corrected
from miscall.recalibrate import layout
from miscall.recalibrate.assessment import ERROR_RATES, Calibration, assess, loss
from miscall.recalibrate.error_sites import ErrorSites
from miscall.recalibrate.evidence import Evidence, LearnSettings, gather_evidence
from miscall.recalibrate.model import Model, Tables, Training
from miscall.recalibrate.regression import Design, Regression
from miscall.recalibrate.sample import Sample, Verdict
from miscall.recalibrate.tiles import find_bad_tiles

_FOLDS = 3  # more would cost time, and the check hardly needs them
_FOLD_BLOCK = 16  # neighbouring sites share a fold, so a model gains nothing by knowing sites
_ROUNDS, _FINAL_ROUNDS = 8, 6  # the loss has settled by then
_CLEAR_GAIN, _CLEAR_LOSS = 2.0, -1.0  # in standard errors
_MIN_SAMPLED_ERRORS = 50  # with fewer, even the overall rate is uncertain by a Phred
_ASSUMED_ERRORS = 3  # so that a few calls without an error earn nothing
_FEW_SITES = 4000  # more have each context of four bases about 30 times, on the two strands
_VERY_FEW_SITES = 1000  # a few amplicons, where the cycle tells which base to expect
# A stated quality may allow for errors that mates share, so a few overlaps can't raise it far:
# so many errors allow 3 Phred, and ten times as many allow 10.
_ERRORS_PER_RISE = 500
_LATE_CYCLES = 10  # their mean stands for cycles beyond those seen
# A cycle with less than this share of the best-covered one's calls would only get the others' mean.
_LEAST_COVERAGE = 0.05
_FIRST_CHUNKS = 16  # some 12,000 pairs, which show whether mates were corrected


def learn(reader: AlignmentReader, reference: Reference, settings: LearnSettings) -> Model:
    """The reader must be of a file, or rewindable."""
    return learn_with_sites(reader, reference, settings)[0]


def learn_with_sites(
    reader: AlignmentReader, reference: Reference, settings: LearnSettings
) -> tuple[Model, ErrorSites]:
    corrected = look_corrected(reader.first_chunks(_FIRST_CHUNKS))
    evidence = replace(gather_evidence(reader, reference, settings), mates_corrected=corrected)
    return fit_model(evidence, settings.threads), evidence.sites


def fit_model(evidence: Evidence, threads: int = 1) -> Model:
    sample, groups = evidence.sample, evidence.read_groups

    def training(qualities: NDArray[np.integer]) -> Training:
        calls = {v.name.lower(): int(sample.totals[:, v].sum()) for v in Verdict}
        counts = evidence.sample_name, evidence.reads, evidence.skipped, calls
        assumed = evidence.library_error_rate, evidence.mates_corrected
        return Training(*counts, assess(sample, qualities), *assumed)

    if sample.wrong.sum() < _MIN_SAMPLED_ERRORS:
        return Model(
            dict.fromkeys(groups), training=training(sample.stated), damage=evidence.damage
        )
    bad_tiles = find_bad_tiles(sample)
    design, choices = Design(sample, len(groups), bad_tiles), _bases_to_try(sample)
    held_out, regression = _best_fit(sample, design, choices, threads)
    ceiling = _ceiling(sample, held_out)
    most_rise = layout.QUALITIES
    if evidence.mates_corrected:
        most_rise = 0
    elif not sample.is_aligned:
        most_rise = int(10 * np.log10(1 + sample.weights @ sample.wrong / _ERRORS_PER_RISE))
    held_out = np.minimum(held_out, (sample.stated + most_rise).clip(max=ceiling).astype(np.uint8))
    first_cycles = _first_cycles(sample)
    cycle, mate = np.divmod(sample.cycle_and_mate, 2)
    held_out = np.where(cycle < np.take(first_cycles, mate), sample.stated, held_out)
    # The floor comes from all calls, so it would lower consensus calls that never err.
    is_changed = _gains(sample, held_out, sample.stated, layout.QUALITIES)[1] > _CLEAR_LOSS
    held_out = np.where(is_changed[sample.stated], held_out, sample.stated)
    in_all, gains = _gains(sample, held_out, sample.calls["group"], len(groups))
    # A small group follows the rest, unless it is harmed.
    helps_all = in_all > _CLEAR_GAIN
    helps = gains > (_CLEAR_LOSS if helps_all else _CLEAR_GAIN)
    sizes = sample.cycles, layout.LANES + len(bad_tiles)
    return Model(
        read_groups={
            name: _tables(regression, number, *sizes) if helps[number] else None
            for number, name in enumerate(groups)
        },
        shared=_tables(regression, None, *sizes) if helps_all else None,
        qualities=tuple(q for q in np.unique(sample.stated).tolist() if is_changed[q]),
        cycles=sample.cycles,
        ceiling=ceiling,
        training=training(np.where(helps[sample.calls["group"]], held_out, sample.stated)),
        bad_tiles=bad_tiles,
        damage=evidence.damage,
        most_rise=most_rise,
        first_cycles=first_cycles,
    )


def _first_cycles(sample: Sample) -> tuple[int, ...]:
    """For each mate. Where only the reads' ends overlap, nothing checks their beginnings."""
    calls = np.bincount(sample.cycle_and_mate, sample.weights, 2 * sample.cycles).reshape(-1, 2)
    return tuple((calls >= _LEAST_COVERAGE * calls.max(axis=0)).argmax(axis=0).tolist())


def _best_fit(
    sample: Sample, design: Design, choices: tuple[int, ...], threads: int
) -> tuple[NDArray[np.uint8], Regression]:
    fits = [_cross_validate(sample, design, bases, threads) for bases in choices]
    return min(
        fits, key=lambda fit: Calibration.count(fit[0], sample.errors, sample.weights).log_loss
    )


def _bases_to_try(sample: Sample) -> tuple[int, ...]:
    """A model that sees the few contexts of a small target learns that any other is an error, a
    true variant's too. Held-out sites show that, unless reads of one site can't all be known."""
    calls = np.unique(sample.calls["site"][~sample.wrong], return_counts=True)[1]
    sites = calls.sum() ** 2 / max(calls @ calls, 1)  # stray reads hardly change this count
    if sites >= _FEW_SITES:
        return (4,)
    if sample.is_aligned:
        return 4, 2, 0
    return (2,) if sites >= _VERY_FEW_SITES else (0,)


def _cross_validate(
    sample: Sample, design: Design, bases: int, threads: int
) -> tuple[NDArray[np.uint8], Regression]:
    """Each call's quality from a fit that saw nothing at its site, and a fit to all calls."""
    folds = (sample.calls["site"] // _FOLD_BLOCK % _FOLDS).astype(np.uint8)
    rows, qualities = np.arange(len(folds), dtype=np.int32), np.zeros(len(folds), np.uint8)

    def fit(fold: int) -> Regression:
        regression = Regression(design, bases)
        regression.fit(rows[folds != fold], _ROUNDS)
        qualities[folds == fold] = regression.qualities(rows[folds == fold])
        if fold == 0:
            regression.fit(rows, _FINAL_ROUNDS)
        return regression

    with ThreadPoolExecutor(threads) as pool:
        final, *_ = (pool.map if threads > 1 else map)(fit, range(_FOLDS))
    return qualities, final


def _ceiling(sample: Sample, held_out: NDArray[np.uint8]) -> int:
    """Go above the instrument's best quality only as far as the held-out calls bear it out."""
    predicted = Calibration.count(held_out, sample.errors, sample.weights)
    calls, errors = (x[::-1].cumsum()[::-1] for x in (predicted.calls, predicted.errors))
    worst = (errors + _ASSUMED_ERRORS) / np.maximum(calls, 1)
    earned = np.flatnonzero(worst <= 10 ** (-(np.arange(layout.QUALITIES) - 0.5) / 10))
    return int(max(earned.max(initial=0), sample.stated.max()))


def _gains(
    sample: Sample, held_out: NDArray[np.integer], parts: NDArray[np.integer], count: int
) -> tuple[float, NDArray[np.float64]]:
    """How far the log loss falls, in standard errors: over all calls, and in each part."""
    gains = np.zeros(len(held_out))
    for wrong, chances in ((1, sample.errors), (0, 1 - sample.errors)):
        surprise = loss(ERROR_RATES, wrong).astype(np.float32)
        gains += chances * (surprise[sample.stated] - surprise[held_out])
    gains *= sample.weights
    gain, variance = (np.bincount(parts, x, count) for x in (gains, gains**2))
    return gain.sum() / np.sqrt(variance.sum() + 1e-30), gain / np.sqrt(variance + 1e-30)


def _tables(regression: Regression, group: int | None, cycles: int, places: int) -> Tables:
    tables = regression.log_odds(group)
    seen = tables["cycle"].reshape(layout.CYCLES, -1)[:cycles]
    tables["cycle"] = np.vstack([seen, seen[-_LATE_CYCLES:].mean(axis=0)])[: layout.CYCLES].ravel()
    tables["tile"] = tables["tile"].reshape(layout.PLACES, -1)[:places].ravel()
    steps = -10 * layout.STEPS_PER_PHRED / np.log(10)
    return {
        name: np.rint(steps * table).clip(-layout.MAX_SCORE, layout.MAX_SCORE).astype(np.int16)
        for name, table in tables.items()
    }
