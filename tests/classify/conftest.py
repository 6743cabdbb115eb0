import pytest

from tests.classify.scenes import Scene


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)
