"""What a read says of an allele that its aligner wrote another way."""

import random
from itertools import accumulate, combinations_with_replacement

import pytest

from miscall.molecules.terms import Mark
from tests.molecules.asking import Change, ask, opened
from tests.sam_files import Read, random_bases

LEFT, RIGHT = random_bases(199, seed=5) + "G", "T" + random_bases(199, seed=6)
REPEAT = LEFT + "CA" * 6 + RIGHT  # from 200 to 212


def says(found):
    if found is None:
        return "nothing"
    allele, (row,) = found
    if row["marks"] & Mark.OTHER_ALLELE:
        return "another"
    return "allele" if allele["calls"].any() else "reference"


@pytest.fixture
def reading(tmp_path):
    def of(genome, change, start, sequence, cigar=None):
        with opened(tmp_path, {"chr1": genome}, [Read("a", start, sequence, cigar=cigar)]) as reads:
            return says(ask(reads, [change])[0])

    return of


@pytest.mark.parametrize(
    ("copies", "after", "cigar", "expected"),
    [
        (5, 30, "40M2D40M", "allele"),
        (5, 30, "50M2D30M", "allele"),  # at the repeat's other end
        (5, 30, "50M30S", "allele"),
        (5, 6, None, "allele"),  # as mismatches
        (6, 30, None, "reference"),
        (4, 30, "40M4D38M", "another"),
        (7, 30, "40M2I42M", "another"),
        (5, 0, None, "nothing"),  # it ends inside the repeat
        (5, 30, "40M2N40M", "nothing"),
    ],
)
def test_a_lost_unit_of_a_repeat(reading, copies, after, cigar, expected):
    sequence = LEFT[160:] + "CA" * copies + RIGHT[:after]
    assert reading(REPEAT, Change(200, 2, ""), 160, sequence, cigar) == expected


def test_an_indel_knows_its_repeat(tmp_path):
    with opened(tmp_path, {"chr1": REPEAT}, [Read("a", 160, REPEAT[160:260])]) as reads:
        found = ask(reads, [Change(204, 0, "CACA"), Change(200, 2, ""), Change(204, 0, "GT")])
    described = [allele[["length", "unit", "repeat"]].tolist() for allele, _ in found]
    assert described == [(4, 2, 12), (-2, 2, 12), (2, 2, 0)]


def test_a_duplication_in_a_clip(reading):
    unit = "A" + random_bases(69, seed=8)
    sequence = LEFT[190:] + unit + unit[:30]
    assert reading(LEFT + unit + RIGHT, Change(200, 0, unit), 190, sequence, "80M30S") == "allele"


@pytest.mark.parametrize(("rest", "expected"), [(RIGHT[:20], "allele"), (RIGHT[50:70], "nothing")])
def test_a_substitution_in_a_clip_counts_if_the_clip_goes_on_as_the_reference(
    reading, rest, expected
):
    sequence = LEFT[160:] + "C" + rest
    assert reading(LEFT + "A" + RIGHT, Change(200, 1, "C"), 160, sequence, "40M21S") == expected


def test_substitutions_that_were_written_as_two_gaps(reading):
    genome, sequence = LEFT + "ACCA" + RIGHT, LEFT[160:] + "CCAG" + RIGHT[:40]
    for change in (Change(200, 1, "C"), Change(202, 1, "A"), Change(203, 1, "G")):
        assert reading(genome, change, 160, sequence, "40M1D3M1I40M") == "allele"


def test_a_deleted_site_shows_another_allele(reading):
    sequence = LEFT[160:] + RIGHT[:40]
    assert (
        reading(LEFT + "AAC" + RIGHT, Change(201, 1, "G"), 160, sequence, "40M3D40M") == "another"
    )


def plain_fit(bases, qualities, sequence):
    """The best of all stretches: 6 for a match, up to -12 for a mismatch, and -18 for a clip."""
    scores = (
        6 if ours == theirs else -min(quality, 12)
        for ours, quality, theirs in zip(bases, qualities, sequence, strict=True)
    )
    sums, size = [0, *accumulate(scores)], len(bases)
    return max(
        sums[last] - sums[first] - 18 * (first > 0) - 18 * (last < size)
        for first, last in combinations_with_replacement(range(size + 1), 2)
    )


def test_fuzz_reads_without_gaps_go_with_the_sequence_that_fits_clearly_better(tmp_path):
    """The reads are short enough to be fitted whole, and the alleles can't slide."""
    rng, reads, changes, expected = random.Random(1), [], [], []
    genome = random_bases(100_000, seed=7)
    for site in range(200, len(genome) - 200, 100):
        removed, added = rng.sample(range(1, 7), 2)
        change = Change(site, removed, "".join(rng.choices("ACGT", k=added)))
        changed = genome[:site] + change.added + genome[site + removed :]
        start, gain = site - rng.randint(2, 28), added - removed
        # The aligner has laid it straight on, from one flank or the other.
        ways = [genome[start:][:30], changed[start:][:30], changed[start + gain :][:30]]
        bases = [rng.choice("ACGT") if rng.random() < 0.06 else base for base in rng.choice(ways)]
        if "".join(bases) == ways[0]:
            continue
        qualities = rng.choices([2, 8, 30, 40], k=30)
        without, *others = (plain_fit(bases, qualities, way) for way in ways)
        lead = max(others) - without
        expected.append("allele" if lead >= 24 else "reference" if lead <= -24 else "nothing")
        changes.append(change)
        letters = "".join(chr(33 + quality) for quality in qualities)
        reads.append(Read(f"r{site}", start, "".join(bases), qualities=letters))
        # An unused read that fits, lest the reference be taken for a wrong one.
        reads.append(Read(f"s{site}", site - 30, genome[site - 30 : site + 30], mapq=0))
    with opened(tmp_path, {"chr1": genome}, reads) as pileup:
        assert list(map(says, ask(pileup, changes))) == expected
    assert min(map(expected.count, ("allele", "reference", "nothing"))) > 20
