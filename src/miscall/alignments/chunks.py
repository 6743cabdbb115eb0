"""Cut a stream of uncompressed BAM records into chunks of whole, checked records."""

import io
from collections.abc import Iterator

from miscall.alignments._chunks import BadRecord, Framer, unset_bytes
from miscall.alignments.header import Header
from miscall.alignments.regions import END_KEY
from miscall.errors import DataError

CHUNK_SIZE = 1 << 19  # small enough to stay in the processor's cache
_FIRST_SIZE_AFTER_SEEK = 1 << 16


def read_chunks(
    stream: io.BufferedReader, header: Header, name: str, keys: tuple[int, int] | None = None
) -> Iterator[bytearray]:
    """With a start and an end key, the stream begins in mid-file, and only those records come."""
    framer = Framer(len(header.contigs), header.claims_coordinate_order, *keys or (0, END_KEY))
    rest, size = bytearray(), _FIRST_SIZE_AFTER_SEEK if keys else CHUNK_SIZE
    while not framer.finished:
        chunk = unset_bytes(max(len(rest) + size, framer.wanted))
        chunk[: len(rest)] = rest
        added = stream.readinto(memoryview(chunk)[len(rest) :])
        if not added:
            if rest:
                raise DataError(f"{name} is truncated inside a record; copy or make it again")
            return
        del chunk[len(rest) + added :]
        try:
            begin, end = framer.frame(chunk)
        except BadRecord as error:
            record = "a record" if keys else f"record {framer.records + 1:,}"
            raise DataError(f"{name}: {record} {error}") from None
        rest, size = chunk[end:], min(2 * size, CHUNK_SIZE)
        del chunk[end:], chunk[:begin]
        if chunk:
            yield chunk


def read_ahead(chunks: Iterator[bytearray]) -> Iterator[bytearray]:
    """A second thread makes the next chunk. Only for files: Ctrl-C couldn't stop it on a pipe."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk
