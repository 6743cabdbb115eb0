import io
import random
from contextlib import suppress

import pytest

from miscall.errors import DataError
from miscall.formats.site_lists import read_site_list
from miscall.formats.streams import open_input
from miscall.formats.vcf import VcfHeader, VcfRecord, read_vcf

TEXT = (
    b"##fileformat=VCFv4.2\n##note=caf\xe9\n"
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta b\n"
    b"chr1\t5\t.\tA\tC\t1.50\t.\tX=0.123456789\tGT:DP\t0|1:12\n"
)


def read(tmp_path, data):
    (tmp_path / "in").write_bytes(data)
    with open_input(tmp_path / "in") as source:
        header, records = read_vcf(source)
        return header, list(records)


@pytest.mark.parametrize("data", [TEXT, b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n") + b"\r\n"])
def test_text_comes_back_as_it_was(tmp_path, data):
    header, (record,) = read(tmp_path, data)
    text = io.StringIO()
    header.write(text)
    assert f"{text.getvalue()}{record}".encode(errors="surrogateescape") == TEXT
    assert header.samples == ["a b"] and record.genotype(0) == {0, 1}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT[:30], "no #CHROM"),
        (TEXT[:-12], "line 4.*truncated"),
        (TEXT.replace(b"\t", b" "), "line 3.*tabs"),
        (TEXT.replace(b"\t5\t", b"\t-5\t"), "line 4: POS"),
    ],
)
def test_faults_name_the_line(tmp_path, data, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("before", "failed", "after"),
    [
        (".", True, "F"),
        ("PASS", True, "F"),
        ("q", True, "q;F"),
        ("F;q", True, "F;q"),
        (".", False, "."),
        ("F", False, "PASS"),
        ("q;F", False, "q"),
    ],
)
def test_other_filters_stay(before, failed, after):
    record = VcfRecord([*"123456", before, "."], 1)
    record.set_filter("F", failed)
    assert record.fields[6] == after


def test_a_contigs_name_cannot_add_to_the_header():
    header = VcfHeader.for_contigs([("HLA-A*01:01", 5), ('x,length=1>"<b>', 7)])
    assert header.meta.splitlines()[2:] == ["##contig=<ID=HLA-A*01:01,length=5>"]


@pytest.mark.parametrize(
    "sample", [TEXT, b"chrom\tpos\tref\talt\nchr1:7\t5\tA\tC\n", b"chr1,4,5\nc,1,9\n"]
)
def test_mangled_sites_give_records_or_one_message(tmp_path, sample):
    rng, readable = random.Random(0), 0
    for _ in range(300):
        data = bytearray(sample)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 3)] = rng.choices(
                b'\t\n\r ,;:."#09A\xff', k=rng.randint(0, 2)
            )
        (tmp_path / "in").write_bytes(data)
        with suppress(DataError), open_input(tmp_path / "in") as source:
            list((read_vcf if source.kind == "VCF" else read_site_list)(source)[1])
            readable += 1
    assert 0 < readable < 300
