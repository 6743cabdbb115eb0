"""Build test-data/: the small inputs of the tests, the tutorial and the Galaxy wrappers."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam

from miscall.formats.tables import write_table
from miscall.simulate import intensities, truth
from miscall.simulate.genome import Variants
from miscall.simulate.reads import Simulation, simulate_reads
from miscall.simulate.settings import ReadSettings

FIRST_SAMPLE = ReadSettings(
    genome_length=12_000,
    contigs=2,
    depth=100,
    insert_mean=120,
    insert_sd=15,
    variant_density=0.01,
    allele_fractions=(0.25, 0.5, 0.5, 0.5, 1.0),
    error_sites=80,
    error_rates=(0.2, 0.7),
    overstatement=2,
    cycle_overstatement=4,
    context_overstatement=4,
)
SECOND_SAMPLE = replace(FIRST_SAMPLE, sample="sample2", sample_seed=2, depth=60)
AMPLICONS = ReadSettings(
    genome_length=1_500,
    depth=200,
    read_length=150,
    amplicon_length=250,
    variant_density=0.01,
    allele_fractions=(0.1, 0.3, 1.0),
    error_sites=10,
    error_rates=(0.3, 0.6),
    sample="amplicons",
)
TUMOUR = ReadSettings(
    genome_length=4_000,
    depth=200,
    variant_density=0.004,
    minor_density=0.004,
    minor_fraction=0.15,
    deamination=0.01,
    error_sites=10,
    library_errors=6,
    sample="patient",
)
_TUMOURS_OTHERS = {
    "normal": replace(TUMOUR, normal=True, depth=60, deamination=0, library_errors=0),
    "replicate": replace(TUMOUR, library=2),
}

_FASTQ_READS, _FASTQ_PAIRS = 1000, 2000
_CALLED_FRACTION, _SOMATIC_FRACTION, _CALLED_READS = 0.1, 0.03, 5


def write_test_data(folder: Path) -> None:
    first = simulate_reads(FIRST_SAMPLE, folder)
    _write_cram(first, folder / "reads.cram")
    _write_fastq(first, folder / "reads.fastq")
    _write_pairs(first, folder / "pairs_R1.fastq", folder / "pairs_R2.fastq")
    truth.write_variants(folder / "calls.vcf", first.genome, _naive_calls(first), "sample1")
    _add_library(SECOND_SAMPLE, folder / "sample2.bam", folder / "sample2-true-variants.vcf")
    tumour = simulate_reads(TUMOUR, folder / "tumour")
    calls = _naive_calls(tumour, _SOMATIC_FRACTION)
    truth.write_variants(folder / "tumour" / "calls.vcf", tumour.genome, calls, TUMOUR.sample)
    for name, settings in _TUMOURS_OTHERS.items():
        _add_library(settings, folder / "tumour" / f"{name}.bam")
    amplicons = simulate_reads(AMPLICONS, folder / "amplicons")
    _write_ivar_table(amplicons, folder / "amplicons" / "ivar.tsv")
    intensities.write_test_data(folder)


def _add_library(settings: ReadSettings, bam: Path, variants: Path | None = None) -> None:
    with TemporaryDirectory() as scratch:
        run = simulate_reads(settings, scratch)
        shutil.copyfile(run.bam, bam)
        shutil.copyfile(f"{run.bam}.bai", f"{bam}.bai")
        if variants:
            shutil.copyfile(run.variants_vcf, variants)


def _write_ivar_table(run: Simulation, path: Path) -> None:
    """The naive calls, under the names that iVar gives these columns."""
    calls = _naive_calls(run)
    rows = (
        ("chr1", position + 1, "ACGT"[run.genome.bases[position]], "ACGT"[alt], share, "TRUE")
        for position, alt, share in zip(calls.position, calls.alt, calls.fraction, strict=True)
    )
    with path.open("w") as table:
        write_table(table, ("REGION", "POS", "REF", "ALT", "ALT_FREQ", "PASS"), rows)


def _write_cram(run: Simulation, path: Path) -> None:
    """htslib notes the reference's absolute path in the header, so that is taken out again."""
    with TemporaryDirectory() as scratch:
        cram, header = Path(scratch, "reads.cram"), Path(scratch, "header.sam")
        options = ["--no-PG", "-O", "cram,version=3.0", "-T", str(run.reference)]
        pysam.view(*options, "-o", str(cram), str(run.bam), catch_stdout=False)
        text = str(pysam.view("--no-PG", "-H", str(cram)))
        header.write_text(re.sub(r"\tUR:[^\t\n]*", "", text))
        # In a child process, because pysam can't redirect this command's CRAM output.
        reheader = "import pysam, sys; pysam.reheader('--no-PG', *sys.argv[1:])"
        with path.open("wb") as output:
            subprocess.run(
                [sys.executable, "-c", reheader, header, cram], stdout=output, check=True
            )
    pysam.index(str(path))


def _write_fastq(run: Simulation, path: Path) -> None:
    with pysam.AlignmentFile(str(run.bam)) as bam, path.open("w") as fastq:
        first_mates = (read for read in bam if read.is_read1)
        fastq.writelines(map(_fastq_record, islice(first_mates, _FASTQ_READS)))


def _write_pairs(run: Simulation, *paths: Path) -> None:
    with pysam.AlignmentFile(str(run.bam)) as bam:
        reads = sorted(bam, key=lambda read: (read.query_name, read.is_read2))
    for mate, path in enumerate(paths):
        path.write_text("".join(map(_fastq_record, reads[mate : 2 * _FASTQ_PAIRS : 2])))


def _fastq_record(read: pysam.AlignedSegment) -> str:
    qualities = "".join(chr(quality + 33) for quality in read.get_forward_qualities() or ())
    return f"@{read.query_name}\n{read.get_forward_sequence()}\n+\n{qualities}\n"


def _naive_calls(run: Simulation, fraction: float = _CALLED_FRACTION) -> Variants:
    """Every site where enough calls agree on another base, whatever their quality or direction."""
    with pysam.AlignmentFile(str(run.bam)) as bam:
        counts = np.hstack([bam.count_coverage(c, quality_threshold=0) for c in bam.references])
    depth = counts.sum(axis=0)
    counts[run.genome.bases, np.arange(len(depth))] = 0
    support = counts.max(axis=0)
    called = np.flatnonzero(support >= np.maximum(_CALLED_READS, fraction * depth))
    alt = counts.argmax(axis=0).astype(np.uint8)
    return Variants(called, alt[called], support[called] / depth[called])
