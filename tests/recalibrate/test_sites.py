import numpy as np
import pytest

from miscall import qual_recalibrate
from miscall.recalibrate._collect import CALL, WITNESSES
from miscall.recalibrate.sample import Verdict
from miscall.recalibrate.sites import REFERENCE, WEAK_MISMATCH, judge, judge_counts
from tests.sam_files import Read, write_bam, write_fasta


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
    witnesses = np.zeros(2, WITNESSES)
    witnesses["molecules"][:, [0, REFERENCE], 0] = 1, 9
    calls = np.zeros(2, CALL)
    calls["stratum"], calls["witness"] = [3, 1], [0, 2 * REFERENCE]
    assert judge(calls, witnesses).tolist() == [Verdict.DEPTH, Verdict.VARIANT]


@pytest.mark.parametrize(("sample", "variant_calls"), [("x", 0), ("y", 2)])
def test_other_samples_are_no_witnesses(tmp_path, sample, variant_calls):
    genome = "A" * 50
    reads = [Read(f"a{number}", 0, genome, tags=("RG:Z:a",)) for number in range(50)]
    reads += [Read(f"b{n}", 0, genome, tags=("RG:Z:b",)).calling(5, "C") for n in range(2)]
    header = f"@RG\tID:a\tSM:x\n@RG\tID:b\tSM:{sample}\n"
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, reads, extra_header=header)
    model = qual_recalibrate(bam, write_fasta(tmp_path / "ref.fa", {"chr1": genome})).model
    assert model.training.calls["variant"] == variant_calls
