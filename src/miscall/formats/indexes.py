"""Index an output, as `--write-index` does in samtools and bcftools."""

import os

import pysam
from pysam.utils import SamtoolsError

from miscall.errors import DataError, UsageError
from miscall.formats.outputs import Outputs, is_written_in_place
from miscall.formats.streams import STDIO, StrPath

_SUFFIXES = {"bam": ".csi", "cram": ".crai", "vcf.gz": ".csi", "bcf": ".csi"}


def index_at_commit(files: Outputs, target: StrPath | None, file_format: str) -> None:
    """Call this before opening `target`: the steps of a commit run in reverse order."""
    target = os.fspath(target or STDIO)
    if is_written_in_place(target):
        raise UsageError("--write-index needs a file to index; name one with -o")
    if file_format not in _SUFFIXES:
        raise UsageError(f"--write-index is for BAM, CRAM, BCF and vcf.gz, not for {file_format}")
    index, draft = files.path(target + _SUFFIXES[file_format]), files.path(target)

    def build() -> None:
        from pysam import bcftools

        pysam.set_verbosity(0)
        try:
            if file_format in ("bam", "cram"):
                pysam.index("-c", "-o", index, draft)
            else:
                bcftools.index("--force", "-o", index, draft)
        except SamtoolsError:
            raise DataError(
                f"{target} can't be indexed; sort the input by position, or leave out --write-index"
            ) from None

    files.at_commit(build)
