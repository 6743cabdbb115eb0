"""Blocks that wait on disk, so that memory stays flat."""

import marshal
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from isal import isal_zlib

from miscall.scan.counts import CALL, Block
from miscall.scan.counts_file import as_columns, from_columns
from miscall.scan.totals import CANDIDATE

_IN_MEMORY = 1 << 16  # bytes


class SpilledBlocks:
    """They can be read many times, and vanish with this object.

    A cohort has thousands of these, so none keeps its file open.
    """

    def __init__(self, blocks: Iterable[Block] = (), rows: np.dtype[np.void] = CANDIDATE) -> None:
        self._rows = rows
        self._path = ""
        self._written: list[int] = []  # sizes
        self._waiting: list[bytes] = []
        for block in blocks:
            self.add(block)

    def add(self, block: Block) -> None:
        if len(block.sites):
            self._waiting.append(self._encode(block))
            if sum(map(len, self._waiting)) > _IN_MEMORY:
                self._write()

    def __iter__(self) -> Iterator[Block]:
        if self._path:
            with open(self._path, "rb") as file:
                yield from map(self._decode, map(file.read, self._written))
        yield from map(self._decode, self._waiting)

    def _write(self) -> None:
        if not self._path:
            descriptor, self._path = tempfile.mkstemp(prefix="miscall-")
            os.close(descriptor)
            weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        with open(self._path, "ab") as file:
            self._written += map(file.write, self._waiting)
        self._waiting = []

    def _encode(self, block: Block) -> bytes:
        return marshal.dumps((block.sites.tobytes(), block.calls.tobytes()))

    def _decode(self, piece: bytes) -> Block:
        sites, calls = marshal.loads(piece)
        return Block(np.frombuffer(bytearray(sites), self._rows), np.frombuffer(calls, CALL))


class SpilledCounts(SpilledBlocks):
    """For a row at every site, which takes a fraction of the room as compressed columns."""

    def _encode(self, block: Block) -> bytes:
        columns = [(name, of.dtype.str, of.tobytes()) for name, of in as_columns(block).items()]
        return isal_zlib.compress(marshal.dumps(columns), 1)

    def _decode(self, piece: bytes) -> Block:
        columns = marshal.loads(isal_zlib.decompress(piece))
        return from_columns({name: np.frombuffer(data, kind) for name, kind, data in columns})
