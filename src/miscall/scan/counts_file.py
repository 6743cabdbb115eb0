"""Saved counts: a NumPy .npz that is written and read a block at a time.

Its members are `about.json`, and `block_N.npy` for each block N from 0. A block is one record with
an array for each column of counts.py, in the narrowest integer type that holds it.
"""

import io
import weakref
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import Header, ReadFilter
from miscall.alignments.regions import Ranges
from miscall.errors import DataError
from miscall.formats.read_names import Tile
from miscall.formats.stored import MAX_BYTES, StoredFormat
from miscall.formats.zip_writer import ZipWriter
from miscall.scan import old_counts
from miscall.scan.counts import (
    CALL,
    CONTEXTS,
    EMPTY_BLOCK,
    END_CYCLES,
    LIBRARIES,
    LONGEST_TABLED_REPEAT,
    LONGEST_TABLED_UNIT,
    MISMATCH,
    PAIRED_MISMATCH,
    REPEAT,
    SITE,
    VERSION,
    Block,
    ReadTotals,
)

FORMAT = StoredFormat("miscall counts file", VERSION)
_ABOUT = "about.json"
_BLOCK_ROWS = 1 << 16
_AS_DIFFERENCES = ("contig", "position", "forward_calls", "reverse_calls", "pairs")
_SITE_COLUMNS = (*_AS_DIFFERENCES[:2], "context", *_AS_DIFFERENCES[2:], "listed")
_FLAT_SITE = np.dtype([(name, "<i4") for name in _SITE_COLUMNS])
_WIDTHS = {"u1": (0, 255), "i1": (-128, 127), "<i2": (-1 << 15, (1 << 15) - 1)}
_CALL_COLUMNS = CALL.names or ()


@dataclass(frozen=True)
class Origin:
    """What some counts were made from."""

    sample: str  # "" if the reads name none
    header: Header  # only its contigs are saved
    ranges: Ranges
    read_filter: ReadFilter
    trials: str | None
    primers: str | None = None  # PrimerScheme.digest
    looks_like_phred64: bool = False
    is_recalibrated: bool = False
    version: int = VERSION  # of the oldest counts among them
    mates_corrected: bool = False


