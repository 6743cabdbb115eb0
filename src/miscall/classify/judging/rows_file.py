"""A temporary table on disk, so that memory doesn't grow with the alleles and the samples."""

import errno
import os
import tempfile
from contextlib import ExitStack

import numpy as np

from miscall.pileup.terms import Integers, Records

_SPARSE = 4  # rows that lie further apart than this are read one by one


class RowsFile(ExitStack):
    """A row for each query of each sample; all zeros until it is written. Threads may share it."""

    def __init__(self, dtype: np.dtype[np.void], queries: int, samples: int) -> None:
        super().__init__()
        self._dtype, self._queries = dtype, queries
        self._descriptor = self.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        os.ftruncate(self._descriptor, samples * queries * dtype.itemsize)

    def write(self, sample: int, indexes: Integers, rows: Records) -> None:
        breaks = np.flatnonzero(np.diff(indexes, prepend=-2) != 1)
        for first, run in zip(indexes[breaks].tolist(), np.split(rows, breaks)[1:], strict=True):
            if os.pwrite(self._descriptor, run.tobytes(), self._offset(sample, first)) < run.nbytes:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def read(self, sample: int, indexes: Integers) -> Records:
        first, span = (int(indexes.min()), int(np.ptp(indexes)) + 1) if len(indexes) else (0, 0)
        size = self._dtype.itemsize
        if span <= _SPARSE * len(indexes):
            content = os.pread(self._descriptor, span * size, self._offset(sample, first))
            return np.frombuffer(content, (np.void, size)).take(indexes - first).view(self._dtype)
        offsets = (self._offset(sample, index) for index in indexes.tolist())
        rows = (os.pread(self._descriptor, size, at) for at in offsets)
        return np.frombuffer(bytearray().join(rows), self._dtype)

    def _offset(self, sample: int, index: int) -> int:
        return (sample * self._queries + index) * self._dtype.itemsize
