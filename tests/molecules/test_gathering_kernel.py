"""Joining reads into molecules, against a plain twin and values worked out by hand."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pytest

from miscall.molecules.terms import FAR, Mark
from tests.molecules.asking import Change, ask, opened
from tests.sam_files import FORWARD_FIRST, REVERSE_SECOND, Read, awkward_run, random_bases

GENOME = random_bases(600, seed=3)
SITE = 300
ALT, THIRD, _ = sorted(set("ACGT") - {GENOME[SITE]})
SNV = Change(SITE, 1, ALT)


@dataclass(frozen=True)
class Mated(Read):
    mate: int = 0
    insert: int = 0

    def line(self):
        return super().line().replace("\t*\t0\t0\t", f"\t=\t{self.mate + 1}\t{self.insert}\t", 1)


def read(name, start, length=60, base=None, quality="I", **fields):
    plain = Mated(name, start, GENOME[start : start + length], **fields)
    return plain.calling(SITE, base, quality) if base else plain


def pair(name, start, end, bases=(None, None), **fields):
    """Of 60 bases each. A base is given only to a mate that has the site."""
    size = end - start
    return [
        read(name, start, 60, bases[0], flag=FORWARD_FIRST, mate=end - 60, insert=size, **fields),
        read(name, end - 60, 60, bases[1], flag=REVERSE_SECOND, mate=start, insert=-size, **fields),
    ]


def other(position):
    return "A" if GENOME[position] != "A" else "C"


@pytest.fixture
def pile(tmp_path):
    def of(reads, change=SNV, most=10_000, genome=GENOME, **rules):
        with opened(tmp_path, {"chr1": genome}, reads, **rules) as pileup:
            return ask(pileup, [change], most)[0]

    return of


def plain_molecules(reads, site, alt, least):
    """By name: the qualities of the forward and the reverse call, negative if it isn't `alt`."""
    molecules = defaultdict(lambda: [0, 0])
    for its in reads:
        if its.mapq >= 20 and 0 <= (at := site - its.position) < len(its.sequence):
            base, quality = its.sequence[at], ord(its.qualities[at]) - 33
            if base != "N" and quality >= least:
                molecules[its.name][its.flag == REVERSE_SECOND] = quality * (
                    1 if base == alt else -1
                )
    return sorted(molecules.values())


@pytest.mark.parametrize(("seed", "least"), [(1, 0), (2, 15)])
def test_substitutions_equal_the_plain_ones(tmp_path, seed, least):
    rng, reads = random.Random(seed), []
    for number in range(200):
        start = rng.randrange(500)
        for its in pair(f"r{number}", start, start + rng.randint(60, 100)):
            bases = (rng.choice("ACGTN") if rng.random() < 0.1 else base for base in its.sequence)
            qualities, mapq = "".join(rng.choices("#+5?I", k=60)), rng.choice([19, 20, 60, 60])
            reads.append(replace(its, sequence="".join(bases), qualities=qualities, mapq=mapq))
    changes = [Change(site, 1, other(site)) for site in range(len(GENOME))]
    with opened(tmp_path, {"chr1": GENOME}, reads, min_baseq=least) as pileup:
        found = ask(pileup, changes)
    assert sum(map(bool, found)) > 500
    for change, its in zip(changes, found, strict=True):
        expected = plain_molecules(reads, change.position, change.added, least)
        if not expected:
            assert its is None
            continue
        allele, rows = its
        assert sorted((rows["calls"].astype(int) * rows["quality"]).tolist()) == expected
        assert allele["depth"].sum() == len(expected)
        assert allele["calls"].sum() == sum(max(calls) > 0 for calls in expected)
        assert allele["confirmed"] == sum(min(calls) > 0 for calls in expected)
        assert allele["contradicted"] == sum(min(calls) < 0 < max(calls) for calls in expected)


