import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks import DATA

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
# Older samtools and bcftools would look for a CRAM's reference on the network.
os.environ["REF_PATH"] = str(ROOT / "test-data")
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_make_parametrize_id(val, argname):
    """Bytes make unreadable names, and gzip's clock would give each worker another one."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """The folder of real data."""
    if not DATA.is_dir():
        pytest.skip(f"no real data in {DATA}: set MISCALL_DATA, as docs/data.md explains")
    return DATA


@pytest.fixture(scope="session")
def test_data():
    return ROOT / "test-data"


@pytest.fixture(scope="session")
def command():
    """Run an installed command: command("motif-logo", "-r", path, stdin=b"...", code=0).

    Gives standard output as bytes and standard error as text. A failure must be one message.
    """

    def run(*arguments, stdin=b"", code=0, **options):
        result = subprocess.run(
            list(map(str, arguments)), input=stdin, capture_output=True, timeout=300, **options
        )
        result.stderr = result.stderr.decode(errors="replace")
        assert result.returncode == code, result.stderr
        if code:
            assert len(result.stderr.splitlines()) == 1, result.stderr
        return result

    return run
