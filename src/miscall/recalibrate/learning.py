"""Fit a model, check it on calls that it has not seen, and keep only what helps."""

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader
from miscall.formats.reference import Reference
from miscall.recalibrate import layout
from miscall.recalibrate.assessment import ERROR_RATES, Calibration, assess, loss
from miscall.recalibrate.evidence import Evidence, LearnSettings, gather_evidence
from miscall.recalibrate.model import Model, Tables, Training
from miscall.recalibrate.regression import Regression
from miscall.recalibrate.sample import Sample, Verdict

_FOLDS = 3  # more would cost time, and the check hardly needs them
_FOLD_BLOCK = 16  # neighbouring sites share a fold, so a model gains nothing by knowing sites
_ROUNDS, _FINAL_ROUNDS = 8, 6  # the loss has settled by then
_CLEAR_GAIN, _CLEAR_LOSS = 2.0, -1.0  # in standard errors
_MIN_SAMPLED_ERRORS = 50  # with fewer, even the overall rate is uncertain by a Phred
_ASSUMED_ERRORS = 3  # so that a few calls without an error earn nothing
_LATE_CYCLES = 10  # their mean stands for cycles beyond those seen


def learn(reader: AlignmentReader, reference: Reference, settings: LearnSettings) -> Model:
    evidence = gather_evidence(reader, reference, settings)
    return fit_model(evidence, ", ".join(reader.header.samples[:3]))


def fit_model(evidence: Evidence, sample_name: str = "") -> Model:
    sample, groups = evidence.sample, evidence.read_groups

    def training(qualities: NDArray[np.integer]) -> Training:
        calls = {v.name.lower(): int(sample.totals[:, v].sum()) for v in Verdict}
        held_out = assess(sample, qualities)
        return Training(sample_name, evidence.reads, evidence.skipped, calls, held_out)

    if sample.wrong.sum() < _MIN_SAMPLED_ERRORS:
        return Model(dict.fromkeys(groups), training=training(sample.stated))
    held_out, regression = _cross_validate(sample, len(groups))
    ceiling = _ceiling(sample, held_out)
    held_out = held_out.clip(max=ceiling)
    helps_all, helps = _where_it_helps(sample, held_out, len(groups))
    regression.fit(np.arange(len(held_out)), _FINAL_ROUNDS)
    cycles = int(sample.coordinates("cycle")["cycle"].max()) + 1
    return Model(
        read_groups={
            name: _tables(regression, number, cycles) if helps[number] else None
            for number, name in enumerate(groups)
        },
        shared=_tables(regression, None, cycles) if helps_all else None,
        qualities=tuple(np.flatnonzero(np.bincount(sample.stated)).tolist()),
        cycles=cycles,
        ceiling=ceiling,
        training=training(np.where(helps[sample.calls["group"]], held_out, sample.stated)),
    )


def _cross_validate(sample: Sample, groups: int) -> tuple[NDArray[np.uint8], Regression]:
    """Each call's quality from a fit that saw nothing at its site, and the last such fit."""
    folds = sample.calls["site"] // _FOLD_BLOCK % _FOLDS
    qualities = np.zeros(len(folds), np.uint8)
    regression = Regression(sample, groups)
    for fold in range(_FOLDS):
        regression.forget()
        regression.fit(np.flatnonzero(folds != fold), _ROUNDS)
        qualities[folds == fold] = regression.qualities(np.flatnonzero(folds == fold))
    return qualities, regression


def _ceiling(sample: Sample, held_out: NDArray[np.uint8]) -> int:
    """Go above the instrument's best quality only as far as the held-out calls bear it out.

    The calls at or above the ceiling must earn it even if all minor alleles, which may be early
    PCR errors, are counted against them.
    """
    predicted = Calibration.count(held_out, sample.wrong, sample.weights)
    calls, errors = (x[::-1].cumsum()[::-1] for x in (predicted.calls, predicted.errors))
    right, wrong = sample.totals[1::2]  # the strata of good quality
    doubtful = wrong[Verdict.MINOR_ALLELE] / max(right.sum(), 1)
    worst = (errors + _ASSUMED_ERRORS) / np.maximum(calls, 1) + doubtful
    earned = np.flatnonzero(worst <= 10 ** (-(np.arange(layout.QUALITIES) - 0.5) / 10))
    return int(max(earned.max(initial=0), sample.stated.max()))


def _where_it_helps(
    sample: Sample, held_out: NDArray[np.uint8], groups: int
) -> tuple[bool, NDArray[np.bool_]]:
    """Over all, and for each read group. A small group follows the rest, unless it is harmed."""
    before, after = (loss(ERROR_RATES[q], sample.wrong) for q in (sample.stated, held_out))
    gains = sample.weights * (before - after)
    gain, variance = (np.bincount(sample.calls["group"], x, groups) for x in (gains, gains**2))
    helps_all = bool(gain.sum() > _CLEAR_GAIN * np.sqrt(variance.sum()))
    return helps_all, gain > (_CLEAR_LOSS if helps_all else _CLEAR_GAIN) * np.sqrt(variance)


def _tables(regression: Regression, group: int | None, cycles: int) -> Tables:
    tables = regression.log_odds(group)
    seen = tables["cycle"].reshape(layout.CYCLES, -1)[:cycles]
    tables["cycle"] = np.vstack([seen, seen[-_LATE_CYCLES:].mean(axis=0)])[: layout.CYCLES].ravel()
    steps = -10 * layout.STEPS_PER_PHRED / np.log(10)
    return {
        name: np.rint(steps * table).clip(-layout.MAX_SCORE, layout.MAX_SCORE).astype(np.int16)
        for name, table in tables.items()
    }
