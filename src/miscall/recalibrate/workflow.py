"""qual-recalibrate as a function."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from miscall.alignments import AlignmentReader, ReadFilter, write_alignments
from miscall.errors import UsageError, refuse
from miscall.formats.error_sites import read_error_sites
from miscall.formats.outputs import Outputs, staged
from miscall.formats.outputs import output_format as format_by_suffix
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath, listed, open_input
from miscall.pileup.history import State, with_run
from miscall.pileup.read_checks import looks_like_phred64, read_warnings
from miscall.recalibrate import findings
from miscall.recalibrate.apply import Changes, Recalibrator, locate_sites
from miscall.recalibrate.bins import choose_binning
from miscall.recalibrate.evidence import LearnSettings
from miscall.recalibrate.learning import learn
from miscall.recalibrate.model import Model, load_model
from miscall.report.findings import Findings, sample_from_path

_ALIGNMENT_FORMATS, _FASTQ_FORMATS = ("bam", "sam", "cram"), ("fastq", "fastq.gz")
_SUFFIXES = {f".{name}": name for name in (*_ALIGNMENT_FORMATS, "fastq")}
_SUFFIXES |= {".fq": "fastq", ".gz": "fastq.gz", ".bgz": "fastq.gz"}


@dataclass(frozen=True)
class Recalibration:
    model: Model
    changes: Changes | None  # None if no reads were written
    findings: Findings


def qual_recalibrate(
    input: StrPath,
    reference: StrPath | None = None,
    *,
    output: StrPath | None = None,
    output_format: str | None = None,
    quality_scale: str = "phred33",
    model: StrPath | None = None,
    no_model: bool = False,
    restore: bool = False,
    save_model: StrPath | None = None,
    known_sites: StrPath | Sequence[StrPath] | None = None,
    control: bool = False,
    control_contig: str | Sequence[str] | None = None,
    primers: StrPath | None = None,
    sites: StrPath | None = None,
    bins: Sequence[int] | None = None,
    discard_old_qualities: bool = False,
    input2: StrPath | None = None,
    output2: StrPath | None = None,
    seed: int = 0,
    threads: int = 1,
    arguments: Sequence[str] = (),
    outputs: Outputs | None = None,
    **options: Any,
) -> Recalibration:
    """Without `output` it only learns. `arguments` go into the @PG line.

    `options` are those of the read filter, and `interleaved`, `read_number` and `read_group`.
    """
    read_filter, known = ReadFilter.taken_from(options), listed(known_sites)
    given = load_model(model) if model else Model({}) if no_model or restore else None
    if not given and not reference:
        raise UsageError("give -r to learn from aligned reads, or --model to apply a saved model")
    if bool(input2) != bool(output2):
        raise UsageError("a second input and --output2 go together, for FASTQ mates")

    def recalibrator(chosen: Model) -> Recalibrator:
        return Recalibrator(chosen, quality_scale, choose_binning(bins or (), chosen))

    def format_of(target: StrPath, possible: Sequence[str]) -> str:
        chosen = format_by_suffix(target, output_format, _SUFFIXES, possible[0])
        if chosen not in possible:
            raise UsageError(
                f"this input can be written as {' or '.join(possible)}, not as {chosen}"
            )
        return chosen

    with ExitStack() as stack:
        files = stack.enter_context(
            staged(outputs, input, input2, reference, model, sites, primers, *known)
        )
        source = stack.enter_context(open_input(input, rewindable=bool(output and not given)))
        # A failed aligner leaves nothing at all, which is no valid BAM.
        wants_fastq = (
            format_by_suffix(output or "", output_format, _SUFFIXES, "") not in _ALIGNMENT_FORMATS
        )
        if source.kind == "FASTQ" or (
            source.kind == "empty" and wants_fastq and given and not restore
        ):
            if not given or not output:
                raise UsageError(
                    "FASTQ needs --model; learn one from aligned reads of the same run"
                )
            refuse({"restore": restore, "sites": sites}, "needs aligned reads, not FASTQ")
            streams = [
                files.bytes(target, compress=format_of(target, _FASTQ_FORMATS) == "fastq.gz")
                for target in filter(None, (output, output2))
            ]
            mates = [stack.enter_context(open_input(input2))] if input2 else []
            changes = recalibrator(given).fastq([source, *mates], streams, **options)
            described = findings.describe(sample_from_path(input), given, changes, learned=False)
            return Recalibration(given, changes, described)

        genome = stack.enter_context(open_reference(reference)) if reference else None
        reader = stack.enter_context(AlignmentReader(source, genome))
        refuse({"input2": input2, **options}, "is only for FASTQ")
        sample = ", ".join(reader.header.samples[:3]) or sample_from_path(input)
        if output:
            file_format = format_of(output, _ALIGNMENT_FORMATS)
            stream = (
                files.bytes(output, compress=False)
                if file_format == "sam"
                else files.binary(output)
            )
        rates = locate_sites(read_error_sites(sites), reader) if sites else None
        has_old_scale = quality_scale == "phred33" and looks_like_phred64(reader)
        if not (used := given):
            assert genome
            settings = LearnSettings(
                read_filter=read_filter,
                primers=primers,
                known_sites=known,
                control=control,
                control_contigs=listed(control_contig),
                quality_scale=quality_scale,
                seed=seed,
                threads=threads,
            )
            used = learn(reader, genome, settings)
        learned = None if given else used.training
        counts = (learned.reads, learned.skipped_reads) if learned else (0, {})
        warnings = read_warnings(*counts, has_old_scale)
        if save_model:
            used.save(files.text(save_model))
        if not output:
            described = findings.describe(sample, used, None, learned=True)
            return Recalibration(used, None, described.with_warnings(warnings))
        outcome = (
            State.ORIGINAL if restore else State.DISCARDED if discard_old_qualities else State.KEPT
        )
        header = with_run(reader.header, arguments, outcome)
        write = partial(
            write_alignments,
            stream,
            header,
            file_format=file_format,
            reference=genome,
            threads=threads,
        )
        changes = recalibrator(used).alignments(reader, write, outcome, rates, genome)
    if restore:
        return Recalibration(used, changes, findings.describe_restoring(sample, changes))
    described = findings.describe(sample, used, changes, learned=not given)
    return Recalibration(used, changes, described.with_warnings(warnings))
