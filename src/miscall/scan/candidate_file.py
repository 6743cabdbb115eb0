"""Blocks kept on disk until the run's error rate is known, so memory stays flat."""

import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from miscall.scan.counts import CALL, Block
from miscall.scan.totals import CANDIDATE

_SIZES = struct.Struct("qq")


class CandidateFile:
    """Blocks of candidates. It can be read many times, and vanishes with this object."""

    def __init__(self, blocks: Iterable[Block] = (), rows: np.dtype[np.void] = CANDIDATE) -> None:
        self._rows = rows
        self._file = tempfile.SpooledTemporaryFile(1 << 18, prefix="miscall-")  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, self._file.close)
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> None:
        if len(block.sites):
            self._file.seek(self._size)
            self._file.write(_SIZES.pack(block.sites.nbytes, block.calls.nbytes))
            self._file.write(block.sites.tobytes() + block.calls.tobytes())
            self._size = self._file.tell()

    def __iter__(self) -> Iterator[Block]:
        offset = 0
        while offset < self._size:
            self._file.seek(offset)
            sites, calls = map(self._file.read, _SIZES.unpack(self._file.read(_SIZES.size)))
            offset = self._file.tell()
            yield Block(np.frombuffer(bytearray(sites), self._rows), np.frombuffer(calls, CALL))
