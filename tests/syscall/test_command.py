import numpy as np

from miscall.syscall import Model
from miscall.syscall.features import TERMS
from miscall.syscall.model import DEPTHS


def test_the_posterior_splits_the_lists(scene):
    coefficients = np.zeros((5, len(TERMS)))
    coefficients[1, [0, TERMS.index("q1_minus_q2")]] = 1, -4  # the model for 14×
    model, het, errors = (scene.folder / name for name in ("model", "het", "errors"))
    model.write_text(Model(np.array(DEPTHS), coefficients, {}).dumps())
    scene.pile(300, (2, 4), (0, 4)).pile(600, (5, 10), (5, 10))
    scene.run("--model", model, "--het", het, "--errors", errors, sites="chr1 300\nchr1 600\n")
    assert errors.read_text() == "chr1:300\t0.2689\n"  # 1 / (1 + e)
    assert het.read_text() == "chr1:600\t0.7311\n"
