"""Open a file or standard input, gzipped or not, and tell by its content what it holds."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any, BinaryIO, TextIO, TypeVar, cast

from isal import igzip, isal_zlib

from miscall.errors import DataError
from miscall.formats import bgzf, progress

StrPath = str | os.PathLike[str]
_Path = TypeVar("_Path", bound=StrPath)
STDIO = "-"
_HEAD_SIZE = 1 << 14

_START = rb"(\xef\xbb\xbf)?\s*"
# The first match wins: a SAM header also starts with the "@" of FASTQ.
_SIGNATURES = {
    "empty": rb"\Z",
    "BAM": rb"BAM\x01",
    "CRAM": rb"CRAM[\x01-\x04]",
    "BCF": rb"BCF[\x02\x04]",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar",
    "VCF": _START + rb"##fileformat=VCF",
    "SAM": _START + rb"@(HD|SQ|RG|PG|CO)\t|[^\t\n]+\t\d+\t[^\t\n]+\t\d+\t\d+\t(\*|\d+[MIDNSHP=X])",
    "FASTQ": _START + rb"@",
    "FASTA": _START + rb">",
    "UTF-16 text": rb"\xff\xfe|\xfe\xff",
    "binary": rb"[^\0]*\0",
    "text": rb"",
}


@dataclass(frozen=True)
class Source:
    """An opened input. `stream` gives its bytes from the start, decompressed."""

    name: str  # for messages
    stream: io.BufferedReader
    kind: str  # a key of _SIGNATURES
    file: str | None  # its absolute path, if it can be opened again

    def wrong_kind(self, expected: str) -> DataError:
        if self.kind == "empty":
            return DataError(f"{self.name} is empty; expected {expected}")
        if self.kind == "UTF-16 text":
            return DataError(f"{self.name} is UTF-16 text; expected {expected}, saved as UTF-8")
        return DataError(f"{self.name} holds {self.kind} data; expected {expected}")

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        try:
            yield io.TextIOWrapper(self.stream, encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise DataError(f"{self.name} is not UTF-8 text; save it as UTF-8") from None


def listed(values: _Path | Sequence[_Path] | None) -> list[_Path]:
    """For an option that may be repeated: one value, several or none."""
    return [cast(_Path, values)] if isinstance(values, str | os.PathLike) else list(values or ())


def display_name(path: StrPath) -> str:
    """With the option that gave it, if it came from a command line."""
    name = "standard input" if path == STDIO else os.fspath(path)
    return f"{name} ({option})" if (option := getattr(path, "option", "")) else name


@contextmanager
def open_input(path: StrPath, *, rewindable: bool = False) -> Iterator[Source]:
    """Open `path` ("-" is standard input). With `rewindable`, a pipe is first copied to a file."""
    name = display_name(path)
    is_file = path != STDIO and os.path.isfile(path)
    with ExitStack() as stack:
        # Unbuffered: closing a buffer would wait for a thread that is stuck on an idle pipe.
        raw = stack.enter_context(io.FileIO(0 if path == STDIO else path, closefd=path != STDIO))
        if rewindable and not is_file:
            copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="miscall-"))
            shutil.copyfileobj(raw, copy)
            copy.flush()
            yield replace(stack.enter_context(open_input(copy.name)), name=name)
            return
        advance = stack.enter_context(progress.bar(name, os.fstat(raw.fileno()).st_size))
        stream = decompressed(raw, name, advance)
        head = stream.peek()
        kind = next(kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head))
        if kind == "FASTQ" and isinstance(stream.raw, _Gunzipped):
            stream.raw.needs_end_marker = False  # bcl2fastq2 writes none
        yield Source(name, stream, kind, os.path.abspath(path) if is_file else None)


def decompressed(
    raw: IO[bytes], name: str, advance: Callable[[int], object] = progress.ignore
) -> io.BufferedReader:
    """The content of `raw` from where it stands. Damaged or cut gzip raises DataError."""
    watched = _Watched(raw, advance)
    stream: io.BufferedReader = io.BufferedReader(watched, _HEAD_SIZE)
    head = stream.peek()
    if not head.startswith(b"\x1f\x8b"):
        return stream
    return io.BufferedReader(_Gunzipped(stream, watched, name, bgzf.is_bgzf(head)), _HEAD_SIZE)


class _Watched(io.RawIOBase):
    """Fills every read, so that `peek` is reliable on a pipe, and remembers the last bytes."""

    def __init__(self, raw: Any, advance: Callable[[int], object]) -> None:
        self._raw = raw
        self._advance = advance
        self.tail = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        buffer, size = memoryview(buffer), 0
        while size < len(buffer) and (added := self._raw.readinto(buffer[size:])):
            size += added
        keep = len(bgzf.END_MARKER)
        self.tail = (self.tail + bytes(buffer[max(size - keep, 0) : size]))[-keep:]
        self._advance(size)
        return size


class _Gunzipped(io.RawIOBase):
    def __init__(self, stream: BinaryIO, watched: _Watched, name: str, is_bgzf: bool) -> None:
        self._gzip = igzip.open(stream)
        self._watched = watched
        self._name = name
        self.needs_end_marker = is_bgzf

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._gzip.readinto(buffer)
        except EOFError:
            raise DataError(f"{self._name} is truncated; copy or make it again") from None
        except (igzip.BadGzipFile, isal_zlib.IsalError) as error:  # type: ignore[misc]
            raise DataError(f"{self._name} is damaged ({error}); copy or make it again") from None
        # BGZF cut between two blocks is still valid gzip.
        if size == 0 and self.needs_end_marker and self._watched.tail != bgzf.END_MARKER:
            raise DataError(
                f"{self._name} is truncated (its end marker is missing); copy or make it again"
            )
        return size
