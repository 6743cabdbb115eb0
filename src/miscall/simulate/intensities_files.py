"""Write simulated tiles as the instruments do."""

import struct
import tarfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import decode
from miscall.formats.illumina.cif import write_cif
from miscall.formats.illumina.positions import FILTER_MAGIC, LOCS_MAGIC
from miscall.formats.illumina.text import write_firecrest
from miscall.formats.illumina.tile import Tile

_BCL_QUALITY = 30


def write_genome(path: Path, genome: NDArray[np.uint8]) -> None:
    path.write_text(">control\n" + textwrap.fill(decode(genome), 60) + "\n")


def sequence_lines(bases: NDArray[np.uint8]) -> str:
    return "".join(decode(read) + "\n" for read in bases)


def write_firecrest_tile(folder: Path, tile: Tile) -> None:
    with open(folder / f"s_{tile.lane}_{tile.number:04}_int.txt", "wb") as stream:
        write_firecrest(stream, Tile.of(tile.lane, tile.number, tile.values, tile.xy))


def write_rta_tile(folder: Path, tile: Tile, calls: NDArray[np.uint8] | None = None) -> None:
    """CIF, locs and filter files and RunInfo.xml; with `calls`, BCL files too."""
    lane, stem = f"L{tile.lane:03}", f"s_{tile.lane}_{tile.number}"
    top = folder / "Data" / "Intensities"
    count = struct.pack("<I", tile.clusters)
    for cycle, values in enumerate(tile.values, 1):
        with open(_made(top / lane / f"C{cycle}.1" / f"{stem}.cif"), "wb") as stream:
            write_cif(stream, values[None], cycle)
        if calls is not None:
            packed = calls[:, cycle - 1] | _BCL_QUALITY << 2
            bcl = top / "BaseCalls" / lane / f"C{cycle}.1" / f"{stem}.bcl"
            _made(bcl).write_bytes(count + packed.tobytes())
    (top / lane / f"{stem}.locs").write_bytes(LOCS_MAGIC + count + tile.xy.astype("<f4").tobytes())
    flags = FILTER_MAGIC + count + tile.passed.tobytes()
    _made(top / "BaseCalls" / lane / f"{stem}.filter").write_bytes(flags)
    reads = "".join(
        f'<Read Number="{n}" NumCycles="{len(read)}" IsIndexedRead="{"NY"[read.is_index]}"/>'
        for n, read in enumerate(tile.structure.segments, 1)
    )
    (folder / "RunInfo.xml").write_text(f"<RunInfo><Run><Reads>{reads}</Reads></Run></RunInfo>\n")


def write_run_archive(path: Path, tiles: Sequence[tuple[Tile, NDArray[np.uint8]]]) -> None:
    """A tar file with the same bytes on every run. Every tenth cluster fails the filter."""
    with TemporaryDirectory() as scratch, tarfile.open(path, "w") as archive:
        for tile, calls in tiles:
            tile.passed[9::10] = False
            write_rta_tile(Path(scratch, "run"), tile, calls)
        for file in sorted(Path(scratch).rglob("*")):
            if file.is_file():
                member = tarfile.TarInfo(file.relative_to(scratch).as_posix())
                member.size = file.stat().st_size
                with open(file, "rb") as content:
                    archive.addfile(member, content)


def _made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
