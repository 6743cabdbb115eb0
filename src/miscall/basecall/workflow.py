"""svm-basecall as a function."""

from collections.abc import Container, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

from miscall.basecall import entropy, findings
from miscall.basecall.evaluation import Evaluation
from miscall.basecall.model import CALLERS, Model
from miscall.basecall.output import ReadFiles
from miscall.basecall.pipeline import BaseCalling
from miscall.basecall.placed_bam import PlacedBam
from miscall.basecall.placement import Placer
from miscall.basecall.reads import CalledRead, ReadBatch, Shaping
from miscall.basecall.survey import SurveySettings
from miscall.basecall.svm import MAX_DEGREE
from miscall.basecall.totals import ReadTotals
from miscall.basecall.training import Method
from miscall.errors import DataError, UsageError, check_choice
from miscall.formats.illumina.source import Intensities, TileReader
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.outputs import Outputs, staged
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath, listed
from miscall.report.findings import Findings, sample_from_path

_PROGRAM = "svm-basecall"


@dataclass(frozen=True)
class CalledRun:
    reads: list[CalledRead]
    """In input order with mates interleaved, unless they only went to a file."""
    model: Model | None
    """None for an input without clusters."""
    totals: ReadTotals
    evaluations: list[Evaluation]
    """For each mate, where a reference or `calls` could check it."""
    findings: Findings
    """The closing message, and the figures of --summary."""


def svm_basecall(
    inputs: Intensities,
    *,
    output: StrPath | None = None,
    keep_reads: bool = False,
    reference: StrPath | None = None,
    format: Literal["fastq", "fastq.gz", "bam"] | None = None,
    output2: StrPath | None = None,
    index_output: StrPath | None = None,
    placed_bam: StrPath | None = None,
    save_model: StrPath | None = None,
    lanes: Container[int] | None = None,
    tiles: Container[int] | None = None,
    read_structure: str | ReadStructure | None = None,
    positions: StrPath | None = None,
    filter: StrPath | None = None,
    passed_only: bool = False,
    method: Literal["auto", "svm", "mixture"] | None = None,
    model: StrPath | Model | None = None,
    calls: StrPath | Sequence[StrPath] = (),
    max_mismatches: int = SurveySettings.mismatches,
    train_clusters: int = SurveySettings.clusters,
    train_tiles: int = SurveySettings.tiles,
    degree: int | None = None,
    full_em: bool = False,
    iupac: bool = False,
    trim: str | None = None,
    rank: bool = False,
    label: str | None = None,
    seed: int = 0,
    threads: int = 1,
    arguments: Sequence[str] = (),
    outputs: Outputs | None = None,
) -> CalledRun:
    """Train on the first tiles, or take a `model`, and call every cluster.

    The options are the command's; `arguments` go into a BAM's @PG line. The result holds the
    reads if there is no `output`, or with `keep_reads`.
    """
    reader = TileReader(inputs, lanes, tiles, read_structure, positions, filter, passed_only)
    call_files = listed(calls)
    read = *reader.paths, *call_files, reference, positions, filter, model
    saved = model if model is None or isinstance(model, Model) else Model.load(model)
    shaping = Shaping(iupac, trim, rank)
    name = _checked_method(method, saved, degree, full_em, shaping)
    if placed_bam and not reference:
        raise UsageError("--placed-bam needs --reference")
    files = ReadFiles(output, output2, index_output, format)
    sample = label or sample_from_path(next(iter(reader.paths), None))
    with staged(outputs, *read) as drafts, ExitStack() as stack:
        genome = stack.enter_context(open_reference(reference)) if reference else None
        settings = SurveySettings(genome, call_files, max_mismatches, train_clusters, train_tiles)
        training = Method(name, degree or 1, full_em, seed)
        calling = stack.enter_context(BaseCalling(reader, settings, saved or training))
        if calling.model:
            files.check(calling.model.structure)
        if save_model:
            if calling.model is None:
                raise DataError("the input has no clusters, so there is no model to save")
            calling.model.save(drafts.text(save_model))
        placed = None
        if genome and placed_bam:
            placer = calling.placer or Placer(genome, 1)
            placed = stack.enter_context(PlacedBam(placer, max_mismatches))
        reads: list[CalledRead] = []
        totals = ReadTotals()

        def take(batch: ReadBatch) -> ReadBatch:
            totals.add(batch)
            if placed:
                placed.add(batch)
            if keep_reads or output is None:
                reads.extend(batch.reads())
            return batch

        batches = map(take, calling.batches(shaping, threads))
        files.write(drafts, batches, sample, (_PROGRAM, arguments), threads)
        if placed and placed_bam:
            placed.write(drafts.binary(placed_bam), sample, (_PROGRAM, arguments), threads)
            totals.placed = placed.count
        genome_length = sum(map(genome.length, genome.contigs)) if genome else 0
    totals.failed_filter = reader.left_out
    report = findings.describe(sample, calling, totals, genome_length, bool(index_output))
    return CalledRun(reads, calling.model, totals, calling.evaluations, report)


def _checked_method(
    chosen: str | None, saved: Model | None, degree: int | None, full_em: bool, shaping: Shaping
) -> str:
    check_choice("method", chosen, CALLERS)
    check_choice("degree", degree, range(1, MAX_DEGREE + 1))
    check_choice("trim", shaping.trim, entropy.IT)
    method = saved.method if saved else chosen or "auto"
    if saved and (chosen not in (None, method) or degree or full_em):
        raise UsageError(f"the model is already trained, with --method {method}")
    for option, value in {"degree": degree, "full-em": full_em, **vars(shaping)}.items():
        owner = "svm" if option == "degree" else "mixture"
        if value and method != owner:
            raise UsageError(f"--{option} needs --method {owner}")
    return method
