from dataclasses import astuple, replace

import numpy as np
import pytest

from miscall.formats.illumina.source import TileReader
from miscall.formats.illumina.tile import Tile
from miscall.intensity.correct import Recipe, correct_tile
from miscall.intensity.crosstalk import dye_angles, looks_corrected
from miscall.intensity.optics import TileSurface
from miscall.simulate.intensities import DYE_ANGLES
from tests.tiles import make_tile

NOTHING = Recipe("full", *[False] * 6)


def wrong_share(tile, truth):
    return (truth != tile.values.argmax(axis=1).T).mean()


def brightness_by_ring(tile, measure=np.max):
    """From the centre to the corners."""
    seen = tile.values.any(axis=1).all(axis=0)
    place = (tile.xy - tile.xy.min(axis=0)) / np.ptp(tile.xy, axis=0)
    ring = np.digitize(np.hypot(*(place[seen] - 0.5).T), [0.15, 0.3, 0.45, 0.6])
    light = measure(tile.values, axis=1).mean(axis=0)[seen]
    return np.bincount(ring, light) / np.bincount(ring)


@pytest.mark.parametrize("planted", [(0.004, 0.004, 0.038, 0.01), (0.009, 0.002, 0.0, 0.02)])
def test_planted_chemistry_is_recovered(planted):
    names = ("phasing", "prephasing", "accumulation", "decay")
    tile, truth = make_tile("40T", 1500, drift=0.1, **dict(zip(names, planted, strict=True)))
    corrected, fit = correct_tile(tile, Recipe())
    (read,) = fit.reads
    assert astuple(read.rates)[:2] == pytest.approx(planted[:2], abs=4e-4)
    assert read.rates.accumulation == pytest.approx(planted[2], abs=0.004)
    assert read.decay == pytest.approx(planted[3], abs=0.002)
    angles = dye_angles(read.dyes)
    assert angles[:3].mean(axis=0) == pytest.approx(DYE_ANGLES, abs=0.03)
    assert angles[-6:-1, ::2].mean(axis=0) == pytest.approx(DYE_ANGLES[::2] + 0.09, abs=0.04)
    assert wrong_share(corrected, truth) < wrong_share(tile, truth) / 2
    assert (looks_corrected(tile.values), looks_corrected(corrected.values)) == (False, True)


def test_rolexa_recovers_what_its_model_has():
    plain = {"prephasing": 0, "accumulation": 0, "drift": 0, "mixed": 0, "vignetting": 0}
    tile, truth = make_tile("25T", 2000, phasing=0.018, spread=0.05, noise=20, **plain)
    corrected, fit = correct_tile(tile, Recipe("rolexa"))
    assert fit.reads[0].rates.phasing == pytest.approx(0.018, abs=0.003)
    assert dye_angles(fit.reads[0].dyes[0]) == pytest.approx(DYE_ANGLES, abs=0.05)
    assert wrong_share(corrected, truth) < 0.01


def test_phasing_starts_anew_in_each_read():
    tile, _ = make_tile("25T6B25T", 800, phasing=0.01)
    first, _, second = correct_tile(tile, Recipe())[1].reads
    assert [first.rates.phasing, second.rates.phasing] == pytest.approx([0.01, 0.01], abs=1e-3)


@pytest.mark.parametrize("model", ["full", "rolexa"])
def test_with_every_step_off_nothing_changes(model):
    tile, _ = make_tile("12T", 300)
    corrected, _ = correct_tile(tile, replace(NOTHING, model=model))
    assert np.abs(corrected.values - tile.values).max() < 0.05


@pytest.mark.slow
def test_each_switch_keeps_its_own_effect():
    tile, _ = make_tile(clusters=900, phasing=0.008, decay=0.02)

    def left_after(**off):
        return correct_tile(correct_tile(tile, Recipe(**off))[0], Recipe())[1].reads[0]

    clean = left_after()
    assert max(*astuple(clean.rates)[:3], abs(clean.decay)) < 0.002
    assert left_after(dephasing=False).rates.phasing == pytest.approx(0.008, abs=0.001)
    assert left_after(prephasing=False).rates.prephasing == pytest.approx(0.004, abs=0.001)
    assert left_after(accumulation=False).rates.accumulation > 0.03
    assert left_after(decay=False).decay == pytest.approx(0.02, abs=0.003)
    assert dye_angles(left_after(crosstalk=False).dyes[0]) == pytest.approx(DYE_ANGLES, abs=0.05)


@pytest.mark.parametrize(("model", "measure"), [("full", np.max), ("rolexa", np.mean)])
def test_vignetting_is_levelled(model, measure):
    tile, _ = make_tile("4T", 15_000, vignetting=0.6, spread=0.2)
    uneven, levelled = (
        brightness_by_ring(correct_tile(tile, Recipe(model, position=on))[0], measure)
        for on in (False, True)
    )
    assert uneven[-1] < 0.6 * uneven[0]
    assert np.ptp(levelled) < 0.1 * np.ptp(uneven)


def test_lowess_keeps_a_plane_and_ignores_specks():
    xy = np.random.default_rng(0).integers(0, 2000, (20_000, 2))
    plane = 500 + 0.1 * xy[:, 0] - 0.05 * xy[:, 1]
    values = np.where(np.arange(len(xy)) % 1000, plane, 1e5)
    assert np.abs(TileSurface(xy).fit(values, np.ones(len(xy), bool)) / plane - 1).mean() < 0.002


def test_unmeasured_cycles_stay_zero_and_spare_their_neighbours():
    tile, truth = make_tile(clusters=600, phasing=0.01, mixed=0)
    whole = wrong_share(correct_tile(tile, Recipe())[0], truth)
    tile.values[10] = 0
    corrected, _ = correct_tile(tile, Recipe())
    assert not corrected.values[10].any()
    assert (truth != corrected.values.argmax(axis=1).T)[:, [9, 11]].mean() <= whole


def test_steps_without_enough_data_are_skipped_and_named():
    tile, _ = make_tile("3T", 5)
    corrected, fit = correct_tile(Tile.of(1, 1, tile.values), Recipe())
    assert (corrected.values == tile.values).all()
    assert [text.split(":")[0] for text in fit.skipped] == ["cross-talk", "dephasing", "position"]


def test_a_real_tile_comes_out_flat(shared):
    tile = next(iter(TileReader([str(shared / "intensities/picard-rta")])))
    corrected, _ = correct_tile(tile, Recipe())
    centre, *_, corners = brightness_by_ring(tile)
    assert corners < 0.6 * centre
    for measure in (np.max, np.sum):
        rings = brightness_by_ring(corrected, measure)
        assert rings.min() > 0.9 * rings.max()


@pytest.mark.parametrize("background", [(2000, 2000, 2000, 2000), (300, 2500, 900, 4000)])
def test_a_background_that_was_never_subtracted_costs_no_calls(background):
    tile, truth = make_tile(clusters=500)
    plain = (truth != correct_tile(tile, Recipe())[0].values.argmax(axis=1).T).mean()
    tile.values[:] += np.array(background, tile.values.dtype)[:, None]
    assert (truth != correct_tile(tile, Recipe())[0].values.argmax(axis=1).T).mean() < 1.2 * plain
