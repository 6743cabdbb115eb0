"""Simulate a tile's raw intensities: Ibis's chemistry, cross-talk, noise and optics."""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from miscall.cli import bounded
from miscall.errors import UsageError
from miscall.formats.bases import N
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import MAX_CLUSTERS, MAX_CYCLES, Tile
from miscall.formats.reference import open_reference
from miscall.intensity.crosstalk import dye_matrix
from miscall.intensity.phasing import across_cycles, one_hot, strand_lengths
from miscall.simulate import intensities_files as files
from miscall.simulate.intensities_faults import PlantedFault, add_fault_arguments
from miscall.simulate.options import add_options, check_bounds, parsed_settings, setting

Bases = NDArray[np.uint8]

DYE_ANGLES = np.array([0.62, 1.33, 0.50, 1.50])
_DYE_STRENGTH = np.array([1.0, 0.85, 1.15, 0.9])
_PIXELS = 2000
_OVERHANG = 12  # template bases past the last cycle, which pre-phasing reaches


@dataclass(frozen=True, kw_only=True)
class TileSettings:
    """The defaults of phasing and T accumulation are those of Kircher et al. 2009."""

    structure: ReadStructure = field(default_factory=lambda: ReadStructure.single(51))
    clusters: int = setting(30_000, "clusters in a tile", 1, MAX_CLUSTERS)
    phasing: float = setting(0.004, "share of strands that miss a cycle", 0, 0.2)
    prephasing: float = setting(0.004, "share of strands that gain two bases in a cycle", 0, 0.2)
    accumulation: float = setting(0.038, "share of the T dye that stays on the strand", 0, 0.5)
    decay: float = setting(0.01, "share of strands lost in each cycle", 0, 0.5)
    drift: float = setting(0.05, "radians by which the A and G dyes turn over a read", 0, 0.3)
    brightness: float = setting(1000.0, "signal of a typical cluster", 0, 10_000)
    spread: float = setting(0.35, "standard deviation of the log of a cluster's brightness", 0, 2)
    noise: float = setting(50.0, "standard deviation of the camera's noise", 0, 10_000)
    flicker: float = setting(0.08, "noise as a share of the signal", 0, 1)
    offset: float = setting(12.0, "standard deviation of a cluster's background", 0, 10_000)
    mixed: float = setting(0.15, "share of clusters that hold a second, weaker template", 0, 1)
    vignetting: float = setting(0.35, "share of the light lost in the tile's corners", 0, 0.9)
    insert: int = setting(200, "bases of a molecule; mates overlap if it is short", 1, 10_000)
    faults: tuple[PlantedFault, ...] = ()


@dataclass(frozen=True)
class TrueClusters:
    """What each cluster of a tile holds."""

    xy: NDArray[np.int32]
    brightness: NDArray[np.float64]
    second: NDArray[np.float64]
    """The share of its light that comes from a second template."""
    offsets: NDArray[np.float64]
    """[channel, cluster]"""
    templates: list[tuple[Bases, Bases]]
    """For each read, the stronger and the weaker template [cluster, base], past the last cycle."""


def random_genome(length: int, rng: np.random.Generator, gc: float = 0.5) -> Bases:
    return rng.choice(4, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2).astype(np.uint8)


def simulate_tile(
    genome: Bases, settings: TileSettings, rng: np.random.Generator, number: int = 1
) -> tuple[Tile, Bases]:
    """A tile, and the true bases [cluster, cycle] of each cluster's stronger template."""
    clusters = draw_clusters(genome, settings, rng)
    truth = np.concatenate([major[:, :-_OVERHANG] for major, _ in clusters.templates], axis=1)
    return image_tile(clusters, settings, rng, number), truth


def draw_clusters(genome: Bases, settings: TileSettings, rng: np.random.Generator) -> TrueClusters:
    clusters = settings.clusters
    xy = rng.integers(0, _PIXELS, (clusters, 2), np.int32)
    optics = 1 - settings.vignetting * ((2 * xy / _PIXELS - 1) ** 2).mean(axis=1)
    brightness = settings.brightness * optics * rng.lognormal(0, settings.spread, clusters)
    second = rng.uniform(0.1, 0.48, clusters) * (rng.random(clusters) < settings.mixed)
    offsets = rng.normal(0, settings.offset, (4, clusters)) + settings.offset
    templates = (_templates(genome, settings, rng) for _ in range(2))
    return TrueClusters(xy, brightness, second, offsets, list(zip(*templates, strict=True)))


def image_tile(
    clusters: TrueClusters, settings: TileSettings, rng: np.random.Generator, number: int = 1
) -> Tile:
    values = []
    for read, (major, minor) in zip(settings.structure.segments, clusters.templates, strict=True):
        bases = (1 - clusters.second) * one_hot(major.T) + clusters.second * one_hot(minor.T)
        light = clean_light(bases.astype(np.float32), settings)
        light *= clusters.brightness.astype(np.float32)
        for fault in settings.faults:
            fault.apply(light, read.start, clusters.xy / _PIXELS)
        light *= 1 + settings.flicker * rng.standard_normal(light.shape, np.float32)
        light += clusters.offsets + settings.noise * rng.standard_normal(light.shape, np.float32)
        values.append(np.rint(light))
    tile = Tile.of(1, number, np.concatenate(values), clusters.xy)
    return replace(tile, structure=settings.structure)


