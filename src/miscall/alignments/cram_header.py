"""Change the text of a CRAM 3.0 header on its way out. htslib offers no say in `UR`."""

import gzip
import io
import struct
import zlib
from collections.abc import Callable
from typing import IO

_FILE_DEFINITION_SIZE = 26
_FIELDS_BEFORE_LANDMARKS = 7  # all small in the header's container, so none needs LTF-8
_GZIP = 1


def edit_header(source: IO[bytes], edit: Callable[[bytes], bytes]) -> bytes:
    """Read up to the first container of reads, and return what takes its place."""
    definition = source.read(_FILE_DEFINITION_SIZE)
    if not (size := source.read(4)):
        return definition  # the writer has failed, and will say why
    for _ in range(_FIELDS_BEFORE_LANDMARKS):
        _read_itf8(source)
    for _ in range(_read_itf8(source)):
        _read_itf8(source)
    source.read(4)
    blocks = io.BytesIO(source.read(int.from_bytes(size, "little")))
    method, _ = blocks.read(2)
    _, stored_size, _ = (_read_itf8(blocks) for _ in range(3))
    content = blocks.read(stored_size)
    content = gzip.decompress(content) if method == _GZIP else content

    text = edit(content[4 : 4 + int.from_bytes(content[:4], "little")])
    content = struct.pack("<i", len(text)) + text
    packed = gzip.compress(content, mtime=0)
    block = _checked(bytes([_GZIP, 0, 0]) + _itf8(len(packed)) + _itf8(len(content)) + packed)
    # No reference, span or reads; one block; one landmark, at 0.
    return definition + _checked(struct.pack("<i6x3B", len(block), 1, 1, 0)) + block


def _checked(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def _read_itf8(source: IO[bytes]) -> int:
    """The first byte's leading ones count the bytes that follow."""
    (first,) = source.read(1)
    following = min(8 - (first ^ 0xFF).bit_length(), 4)
    rest = source.read(following)
    if following == 4:
        return (first & 15) << 28 | int.from_bytes(rest[:3]) << 4 | rest[3] & 15
    return (first & 0x7F >> following) << 8 * following | int.from_bytes(rest)


def _itf8(value: int) -> bytes:
    """In the shortest form, from which htslib works out where the block ends."""
    for following in range(4):
        if value < 1 << 7 * (following + 1):
            return ((0xFF00 >> following & 0xFF) << 8 * following | value).to_bytes(following + 1)
    return (0xF << 28 | value >> 4).to_bytes(4) + bytes([value & 15])
