import gzip
import io
import random
import shutil
import struct

import numpy as np
import pysam
import pytest

from miscall.alignments import Header, open_alignments, write_alignments
from miscall.alignments.filters import ReadFilter
from miscall.alignments.header import read_header
from miscall.alignments.regions import END_KEY, EVERYTHING, parse_regions
from miscall.errors import DataError, UsageError
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup, Walker
from miscall.pileup._groups import ReadGroups
from miscall.pileup.terms import Kind
from miscall.scan.counting import count_reads
from miscall.simulate import ReadSettings, simulate_reads
from tests.sam_files import Read, awkward_run, write_bam, write_fasta, write_sam
from tests.scan.plain_counts import Blocks


def names_in(chunks):
    """Name, flag and position of each record, unpacked by the SAM specification."""
    found = []
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            size, _, position, name_size, flag = struct.unpack_from("<iiiB5xH", chunk, at)
            found.append((chunk[at + 36 : at + 35 + name_size].decode(), flag, position))
            at += size + 4
    return found


def pysam_names(records):
    return [(read.query_name, read.flag, read.reference_start) for read in records]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = ReadSettings(genome_length=600_000, contigs=2, depth=3)
    return simulate_reads(settings, tmp_path_factory.mktemp("run"))


def converted(run, folder, form):
    path = str(folder / "reads.dat")
    options = {"sam": ["-h"], "sam.gz": ["-h", "-O", "sam.gz"], "cram": ["-C"]}.get(form, ["-b"])
    pysam.view(*options, "-T", str(run.reference), "-o", path, str(run.bam), catch_stdout=False)
    if form in ("bai", "csi", "cram"):
        pysam.index(*["-c"] * (form == "csi"), path)
    return path


@pytest.mark.parametrize("form", ["sam", "sam.gz", "bam", "cram"])
def test_every_format_gives_the_records_twice(run, tmp_path, form):
    expected = pysam_names(pysam.AlignmentFile(run.bam))
    with (
        open_reference(run.reference) as reference,
        open_alignments(converted(run, tmp_path, form), reference) as reader,
    ):
        assert (reader.header.contigs, reader.header.samples) == (["chr1", "chr2"], ["sample1"])
        assert names_in(reader.chunks()) == expected
        assert names_in(reader.sorted_chunks()) == expected


@pytest.mark.parametrize("form", ["bai", "csi", "cram"])
def test_an_index_gives_each_overlapping_record_once_and_skips_most_others(run, tmp_path, form):
    regions = ["chr1:1-100", "chr1:150-400", "chr1:200001-201000", "chr2:299000-300000"]
    with (
        open_reference(run.reference) as reference,
        open_alignments(converted(run, tmp_path, form), reference) as reader,
    ):
        found = names_in(reader.sorted_chunks(parse_regions(regions, reader.header)))
    file = pysam.AlignmentFile(run.bam)
    wanted = {name for region in regions for name in pysam_names(file.fetch(region=region))}
    distinct = set(found)
    assert wanted <= distinct
    assert found == [name for name in pysam_names(file.fetch()) if name in distinct]
    assert len(found) < file.mapped / 5


def test_boundaries_cut_the_file_evenly(run):
    with open_alignments(run.bam) as reader:
        first, middle, last = reader.boundaries(EVERYTHING, 2)
        half = len(names_in(reader.sorted_chunks(np.array([[0, middle]]))))
    assert (first, last) == (0, END_KEY)
    assert half == pytest.approx(pysam.AlignmentFile(run.bam).mapped / 2, rel=0.15)


@pytest.mark.parametrize("form", ["bai", "csi", "cram"])
@pytest.mark.parametrize("stale_is_longer", [False, True])
def test_index_of_another_file_is_refused(run, tmp_path, form, stale_is_longer):
    path = converted(run, tmp_path, form)
    part, suffix = str(tmp_path / "part"), ".crai" if form == "cram" else f".{form}"
    options = ["-C" if form == "cram" else "-b", "-s", "0.5", "-T", str(run.reference)]
    pysam.view(*options, "-o", part, path, catch_stdout=False)
    pysam.index(*["-c"] * (form == "csi"), part)
    data, index = (part, path) if stale_is_longer else (path, part)
    shutil.copy(index + suffix, data + suffix)
    with (
        open_reference(run.reference) as reference,
        open_alignments(data, reference) as reader,
        pytest.raises(DataError, match="stale"),
    ):
        list(reader.sorted_chunks(parse_regions(["chr1:1-100"], reader.header)))


def test_another_order_is_sorted_and_a_false_claim_is_refused(tmp_path):
    contigs = {"chr1": "A" * 50}
    reads = [Read("a", 5, "AA"), Read("b", 9, "AA"), Read("c", 7, "AA")]
    with open_alignments(
        write_sam(tmp_path / "u", contigs, reads, "unsorted", sort=False)
    ) as reader:
        assert [name for name, *_ in names_in(reader.sorted_chunks())] == ["a", "c", "b"]
    with (
        open_alignments(write_sam(tmp_path / "c", contigs, reads, sort=False)) as reader,
        pytest.raises(DataError, match="record 3 is out of order"),
    ):
        list(reader.sorted_chunks())


