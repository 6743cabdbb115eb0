import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miscall.formats.read_names import tile_of


def plain_tile_of(name):
    if found := re.match(r"(.*):([1-9]):([0-9]{1,6}):-?[0-9]+:-?[0-9]+", name):
        return int(found[2]), int(found[3]), False, plain_flow_cell(found[1])
    if found := re.match("(.*?)L([1-9])C([0-9]{3})R([0-9]{3})", name):
        return int(found[2]), int(found[3] + found[4]), True, plain_flow_cell(found[1])
    return None


def plain_flow_cell(before):
    word = re.search("[A-Za-z0-9]*$", before)[0]
    return "" if word.isdigit() and len(word) < 10 else word


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("A00643:214:H35CGDRXY:1:2113:22507:2707", (1, "2113")),
        ("NB501961:432:HV7GTBGXG:2:23309:17464:15797", (2, "23309")),
        ("M01761:444:000000000-J7FJ5:1:1101:10096:11237:ACGTAC+GGTTAA", (1, "1101")),
        ("LH00157:8:22CJ7VLT3:8:2498:1000:100016_ACGTACGT", (8, "2498")),
        ("A00643:214:H35CGDRXY:3:2113:22507:2707:1:N:0:ACGT", (3, "2113")),
        ("HWI-ST1:7:1:4:1304:21341:94622", (4, "1304")),
        ("HWI-EAS264:7:100:11354:10012#0/1", (7, "100")),
        ("HWI-EAS88:6:1:-1:234#ACGT", (6, "1")),
        ("X:2:3:4:5", (2, "3")),
        ("sample7:HBDJGADXX:2:1211:2437:57069", (2, "1211")),
        ("V300012345L2C001R0420000017/1", (2, "C001R042")),
        ("E100012345L1C042R00300001234", (1, "C042R003")),
        ("SRR13687078.6106", None),
        ("17328232", None),
        ("chr1:100:200", None),
        ("", None),
    ],
)
def test_names_as_instruments_and_pipelines_write_them(name, expected):
    tile = tile_of(name.encode())
    assert (tile and (tile.lane, tile.name)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("A00643:214:H35CGDRXY:1:2113:22507:2707", "H35CGDRXY"),
        ("M01761:444:000000000-J7FJ5:1:1101:10096:11237:ACGTAC", "J7FJ5"),
        ("AV224501:run:2324216641:1:10102:1:2", "2324216641"),
        ("V300012345L2C001R0420000017/1", "V300012345"),
        ("SRR001666.17:5:1:817:345", ""),
    ],
)
def test_flow_cells(name, expected):
    assert tile_of(name.encode()).flow_cell == expected


FIELDS = ["1", "8", "0", "23", "1101", "23309", "1234567", "-4", "", "A", "7#0", "é", "L1C002R003"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FIELDS[:6] * 3 + FIELDS), max_size=12))
def test_the_kernel_equals_its_plain_twin(fields):
    name = ":".join(fields)
    assert tile_of(name.encode()) == plain_tile_of(name)
