import shutil
from functools import cache

import pytest

from benchmarks.situations import SIMULATED, build
from benchmarks.situations.scoring import score
from tests.classify.scenes import Scene


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


@pytest.fixture(scope="session")
def built(request, tmp_path_factory):
    """Builds a situation of benchmarks/ once, or skips where its data or programs are absent."""
    folder = tmp_path_factory.mktemp("situations")

    def situation(name, seed=1):
        needed = ["bwa", "samtools", "bcftools"] + ["minimap2"] * name.endswith("minimap2")
        for program in needed + ["freebayes"] * name.startswith("tumour."):
            if not shutil.which(program):
                pytest.skip(f"{program} is absent")
        data = None if name in SIMULATED else request.getfixturevalue("shared")
        return build(name, folder, data, seed)

    return situation


@pytest.fixture(scope="session")
def scores(built):
    """A situation's scores for "SNVs" and for "indels"."""
    return cache(lambda name: score(built(name)))
