from math import log2

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from miscall.overlaps.search import Verdict
from tests.overlaps.made_pairs import Read, flawless, miscalled, overlaps_of, random_bases

FRAGMENT = random_bases(np.random.default_rng(1), 400).replace("GG", "GA")


def found(pair):
    [row] = overlaps_of([pair])
    return Verdict(row["verdict"]), row["fragment"], row["start"], row["stop"]


def plain_best_fragment(one, two):
    """The kernel's twin, which scores every shift: the best bits, and its fragment's length."""
    facing = reverse_complement(two.bases)[::-1]
    scores = []
    for fragment in range(14, len(one.bases) + len(two.bases) - 13):
        bits = 0
        for i in range(max(0, fragment - len(two.bases)), min(fragment, len(one.bases))):
            j = fragment - 1 - i
            rate = 0.1 if min(one.qualities[i], two.qualities[j]) >= "5" else 0.35
            if "N" not in (one.bases[i], facing[j]):
                bits += log2((1 - rate) / 0.25 if one.bases[i] == facing[j] else rate / 0.75)
        scores.append((bits, fragment))
    return max(scores)


def test_the_kernel_finds_what_scoring_every_shift_finds():
    rng = np.random.default_rng(0)
    pairs = []
    for _ in range(100):
        fragment = random_bases(rng, rng.integers(40, 130)).replace("GG", "GT")
        pair = []
        for read in flawless(fragment, rng.integers(35, 70, 2)):
            read = miscalled(read, np.flatnonzero(rng.random(len(read.bases)) < 0.02), rng)
            letters = ("N" if rng.random() < 0.01 else base for base in read.bases)
            pair.append(Read("".join(letters), "".join(rng.choice(list("#45I"), len(read.bases)))))
        pairs.append(pair)
    expected = [plain_best_fragment(*pair) for pair in pairs]
    assert overlaps_of(pairs)["fragment"].tolist() == [f * (bits >= 19) for bits, f in expected]
    assert 20 < sum(bits >= 19 for bits, _ in expected) < 80


def test_every_fragment_length_is_found_with_adapters_and_unequal_reads():
    lengths = np.arange(14, 238)
    overlaps = overlaps_of([flawless(FRAGMENT[:length], (151, 100)) for length in lengths])
    assert overlaps["fragment"].tolist() == lengths.tolist()
    assert overlaps["start"].tolist() == np.maximum(lengths - 100, 0).tolist()
    assert overlaps["stop"].tolist() == np.minimum(lengths, 151).tolist()


def test_unrelated_reads_and_adapter_dimers_lie_apart():
    rng = np.random.default_rng(0)
    pairs = [flawless(random_bases(rng, 300), quality="I#"[n % 2]) for n in range(3000)]
    pairs += [flawless(""), [Read("", "")] * 2, [Read("N" * 99, "#" * 99)] * 2]
    assert set(overlaps_of(pairs)["verdict"]) == {Verdict.APART}


def test_a_poly_g_tail_is_no_part_of_the_overlap():
    one, two = flawless(FRAGMENT[:62] + "TTTTT" + FRAGMENT[67:120])
    dark = two._replace(bases=two.bases[:58] + "G" * 20 + "T" + "G" * 21)
    assert found([one, dark]) == (Verdict.OVERLAP, 120, 62, 100)
    assert found([Read("G" * 100, "I" * 100), Read("C" * 100, "I" * 100)])[0] == Verdict.APART


def test_a_tandem_repeat_counts_only_where_its_flanks_fix_the_overlap():
    assert found(flawless(FRAGMENT[:60] + "CA" * 40 + FRAGMENT[-60:]))[0] == Verdict.AMBIGUOUS
    anchored = flawless(FRAGMENT[:50] + "CA" * 10 + FRAGMENT[-50:])
    assert found(anchored) == (Verdict.OVERLAP, 120, 20, 100)


def test_an_indel_in_one_mate_is_not_a_run_of_errors():
    one, two = flawless(FRAGMENT[:110], (101, 100))
    assert found([Read(one.bases[:80] + one.bases[81:], "I" * 100), two])[0] == Verdict.INDEL


def test_a_tail_of_poor_wrong_calls_stays_in_the_overlap():
    one, two = flawless(FRAGMENT[:110])
    poor = miscalled(one, range(70, 100), np.random.default_rng(0))
    poor = poor._replace(qualities="I" * 70 + "#" * 30)
    assert found([poor, two]) == (Verdict.OVERLAP, 110, 10, 100)


@pytest.mark.parametrize(("length", "verdict"), [(1000, Verdict.OVERLAP), (1001, Verdict.TOO_LONG)])
def test_the_longest_read(length, verdict):
    fragment = random_bases(np.random.default_rng(0), 1000)
    assert found(flawless(fragment, (length, 1000)))[0] == verdict


def test_lower_case_is_read_alike():
    pair = flawless(FRAGMENT[:150])
    assert found([read._replace(bases=read.bases.lower()) for read in pair]) == found(pair)
