import gzip
import json

import pytest

import miscall
from miscall.errors import DataError
from miscall_tools.motif_logo import main


@pytest.fixture
def logo(tmp_path, test_data, monkeypatch):
    """Run in this process, in an empty folder, and return the summary."""
    monkeypatch.chdir(tmp_path)

    def run(sites, *options, reference=test_data / "ref.fa"):
        arguments = [sites, "-r", reference, "-o", "logo", "--summary", "summary.json", *options]
        assert main(list(map(str, arguments))) == 0
        return json.loads((tmp_path / "summary.json").read_text())

    return run


def test_planted_sites_give_their_motif(logo, test_data, tmp_path):
    tables = ["--matrix", "matrix", "--kmers", "kmers", "--meme", "meme", "--multiqc", "mqc"]
    summary = logo(test_data / "true-errors.bed", *tables, "--report", "page", "--label", "<b>x")
    assert (summary["sites"], summary["top_kmer"], summary["top_kmer_share"]) == (80, "GGT", 1)
    assert summary["top_kmer_fold"] == pytest.approx(64, rel=0.15)
    matrix = (tmp_path / "matrix").read_text().splitlines()
    assert matrix[0] == "offset\tA\tC\tG\tT"
    assert matrix[4:7] == ["-2\t0\t0\t80\t0", "-1\t0\t0\t80\t0", "0\t0\t0\t0\t80"]
    assert (tmp_path / "kmers").read_text().splitlines()[1].startswith("GGT\t80\t")
    assert "w= 11 nsites= 80" in (tmp_path / "meme").read_text()
    assert json.loads((tmp_path / "mqc").read_text())["data"]["_b_x"]["top_kmer"] == "GGT"
    page = (tmp_path / "page").read_text()
    assert "80 (100%) are at the last base of GGT" in page
    assert (page.count("<img"), page.count("<b>")) == (3, 0)


def test_the_function_writes_its_files_whole_or_not_at_all(test_data, tmp_path):
    files = {"output": tmp_path / "logo.pdf", "kmers": tmp_path / "kmers.tsv"}
    with pytest.raises(DataError):
        miscall.motif_logo(test_data / "reads.bam", test_data / "ref.fa", **files)
    assert list(tmp_path.iterdir()) == []
    motif = miscall.motif_logo(test_data / "true-errors.bed", test_data / "ref.fa", **files)
    assert motif.outstanding.kmer == "GGT"
    assert [path.read_bytes()[:4] for path in files.values()] == [b"%PDF", b"kmer"]


def test_three_sites_are_no_motif(logo, test_data, tmp_path):
    rows = (test_data / "true-errors.bed").read_text().splitlines(keepends=True)
    (tmp_path / "sites").write_text("".join(rows[-3:]))
    summary = logo("sites")
    assert (summary["motif"], summary["top_kmer"]) == (None, "GGT")
    assert "too few" in summary["finding"]


def test_random_sites_have_no_motif(logo, tmp_path):
    (tmp_path / "sites").write_text("".join(f"chr1\t{at}\t{at + 1}\n" for at in range(0, 6000, 7)))
    summary = logo("sites", "--logo", "enrichment")
    assert (summary["kmers_enriched"], summary["sites_unstranded"]) == (0, 858)
    assert "no 3-mer" in summary["finding"]


@pytest.mark.parametrize(
    ("options", "name", "start"),
    [
        (["-o", "a.PNG"], "a.PNG", b"\x89PNG"),
        (["-o", "a.svg", "--format", "pdf"], "a.svg", b"%PDF"),
        ([], "logo", b"<?xml"),
    ],
)
def test_formats_are_the_same_on_every_run(logo, test_data, tmp_path, options, name, start):
    pictures = set()
    for _ in range(2):
        logo(test_data / "true-errors.bed", *options)
        pictures.add((tmp_path / name).read_bytes())
    assert [picture[: len(start)] for picture in pictures] == [start]


@pytest.mark.parametrize("bed", ["", "#chrom\tstart\tend\n"])
def test_no_sites_give_an_empty_logo(logo, tmp_path, bed):
    (tmp_path / "sites").write_text(bed)
    summary = logo("sites", "--by-base", "--matrix", "matrix", "--flank", "0")
    assert (summary["sites"], summary["top_kmer"]) == (0, None)
    assert (tmp_path / "matrix").read_text() == "offset\tA\tC\tG\tT\n0\t0\t0\t0\t0\n"
    assert (tmp_path / "logo").read_text().count("No sites") == 4


def test_a_spreadsheets_bed_gives_the_same_result(logo, test_data, tmp_path):
    clean = test_data / "true-errors.bed"
    saved = "\ufeffMy sites\n" + clean.read_text().lstrip("#").replace("\t", ";") + ";;;\n"
    (tmp_path / "sites").write_text(saved, newline="\r\n")
    assert logo("sites") == logo(clean)


def test_a_pipe_in_and_out(command, test_data):
    bed = gzip.compress((test_data / "true-errors.bed").read_bytes())
    result = command("motif-logo", "-r", test_data / "ref.fa", stdin=bed)
    assert b"n = 80" in result.stdout
    assert result.stderr.startswith("motif-logo: 80 sites")


def test_the_wrong_reference_leaves_no_output(command, test_data, tmp_path):
    swapped = (test_data / "ref.fa").read_bytes().translate(bytes.maketrans(b"12", b"21"))
    bed = test_data / "true-errors.bed"
    result = command("motif-logo", "-r", "-", bed, "-o", tmp_path / "a.png", stdin=swapped, code=1)
    assert "use the reference that the reads were aligned to" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_window_past_the_limit_is_refused(command):
    assert "0 to 100" in command("motif-logo", "--flank", "101", code=2).stderr


@pytest.mark.parametrize(
    ("bam", "is_ggt"), [("mito-ga2/reads.bam", True), ("sars2-nextseq/sample1.bam", False)]
)
def test_the_motif_of_real_instruments(logo, command, shared, bam, is_ggt):
    bam = shared / "aligned" / bam
    reference = bam.with_name("ref.fa")
    command("errorpair-scan", "-r", reference, bam, "-o", "sites", "--contexts", "contexts")
    for background in [], ["--contexts", "contexts"]:
        summary = logo("sites", *background, reference=reference)
        assert summary["sites"] > 20
        assert (summary["top_kmer"] == "GGT") == is_ggt
