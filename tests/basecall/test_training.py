import io
import json

import numpy as np
import pytest

from miscall.basecall.model import Model
from miscall.basecall.training import Method
from miscall.errors import DataError
from miscall.formats.illumina.tile import Tile
from miscall.formats.reference import open_reference
from miscall.intensity.correct import Recipe, correct_tile
from miscall.simulate.intensities import random_genome
from miscall.simulate.intensities_files import write_genome
from tests.tiles import GENOME, call, make_tile

METHODS = ["auto", "svm", "mixture"]
OTHER_GENOME = random_genome(100_000, np.random.default_rng(8), gc=0.62)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("genome") / "genome.fa"
    write_genome(path, GENOME)
    with open_reference(path) as opened:
        yield opened


@pytest.fixture(scope="module", params=METHODS)
def trained(request, reference):
    tile, truth = make_tile(clusters=2000, noise=70)
    return tile, truth, *call([tile], Method(request.param), reference=reference)


def saved_text(model):
    stream = io.StringIO()
    model.save(stream)
    return stream.getvalue()


def test_calls_are_good_and_the_held_out_figures_are_true(trained):
    tile, truth, calling, bases, qualities = trained
    wrong = bases != truth
    assert wrong.mean() < (truth != tile.values.argmax(axis=1).T).mean() / 4
    assert (10 ** (qualities / -10)).mean() == pytest.approx(wrong.mean(), rel=0.35)
    (held_out,) = calling.evaluations
    assert held_out.reads == (500 if calling.model.method == "svm" else 1000)
    assert held_out.perfect / held_out.reads == pytest.approx(1 - wrong.any(1).mean(), abs=0.05)


def test_a_saved_model_gives_the_same_reads(trained, tmp_path):
    tile, _, calling, bases, qualities = trained
    (tmp_path / "m").write_text(saved_text(calling.model))
    _, again, qualities_again = call([tile], Model.load(tmp_path / "m"))
    assert (again == bases).all()
    assert (qualities_again == qualities).all()


def test_a_model_serves_another_genome_and_a_dimmer_lane(trained):
    _, truth, calling, bases, _ = trained
    tile, other = make_tile(clusters=2000, noise=70, genome=OTHER_GENOME, seed=1)
    tile.values[:] *= 0.4
    assert (call([tile], calling.model)[1] != other).mean() < 1.2 * (bases != truth).mean()


def test_a_model_refuses_other_cycles_and_corrected_input(trained):
    calling = trained[2]
    with pytest.raises(DataError, match="is for the cycles 30T"):
        call([make_tile("20T", 50)[0]], calling.model)
    with pytest.raises(DataError, match="leave out intensity-correct"):
        call([correct_tile(make_tile(clusters=200)[0], Recipe())[0]], calling.model)


def test_a_damaged_model_is_refused(trained, tmp_path):
    text = saved_text(trained[2].model)
    keys = json.loads(text)["reads"][0]["caller"]
    for key in keys:
        for value in ([[1.0]], "text", -1e300):
            stored = json.loads(text)
            stored["reads"][0]["caller"][key] = value
            (tmp_path / "m").write_text(json.dumps(stored))
            with pytest.raises(DataError, match="damaged"):
                Model.load(tmp_path / "m")


@pytest.mark.slow
def test_the_decoder_beats_the_brightest_corrected_channel():
    tile, truth = make_tile("76T", 1000, phasing=0.008, prephasing=0.002, accumulation=0)
    plain = correct_tile(tile, Recipe())[0].values.argmax(axis=1).T
    assert (call([tile])[1] != truth).mean() < 0.7 * (plain != truth).mean()


@pytest.mark.parametrize("method", METHODS)
def test_true_variants_survive_and_spare_the_qualities(method, reference):
    sample = GENOME.copy()
    sample[::40] = (sample[::40] + 1) % 4
    tile, truth = make_tile(clusters=2000, genome=sample, noise=70)
    _, unchanged = make_tile(clusters=2000, noise=70)
    _, bases, qualities = call([tile], Method(method), reference=reference)
    assert (bases == truth)[truth != unchanged].mean() > 0.95
    assert qualities.max() > 22  # Counted as errors, the variants would cap them at 16.


def test_a_spike_in_is_gathered_from_several_tiles(reference):
    genome = np.concatenate([GENOME, OTHER_GENOME[:57_000]])
    tiles, truths = zip(
        *(make_tile(genome=genome, seed=n, number=n) for n in range(6)), strict=True
    )
    calling, bases, _ = call(iter(tiles), Method("svm"), reference=reference, clusters=500)
    assert calling.model.trained_on["placed_reads"] >= 250
    assert (bases != np.concatenate(truths)).mean() < 0.025


def test_a_wrong_reference_stops_the_run(reference):
    with pytest.raises(DataError, match="have a place"):
        call([make_tile(clusters=300, genome=OTHER_GENOME)[0]], reference=reference)


@pytest.mark.slow
@pytest.mark.parametrize(
    "genome", [GENOME[:200], np.where(GENOME < 2, 0, 3).astype("u1")], ids=["amplicon", "A and T"]
)
def test_libraries_of_low_diversity(genome):
    tile, truth = make_tile("51T", genome=genome)
    for source in (tile, correct_tile(tile, Recipe())[0]):
        assert (call([source])[1] != truth).mean() < 0.025


def test_unmeasured_cycles_get_a_base_and_the_lowest_quality():
    tile, _ = make_tile(clusters=200)
    tile.values[4, :, :20] = tile.values[:, :, 7] = 0
    _, bases, qualities = call([tile])
    assert bases.max() <= 3
    assert ((qualities == 2) == ~tile.values.any(axis=1).T).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
def test_degenerate_tiles_are_called_or_refused(method):
    rng = np.random.default_rng(0)
    for cycles, clusters in [(1, 1), (2, 3), (1, 60), (12, 1), (9, 40)]:
        noise = rng.normal(0, 1, (cycles, 4, clusters))
        for values in (0 * noise + 7, -np.abs(noise), 1e8 * noise, noise > 1.5):
            tile = Tile.of(1, 1, values.astype(np.float32))
            for model in ("full", "rolexa"):
                assert np.isfinite(correct_tile(tile, Recipe(model))[0].values).all()
            try:
                calling, bases, _ = call([tile], Method(method))
            except DataError as error:
                assert "all zero" in str(error) or "--method auto" in str(error)
            else:
                assert bases.shape == (clusters, cycles)
                assert saved_text(calling.model)


@pytest.mark.parametrize("spikes", [0, 0.03], ids=["Gaussian", "heavy tails"])
def test_qualities_without_a_reference_follow_the_noise(spikes):
    tile, truth = make_tile(clusters=4000, noise=90)
    rng = np.random.default_rng(3)
    hit = rng.random((30, 1, 4000)) < spikes
    tile.values[:] += (hit * rng.normal(0, 400, tile.values.shape)).astype(tile.values.dtype)
    _, bases, qualities = call([tile])
    for low, high in ((2, 10), (10, 18), (18, 41)):
        level = (qualities >= low) & (qualities < high)
        stated = (10 ** (qualities[level] / -10)).mean()
        assert abs(10 * np.log10(stated / (bases != truth)[level].mean())) < 2.5


@pytest.mark.slow
def test_correction_costs_little_under_heavy_phasing():
    tile, truth = make_tile("36T", 3000, phasing=0.04, prephasing=0.01, accumulation=0, noise=30)
    corrected = correct_tile(tile, Recipe(position=False))[0]
    raw, piped = ((call([source])[1] != truth).mean() for source in (tile, corrected))
    assert piped < 1.15 * raw
