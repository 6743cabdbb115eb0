"""Benchmarks; run one as `python -m benchmarks.NAME` from the checkout."""

import os
import subprocess
from pathlib import Path

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
# The real data of tests and benchmarks. docs/data.md lists its folders and their sources.
DATA = Path(os.environ.get("MISCALL_DATA") or _BESIDE_CHECKOUT).resolve()


def run(*command: object, stdin: bytes = b"") -> bytes:
    arguments = list(map(str, command))
    result = subprocess.run(arguments, input=stdin, capture_output=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(arguments)}\n{result.stderr.decode()[-2000:]}")
    return result.stdout
