"""Expected spans are worked out by hand from the scheme below."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import miscall
from miscall.alignments import open_alignments
from miscall.alignments.regions import EVERYTHING
from miscall.errors import DataError, UsageError
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup
from miscall.pileup.primers import PrimerScheme, locate_primers
from miscall.pileup.terms import Kind
from tests.pileup.test_walk_kernel import KINDS, Lister, as_plain
from tests.sam_files import (
    FORWARD_FIRST,
    REVERSE_SECOND,
    Read,
    awkward_run,
    random_bases,
    write_bam,
    write_fasta,
)

GENOME = random_bases(600)
PRIMERS = [
    (100, 120, "s_1_LEFT"),
    (93, 113, "s_1_LEFT_alt0"),
    (280, 300, "s_1_RIGHT"),
    (220, 245, "s_2_LEFT"),
    (400, 420, "s_2_RIGHT"),
]
SCHEME = "".join(f"chr1\t{start}\t{end}\t{name}\n" for start, end, name in PRIMERS)


def read(start, end, flag=0, left=0, right=0):
    cigar = f"{left}S" * bool(left) + f"{end - start}M" + f"{right}S" * bool(right)
    return Read("r", start, GENOME[start - left : end + right], flag, cigar)


def pair(start, forward_end, reverse_start, end):
    return [read(start, forward_end, FORWARD_FIRST), read(reverse_start, end, REVERSE_SECOND)]


@pytest.fixture
def walk(tmp_path):
    def run(reads, scheme=SCHEME, contigs=None, ranges=EVERYTHING):
        contigs = contigs or {"chr1": GENOME}
        bam, bed = write_bam(tmp_path / "reads.bam", contigs, reads), tmp_path / "primers.bed"
        bed.write_text(scheme or "")
        with (
            open_reference(write_fasta(tmp_path / "ref.fa", contigs)) as reference,
            open_alignments(bam) as reader,
        ):
            primers = locate_primers(scheme and bed, reader, reference)
            walkers = Pileup(reader, reference, primers=primers).walk(
                lambda part: Lister(part, KINDS), np.array(ranges)
            )
        return as_plain(walkers)

    return run


@pytest.mark.parametrize(
    ("reads", "kept"),
    [
        pytest.param(pair(100, 250, 150, 300), [(120, 250), (150, 280)], id="over another primer"),
        pytest.param(pair(100, 300, 100, 300), [(120, 280), (120, 280)], id="read through"),
        pytest.param(pair(100, 308, 100, 300), [(120, 280), (120, 280)], id="aligned adapter"),
        pytest.param(pair(220, 295, 340, 420), [(245, 295), (340, 400)], id="ends in another"),
        pytest.param(pair(220, 300, 220, 300), [(245, 280), (245, 280)], id="cross product"),
        pytest.param(pair(93, 200, 200, 300), [(113, 200), (200, 280)], id="alt primer"),
        pytest.param(pair(170, 300, 170, 300), [(170, 280), (170, 280)], id="tagmented end"),
        pytest.param(pair(170, 290, 200, 350), [(170, 290), (200, 350)], id="tagmented middle"),
        pytest.param(pair(230, 290, 300, 350), [(245, 290), (300, 350)], id="cut in a primer"),
        pytest.param([read(113, 200, left=20)], [(113, 200)], id="soft-clipped alt"),
        pytest.param([read(113, 200)], [(113, 200)], id="trimmed alt"),
        pytest.param([read(104, 200, left=4)], [(120, 200)], id="clipped by the aligner"),
        pytest.param([read(100, 200, left=30)], [(120, 200)], id="clipped tail"),
        pytest.param([read(100, 290)], [(120, 280)], id="single into its own"),
        pytest.param([read(220, 290)], [(245, 290)], id="single into another"),
        pytest.param([read(245, 290, left=25)], [(245, 290)], id="trimmed single into another"),
        pytest.param([read(230, 300, 16)], [(230, 280)], id="reverse single into another"),
        pytest.param([read(170, 295)], [(170, 280)], id="tagmented single"),
    ],
)
def test_only_a_fragments_own_primers_are_skipped(walk, reads, kept):
    counts, events = walk(reads)
    for one, span in zip(reads, kept, strict=True):
        reverse, seen = one.flag >> 4 & 1, defaultdict(set)
        for _, position, kind, *fields in events:
            if fields[4] == reverse:
                seen[kind].add(position)
        depth = {key[1] for key in counts if key[2:4] == ("calls", reverse)}
        assert seen[Kind.CALL] == depth == set(range(*span))


def test_a_primed_base_is_no_substitution(walk):
    wrong = "ACGT".replace(GENOME[240], "")[0]
    _, events = walk([read(220, 300).calling(240, wrong, "5")])
    assert min(e[1] for e in events) == 245


@pytest.mark.parametrize(
    ("start", "cigar", "gaps", "deleted"),
    [
        (100, "10M2I50M", [], []),
        (100, "20M2I40M", [(120, Kind.INSERTION)], []),
        (100, "10M2D52M", [], []),
        (100, "20M2D42M", [(120, Kind.DELETION)], [120, 121]),
        (120, "20S42M", [], []),
    ],
)
def test_gaps_count_from_the_primers_inner_edge_on(walk, start, cigar, gaps, deleted):
    counts, events = walk([Read("r", start, "=" * 62, 0, cigar)])
    assert [e[1:3] for e in events if Kind.INSERTION <= e[2] <= Kind.DELETION] == gaps
    assert sorted(key[1] for key in counts if key[2] == "deleted") == deleted


@pytest.mark.parametrize("seed", range(3))
def test_primers_only_remove_calls_whatever_the_ranges(walk, seed):
    contigs, reads = awkward_run(seed)
    scheme = "".join(
        f"chr1\t{at}\t{at + 9}\ta{at}_LEFT\nchr1\t{at + 40}\t{at + 49}\ta{at}_RIGHT\n"
        for at in range(0, 150, 30)
    )

    def calls(events):
        return Counter(e[:2] + e[3:] for e in events.elements() if e[2] >= Kind.CALL)

    def in_range(events):
        return Counter(e for e in events.elements() if e[:2] == (0, 45) and e[2] >= Kind.CALL)

    primed = walk(reads, scheme, contigs)[1]
    assert Counter() < calls(primed) < calls(walk(reads, None, contigs)[1])
    assert in_range(walk(reads, scheme, contigs, [[45, 46]])[1]) == in_range(primed)


def test_layouts_give_one_scheme(tmp_path):
    digests = set()
    for layout in ("{n}", "{n}\tpool_1", "{n}\t60\t{s}", "p\t1\t{s}", "{n}\t1\t{s}\tACGTACGTACGT"):
        rows = (
            f"chr1\t{a}\t{b}\t{layout.format(n=name, s='+-'['RIGHT' in name])}\r\n"
            for a, b, name in PRIMERS
        )
        (tmp_path / "p.bed").write_text("".join(rows))
        digests.add(PrimerScheme.read(tmp_path / "p.bed").digest)
    assert len(digests) == 1


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        (SCHEME.replace("chr1", "MN908947.3"), "same contig names"),
        ("chr1\t600\t620\ta_LEFT\n", "past the end"),
        ("chr1\t100\t300\ta_LEFT\n", "not of the amplicons"),
        ("chr1\t100\t120\tprimer\n", "needs its strand"),
        ("chr1\t100\t120\ta_LEFT\t1\t-\n", "contradicts"),
        (f"chr1\t100\t120\ta_LEFT\t1\t+\t{GENOME[130:150]}\n", "don't match"),
        ("# none\n", "no primers"),
    ],
)
def test_a_scheme_that_does_not_fit_is_refused(walk, scheme, message):
    with pytest.raises(DataError, match=message):
        walk([read(100, 200)], scheme)


def test_a_primer_that_runs_past_the_contigs_end_is_cut_there(walk):
    reads, row = [read(500, 600, 16)], "chr1\t580\t{}\ta_RIGHT\t1\t-\n"
    counts = walk(reads, row.format(611))[0]
    assert counts == walk(reads, row.format(600))[0] and max(key[1] for key in counts) == 579


def test_a_primer_with_a_tail_fits(walk):
    counts, _ = walk([read(100, 200)], f"chr1\t100\t120\ta\t1\t+\tTTTTTTTT{GENOME[100:120]}\n")
    assert min(key[1] for key in counts) == 120


def test_saved_counts_remember_their_primers(tmp_path, walk):
    walk(pair(100, 300, 100, 300))
    bam, fasta, bed = (tmp_path / name for name in ("reads.bam", "ref.fa", "primers.bed"))
    shards = [tmp_path / "with.npz", tmp_path / "without.npz"]
    miscall.errorpair_scan(bam, fasta, primers=bed, region="chr1:1-200", save_counts=shards[0])
    miscall.errorpair_scan(bam, fasta, region="chr1:201-600", save_counts=shards[1])
    assert miscall.errorpair_scan(shards[0], primers=bed).findings.summary["pairs"] == 80
    with pytest.raises(UsageError, match="without these primers"):
        miscall.errorpair_scan(shards[1], primers=bed)
    with pytest.raises(DataError, match="different --primers"):
        miscall.errorpair_scan(shards)
