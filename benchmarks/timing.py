"""Time commands beside their peers. Needs GNU time."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, with child processes
    wall: float
    memory: float  # MB at the peak of the largest process


def quoted(path: Path | str) -> str:
    return shlex.quote(str(path))


def measure(command: str, repeats: int = 3) -> Cost:
    """The least cost of a shell command over some runs. Its standard output is thrown away."""
    costs = [_run_once(command) for _ in range(repeats)]
    return Cost(
        min(cost.cpu for cost in costs),
        min(cost.wall for cost in costs),
        max(cost.memory for cost in costs),
    )


def _run_once(command: str) -> Cost:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # An installed package has its bytecode, so the first run may write it.
    environment = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time starts small; a child of this process would inherit its peak memory.
        timed = ["time", "-o", usage.name, "-f", "%U %S %M", "bash", "-o", "pipefail", "-c"]
        start = time.perf_counter()
        result = subprocess.run(
            [*timed, command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=environment,
        )
        wall = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"failed: {command}\n{result.stderr[-2000:]}")
        user, system, kilobytes = map(float, usage.read().split())
    return Cost(user + system, wall, kilobytes / 1024)


def print_costs(costs: Mapping[str, Cost], peer: str) -> None:
    """A Markdown table, with each CPU time as a ratio to that of `peer`."""
    print(f"| Command | CPU s | Wall s | Peak MB | CPU ÷ {peer} |\n|---|---|---|---|---|")
    for name, cost in costs.items():
        ratio = cost.cpu / costs[peer].cpu
        print(f"| {name} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.memory:.0f} | {ratio:.2f} |")
