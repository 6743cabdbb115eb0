"""What the two intensity tools say is true, and they say the same of one tile."""

import numpy as np
import pytest

import miscall
from miscall.formats.bases import BASES, decode
from miscall.formats.illumina.source import TileReader
from miscall.simulate.intensities_faults import PlantedFault
from miscall.simulate.intensities_files import write_genome
from tests.messages import unexplained
from tests.tiles import GENOME, make_tile

FAULTS = PlantedFault(5, 5, share=0.2), PlantedFault(16, 18, 0.5, "G")
LIMIT = "under 3% of the bases"
NEAR_A_LIMIT = pytest.mark.xfail(reason="the two estimates fall on either side of 8%")


def fault_phrases(faults):
    yield f"{len(faults)} faults"
    for fault in faults:
        first, last = fault["first_cycle"], fault["last_cycle"]
        cycles = f"cycle {first}" if first == last else f"cycles {first} to {last}"
        yield f"{cycles} of lane {fault['lane']}, tile {fault['tile']}"
        yield f"{fault['share']:.0%} of the clusters"
        yield f"to {fault['factor'] or 0:.0%} of the usual"
        if fault["x"]:
            yield "x {:,} to {:,}, y {:,} to {:,}".format(*fault["x"], *fault["y"])


def wrong_bases(run, truth):
    return np.array([[BASES.index(base) for base in read.sequence] for read in run.reads]) != truth


def test_each_figure_of_intensity_correct_follows_from_its_tiles():
    found = miscall.intensity_correct(make_tile(clusters=1200, faults=FAULTS)[0]).findings
    (tile,) = found.summary["by_tile"]
    (read,) = tile["reads"]
    behind, ahead = read["phasing"], read["prephasing"]
    strands = np.polynomial.polynomial.polypow([behind, 1 - behind - ahead, ahead], 30)
    phrases = [
        "1,200 clusters in 1 tile",
        f"{behind:.2%} of strands fall behind, {ahead:.2%} run ahead",
        f"{read['t_accumulation']:.1%} of the T dye",
        f"fades by {read['decay']:.1%}",
        f"{found.summary['expected_error_rate']:.1%} of its base calls",
        f"{strands[30]:.0%} of a cluster's strands",
        f"{(1 - read['decay']) ** 30:.0%} of the signal",
        f"{tile['corner_before']:.0%} as bright as the centre",
        f"are now {tile['corner_after']:.0%}",
    ]
    assert not unexplained(found, [*phrases, LIMIT, *fault_phrases(found.summary["faults"])])


def test_each_figure_of_svm_basecall_follows_from_its_reads():
    run = miscall.svm_basecall(make_tile(faults=FAULTS)[0])
    qualities = np.array([list(read.qualities.encode()) for read in run.reads]) - 33.0
    phrases = [
        "1,000 reads called in 30 cycles",
        f"{np.mean(10 ** (qualities / -10)):.2%} of the bases are wrong",
        f"{np.mean(qualities >= 30):.0%} reach Q30",
        *fault_phrases(run.findings.summary["faults"]),
    ]
    assert not unexplained(run.findings, [*phrases, LIMIT])


def test_the_error_rate_is_said_to_be_of_all_placed_reads_and_not_of_the_mapped(tmp_path):
    tile, truth = make_tile("40T", noise=130)
    write_genome(tmp_path / "genome", GENOME)
    run = miscall.svm_basecall(tile, reference=tmp_path / "genome")
    test, wrong = run.findings.summary["held_out"], wrong_bases(run, truth)
    levels = test["by_quality"]
    errors, calls = (sum(level[key] for level in levels) for key in ("wrong", "calls"))
    gaps = [level["stated"] - level["observed"] for level in levels if level["observed"]]
    assert errors / calls > 1.2 * wrong[wrong.sum(axis=1) <= 5].mean()
    phrases = [
        "1,000 reads called in 40 cycles",
        f"of {test['reads']} test reads, {test['perfect'] / test['reads']:.1%} match",
        f"{errors / calls:.2%} of the bases are wrong in all that can be placed",
        f"{test['mapped'] / test['reads']:.1%} of them map",
        f"{np.sqrt(np.mean(np.square(gaps))):.1f} Phred",
    ]
    assert not unexplained(run.findings, [*phrases, LIMIT])
    rates = test["error_by_substitution"]
    assert "{} read as {}".format(*max(rates, key=rates.get)[::2]) in " ".join(run.findings.details)


