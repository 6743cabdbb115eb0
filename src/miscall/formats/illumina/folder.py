"""Find a run's files by their names, in a folder or in a tar or zip archive."""

import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Self

from miscall.errors import DataError
from miscall.formats.streams import Source, StrPath, open_input

MAX_ARCHIVE_BYTES = 1 << 40
MAX_ARCHIVE_MEMBERS = 2_000_000

_TILE = r"s_(?P<lane>\d{1,4})_(?P<tile>\d{1,9})"
_KINDS = {
    "cif": _TILE + r"\.cif",
    "text": _TILE + r"_int\w*\.txt(\.p)?",
    "positions": _TILE + r"(_pos\w*\.txt|\.c?locs)|s\.locs",
    "filter": _TILE + r"\.filter",
    "run info": r"RunInfo\.xml",
    "bcl": _TILE + r"\.bcl",
    "qseq": r"s_(?P<lane>\d{1,4})_\d_(?P<tile>\d{1,9})_qseq\.txt",
    "seq": _TILE + r"_seq\.txt",
}
_PATTERNS = {kind: re.compile(rf"(?:{name})(\.gz)?", re.I) for kind, name in _KINDS.items()}

TileKey = tuple[int, int]
WHOLE_RUN: TileKey = (-1, -1)


@dataclass(frozen=True)
class TileChoice:
    """Which lanes and tiles to read; None means all."""

    lanes: Container[int] | None = None
    tiles: Container[int] | None = None

    def __contains__(self, key: TileKey) -> bool:
        pairs = zip(key, (self.lanes, self.tiles), strict=True)
        return key == WHOLE_RUN or all(chosen is None or at in chosen for at, chosen in pairs)


@dataclass(frozen=True)
class RunFile:
    name: str  # for messages; an archive's member lies on disk under a number
    path: StrPath

    @property
    def cycle(self) -> int | None:
        """From the folder's name, as in C12.1."""
        match = re.search(r"(?:^|/)C(\d{1,6})\.\d+/[^/]+$", self.name, re.I)
        return int(match[1]) if match else None

    @contextmanager
    def open(self) -> Iterator[Source]:
        with open_input(self.path) as source:
            yield replace(source, name=self.name)


class RunFiles:
    """The files of the wanted kinds and tiles: `found[kind][lane, tile]`."""

    def __init__(self, name: str, kinds: Container[str], choice: TileChoice) -> None:
        self.name = name
        self.found: dict[str, dict[TileKey, list[RunFile]]] = defaultdict(lambda: defaultdict(list))
        self._kinds, self._choice = kinds, choice

    def slot(self, member: str) -> list[RunFile] | None:
        """The list that a file of this name belongs in, if it is wanted."""
        for kind, pattern in _PATTERNS.items():
            if kind in self._kinds and (match := pattern.fullmatch(member.rpartition("/")[2])):
                ids = match.groupdict()
                key = (int(ids["lane"]), int(ids["tile"])) if ids.get("lane") else WHOLE_RUN
                return self.found[kind][key] if key in self._choice else None
        return None

    def walk(self) -> Self:
        def stop(error: OSError) -> None:
            raise error

        visited = set()
        for folder, subfolders, names in os.walk(self.name, onerror=stop, followlinks=True):
            real = os.path.realpath(folder)
            subfolders[:] = [] if real in visited else sorted(subfolders)
            for name in () if real in visited else sorted(names):
                if (slot := self.slot(name)) is not None:
                    slot.append(RunFile(*[os.path.join(folder, name)] * 2))
            visited.add(real)
        return self


@contextmanager
def unpacked(source: Source, kinds: Container[str], choice: TileChoice) -> Iterator[RunFiles]:
    """Copy an archive's wanted members to numbered files: no name in it is ever used as a path."""
    files = RunFiles(source.name, kinds, choice)
    with tempfile.TemporaryDirectory(prefix="miscall-") as folder:
        unpacker = _Unpacker(files, folder)
        try:
            (unpacker.read_zip if source.kind == "zip" else unpacker.read_tar)(source)
        except (
            EOFError,
            NotImplementedError,
            OverflowError,
            RuntimeError,
            ValueError,
            tarfile.TarError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise DataError(f"{source.name} is truncated or damaged ({error})") from None
        yield files


class _StrictHeader(tarfile.TarInfo):
    """tarfile would take a cut or damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


class _Unpacker:
    def __init__(self, files: RunFiles, folder: str) -> None:
        self._files, self._folder = files, folder
        self._members = self._bytes = 0

    def read_tar(self, source: Source) -> None:
        with tarfile.open(fileobj=source.stream, mode="r|", tarinfo=_StrictHeader) as archive:
            for member in archive:
                self._count(member.size)
                if (slot := self._files.slot(member.name)) is None:
                    continue
                if not member.isfile() or not (content := archive.extractfile(member)):
                    raise DataError(
                        f"{source.name} holds {member.name!r} as a link or a device; pack the "
                        "file itself (tar --dereference --hard-dereference)"
                    )
                slot.append(self._copy(member.name, member.size, content))
        while source.stream.read(1 << 20):  # Only its end shows whether gzip is whole.
            pass

    def read_zip(self, source: Source) -> None:
        with tempfile.TemporaryFile(dir=self._folder) as copy:
            if not source.file:
                shutil.copyfileobj(source.stream, copy)
            with zipfile.ZipFile(source.file or copy) as archive:
                for member in archive.infolist():
                    self._count(member.file_size)
                    if not 0 <= member.header_offset < archive.start_dir:
                        raise ValueError("a member lies outside the file")
                for member in archive.infolist():
                    name = member.filename.replace("\\", "/")
                    if (slot := self._files.slot(name)) is not None:
                        with archive.open(member) as content:
                            slot.append(self._copy(name, member.file_size, content))

    def _count(self, size: int) -> None:
        self._members += 1
        self._bytes += size
        if size < 0:
            raise ValueError("a member has a negative size")
        if self._members > MAX_ARCHIVE_MEMBERS or self._bytes > MAX_ARCHIVE_BYTES:
            raise DataError(
                f"{self._files.name} is past the limit of {MAX_ARCHIVE_BYTES >> 30:,} GiB or "
                f"{MAX_ARCHIVE_MEMBERS:,} files for an archive; unpack it and give the folder"
            )

    def _copy(self, name: str, size: int, content: IO[bytes]) -> RunFile:
        if size > shutil.disk_usage(self._folder).free:
            raise DataError(
                f"no room to unpack {name!r} ({size >> 20:,} MiB); set TMPDIR, or choose --tiles"
            )
        descriptor, path = tempfile.mkstemp(dir=self._folder)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(content, copy)
        return RunFile(f"{self._files.name}/{ascii(name)[1:-1]}", path)
