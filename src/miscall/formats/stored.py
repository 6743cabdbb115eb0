"""JSON files that users keep, such as models: each names its format and format version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from miscall import __version__
from miscall.errors import DataError
from miscall.formats.streams import StrPath, open_input

MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class StoredFormat:
    name: str  # as in "miscall classifier model"
    version: int

    def dumps(self, content: Mapping[str, Any]) -> str:
        """Strict JSON, with NumPy arrays and numbers as plain ones."""
        stamp = {"format": self.name, "format_version": self.version, "miscall": __version__}
        return (
            json.dumps({**stamp, **content}, allow_nan=False, default=lambda x: x.tolist()) + "\n"
        )

    def save(self, content: Mapping[str, Any], stream: IO[str]) -> None:
        stream.write(self.dumps(content))

    @contextmanager
    def load(self, path: StrPath) -> Iterator[dict[str, Any]]:
        """Yield the file's content. Build your object inside the block: see `parse`."""
        with open_input(path) as source:
            if source.kind != "text":
                raise source.wrong_kind(f"a {self.name}")
            text = source.stream.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise DataError(f"{source.name} is too large for a {self.name} ({MAX_BYTES >> 20} MB)")
        with self.parse(text, source.name) as content:
            yield content

    @contextmanager
    def parse(self, text: bytes, name: str) -> Iterator[dict[str, Any]]:
        """Yield the content. A missing key or bad value inside the block means a damaged file."""
        try:
            content = json.loads(text, parse_constant=_refuse_constant)
            if not isinstance(content, dict) or content.get("format") != self.name:
                raise DataError(f"{name} is not a {self.name}")
            if content["format_version"] > self.version:
                raise DataError(
                    f"{name} has format version {content['format_version']}, from a newer miscall "
                    f"(this one reads up to {self.version}); upgrade miscall"
                )
            yield content
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise DataError(
                f"{name} is damaged, or not a {self.name} ({cause}); make it again"
            ) from None


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} is not a number")
