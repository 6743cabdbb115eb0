"""Bad input and faults, for all six installed commands: one message, and nothing left behind."""

import gzip
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pysam
import pytest

from miscall import __version__
from tests.sam_files import random_bases, write_fasta

pytestmark = pytest.mark.slow  # each case starts a command

DATA = Path(__file__).resolve().parents[2] / "test-data"
REFERENCE, BAM = DATA / "ref.fa", DATA / "sample2.bam"
TILE = DATA / "intensities" / "s_1_0001_int.txt"


class Tool(NamedTuple):
    name: str
    options: tuple
    input: Path


READ_TOOLS = [
    Tool(name, ("-r", REFERENCE), BAM)
    for name in ("errorpair-scan", "syscall-classify", "qual-recalibrate")
]
LOGO = Tool("motif-logo", ("-r", REFERENCE), DATA / "true-errors.bed")
TOOLS = [*READ_TOOLS, LOGO, Tool("intensity-correct", (), TILE), Tool("svm-basecall", (), TILE)]
MODEL_TOOLS = [READ_TOOLS[1], READ_TOOLS[2], TOOLS[-1]]


def each(tools):
    return pytest.mark.parametrize("tool", tools, ids=lambda tool: tool.name)


@pytest.fixture
def folders(tmp_path):
    """An output and a temporary folder. Both must end as they began, with the old result whole."""
    out, temporary = tmp_path / "out", tmp_path / "tmp"
    out.mkdir()
    temporary.mkdir()
    (out / "result").write_text("old")
    yield {"cwd": out, "env": {**os.environ, "TMPDIR": str(temporary)}}
    assert {path.name: path.read_bytes() for path in out.iterdir()} == {"result": b"old"}
    assert not list(temporary.iterdir())


@pytest.fixture
def refusal(command, folders):
    """Run a tool that must fail, and give its one line of message."""

    def run(tool, *arguments, code=1, **options):
        outputs = ("-o", "result", "--summary", "summary.json")
        full = (tool.name, *tool.options, *outputs, *arguments)
        return command(*full, code=code, **folders, **options).stderr

    return run


@each(TOOLS)
def test_help_and_version(command, tool):
    assert "examples:\n  " in command(tool.name, "--help").stdout.decode()
    assert command(tool.name, "--version").stdout.decode() == f"{tool.name} {__version__}\n"


@each(TOOLS)
def test_missing_file_and_wrong_kind_of_file(refusal, tool):
    assert "absent: No such file" in refusal(tool, "absent")
    assert "calls.vcf" in refusal(tool, DATA / "calls.vcf")


@each(TOOLS)
def test_output_that_names_an_input(refusal, tool):
    assert "also an input" in refusal(tool, "./result", code=2)


