"""In Galaxy, a message names fields and tools, and never options or shell commands."""

import os
import re
from pathlib import Path

import pytest

from miscall.cli.galaxy import rewording

ROOT = Path(__file__).parents[2]
SHELL = re.compile(r"[ (]-(r|o|-[a-z-]+)\b(?!_)|ref\.fa |`|/dev/null")
SCAN = "errorpair-scan -r ref.fa sample2.bam"
CLASSIFY = "syscall-classify -r ref.fa reads.bam"
RECALIBRATE = "qual-recalibrate -r ref.fa sample2.bam"
TILE = "intensities/s_1_0001_int.txt"


def wrapper(tool):
    return str(ROOT / "galaxy_xml" / f"{tool.replace('-', '_')}.xml")


@pytest.fixture
def in_galaxy(command, test_data, tmp_path):
    def run(line, *more, code=0):
        tool, *arguments = line.split()
        environment = os.environ | {"MISCALL_GALAXY_FORM": wrapper(tool)}
        arguments += [*more, "-o", tmp_path / "out"]
        message = command(tool, *arguments, code=code, cwd=test_data, env=environment).stderr
        assert not SHELL.search(message), message
        return message

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (SCAN, "with the tool qual-recalibrate."),
        ("errorpair-scan pairs_R1.fastq pairs_R2.fastq", "with the tool errorpair-scan."),
        (f"{CLASSIFY} --sites calls.vcf", '"Leave out what would be marked"'),
        (f"intensity-correct {TILE}", "with the tool svm-basecall."),
        (f"svm-basecall {TILE}", 'give "Reference"'),
    ],
)
def test_the_next_step_is_a_tool_or_a_field(in_galaxy, line, advice):
    assert advice in in_galaxy(line)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("errorpair-scan sample2.bam --reference", "Reference"),
        (f"{SCAN} --primers", "Amplicon primers"),
        (f"{SCAN} --regions", "Scan only these regions"),
        (f"{SCAN} --exclude", "Leave out these sites"),
        (f"{SCAN} --compare", "Aligned reads or saved counts of the second run"),
        (f"{CLASSIFY} --sites", "Sites to judge"),
        (f"{CLASSIFY} --normal", "Reads of the normal"),
        (f"{CLASSIFY} --panel", "Panel"),
        (f"{CLASSIFY} --model", "Saved model"),
        (f"{RECALIBRATE} --known-sites", "Known variants"),
        (f"{RECALIBRATE} --sites", "Also lower the qualities at these error sites"),
        ("qual-recalibrate reads.fastq --model", "Saved model"),
        (
            "motif-logo -r ref.fa true-errors.bed --contexts",
            "Errors by context, from errorpair-scan",
        ),
        (f"svm-basecall {TILE} --model", "Saved model"),
        (f"svm-basecall {TILE} --calls", "Start from these base calls"),
        (f"intensity-correct {TILE} --positions", "Cluster positions"),
        (f"intensity-correct {TILE} --filter", "Pass flags"),
    ],
)
def test_a_bad_input_is_named_with_its_field(in_galaxy, tmp_path, line, label):
    (tmp_path / "notes.txt").write_text("Dear colleague,\nhere are the files\n")
    assert f'notes.txt ("{label}")' in in_galaxy(line, tmp_path / "notes.txt", code=1)


def test_an_empty_field_is_named(in_galaxy):
    assert 'no file was given for "Reads of the normal"' in in_galaxy(CLASSIFY, "--normal=", code=2)


def test_the_tumour_is_refused_as_its_own_normal(in_galaxy):
    assert "the tumour's own file" in in_galaxy(CLASSIFY, "--normal=./reads.bam", code=2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("add --fdr 0.05.", 'add "False discovery rate: 0.05".'),
        (
            "It is weak unless a cause shows in: intensity-correct INPUT --report t.html",
            "It is weak unless a cause shows with the tool intensity-correct.",
        ),
        ("use --format bed", 'use "Output format: BED"'),
        (
            "how they count (--sites-format)",
            'how they count ("The first base of a contig is position")',
        ),
        ("sort the file with `samtools sort`", "sort the file with the tool Samtools sort"),
        (
            "Trim the reads: fastp -i R1.fq.gz -I R2.fq.gz -o 1.fq.gz -O 2.fq.gz --max_len2 61",
            "Trim the reads with the tool fastp, and its settings --max_len2 61.",
        ),
        ("run-r.bam and my--fdr and --fdr.bam and '--sample'", None),
    ],
)
def test_options_become_fields_and_names_stay(text, expected):
    assert rewording(wrapper("syscall-classify"))(text) == (expected or text)
