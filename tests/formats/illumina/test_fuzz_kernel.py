"""Damaged files are read or refused, never a crash; and the text kernel against its twin."""

import io
import random
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from miscall.errors import DataError
from miscall.formats.illumina import _text
from miscall.formats.illumina.binary import binary_writer
from miscall.formats.illumina.calls import VendorCalls
from miscall.formats.illumina.positions import read_filter, read_positions
from miscall.formats.illumina.source import TileReader
from miscall.formats.illumina.text import write_firecrest
from miscall.formats.illumina.tile import Tile
from miscall.formats.streams import open_input
from tests.formats.illumina.test_source import FIRECREST, IPAR, archive, cif

TILE = Tile.of(1, 7, np.ones((2, 4, 2), np.float32))
RUN = {
    "C1.1/s_1_7.cif": cif(1, 2, bytes(range(16))),
    "s_1_7_pos.txt": b"1 2\n3 4\n",
    "RunInfo.xml": b'<?xml version="1.0" encoding="utf-8"?><R><Read NumCycles="1"/></R>',
}
PIECES = [b"\0", b"\xff" * 4, b"\n", b"\t", b"-", b"#", b"9" * 30, b"e99", b"nan", b"\xc3\xa9"]


def packed():
    with binary_writer(stream := io.BytesIO()) as write:
        write(TILE)
    return stream.getvalue()


def tiles(path):
    for tile in TileReader([str(path)]):
        assert tile.values.shape == (tile.structure.cycles, 4, len(tile.passed))
        assert np.isfinite(tile.values).all()


def calls(source):
    vendor = VendorCalls([(1, 7)])
    vendor.read(source)
    assert vendor.of(TILE).max() <= 4


def opened(reader):
    def read(path):
        with open_input(path) as source:
            reader(source)

    return read


SAMPLES = {
    "firecrest": (tiles, FIRECREST),
    "notes": (tiles, b"#miscall 1 7 reads 1T1T\n#miscall 1 7 passed 10\n" + FIRECREST),
    "ipar": (tiles, IPAR),
    "cif": (tiles, RUN["C1.1/s_1_7.cif"]),
    "binary": (tiles, packed()),
    "tar": (tiles, archive("tar", RUN)[:4096]),
    "zip": (tiles, archive("zip", RUN)),
    "pos": (opened(read_positions), RUN["s_1_7_pos.txt"]),
    "locs": (opened(read_positions), struct.pack("<IfI2f", 1, 1, 1, 2, 3)),
    "clocs": (opened(read_positions), bytes([1, 2, 0, 0, 0, 1, 5, 6, 1, 7, 8])),
    "filter": (opened(read_filter), struct.pack("<III2B", 0, 3, 2, 1, 0)),
    "bcl": (opened(calls), struct.pack("<I2B", 2, 121, 0)),
    "seq": (opened(calls), b"1\t7\t0\t1\tAC\n1\t7\t0\t2\tG.\n"),
    "qseq": (opened(calls), b"m\t1\t1\t7\t0\t1\t0\t1\tAC\thh\t1\n"),
    "prb": (opened(calls), b"40 -40 -40 -40\t-40 40 -40 -40\n" * 2),
    "fastq": (opened(calls), b"@m:1:7:0:1 1:N:0:1\nAC\n+\nII\n"),
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.randbytes(1), rng.randbytes(1), rng.choice(PIECES), b""])
        data[at : at + rng.choice([0, 1, len(piece), len(piece), len(data)])] = piece
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("rounds", [100, pytest.param(500, marks=pytest.mark.slow)])
def test_damage_gives_a_result_or_a_data_error(tmp_path, name, rounds):
    reader, data = SAMPLES[name]
    path, rng = tmp_path / "input.dat", random.Random(rounds)
    path.write_bytes(data)
    reader(path)
    for _ in range(rounds):
        path.write_bytes(damaged(data, rng))
        with suppress(DataError):
            reader(path)


def test_written_text_matches_pythons_formatting():
    rng = np.random.default_rng(0)
    values = (rng.uniform(-1, 1, (5, 4, 200)) * 10.0 ** rng.integers(-2, 10, 200)).astype("f4")
    xy = rng.integers(-(2**31), 2**31, (200, 2), np.int32)
    write_firecrest(stream := io.BytesIO(), Tile.of(8, 1_000_000_000, values, xy))
    expected = [
        f"8\t1000000000\t{x}\t{y}\t"
        + "\t".join(" ".join(f"{value:z.1f}" for value in cycle) for cycle in cluster)
        for (x, y), cluster in zip(xy.tolist(), values.transpose(2, 0, 1).tolist(), strict=True)
    ]
    assert stream.getvalue().decode().splitlines() == expected


@given(
    st.lists(
        st.text("0123456789.-+e_", min_size=1, max_size=20) | st.floats().map(repr), min_size=1
    )
)
def test_parsed_numbers_match_pythons(fields):
    def plain(field):
        try:
            return np.nan if "_" in field else float(field)
        except ValueError:
            return np.nan

    table = np.empty((2, len(fields)))
    text = (" ".join(fields) + " \n\t" + "\t".join(fields)).encode()
    assert _text.parse_lines(text, table)
    np.testing.assert_array_equal(table, [list(map(plain, fields))] * 2)
    assert not _text.parse_lines(text + b" 1", table)
    assert not _text.parse_lines(text, np.empty((3, len(fields))))
