import gzip
import io
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from miscall.errors import DataError
from miscall.formats.illumina import folder
from miscall.formats.illumina.binary import binary_writer
from miscall.formats.illumina.source import TileReader
from miscall.formats.illumina.structure import ReadStructure, read_run_info
from miscall.simulate.intensities_files import write_rta_tile
from tests.tiles import make_tile

FIRECREST = b"1\t7\t10\t-2\t 1.5 2 3 4\t5 6 7 -8\n1\t7\t11\t21\t0 0 0 0\t1 1 1 9\n"
IPAR = b"#CH4:OBJ99\n1.5 2 3 4\n0 0 0 0\n#END CYCLE 1\n5 6 7 -8\n1 1 1 9\n#END CYCLE 2\n"
VALUES = [[[1.5, 0], [2, 0], [3, 0], [4, 0]], [[5, 1], [6, 1], [7, 1], [-8, 9]]]


def cif(cycles, clusters, body=b"", width=2, first=1):
    return b"CIF\x01" + struct.pack("<BHHI", width, first, cycles, clusters) + body


@pytest.fixture
def read(tmp_path):
    def tiles(data, **options):
        (tmp_path / "input.dat").write_bytes(data)
        return list(TileReader([str(tmp_path / "input.dat")], **options))

    return tiles


@pytest.fixture
def run(tmp_path):
    tiles = [make_tile("6T2B3T", 20, seed=number, number=number)[0] for number in (2, 10)]
    for tile in tiles:
        tile.passed[3] = False
        write_rta_tile(tmp_path / "run", tile)
    return tmp_path / "run", tiles


def archive(kind, members):
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, data in members.items():
                packed.writestr(name, data)
        return stream.getvalue()
    with tarfile.open(fileobj=stream, mode="w") as packed:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            packed.addfile(member, io.BytesIO(data))
    return gzip.compress(stream.getvalue()) if kind == "tar.gz" else stream.getvalue()


def contents(top):
    return {str(f.relative_to(top)): f.read_bytes() for f in Path(top).rglob("*") if f.is_file()}


@pytest.mark.parametrize("text", [FIRECREST, IPAR])
@pytest.mark.parametrize(
    "saved",
    [
        bytes,
        gzip.compress,
        bytes.rstrip,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\t", b" ").replace(b"\n", b"\n\n"),
    ],
)
def test_text_formats(read, text, saved):
    (tile,) = read(saved(text))
    assert tile.values.tolist() == VALUES
    if text is FIRECREST:
        assert (tile.lane, tile.number, tile.xy.tolist()) == (1, 7, [[10, -2], [11, 21]])


@pytest.mark.parametrize(("width", "code"), [(1, "b"), (2, "h"), (4, "i")])
def test_cif_is_cycle_then_channel_then_cluster(read, width, code):
    (tile,) = read(cif(2, 3, struct.pack(f"<24{code}", *range(-4, 20)), width))
    assert tile.values[1, 2].tolist() == [14, 15, 16]
    assert not tile.has_positions


@pytest.mark.parametrize(("code", "values"), [("f", [0, -1.5, 2, 3e4]), ("i", [0, -1, 2, 70_000])])
def test_a_wide_cif_holds_floats_or_integers(read, code, values):
    (tile,) = read(cif(1, 1, struct.pack(f"<4{code}", *values), width=4))
    assert tile.values.ravel().tolist() == values


def test_a_wide_cif_that_is_neither_is_refused(read):
    with pytest.raises(DataError, match="as integers or floats"):
        read(cif(1, 1, struct.pack("<4i", 5, -1, 2**30, 3), width=4))


