"""The inputs that `intensity_correct` and `svm_basecall` have in common."""

import os
from collections.abc import Callable, Container, Iterable, Sequence

from miscall.errors import UsageError
from miscall.formats.illumina.folder import TileChoice
from miscall.formats.illumina.source import TileReader
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile
from miscall.formats.streams import StrPath
from miscall.report.findings import sample_from_path

Intensities = StrPath | Tile | Iterable[StrPath | Tile]
"""Files, run folders, archives, or tiles in memory."""


def as_list(inputs: Intensities) -> list[str | Tile]:
    items = [inputs] if isinstance(inputs, str | os.PathLike | Tile) else inputs
    return [item if isinstance(item, Tile) else os.fspath(item) for item in items]


def sample_name(inputs: Sequence[str | Tile]) -> str:
    return sample_from_path(inputs[0]) if inputs and isinstance(inputs[0], str) else "sample"


def tile_reader(
    inputs: Sequence[str | Tile],
    lanes: Container[int] | None,
    tiles: Container[int] | None,
    read_structure: str | ReadStructure | None,
    positions: StrPath | None,
    pass_flags: StrPath | None,
    passed_only: bool,
    on_left_out: Callable[[int], None],
) -> TileReader:
    if isinstance(read_structure, str):
        try:
            read_structure = ReadStructure.parse(read_structure)
        except ValueError as error:
            raise UsageError(str(error)) from None
    places, flags = (os.fspath(path) if path else None for path in (positions, pass_flags))
    choice = TileChoice(lanes, tiles)
    return TileReader(inputs, choice, read_structure, places, flags, passed_only, on_left_out)


def check_choice(option: str, value: object, choices: Sequence[object]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"--{option} is one of {', '.join(map(str, choices))}, not {value!r}")
