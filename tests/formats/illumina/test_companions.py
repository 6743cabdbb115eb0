"""Positions, pass flags and the vendor's calls."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from miscall.errors import DataError
from miscall.formats.bases import decode
from miscall.formats.illumina.calls import VendorCalls, parse_name, read_bcl, read_text_calls
from miscall.formats.illumina.positions import read_filter, read_positions
from miscall.formats.illumina.source import TileReader
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile
from miscall.formats.streams import open_input


def parse(path):
    reader = {".bcl": read_bcl, ".filter": read_filter}.get(path.suffix, read_positions)
    with open_input(path) as source:
        return reader(source)


@pytest.mark.parametrize(
    "data",
    [
        b"26.20 0.30\r\n0.1\t27.5\r\n",
        struct.pack("<IfI4f", 1, 1.0, 2, 26.2, 0.3, 0.1, 27.5),
        b"\x01" + struct.pack("<I", 83) + bytes([0, 1, 12, 3, *[0] * 80, 1, 1, 25]),
    ],
    ids=["pos", "locs", "clocs"],
)
def test_positions_as_in_read_names(tmp_path, data):
    (tmp_path / "x").write_bytes(data)
    assert parse(tmp_path / "x").tolist() == [[1262, 1003], [1001, 1275]]


def test_bcl_codes(tmp_path):
    (tmp_path / "x.bcl").write_bytes(struct.pack("<I5B", 5, 120, 121, 122, 7, 0))
    assert decode(parse(tmp_path / "x.bcl")) == "ACGTN"


@pytest.mark.parametrize(
    "text",
    [
        "1\t2\t5\t6\tACG.\n1\t2\t7\t8\tTTCA\n",
        "1\t2\t7\t8\tttca\r\n\r\n1\t2\t5\t6\tACG.\r\n9\t2\t5\t6\tGGGG\r\n",
        "m\t1\t1\t2\t5\t6\t0\t1\tAC\thh\t1\nm\t1\t1\t2\t7\t8\t0\t1\tTT\thh\t1\n"
        "m\t1\t1\t2\t5\t6\t0\t2\tG.\thh\t1\nm\t1\t1\t2\t7\t8\t0\t2\tCA\thh\t1\n",
        "@m:1:2:7:8\nTTCA\n+\nIIII\n@m:1:2:5:6#0/1\nAC\n+\n@I\n@m:3:f:1:2:5:6 2:N:0:1\nGN\n+\nII\n",
    ],
    ids=["seq", "untidy seq", "qseq", "fastq"],
)
def test_calls_find_their_clusters_and_cycles(tmp_path, text):
    (tmp_path / "calls").write_text(text)
    (tmp_path / "tile").write_text(f"1 2 5 6{' 1' * 16}\n1 2 7 8{' 1' * 16}\n")
    (tile,) = TileReader([str(tmp_path / "tile")], structure=ReadStructure.parse("2T2T"))
    calls = VendorCalls([(1, 2)])
    with open_input(tmp_path / "calls") as source:
        calls.read(source)
    assert list(map(decode, calls.of(tile))) == ["ACGN", "TTCA"]


@pytest.mark.parametrize(
    "name",
    [
        "M1:7:0:2:3:40:50",
        "M1:7:123:2:3:40:50",
        "M1:7:FC:2:3:40:50:ACGT",
        "HWI:2:3:40:50#0",
        "7:2:3:40:50",
    ],
)
def test_a_name_ends_with_its_lane_tile_and_place(name):
    assert parse_name(name) == ((2, 3), (40, 50), 0)


@pytest.mark.parametrize(
    ("structure", "reads"),
    [("4T2B", ["ACGT", "GG"]), ("3T1B2T", ["ACG", "T", "GG"]), ("2B4T", ["AC", "GTGG"])],
)
def test_qseq_files_count_the_index_reads(tmp_path, structure, reads):
    for number, bases in enumerate(reads, 1):
        line = f"HWI\t1\t1\t1\t0\t1\t0\t{number}\t{bases}\t{'h' * len(bases)}\t1\n"
        (tmp_path / f"s_1_{number}_0001_qseq.txt").write_text(line)
    calls = VendorCalls([(1, 1)])
    calls.read_folder(str(tmp_path))
    tile = replace(Tile.of(1, 1, np.ones((6, 4, 1))), structure=ReadStructure.parse(structure))
    assert decode(calls.of(tile)[0]) == "ACGTGG"


def test_picards_valid_and_invalid_files(shared):
    top = shared / "intensities/picard-formats"
    valid = {path.name: parse(path) for path in (top / "valid").iterdir()}
    assert len(valid) == 10
    assert np.array_equal(valid["s_2_1101.clocs"], valid["s_2_1101_pos.txt"])
    for path in (top / "invalid").iterdir():
        if path.name == "s_1_1101_pos.txt":  # Real IPAR data have negative positions too.
            assert parse(path).min() < 1000
        else:
            with pytest.raises(DataError, match=path.name):
                parse(path)


def test_every_real_file_of_calls_is_read(shared):
    def calls(path):
        with open_input(path) as source:
            return np.array([call[3] for call in read_text_calls(source)])

    top = shared / "intensities"
    for path in top.glob("*/*_prb.txt*"):
        bases = calls(path.with_name(path.name.replace("prb", "seq").removesuffix(".gz")))
        scores = np.loadtxt(path).reshape(*bases.shape, 4)
        clear = (scores.max(axis=2) > 0) & (bases < 4)
        assert (calls(path) == bases)[clear].all()
    assert [calls(path).shape for path in top.glob("*/*_qseq.txt")] == [(20, 76)] * 2
    fastq = calls(top / "iolib-ga/bustard.fastq")
    assert np.array_equal(fastq[:10], calls(top / "iolib-ga/s_4_0133_seq.txt"))
