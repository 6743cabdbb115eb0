import json
import random

import pytest

from miscall.alignments import open_alignments
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.recalibrate import LearnSettings, findings, learn, load_model
from miscall.report import machine_readable


@pytest.fixture(scope="module")
def saved(test_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    with open_reference(test_data / "ref.fa") as ref, open_alignments(test_data / "reads.bam") as r:
        model = learn(r, ref, LearnSettings(capacity=5000))
    with path.open("w") as stream:
        model.save(stream)
    return path


def test_a_loaded_model_saves_the_same_file(saved, tmp_path):
    with (tmp_path / "again").open("w") as stream:
        load_model(saved).save(stream)
    assert (tmp_path / "again").read_text() == saved.read_text()


def test_a_damaged_model_is_refused_or_still_usable(saved, tmp_path):
    rng, refused = random.Random(0), 0
    for _ in range(120):
        parent = content = json.loads(saved.read_text())
        while True:
            key = rng.choice(list(parent)) if isinstance(parent, dict) else 0
            if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.25:
                break
            parent = parent[key]
        parent[key] = rng.choice([None, [], {}, "x", -1, 0, 1e30, [1, 2], [[1]], False])
        (tmp_path / "bad").write_text(json.dumps(content))
        try:
            model = load_model(tmp_path / "bad")
        except DataError:
            refused += 1
            continue
        if model.training:
            assert machine_readable.summary("", findings.describe("", model, None, learned=False))
        assert model.lookup().scores.shape[0] == len(model.read_groups) + 1
    assert refused > 40
