"""A run on one FASTQ file, or on two of mates."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from miscall.errors import UsageError, refuse
from miscall.formats.streams import Source, StrPath, open_input
from miscall.recalibrate import findings
from miscall.recalibrate.learning import fit_model
from miscall.recalibrate.mate_evidence import LIBRARY_ERROR_RATE, gather_mate_evidence
from miscall.recalibrate.model import Model
from miscall.recalibrate.request import FASTQ_FORMATS, Recalibration, Request


def recalibrate_fastq(
    sources: Sequence[Source],
    request: Request,
    output2: StrPath | None,
    *,
    interleaved: bool = False,
    read_number: int | None = None,
    read_group: str | None = None,
    library_error_rate: float | None = None,
    force: bool = False,
) -> Recalibration:
    """To learn and apply, the sources must be files or rewindable."""
    streams = [
        request.files.bytes(
            target,
            compress=request.format_of(target, FASTQ_FORMATS) == "fastq.gz",
            level=request.compression_level,
            threads=request.settings.threads,
        )
        for target in filter(None, (request.output, output2))
    ]
    if model := request.given:
        refuse({"library_error_rate": library_error_rate is not None}, "is only for learning")
    else:
        refuse({"read_group": read_group}, "is only for a saved --model")
        model = _learn(sources, request, interleaved, library_error_rate)
    request.save(model)
    changes = None
    if streams:
        with ExitStack() as stack:
            changes = request.recalibrator(model).fastq(
                sources if request.given else [_reopened(each, stack) for each in sources],
                streams,
                interleaved=interleaved,
                read_number=read_number,
                read_group=read_group,
                force=force or not request.given,
            )
    described = findings.describe(request.name, model, changes, learned=not request.given)
    return Recalibration(model, changes, described)


def _learn(
    sources: Sequence[Source], request: Request, interleaved: bool, library_error_rate: float | None
) -> Model:
    settings = request.settings
    if len(sources) == 1 and not interleaved:
        raise UsageError(
            "FASTQ needs --model, or both mates to learn from: two files, or one with --interleaved"
        )
    aligned = ("known_sites", "control", "control_contigs", "primers")
    refuse(
        {name.replace("contigs", "contig"): getattr(settings, name) for name in aligned},
        "needs aligned reads, not FASTQ",
    )
    rate = LIBRARY_ERROR_RATE if library_error_rate is None else library_error_rate
    return fit_model(gather_mate_evidence(sources, settings, rate, request.name), settings.threads)


def _reopened(source: Source, stack: ExitStack) -> Source:
    assert source.file
    return replace(stack.enter_context(open_input(source.file)), name=source.name)
