import numpy as np
import pytest
from scipy import stats

from miscall.diagnosis import cycles, plots
from miscall.diagnosis.flow_cell import check_flow_cell
from miscall.diagnosis.instrument import (
    CONTEXT_NAMES,
    check_contexts,
    check_qualities,
    stated_rates,
)
from miscall.diagnosis.problems import KINDS, Check
from miscall.diagnosis.verdict import Diagnosis
from miscall.formats.read_names import Tile
from miscall.model.tiles import places_of
from miscall.stats import excess
from miscall.stats.excess import Counts

TILES = [
    Tile(lane, 1000 * surface + 100 * swath + row, False)
    for lane in (1, 2)
    for surface in (1, 2)
    for swath in (1, 2, 3)
    for row in range(1, 17)
]
RISING = np.tile(0.001 * np.exp(np.arange(150) / 60), (2, 1))


def drawn(rates, calls, seed=0, clump=1, spread=0.1):
    rng = np.random.default_rng(seed)
    rates = rates * rng.lognormal(0, spread, np.shape(rates))
    return Counts(np.full(rates.shape, calls), clump * rng.poisson(rates * calls / clump))


def check_cycles(counts):
    return cycles.check_cycles(counts)[0]


def places(*checks):
    return [problem.where for check in checks for problem in check.problems]


def flow_cell(is_bad, calls=10**6, fold=5):
    rates = np.array([0.002 * (fold if is_bad(tile) else 1) for tile in TILES])
    return check_flow_cell(TILES, drawn(rates, calls))


def test_the_tail_is_never_smaller_than_poissons():
    errors, expected = np.array([5, 20, 150, 1200]), np.array([0.1, 5, 100, 1000])
    exact = stats.poisson.logsf(errors - 1, expected)
    assert (exact <= excess.log_p(errors, expected, 1, 1)).all()
    assert excess.log_p(errors, expected, 1, 1) == pytest.approx(exact, abs=3)


@pytest.mark.parametrize("calls", [300, 30_000, 10**9])
def test_sound_runs_show_no_problem_though_errors_clump_and_cells_differ(calls):
    for seed in range(20):
        assert not places(
            *cycles.check_cycles(drawn(RISING, calls, seed)),
            check_contexts(drawn(np.full(64, 0.002), calls, seed, 3, 0.3)),
            *check_flow_cell(TILES, drawn(np.full(len(TILES), 0.002), calls, seed, 8, 0.15)),
        )


@pytest.mark.parametrize(
    ("stretch", "where", "advice"),
    [
        (slice(39, 40), "read 2, cycle 40", "Look for a fault"),
        (slice(0, 1), "read 2, cycle 1", "start at base 2"),
        (slice(110, 150), "read 2, cycles 111-150", "to 110 bases"),
    ],
)
def test_bad_cycles_are_named(stretch, where, advice):
    rates = RISING.copy()
    rates[1, stretch] = 0.1
    [problem] = check_cycles(drawn(rates, 8000)).problems
    assert (problem.where, problem.rate) == (where, pytest.approx(0.1, rel=0.25))
    assert advice in problem.advice


def test_a_read_that_is_bad_throughout_is_named():
    assert places(check_cycles(drawn(np.full((2, 100), [[0.001], [0.008]]), 8000))) == [
        "read 2, all cycles"
    ]
    assert not places(check_cycles(drawn(np.full((2, 100), [[0.004], [0.01]]), 8000)))


def test_one_site_makes_no_bad_cycle_or_context():
    for check, rates in ((check_cycles, RISING), (check_contexts, np.full(64, 0.001))):
        calls, errors, _ = drawn(rates, 8000)
        errors.flat[40] += 800
        squares = errors.copy()
        assert places(check(Counts(calls, errors, squares)))
        squares.flat[40] += 800**2
        assert not places(check(Counts(calls, errors, squares)))


def test_a_context_is_named():
    rates = np.where(np.array(CONTEXT_NAMES) == "GGT", 0.01, 0.001)
    [problem] = check_contexts(drawn(rates, 10**5, spread=0)).problems
    assert (problem.where, problem.fold) == ("GGT", pytest.approx(10, rel=0.1))


@pytest.mark.parametrize(
    ("is_bad", "where"),
    [
        (lambda t: t[:2] == (2, 1211), ["lane 2, tile 1211"]),
        (lambda t: t[:2] in ((2, 1211), (2, 1312)), ["lane 2, tiles 1211, 1312"]),
        (lambda t: t[:2] in ((1, 1101), (1, 1110)), ["lane 1, tiles 1101, 1110"]),
        (lambda t: t.lane == 2, ["lane 2"]),
    ],
)
def test_bad_parts_of_a_flow_cell_are_one_problem_each(is_bad, where):
    assert places(*flow_cell(is_bad)) == where