def _templates(genome: Bases, settings: TileSettings, rng: np.random.Generator) -> list[Bases]:
    """For each read, its bases [cluster, base]: mates from the two ends of one molecule."""
    structure, clusters = settings.structure, settings.clusters
    size = max(settings.insert, max(map(len, structure.mates)) + _OVERHANG)
    if len(genome) < size:
        raise UsageError(f"the genome must have at least {size} bases")
    starts = rng.integers(0, len(genome) - size + 1, clusters)
    molecules = np.lib.stride_tricks.sliding_window_view(genome, size)[starts]
    molecules = np.where(rng.random((clusters, 1)) < 0.5, molecules, 3 - molecules[:, ::-1])
    ends = iter([molecules, 3 - molecules[:, ::-1]])
    samples = rng.integers(0, 12, clusters)
    barcodes = np.random.default_rng(0).integers(0, 4, (12, MAX_CYCLES + _OVERHANG), np.uint8)
    return [
        barcodes[samples, : len(read) + _OVERHANG]
        if read.is_index
        else next(ends)[:, : len(read) + _OVERHANG]
        for read in structure.segments
    ]


def clean_light(bases: NDArray[np.float32], settings: TileSettings) -> NDArray[np.float32]:
    """What the camera would see of a cluster of brightness 1, without noise."""
    cycles = len(bases) - _OVERHANG
    lengths = strand_lengths(len(bases), settings.phasing, settings.prephasing)
    alive = (1 - settings.decay) ** np.arange(cycles)
    dyes = across_cycles(lengths[:cycles, : len(bases)] * alive[:, None], bases)
    dyes[1:, 3] += settings.accumulation * dyes[:-1, 3].cumsum(axis=0)
    angles = DYE_ANGLES + np.outer(np.linspace(0, settings.drift, cycles), [1, 0, 1, 0])
    light: NDArray[np.float32] = (dye_matrix(angles) * _DYE_STRENGTH).astype(np.float32) @ dyes
    return light


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where the files go")
    parser.add_argument("-r", "--reference", help="a genome as FASTA (default: a random one)")
    parser.add_argument("--format", choices=["firecrest", "cif"], default="firecrest")
    parser.add_argument(
        "--read-structure",
        dest="structure",
        type=ReadStructure.parse,
        default="51T",
        help="reads and index reads, as in 76T8B76T (default: 51T)",
    )
    for flag, kind, default, meaning in (
        ("--tiles", bounded(int, 1, 9999), 1, "number of tiles"),
        ("--genome-length", bounded(int, 1, 10**9), 5000, "bases of the random genome"),
        ("--gc", bounded(float, 0, 1), 0.5, "its share of G and C"),
        ("--seed", bounded(int, 0), 0, "seed of every random choice"),
    ):
        meaning += " (default: %(default)s)"
        parser.add_argument(flag, type=kind, default=default, help=meaning)
    add_options(parser, TileSettings)
    add_fault_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write genome.fa, the intensities, and truth.txt with a line for each cluster."""
    settings = parsed_settings(TileSettings, args)
    check_bounds(settings)
    if settings.structure.cycles > MAX_CYCLES:
        raise UsageError(f"the limit is {MAX_CYCLES:,} cycles")
    if any(fault.last > settings.structure.cycles for fault in settings.faults):
        raise UsageError(f"a fault lies past the last cycle, {settings.structure.cycles}")
    rng = np.random.default_rng(args.seed)
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.reference:
        with open_reference(args.reference) as fasta:
            genome = np.concatenate([fasta.codes(c, 0, fasta.length(c)) for c in fasta.contigs])
        genome = genome[genome != N]
    else:
        genome = random_genome(args.genome_length, rng, args.gc)
        files.write_genome(args.folder / "genome.fa", genome)
    write = files.write_rta_tile if args.format == "cif" else files.write_firecrest_tile
    with open(args.folder / "truth.txt", "w") as truth:
        for number in range(1, args.tiles + 1):
            tile, bases = simulate_tile(genome, settings, rng, number)
            write(args.folder, tile)
            truth.write(files.sequence_lines(bases))


def write_test_data(folder: Path) -> None:
    """In `folder`/intensities: a genome, a tile as text, and an archive of a paired run."""
    folder = Path(folder, "intensities")
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(1)
    genome = random_genome(3000, rng)
    files.write_genome(folder / "genome.fa", genome)
    settings = TileSettings(structure=ReadStructure.single(32), clusters=1200, decay=0.02)
    tile, bases = simulate_tile(genome, settings, rng)
    files.write_firecrest_tile(folder, tile)
    (folder / "truth.txt").write_text(files.sequence_lines(bases))
    paired = replace(settings, structure=ReadStructure.parse("26T6B26T"), clusters=300)
    tiles = [simulate_tile(genome, paired, rng, number) for number in (1, 2)]
    files.write_run_archive(folder / "run.tar", tiles)
    (folder / "run-truth.txt").write_text("".join(files.sequence_lines(b) for _, b in tiles))
