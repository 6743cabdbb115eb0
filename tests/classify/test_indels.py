"""Indels get one verdict, however the caller wrote them."""

import pytest

import miscall
from tests.sam_files import Read, random_bases, write_bam, write_fasta

# A run of eight A from position 201 (counted from 1), and a plain stretch around 400.
GENOME = random_bases(197, 3) + "GTC" + "A" * 8 + "GCT" + random_bases(185, 4) + "ACGTCAG"
GENOME += random_bases(200, 5)


def read(number, start, at=0, lost=0, gained="", length=100):
    """With a gap after the reference's first `at` bases."""
    if not lost and not gained:
        return Read(f"r{number}", start, GENOME[start : start + length], number % 2 * 16)
    bases = (GENOME[start:at] + gained + GENOME[at + lost :])[:length]
    gap = f"{lost}D" if lost else f"{len(gained)}I"
    cigar = f"{at - start}M{gap}{length - at + start - len(gained)}M"
    return Read(f"r{number}", start, bases, number % 2 * 16, cigar)


@pytest.fixture
def judge(tmp_path):
    def run(reads, *alleles):
        bam = write_bam(tmp_path / "reads.bam", {"chr1": GENOME}, reads)
        fasta = write_fasta(tmp_path / "ref.fa", {"chr1": GENOME})
        output, sites = tmp_path / "out.tsv", [("chr1", *allele) for allele in alleles]
        miscall.syscall_classify(bam, fasta, sites, output=output)
        rows = [line.split("\t") for line in output.read_text().splitlines()[1:]]
        return [
            (
                row[5] if row[6] == "." else row[6],
                int(row[7]) + int(row[9]),
                int(row[8]) + int(row[10]),
            )
            for row in rows
        ]

    return run


@pytest.mark.parametrize("aligned_at", [200, 204, 207])
def test_a_deletion_in_a_repeat_is_one_allele_wherever_it_is_placed(judge, aligned_at):
    reads = [read(n, 135 + n, aligned_at, lost=n % 4 // 2) for n in range(40)]
    spellings = (
        (200, "CA", "C"),
        (204, "AA", "A"),
        (207, "AAG", "AG"),
        (198, "GTCAAAAAAAAGC", "GTCAAAAAAAGC"),
    )
    assert judge(reads, *spellings) == [("real", 20, 40)] * 4


def test_reads_that_end_in_the_repeat_say_nothing(judge):
    reads = [read(n, 135 + n, 200, gained="A" * (n % 4 // 2)) for n in range(20)]
    reads += [read(n, 102 + n % 6) for n in range(20, 220)]
    assert judge(reads, (200, "C", "CA")) == [("real", 10, 20)]


def test_an_insertion_of_other_bases_is_another_allele(judge):
    reads = [read(n, 335 + n, 399, gained="AA" * (n % 4 // 2)) for n in range(40)]
    judged = judge(reads, (399, "G", "GAA"), (399, "G", "GCC"), (399, "G", "GA"))
    assert [row[:2] for row in judged] == [("real", 20), ("no_alt_calls", 0), ("no_alt_calls", 0)]


def test_a_complex_allele_is_judged_by_the_bases_that_it_spells(judge):
    reads = [read(n, 335 + n, 399, lost=2 * (n % 4 // 2)) for n in range(40)]
    spelled, other = judge(reads, (398, "CGTCA", "CGA"), (398, "CGTCA", "CGC"))
    assert spelled == ("real", 20, 40) and other == ("no_alt_calls", 0, 40)


def test_few_reads_never_make_a_heterozygous_indel_slippage(judge):
    for shown, depth in ((1, 3), (2, 5), (2, 8), (3, 10)):
        reads = [read(n, 140 + 3 * n, 200, lost=int(n < shown)) for n in range(depth)]
        assert judge(reads, (200, "CA", "C"))[0][0] != "error"


def test_a_minor_indel_does_not_set_the_slip_rate_of_its_own_repeat(judge):
    reads = [read(n, 120 + n % 70, 200, lost=int(n % 26 < 2)) for n in range(500)]
    assert judge(reads, (200, "CA", "C"))[0][0] == "real"


def test_minor_indels_in_many_repeats_do_not_excuse_each_other(tmp_path):
    genome = "".join(
        random_bases(147, n) + "GTC" + "A" * 7 + "G" + random_bases(142, ~n) for n in range(20)
    )
    reads = []
    for site in range(150, len(genome), 300):
        for n in range(300):
            start, lost = site - 20 - n % 50, int(n % 50 < 3)
            bases = (genome[start:site] + genome[site + lost :])[:100]
            cigar = f"{site - start}M1D{100 - site + start}M" if lost else None
            reads.append(Read(f"r{site}.{n}", start, bases, n // 50 % 2 * 16, cigar))
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, reads)
    sites = [("chr1", site, "CA", "C") for site in range(150, len(genome), 300)]
    found = miscall.syscall_classify(bam, write_fasta(tmp_path / "ref.fa", {"chr1": genome}), sites)
    assert "error" not in {allele.verdict for allele in found.alleles}


def test_indels_are_candidates_too(tmp_path):
    reads = [read(n, 335 + n, 399, lost=2 * (n % 4 // 2)) for n in range(40)]
    bam = write_bam(tmp_path / "reads.bam", {"chr1": GENOME}, reads)
    found = miscall.syscall_classify(bam, write_fasta(tmp_path / "ref.fa", {"chr1": GENOME}))
    assert [(*allele[1:4], allele.verdict) for allele in found.alleles] == [
        (399, "GTC", "G", "real")
    ]
