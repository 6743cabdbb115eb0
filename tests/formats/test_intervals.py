import gzip

import numpy as np
import pysam
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from miscall.errors import DataError
from miscall.formats.error_sites import ErrorSite, read_error_sites
from miscall.formats.intervals import covers, merge_intervals, read_intervals

CLEAN = "chr1\t10\t20\nchr1\t1000\t1001\nchr2\t0\t5\n"
EXPECTED = {"chr1": [[10, 20], [1000, 1001]], "chr2": [[0, 5]]}


def intervals_of(folder, content):
    path = folder / "file.dat"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return {contig: rows.tolist() for contig, rows in read_intervals([path]).items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        gzip.compress(CLEAN.encode()),
        *(CLEAN.replace("\t", separator) for separator in (" ", "   ", ",", ", ", ";")),
        '"chr1","10","20"\n,,\n"chr1","1,000","1,001"\n"chr2","0","5"\n',
        'browser position chr1:1-100\ntrack name="a, b" useScore=1\n# note\n\n' + CLEAN + "\t\t\n",
        "Table 1\n# position of each site\n# chrom start end\n" + CLEAN,
        CLEAN.replace("\n", "\n#chrom\tstart\tend\tname\n", 1),
        "Targets for run 7\nExported 2024-05-01\n\nChrom\tStart\tEnd\n" + CLEAN,
        "Sites by chromosome and position\n# chr and start\n" + CLEAN,
        "end,id,chrom,start\n20,a,chr1,10\n1001,,chr1,1000\n5,c,chr2,0\n",
        "#chrom\tend\tstart\nchr1\t20\t10\nchr1\t1001\t1000\nchr2\t5\t0\n",
        "id\tchr\tstart\tend\n\tchr1\t10\t20\nid\tchr\tstart\tend\nb\tchr1\t1000\t1001\nc\tchr2\t0\t5",
        CLEAN.replace("1000", "1001") + "chr2\t0\t0\n",  # without length, the base before
    ],
)
def test_bed_as_people_save_it(tmp_path, content):
    assert intervals_of(tmp_path, content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("chr1\t10\n", "line 1: .*from 0 or from 1"),
        ("chrom\tpos\tdepth\nchr1\t10\t30\n", "line 2: .*from 0 or from 1"),
        ("chr1\t10\t9\n", "line 1: .*before the start"),
        ("chr1\t-1\t10\n", "line 1: the start"),
        ("chr1\tx\t10\n" + CLEAN, "line 1: the start"),
        (CLEAN + "chr2\t1.2E+07\t12000001\n", "line 4: the start"),
        ("chr2\tNaN\tNaN\n" + CLEAN, "line 1: the start"),
        (CLEAN + "total\n", "line 4"),
        ("some notes\nand more\n", "found no position"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (b"chr\xe9\t1\t2\n", "not UTF-8"),
        (">chr1\nACGT\n", "FASTA"),
        (gzip.compress(CLEAN.encode())[:-6], "truncated"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        intervals_of(tmp_path, content)


def test_vcf_and_bcf_give_their_reference_bases(tmp_path):
    vcf = (
        "##fileformat=VCFv4.2\n##contig=<ID=chr1>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        "chr1\t1\t.\tA\tG\t.\t.\t.\nchr1\t11\t.\tACG\tA\t.\t.\t.\n"
    )
    assert intervals_of(tmp_path, vcf) == {"chr1": [[0, 1], [10, 13]]}
    with (
        pysam.VariantFile(tmp_path / "file.dat") as text,
        pysam.VariantFile(tmp_path / "calls.bcf", "wb", header=text.header) as binary,
    ):
        for record in text:
            binary.write(record)
    assert intervals_of(tmp_path, (tmp_path / "calls.bcf").read_bytes()) == {
        "chr1": [[0, 1], [10, 13]]
    }


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9))))
def test_merged_intervals_cover_the_same_points(spans):
    rows = np.array([(start, start + size) for start, size in spans], np.int64).reshape(-1, 2)
    merged = merge_intervals(rows)
    expected = [any(start <= point < end for start, end in rows) for point in range(50)]
    assert covers(merged, np.arange(50)).tolist() == expected
    assert (np.diff(merged.ravel()) > 0).all()


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*'\t\n\r ,;"#-.:0', "chr1", "12", "9" * 30, "\0", "²", "start"])))
def test_any_text_is_read_or_refused(tmp_path, pieces):
    try:
        intervals = intervals_of(tmp_path, "".join(pieces))
    except DataError as error:
        assert "file.dat" in str(error)
    else:
        assert all(0 <= start < end for rows in intervals.values() for start, end in rows)


def test_error_sites_are_turned_to_the_forward_strand(tmp_path):
    path = tmp_path / "panel.bed"
    rows = "c\t4\t5\tGGT>G\t0\t+\t3\t0.25\nc\t9\t10\tGGT>G\t0\t-\t1\t0.5\n"
    path.write_text("#chrom\tstart\tend\tname\tscore\tstrand\tsamples\trate\n" + rows)
    assert list(read_error_sites(path)) == [
        ErrorSite("c", 4, False, "T", "G", 0.25, 3),
        ErrorSite("c", 9, True, "A", "C", 0.5, 1),
    ]
    path.write_text("rate\tstrand\tname\tend\tstart\tchrom\n0.5\t-\tGGT>G\t10\t9\tc\n")
    assert list(read_error_sites(path)) == [ErrorSite("c", 9, True, "A", "C", 0.5, 1)]
    path.write_text(rows)
    with pytest.raises(DataError, match="header"):
        list(read_error_sites(path))
