from contextlib import contextmanager

import pytest

from miscall.alignments import open_alignments
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup
from tests.classify.scenes import Scene


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


@contextmanager
def open_pileup(bam, reference):
    with open_reference(reference) as genome, open_alignments(bam, genome) as reader:
        yield Pileup(reader, genome)
