"""Tiles with planted faults, beside the same tiles without them."""

from functools import cache

import numpy as np
import pytest

from miscall.basecall.training import Method
from miscall.formats.reference import open_reference
from miscall.intensity.correct import Recipe, correct_tile
from miscall.simulate.intensities_faults import PlantedFault
from miscall.simulate.intensities_files import write_genome
from tests.tiles import GENOME, call, call_with_faults, make_tile

# Far enough apart that one tile can have them all.
BUBBLE = PlantedFault(5, 5, share=0.1)
DEAD = PlantedFault(11, 11, 0, "A")
JUMPS = (PlantedFault(16, 16, 0.5, "G"), PlantedFault(22, 24, 1.5, "C"))
USUAL = (BUBBLE, DEAD, *JUMPS)


def cycles_of(faults, cycles):
    hit = np.zeros(cycles, bool)
    for fault in faults:
        hit[fault.first - 1 : fault.last] = True
    return hit


def sure_and_wrong(bases, qualities, truth):
    return ((bases != truth) & (qualities >= 30)).mean(axis=0)


def maybe_corrected(tile, piped):
    return correct_tile(tile, Recipe())[0] if piped else tile


@cache
def sound_errors(piped):
    tile, truth = make_tile("24T", 3000)
    return call([maybe_corrected(tile, piped)])[1] != truth


@pytest.mark.parametrize("piped", [False, True], ids=["raw", "piped"])
@pytest.mark.parametrize("with_reference", [False, True], ids=["alone", "-r"])
def test_faulty_cycles_are_honest_and_the_others_lose_nothing(piped, with_reference, tmp_path):
    tile, truth = make_tile("24T", 3000, faults=USUAL)
    write_genome(tmp_path / "genome", GENOME)
    with open_reference(tmp_path / "genome") as genome:
        reference = genome if with_reference else None
        _, bases, qualities = call([maybe_corrected(tile, piped)], reference=reference)
    hit, wrong = cycles_of(USUAL, 24), bases != truth
    assert sure_and_wrong(bases, qualities, truth)[hit].max() < 0.003
    assert wrong[:, ~hit].sum() <= 1.05 * sound_errors(piped)[:, ~hit].sum()
    assert (qualities[:, ~hit] >= 20).mean() > 0.93
    assert wrong[:, cycles_of(JUMPS, 24)].mean() < 0.025
    # The three channels that are left still tell most bases.
    assert wrong[:, DEAD.first - 1].mean() < 0.1


HARDER = {
    "bubble in the first cycle": [PlantedFault(1, 1, share=0.1)],
    "large bubble": [PlantedFault(10, 13, share=0.6)],
    "bubble that stays": [PlantedFault(8, 30, share=0.2)],
    "dim patch": [PlantedFault(20, 20, 0.4, share=0.2)],
    "dead in the first cycle": [PlantedFault(1, 1, 0, "G")],
    "dead in the last cycle": [PlantedFault(30, 30, 0, "T")],
    "dead from then on": [PlantedFault(12, 30, 0, "C")],
    "dead throughout": [PlantedFault(1, 30, 0, "A")],
    "dead laser": [PlantedFault(15, 15, 0, "AC")],
    "dark cycle": [PlantedFault(15, 15)],
    "dead in a patch": [PlantedFault(15, 15, 0, "A", 0.2)],
    "dim cycle": [PlantedFault(25, 25, 0.25)],
    "threefold gain": [PlantedFault(1, 1, 3, "T")],
    "bubble and dead": [PlantedFault(15, 15, 0, "T"), PlantedFault(15, 16, share=0.15)],
}


@pytest.mark.slow
@pytest.mark.parametrize("faults", HARDER.values(), ids=HARDER)
def test_harder_faults_are_named_and_never_trusted(faults):
    tile, truth = make_tile(clusters=3000, faults=tuple(faults))
    corrected, fit = correct_tile(tile, Recipe())
    hit = cycles_of(faults, 30)
    named = [PlantedFault(fault.first_cycle, fault.last_cycle) for fault in fit.faults]
    assert (cycles_of(named, 30) == hit).all()
    for source in (tile, corrected):
        assert sure_and_wrong(*call([source])[1:], truth)[hit].max() < 0.003


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "svm", "mixture"])
@pytest.mark.parametrize("faulty_first", [False, True])
def test_a_fault_belongs_to_its_tile_and_not_to_the_model(method, faulty_first):
    faulty, truth = make_tile("24T", 3000, faults=USUAL)
    sound, other = make_tile("24T", 3000, seed=1, number=2)
    model = call([faulty if faulty_first else sound], Method(method))[0].model
    bases, qualities, faults = call_with_faults([faulty, sound], model)
    assert [(fault.tile, fault.first_cycle) for fault in faults] == [(1, f.first) for f in USUAL]
    assert sure_and_wrong(bases[:3000], qualities[:3000], truth).max() < 0.003
    assert (bases[3000:] != other).mean(axis=0).max() < 0.03
    assert (qualities[3000:] >= 10).mean(axis=0).min() > 0.8


@pytest.mark.parametrize("fault", [PlantedFault(15, 15, 0, "G"), PlantedFault(25, 25, 0.2, "A")])
def test_an_amplicon_cannot_show_its_gains_so_the_cycle_is_marked(fault):
    tile, truth = make_tile(clusters=1000, genome=GENOME[:200], faults=(fault,))
    bases, qualities, faults = call_with_faults([tile])
    assert [(found.kind, found.first_cycle) for found in faults] == [("unclear", fault.first)]
    assert sure_and_wrong(bases, qualities, truth)[fault.first - 1] == 0


@pytest.mark.parametrize(("factor", "channel"), [(0, "A"), (0.3, "A"), (0.3, "G"), (3, "C")])
def test_a_gain_that_stays_changed_in_an_amplicon_gives_no_sure_wrong_base(factor, channel):
    fault = PlantedFault(12, 30, factor, channel)
    tile, truth = make_tile(clusters=600, genome=GENOME[1000:1200], faults=(fault,))
    bases, qualities, _ = call_with_faults([tile])
    assert ((bases != truth) & (qualities >= 20)).mean(axis=0).max() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"genome": GENOME[:200]},
        {"genome": GENOME[1000:1200], "structure": "50T", "mixed": 0.5},
        pytest.param(
            {"genome": GENOME[1000:1200], "structure": "76T", "mixed": 0.5},
            marks=pytest.mark.xfail(reason="the last, noisy cycle of a long amplicon is unclear"),
        ),
        {"structure": "26T8B26T", "clusters": 300},
        {"structure": "36T", "phasing": 0.02, "decay": 0.02},
        {"noise": 5.0, "mixed": 0.5},
        {"flicker": 0.2, "vignetting": 0.6},
    ],
    ids=str,
)
def test_sound_tiles_have_no_faults(settings):
    tile, _ = make_tile(**{"clusters": 3000, **settings})
    corrected, fit = correct_tile(tile, Recipe())
    assert fit.faults == call_with_faults([corrected])[2] == []


def test_without_repair_a_fault_is_named_but_stays():
    tile, _ = make_tile("12T", 600, faults=(BUBBLE,))
    kept, fit = correct_tile(tile, Recipe(repair=False))
    marked = correct_tile(tile, Recipe())[0]
    assert [fault.kind for fault in fit.faults] == ["dark"]
    guesses = [((t.values[4] == np.float32(-0.1)).sum(axis=0) == 3).mean() for t in (kept, marked)]
    assert guesses == pytest.approx([0, 0.1], abs=0.01)
