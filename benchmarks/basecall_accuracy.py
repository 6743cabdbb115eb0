"""Accuracy on real and simulated tiles, beside AYB2 where `AYB` is on PATH.

python -m benchmarks.basecall_accuracy [real] [tile] [chemistries] [transfer]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import DATA
from benchmarks.basecall_scores import Score, best_mismatches, parse_fastq, read_truth
from benchmarks.timing import quoted

CHEMISTRIES = {
    "Ibis's rates, 76 cycles": "--read-structure 76T --decay 0.005",
    "0.8% and 0.2%, no T accumulation, 76 cycles": (
        "--read-structure 76T --phasing 0.008 --prephasing 0.002 --accumulation 0 --decay 0.005"
    ),
    "2% and 0.5%, 36 cycles": (
        "--read-structure 36T --phasing 0.02 --prephasing 0.005 --accumulation 0.01 --decay 0.02"
    ),
    "0.2% each way, no mixed clusters, 101 cycles": (
        "--read-structure 101T --phasing 0.002 --prephasing 0.002 --decay 0.005 --mixed 0"
    ),
}
HEADER = "Perfect reads | Wrong bases | Quality RMSE |"


def shell(command: str) -> bytes:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    arguments = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.check_output(arguments, env={**os.environ, "PATH": path})


def pipe(tile: Path, options: str = "", both: str = "") -> bytes:
    return shell(f"intensity-correct -q {quoted(tile)} {both} | svm-basecall -q {both} {options}")


def ayb_command(tile: Path, cycles: int, folder: Path) -> str:
    """It writes s_1_0001_seq.txt, as FASTQ, into `folder`."""
    places = f"-i {quoted(tile.parent)} -o {quoted(folder)}"
    return f"OPENBLAS_NUM_THREADS=1 AYB -d txt -b R{cycles} -z 99 {places} s_1_0001 2>/dev/null"


def ayb(tile: Path, truth: np.ndarray, folder: Path) -> Score:
    shell(ayb_command(tile, truth.shape[1], folder))
    return Score.of((folder / "s_1_0001_seq.txt").read_bytes(), truth)


def simulate(folder: Path, options: str) -> tuple[Path, np.ndarray]:
    shell(f"python -m miscall.simulate intensities {quoted(folder)} {options}")
    return folder / "s_1_0001_int.txt", read_truth(folder / "truth.txt")


def real(data: Path, scratch: Path) -> None:
    phix = data / "ref/phix174.fa"
    reads, qualities = parse_fastq(pipe(data / "ayb2-int/test100_int.txt"))
    wrong = best_mismatches(reads, phix)
    found = wrong.sum(axis=1)
    print(f"ayb2-int: {(found == 0).sum()} perfect, {(found <= 5).sum()} within 5 mismatches")
    for low, high in ((2, 9), (10, 19), (20, 40)):
        level = (qualities >= low) & (qualities <= high)
        phreds = -10 * np.log10([(10 ** (qualities[level] / -10)).mean(), wrong[level].mean()])
        print(f"  Q{low} to {high}: {level.sum()} calls, {wrong[level].sum()} wrong;", end=" ")
        print("stated {:.1f}, observed {:.1f}".format(*phreds))
    reads, _ = parse_fastq(pipe(data / "iolib-ga", both="--read-structure 37T37T"))
    print(f"iolib-ga: {(~best_mismatches(reads, phix).any(axis=1)).sum()} perfect of {len(reads)}")
    lines = (data / "shortread-ga1/s_1_0001_seq.txt").read_bytes().splitlines()
    bustard = np.array([list(line.split()[4]) for line in lines])
    agreement = (parse_fastq(pipe(data / "shortread-ga1"))[0] == bustard).mean()
    print(f"shortread-ga1: {agreement:.1%} agreement with Bustard")


def tile(data: Path, scratch: Path) -> None:
    raw, phix = data / "simulated/s_1_0001_int.txt.gz", quoted(data / "ref/phix174.fa")
    truth = read_truth(data / "simulated/truth.txt.gz")
    print(f"| Command | {HEADER}\n|---|---|---|---|")
    for correction, options in (
        ("intensity-correct", "-r"),
        ("intensity-correct", ""),
        ("", "-r"),
        ("", "--method svm -r"),
        ("", "--method svm --degree 2 -r"),
        ("intensity-correct", "--method svm -r"),
        ("intensity-correct", "--method mixture -r"),
        ("intensity-correct --model rolexa", "--method mixture -r"),
    ):
        source = f"{correction} -q" if correction else "cat"
        arguments = f"{options} {phix}" if options else ""
        fastq = shell(f"{source} {quoted(raw)} | svm-basecall -q {arguments}")
        name = " \\| ".join(filter(None, [correction, f"svm-basecall {options}".strip()]))
        print(f"| `{name}` | {Score.of(fastq, truth)} |", flush=True)
    if shutil.which("AYB"):
        print(f"| AYB2 | {ayb(raw, truth, scratch)} |")


def chemistries(data: Path, scratch: Path) -> None:
    print(f"| Chemistry | Caller | {HEADER}\n|---|---|---|---|---|")
    for seed, (name, options) in enumerate(CHEMISTRIES.items(), 11):
        raw, truth = simulate(scratch, f"{options} --clusters 20000 --seed {seed}")
        ours = Score.of(pipe(raw, f"-r {quoted(scratch / 'genome.fa')}"), truth)
        print(f"| {name} | miscall | {ours} |", flush=True)
        print(f"| | miscall, no `-r` | {Score.of(pipe(raw), truth)} |", flush=True)
        if shutil.which("AYB"):
            print(f"| | AYB2 | {ayb(raw, truth, scratch)} |", flush=True)


def transfer(data: Path, scratch: Path) -> None:
    phix, model = quoted(data / "ref/phix174.fa"), quoted(scratch / "model.json")
    raw, _ = simulate(scratch, f"-r {phix} --seed 21")
    pipe(raw, f"-r {phix} --save-model {model}")
    print(f"| Genome of the new tile | Model | {HEADER}\n|---|---|---|---|---|")
    for name, options in (
        ("PhiX", f"-r {phix}"),
        *(
            (f"1 Mbase, {gc:.0%} GC", f"--genome-length 1000000 --gc {gc}")
            for gc in (0.3, 0.45, 0.65)
        ),
    ):
        raw, truth = simulate(scratch, f"{options} --seed 22")
        print(f"| {name} | saved | {Score.of(pipe(raw, f'--model {model}'), truth)} |")
        own = phix if name == "PhiX" else quoted(scratch / "genome.fa")
        print(f"| | the tile's own | {Score.of(pipe(raw, f'-r {own}'), truth)} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, tile, chemistries, transfer)}
    for chosen in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[chosen](DATA / "intensities", Path(folder))
        print()
