"""Look at the first tiles of a stream as often as training needs, then stream them all."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO

from miscall.formats.illumina.binary import binary_writer, read_binary
from miscall.formats.illumina.tile import Tile


class TileBuffer(ExitStack):
    """Holds one tile in memory, and those before it in temporary files."""

    def __init__(self, tiles: Iterable[Tile]) -> None:
        super().__init__()
        self._source = iter(tiles)
        self._saved: list[IO[bytes]] = []
        self._newest: Tile | None = next(self._source, None)

    def first(self, count: int) -> Iterator[Tile]:
        """Up to `count` tiles from the start; each is read from the source only when asked for."""
        for index in range(count):
            if index > len(self._saved) or (index == len(self._saved) and not self._newest):
                self._advance()
            if index < len(self._saved):
                yield self._load(self._saved[index])
            elif self._newest and index == len(self._saved):
                yield self._newest
            else:
                return

    def drain(self) -> Iterator[Tile]:
        if self._saved:
            self._set_aside()
        while self._saved:
            with self._saved.pop(0) as file:
                yield self._load(file)
        if self._newest:
            yield self._newest
            self._newest = None
        yield from self._source

    def _advance(self) -> None:
        self._set_aside()
        self._newest = next(self._source, None)

    def _set_aside(self) -> None:
        if self._newest:
            self._saved.append(self.enter_context(tempfile.TemporaryFile(prefix="miscall-")))  # noqa: SIM115
            with binary_writer(self._saved[-1]) as write:
                write(self._newest)
            self._newest = None

    @staticmethod
    def _load(file: IO[bytes]) -> Tile:
        file.seek(0)
        return next(read_binary(file, "a temporary file"))
