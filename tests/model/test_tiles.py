"""The scan and recalibration ask one estimator, each with its own count of the errors."""

import pytest

from miscall import errorpair_scan, qual_recalibrate
from miscall.simulate import ReadSettings, simulate_reads


def named_by_both(reads, reference=None, input2=None):
    problems = errorpair_scan([reads, input2] if input2 else reads, reference).findings.summary[
        "problems"
    ]
    by_scan = {
        int(p["where"].split("lane ")[1][0]) << 24 | int(tile)
        for p in problems
        if p["kind"] == "tile"
        for tile in p["tiles"]
    }
    return by_scan, set(qual_recalibrate(reads, reference, input2=input2).model.bad_tiles)


def test_a_planted_tile(tmp_path):
    settings = ReadSettings(genome_length=20_000, tiles=8, lanes=2, bad_tile=(2, 1202), fastq=True)
    run = simulate_reads(settings, tmp_path)
    assert named_by_both(run.bam, run.reference) == ({2 << 24 | 1202},) * 2
    assert named_by_both(run.fastqs[0], input2=run.fastqs[1]) == ({2 << 24 | 1202},) * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "bam",
    [
        "artefacts/hg002-noisy/reads.bam",
        "aligned/mito-hiseqx/NA12878.bam",
        "truth/na12878-chr22/reads.bam",
        pytest.param(
            "aligned/ebola-hiseq/G5012.bam",
            marks=pytest.mark.xfail(reason="one tile of 37 lies on the limit"),
        ),
    ],
)
def test_real_runs(shared, bam):
    by_scan, by_recalibration = named_by_both(shared / bam, (shared / bam).with_name("ref.fa"))
    assert by_scan == by_recalibration


def test_many_bad_tiles_of_five_flow_cells(shared):
    folder = shared / "aligned" / "ebola-hiseq"
    by_scan, by_recalibration = named_by_both(folder / "G5012.bam", folder / "ref.fa")
    assert 2 << 24 | 1211 in by_scan & by_recalibration
    assert len(by_scan ^ by_recalibration) <= 1
