from dataclasses import asdict

import numpy as np
import pysam
import pytest

from miscall.errors import DataError, UsageError
from miscall.formats.streams import open_input
from miscall.overlaps.measure import measure_overlaps
from miscall.overlaps.search import Verdict
from tests.overlaps.made_pairs import fastq_texts, interleaved, measured, run_of_pairs, sources


@pytest.fixture(scope="module")
def pairs():
    """Enough for several batches."""
    return run_of_pairs(300, lambda _, side, __: 0.004 * (1 + side), qualities="+5?I")[0] * 10


@pytest.fixture(scope="module")
def texts(pairs):
    first, second = fastq_texts(pairs, "p{} MATE:N:0".format)
    return first.replace("MATE", "1"), second.replace("MATE", "2")


def assert_same(found, pairs):
    np.testing.assert_equal(asdict(found.counts), asdict(measured(pairs).counts))


def test_every_layout_of_fastq_gives_the_same_counts(pairs, texts):
    saved = ["\ufeff" + text.replace("\n", "\r\n") for text in texts]
    for layout in (saved, texts[::-1], [interleaved(texts)], [interleaved(texts[::-1])]):
        assert_same(measure_overlaps(sources(layout), threads=2), pairs)


def test_phred64_gives_the_same_counts(pairs):
    shift = {code: code + 31 for code in range(33, 90)}
    old = [[r._replace(qualities=r.qualities.translate(shift)) for r in pair] for pair in pairs]
    assert_same(measured(old, quality_scale="phred64"), pairs)


def write_bam(path, records):
    with pysam.AlignmentFile(str(path), "wb", header={"HD": {"VN": "1.6"}}) as bam:
        for name, flag, read in records:
            record = pysam.AlignedSegment()
            record.query_name, record.flag, record.query_sequence = name, flag, read.bases
            record.query_qualities_str = read.qualities
            if flag & 16:
                record.query_sequence = record.get_forward_sequence()
                record.query_qualities_str = read.qualities[::-1]
            bam.write(record)


def test_an_unaligned_bam_gives_the_same_counts(pairs, tmp_path):
    records = []
    for number, (one, two) in enumerate(pairs):
        mates = [(f"p{number}", 77, one), (f"p{number}", 141 + 16 * (number % 3 == 0), two)]
        records += mates[:: 1 if number % 2 else -1]
    records[7:7] = [("single", 4, one), ("p3", 77 + 256, one)]
    write_bam(tmp_path / "u.bam", records)
    with open_input(tmp_path / "u.bam") as source:
        found = measure_overlaps([source])
    assert_same(found, pairs)
    assert found.unpaired_reads == 1


def test_clusters_that_failed_the_filter_are_left_out(texts):
    counts = measure_overlaps(sources(text.replace(":N:", ":Y:", 7) for text in texts)).counts
    assert (counts.verdicts[Verdict.FAILED_FILTER], counts.overlapping) == (7, 2993)


@pytest.mark.parametrize(("limit", "early"), [(2700, True), (3000, False)])
def test_max_pairs(pairs, limit, early):
    found = measured(pairs, max_pairs=limit)
    assert_same(found, pairs[:limit])
    assert found.stopped_early == early


def test_mates_out_of_step_are_refused(pairs, texts, tmp_path):
    first, second = texts
    short = second[: second.rindex("@p")]
    for layout, message in (
        ([first, second[second.index("@p1 ") :]], "record 1: 'p0 1:N:0' and 'p1 2:N:0' are not"),
        ([first, short], "record 3,000: R2 ends before its mate"),
        ([first], "not interleaved; if the mates are in another file, give both"),
        ([first, first], "hold the same reads"),
    ):
        with pytest.raises(DataError, match=message):
            measure_overlaps(sources(layout))
    with pytest.raises(UsageError, match="two FASTQ files"):
        measure_overlaps(sources([first] * 3))
    write_bam(tmp_path / "u.bam", [(name, 77, pairs[0][0]) for name in "ab"])
    with open_input(tmp_path / "u.bam") as source, pytest.raises(DataError, match="collate"):
        measure_overlaps([source])
