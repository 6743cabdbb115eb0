"""Simulate a sequencing run, a window of the genome at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from miscall.formats.bgzf import BgzfWriter
from miscall.simulate import library, truth
from miscall.simulate.genome import (
    ErrorSites,
    Genome,
    Variants,
    plant_errors,
    plant_variants,
    random_genome,
)
from miscall.simulate.instrument import Instrument
from miscall.simulate.records import Records, encode_records, header_bytes
from miscall.simulate.settings import ReadSettings

_BASES_PER_WINDOW = 1_000_000


@dataclass(frozen=True)
class Simulation:
    """The files of a simulated run, and its truth as arrays."""

    reference: Path
    bam: Path
    variants_vcf: Path
    errors_bed: Path
    genome: Genome
    variants: Variants
    errors: ErrorSites


def simulate_reads(settings: ReadSettings, folder: Path | str) -> Simulation:
    """Write ref.fa, reads.bam, their indexes, true-variants.vcf and true-errors.bed."""
    genome_rng = np.random.default_rng([settings.seed, 0])
    sample_rng = np.random.default_rng([settings.seed, 1, settings.sample_seed])
    genome = random_genome(settings, genome_rng)
    errors = plant_errors(genome, settings, genome_rng)
    variants = plant_variants(genome, errors, settings, sample_rng)

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    run = Simulation(
        reference=folder / "ref.fa",
        bam=folder / "reads.bam",
        variants_vcf=folder / "true-variants.vcf",
        errors_bed=folder / "true-errors.bed",
        genome=genome,
        variants=variants,
        errors=errors,
    )
    truth.write_reference(run.reference, genome)
    truth.write_variants(run.variants_vcf, genome, variants, settings.sample)
    truth.write_errors(run.errors_bed, genome, errors)
    with run.bam.open("wb") as file:
        bam = BgzfWriter(file)
        bam.write(header_bytes(genome, settings))
        for chunk in _in_coordinate_order(_sequence_windows(run, settings, sample_rng)):
            bam.write(chunk)
        bam.finish()
    pysam.index(str(run.bam.absolute()))
    return run


def _sequence_windows(
    run: Simulation, settings: ReadSettings, rng: np.random.Generator
) -> Iterator[tuple[range, Records]]:
    instrument = Instrument(settings)
    width = max(1, int(_BASES_PER_WINDOW / max(settings.depth, 1)))
    molecules_read = 0
    for start in range(0, settings.genome_length, width):
        window = range(start, min(start + width, settings.genome_length))
        molecules = library.draw_molecules(run.genome, window, settings, rng)
        if len(molecules.start) == 0:
            continue
        layout = library.lay_out(molecules, settings, rng)
        bases = library.templates(run.genome, layout, rng)
        library.add_variants(bases, layout, run.variants, rng)
        qualities = instrument.sequence(bases, layout, run.errors, rng)
        yield window, encode_records(run.genome, layout, bases, qualities, molecules_read, settings)
        molecules_read += len(molecules.start)


def _in_coordinate_order(windows: Iterator[tuple[range, Records]]) -> Iterator[bytes]:
    """A read that starts past its molecule's window waits for the window that it starts in."""
    waiting = None
    for window, records in windows:
        waiting = records if waiting is None else waiting + records
        due = waiting.start < window.stop
        yield waiting[due].sorted_bytes()
        waiting = waiting[~due]
    if waiting is not None:
        yield waiting.sorted_bytes()
