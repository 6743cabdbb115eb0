import numpy as np
import pytest

from miscall.recalibrate.sample import CALL, Verdict
from miscall.recalibrate.sites import REFERENCE, WEAK_MISMATCH, Witnesses, judge, judge_counts


@pytest.mark.parametrize(
    ("reference", "confident_a", "weak", "verdict"),
    [
        ((4, 4), (0, 0), (0, 0), Verdict.DEPTH),
        ((4, 3), (0, 0), (0, 0), Verdict.UNDECIDED),
        ((6, 6), (1, 0), (0, 0), Verdict.VARIANT),
        ((15, 15), (1, 0), (0, 0), Verdict.DEPTH),
        ((8, 7), (7, 8), (0, 0), Verdict.VARIANT),
        ((0, 0), (0, 0), (3, 3), Verdict.VARIANT),
        ((500, 500), (2, 2), (0, 0), Verdict.DEPTH),
        ((500, 500), (15, 15), (0, 0), Verdict.MINOR_ALLELE),
        ((500, 500), (30, 0), (0, 0), Verdict.DEPTH),  # the other strand would show a variant
        ((500, 10), (30, 0), (0, 0), Verdict.MINOR_ALLELE),  # here it could not
        ((50, 25), (0, 0), (0, 25), Verdict.DEPTH),
    ],
)
def test_verdict_for_a_confident_call(reference, confident_a, weak, verdict):
    counts = np.zeros((6, 2, 1), np.int32)
    counts[[REFERENCE, 0, WEAK_MISMATCH], :, 0] = reference, confident_a, weak
    assert judge_counts(counts, np.ones(1, np.uint8)) == [verdict]


def test_a_call_is_judged_by_the_other_molecules_alone():
    blocks, mismatch = np.array([[0, 10, 0, 0]] * 9), np.array([[5, 0, 1, 0]])
    calls = np.zeros(2, CALL)
    calls["site"], calls["stratum"], calls["witness"] = 5, [3, 1], [0, 2 * REFERENCE]
    verdicts = judge(calls, Witnesses(blocks, mismatch), ["sample"])
    assert verdicts.tolist() == [Verdict.DEPTH, Verdict.VARIANT]


@pytest.mark.parametrize(("samples", "verdict"), [("xx", Verdict.DEPTH), ("xy", Verdict.VARIANT)])
def test_other_samples_are_no_witnesses(samples, verdict):
    blocks = np.array([[0, 10, 0, 0]] * 50 + [[0, 10, 0, 1]] * 2)
    calls = np.zeros(1, CALL)
    calls["site"], calls["stratum"], calls["group"] = 5, 3, 1
    assert judge(calls, Witnesses(blocks, np.array([[5, 0, 1, 1]] * 2)), list(samples)) == [verdict]
