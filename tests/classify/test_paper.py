import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from benchmarks.classify_accuracy import authors_accuracy
from miscall.classify.judging import paper
from miscall.classify.model import PAPER, Model
from tests.classify.scenes import REFERENCE
from tests.sam_files import Read

# Qualities at the site and in the next cycle. The paper gives only their t, -5.56.
AT_SITE = [13, 30, 9, 22, 7, 18, 26, 11, 15, 28, 5]
NEXT_CYCLE = [33, 31, 30, 29, 27, 32, 34, 35, 30, 33, 24]


def features(row):
    return [row[name] for name in paper.NAMES[:3]], [row[name] for name in paper.NAMES[3:]]


def test_the_worked_example(scene):
    """Figure 1: in 11 overlapping pairs, every forward read calls GGT as GGG."""
    scene.pairs(300, 11)
    for number, (quality, following) in enumerate(zip(AT_SITE, NEXT_CYCLE, strict=True)):
        read = scene.reads[2 * number].calling(299, "G", chr(33 + quality))
        scene.reads[2 * number] = read.calling(300, "T", chr(33 + following))
    row = scene.row("--features", "paper")
    bases, numbers = features(row)
    assert bases == ["G", "G", "T"] and numbers[:2] == ["1", "1"]
    assert float(numbers[2]) == pytest.approx(ttest_rel(AT_SITE, NEXT_CYCLE).statistic, abs=1e-3)
    assert row["verdict"] == "error"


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
    bases, numbers = features(scene.pile(300, (1, 4), (0, 0)).row("--features", "paper"))
    assert bases == ["G", "A", "A"]  # the reverse complement of TTC
    expected = [0.75 - 0.25, 0.75, ttest_rel(at_site, next_cycle).statistic]
    assert list(map(float, numbers)) == pytest.approx(expected, abs=1e-3)


def test_the_original_programs_conventions(scene):
    """A tie goes to reverse, t is 0 without a difference, and one read leaves it undefined."""
    scene.pile(300, (2, 4), (2, 4), offsets=(9, 90)).pile(600, (1, 1), (0, 5), quality=9)
    tie, single = scene.table(
        "--features", "paper", sites="chr1 300 G G T T C\nchr1 600 G G T T C\n"
    )
    assert features(tie) == (["G", "A", "A"], ["0", "0.5", "0"])
    assert single["t"] == "NA" and 0 < float(single["posterior"]) < 1


def test_the_mean_depth_picks_the_model_and_the_posterior_splits_the_lists(scene):
    coefficients = np.zeros((5, len(paper.TERMS)))
    coefficients[1, [0, paper.TERMS.index("q1_minus_q2")]] = 1, -4  # the model for 14×
    model, het, errors = (scene.folder / name for name in ("model", "het", "errors"))
    model.write_text(Model(PAPER, np.array(PAPER.depths), coefficients, {}).dumps())
    scene.pile(300, (2, 4), (0, 4)).pile(600, (5, 10), (5, 10))
    scene.run("--model", model, "--het", het, "--errors", errors, sites="chr1 300\nchr1 600\n")
    assert errors.read_text() == "chr1:300\t0.2689\n"  # 1 / (1 + e)
    assert het.read_text() == "chr1:600\t0.7311\n"


def test_the_authors_table(shared):
    every, direction = authors_accuracy(shared / "syscall-2011/coverage_66x_train")
    assert every >= 0.98 and direction == pytest.approx(0.72, abs=0.02)
