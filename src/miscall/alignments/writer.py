"""Write chunks of BAM records as BAM, SAM or CRAM."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import IO

from miscall.alignments.cram_header import edit_header
from miscall.alignments.header import Header
from miscall.alignments.htslib import samtools
from miscall.formats.bgzf import DEFAULT_LEVEL, BgzfWriter
from miscall.formats.reference import Reference


def write_alignments(
    stream: IO[bytes],
    header: Header,
    chunks: Iterable[bytes | bytearray | memoryview],
    file_format: str = "bam",
    reference: Reference | None = None,
    threads: int = 1,
    level: int | None = DEFAULT_LEVEL,
) -> None:
    """`level` is the compression. CRAM without a reference stores its bases in full."""
    if file_format == "bam":
        writer = BgzfWriter(stream, level, threads)
        writer.write(header.to_bytes())
        for chunk in chunks:
            writer.write(chunk)
        writer.finish()
        return
    arguments = ["-h", "-O", file_format, "-@", str(threads - 1)]
    start = None
    if file_format == "cram":
        arguments += ["--output-fmt-option=version=3.0"]  # Picard and GATK can't read 3.1
        arguments += [f"--output-fmt-option=level={level}"] * (level is not None)
        if reference and reference.file != reference.indexed_file:
            start = partial(edit_header, edit=partial(_name_own_file, reference))
        arguments += ["-T", reference.indexed_file] if reference else ["--output-fmt-option=no_ref"]
    with samtools("view", [*arguments, "-"], f"can't write {file_format.upper()}") as child:
        child.drain(stream, start)
        with suppress(BrokenPipeError):  # `wait` knows the cause
            child.stdin.write(header.to_bytes())
            child.stdin.writelines(chunks)
        child.close_input()
        child.wait()


def _name_own_file(reference: Reference, text: bytes) -> bytes:
    """htslib names the file that it read, which here is our temporary copy."""
    own = f"\tUR:{reference.file}" if reference.file and reference.file.isprintable() else ""
    return text.replace(os.fsencode(f"\tUR:{reference.indexed_file}"), os.fsencode(own))
