"""The alleles that are listed are the ones judged, and the output is what was asked for."""

import gzip

import pandas as pd
import pysam
import pysam.bcftools
import pytest

import miscall
from miscall.classify.sites import asked_sites
from miscall.errors import DataError, UsageError
from miscall_tools.syscall_classify import main

# In the example data, chr1:70 A>G is a planted variant and chr1:158 T>G a planted error.
HEADER = "##fileformat=VCFv4.2\n##contig=<ID=chr1,length=6000>\n"
END = '##INFO=<ID=END,Number=1,Type=Integer,Description="End">\n'
COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


@pytest.fixture
def classify(test_data, tmp_path):
    def run(sites=None, **options):
        if isinstance(sites, str):
            (tmp_path / "sites").write_text(sites)
            sites = tmp_path / "sites"
        inputs = test_data / "reads.bam", test_data / "ref.fa"
        return miscall.syscall_classify(*inputs, sites, **options).alleles

    return run


@pytest.fixture
def bases(test_data):
    with pysam.FastaFile(test_data / "ref.fa") as fasta:
        return "." + fasta.fetch("chr1").upper()  # counted from 1


def test_bases_that_a_table_leaves_out_come_from_the_reference(classify, bases):
    def alleles(text):
        return [allele[1:4] for allele in classify(text)]

    assert alleles("chr1 70 70 0 C\nchr1 150 449 0 -\nchr1 70 70 A 0") == [
        (70, "A", "C"),
        (149, bases[149:450], bases[149]),
        (70, "A", "."),
    ]
    maf = "Chromosome Start_Position Reference_Allele Tumor_Seq_Allele2\n"
    assert alleles(maf + "chr1 70 A -\nchr1 70 - TT") == [
        (69, bases[69:71], bases[69]),
        (70, "A", "ATT"),
    ]
    ivar = "REGION POS REF ALT PASS\nchr1 70 A -NN FALSE\nchr1 70 N +C,-N TRUE"
    assert alleles(ivar) == [
        (70, bases[70:73], "A"),
        (70, bases[70:72], "AC" + bases[71]),
        (70, bases[70:72], "A"),
    ]


def test_a_message_says_which_input_is_at_fault(test_data, monkeypatch, capsys):
    monkeypatch.chdir(test_data / "amplicons")
    given = ["-r", "ref.fa", "reads.bam", "--sites", "ivar.tsv"]
    for option, file in (("--primers", "ivar.tsv"), ("--panel", "ivar.tsv"), ("--model", "none")):
        assert main([*given, option, file]) == 1
        assert f"error: {file} ({option})" in capsys.readouterr().err


def test_a_data_frame_is_a_table(classify):
    frame = pd.DataFrame({"Alt": ["G", None], "Pos": [70, 158.0], "Ref": ["A", "T"]})
    frame["CHROM"] = "chr1"
    expected = classify([("chr1", 70, "A", "G"), ("chr1", 158, "T", "G")])
    assert [allele.verdict for allele in expected] == ["real", "error"]
    assert classify(frame) == classify(frame.set_index(["CHROM", "Pos"])) == expected
    assert classify(site=["chr1:70:a:g", "chr1:158"]) == expected
    with pytest.raises(DataError, match="the DataFrame, line 2"):
        classify(frame.assign(Ref="C"))


def test_an_asked_contig_may_hold_colons():
    sites = asked_sites(["HLA-A*01:01:1,200:A:AT,C", "HLA-A*01:01:7"]).read()
    assert [(site.contig, site.position, site.ref, site.alts) for site in sites] == [
        ("HLA-A*01:01", 1199, "A", ["AT", "C"]),
        ("HLA-A*01:01", 6, "", []),
    ]


@pytest.mark.parametrize("text", ["chr1:0", "chr1:70:A", "chr1:70-80", "chr1:70:A:X", ":70"])
def test_a_site_in_another_form_is_refused(text):
    with pytest.raises(UsageError, match="CHR:POS"):
        asked_sites([text])


