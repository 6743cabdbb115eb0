from collections import Counter

import numpy as np
import pytest
from Bio.Seq import complement

from miscall.overlaps import counting
from miscall.overlaps.measure import measure_overlaps
from miscall.overlaps.search import Verdict
from tests.overlaps.made_pairs import (
    fastq_texts,
    flawless,
    measured,
    miscalled,
    overlaps_of,
    random_bases,
    run_of_pairs,
    sources,
)

GGT = np.ravel_multi_index((2, 2, 3), (5, 5, 5))


def phred(read):
    return np.frombuffer(read.qualities.encode(), np.uint8) - 33.0


def nonzero(table):
    return {at: count for at, count in np.ndenumerate(table) if count}


@pytest.mark.parametrize("min_baseq", [0, 12])
def test_the_kernel_counts_as_its_plain_twin(min_baseq):
    pairs, _, _ = run_of_pairs(200, lambda *_: 0.01, fragments=(20, 200), qualities="#,5I~")
    for number, pair in enumerate(pairs):
        bases = pair[number % 2].bases
        pair[number % 2] = pair[number % 2]._replace(bases=bases[:70] + "N" + bases[71:])
    counts = measured(pairs, min_baseq=min_baseq).counts
    by_cycle, by_quality, disagreements = Counter(), Counter(), 0
    for (one, two), row in zip(pairs, overlaps_of(pairs), strict=True):
        for i in range(row["start"], row["stop"]) if row["verdict"] in counts.counted else ():
            j = row["fragment"] - 1 - i
            qualities = phred(one)[i], phred(two)[j]
            if "N" not in (one.bases[i], two.bases[j]) and min(qualities) >= min_baseq:
                by_cycle.update(enumerate((i, j)))
                by_quality.update(enumerate(qualities))
                disagreements += one.bases[i] != complement(two.bases[j])
    assert nonzero(counts.by_cycle.calls) == by_cycle
    assert nonzero(counts.by_quality.calls) == by_quality
    assert (2 * counts.call_pairs, counts.disagreements) == (by_cycle.total(), disagreements)
    for table in (counts.by_cycle, counts.by_quality, counts.by_context):
        assert table.errors.sum() == pytest.approx(disagreements)
        assert table.calls.sum() == pytest.approx(by_cycle.total(), abs=30)


def test_contexts_are_counted_in_each_reads_own_direction():
    fragment = "ACCTTAGCATCGATTTACGA"
    calls = measured([flawless(fragment)]).counts.by_context.calls.reshape(5, 5, 5)
    strands = "NN" + fragment, "NN" + complement(fragment)[::-1]
    expected = Counter(tuple(map("ACGTN".index, s[i : i + 3])) for s in strands for i in range(20))
    assert nonzero(calls) == expected


@pytest.mark.parametrize("at_once", [1 << 16, 1500])
def test_blame_follows_quality_and_read(monkeypatch, at_once):
    monkeypatch.setattr(counting, "_DISAGREEMENTS_AT_ONCE", at_once)
    # Read 2 errs three times as often as it states.
    pairs, errors, calls = run_of_pairs(
        2000, lambda _, side, read: (1 + 2 * side) * 10 ** (-phred(read) / 10), qualities="-5????"
    )
    counts = measured(pairs).counts
    assert counts.error_rate == pytest.approx(len(errors) / calls, rel=0.05)
    planted = Counter((side, int(phred(pairs[n][side])[cycle])) for n, side, cycle in errors)
    assert nonzero(counts.by_quality.errors) == pytest.approx(planted, rel=0.25)


def test_blame_finds_a_cycle_and_a_context_that_qualities_hide():
    def rates(_, side, read):
        at_ggt = np.array([read.bases[i - 2 : i + 1] == "GGT" for i in range(100)])
        return 0.001 + 0.03 * at_ggt + 0.1 * (side == 1) * (np.arange(100) == 39)

    counts = measured(run_of_pairs(2500, rates)[0]).counts
    by_cycle = counts.by_cycle.errors / counts.by_cycle.calls
    assert by_cycle[1, 39] == pytest.approx(0.1, rel=0.2)
    assert np.sort(by_cycle, axis=None)[-2] < 0.01
    by_context = counts.by_context.errors.sum(axis=1) / np.maximum(counts.by_context.calls, 3000)
    assert by_context[GGT] == pytest.approx(0.032, rel=0.25)
    assert np.sort(by_context)[-2] < 0.005


@pytest.mark.parametrize("quality", ["I", "+"])
def test_poor_pairs_stay_in_the_count(quality):
    pairs, errors, calls = run_of_pairs(
        1500, lambda number, *_: 0.001 if number % 10 else 0.08, qualities=quality
    )
    assert measured(pairs).counts.error_rate == pytest.approx(len(errors) / calls, rel=0.15)


@pytest.mark.parametrize(("one_in", "counted"), [(2, True), (200, False)])
def test_garbled_stretches_are_errors_only_if_they_are_common(one_in, counted):
    garbled = 0.75 * (np.arange(100) >= 85)
    pairs, errors, calls = run_of_pairs(
        600, lambda number, side, _: garbled * side * (number % one_in == 0), fragments=(100, 140)
    )
    expected = len(errors) / calls * counted
    assert measured(pairs).counts.error_rate == pytest.approx(expected, rel=0.1)


def test_rare_bursts_of_errors_inside_an_overlap_count():
    burst = 0.75 * np.isin(np.arange(100), range(60, 72))
    pairs, errors, calls = run_of_pairs(
        1000, lambda n, side, _: 0.0005 + burst * side * (n % 100 == 0), fragments=(100, 140)
    )
    assert measured(pairs).counts.error_rate == pytest.approx(len(errors) / calls, rel=0.03)


def test_copies_of_a_repeat_in_a_long_library_are_not_errors():
    rng = np.random.default_rng(0)
    pairs = [flawless(random_bases(rng, 300 if n % 10 else 130)) for n in range(3000)]
    for _ in range(3):
        one, two = flawless(random_bases(rng, 140))
        pairs.append([miscalled(one, range(45, 100, 8), rng), two])
    counts = measured(pairs).counts
    assert (counts.verdicts[Verdict.DOUBTFUL], counts.error_rate) == (3, 0)


def test_too_few_overlaps_give_no_rate():
    assert measured(run_of_pairs(50, lambda *_: 0.01)[0]).counts.error_rate is None


def test_tiles_are_counted_apart_wherever_the_title_names_them():
    pairs, errors, _ = run_of_pairs(300, lambda number, *_: 0.01 * (number % 3 == 1))
    names = ["M:1:FC:1:1101:5:{} 1:N:0:1", "SRR1.{0} M:1:FC:2:1211:5:{0} length=100", "plain{}"]
    first, second = fastq_texts(pairs, lambda number: names[number % 3].format(number))
    counts = measure_overlaps(sources([first, second.replace(" 1:N", " 2:N")])).counts
    assert [(tile.lane, tile.name) for tile in counts.tiles] == [(1, "1101"), (2, "1211")]
    assert counts.by_tile.errors == pytest.approx([0, len(errors)], rel=0.05)


def test_the_table_of_tiles_grows():
    pairs, _, calls = run_of_pairs(300, lambda *_: 0, fragments=(100, 101))
    counts = measure_overlaps(sources(fastq_texts(pairs, "M:1:{}:5:5".format))).counts
    assert [tile.number for tile in counts.tiles] == list(range(300))
    assert counts.by_tile.calls.sum() == 2 * counts.call_pairs == pytest.approx(calls, rel=0.01)
