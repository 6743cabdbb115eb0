"""Outputs that appear whole or not at all."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, BinaryIO, TextIO

from miscall.errors import UsageError
from miscall.formats.bgzf import DEFAULT_LEVEL, BgzfWriter
from miscall.formats.streams import STDIO, StrPath

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


def is_written_in_place(path: str) -> bool:
    """Devices, pipes and open descriptors can't be replaced by a finished file."""
    if path == STDIO or path.startswith(_DESCRIPTORS):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def output_format(
    path: StrPath, chosen: str | None, by_suffix: Mapping[str, str], default: str
) -> str:
    """The format that an option chose, else the one of the path's suffix, else the default."""
    suffixes = (suffix for suffix in by_suffix if os.fspath(path).lower().endswith(suffix))
    return chosen or by_suffix.get(max(suffixes, key=len, default=""), default)


class _NamedFile(io.FileIO):
    """A failed write, as on a full disk, names the output rather than nothing."""

    shown_as: str

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = self.shown_as
            raise


def _off_terminal(stream: BinaryIO) -> BinaryIO:
    if stream.isatty():
        raise UsageError("binary output would go to the terminal; use -o FILE or a pipe")
    return stream


class Outputs:
    """Files are written under a hidden name beside their target; `commit` renames them all.

    The streams belong to this object: callers need not close them.
    """

    def __init__(self, inputs: Iterable[StrPath] = ()) -> None:
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._drafts: dict[str, str] = {}
        self._files: list[_NamedFile] = []
        self._finishers: list[Callable[[], object]] = []
        self._scratch = ExitStack()

    def path(self, target: str) -> str:
        """Where to write `target` now, for a library that wants a file name."""
        if is_written_in_place(target):
            return target
        if os.path.realpath(target) in self._inputs:
            raise UsageError(f"{target} is also an input; write to another file")
        if target not in self._drafts:
            folder = os.path.dirname(os.path.realpath(target))
            draft = os.path.join(folder, f".miscall-{os.urandom(8).hex()}.part")
            self._drafts[target] = draft
            try:
                open(draft, "xb").close()
            except OSError as error:
                error.filename = target
                raise
            if os.path.exists(target):
                shutil.copymode(target, draft)
        return self._drafts[target]

    def binary(self, target: StrPath) -> BinaryIO:
        """A stream for data that no terminal should see, such as BAM or PNG."""
        return _off_terminal(self.bytes(target, compress=False))

    def bytes(
        self,
        target: StrPath,
        *,
        compress: bool | None = None,
        level: int | None = DEFAULT_LEVEL,
        threads: int = 1,
    ) -> BinaryIO:
        """A stream for encoded text; as BGZF with `compress`, which by default follows ".gz"."""
        if (target := os.fspath(target)) == STDIO:
            sys.stdout.flush()
            file = _NamedFile(1, "wb", closefd=False)
        else:
            opened = (os.path.realpath(file.shown_as) for file in self._files)
            if not is_written_in_place(target) and os.path.realpath(target) in opened:
                raise UsageError(f"two outputs go to {target}; give each its own file")
            file = _NamedFile(self.path(target), "ab" if is_written_in_place(target) else "wb")
        file.shown_as = "standard output" if target == STDIO else target
        self._files.append(file)
        stream: io.BufferedWriter[Any] = io.BufferedWriter(file, 1 << 16)
        self._flush_at_commit(stream)
        if compress or (compress is None and target.lower().endswith((".gz", ".bgz"))):
            packer = BgzfWriter(_off_terminal(stream), level, threads)
            self._finishers.append(packer.finish)
            stream = io.BufferedWriter(packer)
            self._flush_at_commit(stream)
        return stream

    def text(self, target: StrPath, *, compress: bool | None = None) -> TextIO:
        stream = self.bytes(target, compress=compress)
        text = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="\n")
        self._flush_at_commit(text)
        return text

    def scratch(self) -> IO[Any]:
        """A named temporary file for bytes, which lasts until the commit."""
        return self._scratch.enter_context(tempfile.NamedTemporaryFile(prefix="miscall-"))

    def at_commit(self, finish: Callable[[], object]) -> None:
        """`finish` may still write to the streams that were opened before this call."""
        self._finishers.append(finish)

    def _flush_at_commit(self, stream: BinaryIO | TextIO) -> None:
        self._finishers.append(lambda: stream.closed or stream.flush())

    def commit(self) -> None:
        for finish in reversed(self._finishers):
            finish()
        for file in self._files:
            file.close()
        for target, draft in self._drafts.items():
            os.replace(draft, os.path.realpath(target))
        self._drafts.clear()
        self._scratch.close()

    def discard(self) -> None:
        """Remove whatever was not committed. Buffered data are dropped, not written."""
        for file in self._files:
            with suppress(OSError):
                file.close()
        for draft in self._drafts.values():
            with suppress(OSError):
                os.unlink(draft)
        with suppress(OSError):
            self._scratch.close()


@contextmanager
def staged(outputs: Outputs | None, *inputs: object) -> Iterator[Outputs]:
    """A caller's own outputs, which it commits when it has added its part, or else new ones.

    No output may replace one of the `inputs` that are paths.
    """
    if outputs:
        yield outputs
        return
    outputs = Outputs(path for path in inputs if isinstance(path, str | os.PathLike))
    try:
        yield outputs
        outputs.commit()
    finally:
        outputs.discard()
