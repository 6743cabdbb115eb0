"""Simulated tiles and their reads, for the tests of both intensity tools."""

import numpy as np

from miscall.basecall.pipeline import BaseCalling
from miscall.basecall.reads import Shaping
from miscall.basecall.survey import SurveySettings
from miscall.basecall.training import Method
from miscall.formats.illumina.structure import ReadStructure
from miscall.simulate.intensities import TileSettings, random_genome, simulate_tile

GENOME = random_genome(3000, np.random.default_rng(7))


def make_tile(structure="30T", clusters=1000, genome=GENOME, seed=0, number=1, **settings):
    settings = TileSettings(structure=ReadStructure.parse(structure), clusters=clusters, **settings)
    return simulate_tile(genome, settings, np.random.default_rng(seed), number)


def call_with_faults(tiles, model=None, **settings):
    """The bases and the qualities of all reads side by side, and the faults."""
    with BaseCalling(tiles, SurveySettings(**settings), model or Method()) as calling:
        batches = list(calling.batches(Shaping()))
    bases, qualities = (
        np.vstack(
            [np.hstack([getattr(read, part) for read in b.mates + b.indexes]) for b in batches]
        )
        for part in ("bases", "qualities")
    )
    return bases, qualities, [fault for batch in batches for fault in batch.faults]


def call(tiles, model=None, **settings):
    """The finished calling, and the bases and qualities of the first mate."""
    with BaseCalling(tiles, SurveySettings(**settings), model or Method()) as calling:
        mates = [batch.mates[0] for batch in calling.batches(Shaping())]
    bases = np.concatenate([mate.bases for mate in mates])
    return calling, bases, np.concatenate([mate.qualities for mate in mates])
