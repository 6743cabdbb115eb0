import gzip
import json
import re
import shutil

import numpy as np
import pysam
import pytest

from miscall_tools.qual_recalibrate import main
from tests.recalibrate.twins import at_gaps

TOOL = "qual-recalibrate"


def run(*arguments):
    return main(["-q", *map(str, arguments)])


def records(path, reference=None):
    with pysam.AlignmentFile(
        str(path), check_sq=False, reference_filename=reference and str(reference)
    ) as file:
        return list(file.fetch(until_eof=True))


def qualities(path, reference=None):
    return [read.query_qualities for read in records(path, reference)]


@pytest.fixture(scope="module")
def done(test_data, tmp_path_factory, command):
    """A folder with every output of one run."""
    folder = tmp_path_factory.mktemp("recalibrated")
    outputs = "-o out.bam --save-model model --summary summary --report report --multiqc multiqc"
    inputs = "-r", test_data / "ref.fa", test_data / "reads.bam"
    command(TOOL, *inputs, *outputs.split(), "--label", "<b>&", cwd=folder)
    return folder


def test_side_outputs_give_the_planted_overstatement(done):
    summary = json.loads((done / "summary").read_text())
    # 2 everywhere, 0 to 4 along the read, and 4 for one call in 16.
    too_high = re.match(r"Stated qualities were (\S+) Phred too high", summary["finding"])
    assert float(too_high[1]) == pytest.approx(4.25, abs=0.4)
    assert summary["model"]["deviation_after"] < 0.9
    assert summary["applied"]["records"] == len(records(done / "out.bam"))
    page = (done / "report").read_text()
    assert (page.count("<img"), "<b>&" in page, summary["finding"] in page) == (4, False, True)
    (row,) = json.loads((done / "multiqc").read_text())["data"].values()
    assert row["deviation_before"] == summary["model"]["deviation_before"]


@pytest.fixture(scope="module")
def by_model(done, test_data):
    """The same reads after the saved model, which holds no sites."""
    assert run("--model", done / "model", test_data / "reads.bam", "-o", done / "saved.bam") == 0
    return done / "saved.bam"


def test_a_pipe_and_threads_give_the_same_reads(done, test_data, command, tmp_path):
    options = "-r", test_data / "ref.fa", "-t", 2, "--compression-level", 0
    result = command(TOOL, *options, stdin=(test_data / "reads.bam").read_bytes())
    (tmp_path / "out").write_bytes(result.stdout)
    assert records(tmp_path / "out") == records(done / "out.bam")
    assert len(result.stdout) > len(gzip.decompress(result.stdout))


def test_a_saved_model_differs_only_at_sites_and_says_so(done, by_model, test_data, command):
    pairs = zip(qualities(by_model), qualities(done / "out.bam"), strict=True)
    assert 0 < np.mean([np.not_equal(*pair).mean() for pair in pairs]) < 0.01
    result = command(TOOL, "--model", done / "model", test_data / "sample2.bam")
    assert "holds no error sites" in result.stderr


def test_a_recalibrated_fastq_is_refused_unless_forced(done, test_data, command, tmp_path):
    model, once = ("--model", done / "model"), tmp_path / "once.fq"
    assert run(*model, test_data / "reads.fastq", "-o", once) == 0
    result = command(TOOL, *model, once, code=1)
    assert ("recalibrated already" in result.stderr, result.stdout) == (True, b"")
    assert run(*model, once, "--force", "-o", tmp_path / "twice.fq") == 0


def test_restoring_through_cram_and_sam(done, by_model, test_data, tmp_path):
    reference, cram, sam = test_data / "ref.fa", tmp_path / "out.dat", tmp_path / "back.sam"
    inputs = "-r", reference, test_data / "reads.cram"
    assert run("--model", done / "model", *inputs, "-O", "cram", "-o", cram) == 0
    assert cram.read_bytes().startswith(b"CRAM")
    assert qualities(cram, reference) == qualities(by_model)
    assert run("--restore", "-r", reference, cram, "-o", sam) == 0
    assert qualities(sam) == qualities(test_data / "reads.bam")
    assert "OQ:Z" not in sam.read_text()


