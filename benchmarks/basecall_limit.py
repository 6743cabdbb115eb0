"""The best base calls that a simulated tile allows: Gibbs sampling with the true parameters.

It knows the simulator's exact chemistry, noise and priors, and which clusters hold two templates.
Each cluster's bases, brightness, offsets and mixing share are sampled, and a base call is the
commonest sample. The chain starts at the truth, so if it mixes too slowly the limit looks better
than it is, never worse. It shares no code with the caller.

python -m benchmarks.basecall_limit [CLUSTERS]
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.basecall_accuracy import ayb_command, pipe, shell
from benchmarks.basecall_scores import parse_fastq
from miscall.formats.illumina.structure import ReadStructure
from miscall.simulate.intensities import (
    TileSettings,
    TrueClusters,
    clean_light,
    draw_clusters,
    image_tile,
    random_genome,
)
from miscall.simulate.intensities_files import write_firecrest_tile

CHEMISTRIES = {
    "Ibis's rates, 51 cycles": ("51T", {}),
    "2% and 0.5%, 36 cycles": (
        "36T",
        {"phasing": 0.02, "prephasing": 0.005, "accumulation": 0.01, "decay": 0.02},
    ),
}

_PAST_THE_END = 3  # bases after the last cycle that pre-phasing brings into view
_BURN_IN = 0.25
_SETTLED = 25  # log odds; a base this sure, with its neighbours, is never sampled again


class _Chain:
    """Arrays are [cluster, cycle × channel]."""

    def __init__(self, values, clusters: TrueClusters, settings: TileSettings, rng):
        self.settings, self.rng = settings, rng
        self.bases = np.array(clusters.templates[0])  # [template, cluster, base]
        length = self.bases.shape[2]
        units = np.eye(4 * length, dtype=np.float32).reshape(length, 4, -1)
        self.response = (
            clean_light(units, settings).reshape(-1, length, 4).transpose(1, 2, 0).copy()
        )
        self.seen = values.reshape(-1, values.shape[2]).T.astype(np.float32)
        self.cycles = len(values)
        shares = np.array([1 - clusters.second, clusters.second])
        self.levels = (clusters.brightness * shares).astype(np.float32)
        self.offsets = clusters.offsets.T.astype(np.float32)
        optics = 1 - settings.vignetting * ((clusters.xy / 1000 - 1) ** 2).mean(axis=1)
        self.usual = np.log(settings.brightness * optics)
        self.mixed = clusters.second > 0
        self.sample_levels()

    def log_likelihood(self, seen, light):
        variance = (self.settings.flicker * light) ** 2 + self.settings.noise**2
        return -0.5 * ((seen - light) ** 2 / variance + np.log(variance)).sum(axis=-1)

    def sample_levels(self):
        """Metropolis steps for the templates' brightness and the offsets."""
        flat = self.response.reshape(-1, self.response.shape[2])
        shapes = np.eye(4, dtype=np.float32)[self.bases].reshape(2, len(self.seen), -1) @ flat

        def score(levels, offsets):
            light = levels[0, :, None] * shapes[0] + levels[1, :, None] * shapes[1]
            total = levels.sum(axis=0).clip(1)
            prior = -0.5 * ((np.log(total) - self.usual) / self.settings.spread) ** 2
            prior -= np.log(total) * (1 + self.mixed)
            prior -= 0.5 * ((offsets / self.settings.offset - 1) ** 2).sum(axis=1)
            prior[self.mixed & (np.abs(levels[1] / total - 0.29) > 0.19)] = -np.inf
            return prior + self.log_likelihood(self.seen - np.tile(offsets, self.cycles), light)

        now = score(self.levels, self.offsets)
        step = self.settings.noise / np.sqrt(self.cycles)
        for _ in range(3):
            moves = step * self.rng.standard_normal((6, len(now)), np.float32)
            levels = (self.levels + 1.5 * moves[:2] * [np.ones_like(now), self.mixed]).astype("f4")
            offsets = (self.offsets + 0.6 * moves[2:].T).astype("f4")
            new = score(levels, offsets)
            taken = new - now > np.log(self.rng.random(len(now)))
            self.levels[:, taken], self.offsets[taken] = levels[:, taken], offsets[taken]
            now[taken] = new[taken]
        self.light = (self.levels[:, :, None] * shapes).sum(axis=0)
        self.signal = self.seen - np.tile(self.offsets, self.cycles)

    def sample_bases(self, rows, first, second):
        """Draw two bases together, each a (template, position); gives the log odds of all 16."""
        start = 4 * max(min(first[1], second[1]) - 4, 0)
        changes = []
        for template, at in (first, second):
            response = self.response[at, :, start:]
            change = response - response[self.bases[template, rows, at], None]
            changes.append(self.levels[template, rows, None, None] * change)
        light = self.light[rows, None, None, start:] + changes[0][:, :, None] + changes[1][:, None]
        light = light.reshape(len(rows), 16, light.shape[-1])
        odds = self.log_likelihood(self.signal[rows, None, start:], light)
        drawn = (odds + self.rng.gumbel(size=odds.shape)).argmax(axis=1)
        self.light[rows, start:] = light[np.arange(len(rows)), drawn]
        self.bases[first[0], rows, first[1]], self.bases[second[0], rows, second[1]] = divmod(
            drawn, 4
        )
        return odds


