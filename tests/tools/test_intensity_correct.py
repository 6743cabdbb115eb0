import json

import numpy as np
import pytest

from miscall import intensity_correct
from miscall.errors import UsageError
from miscall.formats.illumina.source import TileReader
from miscall_tools.intensity_correct import main


def correct(*arguments):
    return main(["-q", *map(str, arguments)])


def test_text_parameters_and_side_outputs(test_data, tmp_path):
    tile = test_data / "intensities/s_1_0001_int.txt"
    out = {
        name: tmp_path / name
        for name in ("output", "save-parameters", "summary", "multiqc", "report")
    }
    assert correct(tile, "--label", "<b>", *(f"--{name}={path}" for name, path in out.items())) == 0
    before, after = np.loadtxt(tile), np.loadtxt(out["output"])
    assert before.shape == after.shape
    assert (before[:, :4] == after[:, :4]).all()
    summary = json.loads(out["summary"].read_text())
    assert summary["phasing"] == pytest.approx(0.004, abs=5e-4)
    assert summary["corner_before"] < summary["corner_after"]
    (saved,) = json.loads(out["save-parameters"].read_text())["tiles"]
    assert np.shape(saved["reads"][0]["dyes"]) == (32, 4, 4)
    assert json.loads(out["multiqc"].read_text())["data"]["_b_"]["clusters"] == 1200
    page = out["report"].read_text()
    assert page.count("<img") == 4
    assert "<b>" not in page


def test_binary_holds_the_same_values_with_any_threads(test_data, tmp_path):
    run = test_data / "intensities/run.tar"
    assert correct(run, "-o", tmp_path / "a.txt.gz") == 0
    assert correct(run, "-o", tmp_path / "b.dat", "--format", "binary", "-t", 2) == 0
    text, binary = (list(TileReader([str(tmp_path / name)])) for name in ("a.txt.gz", "b.dat"))
    for one, other in zip(text, binary, strict=True):
        assert np.abs(one.values - other.values).max() < 0.051
    for tile in (*text, *binary):
        assert str(tile.structure) == "26T6B26T"
        assert np.flatnonzero(~tile.passed).tolist() == list(range(9, 300, 10))


def test_empty_input_gives_empty_output(command):
    assert command("intensity-correct").stdout == b""
    binary = command("intensity-correct", "--format", "binary").stdout
    assert command("svm-basecall", stdin=binary).stdout == b""


def test_a_cut_pipe_leaves_no_output(command, test_data, tmp_path):
    cut = (test_data / "intensities/s_1_0001_int.txt").read_bytes()[:5000]
    result = command("intensity-correct", "-o", tmp_path / "out", stdin=cut, code=1)
    assert "truncated" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("tool", ["intensity-correct", "svm-basecall"])
def test_a_few_clusters_are_not_called_a_good_run(command, test_data, tmp_path, tool):
    lines = (test_data / "intensities/s_1_0001_int.txt").read_bytes().splitlines(True)
    result = command(tool, "--summary", tmp_path / "summary", stdin=b"".join(lines[:5]))
    assert "can't show whether a run is good" in result.stderr
    assert json.loads((tmp_path / "summary").read_text())["verdict"] is None


def test_the_function_refuses_two_outputs_to_one_file(test_data, tmp_path):
    paths = {"output": tmp_path / "a", "save_parameters": f"{tmp_path}/./a"}
    with pytest.raises(UsageError, match="two outputs"):
        intensity_correct(test_data / "intensities/s_1_0001_int.txt", **paths)
    assert not list(tmp_path.iterdir())
