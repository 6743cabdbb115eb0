"""A run on SAM, BAM or CRAM."""

from collections.abc import Sequence
from functools import partial

from miscall.alignments import AlignmentReader, write_alignments
from miscall.errors import UsageError
from miscall.formats.error_sites import read_error_sites
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath
from miscall.pileup.history import State, with_run
from miscall.recalibrate import findings
from miscall.recalibrate.apply import joined, locate_sites
from miscall.recalibrate.error_sites import ErrorSites
from miscall.recalibrate.learning import learn_with_sites
from miscall.recalibrate.model import Model
from miscall.recalibrate.request import ALIGNMENT_FORMATS, Recalibration, Request


def recalibrate_alignments(
    reader: AlignmentReader,
    reference: Reference | None,
    request: Request,
    sites: StrPath | None,
    outcome: State,
    arguments: Sequence[str],
) -> Recalibration:
    write = None
    if target := request.output:
        file_format, files = request.format_of(target, ALIGNMENT_FORMATS), request.files
        write = partial(
            write_alignments,
            files.bytes(target, compress=False) if file_format == "sam" else files.binary(target),
            with_run(reader.header, arguments, outcome),
            file_format=file_format,
            reference=reference,
            threads=request.settings.threads,
            level=request.compression_level,
        )
    listed = locate_sites(read_error_sites(sites), reader) if sites else ErrorSites()
    model, found = (request.given, None) if request.given else _learn(reader, reference, request)
    request.save(model)
    changes, all_sites = None, joined(found or ErrorSites(), listed)
    if write:
        recalibrator = request.recalibrator(model)
        changes = recalibrator.alignments(
            reader, write, outcome, all_sites, reference, request.settings.threads
        )

    sample = ", ".join(reader.header.samples[:3]) or request.name
    if changes and outcome is State.ORIGINAL:
        return Recalibration(model, changes, findings.describe_restoring(sample, changes))
    described = findings.describe(
        sample, model, changes, learned=not request.given, found=found, misses_sites=not sites
    )
    return Recalibration(model, changes, described)


def _learn(
    reader: AlignmentReader, reference: Reference | None, request: Request
) -> tuple[Model, ErrorSites]:
    if not reference:
        raise UsageError(
            "give -r to learn from aligned reads, or --model to apply a saved model; "
            "unaligned reads teach it as paired FASTQ"
        )
    return learn_with_sites(reader, reference, request.settings)
