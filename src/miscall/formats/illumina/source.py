"""Stream tiles from any kind of input, with their positions, pass flags and read structure."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from miscall.errors import DataError, UsageError
from miscall.formats.illumina import binary, cif, text
from miscall.formats.illumina.folder import (
    WHOLE_RUN,
    RunFile,
    RunFiles,
    TileChoice,
    TileKey,
    unpacked,
)
from miscall.formats.illumina.positions import read_filter, read_positions
from miscall.formats.illumina.structure import ReadStructure, read_run_info
from miscall.formats.illumina.tile import Tile
from miscall.formats.streams import Source, StrPath, display_name, open_input

_KINDS = ("cif", "text", "positions", "filter", "run info")
_INTENSITIES = "intensities (Firecrest or IPAR text, CIF, or a run folder or its tar or zip)"

Intensities = StrPath | Tile | Iterable[StrPath | Tile]
"""Files, run folders, archives, or tiles in memory."""


class TileReader:
    """Iterate once over the tiles of `inputs`. Tiles without clusters are passed over."""

    def __init__(
        self,
        inputs: Intensities,
        lanes: Container[int] | None = None,
        tiles: Container[int] | None = None,
        structure: str | ReadStructure | None = None,
        positions: StrPath | None = None,
        filter: StrPath | None = None,
        passed_only: bool = False,
    ) -> None:
        self.paths = [inputs] if isinstance(inputs, str | os.PathLike | Tile) else list(inputs)
        self.choice = TileChoice(lanes, tiles)
        self.positions, self.filter, self.passed_only = positions, filter, passed_only
        try:
            self.structure = None if structure is None else ReadStructure.parse(str(structure))
        except ValueError as error:
            raise UsageError(str(error)) from None
        self.left_out = 0  # clusters that `passed_only` has dropped
        self.floats = False  # read whole numbers as floats, to spare the caller a copy

    def __iter__(self) -> Iterator[Tile]:
        seen: set[TileKey] = set()
        first: ReadStructure | None = None
        for name, tile in self._chosen_tiles():
            if (tile.lane, tile.number) in seen:
                raise DataError(f"{name}: {tile.name} comes twice; keep a tile's lines together")
            if seen and (self.positions or self.filter):
                raise UsageError("--positions and --filter fit one tile only; give a run folder")
            seen.add((tile.lane, tile.number))
            tile = self._complete(name, tile)
            first = first or tile.structure
            if tile.structure != first:
                raise DataError(
                    f"{name}: {tile.name} has the cycles {tile.structure}, but earlier tiles "
                    f"have {first}; is a file missing?"
                )
            if tile.clusters:
                yield tile
            del tile  # Here and below: the next tile needs its memory.

    def _chosen_tiles(self) -> Iterator[tuple[str, Tile]]:
        for number, path in enumerate(self.paths, 1):
            any_tile = any_chosen = False
            name = "the input" if isinstance(path, Tile) else display_name(path)
            for tile in [path] if isinstance(path, Tile) else self._tiles_of(path, number):
                any_tile = True
                if (tile.lane, tile.number) in self.choice:
                    any_chosen = True
                    yield name, tile
                del tile
            if any_tile and not any_chosen and len(self.paths) == 1:
                raise DataError(f"{name} has none of the chosen lanes and tiles")

    def _tiles_of(self, path: StrPath, number: int) -> Iterator[Tile]:
        if os.path.isdir(path):
            yield from self._run_tiles(RunFiles(os.fspath(path), _KINDS, self.choice).walk())
            return
        with open_input(path) as source:
            if source.kind in ("tar", "zip"):
                with unpacked(source, _KINDS, self.choice) as files:
                    yield from self._run_tiles(files)
            else:
                yield from self._file_tiles(source, (1, number))

    def _file_tiles(self, source: Source, key: TileKey) -> Iterator[Tile]:
        """`key` is the lane and tile for the formats that name neither."""
        head = source.stream.peek()
        if head.startswith(binary.MAGIC):
            yield from binary.read_binary(source.stream, source.name)
        elif head.startswith(cif.MAGIC):
            yield Tile.of(*key, self._whole_cif(source))
        elif source.kind not in ("text", "empty"):
            raise source.wrong_kind(_INTENSITIES)
        elif text.IPAR_MAGIC in head[:16]:
            yield Tile.of(*key, text.read_ipar(source))
        else:
            yield from text.read_firecrest(source)

    def _whole_cif(self, source: Source) -> NDArray[Any]:
        header = cif.read_header(source)
        if header.first_cycle > 1 and len(self.paths) > 1:
            raise DataError(
                f"{source.name} starts at cycle {header.first_cycle}; give the run's folder"
            )
        values = cif.room_for([header], self.floats)
        cif.read_values(source, header, values)
        return values

    def _run_tiles(self, files: RunFiles) -> Iterator[Tile]:
        found = files.found
        keys = sorted({*found["cif"], *found["text"]})
        if not keys:
            chosen = "" if self.choice == TileChoice() else " for the chosen lanes and tiles"
            raise DataError(f"{files.name} has no s_<lane>_<tile>.cif or _int.txt files{chosen}")
        structure = None
        if not self.structure and (info := found["run info"].get(WHOLE_RUN)):
            structure = read_run_info(info[0].path, info[0].name)
        for key in keys:
            places = found["positions"].get(key) or found["positions"].get(WHOLE_RUN)
            for tile in self._run_tile(files, key):
                if places and not tile.has_positions:
                    tile = _with_positions(tile, places[0])
                if flags := found["filter"].get(key):
                    tile = _with_filter(tile, flags[0])
                yield _with_structure(tile, structure, "RunInfo.xml") if structure else tile
                del tile

    def _run_tile(self, files: RunFiles, key: TileKey) -> Iterator[Tile]:
        texts = files.found["text"].get(key, [])
        if cycle_files := files.found["cif"].get(key):
            tile = Tile.of(*key, _read_cycles(cycle_files, self.floats))
            # Where RTA left no position files, Firecrest's copy of the tile has them.
            if texts and key not in files.found["positions"] and ".txt.p" not in texts[0].name:
                tile = _with_positions(tile, texts[0])
            yield tile
        elif len(texts) > 1:
            raise DataError(f"{texts[0].name} and {texts[1].name} hold the same tile; give one")
        else:
            with texts[0].open() as source:
                yield from self._file_tiles(source, key)

    def _complete(self, name: str, tile: Tile) -> Tile:
        if self.positions:
            tile = _with_positions(tile, RunFile(display_name(self.positions), self.positions))
        if self.filter:
            tile = _with_filter(tile, RunFile(display_name(self.filter), self.filter))
        if self.structure:
            tile = _with_structure(tile, self.structure, f"{name}: --read-structure")
        if self.passed_only and not tile.passed.all():
            self.left_out += int((~tile.passed).sum())
            tile = tile.select(tile.passed.nonzero()[0])
        return tile


def _read_cycles(files: Sequence[RunFile], floats: bool) -> NDArray[Any]:
    parts = []
    for file in files:
        with file.open() as source:
            header = cif.read_header(source)
        parts.append((header._replace(first_cycle=file.cycle or header.first_cycle), file))
    parts.sort(key=lambda part: part[0].first_cycle)
    values = cif.room_for([header for header, _ in parts], floats)
    for header, file in parts:
        with file.open() as source:
            start = header.first_cycle - parts[0][0].first_cycle
            cif.read_values(source, cif.read_header(source), values[start : start + header.cycles])
    return values


def _with_positions(tile: Tile, file: RunFile) -> Tile:
    with file.open() as source:
        xy = read_positions(source)
    _check_count(tile, file, len(xy))
    return replace(tile, xy=xy)


def _with_filter(tile: Tile, file: RunFile) -> Tile:
    with file.open() as source:
        passed = read_filter(source)
    _check_count(tile, file, len(passed))
    return replace(tile, passed=passed)


def _check_count(tile: Tile, file: RunFile, count: int) -> None:
    if count != tile.clusters:
        raise DataError(f"{file.name} has {count:,} clusters but {tile.name} has {tile.clusters:,}")


def _with_structure(tile: Tile, structure: ReadStructure, origin: str) -> Tile:
    if structure.cycles != len(tile.values):
        raise DataError(
            f"{origin} gives {structure.cycles} cycles ({structure}) but {tile.name} has "
            f"{len(tile.values)}; give a --read-structure that fits"
        )
    return replace(tile, structure=structure)
