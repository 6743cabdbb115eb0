import numpy as np

from miscall.basecall.user_calls import read_user_calls
from miscall.formats.bases import decode
from miscall.formats.illumina.tile import Tile
from miscall.formats.reference import open_reference


def test_alignments_give_the_reference_as_the_instrument_read_it(tmp_path):
    (tmp_path / "genome").write_text(">c\nAACCGGTTACGTACGT\n")
    reads = [
        (1, 0, 3, 60, "2S4M"),
        (2, 16, 1, 60, "2M1I1M2D2M"),
        (3, 0, 1, 3, "6M"),  # no sure place
        (4, 256, 1, 60, "6M"),  # secondary
    ]
    lines = [
        f"m:1:7:0:{y}\t{f}\tc\t{at}\t{q}\t{cigar}\t*\t0\t0\tTTTTTT\t*\n"
        for y, f, at, q, cigar in reads
    ]
    (tmp_path / "reads").write_text("".join(["@SQ\tSN:c\tLN:16\n", *lines]))
    with open_reference(tmp_path / "genome") as reference:
        calls, aligned = read_user_calls([str(tmp_path / "reads")], [(1, 7)], reference)
    labels = calls.of(Tile.of(1, 7, np.ones((6, 4, 5))))
    assert aligned
    assert list(map(decode, labels)) == ["AACCGG", "ACGNTT", "NNNNNN", "NNNNNN", "NNNNNN"]
