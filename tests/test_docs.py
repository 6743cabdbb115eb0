"""The commands and the Python in the manual really run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pysam
import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PUBLIC_RUN = re.compile(r"`((?:aligned|artefacts)/[\w-]+)`")
TASKS = [
    page for page in PAGES if page.parent.name == "tasks" and PUBLIC_RUN.search(page.read_text())
]
# These set up the environment that the tests already run in; .ci/run runs the make targets.
SETUP = re.compile(r"^(make|source|pip) .*\n", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def folder(tmp_path, test_data):
    shutil.copytree(test_data, tmp_path / "test-data")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/tasks/tumour.md",
        "docs/errorpair-scan.md",
        "docs/intensity-correct.md",
        "docs/svm-basecall.md",
    ],
)
def test_commands_run(folder, page):
    check_commands(page, folder)


@pytest.mark.slow
@pytest.mark.parametrize("page", TASKS, ids=lambda page: page.stem)
def test_tasks_run_on_the_data_that_they_name(tmp_path, shared, page):
    run = shared / PUBLIC_RUN.search(page.read_text())[1]
    (bam,) = run.glob("*.bam")
    files = {
        "reads.bam": bam,
        "ref.fa": run / "ref.fa",
        "primers.bed": shared / "artefacts/artic-v3-primers.bed",
    }
    for name, source in files.items():
        shutil.copyfile(source, tmp_path / name)
    if "a.bam" in page.read_text():  # two halves of the reads stand in for two libraries
        halves = "-o", str(tmp_path / "a.bam"), "-U", str(tmp_path / "b.bam")
        pysam.view("-b", "-s", "0.5", *halves, str(bam), catch_stdout=False)
    if "R1.fq.gz" in page.read_text():
        by_name, first, second = (str(tmp_path / x) for x in ("named.bam", "R1.fq.gz", "R2.fq.gz"))
        pysam.sort("-n", "-o", by_name, str(bam))
        pysam.fastq("-1", first, "-2", second, by_name)
    check_commands(page, tmp_path)


def check_commands(page, folder):
    script = SETUP.sub("", "".join(blocks(page, "sh")))
    for program in ("samtools", "bcftools", "freebayes", "ivar"):
        if program in script and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for shown in "".join(blocks(page, "text")).splitlines():
        assert shown.split() == [] or " ".join(shown.split()) in " ".join(
            (result.stdout + result.stderr).split()
        )


@pytest.mark.slow
def test_python_examples_run(folder):
    script = "".join(blocks("docs/api.md", "python"))
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