@each(TOOLS)
def test_truncated_gzip(refusal, tool, tmp_path):
    content = tool.input.read_bytes()
    packed = content if tool.input is BAM else gzip.compress(content, 1)
    (tmp_path / "cut").write_bytes(packed[: len(packed) // 2])
    assert "truncated" in refusal(tool, tmp_path / "cut")
    assert "truncated" in refusal(tool, stdin=packed[: len(packed) // 2])


@each(TOOLS)
def test_missing_end_marker(refusal, tool, tmp_path):
    packed = tmp_path / "packed"
    if tool.input is BAM:
        shutil.copy(BAM, packed)
    else:
        pysam.tabix_compress(str(tool.input), str(packed))
    packed.write_bytes(packed.read_bytes()[:-28])
    assert "truncated" in refusal(tool, packed)
    assert "truncated" in refusal(tool, stdin=packed.read_bytes())


@each(READ_TOOLS)
def test_truncated_cram_from_a_pipe(refusal, tool):
    cram = (DATA / "reads.cram").read_bytes()
    closing_container = cram.index(cram[-38:])
    assert "truncated" in refusal(tool, stdin=cram[:closing_container])


@each(READ_TOOLS)
def test_false_sort_order(refusal, tool):
    lines = pysam.view("-h", str(BAM)).splitlines(keepends=True)
    lines.append(lines.pop(500))
    assert "out of order" in refusal(tool, stdin="".join(lines).encode())


@each([*READ_TOOLS, LOGO])
@pytest.mark.parametrize(
    ("names", "length"), [(("1", "2"), 6000), (("chr1", "chr2"), 3000), (("chr1", "chr2"), 6000)]
)
def test_wrong_reference(refusal, tool, tmp_path, names, length):
    other = write_fasta(tmp_path / "other.fa", dict.fromkeys(names, random_bases(length)))
    assert "other.fa" in refusal(tool, "-r", other, tool.input)


@pytest.mark.parametrize(
    ("tool", "options"),
    [(READ_TOOLS[0], ("--region", "chr2")), (READ_TOOLS[1], ("--sites", DATA / "calls.vcf"))],
)
def test_stale_index(refusal, tool, options, tmp_path):
    shutil.copy(BAM, tmp_path / "reads.bam")
    shutil.copy(DATA / "reads.bam.bai", tmp_path)
    assert "samtools index" in refusal(tool, *options, tmp_path / "reads.bam")


@each(MODEL_TOOLS)
def test_damaged_or_newer_model(command, refusal, tool, tmp_path):
    model = tmp_path / "model.json"
    command(tool.name, *tool.options, tool.input, "--save-model", model, "-o", os.devnull)
    text = model.read_text()
    model.write_text(text[: len(text) // 2])
    assert "damaged" in refusal(tool, "--model", model, tool.input)
    model.write_text(text.replace('"format_version": ', '"format_version": 9'))
    assert "newer" in refusal(tool, "--model", model, tool.input)


@each(TOOLS)
def test_full_disk(refusal, tool):
    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    assert "/dev/full: No space left" in refusal(tool, tool.input, "-o", "/dev/full")
    assert "File too large" in refusal(tool, tool.input, preexec_fn=allow_small_files_only)


def start(tool, folders, *arguments, **options):
    full = [tool.name, *map(str, (*tool.options, *arguments))]
    return subprocess.Popen(full, stderr=subprocess.PIPE, text=True, **folders, **options)


@each(TOOLS)
@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "")]
)
def test_interruption(folders, tool, number, message):
    def listen_for_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"stdin": subprocess.PIPE, "preexec_fn": listen_for_ctrl_c}
    with start(tool, folders, "-o", "result", **options) as process:
        # More than a pipe holds, so the write returns only once the tool is reading.
        content = tool.input.read_bytes()
        process.stdin.buffer.write(content[:-99] if len(content) > 1 << 17 else content * 99)
        process.stdin.flush()
        time.sleep(0.1)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert process.stderr.read().rpartition("error: ")[2].strip() == message


def test_interruption_while_a_pipe_of_sam_is_idle(folders):
    with start(READ_TOOLS[0], folders, "-o", "result", stdin=subprocess.PIPE) as process:
        process.stdin.write(pysam.view("-h", str(BAM)))
        process.stdin.flush()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM


@each(TOOLS)
def test_closed_pipe_ends_quietly(folders, tool):
    with start(tool, folders, tool.input, "--summary", "result", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize(("tool", "options"), [(READ_TOOLS[2], ()), (LOGO, ("--format", "png"))])
def test_no_binary_output_on_a_terminal(folders, tool, options):
    screen, terminal = pty.openpty()
    with start(tool, folders, tool.input, *options, stdout=terminal) as process:
        assert "terminal" in process.stderr.read()
        assert process.wait() == 2
    os.close(screen)
    os.close(terminal)


@each(TOOLS)
def test_read_only_folder_and_galaxy_names_give_the_same_data(command, folders, tool, tmp_path):
    folder = tmp_path / "read only"
    folder.mkdir()
    shutil.copy(tool.input, folder / "1.dat")
    shutil.copy(REFERENCE, folder / "2.dat")
    folder.chmod(0o555)
    options = ("-r", folder / "2.dat") if tool.options else ()
    from_file = command(tool.name, *options, folder / "1.dat", **folders)
    from_pipe = command(tool.name, *tool.options, "-q", "-t", 2, stdin=tool.input.read_bytes())
    assert sorted(os.listdir(folder)) == ["1.dat", "2.dat"]
    assert from_pipe.stderr == ""
    assert data_of(from_file.stdout, tmp_path) == data_of(from_pipe.stdout, tmp_path) != []


def data_of(output, folder):
    """Records without the header, which holds the command line."""
    if output.startswith(b"\x1f\x8b"):
        (folder / "output.bam").write_bytes(output)
        return [read.to_string() for read in pysam.AlignmentFile(folder / "output.bam")]
    return [line for line in output.splitlines() if not line.startswith(b"#")]


@each(READ_TOOLS[:2] + TOOLS[-2:])
def test_empty_input_gives_empty_output(command, tool, tmp_path):
    empty = pysam.view("-H", str(BAM)).encode() if tool.input is BAM else b""
    sides = ("--report", tmp_path / "r.html", "--multiqc", tmp_path / "m.json")
    assert data_of(command(tool.name, *tool.options, *sides, stdin=empty).stdout, tmp_path) == []


@each(TOOLS)
def test_multiqc_gets_the_version_and_shows_few_columns(command, tool, tmp_path):
    command(tool.name, *tool.options, tool.input, "--multiqc", tmp_path / "m.json")
    written = json.loads((tmp_path / "m.json").read_text())
    assert [row["version"] for row in written["data"].values()] == [__version__]
    assert 1 <= sum(not column["hidden"] for column in written["headers"].values()) <= 3


@each(TOOLS)
def test_help_leads_with_the_main_options(command, tool):
    _, _, main, *rest = command(tool.name, "--help").stdout.decode().split("\n\n")[1:]
    assert main.startswith("main options:") and "--report" in main and "--output" in main
    assert not any("  --report" in group for group in rest)


def test_empty_input_gives_a_valid_logo_and_a_valid_bam(command, tmp_path):
    assert b"</svg>" in command(LOGO.name, *LOGO.options).stdout
    header = pysam.view("-H", str(BAM)).encode()
    result = command("qual-recalibrate", "-r", REFERENCE, stdin=header)
    assert result.stdout.startswith(b"\x1f\x8b")
    assert data_of(result.stdout, tmp_path) == []