def test_sam_as_an_editor_saves_it(tmp_path):
    path = write_sam(
        tmp_path / "r.sam", {"chr1": "A" * 9}, [Read("a", 1, "AA"), Read("b", 2, "AA")]
    )
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    with open_alignments(path) as reader:
        assert names_in(reader.chunks()) == [("a", 0, 1), ("b", 0, 2)]


def test_cram_without_its_reference_says_so(test_data, tmp_path):
    other = write_fasta(tmp_path / "other.fa", {"chr1": "A" * 6000, "chr2": "C" * 6000})
    with (
        open_reference(other) as reference,
        pytest.raises(DataError, match="CRAM needs the very reference"),
        open_alignments(test_data / "reads.cram", reference) as reader,
    ):
        list(reader.chunks())


@pytest.mark.parametrize("file_format", ["bam", "sam", "cram"])
def test_written_records_read_back_in_htslib(test_data, tmp_path, file_format):
    path, fasta = tmp_path / "out", str(test_data / "ref.fa")
    with (
        open_reference(fasta) as reference,
        open_alignments(test_data / "sample2.bam") as reader,
        open(path, "wb") as stream,
    ):
        header = reader.header.with_program("tool", ["a\tb\n@CO\tx"]).with_program("tool", [])
        write_alignments(stream, header, reader.chunks(), file_format, reference, threads=2)
    written = pysam.AlignmentFile(path, reference_filename=fasta)
    fields = [
        [r.to_string().split("\t")[:11] for r in f]
        for f in (written, pysam.AlignmentFile(test_data / "sample2.bam"))
    ]
    assert fields[0] == fields[1]
    first, second = written.header.to_dict()["PG"][-2:]
    assert (first["CL"], second["ID"], second["PP"]) == (r"tool 'a\tb\n@CO\tx'", "tool.1", "tool")


def test_records_are_numbered_by_read_group(tmp_path):
    tags = [("XA:B:s,1,2", "XB:Z:RG", "RG:Z:one"), ("RG:Z:two",), (), ("RG:Z:other",)]
    reads = [Read(f"r{at}", at, "AA", tags=own) for at, own in enumerate(tags)]
    with open_alignments(write_bam(tmp_path / "r.bam", {"chr1": "A" * 9}, reads)) as reader:
        numbers = {"two": 0}
        records = ReadGroups(numbers).list_records(next(reader.chunks()))
    assert [list(numbers)[number] for number in records[:, 1]] == ["one", "two", "", "other"]


def test_regions_count_from_one_and_names_may_hold_colons():
    header = Header("", ["a", "b:1-5"], [2000, 50])
    assert parse_regions(["a:1,001-1,500", "a:3-3"], header).tolist() == [[2, 3], [1000, 1500]]
    assert parse_regions(["b:1-5", "a"], header).tolist() == [[0, END_KEY]]
    for text in ("a:0-5", "a:9-5"):
        with pytest.raises(UsageError):
            parse_regions([text], header)
    for text in ("c", "a:2001"):
        with pytest.raises(DataError):
            parse_regions([text], header)


def test_damaged_records_are_counted_or_refused_but_never_crash(tmp_path):
    contigs, reads = awkward_run(3, pairs=20)
    clean = gzip.decompress(write_bam(tmp_path / "r.bam", contigs, reads).read_bytes())
    rng, refused = random.Random(0), 0
    with open_reference(write_fasta(tmp_path / "ref.fa", contigs)) as reference:
        for _ in range(400):
            damaged = bytearray(clean)
            for _ in range(rng.randint(1, 3)):
                damaged[rng.randrange(4, len(clean))] = rng.choice(
                    [0, 1, 127, 255, rng.randrange(256)]
                )
            (tmp_path / "damaged").write_bytes(damaged)
            try:
                with open_alignments(tmp_path / "damaged") as reader:
                    if reader.header.claims_coordinate_order:
                        pileup = Pileup(reader, reference, ReadFilter(min_baseq=5))
                        pileup.walk(lambda part: Walker(part, Kind))
                        count_reads(pileup, EVERYTHING, "pairs", Blocks, {})
            except DataError:
                refused += 1
    assert 40 < refused < 360


def test_damaged_indexes_are_used_or_refused_but_never_crash(run, tmp_path):
    path = converted(run, tmp_path, "bai")
    index = tmp_path / "reads.dat.bai"
    clean, rng, refused = index.read_bytes(), random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(clean)
        damaged[rng.randrange(len(clean))] = rng.randrange(256)
        index.write_bytes(damaged[: rng.choice([None, None, rng.randrange(len(clean))])])
        try:
            with open_alignments(path) as reader:
                list(reader.sorted_chunks(parse_regions(["chr2:100000-100100"], reader.header)))
        except DataError:
            refused += 1
    assert 30 < refused < 150


def test_header_survives_bytes_that_are_not_utf8():
    packed = b"BAM\1\6\0\0\0@CO\t\xe9\n\1\0\0\0\2\0\0\0\xe9\0\5\0\0\0"
    assert read_header(io.BytesIO(packed), "x").to_bytes() == packed
