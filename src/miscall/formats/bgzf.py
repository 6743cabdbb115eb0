"""Write BGZF, the blocked gzip of BAM, faster than the zlib inside pysam's wheels does."""

import io
import struct
from collections import deque
from typing import IO, TYPE_CHECKING, Any

from zlib_ng import zlib_ng

if TYPE_CHECKING:
    from concurrent.futures import Future

_BLOCK_START = bytes.fromhex("1f8b08040000000000ff060042430200")
END_MARKER = _BLOCK_START + bytes.fromhex("1b0003000000000000000000")
DEFAULT_LEVEL = 5
_BLOCK_SIZE = 0xFF00
_BATCH_SIZE = 16 * _BLOCK_SIZE


def is_bgzf(head: bytes) -> bool:
    return head[:4] == _BLOCK_START[:4] and head[12:14] == b"BC"


class BgzfWriter(io.RawIOBase):
    """Compresses into `stream`. Only `finish` adds the end marker, so a failed run has none."""

    def __init__(self, stream: IO[bytes], level: int = DEFAULT_LEVEL, threads: int = 1) -> None:
        self._stream = stream
        self._level = level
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
        if len(self._pending) >= _BATCH_SIZE:
            self._write_blocks(len(self._pending) // _BLOCK_SIZE * _BLOCK_SIZE)
        return added

    def finish(self) -> None:
        self._write_blocks(len(self._pending))
        self._drain(0)
        self._stream.write(END_MARKER)
        if self._pool:
            self._pool.shutdown()

    def _write_blocks(self, size: int) -> None:
        data = memoryview(self._pending)[:size]
        self._pending = self._pending[size:]
        if self._pool:
            self._packing.append(self._pool.submit(self._pack_all, data))
            self._drain(self._most_packing)
        else:
            self._stream.write(self._pack_all(data))

    def _drain(self, left: int) -> None:
        while len(self._packing) > left:
            self._stream.write(self._packing.popleft().result())

    def _pack_all(self, data: memoryview) -> bytes:
        starts = range(0, len(data), _BLOCK_SIZE)
        return b"".join(self._pack(data[start : start + _BLOCK_SIZE]) for start in starts)

    def _pack(self, block: memoryview) -> bytes:
        deflated = zlib_ng.compress(block, self._level, wbits=-15)
        trailer = struct.pack("<II", zlib_ng.crc32(block), len(block))
        return _BLOCK_START + struct.pack("<H", len(deflated) + 25) + deflated + trailer
