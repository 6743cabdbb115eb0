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


def call(tiles, model=None, **settings):
    """The finished calling, and the bases and qualities of the first mate."""
    with BaseCalling(tiles, SurveySettings(**settings), model or Method()) as calling:
        mates = [batch.mates[0] for batch in calling.batches(Shaping())]
    bases = np.concatenate([mate.bases for mate in mates])
    return calling, bases, np.concatenate([mate.qualities for mate in mates])