def test_a_swath_is_found_where_its_tiles_have_too_few_reads():
    checks = flow_cell(lambda t: t.lane == 1 and t.number // 100 == 12, calls=5000, fold=3)
    assert [[t.number for t in p.tiles] for p in checks[1].problems] == [[*range(1201, 1217)]]


def test_half_of_a_lane_can_be_bad():
    lanes, tiles = flow_cell(lambda t: t.lane == 1 and t.number > 2000)
    [problem] = tiles.problems
    assert (len(problem.tiles), lanes.problems) == (48, [])
    assert problem.where.endswith(" and 44 more")
    assert all(tile.name in problem.finding for tile in problem.tiles)


def test_tiles_have_places():
    tiles = [Tile(2, 2678, False), Tile(3, 21507, False), Tile(1, 4017, True)]
    assert [place[1:] for place in places_of(tiles)] == [
        (2, 2, 6, 78),
        (3, 2, 1, 19),
        (1, 1, 4, 17),
    ]


def test_elements_tiles_have_a_cell_each():
    tiles = [Tile(1, 10_000 + 100 * row + n, False) for row in range(1, 13) for n in (1, 2)]
    counts = Counts(np.full(24, 1000), np.array([t.number == 10102 for t in tiles]))
    grid = plots.flow_cell_map(tiles, counts).figure.axes[0].images[0].get_array()
    assert (grid.shape, np.argwhere(grid == grid.max()).tolist()) == ((2, 12), [[1, 0]])


@pytest.mark.parametrize("errors", [50, 200])
def test_two_poor_read_pairs_make_no_bad_tile(errors):
    counts = drawn(np.full(len(TILES), 0.002), 600)
    counts.errors[7] = errors
    assert not places(*check_flow_cell(TILES, counts))


def test_the_sound_tiles_of_a_bad_swath_are_not_named():
    checks = flow_cell(lambda t: t.lane == 1 and 1204 < t.number <= 1216, calls=5000, fold=4)
    assert [[t.number for t in p.tiles] for p in checks[1].problems] == [[*range(1205, 1217)]]


@pytest.mark.parametrize(("last", "severity"), [(0.04, "minor"), (0.4, "serious")])
def test_a_slow_rise_is_a_decline_and_no_bad_cycle(last, severity):
    rates = np.stack((np.full(250, 0.004), np.geomspace(0.0005, last, 250)))
    rates[1, -3:] = 0  # an aligner clips the wrong bases there
    bad, decline = cycles.check_cycles(drawn(rates, 10**5))
    assert not [p for p in bad.problems if "all cycles" not in p.where]
    [problem] = decline.problems
    assert (problem.where, problem.severity) == ("read 2", severity)
    assert problem.trimming == ("--max_len2", pytest.approx(np.argmax(rates[1] > 0.02), abs=4))


def test_a_sudden_rise_is_no_decline():
    rates = RISING.copy()
    rates[1, 110:] = 0.1
    assert cycles.check_cycles(drawn(rates, 8000))[1] == Check("decline", [])


@pytest.mark.parametrize(("rate", "verdict"), [(0.015, "good"), (0.1, "problems")])
def test_an_ordinary_context_is_minor(rate, verdict):
    rates = np.where(np.array(CONTEXT_NAMES) == "GGT", rate, 0.001)
    diagnosis = Diagnosis([Check("cycle"), check_contexts(drawn(rates, 10**5))], 0.001)
    assert (places(*diagnosis.checks), diagnosis.verdict) == (["GGT"], verdict)


def test_only_qualities_that_are_too_high_are_a_problem():
    calls = np.bincount([12, 25, 37], [10**5, 10**5, 10**6])
    honest = calls * stated_rates(38)
    assert not places(*(check_qualities(Counts(calls, honest * fold)) for fold in (0.1, 1, 1.5)))
    assert check_qualities(Counts(calls, 4 * honest)).problems[0].fold == pytest.approx(4)
    assert not places(check_qualities(Counts(calls, 4 * honest), allowance=0.001))


@pytest.mark.parametrize("calls", [0, 3])
def test_too_few_calls_never_read_as_sound(calls):
    checks = [
        check_cycles(drawn(RISING, calls)),
        check_contexts(drawn(np.full(64, 0.001), calls)),
        check_qualities(drawn(stated_rates(41), calls)),
        *flow_cell(lambda _: False, calls),
    ]
    diagnosis = Diagnosis(checks, None)
    assert list(diagnosis.not_checked) == list(KINDS)
    assert (diagnosis.verdict, diagnosis.worst) == ("unknown", None)


def test_the_verdict_opens_with_the_worst_problem_the_rate_and_a_command():
    checks = flow_cell(lambda t: t.lane == 2 or t.number == 1101)
    diagnosis = Diagnosis(checks, 0.00268)
    assert diagnosis.headline.startswith("A problem with the instrument: errors in lane 2")
    assert diagnosis.summary()["problems"][0]["where"] == "lane 2"
    assert "0.27%" in diagnosis.headline
    assert [p.severity for p in diagnosis.problems] == ["serious", "minor"]
    assert [step.command[:13] for step in diagnosis.next_steps] == ["samtools view"]
    assert Diagnosis([Check(kind) for kind in KINDS], 0.03).verdict == "noisy"


def test_the_map_has_each_tile_in_its_place():
    counts = Counts(np.full(len(TILES), 1000), np.array([t[:2] == (2, 1211) for t in TILES]))
    grid = plots.flow_cell_map(TILES, counts).figure.axes[0].images[0].get_array()
    assert np.argwhere(grid.filled(0) == grid.max()).tolist() == [[8, 10]]


def test_a_broad_hump_is_named_though_its_neighbours_are_bad_too():
    rates = np.full((2, 150), 0.002)
    rates[1, 58:70] = 0.025
    assert places(check_cycles(drawn(rates, 10**6))) == ["read 2, cycles 59-70"]


def test_bad_ends_are_to_be_trimmed_and_their_plot_comes_first():
    rates = np.full((2, 150), 0.002)
    rates[:, 149] = rates[1, 144] = rates[0, 0] = 0.3
    diagnosis = Diagnosis([check_cycles(drawn(rates, 10**6))], 0.005)
    assert diagnosis.next_steps[0].endswith("--max_len1 149 --max_len2 144 --trim_front1 1")
    drawn_plots = {"tile": lambda: "map", "cycle": lambda: "curve"}
    assert list(plots.worst_first(drawn_plots, diagnosis.problems)) == ["curve", "map"]