def test_fastq_and_unaligned_bam_get_the_qualities_of_the_alignments(
    done, by_model, test_data, tmp_path
):
    by_name, ones, twos = (str(tmp_path / name) for name in ("names.bam", "1.fq.gz", "2.fq"))
    pysam.sort("-n", "-u", "-o", by_name, str(test_data / "reads.bam"))
    pysam.fastq("-1", ones, "-2", twos, by_name)
    pysam.reset("-o", str(tmp_path / "unaligned.bam"), by_name, catch_stdout=False)
    model, new = ("--model", done / "model"), (tmp_path / "new1.fq.gz", tmp_path / "new2.dat")
    assert run(*model, ones, twos, "-o", new[0], "--output2", new[1]) == 0
    assert run(*model, tmp_path / "unaligned.bam", "-o", tmp_path / "new.bam") == 0

    def by_read(path):
        return {(r.query_name, r.is_read2): r.get_forward_qualities() for r in records(path)}

    from_fastq = {
        (read.name, bool(mate)): read.get_quality_array()
        for mate, path in enumerate(new)
        for read in pysam.FastxFile(str(path))
    }
    assert from_fastq == by_read(tmp_path / "new.bam")
    for read in records(by_model):  # only an alignment shows where the indels are
        new_ones = from_fastq[read.query_name, read.is_read2][:: -1 if read.is_reverse else 1]
        for offset in at_gaps(read):
            new_ones[offset] = max(new_ones[offset], ord(read.get_tag("OQ")[offset]) - 33)
        assert read.query_qualities == new_ones
    assert gzip.decompress(new[0].read_bytes())[:1] == new[1].read_bytes()[:1] == b"@"


def test_an_unsorted_control_teaches_a_model_on_standard_output(test_data, command, tmp_path):
    pysam.sort("-n", "-u", "-o", str(tmp_path / "names.bam"), str(test_data / "sample2.bam"))
    options = "--control", "--learn-only", "--save-model", "-"
    result = command(TOOL, "-r", test_data / "ref.fa", *options, tmp_path / "names.bam")
    calls = json.loads(result.stdout)["training"]["calls"]
    assert calls["trusted"] + calls["unusable"] == sum(calls.values()) > 0


@pytest.mark.parametrize("bins", ["3", "2,23,37"])
def test_bins(done, test_data, tmp_path, bins):
    output = tmp_path / "out.bam"
    assert (
        run("--model", done / "model", test_data / "reads.bam", "--bins", bins, "-o", output) == 0
    )
    levels = set().union(*qualities(output))
    assert len(levels) == 3
    assert bins == "3" or levels == {2, 23, 37}


@pytest.mark.parametrize("panel", [False, True])
def test_errorpair_scan_sites_lower_only_the_erring_strand(test_data, command, tmp_path, panel):
    scan = "errorpair-scan", "-r", test_data / "ref.fa"
    if panel:
        for name in ("reads", "sample2"):
            command(*scan, test_data / f"{name}.bam", "--save-counts", tmp_path / name)
    inputs = ["--panel", tmp_path / "reads", tmp_path / "sample2"] if panel else []
    bed = command(*scan, *(inputs or [test_data / "reads.bam"])).stdout.decode()
    (tmp_path / "sites").write_text(bed)
    rows = [line.split("\t") for line in bed.splitlines() if not line.startswith("#")]
    listed = {(row[0], int(row[1]), row[5] == "-") for row in rows}
    options = "--no-model", "--sites", tmp_path / "sites", "-o", tmp_path / "out"
    assert run(test_data / "sample2.bam", *options) == 0
    lowered = {}
    for read in records(tmp_path / "out"):
        old, new = read.get_tag("OQ").encode(), read.query_qualities
        for offset, position in read.get_aligned_pairs(matches_only=True):
            if new[offset] != old[offset] - 33:
                lowered[read.reference_name, position, read.is_reverse] = new[offset]
    assert lowered.keys() == listed
    assert len(listed) > 40
    assert max(lowered.values()) <= 10  # the planted rates are 20% or more


def test_names_stay_text_in_the_header(test_data, tmp_path):
    name = tmp_path / "a\tDS:old qualities discarded\n@CO\tx.bam"
    shutil.copy(test_data / "sample2.bam", name)
    assert run("--no-model", name, "-o", tmp_path / "out") == 0
    header = pysam.AlignmentFile(str(tmp_path / "out")).header.to_dict()
    assert "CO" not in header
    assert r"a\tDS:old qualities discarded\n@CO\tx.bam" in header["PG"][-1]["CL"]
    assert run("--restore", tmp_path / "out", "-o", tmp_path / "back") == 0


def test_empty_input_gives_empty_output_and_a_model_that_changes_nothing(test_data, tmp_path):
    empty, model, output = tmp_path / "empty", tmp_path / "model", tmp_path / "out"
    empty.write_text("@SQ\tSN:chr1\tLN:6000\n")
    options = "--save-model", model, "--bins", 4, "--report", tmp_path / "report"
    assert run("-r", test_data / "ref.fa", empty, *options, "-o", output) == 0
    assert records(output) == []
    assert run("--model", model, test_data / "reads.fastq", "-o", output) == 0
    assert output.read_bytes() == (test_data / "reads.fastq").read_bytes()
    empty.write_text("")
    assert run("--model", model, empty, "-o", output) == 0
    assert output.read_bytes() == b""


