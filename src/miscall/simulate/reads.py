"""Simulate a sequencing run, a window of the genome at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from miscall.formats.bgzf import BgzfWriter
from miscall.simulate import aligner, artefacts, flow_cell, library, truth
from miscall.simulate import genome as genomes
from miscall.simulate.artefacts import Cause, Changes
from miscall.simulate.foreign import plant_copies
from miscall.simulate.genome import Bases, ErrorSites, Genome, Variants
from miscall.simulate.indels import Indels, plant_indels
from miscall.simulate.instrument import Instrument
from miscall.simulate.library import Layout
from miscall.simulate.records import Records, encode_records, fastq_bytes, header_bytes
from miscall.simulate.settings import ReadSettings

_BASES_PER_WINDOW = 1_000_000
_NAMES_PER_LIBRARY = 100_000_000  # so that merged libraries share no name
_FURTHEST_SHIFT = 200  # a read that was laid through insertions starts before its molecule


@dataclass(frozen=True)
class Simulation:
    """The files of a simulated run, and its truth as arrays. None stands for a file not made."""

    reference: Path
    bam: Path
    variants_vcf: Path
    errors_bed: Path
    genome: Genome
    variants: Variants
    errors: ErrorSites
    indels: Indels
    artefacts_tsv: Path | None
    faults_tsv: Path | None
    primers_bed: Path | None
    fastqs: tuple[Path, ...]


def simulate_reads(
    settings: ReadSettings, folder: Path | str, genome: Genome | None = None
) -> Simulation:
    """Write ref.fa, reads.bam, their indexes, and the truth about what was planted.

    A `genome` of the settings' length takes the place of a random one.
    """
    sequencing, folder = _Sequencing(settings, genome), Path(folder)
    genome, indels = sequencing.genome, sequencing.indels
    folder.mkdir(parents=True, exist_ok=True)
    mates = range(1, 2 + settings.paired) if settings.fastq else ()
    run = Simulation(
        reference=folder / "ref.fa",
        bam=folder / "reads.bam",
        variants_vcf=folder / "true-variants.vcf",
        errors_bed=folder / "true-errors.bed",
        genome=genome,
        variants=sequencing.variants,
        errors=sequencing.errors,
        indels=indels[~indels.is_slip],
        artefacts_tsv=folder / "true-artefacts.tsv" if settings.has_artefacts else None,
        faults_tsv=folder / "true-faults.tsv" if settings.faults else None,
        primers_bed=folder / "primers.bed" if settings.amplicon_length else None,
        fastqs=tuple(folder / f"reads_{mate}.fastq.gz" for mate in mates),
    )
    with ExitStack() as files:
        bam, *fastqs = (
            BgzfWriter(files.enter_context(p.open("wb"))) for p in (run.bam, *run.fastqs)
        )
        bam.write(header_bytes(genome, settings))
        for chunk in _in_coordinate_order(sequencing.windows(fastqs)):
            bam.write(chunk)
        for writer in (bam, *fastqs):
            writer.finish()
    pysam.index(str(run.bam.absolute()))

    truth.write_reference(run.reference, genome)
    truth.write_variants(run.variants_vcf, genome, run.variants, settings.sample_name, run.indels)
    truth.write_errors(run.errors_bed, genome, run.errors)
    if run.artefacts_tsv:
        truth.write_artefacts(run.artefacts_tsv, genome, indels, sequencing.shown)
    if run.faults_tsv:
        truth.write_faults(run.faults_tsv, settings)
    if run.primers_bed:
        truth.write_primers(run.primers_bed, genome, sequencing.amplicons, settings.primer_length)
    return run


class _Sequencing:
    """A genome, a sample of it, and the steps from its molecules to reads."""

    def __init__(self, settings: ReadSettings, genome: Genome | None) -> None:
        self.settings = settings
        genome_rng = np.random.default_rng([settings.seed, 0])
        self._rng = np.random.default_rng([settings.seed, 1, settings.sample_seed])
        # Artefacts have their own streams, so that adding damage leaves the molecules as they were.
        site_rng = np.random.default_rng([settings.seed, 2])
        self._artefact_rng = np.random.default_rng([settings.seed, 3, settings.sample_seed])

        self.genome = genome = genome or genomes.random_genome(settings, genome_rng)
        genomes.plant_repeats(genome, settings, site_rng)
        self._hairpins = genomes.plant_hairpins(genome, settings, site_rng)
        self.amplicons = library.tile_amplicons(genome, settings)
        self._primers = artefacts.plant_primer_mismatches(
            genome, self.amplicons, settings, site_rng
        )
        damaged = settings.genome_length if settings.oxidation or settings.deamination else 0
        proneness = site_rng.integers(0, 256, damaged, np.uint8)
        self._chemistry = artefacts.Chemistry(genome, settings, proneness)
        self.errors = genomes.plant_errors(genome, settings, genome_rng)
        self.variants = genomes.plant_variants(genome, self.errors, settings, self._rng)
        self.indels = plant_indels(genome, self.variants, settings, self._artefact_rng)
        self._hidden_for = self.indels.hidden_for(genome)
        self._copies = plant_copies(genome, settings, np.random.default_rng([settings.seed, 4]))
        if settings.normal:
            self.variants = self.variants.present()
        if settings.library_index:
            seeds = [settings.seed, 5, settings.sample_seed, settings.library_index]
            self._rng, self._artefact_rng = np.random.default_rng(seeds).spawn(2)
        self._library_errors = genomes.plant_library_errors(genome, settings, self._artefact_rng)
        # Molecules by cause, position, and wrong base or index of the slip.
        self.shown: Counter[tuple[Cause, int, int]] = Counter()

    def windows(self, fastqs: list[BgzfWriter]) -> Iterator[tuple[range, Records]]:
        settings, rng, extra = self.settings, self._rng, self._artefact_rng
        instrument = Instrument(settings)
        depth = settings.depth * (settings.family_size if settings.umi else 1)
        width = max(1, int(_BASES_PER_WINDOW / max(depth, 1)))
        molecules_read = settings.library_index * _NAMES_PER_LIBRARY
        for start in range(0, settings.genome_length, width):
            window = range(start, min(start + width, settings.genome_length))
            molecules = library.draw_molecules(self.genome, self.amplicons, window, settings, rng)
            if len(molecules.start) == 0:
                continue
            true, aligned, bases = self._prepare(molecules)
            family, umis = flow_cell.draw_families(
                len(molecules.start), molecules_read, settings, extra
            )
            if settings.umi:
                bases = bases[true.reads_of(family)]
                true, aligned = true.copied(family), aligned.copied(family)
            qualities = instrument.sequence(bases, true, self.errors, rng)
            numbers = molecules_read + np.arange(len(family))
            molecules_read += len(numbers)
            clusters = flow_cell.place_clusters(numbers, umis, settings, extra)
            flow_cell.add_faults(bases, true, clusters, settings, extra)
            for mate, fastq in enumerate(fastqs):
                reads = slice(mate * len(numbers), (mate + 1) * len(numbers))
                names = clusters.names(settings)
                fastq.write(fastq_bytes(names, bases[reads], qualities[reads]))
            yield window, encode_records(self.genome, aligned, bases, qualities, clusters, settings)

    def _prepare(self, molecules: library.Molecules) -> tuple[Layout, Layout, Bases]:
        """How the reads truly lie, how an aligner lays them, and their bases before sequencing."""
        genome, settings, rng, extra = self.genome, self.settings, self._rng, self._artefact_rng
        molecules = library.give_indels(molecules, self.indels, extra)
        molecules, diverged, unlike = self._copies.mix_in(molecules, extra)
        folded, foreign = artefacts.fold(genome, self._hairpins, molecules, settings, extra)
        plain = ~molecules.has_indel()
        plain[folded.molecule] = plain[unlike.any(axis=0)] = False
        true = aligned = library.lay_out(molecules, plain, settings, rng)
        if len(molecules.indel):
            true = library.with_indels(true, molecules, self.indels)
            aligned = aligner.without_end_gaps(true, self._hidden_for, settings.misaligned_ends)
        aligned = aligner.with_clipped_ends(
            aligned, molecules.end - molecules.start, np.maximum(foreign, unlike)
        )

        bases = library.templates(genome, self.indels, true, rng)
        if settings.fastq:
            library.add_adapters(bases, true)
        library.add_variants(bases, true, molecules, self.variants, rng)
        if settings.has_artefacts:
            changes = [folded, *diverged, *self._chemistry.changes(molecules, true, extra)]
            changes.append(artefacts.library_changes(self._library_errors, molecules, extra))
            if settings.amplicon_length:
                changes.append(artefacts.primer_changes(self.amplicons, self._primers, molecules))
            for some in changes:
                self._count_aligned(artefacts.apply(some, genome, true, bases), aligned)
            self._count(artefacts.misaligned(genome, true, aligned, bases))
            read, column = np.nonzero(aligned.indel >= 0)
            indel = aligned.indel[read, column]
            read, slip = read[self.indels.is_slip[indel]], indel[self.indels.is_slip[indel]]
            self._count(
                Changes(Cause.SLIPPAGE, true.molecule[read], self.indels.position[slip], slip)
            )
        return true, aligned, bases

    def _count_aligned(self, changes: Changes, aligned: Layout) -> None:
        reads = aligned.reads_of(changes.molecule)
        _, called = aligned.cycle_at(reads, np.tile(changes.position, aligned.mates))
        self._count(changes.select(np.nonzero(called.reshape(aligned.mates, -1))[1]))

    def _count(self, changes: Changes) -> None:
        distinct = np.unique(np.column_stack(changes[1:]), axis=0)
        self.shown.update((changes.cause, at, what) for _, at, what in distinct.tolist())


def _in_coordinate_order(windows: Iterator[tuple[range, Records]]) -> Iterator[bytes]:
    """A read waits until no later window can have a read that starts before it."""
    waiting = None
    for window, records in windows:
        waiting = records if waiting is None else waiting + records
        due = waiting.start < window.stop - _FURTHEST_SHIFT
        yield waiting[due].sorted_bytes()
        waiting = waiting[~due]
    if waiting is not None:
        yield waiting.sorted_bytes()
