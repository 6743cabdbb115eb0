import numpy as np
import pytest

from miscall.formats.bases import decode
from miscall.formats.illumina.source import TileReader
from miscall.simulate.__main__ import main
from miscall.simulate.intensities import write_test_data
from tests.tiles import GENOME, make_tile

STILL = {"spread": 0, "noise": 0, "flicker": 0, "offset": 0, "mixed": 0, "vignetting": 0}


def test_leftover_t_dye_adds_up_by_hand():
    only_a_and_t = np.where(GENOME < 2, 0, 3).astype(np.uint8)
    settings = {"phasing": 0, "prephasing": 0, "decay": 0, "accumulation": 0.1, **STILL}
    tile, truth = make_tile("10T", 20, only_a_and_t, **settings)
    is_t = (truth == 3).T
    expected = 900 * np.sin(1.5) * (is_t + 0.1 * (is_t.cumsum(axis=0) - is_t))
    assert tile.values[:, 3] == pytest.approx(expected, abs=0.51)


def test_mates_come_from_opposite_strands():
    _, truth = make_tile("20T20T", 30)
    forward = decode(GENOME)
    assert all((decode(read[:20]) in forward) != (decode(read[20:]) in forward) for read in truth)


def test_both_formats_hold_the_same_tiles(tmp_path):
    for name in ("firecrest", "cif"):
        options = f"--format {name} --tiles 2 --clusters 30 --read-structure 9T"
        assert main(["intensities", str(tmp_path / name), *options.split()]) == 0
    text, cif = (list(TileReader([str(tmp_path / name)])) for name in ("firecrest", "cif"))
    assert len(text) == 2
    assert all(np.array_equal(a.values, b.values) for a, b in zip(text, cif, strict=True))


def test_the_test_data_can_be_rebuilt(tmp_path, test_data):
    write_test_data(tmp_path)
    for name in ("genome.fa", "truth.txt", "run-truth.txt"):
        assert (tmp_path / "intensities" / name).read_text() == (
            test_data / "intensities" / name
        ).read_text()
    # Another processor may round a few values the other way.
    made, kept = (np.loadtxt(top / "intensities/s_1_0001_int.txt") for top in (tmp_path, test_data))
    assert np.abs(made - kept).max() <= 1
