"""Evidence from unaligned pairs: where mates overlap and disagree, one of them is wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.streams import Source
from miscall.overlaps import search
from miscall.overlaps.corrected import CorrectionCheck
from miscall.overlaps.counting import verdicts_to_count
from miscall.overlaps.pairs import read_pairs
from miscall.recalibrate._collect import CALL
from miscall.recalibrate._mate_calls import MateCalls
from miscall.recalibrate.evidence import Evidence, LearnSettings
from miscall.recalibrate.regression import STATED_LOG_ODDS, Design, Regression
from miscall.recalibrate.sample import Reservoir, Sample, Verdict
from miscall.recalibrate.tiles import find_bad_tiles

# Both mates share the errors made before sequencing. Real libraries have 0.7 to 4 in 10,000.
LIBRARY_ERROR_RATE = 2e-4
_BLAME_ROUNDS, _FIT_ROUNDS = 2, 4  # more changed no run's log loss


def gather_mate_evidence(
    sources: Sequence[Source], settings: LearnSettings, library_error_rate: float, sample_name: str
) -> Evidence:
    """From two FASTQ files of mates, or one that holds both."""
    reservoir, verdicts = Reservoir(settings.capacity), np.zeros(len(search.Verdict), np.int64)
    kernel, correction = MateCalls(reservoir.levels, settings.seed), CorrectionCheck()
    for pairs in read_pairs(sources, settings.quality_scale):
        overlaps, first, second = search.find_overlaps(pairs), pairs.first, pairs.second
        verdicts += np.bincount(overlaps["verdict"], minlength=len(verdicts))
        correction.add(pairs, overlaps)
        rows = kernel.sample(first.text, first.fields, second.text, second.fields, overlaps)
        calls = np.frombuffer(rows, CALL)
        reservoir.add(calls, np.full(len(calls), Verdict.MATE))
    counted = verdicts_to_count(dict(zip(search.Verdict, verdicts.tolist(), strict=True)))
    used = int(verdicts[counted].sum())
    if kernel.pairs and not used:
        raise DataError(
            f"no pair of reads in {sources[0].name} overlaps, so they can't check each other; "
            "align them, and learn with -r"
        )
    sample = reservoir.sample(np.arange(len(search.COUNTABLE)))
    calls = sample.calls[np.isin(sample.calls["group"], counted)]
    calls["group"] = 0
    sample = _blamed(replace(sample, calls=calls, is_aligned=False), settings.seed)
    sample = replace(sample, unseen_rate=library_error_rate)
    skipped = {"no_overlap": 2 * (kernel.pairs - used)}
    evidence = Evidence(sample, [""], 2 * used, skipped, sample_name)
    return replace(
        evidence, library_error_rate=library_error_rate, mates_corrected=correction.found
    )


def _blamed(sample: Sample, seed: int) -> Sample:
    """Draw the wrong mate of each disagreement by their odds, fit the odds to that, and so on."""
    rows = np.flatnonzero(sample.wrong).astype(np.int32)
    lots = np.random.default_rng(seed).random(len(rows) // 2)

    def drawn(odds: NDArray[np.float64]) -> tuple[Sample, NDArray[np.bool_]]:
        """All calls with their new strata, and those that a sample of such strata would hold."""
        calls = sample.calls.copy()
        first_is_wrong = lots * (odds[::2] + odds[1::2]) < odds[::2]
        calls["stratum"][rows[::2] + first_is_wrong] -= 2
        return replace(sample, calls=calls), calls["rank"] >= sample.levels[calls["stratum"]]

    blamed, held = drawn(np.exp(STATED_LOG_ODDS[sample.stated[rows]]))
    for _ in range(_BLAME_ROUNDS if len(rows) else 0):
        bad_tiles = find_bad_tiles(replace(blamed, calls=blamed.calls[held]))
        regression = Regression(Design(blamed, 1, bad_tiles))
        regression.fit(np.flatnonzero(held).astype(np.int32), _FIT_ROUNDS)
        blamed, held = drawn(regression.odds(rows))
    return replace(blamed, calls=blamed.calls[held])
