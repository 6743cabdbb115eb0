"""Write a zip archive with ISA-L, which `zipfile` can't use (see benchmarks/plumbing.py).

It never seeks, and records no clock time, so equal members give equal bytes in a file or a pipe.
"""

import struct
from typing import IO

from isal import isal_zlib

_ZIP64 = 45  # the version that readers need
_SEE_ZIP64 = 0xFFFFFFFF
_FIRST_DAY = 0x21  # 1 January 1980


class ZipWriter:
    """Each member is under 4 GB; the archive may be of any size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = self._members = 0
        self._directory = bytearray()

    def add(self, name: str, content: bytes | memoryview) -> None:
        deflated, label = isal_zlib.compress(content, 1, wbits=-15), name.encode()
        sizes = isal_zlib.crc32(content), len(deflated), len(content), len(label)
        about = struct.pack("<5H3IH", _ZIP64, 0, isal_zlib.DEFLATED, 0, _FIRST_DAY, *sizes)
        self._directory += b"PK\1\2" + struct.pack("<H", _ZIP64) + about
        self._directory += struct.pack("<4H2I", 12, 0, 0, 0, 0, _SEE_ZIP64) + label
        self._directory += struct.pack("<2HQ", 1, 8, self._size)
        self._size += self._stream.write(b"PK\3\4" + about + b"\0\0" + label + deflated)
        self._members += 1

    def finish(self) -> None:
        size, members = len(self._directory), self._members
        figures = 44, _ZIP64, _ZIP64, 0, 0, members, members, size, self._size
        self._stream.write(self._directory + b"PK\6\6" + struct.pack("<Q2H2I4Q", *figures))
        self._stream.write(b"PK\6\7" + struct.pack("<IQI", 0, self._size + size, 1))
        self._stream.write(b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2))
