"""pysam's samtools as a child process: it converts SAM and CRAM, and sorts.

A process of its own can be stopped by Ctrl-C, and keeps htslib's messages off the terminal.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from miscall.errors import DataError

_CHILD = """
import os, sys, pysam
output = os.dup(1)
command, *arguments = sys.argv[1:]
try:
    getattr(pysam, command)("--no-PG", "-o", f"/dev/fd/{output}", *arguments, catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
"""
# Otherwise glibc returns each CRAM slice's memory to the system, and faults it in for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 27)}


@dataclass
class Samtools:
    stdin: IO[bytes]
    stdout: IO[bytes]
    _process: subprocess.Popen[bytes]
    _messages: IO[bytes]
    _subject: str
    _pump: threading.Thread | None = None
    _pump_error: Exception | None = None

    def feed(self, write: Callable[[IO[bytes]], object]) -> None:
        """Fill its input from another thread, while the caller reads `output`."""

        def pump() -> None:
            try:
                write(self.stdin)
            except BrokenPipeError:
                pass  # the child has failed, and will say why
            except Exception as error:
                self._pump_error = error
            self.close_input()

        self._start(pump)

    def drain(
        self, destination: IO[bytes], start: Callable[[IO[bytes]], bytes] | None = None
    ) -> None:
        """Copy its output from another thread, while the caller writes `stdin`.

        `start` reads the output's beginning, and gives what is written in its place.
        """

        def pump() -> None:
            try:
                destination.write(start(self.stdout) if start else b"")
                shutil.copyfileobj(self.stdout, destination)
            except Exception as error:
                self._pump_error = error
                self._process.kill()

        self._start(pump)

    def _start(self, pump: Callable[[], None]) -> None:
        self._pump = threading.Thread(target=pump, daemon=True)
        self._pump.start()

    def output(self) -> io.BufferedReader:
        """Its output, whose end raises the child's failure: that explains a cut best."""
        return io.BufferedReader(_CheckedOutput(self))

    def close_input(self) -> None:
        with suppress(BrokenPipeError):
            self.stdin.close()

    def wait(self) -> None:
        """Wait for the end, and raise whatever went wrong."""
        code = self._process.wait()
        if self._pump:
            self._pump.join(None if code == 0 else 1)
        if self._pump_error:
            raise self._pump_error
        self._messages.seek(0)
        messages = self._messages.read(1 << 16).decode(errors="replace")
        if code:
            raise DataError(f"{self._subject}: {_explain(messages)}")


class _CheckedOutput(io.RawIOBase):
    def __init__(self, child: Samtools) -> None:
        self._child = child

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = os.readv(self._child.stdout.fileno(), [buffer])
        if not size:
            self._child.wait()
        return size


@contextmanager
def samtools(command: str, arguments: Sequence[str], subject: str) -> Iterator[Samtools]:
    """Start a command that writes to `stdout`. A failure's message starts with `subject`."""
    with (
        tempfile.TemporaryDirectory(prefix="miscall-") as folder,
        open(os.path.join(folder, "messages"), "w+b") as messages,
    ):
        # An empty search path keeps htslib from looking for a CRAM's reference on the network.
        environment = {**os.environ, "TMPDIR": folder, "REF_PATH": folder, "REF_CACHE": folder}
        process = subprocess.Popen(
            [sys.executable, "-c", _CHILD, command, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            cwd=folder,
            env=environment | _KEEP_MEMORY,
            process_group=0,
        )
        assert process.stdin and process.stdout
        child = Samtools(process.stdin, process.stdout, process, messages, subject)
        try:
            yield child
        finally:
            process.kill()
            process.wait()
            child.close_input()
            process.stdout.close()


def _explain(messages: str) -> str:
    if re.search("MD5 checksum|nable to fetch reference|populate reference", messages):
        return "CRAM needs the very reference that the reads were aligned to; give it with -r"
    lines = [line for line in messages.splitlines() if line.strip()]
    errors = [line for line in lines if not line.startswith("[W::") or "Parse error" in line]
    causes = dict.fromkeys(re.sub(r"^(\[.*?\]|samtools \w+:) *", "", line) for line in errors)
    shown = [cause for cause in causes if not cause.startswith("error ")]
    return "; ".join(shown[:2])[:300] or "it is truncated or damaged; copy or make it again"