@pytest.fixture(scope="module")
def faults(done, test_data):
    bam = (test_data / "sample2.bam").read_bytes()
    fastq, fasta = ((test_data / name).read_bytes() for name in ("reads.fastq", "ref.fa"))
    files = {
        "good.bam": bam,
        "good.fq": fastq,
        "ref.fa": fasta,
        "cut.fq": fastq[:-20],
        "cut.fq.gz": gzip.compress(fastq)[:-2000],
        "unaligned.sam": b"r\t4\t*\t0\t0\t*\t*\t0\t0\tAC\t#I\n",
        "other.bed": b"#chrom\tstart\tend\tname\tscore\tstrand\trate\n1\t4\t5\tGGT>G\t0\t+\t0.2\n",
    }
    for name, content in files.items():
        (done / name).write_bytes(content)
    return done


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--model model cut.fq", 1, "cut.fq, record 1,000: "),
        ("--model model cut.fq.gz", 1, "cut.fq.gz is truncated"),
        ("-r ref.fa unaligned.sam", 1, "no aligned read to learn from"),
        ("-r ref.fa good.bam --control-contig phiX", 1, "no contig named 'phiX'"),
        ("--model summary good.bam", 1, "not a miscall recalibration model"),
        ("--no-model unaligned.sam --quality-scale phred64", 1, "too low for this --quality-scale"),
        ("--no-model good.bam --sites other.bed", 1, "contigs such as '1'"),
        ("good.bam", 2, "give -r"),
        ("-r ref.fa good.fq", 2, "FASTQ needs --model"),
        ("--model model good.fq -O bam", 2, "not as bam"),
        ("--model model good.fq --read-group x", 2, "it has 'sample1.1'"),
        ("--model model good.fq --sites other.bed", 2, "--sites needs aligned reads"),
        ("--model model good.bam --control", 2, "--control is only for learning"),
        ("--model model good.fq good.fq", 2, "--output2"),
        ("good.fq good.fq --output2 - --control", 2, "--control needs aligned reads"),
        ("--model model good.fq --library-error-rate 0", 2, "only for learning"),
        ("--model model good.bam --force", 2, "only for FASTQ"),
        ("--no-model good.fq --bins 4", 2, "list them"),
    ],
)
def test_one_message_and_no_output(faults, command, tmp_path, arguments, code, message):
    result = command(TOOL, *arguments.split(), "-o", tmp_path / "out", code=code, cwd=faults)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_fastq_conformance(shared, done, tmp_path, capsys):
    folder, output = shared / "conformance" / "fastq", tmp_path / "out"
    scales = {"sanger": "phred33", "illumina": "phred64", "solexa": "solexa"}
    files = sorted(folder.glob("*.fastq*"))
    assert len(files) == 62
    for path in files:
        code = run("--model", done / "model", path, "-o", output)
        if path.name.startswith("error_"):
            assert code == 1
            assert re.search(r", record \d: ", capsys.readouterr().err), path
            continue
        assert code == 0
        before, after = (
            [(read.name, read.comment, read.sequence) for read in pysam.FastxFile(str(file))]
            for file in (path, output)
        )
        assert before == after
        if match := re.fullmatch(r"(.+)_original_(\w+)", path.stem):
            assert run("--no-model", path, "--quality-scale", scales[match[2]], "-o", output) == 0
            assert output.read_bytes() == (folder / f"{match[1]}_as_sanger.fastq").read_bytes()


@pytest.mark.slow
def test_sam_conformance(shared, done, tmp_path):
    files, output = sorted((shared / "conformance" / "sam").glob("*.sam")), tmp_path / "out.sam"
    assert len(files) == 82
    for path in files:
        assert run("--model", done / "model", path, "-o", output) == 0
        plain = tmp_path / "plain.sam"
        pysam.view("-h", "--no-PG", "-o", str(plain), str(path), catch_stdout=False)
        lines = output.read_bytes().split(b"\n")
        ours = [line for line in lines if b"\tPN:qual-recalibrate\t" not in line]
        assert len(ours) == len(lines) - 1
        for line, expected in zip(ours, plain.read_bytes().split(b"\n"), strict=True):
            fields = line.split(b"\t")
            if line != expected:
                mark, tag = fields.pop(), fields.pop()
                assert mark[2:] in [b":Z:miscall:" + tag[:2] + sign for sign in (b"+", b"-")]
                assert tag[:5] in (b"OQ:Z:", b"yq:Z:")
                assert len(fields[10]) == len(tag[5:])
                fields[10] = tag[5:]
            assert b"\t".join(fields) == expected, path
