"""qual-recalibrate as a function."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from miscall.alignments import AlignmentReader, ReadFilter
from miscall.errors import UsageError, refuse
from miscall.formats.indexes import index_at_commit
from miscall.formats.outputs import Outputs, staged
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath, listed, open_input
from miscall.pileup.history import State
from miscall.recalibrate.evidence import LearnSettings
from miscall.recalibrate.model import Model, load_model
from miscall.recalibrate.on_alignments import recalibrate_alignments
from miscall.recalibrate.on_fastq import recalibrate_fastq
from miscall.recalibrate.request import ALIGNMENT_FORMATS, Recalibration, Request
from miscall.report.findings import sample_from_path


def qual_recalibrate(
    input: StrPath,
    reference: StrPath | None = None,
    *,
    output: StrPath | None = None,
    output_format: str | None = None,
    write_index: bool = False,
    compression_level: int | None = None,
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

    `options` are those of the read filter, and for FASTQ `interleaved`, `read_number`,
    `read_group`, `library_error_rate` and `force`.
    """
    settings = LearnSettings(
        read_filter=ReadFilter.taken_from(options),
        primers=primers,
        known_sites=listed(known_sites),
        control=control,
        control_contigs=listed(control_contig),
        quality_scale=quality_scale,
        seed=seed,
        threads=threads,
    )
    given = load_model(model) if model else Model({}) if no_model or restore else None
    if bool(input2 and output) != bool(output2):
        raise UsageError("a second input and --output2 go together, for FASTQ mates")

    with ExitStack() as stack:
        inputs = input, input2, reference, model, sites, primers, *settings.known_sites
        request = Request(
            given=given,
            settings=settings,
            files=stack.enter_context(staged(outputs, *inputs)),
            output=output,
            output_format=output_format,
            compression_level=compression_level,
            save_model=save_model,
            bins=bins or (),
            name=sample_from_path(input),
        )
        twice = not given and bool(output or reference)
        source = stack.enter_context(open_input(input, rewindable=twice))
        # A failed aligner leaves nothing at all, which is no valid BAM.
        may_be_fastq = not request.wants_alignments and not restore and (given or not reference)
        if source.kind == "FASTQ" or (source.kind == "empty" and may_be_fastq):
            aligned_only = {"restore": restore, "sites": sites, "write_index": write_index}
            refuse(aligned_only, "needs aligned reads, not FASTQ")
            mates = [stack.enter_context(open_input(input2, rewindable=twice))] if input2 else []
            return recalibrate_fastq([source, *mates], request, output2, **options)

        genome = stack.enter_context(open_reference(reference)) if reference else None
        reader = stack.enter_context(AlignmentReader(source, genome))
        refuse({"input2": input2, **options}, "is only for FASTQ")
        if write_index:
            chosen = request.format_of(output or "", ALIGNMENT_FORMATS)
            index_at_commit(request.files, output, chosen)
        outcome = State.DISCARDED if discard_old_qualities else State.KEPT
        return recalibrate_alignments(
            reader, genome, request, sites, State.ORIGINAL if restore else outcome, arguments
        )