@pytest.mark.parametrize("data", [b"", b"\n", cif(3, 0), gzip.compress(b"")])
def test_empty_input_has_no_tiles(read, data):
    assert read(data) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FIRECREST[:-6], "line 2: expected 12 numbers, not 9; is the file truncated"),
        (FIRECREST.replace(b"9", b"nan"), "line 2: .* found 'nan'"),
        (FIRECREST.replace(b"1.5", b"1,5"), "line 1: .* found '1,5'"),
        (b"#VALUE!" + FIRECREST[1:], "line 1: .* found '#VALUE!'"),
        (FIRECREST.replace(b"21", b"2.100"), "line 2: expected Firecrest"),
        (b"1 2 3 4 5 6\n", "line 1: expected Firecrest"),
        (FIRECREST + FIRECREST.replace(b"\t7\t", b"\t8\t") + FIRECREST, "comes twice"),
        (b"#miscall 1 7 passed 101\n" + FIRECREST, "doesn't fit its #miscall lines"),
        (IPAR[:-13], "truncated"),
        (IPAR.replace(b"1 1 1 9\n", b""), "has 1 clusters but the first has 2"),
        (cif(1, 2, bytes(15)), "truncated"),
        (cif(1, 2, bytes(17)), "longer than its header"),
        (cif(1, 2, bytes(24), width=3), "not a CIF"),
        (cif(1001, 1), "1,001 cycles; the limit is 1,000"),
        (cif(1, 2**32 - 1), "the limit is 10,000,000"),
        (cif(1000, 9_000_000), "the limit is 1,000,000,000"),
        (b"1 1 0 0" + b" 1" * 4004 + b"\n", "1,001 cycles"),
        (b">phix\nACGT\n", "holds FASTA data; expected intensities"),
        (b"\0MISCALL-TILES\x02E", "newer miscall"),
        (b"\0MISCALL-TILES\x01", "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(read, data, message):
    with pytest.raises(DataError, match=message):
        read(data)


@pytest.mark.parametrize("kind", ["folder", "tar", "tar.gz", "zip", "binary"])
def test_a_run_gives_its_tiles_in_order(read, run, kind):
    top, planted = run
    tiles = list(TileReader([str(top)]))
    if kind == "binary":
        with binary_writer(stream := io.BytesIO()) as write:
            for tile in tiles:
                write(tile)
        tiles = read(stream.getvalue())
    elif kind != "folder":
        tiles = read(archive(kind, contents(top)))
    for tile, expected in zip(tiles, planted, strict=True):
        assert (tile.number, str(tile.structure)) == (expected.number, "6T2B3T")
        assert (tile.values == expected.values).all()
        assert (tile.xy == 10 * expected.xy + 1000).all()
        assert (tile.passed == expected.passed).all()


def test_tiles_and_passing_clusters_can_be_chosen(run):
    reader = TileReader([str(run[0])], tiles={10}, passed_only=True)
    assert [(tile.number, tile.clusters) for tile in reader] == [(10, 19)]
    assert reader.left_out == 1
    with pytest.raises(DataError, match="for the chosen lanes"):
        list(TileReader([str(run[0])], lanes={2}))


@pytest.mark.parametrize(("cycle", "message"), [(4, "cycle 4 is missing"), (11, "gives 11 cycles")])
def test_a_missing_cycle_is_noticed(run, cycle, message):
    next(run[0].rglob(f"C{cycle}.1/s_1_10.cif")).unlink()
    with pytest.raises(DataError, match=message):
        list(TileReader([str(run[0])]))


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_names_in_an_archive_never_become_paths(read, tmp_path, kind, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a/b"))
    names = ["../../s_1_0007_int.txt", f"{tmp_path}/note.txt", "../note.txt"]
    (tile,) = read(archive(kind, dict.fromkeys(names, FIRECREST)))
    assert tile.values.tolist() == VALUES
    assert list(contents(tmp_path)) == ["input.dat"]


def test_a_link_in_an_archive_is_refused(read, tmp_path):
    (tmp_path / "other.txt").write_bytes(FIRECREST)
    link = tarfile.TarInfo("s_1_0007_int.txt")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "other.txt")
    with pytest.raises(DataError, match="as a link"):
        read(link.tobuf() + bytes(1024))


def test_an_archive_past_the_limits_is_refused_from_its_headers(read, monkeypatch):
    huge = tarfile.TarInfo("s_1_1.cif")
    huge.size = folder.MAX_ARCHIVE_BYTES + 1
    with pytest.raises(DataError, match="past the limit"):
        read(huge.tobuf())
    monkeypatch.setattr(folder, "MAX_ARCHIVE_MEMBERS", 2)
    with pytest.raises(DataError, match="past the limit"):
        read(archive("zip", dict.fromkeys("abc", b"")))


@pytest.mark.parametrize(
    ("kind", "size"), [("tar", 1024), ("tar", 540), ("tar.gz", -3), ("zip", -9)]
)
def test_a_cut_archive_is_refused(read, kind, size):
    members = {"s_1_7_int.txt": FIRECREST, "s_1_8_int.txt": b""}
    with pytest.raises(DataError, match="truncated"):
        read(archive(kind, members)[:size])


def test_read_structures(tmp_path):
    structure = ReadStructure.parse("76t, 8b 50T")
    assert [(read.start, read.stop) for read in structure.mates] == [(0, 76), (84, 134)]
    for text in ("76", "8B", "0T", "5T5T5T", "76X"):
        with pytest.raises(ValueError, match="expected"):
            ReadStructure.parse(text)
    (tmp_path / "x").write_text(
        '<RunInfo><Read FirstCycle="1" LastCycle="36"/>'
        '<Read FirstCycle="37" LastCycle="43"><Index/></Read></RunInfo>'
    )
    assert str(read_run_info(tmp_path / "x", "x")) == "36T7B"


@pytest.mark.parametrize(
    ("path", "shapes"),
    [
        ("ayb2-int/test100_int.txt", [(45, 100)]),
        ("ayb2-cif/s_2_0001.cif", [(76, 365)]),
        ("iolib-ga", [(74, 10), (74, 10)]),
        ("shortread-ga1", [(36, 256)]),
        ("shortread-ipar", [(3, 5)]),
        ("picard-firecrest", [(152, 20)]),
    ],
)
def test_real_files(shared, path, shapes):
    tiles = TileReader([str(shared / "intensities" / path)])
    assert [tile.values.shape[::2] for tile in tiles] == shapes


def test_real_cif_equals_its_firecrest_copy(shared):
    top = shared / "intensities/picard-rta"
    first, second = TileReader([str(top)])
    (copy,) = TileReader([str(top / "s_1_0001_int.txt.gz")])
    assert np.array_equal(first.values[:2], copy.values)
    assert (first.has_positions, second.has_positions, second.clusters) == (True, False, 149_900)