class CountsWriter:
    """The bytes depend on the counts alone, not on the threads or shards that made them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._zip = ZipWriter(stream)
        self._blocks = 0
        self._rest = EMPTY_BLOCK

    def add(self, block: Block) -> None:
        while len(block.sites):
            room = _BLOCK_ROWS - len(self._rest.sites) - len(self._rest.calls)
            rows = len(block.sites)
            if rows + len(block.calls) >= room:
                rows = int(np.searchsorted(np.cumsum(block.sites["listed"][:room] + 1), room)) + 1
            taken, block = block.split(rows)
            self._rest += taken
            if len(taken.sites) + len(taken.calls) >= room:
                self._write_rest()

    def finish(self, origin: Origin, totals: ReadTotals) -> None:
        self._write_rest()
        about = {
            "sample": origin.sample,
            "contigs": origin.header.contigs,
            "lengths": origin.header.lengths,
            "ranges": origin.ranges,
            "read_filter": asdict(origin.read_filter),
            "trials": origin.trials,
            "primers": origin.primers,
            "looks_like_phred64": origin.looks_like_phred64,
            "is_recalibrated": origin.is_recalibrated,
            "counted_in_version": origin.version,
            "mates_corrected": origin.mates_corrected,
            **_totals_as_json(totals),
            "blocks": self._blocks,
        }
        self._zip.add(_ABOUT, FORMAT.dumps(about).encode())
        self._zip.finish()

    def _write_rest(self) -> None:
        if len(self._rest.sites):
            columns, content = as_columns(self._rest), io.BytesIO()
            layout = [(name, column.dtype, len(column)) for name, column in columns.items()]
            np.save(content, np.array(tuple(columns.values()), layout), allow_pickle=False)
            self._zip.add(f"block_{self._blocks}.npy", content.getbuffer())
            self._blocks, self._rest = self._blocks + 1, EMPTY_BLOCK


class CountsFile:
    """Open only while its blocks are being read, so that there may be thousands."""

    def __init__(self, path: str, name: str, *, temporary: bool = False) -> None:
        self.name = name
        self._path = path
        if temporary:
            weakref.finalize(self, Path(path).unlink, missing_ok=True)
        with self._archive() as archive:
            if _ABOUT not in archive.namelist():
                raise DataError(f"{name} is a zip archive, but not a {FORMAT.name}")
            text = _member(archive, _ABOUT)
        with FORMAT.parse(text, name) as stored:
            about = old_counts.upgraded(stored)
            self.origin = Origin(
                str(about["sample"]),
                _shared_header(
                    tuple(map(str, about["contigs"])), tuple(map(int, about["lengths"]))
                ),
                np.array(about["ranges"], np.int64).reshape(-1, 2),
                ReadFilter(**about["read_filter"]),
                about["trials"],
                about["primers"],
                bool(about["looks_like_phred64"]),
                bool(about["is_recalibrated"]),
                int(about["counted_in_version"]),
                bool(about.get("mates_corrected")),
            )
            self.totals = _totals_from_json(about)
            self._blocks = int(about["blocks"])

    def blocks(self) -> Iterator[Block]:
        with self._archive() as archive:
            for number in range(self._blocks):
                content = io.BytesIO(_member(archive, f"block_{number}.npy"))
                record = np.load(content, allow_pickle=False)
                block = from_columns({name: record[name] for name in record.dtype.names})
                if not _is_sound(block, len(self.origin.header.contigs)):
                    raise ValueError("impossible counts")
                yield block

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self._path) as archive:
                yield archive
        except (
            EOFError,
            LookupError,
            NotImplementedError,
            OSError,
            RuntimeError,
            SyntaxError,
            TokenError,
            TypeError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise DataError(
                f"{self.name} is truncated or damaged ({error}); save the counts again"
            ) from None


@lru_cache(maxsize=1)
def _shared_header(contigs: tuple[str, ...], lengths: tuple[int, ...]) -> Header:
    """A thousand shards of one assembly keep one list of its contigs between them."""
    return Header("", list(contigs), list(lengths))


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_BYTES:
        raise ValueError(f"{name} is over {MAX_BYTES >> 20} MB")
    return archive.read(name)


def _totals_as_json(totals: ReadTotals) -> dict[str, Any]:
    def rows(tiles: Counter[Tile]) -> list[tuple[str, int, int]]:
        return sorted((tile.flow_cell, tile.key, count) for tile, count in tiles.items())

    of, survey = totals.denominators, totals.survey
    used = max((number for number, _ in of.libraries), default=0) + 1
    return {
        **vars(totals),
        "denominators": {
            **vars(of),
            "qualities": of.qualities[:used],
            "ends": of.ends[:used],
            "tiles": rows(of.tiles),
            "libraries": sorted((*library, calls) for library, calls in of.libraries.items()),
        },
        "survey": {**vars(survey), "bases": rows(survey.bases), "no_calls": rows(survey.no_calls)},
    }


def _totals_from_json(about: dict[str, Any]) -> ReadTotals:
    def tiles(rows: list[Any]) -> Counter[Tile]:
        return +Counter({Tile.from_key(key, str(cell)): int(count) for cell, key, count in rows})

    totals, of, survey = ReadTotals(), about["denominators"], about["survey"]
    for stored, tables in ((about, totals), (of, totals.denominators), (survey, totals.survey)):
        for name, table in vars(tables).items():
            if isinstance(table, np.ndarray):  # one by library may end early
                values = np.array(stored[name], np.int64)
                if (values < 0).any() or values.shape[1:] != table.shape[1:]:
                    raise ValueError(f"{name} is impossible")
                table[: len(values) if len(table) == LIBRARIES else None] = values
    totals.denominators.tiles.update(tiles(of["tiles"]))
    for number, name, calls in of["libraries"]:
        totals.denominators.libraries[range(LIBRARIES)[number], str(name)] = int(calls)
    totals.survey.bases.update(tiles(survey["bases"]))
    totals.survey.no_calls.update(tiles(survey["no_calls"]))
    return totals


def as_columns(block: Block) -> dict[str, NDArray[Any]]:
    rows, columns = block.sites.view(_FLAT_SITE), {}
    for name in _SITE_COLUMNS:
        column = rows[name].copy()
        column = np.diff(column, prepend=column[:1]) if name in _AS_DIFFERENCES else column
        low, high = column.min(), column.max()
        fitting = (kind for kind, (least, most) in _WIDTHS.items() if least <= low <= high <= most)
        columns[name] = column.astype(next(fitting, "<i4"))
    columns["first"] = np.array([rows[name][0] for name in _AS_DIFFERENCES])
    columns |= {name: block.calls[name] for name in _CALL_COLUMNS}
    if not columns["tile"].any():
        columns["tile"] = columns["tile"].astype(np.uint8)
    return columns


def from_columns(record: Mapping[str, NDArray[Any]]) -> Block:
    sites, calls = np.empty(len(record["listed"]), _FLAT_SITE), np.zeros(len(record["kind"]), CALL)
    first = dict(zip(_AS_DIFFERENCES, record["first"], strict=True))
    for name in _SITE_COLUMNS:
        column = record[name]
        sites[name] = np.cumsum(column, dtype="<i4") + first[name] if name in first else column
    for name in record.keys() & _CALL_COLUMNS:  # version 1 has fewer
        calls[name] = record[name]
    return Block(sites.view(SITE), calls)


def _is_sound(block: Block, contigs: int) -> bool:
    """The kernels index their tables by these values, and divide by the depths."""
    sites, calls = block.sites, block.calls
    if not len(sites) or sites.view("<i4").min() < 0 or sites["listed"].sum() != len(calls):
        return False
    mismatches = calls[calls["kind"] == MISMATCH]
    return bool(
        sites["contig"].max() < contigs
        and sites["context"].max() < CONTEXTS
        and (sites["context"] // 25 % 5).max() < 4
        and sites["calls"].max() < 1 << 26
        and (sites["pairs"] <= sites["calls"][:, 0]).all()
        and calls["kind"].max(initial=0) <= REPEAT
        and calls["unit"].max(initial=0) <= LONGEST_TABLED_UNIT
        and calls["repeat"].max(initial=0) <= LONGEST_TABLED_REPEAT
        and mismatches["mate"].max(initial=0) < LIBRARIES
        and mismatches["length"].max(initial=0) <= END_CYCLES
        and calls["base"].max(initial=0) < 4
        and (calls["reverse"] | calls["second_read"] | calls["hairpin"]).max(initial=0) < 2
        and calls["mate"][calls["kind"] == PAIRED_MISMATCH].max(initial=0) < 4
    )