def best_calls(values, clusters: TrueClusters, settings: TileSettings, sweeps: int = 80):
    """Base codes [cluster, cycle] for a tile of single reads."""
    chain = _Chain(values, clusters, settings, np.random.default_rng(0))
    count, length = len(chain.seen), chain.cycles + _PAST_THE_END
    unsettled = np.ones((length, count), bool)
    votes = np.zeros((count, length, 4))
    mixed = np.flatnonzero(chain.mixed)
    for sweep in range(sweeps):
        for at in range(length):
            rows = np.flatnonzero(unsettled[at])
            if at % 2 == sweep % 2 or sweep == 0:
                odds = np.sort(chain.sample_bases(rows, (0, at), (0, at + 1)), axis=1)
                if sweep == 0:
                    unsettled[at] = odds[:, -1] - odds[:, -2] < _SETTLED
                chain.sample_bases(mixed, (1, at), (1, at + 1))
            chain.sample_bases(mixed, (0, at), (1, at))
        chain.sample_levels()
        if sweep >= _BURN_IN * sweeps:
            votes += np.eye(4)[chain.bases[0, :, :length]]
    return votes[:, : chain.cycles].argmax(axis=2)


def limit(values, clusters: TrueClusters, settings: TileSettings, count: int):
    templates = [tuple(bases[:count] for bases in clusters.templates[0])]
    arrays = (clusters.xy[:count], clusters.brightness[:count], clusters.second[:count])
    some = TrueClusters(*arrays, clusters.offsets[:, :count], templates)
    return best_calls(values[:, :, :count], some, settings)


def compare(name: str, scratch: Path, count: int) -> None:
    """The callers see 20,000 clusters; all are scored on the first `count`."""
    structure, rates = CHEMISTRIES[name]
    settings = TileSettings(structure=ReadStructure.parse(structure), clusters=20_000, **rates)
    rng, letters = np.random.default_rng(5), np.frombuffer(b"ACGT", np.uint8)
    clusters = draw_clusters(random_genome(50_000, rng), settings, rng)
    tile, raw = image_tile(clusters, settings, rng), scratch / "s_1_0001_int.txt"
    write_firecrest_tile(scratch, tile)
    cycles = len(tile.values)
    calls = {
        "the limit": letters[limit(tile.values, clusters, settings, count)],
        "`svm-basecall`": parse_fastq(shell(f"svm-basecall -q {raw}"))[0],
        "the pipe": parse_fastq(pipe(raw))[0],
    }
    if shutil.which("AYB"):
        shell(ayb_command(raw, cycles, scratch))
        calls["AYB2"] = parse_fastq((scratch / "s_1_0001_seq.txt").read_bytes())[0]
    for caller, bases in calls.items():
        wrong = bases[:count] != letters[clusters.templates[0][0][:count, :cycles]]
        print(f"| {name} | {caller} | {(~wrong.any(axis=1)).mean():.2%} | {wrong.mean():.3%} |")


if __name__ == "__main__":
    print("| Chemistry | Caller | Perfect reads | Wrong bases |\n|---|---|---|---|")
    for chemistry in CHEMISTRIES:
        with TemporaryDirectory() as folder:
            compare(chemistry, Path(folder), int(sys.argv[1]) if sys.argv[1:] else 2500)
