"""What users stored with a release still opens, and gives what it gave."""

import gzip
import json
from pathlib import Path

import pysam
import pytest

V1, V2 = (Path(__file__).parent / name for name in ("v1", "v2"))


@pytest.fixture(params=[V1, V2], ids=lambda folder: folder.name)
def release(request):
    return request.param


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def assert_old_columns_equal(new_text, old_file):
    """Later releases may add columns on the right."""
    old = rows(old_file.read_text())
    assert len(old) > 1
    assert [row[: len(old[0])] for row in rows(new_text)] == old


def records(path):
    with pysam.AlignmentFile(str(path)) as bam:
        return [read.to_string().split("\t") for read in bam]


def verdicts(path):
    """For each position: whether it is marked as an error, and its posterior."""
    with pysam.VariantFile(str(path)) as vcf:
        return {v.pos: ("SystematicError" in v.filter, v.info["SYSCALL"][0]) for v in vcf}


@pytest.fixture
def classify(command, tmp_path):
    def run(*options, sites=V1 / "calls.vcf"):
        output = tmp_path / "judged.vcf"
        inputs = ["-r", V1 / "ref.fa", "--sites", sites, V1 / "reads.bam"]
        command("syscall-classify", *inputs, *options, "-o", output)
        return verdicts(output)

    return run


@pytest.mark.parametrize("counts", ["counts.npz", "shard-*.npz"])
def test_counts_give_the_same_sites_and_tables(command, tmp_path, release, counts):
    tables = [path.name.split(".")[1] for path in release.glob("counts.*.tsv")]
    outputs = [part for name in (*tables, "summary") for part in (f"--{name}", name)]
    scan = command("errorpair-scan", *sorted(release.glob(counts)), *outputs, cwd=tmp_path)
    assert_old_columns_equal(scan.stdout.decode(), release / "sites.bed")
    for name in tables:
        assert_old_columns_equal((tmp_path / name).read_text(), release / f"counts.{name}.tsv")
    old = json.loads((release / "counts.summary.json").read_text())
    new = json.loads((tmp_path / "summary").read_text())
    for key in ("pairs", "error_pairs", "snp_pairs", "error_rate", "sites_tested"):
        assert new[key] == pytest.approx(old[key]), key


def test_counts_with_qualities_give_the_same_sites(command):
    scan = command("errorpair-scan", "--null", "quality", V1 / "counts-quality.npz")
    assert_old_columns_equal(scan.stdout.decode(), V1 / "counts-quality.bed")


@pytest.mark.slow
def test_counts_make_a_panel_and_a_report(command, tmp_path, release):
    panel = command(
        "errorpair-scan", "--panel", release / "counts.npz", min(release.glob("shard-*"))
    )
    listed = {tuple(row[:3]) for row in rows(panel.stdout.decode())}
    assert listed >= {tuple(row[:3]) for row in rows((release / "sites.bed").read_text())}
    command("errorpair-scan", release / "counts.npz", "--report", tmp_path / "report.html")
    assert "GGT" in (tmp_path / "report.html").read_text()


def test_a_paper_model_gives_the_same_posteriors(classify, release):
    old = verdicts(release / "paper-model.vcf")
    new = classify("--model", release / "classifier-paper.json")
    assert len(old) == 24
    assert new == {at: (error, pytest.approx(p, rel=1e-3)) for at, (error, p) in old.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "stored"),
    [
        ("--model", "v1/classifier-default.json"),
        ("--model", "v2/classifier-bundled.json"),
        ("--model", "v2/classifier-trained.json"),
        ("--panel", "v1/panel.bed"),
        ("--panel", "v2/panel.bed"),
        ("--sites", "v2/marked.vcf"),
    ],
)
def test_models_panels_and_marked_calls_tell_variants_from_errors(classify, option, stored):
    with pysam.VariantFile(str(V1 / "true-variants.vcf")) as vcf:
        true = {variant.pos for variant in vcf}
    path = V1.parent / stored
    judged = classify(sites=path) if option == "--sites" else classify(option, path)
    assert len(judged) == 24
    marked = {position for position, (error, _) in judged.items() if error}
    assert not marked & true
    assert len(marked) >= 0.75 * len(judged.keys() - true) > 0


def test_a_recalibration_model_gives_the_same_qualities_to_a_bam(command, tmp_path, release):
    new = tmp_path / "new.bam"
    command(
        "qual-recalibrate", "--model", release / "recalibration.json", V1 / "few.bam", "-o", new
    )
    assert [r[:11] for r in records(new)] == [r[:11] for r in records(release / "recalibrated.bam")]


def test_a_recalibration_model_gives_the_same_qualities_to_a_fastq(command, release):
    new = command(
        "qual-recalibrate", "--model", release / "recalibration.json", V1 / "reads.fastq.gz"
    )
    assert new.stdout == gzip.decompress((release / "recalibrated.fastq.gz").read_bytes())


@pytest.mark.parametrize(
    ("stored", "original"),
    [("recalibrated.bam", "few.bam"), ("recalibrated-with-yq.bam", "few-with-oq.bam")],
)
def test_a_recalibrated_bam_restores(command, tmp_path, release, stored, original):
    command("qual-recalibrate", "--restore", release / stored, "-o", tmp_path / "restored.bam")
    assert records(tmp_path / "restored.bam") == records(V1 / original) != records(release / stored)


def test_a_bam_whose_old_qualities_were_discarded_is_not_recalibrated_twice(command, tmp_path):
    inputs = ["--model", V2 / "recalibration.json", V2 / "discarded.bam"]
    refused = command("qual-recalibrate", *inputs, "-o", tmp_path / "new.bam", code=1)
    assert "--discard-old-qualities" in refused.stderr


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["sites.bed", "panel.bed"])
def test_sites_and_panels_lower_qualities_at_their_sites_only(command, tmp_path, release, stored):
    new = tmp_path / "new.bam"
    command(
        "qual-recalibrate", "--no-model", "--sites", release / stored, V1 / "few.bam", "-o", new
    )
    with pysam.AlignmentFile(str(V1 / "few.bam")) as before, pysam.AlignmentFile(str(new)) as after:
        lowered = {
            position
            for old, read in zip(before, after, strict=True)
            for at, position in read.get_aligned_pairs(matches_only=True)
            if read.query_qualities[at] < old.query_qualities[at]
        }
        last = max(lowered)
    listed = {int(row[1]) for row in rows((release / stored).read_text()) if row[0] == "chr1"}
    assert lowered == {position for position in listed if position <= last}


@pytest.mark.slow
def test_a_site_bed_gives_its_motif(command, release):
    logo = command(
        "motif-logo", "-r", V1 / "ref.fa", release / "sites.bed", "--kmers", "/dev/stderr"
    )
    assert logo.stderr.splitlines()[1].startswith("GGT\t")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "intensities", "clusters"),
    [
        ("auto", "intensities.bin", 400),
        ("svm", "intensities.bin", 400),
        ("mixture", "intensities.bin", 400),
        ("auto-raw", "raw-intensities.txt.gz", 200),
    ],
)
def test_base_calling_models_read_stored_intensities(command, model, intensities, clusters):
    fastq = command("svm-basecall", "--model", V1 / f"basecall-{model}.json", V1 / intensities)
    called = "".join(fastq.stdout.decode().splitlines()[1::4])
    true = "".join((V1 / "intensities.truth.txt").read_text().split()[:clusters])
    assert sum(a != b for a, b in zip(called, true, strict=True)) < 0.05 * len(true)
