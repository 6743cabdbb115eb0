"""Refuse inputs and outputs that can't work, before any work starts."""

import argparse
import errno
import os
import stat
from collections.abc import Iterator
from typing import TypeVar

from miscall.cli.arguments import InputPath, OutputPath
from miscall.errors import UsageError
from miscall.formats.streams import STDIO, display_name

PathType = TypeVar("PathType", InputPath, OutputPath)


def paths_of(args: argparse.Namespace, kind: type[PathType]) -> list[PathType]:
    return [path for _, path in _values(args) if isinstance(path, kind)]


def name_inputs(args: argparse.Namespace) -> None:
    """Messages then say which input is at fault, even if one file was given for two."""
    for name, path in _values(args):
        if isinstance(path, InputPath) and not name.startswith("input"):
            path.option = "--" + name.replace("_", "-")


def _values(args: argparse.Namespace) -> Iterator[tuple[str, object]]:
    for name, value in vars(args).items():
        yield from ((name, item) for item in (value if isinstance(value, list) else [value]))


def check_paths(inputs: list[InputPath], outputs: list[OutputPath]) -> None:
    if inputs.count(InputPath(STDIO)) > 1:
        raise UsageError("only one input can come from standard input; name a file for the other")
    if STDIO in inputs and os.isatty(0):
        raise UsageError("no input; name a file or use a pipe")
    for path in inputs:
        if not path:
            raise UsageError(f"no file was given for {path.option or 'the input'}")
        try:
            os.stat(0 if path == STDIO else path)
        except OSError as error:
            error.filename = display_name(path)
            raise
    read = {_identity(path, 0) for path in inputs}
    written = set()
    for target in outputs:
        if not target:
            raise UsageError("an output's name is empty")
        if os.path.isdir(target) or target.endswith(os.sep):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), target)
        identity = _identity(target, 1)
        if target == os.devnull or (identity is None and target != STDIO):
            continue
        shown = "standard output" if target == STDIO else target
        if identity is not None and identity in read:
            raise UsageError(f"{shown} is also an input; write to another file")
        if identity in written:
            raise UsageError(f"two outputs go to {shown}; give each its own file")
        written.add(identity)


def _identity(path: str, standard_stream: int) -> object:
    """Equal for two names of one file or pipe; None for a terminal, a socket or a device."""
    try:
        status = os.stat(standard_stream if path == STDIO else path)
    except FileNotFoundError:
        return os.path.realpath(path)
    if stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode):
        return status.st_dev, status.st_ino
    return None
