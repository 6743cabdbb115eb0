import numpy as np
import pysam

from miscall.alignments import Header, write_alignments
from miscall.formats import bam_codec as codec


def test_htslib_reads_what_is_encoded(tmp_path):
    rows = codec.encode(
        codec.Rows.of_strings([b"a", b"longer"]),
        np.array([[1, 2, 4, 8, 15], [8, 8, 1, 2, 2]], np.uint8),
        np.array([[1, 2, 3, 4, 5], [40, 0, 30, 9, 9]], np.uint8),
        codec.Rows.of_strings([b"", b"XAZtext\0"]),
        flag=[0, codec.REVERSE],
        lengths=np.array([5, 3]),
        cigars=np.array([[2 << 4 | codec.SOFT_CLIP, 0, 3 << 4], [16, 9 << 4 | codec.SKIP, 32]]),
        place=(0, np.array([7, 16_380])),
        mapq=60,
    )
    chunk = (rows[:1] + rows[1:]).to_bytes()
    with (tmp_path / "a.bam").open("wb") as stream:
        write_alignments(stream, Header("", ["c"], [20_000]), [bytearray(chunk)])
    with pysam.AlignmentFile(tmp_path / "a.bam") as reads:
        assert [read.to_string().split("\t") for read in reads] == [
            ["a", "0", "c", "8", "60", "2S3M", "*", "0", "0", "ACGTN", '"#$%&'],
            [
                "longer",
                "16",
                "c",
                "16381",
                "60",
                "1M9N2M",
                "*",
                "0",
                "0",
                "TTA",
                "I!?",
                "XA:Z:text",
            ],
        ]
    assert rows.data[:, 14:16].copy().view("<u2").ravel().tolist() == [4681, 585]
    assert list(codec.placements(chunk))[1] == ("longer", 16, 0, 16_380, 60, (16, 147, 32))