def test_the_counts_of_clusters_that_were_left_out_and_of_skipped_steps():
    tiles = [make_tile(clusters=300, number=number)[0] for number in (1, 2)]
    tiles[0].passed[:7] = False
    found = miscall.intensity_correct(tiles, passed_only=True).findings
    assert found.headline.startswith("593 clusters in 2 tiles")
    assert "Left out 7 clusters that failed the filter." in found.details
    assert "skipped in 2 tiles with fewer than 1,000 clusters" in " ".join(found.details)
    run = miscall.svm_basecall(tiles, passed_only=True, method="mixture", trim="2")
    assert run.findings.headline.startswith(f"{len(run.reads)} reads")
    assert [line for line in run.findings.details if line.startswith("Left out")] == [
        "Left out 7 clusters that failed the filter.",
        f"Left out {593 - len(run.reads)} clusters that were too short after --trim.",
    ]


def test_the_agreement_with_calls_and_the_bases_read_twice(tmp_path):
    """Each given mate has 3 of its 30 bases changed."""
    tile, truth = make_tile("30T30T", 400, insert=42, noise=5, mixed=0)
    given = truth.copy()
    given[:, 27:30] ^= 1
    given[:, 57:] ^= 1
    lines = (f"1 1 {x} {y} {decode(read)}\n" for (x, y), read in zip(tile.xy, given, strict=True))
    (tmp_path / "calls").write_text("".join(lines))
    details = miscall.svm_basecall(tile, calls=tmp_path / "calls").findings.details
    assert "90.0% of the bases agree with --calls." in details
    assert f"checked on {400 * (2 * 30 - 42):,} bases that both mates read" in " ".join(details)


def test_faults_that_tiles_share_are_counted_and_the_rest_left_to_the_table():
    faults = tuple(PlantedFault(cycle, cycle, share=0.2) for cycle in range(4, 29, 6))
    tiles = [make_tile(clusters=600, number=number, faults=faults)[0] for number in (1, 2)]
    details = " ".join(miscall.intensity_correct(tiles).findings.details)
    assert details.count("and 1 other tile, 20% of the clusters went dark") == 4
    assert "Take care with 10 faults" in details and "lists all 10." in details


@pytest.mark.parametrize(
    ("noise", "verdict"),
    [(50, "good"), (100, "fair"), pytest.param(120, "fair", marks=NEAR_A_LIMIT), (250, "poor")],
)
def test_both_tools_grade_a_tile_by_its_wrong_bases(noise, verdict):
    tile, truth = make_tile("40T", 600, noise=noise)
    corrected, called = miscall.intensity_correct(tile).findings, miscall.svm_basecall(tile)
    assert corrected.summary["verdict"] == called.findings.summary["verdict"] == verdict
    rate = wrong_bases(called, truth).mean()
    assert corrected.summary["expected_error_rate"] == pytest.approx(rate, rel=0.35)


@pytest.mark.parametrize("name", ["ayb2-int/test100_int.txt", "ayb2-cif/s_2_0001.cif"])
def test_a_poor_real_tile_is_poor_and_its_level_channels_stay(shared, name):
    (tile,) = TileReader([str(shared / "intensities" / name)])
    corrected = miscall.intensity_correct(tile)
    for summary in (corrected.findings.summary, miscall.svm_basecall(tile).findings.summary):
        assert summary["verdict"] == "poor"
        assert "dead channel" not in [fault["kind"] for fault in summary["faults"]]
        assert all(fault["last_cycle"] - fault["first_cycle"] < 3 for fault in summary["faults"])
    assert np.mean(corrected.tiles[0].values == np.float32(-0.1)) < 0.01
