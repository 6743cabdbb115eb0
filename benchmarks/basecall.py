"""CPU time and memory of base calling, beside AYB2 where `AYB` is on PATH.

python -m benchmarks.basecall [pipe] [saved_model] [ten_times]
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import DATA
from benchmarks.basecall_accuracy import ayb_command, shell, simulate
from benchmarks.timing import measure, print_costs, quoted

CLUSTERS, CYCLES = 30_000, 51


def pipe(data: Path, scratch: Path) -> None:
    tile = data / "simulated/s_1_0001_int.txt.gz"
    correct = f"intensity-correct -q {quoted(tile)}"
    call = f"svm-basecall -q -r {quoted(data / 'ref/phix174.fa')}"
    commands = {
        "the pipe, as text": f"{correct} | {call}",
        "the pipe, `--format binary`": f"{correct} --format binary | {call}",
        "`svm-basecall` alone": f"{call} {quoted(tile)}",
        "`svm-basecall --method svm`": f"{call} --method svm {quoted(tile)}",
    }
    if shutil.which("AYB"):
        commands["AYB2"] = ayb_command(tile, CYCLES, scratch)
    costs = {name: measure(command) for name, command in commands.items()}
    print_costs(costs, "AYB2" if "AYB2" in costs else next(iter(costs)))


def saved_model(data: Path, scratch: Path) -> None:
    simulate(scratch, "--format cif --tiles 20")
    run, model = quoted(scratch), quoted(scratch / "model.json")
    shell(f"svm-basecall -q {run} --tiles 1 -r {run}/genome.fa --save-model {model}")
    print("| Tiles | CPU s | Peak MB | Mbases per CPU s |\n|---|---|---|---|")
    for tiles in (1, 2, 20):
        cost = measure(f"svm-basecall -q {run} --tiles 1-{tiles} --model {model}")
        speed = tiles * CLUSTERS * CYCLES / 1e6 / cost.cpu
        print(f"| {tiles} | {cost.cpu:.2f} | {cost.memory:.0f} | {speed:.1f} |")


def ten_times(data: Path, scratch: Path) -> None:
    costs = {}
    for clusters in (CLUSTERS, 10 * CLUSTERS):
        tile, _ = simulate(scratch, f"--clusters {clusters}")
        for name, options in (
            ("intensity-correct", ""),
            ("svm-basecall", f"-r {quoted(scratch / 'genome.fa')}"),
        ):
            command = f"{name} -q {options} {quoted(tile)}"
            costs[f"`{name}`, {clusters:,} clusters"] = measure(command, repeats=1)
    print_costs(costs, next(iter(costs)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pipe, saved_model, ten_times)}
    for chosen in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[chosen](DATA / "intensities", Path(folder))
        print()
