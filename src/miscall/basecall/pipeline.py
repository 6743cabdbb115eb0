"""From tiles to reads: train or load a model on the first tiles, then call them all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain

from miscall.basecall.auto import AutoCaller
from miscall.basecall.evaluation import Evaluation
from miscall.basecall.model import Model
from miscall.basecall.placement import Placer
from miscall.basecall.reads import ReadBatch, Shaping, call_tile
from miscall.basecall.survey import SurveySettings
from miscall.basecall.tile_buffer import TileBuffer
from miscall.basecall.tile_caller import Mapper, TileCaller
from miscall.basecall.training import Method, assess, train
from miscall.basecall.training_set import TrainingSource
from miscall.formats.illumina.tile import Tile


class BaseCalling(ExitStack):
    """Trains when made. `model` is None only for an input without clusters."""

    def __init__(
        self, tiles: Iterable[Tile], settings: SurveySettings, model: Model | Method
    ) -> None:
        super().__init__()
        self.evaluations: list[Evaluation] = []
        self.placer: Placer | None = None
        self._first_passes: list[AutoCaller] = []
        self.model = model if isinstance(model, Model) else None
        tiles = map(self.model.fit_to, tiles) if self.model else tiles
        self._tiles = self.enter_context(TileBuffer(tiles))
        try:
            if next(self._tiles.first(1), None) is not None:
                self._prepare(settings, model)
        except BaseException:
            self.close()
            raise

    def _prepare(self, settings: SurveySettings, model: Model | Method) -> None:
        source = TrainingSource(self._tiles, settings)
        self.placer, self._called = source.placer, source.called
        trained = train(source, model) if isinstance(model, Method) else assess(model, source)
        self.model, self._first_passes, self.evaluations = trained

    def batches(self, shaping: Shaping, threads: int = 1) -> Iterator[ReadBatch]:
        """The reads of every tile, the training tiles too, in input order."""
        mapper = self.enter_context(ThreadPoolExecutor(threads)).map if threads > 1 else map
        # Unlike a loop, `map` lets go of a tile before the next is read.
        return chain.from_iterable(map(partial(self._call, shaping, mapper), self._tiles.drain()))

    def _call(self, shaping: Shaping, mapper: Mapper, tile: Tile) -> Iterator[ReadBatch]:
        assert self.model
        segments = self.model.structure.segments
        parts = zip(segments, self.model.reads, self._first_passes, strict=True)
        callers = [
            self._called.get((tile.lane, tile.number, part))
            or TileCaller.of(tile, part, read.caller, first)
            for part, read, first in parts
        ]
        return call_tile(self.model, tile, callers, shaping, mapper)
