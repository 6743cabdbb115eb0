import numpy as np
import pytest

from miscall.basecall.overlaps import lowered_qualities, overlapping_bases
from tests.tiles import call_with_faults, make_tile


@pytest.mark.parametrize(("insert", "shared"), [(20, 20), (35, 30), (50, 20), (65, 0)])
def test_overlaps_are_found_at_their_cycles(insert, shared):
    rng = np.random.default_rng(insert)
    molecules, adapters = rng.integers(0, 4, (2, 50, insert), np.uint8)
    first = np.hstack([molecules, adapters])[:, :30]
    second = np.hstack([3 - molecules[:, ::-1], adapters])[:, :40]
    first[:, 15] ^= 1
    _, one, other = overlapping_bases(first, second)
    assert len(one) == 50 * shared
    assert (one + other == insert - 1).all()


def test_only_the_mate_and_the_qualities_that_err_too_often_are_lowered():
    rng = np.random.default_rng(0)
    stated = rng.choice([10, 30, 40], (2, 400_000)).astype(np.uint8)
    true = np.array([stated[0], np.where(stated[1] == 30, 20, stated[1])])
    differ = (rng.random(true.shape) < 10 ** (true / -10)).any(axis=0)
    lowered = lowered_qualities(stated, differ)[:, [10, 30, 40]].astype(int)
    assert lowered == pytest.approx(np.array([[10, 30, 40], [10, 20, 40]]), abs=1)


def test_mates_show_errors_that_the_intensities_hide():
    tile, truth = make_tile("30T30T", 1500, insert=42)
    # One value in a hundred comes from the same cluster with another template: a clean wrong base.
    swapped = np.random.default_rng(1).random((60, 1, 1500)) < 0.01
    donor, _ = make_tile(
        "30T30T", 1500, insert=42, genome=np.random.default_rng(2).integers(0, 4, 3000, np.uint8)
    )
    tile.values[:] = np.where(swapped, donor.values, tile.values)
    bases, qualities, _ = call_with_faults([tile])
    best = qualities >= np.median(qualities)
    observed = -10 * np.log10((bases != truth)[best].mean())
    assert observed < 25
    assert qualities[best].mean() == pytest.approx(observed, abs=3)
