"""Random access to a FASTA reference, indexed or not. Nothing is written beside it."""

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
import pysam
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.streams import Source, StrPath, open_input

_PIECE_SIZE = 1 << 22


class Reference:
    """Made by `open_reference`. Threads may share one."""

    def __init__(self, name: str, indexed_file: str, file: str | None) -> None:
        self.name = name
        self.indexed_file = indexed_file  # for htslib, which decodes CRAM with it
        self.file = file  # the user's own, if it is no pipe
        pysam.set_verbosity(0)
        try:
            self._fasta = pysam.FastaFile(indexed_file)
        except (OSError, ValueError):
            raise self._bad_index() from None
        self._lock = threading.Lock()

    def __contains__(self, contig: str) -> bool:
        return contig in self._fasta

    @property
    def contigs(self) -> list[str]:
        return list(self._fasta.references)

    def length(self, contig: str) -> int:
        return self._fasta.get_reference_length(contig)

    def require(self, contig: str, user: str, length: int | None = None) -> None:
        """Stop unless this reference has the contig, of that length, that the file `user` names."""
        cure = "use the reference that the reads were aligned to"
        if contig not in self:
            raise DataError(f"{user} has data on {contig!r}, which {self.name} lacks; {cure}")
        if length is not None and length != self.length(contig):
            raise DataError(
                f"{contig!r} has {length:,} bases in {user} but {self.length(contig):,} in "
                f"{self.name}; {cure}"
            )

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        """Upper-case letters from `start` (from 0) up to `end`, with N beyond the contig's ends."""
        return self.letters(contig, start, end).upper()

    def letters(self, contig: str, start: int, end: int) -> bytes:
        """As `fetch`, in the file's own case."""
        first, last = max(start, 0), min(end, self.length(contig))
        if first >= last:
            return b"N" * (end - start)
        try:
            with self._lock:
                letters = self._fasta.fetch(contig, first, last).encode()
        except (OSError, ValueError):
            raise self._bad_index() from None
        if len(letters) != last - first or b">" in letters:
            raise self._bad_index()
        return b"N" * (first - start) + letters + b"N" * (end - last)

    def codes(self, contig: str, start: int, end: int) -> NDArray[np.uint8]:
        """As `fetch`, in the codes of `miscall.formats.bases`."""
        return bases.encode(self.letters(contig, start, end))

    def close(self) -> None:
        self._fasta.close()

    def _bad_index(self) -> DataError:
        return DataError(f"{self.name} doesn't match its index; run `samtools faidx` on it again")


@contextmanager
def open_reference(path: StrPath) -> Iterator[Reference]:
    """Without a current index, the reference is copied to a temporary file and indexed there."""
    with ExitStack() as stack:
        with open_input(path) as source:
            if source.kind != "FASTA":
                raise source.wrong_kind("a reference in FASTA format")
            file = source.file
            if file is None or not _has_current_index(file):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="miscall-"))
                file = os.path.join(folder, "reference.fa")
                with open(file, "wb") as copy, open(file + ".fai", "wb") as index:
                    _copy_and_index(source, copy, index)
        reference = Reference(source.name, file, source.file)
        stack.callback(reference.close)
        yield reference


def _has_current_index(file: str) -> bool:
    with open(file, "rb") as raw:
        suffixes = (".fai", ".gzi") if raw.read(2) == b"\x1f\x8b" else (".fai",)
    return all(
        os.path.exists(file + suffix) and os.path.getmtime(file + suffix) >= os.path.getmtime(file)
        for suffix in suffixes
    )


def _copy_and_index(source: Source, copy: IO[bytes], index: IO[bytes]) -> None:
    """One line for each sequence, so that uneven lines and blank ones do no harm."""
    starts: dict[bytes, int] = {}
    name = b""

    def end_sequence() -> None:
        if starts:
            length = copy.tell() - starts[name]
            width = max(length, 1)
            index.write(b"%s\t%d\t%d\t%d\t%d\n" % (name, length, starts[name], width, width + 1))
            copy.write(b"\n")

    while piece := source.stream.read(_PIECE_SIZE):
        if piece.rfind(b">") > piece.rfind(b"\n"):
            piece += source.stream.readline()
        for part in re.split(rb"(>[^\r\n]*)", piece):
            if part.startswith(b">"):
                end_sequence()
                name = b"".join(part[1:].split()[:1])
                if not name or name in starts:
                    problem = f"two sequences named {name.decode(errors='replace')!r}"
                    problem = problem if name else "a nameless sequence"
                    raise DataError(f"{source.name} has {problem}")
                copy.write(b">%s\n" % name)
                starts[name] = copy.tell()
            elif starts:
                copy.write(part.translate(None, b" \t\r\n"))
    end_sequence()
