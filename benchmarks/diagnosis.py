"""How often errorpair-scan names a problem in sound simulated runs, and one planted in real reads.

Usage: python -m benchmarks.diagnosis sound [RUNS], or planted BAM FASTA.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pysam

from benchmarks.planting import Reads, write_bam
from miscall import errorpair_scan
from miscall.simulate import ReadSettings, simulate_reads

PLANTED_READS = 16_000


def problems_of(bam: Path, reference: Path) -> list[tuple[str, str]]:
    problems = errorpair_scan(bam, reference).findings.summary["problems"]
    return [(problem["kind"], problem["where"]) for problem in problems]


def sound_settings(seed: int) -> ReadSettings:
    """From 2× to 1,000×, shotgun or amplicons, and up to 6% from the reference."""
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    depth, length = one_of(2, 7, 30, 200, 1000), one_of(75, 100, 150, 250)
    is_amplicons, tiles = depth >= 30 and rng.random() < 0.5, one_of(0, 4, 28, 96)
    return ReadSettings(
        genome_length=max(one_of(1_000_000, 3_000_000) // depth, 3000),
        depth=depth,
        read_length=length,
        paired=rng.random() < 0.85,
        insert_mean=length * one_of(1.1, 1.5, 2, 3.5),
        insert_sd=length / 4,
        amplicon_length=one_of(250, 400) * is_amplicons,
        primer_mismatches=0.05 * is_amplicons,
        variant_density=one_of(0.001, 0.01, 0.06),
        minor_density=one_of(0, 0.002, 0.02),
        minor_fraction=one_of(0.01, 0.05),
        indel_density=one_of(0, 0.0005),
        repeat_density=one_of(0, 0.002),
        pcr_errors=one_of(0, 2e-4),
        quality_bins=one_of((), (2, 12, 23, 37)),
        tiles=tiles,
        lanes=one_of(1, 2, 4) if tiles else 1,
        seed=seed,
    )


def sound_runs(count: int, folder: Path) -> Iterator[list[tuple[str, str]]]:
    for seed in range(1, count + 1):
        run = simulate_reads(sound_settings(seed), folder / str(seed))
        yield problems_of(run.bam, run.reference)


def planted_runs(bam: Path, reference: Path, folder: Path) -> Iterator[tuple[str, str, list]]:
    """The kind and place of each fault, with the problems that were named. The first has none."""
    rng = np.random.default_rng(1)
    with pysam.AlignmentFile(str(bam)) as file:
        records = list(file)
        names = sorted({read.query_name for read in records})
        kept = set(rng.permutation(names)[: PLANTED_READS // 2].tolist())
        few = write_bam(
            folder / "few.bam", file.header, (r for r in records if r.query_name in kept)
        )
    faults = {
        ("none", ""): lambda reads: None,
        ("cycle", "read 2, cycle 40"): lambda reads: reads.spoil_cycle(2, 40, 0.1, rng),
        ("oxidation", "G>T"): lambda reads: reads.damage("G>T", 0.002, rng),
        ("deamination", "C>T"): lambda reads: reads.damage("C>T", 0.002, rng),
    }
    tiles = Counter(tuple(name.split(":")[-4:-2]) for name in sorted(kept)).most_common()
    if len(tiles) > 1:
        lane, tile = map(int, tiles[len(tiles) // 2][0])  # of the median size
        faults["tile", str(tile)] = lambda reads: reads.spoil_tile(lane, tile, 0.01, rng)
    for (kind, where), plant in faults.items():
        plant(reads := Reads(few, reference))
        yield kind, where, problems_of(reads.write(folder / "planted.bam"), reference)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("sound").add_argument("runs", type=int, nargs="?", default=100)
    parts.add_parser("planted").add_argument("files", type=Path, nargs=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.part == "sound":
            runs = enumerate(sound_runs(args.runs, Path(folder)), 1)
            alarms = {seed: found for seed, found in runs if found}
            print(f"{len(alarms)} of {args.runs} sound runs show a problem: {alarms}")
        else:
            for kind, where, found in planted_runs(*args.files, Path(folder)):
                print(f"planted {kind} {where}: named {found}")
