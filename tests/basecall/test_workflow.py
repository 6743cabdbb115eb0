import pytest

import miscall
from miscall.errors import UsageError


def test_tiles_and_reads_in_memory_equal_the_files(test_data, tmp_path):
    run = test_data / "intensities/run.tar"
    corrected = miscall.intensity_correct(
        run, output=tmp_path / "t.bin", keep_tiles=True, tiles=[2]
    )
    assert [tile.number for tile in corrected.tiles] == [fit.tile for fit in corrected.fits] == [2]
    called = miscall.svm_basecall(corrected.tiles, passed_only=True)
    assert not miscall.svm_basecall(
        tmp_path / "t.bin", output=tmp_path / "r.fq", passed_only=True
    ).reads
    assert (tmp_path / "r.fq").read_text() == "".join(
        f"@{read.name} {read.mate}:N:0:{read.index}\n{read.sequence}\n+\n{read.qualities}\n"
        for read in called.reads
    )
    assert len(called.reads) == 540
    assert called.findings.summary["skipped"]["failed_filter"] == 30


@pytest.mark.parametrize(
    "options", [{"method": "best"}, {"read_structure": "x"}, {"format": "sam"}, {"output": "tile"}]
)
def test_wrong_options_are_refused(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tile").touch()
    with pytest.raises(UsageError):
        miscall.svm_basecall("tile", **options)
