"""What syscall-classify writes for callers' tables, as BCF and as plain BED."""

import pysam
import pytest

import miscall
from miscall.errors import DataError, UsageError
from tests.sam_files import Read, random_bases, write_bam, write_fasta

GENOME = random_bases(99) + "GATC" + random_bases(197, 1)
TABLE = [
    "Variants of run 7",
    "REGION\tPOS\tREF\tALT\tALT_FREQ\tPASS\tGFF_FEATURE",
    "chr1\t100\tG\tA\t0.5\tTRUE\torf1a",
    "chr1\t100\tG\tA\t0.5\tTRUE\torf1ab",
    "",
    "chr1\t100\tG\tA\t0.5\tFALSE\tNA",
    "chr1\t100\tG\t-AT\t0.1\tTRUE",
    "chr1\t100\tG\tA/C\t0.1\tTRUE\tNA",
    "# end",
]


@pytest.fixture
def classify(tmp_path):
    """Half the reads of each direction have A at position 100."""
    reads = [Read(f"r{n}", 30 + n, GENOME[30 + n : 130 + n], n % 2 * 16) for n in range(40)]
    reads = [read.calling(99, "A") if n % 4 < 2 else read for n, read in enumerate(reads)]
    bam = write_bam(tmp_path / "reads.bam", {"chr1": GENOME}, reads)
    fasta = write_fasta(tmp_path / "ref.fa", {"chr1": GENOME})

    def run(text, name="out", **options):
        (tmp_path / "sites").write_text(text)
        miscall.syscall_classify(bam, fasta, tmp_path / "sites", output=tmp_path / name, **options)
        return tmp_path / name

    return run


@pytest.mark.parametrize("separator", "\t,;")
def test_a_table_comes_back_whole(classify, separator):
    given = [line.replace("\t", separator) for line in TABLE]
    text = classify("\n".join(given), format="table").read_text()
    lines = text.splitlines()
    assert [line[: len(own)] for own, line in zip(given, lines, strict=True)] == given
    assert [lines[at] for at in (0, 4, 8)] == [given[at] for at in (0, 4, 8)]
    header = lines[1].split(separator)
    rows = [dict(zip(header, lines[at].split(separator), strict=True)) for at in (2, 3, 5, 6, 7)]
    assert [row["verdict"] for row in rows[:3]] == ["real"] * 3
    assert rows[4]["alt_forward"] == "10|0"
    assert classify(text, format="table").read_text() == text


def test_a_table_without_rows_keeps_its_header(classify):
    assert classify(TABLE[1], format="table").read_text().startswith(TABLE[1] + "\tposterior\t")


def test_a_table_needs_one_site_in_each_row(classify):
    with pytest.raises(DataError, match="line 1: --format table"):
        classify("chr1\t99\t101\nchr1\t5\t6\n", format="table")
    with pytest.raises(UsageError, match="needs a table"):
        classify(classify("chr1\t100\n").read_text(), format="table")


@pytest.mark.parametrize("name", ["out.vcf", "out.bcf"])
def test_rows_keep_their_alleles_and_their_failure(classify, name):
    with pysam.VariantFile(classify("\n".join(TABLE), name)) as records:
        assert "CallerFailed" in records.header.filters
        rows = [(r.pos, r.alleles, list(r.filter)) for r in records]
    assert rows[1:3] == [(100, ("G", "A"), ["PASS"]), (100, ("G", "A"), ["CallerFailed"])]
    assert [row[1] for row in rows[3:]] == [("GAT", "G"), ("G", "A", "C")]


def test_a_row_without_a_variant_is_given_none(classify):
    text = classify("Chrom\tPosition\tRef\tVar\nchr1\t100\tG\t.\n").read_text()
    assert text.endswith("chr1\t100\t.\tG\t.\t.\t.\t.\n")


def test_bcf_defines_what_the_input_left_undefined(classify):
    text = (
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts\n"
        "chr1\t100\trs1\tG\tA\t50\tq10\tDP=40;DB;AF=1;N=007\tGT:AD\t0/1:20,20\n"
        "chr1\t101\t.\tA\tC\t.\t.\tAF=0.5\tGT:AD\t0/0\n"
    )
    path = classify(text, format="bcf")
    with pysam.VariantFile(path) as records:
        assert (records.format, records.compression) == ("BCF", "BGZF")
        first, second = records
    assert (first.id, list(first.filter), second.info["AF"]) == ("rs1", ["q10"], 0.5)
    assert [first.info[key] for key in ("DP", "DB", "N")] == [40, True, "007"]
    assert dict(first.samples["s"]) == {"GT": (0, 1), "AD": (20, 20)}
    assert first.info["SYSCALL"][0] > 0.5


def test_an_empty_last_sample_stays(classify):
    text = (
        "##fileformat=VCFv4.5\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts\n"
        "chr1\t100\t.\tG\tA\t.\t.\t.\tLAA\t\n"
    )
    assert classify(text).read_text().endswith("\tLAA\t\n")
    with pysam.VariantFile(classify(text, "out.bcf")) as records:
        assert [record.pos for record in records] == [100]


def test_bed6_is_the_start_of_the_wide_bed(classify):
    wide, plain = (classify("\n".join(TABLE), format=f).read_text() for f in ("bed", "bed6"))
    assert plain.splitlines() == ["\t".join(row.split("\t")[:6]) for row in wide.splitlines()[1:]]


@pytest.mark.parametrize(
    ("site", "fits"),
    [
        ("101\t102\tGAT>G\t0\t+", True),
        ("99\t100\tATC>G\t0\t-", True),
        ("101\t102\tCAT>G\t0\t+", False),
        ("99\t100\tGAT>G\t0\t-", False),
    ],
)
def test_error_sites_must_have_the_references_context(classify, tmp_path, site, fits):
    panel = tmp_path / "panel.bed"
    panel.write_text(f"#chrom\tstart\tend\tname\tscore\tstrand\trate\nchr1\t{site}\t0.2\n")
    inputs = tmp_path / "reads.bam", tmp_path / "ref.fa"
    for run in (
        lambda: classify("chr1\t100\n", panel=panel),
        lambda: miscall.qual_recalibrate(
            *inputs, no_model=True, sites=panel, output=tmp_path / "out.bam"
        ),
    ):
        if fits:
            run()
        else:
            with pytest.raises(DataError, match=r"panel\.bed doesn't match .*ref\.fa"):
                run()