def test_a_molecule_knows_its_ends_and_its_read(pile):
    first, second = pair("a", 280, 420, (ALT, None), mapq=37)
    first = first.calling(320, other(320)).calling(330, other(330), "#")
    first = first.calling(SITE + 1, GENOME[SITE + 1], "5")
    allele, (row,) = pile([first, second])
    assert allele["context"].tolist() == ["ACGT".index(base) for base in GENOME[298:303]]
    assert (row["ends"].tolist(), row["flanks"].tolist()) == ([20, 119], [20, 39])
    assert (row["mapq"], row["read_length"], row["strand"], row["weight"]) == (37, 60, 0, 1)
    assert (row["mismatches"], row["misreads"], row["nearby"][0]) == (1, 1, (3 * 40 + 20) // 4)


def test_an_end_without_a_mate_is_far(pile):
    _, (row,) = pile([read("a", 280, base=ALT, flag=FORWARD_FIRST | 0x8)])
    assert row["ends"].tolist() == [20, FAR]
    assert row["marks"] == Mark.STRAY_MATE


def test_a_site_without_an_allele_gets_the_commonest_base(pile):
    reads = [read(f"r{n}", 260 + n, base=base) for n, base in enumerate([ALT, THIRD, THIRD])]
    allele, rows = pile([*reads, *(read(f"s{n}", 270 + n) for n in range(5))], Change(SITE, 1, "?"))
    assert ("ACGT"[allele["base"]], allele["calls"].sum()) == (THIRD, 2)
    assert (rows["marks"] == Mark.OTHER_ALLELE).sum() == 1


def test_reads_under_the_least_mapq_are_only_counted(pile):
    reads = [read(f"r{n}", 260 + n, base=ALT, mapq=mapq) for n, mapq in enumerate([0, 19, 20])]
    allele, rows = pile(reads)
    assert (allele["unsure"], allele["calls"].sum(), len(rows)) == (2, 1, 1)


@pytest.mark.parametrize("tag", ["RX:Z:{}", "MI:Z:{}"])
def test_a_umi_family_is_one_molecule(pile, tag):
    bases = {"AAAAAA": [ALT, ALT, ALT, None], "CCCCCC": [ALT, None, None], "GGGGGG": [None]}
    reads = [
        read(f"{umi}{number}", 270, base=base, tags=(tag.format(umi),))
        for umi, family in bases.items()
        for number, base in enumerate(family)
    ]
    allele, rows = pile(reads)
    assert (allele["depth"].sum(), allele["calls"].sum(), allele["tagged"]) == (3, 1, 3)
    assert sorted(rows["calls"][:, 0]) == [-1, -1, 2]


@pytest.mark.parametrize(
    ("name", "molecules"),
    [
        ("M:1:FC:1:1101:7:{n}:{umi}+{umi}", 2),
        ("M:1:FC:1:1101:7:{n}_{umi}", 2),  # UMI-tools
        ("SRR1.{n}:{umi}", 2),  # fastp
        ("SRR1.{n}:UMI_{umi}", 2),
        ("SRR1.{n}:{umi}_CATG", 2),
        ("{n}:{umi}:CATG", 1),
        ("r{n}{umi}", 6),
        ("r{n}_{umi:.3}", 6),
        ("r{n}_{umi}2", 6),
        ("r{n}#{umi}", 6),  # an index
    ],
)
def test_a_umi_may_end_the_name(pile, name, molecules):
    names = [name.format(n=n, umi=umi) for n, umi in enumerate(["ACGT", "TGCA"] * 3)]
    assert pile([read(its, 270) for its in names])[0]["depth"].sum() == molecules


@pytest.mark.parametrize("umis", [["ACGTACGT"], [a + b for a in "ACGT" for b in "AC"]])
def test_umis_that_cannot_tell_molecules_apart_are_not_used(pile, umis):
    tags = [(f"RX:Z:{umis[n % len(umis)]}",) for n in range(400)]
    reads = [read(f"r{n}", 270, base=ALT if n < 40 else None, tags=tags[n]) for n in range(400)]
    allele, _ = pile(reads)
    assert (allele["depth"].sum(), allele["calls"].sum(), allele["tagged"]) == (400, 40, 0)


def test_a_misread_umi_is_no_new_molecule(pile):
    umis = ["AAAAAA"] * 3 + ["AAACAA", "GGGGGG"]
    reads = [read(f"r{n}", 270, base=ALT, tags=(f"RX:Z:{umi}",)) for n, umi in enumerate(umis)]
    assert sorted(pile(reads)[1]["weight"]) == [0, 1, 1]


@pytest.mark.parametrize(("lacking", "weight"), [(0, 1 / 3), (1, 1 / 3), (2, 1)])
def test_reads_with_equal_ends_are_copies_if_most_agree(pile, lacking, weight):
    reads = [read(f"r{n}", 270, base=ALT if n < 3 else None) for n in range(3 + lacking)]
    _, rows = pile([*reads, *(read(f"s{n}", 250 + n) for n in range(10))])
    assert rows["weight"][rows["calls"][:, 0] > 0] == pytest.approx([weight] * 3)


def test_a_deep_pile_is_drawn_from_and_counted_whole(pile):
    reads = [
        read(f"r{n}", 241 + n % 60, 60 + n // 60, ALT if n % 7 == 0 else None, flag=16 * (n % 2))
        for n in range(4200)
    ]
    allele, rows = pile(reads, most=50)
    shows = rows["calls"].sum(axis=1) > 0
    assert (allele["calls"].tolist(), allele["depth"].tolist()) == ([300, 300], [2100, 2100])
    assert (allele["quality"], allele["reference_quality"]) == (40, 40)
    assert 150 < len(rows) < 250
    assert [rows["weight"][its].sum() for its in (shows, ~shows)] == pytest.approx([600, 3600])


def test_a_very_deep_pile_is_estimated_but_no_molecule_with_the_allele_is_lost(tmp_path):
    rng, reads = random.Random(1), []
    without = GENOME[:SITE] + GENOME[SITE + 3 :]
    for number in range(8000):
        start = rng.randint(255, 275)
        bases = [ALT if rng.random() < 0.01 else None for _ in range(2)]
        first, second = pair(f"r{number}", start, start + rng.randint(60, 80), bases)
        if rng.random() < 0.02:
            left, right = SITE - start, start + 60 - SITE
            cigar = rng.choice([f"{left}M3D{right}M", f"{left}M{right}S", None])
            first = replace(first, sequence=without[start : start + 60], cigar=cigar)
        reads += [first, second]
    changes = [SNV, Change(SITE, 3, "")]
    with opened(tmp_path, {"chr1": GENOME}, reads) as pileup:
        both = ask(pileup, changes, 5), ask(pileup, changes, 5, may_estimate=True)
    for (counted, all_rows), (estimated, rows) in zip(*both, strict=True):
        assert counted["calls"].sum() > 100
        for name in ("calls", "confirmed", "contradicted"):
            assert np.array_equal(counted[name], estimated[name])
        assert estimated["depth"].sum() != counted["depth"].sum()
        assert estimated["depth"].sum() == pytest.approx(counted["depth"].sum(), rel=0.1)
        assert rows["weight"].sum() == pytest.approx(all_rows["weight"].sum(), rel=0.1)


def test_differences_that_travel_with_the_allele_are_linked(pile):
    reads = [read(f"r{n}", 270 + n, base=ALT).calling(320, other(320)) for n in range(3)]
    _, rows = pile([*reads, *(read(f"s{n}", 270 + n) for n in range(3, 8))])
    assert rows["linked"].tolist() == [1] * 3 + [0] * 5
    assert not rows["mismatches"].any()


def test_a_site_beyond_the_start_of_the_mate_is_marked(pile):
    first = read("a", 250, base=ALT, flag=FORWARD_FIRST, mate=235, insert=45)
    second = read("a", 235, flag=REVERSE_SECOND, mate=250, insert=-45)
    assert pile([first, second])[1]["marks"].tolist() == [Mark.PAST_MATE]


@pytest.mark.parametrize(("second", "marks"), [(50, Mark.RIVAL), (30, 0)])
def test_a_second_place_nearly_as_good_is_marked(pile, second, marks):
    reads = [read("a", 270, base=ALT, tags=("AS:i:55", f"XS:i:{second}"))]
    assert pile(reads)[1]["marks"].tolist() == [marks]


def test_a_read_end_that_belongs_beyond_a_gap_is_marked(pile):
    site = next(at for at in range(300, 304) if GENOME[at] != GENOME[at + 20])
    spliced = GENOME[260:300] + GENOME[320:360]
    reads = [Read(f"r{n}", 260 + n, spliced[n:], cigar=f"{40 - n}M20N40M") for n in range(2)]
    reads.append(Read("straight", 260, spliced[:45]))
    _, rows = pile(reads, Change(site, 1, GENOME[site + 20]))
    assert rows["marks"].tolist() == [Mark.FITS_GAP]


def test_an_end_that_folded_back_is_marked(pile):
    other_strand = GENOME[260:276][::-1].translate(str.maketrans("ACGT", "TGCA"))
    alt = other_strand[4]
    arm = other_strand[:4] + ("A" if alt != "A" else "C") + other_strand[5:]
    genome = GENOME[:296] + arm + GENOME[312:]
    reads = [Read("a", 250, genome[250:296] + other_strand)]
    assert pile(reads, Change(SITE, 1, alt), genome=genome)[1]["marks"].tolist() == [Mark.HAIRPIN]


def test_the_qualities_from_before_a_recalibration_count(pile):
    reads = [read("a", 270, base=ALT, quality="#", tags=("OQ:Z:" + "?" * 60,))]
    assert pile(reads)[1]["quality"].tolist() == [[30, 0]]


def content(found):
    if found is None:
        return None
    allele, rows = found
    fields = [name for name in allele.dtype.names if name != "query"]
    return [allele[name].tobytes() for name in fields], rows.tobytes()


@pytest.mark.parametrize(("seed", "pairs", "longest"), [(1, 150, 40), (2, 60, 150), (3, 8, 1500)])
def test_fuzz_an_allele_is_the_same_alone_and_among_others(tmp_path, seed, pairs, longest):
    rng, (contigs, reads) = random.Random(seed), awkward_run(seed, pairs, longest)
    tags = [(), (), ("RX:Z:ACGT",), ("MI:i:7",), ("XS:A:+", "AS:f:1.5"), ("OQ:Z:I", "RX:i:3")]
    reads = [replace(its, tags=rng.choice(tags)) for its in reads]
    sizes = [(1, 1)] * 6 + [(0, 1), (1, 0), (0, 4), (5, 0), (2, 7), (1000, 0), (0, 1000)]
    changes = [
        Change(rng.randrange(len(bases)), removed, "".join(rng.choices("ACGT", k=added)), contig)
        for contig, bases in enumerate(contigs.values())
        for removed, added in rng.choices(sizes, k=300)
    ]
    with opened(tmp_path, contigs, reads, threads=2) as pileup:
        together = ask(pileup, changes)
    with opened(tmp_path, contigs, reads, index=False) as pileup:
        alone = [ask(pileup, [change])[0] for change in changes[::15]]
    assert list(map(content, alone)) == list(map(content, together[::15]))
    assert sum(bool(its and its[0]["calls"].any()) for its in together) > 5
    for allele, rows in filter(None, together):
        assert allele["depth"].sum() == len(rows)
        assert allele["calls"].sum() == (rows["calls"] > 0).any(axis=1).sum()
        assert np.all((rows["weight"] >= 0) & (rows["weight"] <= 1))
