import numpy as np
import pytest

from miscall import qual_recalibrate
from miscall.recalibrate._collect import CALL, WITNESSES
from miscall.recalibrate.evidence import judge
from miscall.recalibrate.sample import Verdict
from tests.sam_files import Read, write_bam, write_fasta

WEAK_MISMATCH, REFERENCE = 4, 5


@pytest.mark.parametrize(
    ("references", "stratum", "witness", "mate_agrees", "verdict"),
    [
        (8, 3, 0, 0, Verdict.DEPTH),
        (8, 1, REFERENCE, 0, Verdict.UNDECIDED),  # its own molecule has no say
        (9, 1, REFERENCE, 0, Verdict.DEPTH),
        (3, 2, WEAK_MISMATCH, 0, Verdict.DEPTH),
        (2, 2, WEAK_MISMATCH, 0, Verdict.UNDECIDED),
        (2, 3, 0, 1, Verdict.MATE),
    ],
)
def test_a_call_is_checked_by_the_other_molecules(
    references, stratum, witness, mate_agrees, verdict
):
    witnesses, calls = np.zeros(1, WITNESSES), np.zeros(1, CALL)
    witnesses["molecules"][0, [0, WEAK_MISMATCH, REFERENCE]] = 2, 1, references
    calls["stratum"], calls["witness"], calls["mate_agrees"] = stratum, witness, mate_agrees
    assert judge(calls, witnesses) == [verdict]
    assert (calls["depth"], calls["others"]) == (references + 2, 2 - (witness == 0))


@pytest.mark.parametrize(("sample", "is_checked"), [("x", True), ("y", False)])
def test_other_samples_are_no_witnesses(tmp_path, sample, is_checked):
    genome = "A" * 50
    reads = [Read(f"a{number}", 0, genome, tags=("RG:Z:a",)) for number in range(50)]
    reads += [Read(f"b{n}", 0, genome, tags=("RG:Z:b",)).calling(5, "C") for n in range(2)]
    header = f"@RG\tID:a\tSM:x\n@RG\tID:b\tSM:{sample}\n"
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, reads, extra_header=header)
    model = qual_recalibrate(bam, write_fasta(tmp_path / "ref.fa", {"chr1": genome})).model
    assert (model.training.calls["undecided"] == 0) == is_checked


def test_reads_of_no_read_group_teach_too_among_several_samples(tmp_path):
    genome = "A" * 50
    tags = ("RG:Z:a",), ("RG:Z:b",), ()
    reads = [Read(f"r{number}", 0, genome, tags=tags[number % 3]) for number in range(60)]
    header = "@RG\tID:a\tSM:x\n@RG\tID:b\tSM:y\n"
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, reads, extra_header=header)
    model = qual_recalibrate(bam, write_fasta(tmp_path / "ref.fa", {"chr1": genome})).model
    assert (list(model.read_groups), model.training.reads) == (["", "a", "b"], 60)