@pytest.mark.parametrize("end", ["", END])
def test_bcf_holds_the_records_of_the_vcf(classify, tmp_path, end):
    records = f"chr1 70 . A G . . {'END=70' if end else '.'}\nchr1 158 . T G,<*> . . .\n"
    texts = []
    for path in (tmp_path / "out.vcf", tmp_path / "out.bcf"):
        classify(HEADER + end + COLUMNS + records.replace(" ", "\t"), output=path)
        texts.append(pysam.bcftools.view("-H", str(path)))
    assert texts[0] == texts[1] and texts[0].count("END=") == bool(end)


@pytest.mark.parametrize("format", ["vcf", "vcf.gz", "bcf", "bed", "bed6", "tsv", "table"])
def test_filtered_rows_can_be_dropped_in_every_format(classify, tmp_path, format):
    path, table = tmp_path / "out", "chrom,pos,ref,alt\nchr1,70,A,G\nchr1,158,T,G\nchr1,200,.,\n"
    classify(table, output=path, format=format, drop_filtered=True, errors=tmp_path / "errors")
    text = pysam.bcftools.view(str(path)) if format[1:3] == "cf" else path.read_text()
    rows = [row.replace(",", "\t").split() for row in text.splitlines() if row.startswith("chr1")]
    assert [row[2 if "bed" in format else 1] for row in rows] == ["70", "200"]
    assert (tmp_path / "errors").read_text().startswith("chr1:158\t")


@pytest.mark.parametrize("name", ["out.vcf.gz", "out.bcf"])
def test_an_index_is_written_or_nothing_is(classify, tmp_path, name):
    with pytest.raises(DataError, match="sort the input"):
        classify("chr1 158\nchr1 70\n", output=tmp_path / name, write_index=True)
    assert [path.name for path in tmp_path.iterdir()] == ["sites"]
    classify("chr1 70\nchr1 158\n", output=tmp_path / name, write_index=True)
    with pysam.VariantFile(tmp_path / name) as records:
        assert [record.pos for record in records.fetch("chr1", 100, 200)] == [158]


@pytest.mark.parametrize("name", ["-", "out.vcf"])
def test_what_cannot_have_an_index_is_refused(classify, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="--write-index"):
        classify("chr1 70\n", output=name, write_index=True)


@pytest.mark.parametrize("name", ["out.bam", "out.cram"])
def test_alignments_get_an_index_too(test_data, tmp_path, name):
    reads, reference = test_data / "reads.bam", test_data / "ref.fa"
    options = {"no_model": True, "bins": [10, 30], "write_index": True}
    miscall.qual_recalibrate(reads, reference, output=tmp_path / name, **options)
    with (
        pysam.AlignmentFile(tmp_path / name, reference_filename=str(reference)) as ours,
        pysam.AlignmentFile(reads) as given,
    ):
        assert ours.count("chr2", 500, 900) == given.count("chr2", 500, 900) > 0
    assert (
        miscall.syscall_classify(tmp_path / name, reference, site="chr1:70").alleles[0].alt == "G"
    )


def test_the_header_records_the_run_without_the_folders_of_outputs(
    test_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(test_data)
    given = ["-q", "-r", "ref.fa", "reads.bam", "--site", "chr1:70"]
    assert main([*given, "-o", f"{tmp_path}/a.vcf.gz", f"--summary={tmp_path}/a\nb"]) == 0
    text = gzip.decompress((tmp_path / "a.vcf.gz").read_bytes()).decode()
    command = f"syscall-classify {' '.join(given)} -o a.vcf.gz '--summary=a\\nb'"
    assert f"##miscallVersion={miscall.__version__}\n##miscallCommand={command}\n" in text


def test_a_variant_beside_a_misreading_is_no_pair_of_gaps(classify):
    """All reads have 402 A>G, and a reverse one misreads 401 too."""
    (allele,) = classify(site="chr1:401:GA:G")
    assert (allele.alt_reverse, allele.verdict) == (0, "undecided")
