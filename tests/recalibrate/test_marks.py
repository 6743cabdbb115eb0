"""Each record shows by itself whether it was changed, and where its old qualities are."""

from pathlib import Path

import pysam
import pytest

from miscall.errors import DataError
from miscall.pileup.history import State
from miscall.recalibrate import Model, Recalibrator
from tests.recalibrate import twins
from tests.recalibrate.twins import rewrite

V1, V2 = (Path(__file__).parents[1] / "stored" / name for name in ("v1", "v2"))
CHANGE, KEEP = Recalibrator(twins.random_model(0)), Recalibrator(Model({}))


def lines(reads):
    return [read.to_string() for read in reads]


def record(name, *tags):
    return "\t".join([name, "4\t*\t0\t0\t*\t*\t0\t0\tACGT\t5?:D", *tags])


def sam(path, records):
    path.write_text("\n".join([*records, ""]))
    return path


@pytest.mark.parametrize(
    ("tags", "added"),
    [
        (["yq:i:3"], ["OQ:Z:5?:D", "ym:Z:miscall:OQ-"]),
        (["yq:Z:IIII"], ["OQ:Z:5?:D", "ym:Z:miscall:OQ-"]),
        (["OQ:Z:IIII", "yq:Z:JJJJ", "ym:Z:x"], ["yr:Z:5?:D", "yn:Z:miscall:yr-"]),
    ],
)
def test_tags_of_other_programs_are_not_ours(tmp_path, tags, added):
    (read,) = rewrite(CHANGE, sam(tmp_path / "in", [record("r", *tags)]), tmp_path / "1")
    assert read.to_string().split("\t")[11:] == tags + added
    restored = rewrite(KEEP, tmp_path / "1", tmp_path / "2", State.ORIGINAL)
    assert lines(restored) == [record("r", *tags)]


def test_a_mixture_without_a_header_is_recalibrated_once_and_restores(tmp_path):
    ours, theirs = record("ours"), record("theirs", "OQ:Z:IIII")
    direct = rewrite(CHANGE, sam(tmp_path / "both", [ours, theirs]), tmp_path / "1")
    mixed = sam(tmp_path / "mixed", [direct[0].to_string(), theirs])
    assert lines(rewrite(CHANGE, mixed, tmp_path / "2")) == lines(direct)
    assert lines(rewrite(KEEP, mixed, tmp_path / "3", State.ORIGINAL)) == [ours, theirs]


def test_a_record_shows_that_its_old_qualities_were_discarded(tmp_path):
    done = rewrite(CHANGE, sam(tmp_path / "in", [record("r")]), tmp_path / "1", State.DISCARDED)
    assert done[0].get_tags() == [("ym", "miscall:none")]
    with pytest.raises(DataError, match="old qualities are gone"):
        rewrite(CHANGE, sam(tmp_path / "bare", lines(done)), tmp_path / "2")


def test_files_of_the_first_release_gain_marks_and_still_restore(tmp_path):
    once = rewrite(CHANGE, V1 / "recalibrated-with-yq.bam", tmp_path / "1")
    assert lines(once) == lines(rewrite(CHANGE, V1 / "few-with-oq.bam", tmp_path / "2"))
    back = rewrite(KEEP, tmp_path / "1", tmp_path / "3", State.ORIGINAL)
    assert lines(back) == lines(pysam.AlignmentFile(str(V1 / "few-with-oq.bam")))


def test_merges_with_files_of_the_first_release(tmp_path):
    def merged(other):
        pysam.merge("-f", "-c", str(tmp_path / "m.bam"), str(V1 / "recalibrated.bam"), str(other))
        return rewrite(KEEP, tmp_path / "m.bam", tmp_path / "back", State.ORIGINAL)

    rewrite(CHANGE, V1 / "few.bam", tmp_path / "new.bam")
    original = lines(pysam.AlignmentFile(str(V1 / "few.bam")))
    assert sorted(lines(merged(tmp_path / "new.bam"))) == sorted(2 * original)
    pysam.sort("-o", str(tmp_path / "theirs.bam"), str(V1 / "few-with-oq.bam"))
    with pytest.raises(DataError, match="run on each part"):
        merged(tmp_path / "theirs.bam")


def test_a_file_of_the_first_release_that_lost_its_tags_is_not_recalibrated_twice(tmp_path):
    (tmp_path / "bare").write_text(pysam.view("-h", "-x", "OQ", str(V1 / "recalibrated.bam")))
    with pytest.raises(DataError, match="old qualities are gone"):
        rewrite(CHANGE, tmp_path / "bare", tmp_path / "new")


def reset(path, target, *options):
    pysam.samtools.reset(*options, "-o", str(target), str(path), catch_stdout=False)
    return target


@pytest.mark.parametrize("reads", ["few.bam", "few-with-oq.bam"])
@pytest.mark.parametrize(("run", "outcome"), [(KEEP, State.ORIGINAL), (CHANGE, State.KEPT)])
def test_reads_that_were_turned_round_get_their_own_old_qualities(tmp_path, reads, run, outcome):
    assert any(read.is_reverse for read in rewrite(CHANGE, V1 / reads, tmp_path / "new"))
    turned = reset(tmp_path / "new", tmp_path / "turned.bam", "--no-PG")
    expected = reset(V1 / reads, tmp_path / "expected.bam")
    expected = rewrite(run, expected, tmp_path / "1") if run is CHANGE else records_of(expected)
    assert lines(rewrite(run, turned, tmp_path / "2", outcome)) == lines(expected)


def records_of(path):
    return list(pysam.AlignmentFile(str(path), check_sq=False).fetch(until_eof=True))


@pytest.mark.parametrize("old", ["5?:D", "D:?5", "5?:5", "5??5"])
def test_old_qualities_that_were_turned_with_their_read_stay_so(tmp_path, old):
    (read,) = rewrite(CHANGE, sam(tmp_path / "in", [record("r")[:-4] + old]), tmp_path / "1")
    read.is_reverse, read.query_qualities = True, read.query_qualities[::-1]
    read.set_tag("OQ", old[::-1])
    (back,) = rewrite(KEEP, sam(tmp_path / "both", lines([read])), tmp_path / "2", State.ORIGINAL)
    assert back.query_qualities_str == old[::-1]


@pytest.mark.parametrize("release", [V1, V2], ids=["v1", "v2"])
def test_a_reset_file_of_an_earlier_release_is_refused(tmp_path, release):
    turned = reset(release / "recalibrated.bam", tmp_path / "turned.bam")
    with pytest.raises(DataError, match="before the reset"):
        rewrite(KEEP, turned, tmp_path / "back", State.ORIGINAL)
