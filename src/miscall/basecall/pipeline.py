"""From tiles to reads: train or load a model on the first tiles, then call them all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from miscall.basecall.evaluation import Evaluation
from miscall.basecall.findings import Tally
from miscall.basecall.lookahead import Lookahead
from miscall.basecall.model import Model
from miscall.basecall.placement import Placer
from miscall.basecall.reads import Batch, Shaping, call_tile
from miscall.basecall.survey import Survey, SurveySettings
from miscall.basecall.training import Method, assess, train
from miscall.formats.illumina.tile import Tile


class BaseCalling(ExitStack):
    """Trains when made. `model` is None only for an input without clusters."""

    def __init__(
        self, tiles: Iterable[Tile], settings: SurveySettings, model: Model | Method
    ) -> None:
        super().__init__()
        self.tally = Tally()
        self.evaluations: list[Evaluation] = []
        self.placer: Placer | None = None
        self.model = model if isinstance(model, Model) else None
        self._tiles = self.enter_context(
            Lookahead(map(self.model.fit_to, tiles) if self.model else tiles)
        )
        if next(self._tiles.first(1), None) is None:
            return
        survey = Survey(self._tiles, settings)
        self.placer = survey.placer
        if isinstance(model, Method):
            self.model, self.evaluations = train(survey, model)
        elif settings.reference or settings.calls:
            self.evaluations = assess(model, survey)

    def batches(self, shaping: Shaping, threads: int = 1) -> Iterator[Batch]:
        """The reads of every tile, the training tiles too, in input order."""
        mapper = self.enter_context(ThreadPoolExecutor(threads)).map if threads > 1 else map
        for tile in self._tiles.drain():
            assert self.model
            self.tally.tiles += 1
            self.tally.clusters += tile.clusters
            for batch in call_tile(self.model, tile, shaping, mapper):
                self.tally.add(batch)
                yield batch
