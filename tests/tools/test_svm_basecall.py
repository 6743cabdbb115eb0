import gzip
import json

import numpy as np
import pysam
import pytest

from benchmarks.basecall_scores import Score, best_mismatches, parse_fastq, read_truth
from miscall_tools import intensity_correct
from miscall_tools.svm_basecall import main


@pytest.fixture
def data(test_data):
    return test_data / "intensities"


@pytest.fixture
def basecall(tmp_path, monkeypatch):
    """Run in `tmp_path`; gives the output's bytes and the summary."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert main(["-q", "-o", "out", "--summary", "summary", *map(str, arguments)]) == 0
        return (tmp_path / "out").read_bytes(), json.loads((tmp_path / "summary").read_text())

    return run


def records(fastq):
    lines = fastq.decode().splitlines()
    return list(zip(lines[::4], lines[1::4], lines[3::4], strict=True))


def test_the_pipe_gives_a_read_for_each_cluster_in_order(command, data):
    tile = data / "s_1_0001_int.txt"
    corrected = command("intensity-correct", tile).stdout
    fastq = command("svm-basecall", "-r", data / "genome.fa", stdin=corrected).stdout
    truth = read_truth(data / "truth.txt")
    channels = np.loadtxt(corrected.splitlines())[:, 4:].reshape(len(truth), -1, 4)
    brightest = np.frombuffer(b"ACGT", np.uint8)[channels.argmax(axis=2)]
    assert Score.of(fastq, truth).wrong < 100 * (brightest != truth).mean() < 3
    names = [header.split()[0] for header, _, _ in records(fastq)]
    places = [line.split()[:4] for line in tile.read_text().splitlines()]
    assert [name.split(":")[1:] for name in names] == places


def test_clusters_at_one_position_get_different_names(basecall, data, tmp_path):
    lines = (data / "s_1_0001_int.txt").read_text().splitlines(keepends=True)
    (tmp_path / "tile").write_text("".join([*lines[:50], lines[0], lines[0]]))
    assert len({name for name, _, _ in records(basecall("tile")[0])}) == 52


def test_mates_indexes_and_pass_flags_in_fastq_and_bam(basecall, data, tmp_path):
    run = data / "run.tar"
    interleaved, _ = basecall(run, "--save-model", "model")
    options = ("--output2", "r2", "--index-output", "i1", "--format", "fastq.gz", "-t", 2)
    basecall(run, "--model", "model", *options)
    first, index, second = (
        records(gzip.decompress((tmp_path / name).read_bytes())) for name in ("out", "i1", "r2")
    )
    assert (records(interleaved)[::2], records(interleaved)[1::2]) == (first, second)
    called = [
        list((a[1] + b[1] + c[1]).encode()) for a, b, c in zip(first, index, second, strict=True)
    ]
    assert (np.array(called) != read_truth(data / "run-truth.txt")).mean() < 0.015
    assert second[9][0].endswith(f" 2:Y:0:{index[9][1]}")
    basecall(run, "--model", "model", "--format", "bam")
    with pysam.AlignmentFile("out", check_sq=False) as bam:
        for read, (header, bases, qualities) in zip(bam, records(interleaved), strict=True):
            comment = f"{1 + read.is_read2}:{'NY'[read.is_qcfail]}:0:{read.get_tag('BC')}"
            assert f"@{read.query_name} {comment}" == header
            assert (read.query_sequence, read.qual, read.is_unmapped) == (bases, qualities, True)


def test_placed_reads_are_a_sound_bam_that_can_label_a_run(basecall, data):
    run, genome = data / "run.tar", data / "genome.fa"
    _, summary = basecall(run, "-r", genome, "--placed-bam", "placed.bam", "--label", "a\tb")
    pysam.index("placed.bam")
    sequence = "".join(genome.read_text().split()[1:])
    with pysam.AlignmentFile("placed.bam") as bam:
        every = list(bam.fetch("control"))
        reads = [read for read in every if read.is_mapped]
        assert bam.header["RG"][0]["SM"] == "a_b"
    assert len(reads) == summary["placed_bam_reads"] > 1100
    assert len(reads) < len(every) == 2 * len({read.query_name for read in every})
    for read in reads:
        expected = sequence[read.reference_start : read.reference_end]
        assert sum(map(str.__ne__, read.query_sequence, expected)) == read.get_tag("NM") <= 5
    lengths = [
        read.template_length * (-1) ** read.is_reverse for read in reads if read.is_proper_pair
    ]
    assert lengths.count(200) > 1100
    fastq, summary = basecall(run, "-r", genome, "--calls", "placed.bam", "--method", "svm")
    mates = np.delete(read_truth(data / "run-truth.txt"), range(26, 32), axis=1)
    assert Score.of(fastq, mates).wrong < 2
    assert summary["held_out"]["mapped_fraction"] > 0.9


def test_the_vendors_calls_can_train(basecall, data):
    _, summary = basecall(data / "run.tar", "--calls", data / "run.tar", "--method", "svm")
    assert summary["agreement_with_calls"] > 0.98
    assert not summary["qualities_calibrated"]


def test_rolexas_tags_and_report(basecall, data, tmp_path):
    common = (data / "s_1_0001_int.txt", "--method", "mixture")
    plain, summary = basecall(*common, "-r", data / "genome.fa", "--report", "page")
    assert set(parse_fastq(plain)[0].tobytes()) == set(b"ACGT")
    held_out = summary["held_out"]
    ranks = [row["matching"] for row in held_out["by_entropy_rank"]]
    assert ranks[0] > 2 * ranks[-1]
    assert list(held_out["by_cutoff"]) == ["2", "4", "6", "8", "log", "exp"]
    assert (tmp_path / "page").read_text().count("<img") == 5
    shaping = ("--iupac", "--trim", "2", "--rank")
    tags = records(basecall(*common, *shaping)[0])
    entropies = [float(header.rpartition("=")[2]) for header, _, _ in tags]
    assert entropies == sorted(entropies)
    assert 10 <= min(len(bases) for _, bases, _ in tags) < 20
    assert set("RYMK") < set("".join(bases for _, bases, _ in tags))
    basecall(*common, *shaping, "--format", "bam")
    with pysam.AlignmentFile("out", check_sq=False) as bam:
        assert [(read.query_sequence, read.qual) for read in bam] == [tag[1:] for tag in tags]


def test_a_run_without_an_index_gets_an_empty_file_of_index_reads(data, tmp_path, capsys):
    out, index = tmp_path / "out", tmp_path / "index"
    assert main([str(data / "s_1_0001_int.txt"), "-o", str(out), "--index-output", str(index)]) == 0
    assert index.read_bytes() == b""
    assert "index reads is empty" in capsys.readouterr().err


def test_both_tools_name_the_faults_and_say_what_to_do(command, tmp_path):
    faults = ("--bubble", "7", "--dead-channel", "12:G", "--gain-jump", "16-20:C:1.5")
    shape = ("--clusters", "1500", "--read-structure", "20T")
    command("python", "-m", "miscall.simulate", "intensities", tmp_path, *shape, *faults)
    for tool in ("intensity-correct", "svm-basecall"):
        message = command(tool, tmp_path, "--summary", tmp_path / "s").stderr
        assert "In cycle 12 of lane 1, tile 1, channel G was dead." in message
        assert "In cycles 16 to 20 of lane 1, tile 1, the gain of channel C jumped to 1" in message
        assert "went dark, as under a bubble (x " in message
        assert "The run is fair" in message
        assert "Next, " in message
        summary = json.loads((tmp_path / "s").read_text())
        assert summary["verdict"] == "fair"
        bubble = summary["faults"][0]
        assert (bubble["first_cycle"], bubble["share"]) == (7, pytest.approx(0.1, abs=0.01))
        # The simulator puts a disc of radius 357 around (600, 1400).
        assert [*bubble["x"], *bubble["y"]] == pytest.approx([243, 957, 1043, 1757], abs=70)


def test_empty_input_gives_valid_empty_bams(basecall, data, tmp_path):
    (tmp_path / "empty").touch()
    basecall("empty", "--format", "bam", "-r", data / "genome.fa", "--placed-bam", "placed")
    for name in ("out", "placed"):
        assert list(pysam.AlignmentFile(name, check_sq=False).fetch(until_eof=True)) == []


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--iupac"], 2, "needs --method mixture"),
        (["--placed-bam", "x"], 2, "needs --reference"),
        (["--output2", "x"], 2, "needs two mates"),
        (["--read-structure", "20T20T"], 1, "gives 40 cycles"),
        (["--model", "newer"], 1, "newer miscall"),
        (["--calls", "elsewhere"], 1, "no read in --calls matches"),
    ],
)
def test_refusals(data, tmp_path, monkeypatch, capsys, options, code, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "newer").write_text('{"format": "miscall base-calling model", "format_version": 2}')
    (tmp_path / "elsewhere").write_text("5\t5\t1\t1\tACGT\n")
    assert main([str(data / "s_1_0001_int.txt"), "-o", "out", *options]) == code
    assert message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"newer", "elsewhere"}


@pytest.fixture(params=["raw", "corrected"])
def real(request, shared, basecall):
    def run(name, *options, reference=()):
        source = shared / "intensities" / name
        if request.param == "corrected":
            assert intensity_correct.main(["-q", str(source), "-o", "tile", *options]) == 0
            source = "tile"
        return basecall(source, *options, *reference)[0]

    return run


def test_real_tiles_without_a_reference(real, shared):
    phix = shared / "intensities/ref/phix174.fa"
    reads, qualities = parse_fastq(real("ayb2-int/test100_int.txt"))
    wrong, good = best_mismatches(reads, phix), qualities >= 20
    assert good.mean() >= 0.25
    assert wrong[good].sum() <= 2 * (10 ** (qualities[good] / -10)).sum()
    found = wrong.sum(axis=1)
    assert (found == 0).sum() >= 34
    assert (found <= 5).sum() >= 59
    reads, _ = parse_fastq(real("iolib-ga", "--read-structure", "37T37T"))
    assert (~best_mismatches(reads, phix).any(axis=1)).sum() >= 33
    bustard = (shared / "intensities/shortread-ga1/s_1_0001_seq.txt").read_bytes().split()[4::5]
    assert (
        parse_fastq(real("shortread-ga1"))[0] == np.array(list(map(list, bustard)))
    ).mean() >= 0.97


@pytest.mark.slow
def test_the_full_size_tile_beats_ayb2(real, shared):
    top = shared / "intensities"
    fastq = real("simulated/s_1_0001_int.txt.gz", reference=("-r", top / "ref/phix174.fa"))
    score = Score.of(fastq, read_truth(top / "simulated/truth.txt.gz"))
    assert score.perfect >= 74
    assert score.wrong <= 1.44
    assert score.quality_rmse <= 0.9
