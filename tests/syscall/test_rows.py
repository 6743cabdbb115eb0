import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from miscall.formats.bases import decode
from miscall.syscall import COMMONEST, Model, bundled_model, mean_depth, measure
from miscall.syscall.features import TERMS
from miscall.syscall.model import DEPTHS
from tests.classify.scenes import REFERENCE
from tests.sam_files import Read
from tests.syscall.conftest import open_pileup

# Qualities at the site and in the next cycle. The paper gives only their t, -5.56.
AT_SITE = [13, 30, 9, 22, 7, 18, 26, 11, 15, 28, 5]
NEXT_CYCLE = [33, 31, 30, 29, 27, 32, 34, 35, 30, 33, 24]


def measured(scene, *positions, base=COMMONEST, sample_of=None):
    *_, reference, bam = scene.arguments()
    with open_pileup(bam, reference) as pileup:
        keys = np.array(positions) - 1
        rows = measure(pileup, keys, np.broadcast_to(base, len(keys)), sample_of)
    return rows if sample_of else rows[""]


def features(row):
    return decode(row["features"][:3].astype(int)), row["features"][3:].tolist()


def test_the_worked_example(scene):
    """Figure 1: in 11 overlapping pairs, every forward read calls GGT as GGG."""
    scene.pairs(300, 11)
    for number, (quality, following) in enumerate(zip(AT_SITE, NEXT_CYCLE, strict=True)):
        read = scene.reads[2 * number].calling(299, "G", chr(33 + quality))
        scene.reads[2 * number] = read.calling(300, "T", chr(33 + following))
    rows = measured(scene, 300)
    bases, numbers = features(rows[0])
    assert bases == "GGT" and numbers[:2] == [1, 1]
    assert numbers[2] == pytest.approx(ttest_rel(AT_SITE, NEXT_CYCLE).statistic, abs=1e-3)
    assert bundled_model().posteriors(rows, 22) < 0.5


def test_reverse_reads_are_read_through_clips_gaps_and_introns(scene):
    site, rng = 299, random.Random(0)
    shapes = [
        (290, "5S30M", "AAAAA" + REFERENCE[290:320], 14),
        (280, "10M2I20M", REFERENCE[280:290] + "CC" + REFERENCE[290:310], 21),
        (280, "10M3D20M", REFERENCE[280:290] + REFERENCE[293:313], 16),
        (100, "10M189N20M", REFERENCE[100:110] + REFERENCE[299:319], 10),
    ]
    at_site, next_cycle = [], []
    for number, (position, cigar, sequence, offset) in enumerate(shapes):
        qualities = [rng.randint(2, 40) for _ in sequence]
        assert sequence[offset] == REFERENCE[site]
        sequence = sequence[:offset] + "CCCT"[number] + sequence[offset + 1 :]
        letters = "".join(chr(33 + quality) for quality in qualities)
        scene.reads.append(Read(f"odd{number}", position, sequence, 16, cigar, letters))
        at_site.append(qualities[offset])
        next_cycle.append(qualities[offset - 1])
    scene.reads.append(replace(scene.reads[-1], name="skips", cigar="10M190N20M"))
    bases, numbers = features(measured(scene.pile(300, (1, 4), (0, 0)), 300)[0])
    assert bases == "GAA"  # the reverse complement of TTC
    expected = [0.75 - 0.25, 0.75, ttest_rel(at_site, next_cycle).statistic]
    assert numbers == pytest.approx(expected, abs=1e-3)


def test_the_original_programs_conventions(scene):
    """A tie goes to reverse, t is 0 without a difference, and one read leaves it undefined."""
    scene.pile(300, (2, 4), (2, 4), offsets=(9, 90)).pile(600, (1, 1), (0, 5), quality=9)
    rows = measured(scene, 300, 600)
    assert features(rows[0]) == ("GAA", [0, 0.5, 0])
    assert np.isnan(rows["features"][1, 5]) and 0 < bundled_model().posteriors(rows, 7)[1] < 1


def test_each_allele_of_a_site_has_its_own_calls_and_mates(scene):
    scene.pairs(300, 3, "G", "G", quality=30).pairs(300, 2, "G", quality=10).pairs(300, 4)
    g, c, uncovered = measured(scene.pairs(300, 1, None, "C"), 300, 300, 900, base=[2, 1, 2])
    assert (g["calls"].tolist(), g["depth"].tolist()) == ([5, 3], [10, 10])
    assert (g["confirmed"], g["contradicted"], g["is_reverse"]) == (3, 2, False)
    assert (g["quality"], g["reference_quality"]) == ((6 * 30 + 2 * 10) / 8, 37)
    assert (c["calls"].tolist(), c["confirmed"], c["contradicted"]) == ([0, 1], 0, 1)
    assert not uncovered["depth"].any()


def test_samples_are_kept_apart(scene):
    scene.error(300, sample="a").variant(300, sample="b").variant(300, sample="unasked")
    rows = measured(scene, 300, sample_of={"a": "A", "b": "B"})
    calls = {sample: its["calls"][0].tolist() for sample, its in rows.items()}
    assert calls == {"A": [10, 0], "B": [10, 10]}


def test_the_mean_depth_picks_the_regression(scene):
    coefficients = np.zeros((5, len(TERMS)))
    coefficients[1, [0, TERMS.index("q1_minus_q2")]] = 1, -4  # the regression for 14×
    rows = measured(scene.pile(300, (2, 4), (0, 4)).pile(600, (5, 10), (5, 10)), 300, 600, 900)
    posteriors = Model(np.array(DEPTHS), coefficients, {}).posteriors(rows, mean_depth(rows))
    assert posteriors == pytest.approx([1 / (1 + np.e), np.e / (1 + np.e), np.nan], nan_ok=True)
