"""Write BGZF, the blocked gzip of BAM, faster than the zlib inside pysam's wheels does."""

import io
import struct
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from isal import isal_zlib
from zlib_ng import zlib_ng

if TYPE_CHECKING:
    from concurrent.futures import Future

_BLOCK_START = bytes.fromhex("1f8b08040000000000ff060042430200")
END_MARKER = _BLOCK_START + bytes.fromhex("1b0003000000000000000000")
DEFAULT_LEVEL = 5
_BLOCK_SIZE = 0xFF00
_BATCH_SIZE = 16 * _BLOCK_SIZE
_BATCHES_PER_TRIAL = 64  # trials then take 1% of the time
# How much larger than at zlib-ng's level 6 a quicker method's output may be.
_ISAL_GROWTH, _ZLIB_GROWTH = 1.045, 1.035

Deflate = Callable[[memoryview], bytes]


def is_bgzf(head: bytes) -> bool:
    return head[:4] == _BLOCK_START[:4] and head[12:14] == b"BC"


class BgzfWriter(io.RawIOBase):
    """Compresses into `stream`. Only `finish` adds the end marker, so a failed run has none.

    With a `level` of None, trials on the data choose the quickest way that loses little.
    """

    def __init__(
        self, stream: IO[bytes], level: int | None = DEFAULT_LEVEL, threads: int = 1
    ) -> None:
        self._stream = stream
        self._deflate = _at_level(DEFAULT_LEVEL if level is None else level)
        self._makes_trials = level is None
        self._batches = 0
        self._pending = bytearray()
        self._packing: deque[Future[bytes]] = deque()
        self._most_packing = 2 * threads  # so that no thread waits while the caller works
        self._pool = None
        if threads > 1:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(threads)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        before = len(self._pending)
        self._pending.extend(memoryview(data))
        added = len(self._pending) - before
        if whole := len(self._pending) // _BATCH_SIZE * _BATCH_SIZE:
            batches, self._pending = memoryview(self._pending), self._pending[whole:]
            for start in range(0, whole, _BATCH_SIZE):
                batch = batches[start : start + _BATCH_SIZE]
                if self._makes_trials and self._batches % _BATCHES_PER_TRIAL == 0:
                    self._deflate = _quickest(batch[-_BLOCK_SIZE:])
                self._write_batch(batch)
        return added

    def finish(self) -> None:
        self._write_batch(memoryview(self._pending))
        self._pending = bytearray()
        self._drain(0)
        self._stream.write(END_MARKER)
        if self._pool:
            self._pool.shutdown()

    def _write_batch(self, batch: memoryview) -> None:
        self._batches += 1
        if self._pool:
            self._packing.append(self._pool.submit(_packed, batch, self._deflate))
            self._drain(self._most_packing)
        else:
            self._stream.write(_packed(batch, self._deflate))

    def _drain(self, left: int) -> None:
        while len(self._packing) > left:
            self._stream.write(self._packing.popleft().result())


def _at_level(level: int) -> Deflate:
    return partial(zlib_ng.compress, level=level, wbits=-15)


def _quickest(block: memoryview) -> Deflate:
    """Unbinned qualities hardly repeat, so a long search for matches gains nothing on them."""
    ways: list[tuple[Deflate, float]] = [
        *((partial(isal_zlib.compress, level=n, wbits=-15), _ISAL_GROWTH) for n in (2, 3)),
        *((_at_level(n), _ZLIB_GROWTH) for n in (3, 4, 5, 6)),
    ]
    size = len(_at_level(6)(block))
    return next(way for way, growth in ways if len(way(block)) <= growth * size)


def _packed(batch: memoryview, deflate: Deflate) -> bytes:
    pieces = []
    for start in range(0, len(batch), _BLOCK_SIZE):
        block = batch[start : start + _BLOCK_SIZE]
        deflated = deflate(block)
        if len(deflated) > len(block):  # it might not fit a block, so store it as it is
            deflated = _at_level(0)(block)
        trailer = struct.pack("<II", zlib_ng.crc32(block), len(block))
        pieces += [_BLOCK_START, struct.pack("<H", len(deflated) + 25), deflated, trailer]
    return b"".join(pieces)
