"""What a run is asked to do, whatever kind of reads it gets, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from miscall.errors import UsageError
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath
from miscall.recalibrate.apply import Changes, Recalibrator
from miscall.recalibrate.bins import choose_binning
from miscall.recalibrate.evidence import LearnSettings
from miscall.recalibrate.model import Model
from miscall.report.findings import Findings

ALIGNMENT_FORMATS, FASTQ_FORMATS = ("bam", "sam", "cram"), ("fastq", "fastq.gz")
_SUFFIXES = {f".{name}": name for name in (*ALIGNMENT_FORMATS, "fastq")}
_SUFFIXES |= {".fq": "fastq", ".gz": "fastq.gz", ".bgz": "fastq.gz"}


@dataclass(frozen=True)
class Recalibration:
    model: Model
    changes: Changes | None  # None if no reads were written
    findings: Findings


@dataclass(frozen=True, kw_only=True)
class Request:
    given: Model | None  # None to learn one
    settings: LearnSettings
    files: Outputs
    output: StrPath | None
    output_format: str | None
    compression_level: int | None
    save_model: StrPath | None
    bins: Sequence[int]
    name: str  # of the sample, where the reads give none

    @property
    def wants_alignments(self) -> bool:
        chosen = output_format(self.output or "", self.output_format, _SUFFIXES, "")
        return chosen in ALIGNMENT_FORMATS

    def format_of(self, target: StrPath, possible: Sequence[str]) -> str:
        chosen = output_format(target, self.output_format, _SUFFIXES, possible[0])
        if chosen not in possible:
            raise UsageError(
                f"this input can be written as {' or '.join(possible)}, not as {chosen}"
            )
        return chosen

    def save(self, model: Model) -> None:
        if self.save_model:
            model.save(self.files.text(self.save_model))

    def recalibrator(self, model: Model) -> Recalibrator:
        return Recalibrator(model, self.settings.quality_scale, choose_binning(self.bins, model))
