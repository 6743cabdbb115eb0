"""A trained base caller: applied to tiles, saved and loaded."""

from dataclasses import asdict, dataclass, replace
from typing import IO, Any, Self

import numpy as np

from miscall.basecall import quality
from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Caller, stored_array
from miscall.basecall.mixture import MixtureCaller
from miscall.basecall.svm import SvmCaller
from miscall.errors import DataError
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import MAX_CYCLES, Tile
from miscall.formats.stored import StoredFormat
from miscall.formats.streams import StrPath
from miscall.intensity.chemistry import sample_clusters
from miscall.intensity.crosstalk import looks_corrected

MODEL = StoredFormat("miscall base-calling model", 1)
CALLERS: dict[str, type[Caller]] = {"auto": AutoCaller, "svm": SvmCaller, "mixture": MixtureCaller}

_CHECKED_CLUSTERS = 300  # enough to see whether the dyes overlap


@dataclass(frozen=True)
class ReadModel:
    """The caller of one read of the structure."""

    method: str
    caller: Caller
    qualities: quality.Table
    calibrated: bool
    """Whether the qualities were measured against a reference."""


@dataclass(frozen=True)
class Model:
    structure: ReadStructure
    corrected_input: bool
    reads: list[ReadModel]
    trained_on: dict[str, Any]

    @property
    def method(self) -> str:
        return self.mates[0].method

    @property
    def mates(self) -> list[ReadModel]:
        pairs = zip(self.structure.segments, self.reads, strict=True)
        return [read for segment, read in pairs if not segment.is_index]

    def fit_to(self, tile: Tile) -> Tile:
        """The tile with this model's read structure, if the model can call it."""
        if tile.structure not in (self.structure, ReadStructure.single(self.structure.cycles)):
            raise DataError(
                f"the model is for the cycles {self.structure}, but {tile.name} has "
                f"{tile.structure}; train on a lane of the same run"
            )
        sample = sample_clusters(tile.values[self.structure.mates[0].cycles], _CHECKED_CLUSTERS)
        corrected = looks_corrected(sample)
        if corrected is not None and corrected != self.corrected_input:
            cure = "pipe it through" if self.corrected_input else "leave out"
            raise DataError(
                f"the model was trained on {'corrected' if self.corrected_input else 'raw'} "
                f"intensities, and {tile.name} is not; {cure} intensity-correct"
            )
        return replace(tile, structure=self.structure)

    def save(self, stream: IO[str]) -> None:
        MODEL.save({**asdict(self), "structure": str(self.structure)}, stream)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        with MODEL.load(path) as stored:
            structure = ReadStructure.parse(stored["structure"])
            if structure.cycles > MAX_CYCLES:
                raise ValueError("too many cycles")
            pairs = zip(structure.segments, stored["reads"], strict=True)
            reads = [_stored_read(read, len(segment)) for segment, read in pairs]
            corrected = bool(stored["corrected_input"])
            model = cls(structure, corrected, reads, dict(stored["trained_on"]))
            if any(mate.method != model.method for mate in model.mates):
                raise ValueError("the mates have different methods")
            return model


def _stored_read(stored: dict[str, Any], cycles: int) -> ReadModel:
    table = stored_array(stored["qualities"], quality.SCORES)
    if table.min() < quality.LOWEST or table.max() > quality.HIGHEST:
        raise ValueError("a quality is out of range")
    caller = CALLERS[stored["method"]].from_stored(stored["caller"], cycles)
    return ReadModel(stored["method"], caller, table.astype(np.uint8), bool(stored["calibrated"]))
