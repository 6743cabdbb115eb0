import random
from dataclasses import replace

import pytest

from tests.classify.scenes import GOOD, POOR


def verdict(row):
    return row["reason"] if row["verdict"] == "undecided" else row["verdict"]


@pytest.mark.parametrize(
    ("forward", "reverse", "quality", "expected"),
    [
        ((10, 20), (10, 20), GOOD, "real"),
        ((2, 4), (0, 3), GOOD, "real"),  # one-sided by chance
        ((12, 400), (12, 400), GOOD, "real"),  # 3%
        ((2, 400), (2, 400), GOOD, "within_noise"),  # as much as an early error of PCR gives
        ((3, 300), (0, 300), GOOD, "possible_instrument"),
        ((5, 100), (0, 100), GOOD, "possible_instrument"),  # one variant in 16 is so lopsided
        ((5, 101), (0, 100), GOOD, "possible_instrument"),
        ((15, 15), (15, 15), 5, "real"),  # homozygous, however poor
        ((10, 20), (0, 20), POOR, "error"),
        ((12, 20), (0, 20), GOOD, "error"),
        ((8, 17), (0, 18), GOOD, "error"),  # these three are the limits that the manual gives
        ((15, 150), (0, 150), GOOD, "error"),
        ((20, 500), (0, 500), GOOD, "error"),
        ((4, 40), (4, 40), POOR, "error"),
        ((10, 20), (0, 0), POOR, "error"),
        ((1, 5), (0, 5), 2, "error"),
        ((10, 20), (0, 0), GOOD, "real"),
        ((0, 0), (9, 9), POOR, "one_direction"),
        ((1, 50), (0, 50), GOOD, "single_call"),
        ((0, 9), (0, 9), GOOD, "no_alt_calls"),
        ((0, 0), (0, 0), GOOD, "no_coverage"),
    ],
)
def test_verdict(scene, forward, reverse, quality, expected):
    row = scene.pile(300, forward, reverse, quality=quality).row()
    assert verdict(row) == expected
    assert (row["posterior"] != "NA") == bool(forward[0] + reverse[0])
    counts = [int(row[f"{k}_{d}"]) for d in ("forward", "reverse") for k in ("alt", "depth")]
    assert counts == [*forward, *reverse]


def test_an_allele_only_at_read_ends_is_an_error(scene):
    scene.pile(300, (4, 4), (4, 4), offsets=(93, 97)).pile(300, (0, 20), (0, 20), offsets=(0, 85))
    assert verdict(scene.row()) == "error"


def test_a_variant_survives_an_error_at_its_own_site(scene):
    scene.pile(300, (17, 20), (0, 0), quality=POOR).pile(300, (0, 0), (10, 20))
    assert verdict(scene.row()) == "real"


def test_a_variant_under_an_untrimmed_primer_is_not_filtered(scene):
    scene.pile(300, (0, 40), (0, 0), offsets=(12, 12)).pile(300, (0, 0), (40, 40), offsets=(50, 50))
    assert verdict(scene.row()) != "error"


def test_reads_without_qualities_are_judged_by_the_rest(scene):
    scene.variant(300).pile(600, (12, 20), (0, 20))
    scene.reads = [replace(read, qualities="*") for read in scene.reads]
    assert [verdict(row) for row in scene.table()] == ["real", "error"]


def test_a_molecule_counts_once_and_no_direction_is_favoured(scene):
    row = scene.pairs(300, 200, "G", "G").pairs(300, 200).row()
    forward, reverse = int(row["depth_forward"]), int(row["depth_reverse"])
    assert forward + reverse == 400 and abs(forward - 200) < 35
    assert int(row["alt_forward"]) + int(row["alt_reverse"]) == int(row["mates_confirm"]) == 200


@pytest.mark.parametrize(
    ("pairs", "mate", "expected"), [(3, "G", "real"), (3, None, "error"), (1, "G", "single_call")]
)
def test_mates_decide_what_single_reads_leave_open(scene, pairs, mate, expected):
    row = scene.pairs(300, pairs, "G", mate, quality=28).pairs(300, 5).row()
    assert verdict(row) == expected
    assert int(row["mates_confirm" if mate else "mates_contradict"]) == pairs


def test_a_call_on_the_hidden_mate_still_gets_its_posterior(scene):
    scene.pairs(300, 1, "G", quality=POOR).pairs(300, 5)
    assert {scene.row("--seed", seed)["alt_forward"] for seed in range(6)} == {"1"}


def test_the_order_of_reads_at_one_position_changes_nothing(scene):
    before = scene.pairs(300, 30, "G").pairs(300, 30).row()
    random.Random(1).shuffle(scene.reads)
    assert scene.row() == before


@pytest.mark.parametrize(
    ("forward", "reverse", "listed", "expected"),
    [
        ((6, 20), (0, 0), "GGT>G\t0\t+", "error"),
        ((3, 8), (0, 4), "GGT>G\t0\t+", "error"),
        ((10, 20), (10, 20), "GGT>G\t0\t+", "real"),  # this sample has the variant
        ((20, 20), (0, 0), "GGT>G\t0\t+", "real"),  # far above the panel's rate
        ((6, 20), (0, 0), "GGT>A\t0\t+", "real"),
        ((6, 20), (0, 0), "GAA>C\t0\t-", "real"),
        ((0, 0), (6, 20), "GAA>C\t0\t-", "error"),
    ],
)
def test_panel(scene, forward, reverse, listed, expected):
    panel = scene.folder / "panel.bed"
    header = "#chrom\tstart\tend\tname\tscore\tstrand\trate\tsamples\n"
    panel.write_text(f"{header}chr1\t299\t300\t{listed}\t0.3\t12\n")
    scene.pile(300, forward, reverse)
    assert verdict(scene.row()) != "error"
    assert verdict(scene.row("--panel", panel)) == expected


def test_a_lone_poor_call_among_poor_reads_is_not_called_real(scene):
    scene.pile(300, (1, 10), (0, 10))
    scene.reads = [replace(read, qualities=chr(33 + 15) * 100) for read in scene.reads]
    assert float(scene.row()["posterior"]) < 0.01


def test_a_low_threshold_does_not_make_one_direction_real(scene):
    scene.pile(300, (10, 20), (0, 0), quality=15)
    assert verdict(scene.row()) == "error"
    assert scene.row("--threshold", 1e-9)["verdict"] == "undecided"


def test_listed_primers_say_that_the_directions_may_read_other_amplicons(scene, tmp_path):
    scene.pile(300, (100, 200), (0, 200))
    (tmp_path / "primers.bed").write_text(
        "chr1\t1000\t1024\ta_LEFT\t1\t+\nchr1\t1300\t1324\ta_RIGHT\t1\t-\n"
    )
    assert scene.row()["verdict"] == "error"
    assert scene.row("--primers", tmp_path / "primers.bed")["verdict"] != "error"
