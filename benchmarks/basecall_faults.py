"""Faults planted in the full-size simulated tile, which our own simulator did not make.

python -m benchmarks.basecall_faults
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import miscall
from benchmarks import DATA
from benchmarks.basecall_scores import read_truth
from miscall.formats.illumina.source import TileReader

# Cycles count from 0 here. Each fault is far enough from the others to be judged alone.
BUBBLES, DEAD, GAINS = (0, 33), {8: 0, 44: 2}, {16: (1, 1.5), 39: (0, 0.5)}
NOISE = 40


def with_faults(tile):
    values, rng = tile.values.copy(), np.random.default_rng(0)
    distance = np.linalg.norm(tile.xy - np.quantile(tile.xy, 0.3, axis=0), axis=1)
    inside = distance < np.quantile(distance, 0.1)
    for cycle in BUBBLES:
        values[cycle][:, inside] = rng.normal(0, NOISE, (4, inside.sum()))
    for cycle, channel in DEAD.items():
        values[cycle, channel] = rng.normal(0, NOISE, tile.clusters)
    for cycle, (channel, gain) in GAINS.items():
        values[cycle, channel] *= gain
    return replace(tile, values=values)


def called(tile, truth, piped, reference):
    """Whether each base call is wrong, and its quality."""
    source = miscall.intensity_correct(tile).tiles if piped else tile
    reads = miscall.svm_basecall(source, reference=reference).reads
    letters, qualities = (
        np.frombuffer("".join(getattr(read, part) for read in reads).encode(), np.uint8)
        for part in ("sequence", "qualities")
    )
    return letters.reshape(truth.shape) != truth, qualities.reshape(truth.shape) - 33


def main(data: Path) -> None:
    (tile,) = TileReader([str(data / "simulated/s_1_0001_int.txt.gz")])
    truth, faulty = read_truth(data / "simulated/truth.txt.gz"), with_faults(tile)
    others = np.setdiff1d(np.arange(truth.shape[1]), [*BUBBLES, *DEAD, *GAINS])
    print("| Command | Bubble | Dead channel | Gain jump | Other cycles: wrong | At Q30 |")
    print("|---|---|---|---|---|---|")
    for piped in (False, True):
        for reference in (None, data / "ref/phix174.fa"):
            before, (wrong, qualities) = (
                called(t, truth, piped, reference) for t in (tile, faulty)
            )
            sure = (wrong & (qualities >= 30)).mean(axis=0)
            cells = [f"{sure[list(cycles)].max():.2%}" for cycles in (BUBBLES, DEAD, GAINS)]
            cells.append(f"{wrong[:, others].mean():.2%} ({before[0][:, others].mean():.2%})")
            good = ((q[:, others] >= 30).mean() for q in (qualities, before[1]))
            cells.append("{:.1%} ({:.1%})".format(*good))
            name = "intensity-correct \\| " * piped + "svm-basecall" + " -r" * bool(reference)
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(DATA / "intensities")
