import io
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from Bio import motifs
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from miscall.errors import DataError, UsageError
from miscall.logo import background, counts, scores, tables
from miscall.logo.motif import find_motif

CONTIG = "ACGGTcaNNACCTTRAGGGT"


@pytest.fixture
def motif_of(tmp_path):
    def find(sites, contig=CONTIG, contexts=None, **options):
        (tmp_path / "sites").write_bytes(sites.encode())
        (tmp_path / "ref").write_text(f">c\n{contig}\n")
        if contexts is not None:
            options["contexts"] = tmp_path / "contexts"
            options["contexts"].write_bytes(contexts.encode())
        return find_motif(tmp_path / "sites", tmp_path / "ref" if contig else None, **options)

    return find


def letters(motif):
    """The window of a single site, back from its matrix."""
    return "".join("ACGT"[row.argmax()] if row.any() else "N" for row in motif.counts.matrix())


def kmer_index(kmer):
    return tuple(map("ACGT".index, kmer))


@pytest.mark.parametrize(
    ("row", "window"),
    [
        ("c 4 5 x 0 +", "GGTCA"),
        ("c 4 5", "GGTCA"),
        ("c 4 5 x 0 -", "TGACC"),
        ("c 0 1 x 0 +", "NNACG"),
        ("c 19 20 x 0 -", "NNACC"),
        ("c 9 10 x 0 -", "GGTNN"),
        ("c 13 14 x 0 +", "CTTNA"),
        ("c 3 6 x 0 +", "GGTCA"),
        ("c 2 6 x 0 +", "GGTCA"),
        ("c 4 6 x 0 -", "TGACC"),
    ],
)
def test_a_window_follows_its_strand(motif_of, row, window):
    assert letters(motif_of(row, flank=2)) == window


def test_fasta_windows_count_like_their_bed(motif_of):
    bed = motif_of("c 4 5 x 0 +\nc 9 10 x 0 -\n", flank=2)
    fasta = motif_of("\ufeff>a\r\nggu\r\nCA\r\n\r\n>a\r\nGGT-N", contig=None)
    assert np.array_equal(bed.counts.by_site_base, fasta.counts.by_site_base)
    assert fasta.background.source == "uniform"


def test_the_site_may_be_anywhere_in_a_fasta_window(motif_of):
    motif = motif_of(">a\nAACGTAC\n", site_position=2, flank=3)
    assert (motif.counts.offsets, letters(motif)) == (range(-1, 4), "AACGT")
    assert [kmer.kmer for kmer in motif.kmers] == ["AA"]


@given(st.lists(st.text("ACGTN", min_size=5, max_size=5)))
def test_counts_equal_a_plain_count(windows):
    found = counts.count_windows((window.encode() for window in windows), range(-3, 2), 3)
    for base in None, *"ACGT":
        chosen = [window for window in windows if base in (None, window[3])]
        plain = [[[w[column] for w in chosen].count(b) for b in "ACGT"] for column in range(5)]
        assert (found.matrix(base).tolist(), found.sites(base)) == (plain, len(chosen))
    kmers = Counter(kmer_index(w[1:4]) for w in windows if "N" not in w[1:4])
    assert {at: n for at, n in np.ndenumerate(found.kmers) if n} == kmers


def test_information_by_hand():
    matrix = np.array([[8, 0, 0, 0], [4, 0, 4, 0], [2, 2, 2, 2], [0, 0, 0, 0]])
    plain = [[2, 0, 0, 0], [0.5, 0, 0.5, 0], [0] * 4, [0] * 4]
    assert scores.information(matrix, corrected=False) == pytest.approx(np.array(plain))
    chance = 3 / (2 * math.log(2) * 8)
    assert scores.information(matrix).sum(axis=1) == pytest.approx([2 - chance, 1 - chance, 0, 0])


def test_a_stack_is_scaled_by_the_windows_that_have_a_base_there(motif_of):
    motif = motif_of(">a\nGTN\n" * 30 + ">b\nGTA\n" * 10, contig=None)
    [bits], [excess] = motif.panels("information", corrected=False), motif.panels("enrichment")
    assert bits.heights.sum(axis=1) == pytest.approx([2, 2, 0.5])
    assert excess.heights.max(axis=1) == pytest.approx([75, 75, 75 / 4])


@pytest.mark.parametrize(("ggt", "others", "named"), [(3, 0, None), (6, 0, "GGT"), (8, 56, None)])
def test_a_motif_needs_several_sites_and_a_fair_share(motif_of, ggt, others, named):
    windows = ["GGT"] * ggt + ["".join(kmer) for kmer in product("ACGT", repeat=3)][:others]
    motif = motif_of("".join(f">w\n{window}AA\n" for window in windows), contig=None)
    assert motif.enriched[0].kmer == "GGT"
    assert (motif.outstanding and motif.outstanding.kmer) == named


def error_table(ggt_fold):
    """An AT-rich sample, in which one base call in a thousand is wrong."""
    lines = ["context\tcalls\terrors"]
    for kmer in map("".join, product("ACGT", repeat=3)):
        calls = 10**5 * 3 ** (kmer.count("A") + kmer.count("T"))
        lines.append(f"{kmer}\t{calls}\t{calls // 1000 * (ggt_fold if kmer == 'GGT' else 1)}")
    return "\n".join(lines)


def test_a_contexts_table_shows_the_instruments_motif_and_not_the_samples(motif_of):
    even, ggt = (motif_of(error_table(fold), contig=None) for fold in (1, 9))
    assert (even.outstanding, even.panels("information")[0].heights.max()) == (None, 0)
    assert (ggt.outstanding.kmer, ggt.outstanding.sites, letters(ggt)) == ("GGT", 2700, "GGT")
    # GGT has 9 of 72 parts, and 15 other contexts start with G.
    assert scores.frequencies(ggt.counts.matrix())[0, 2] == pytest.approx(24 / 72, abs=0.002)


@pytest.mark.parametrize(("fold", "named"), [(3, False), (5, True)])
def test_a_context_is_a_motif_only_where_the_scan_calls_it_a_problem(motif_of, fold, named):
    assert bool(motif_of(error_table(fold), contig=None).outstanding) == named


def test_a_spreadsheets_contexts_table_gives_the_same_motif(motif_of):
    saved = "\ufeffMy run\r\n\r\n" + error_table(9).title().replace("\t", ";").replace("\n", "\r\n")
    assert motif_of(saved).kmers == motif_of(error_table(9)).kmers


def test_enrichment_by_hand():
    heights = scores.enrichment(np.array([[5, 2, 1, 0], [0, 0, 0, 0]]), np.full((2, 4), 0.25))
    assert heights.tolist() == [[37.5, 0, -12.5, -25], [0, 0, 0, 0]]


def test_kmer_tests_agree_with_scipy_and_stay_in_order_past_underflow():
    shares = np.array([0.1, 0.2, 0.3, 0.4])
    for kmer in scores.rank_kmers(np.array([9, 0, 5, 6]), shares):
        test = stats.binomtest(kmer.sites, 20, shares[kmer_index(kmer.kmer)], "greater")
        assert (kmer.p, kmer.p_adjusted) == pytest.approx((test.pvalue, min(4 * test.pvalue, 1)))
    ranked = scores.rank_kmers(np.array([10**4, 10**6, 0, 0]), np.array([1e-5, 0.4, 0.3, 0.3]))
    assert [kmer.kmer for kmer in ranked] == ["C", "A"]
    assert all(-math.inf < kmer.log10_p < -308 for kmer in ranked)


@pytest.mark.parametrize("strand", ["+", "."])
def test_the_reference_background_has_both_strands_for_stranded_sites(
    motif_of, monkeypatch, strand
):
    monkeypatch.setattr(background, "_STRETCH", 70)
    monkeypatch.setattr(background, "_STRETCHES_PER_BATCH", 3)
    contig = "".join(np.random.default_rng(0).choice(list("AAACCGGT"), 20_000))
    expected = np.zeros((4, 4, 4))
    for sequence in [contig, reverse_complement(contig)] if strand == "+" else [contig]:
        for start in range(len(sequence) - 2):
            expected[kmer_index(sequence[start : start + 3])] += 1
    found = motif_of(f"c 4 5 x 0 {strand}", contig).background
    assert found.kmers == pytest.approx(expected / expected.sum())


def test_a_large_reference_is_sampled_from_end_to_end(motif_of, monkeypatch):
    monkeypatch.setattr(background, "_STRETCH", 10)
    monkeypatch.setattr(background, "_SAMPLED_BASES", 2000)
    found = motif_of("c 4 5", "A" * 5000 + "C" * 15_000, kmer_length=1).background
    assert found.kmers == pytest.approx([0.25, 0.75, 0, 0], abs=0.01)


@pytest.mark.parametrize(
    "table",
    [
        "context\tsites\nGGT\t3000\nAAC\t1000\nNNA\t50\n",
        '\ufeffMy run\r\n\r\nRate;"Sites";Context\r\n0,1;3000;ggt\r\n;;\r\n0,2;1000;AAC\r\n',
        "#context sites\nGGT  1000\nGGT 2000\nAAC 1000",
    ],
)
def test_the_contexts_table_is_the_background(motif_of, table):
    motif = motif_of("c 4 5 x 0 +", contexts=table)
    assert motif.kmers[0].expected == pytest.approx(0.75, abs=0.01)
    assert motif.background.matrix(range(-1, 1)) == pytest.approx(
        np.array([[0.25, 0, 0.75, 0], [0, 0.25, 0, 0.75]]), abs=0.01
    )
    assert motif.background.matrix(range(-1, 1), "C") == pytest.approx(
        np.array([[1, 0, 0, 0], [0, 1, 0, 0]]), abs=0.01
    )


def test_biopython_reads_the_meme_file(motif_of):
    text = io.StringIO()
    tables.write_meme(text, motif_of(">a\nGTA\n>b\nGTC\n>c\nGAC\n"), by_base=True)
    read = motifs.parse(io.StringIO(text.getvalue()), "minimal")
    found = [(motif.name, motif.num_occurrences, motif.counts["C"][2]) for motif in read]
    assert found == [("all_sites", 3, 2), ("A_sites", 1, 1), ("T_sites", 2, 1)]


@pytest.mark.parametrize(
    ("sites", "options", "error", "message"),
    [
        ("other 4 5", {}, DataError, "lacks"),
        ("c 20 21", {}, DataError, "line 1: the end .21. is past the 20 bases"),
        ("c 5 6 GGT>G 0 +", {}, DataError, "1 of 1 sites .* doesn't have"),
        ("c 4 5", {"contig": None}, UsageError, "add -r"),
        ("c 4 5", {"site_position": 2}, UsageError, "for FASTA"),
        ("c 4 5", {"contexts": "a\tb\n"}, DataError, "no header"),
        ("c 4 5", {"contexts": "context\tsites\n"}, DataError, "no tested site"),
        ("c 4 5", {"contexts": "context\tsites\nGG\t1"}, DataError, "line 2: the context"),
        ("c 4 5", {"contexts": "context\tsites\nGGT\t-1"}, DataError, "line 2: the count"),
        ("c 4 5", {"contexts": "", "kmer_length": 4}, UsageError, "up to 3"),
        (">a\nACG\n>b\nAC\n", {}, DataError, "sequence 2 has 2 bases"),
        (">a\n>b\nAC\n", {}, DataError, "sequence 1 has no bases"),
        (">a\nPEPTIDE\n", {}, DataError, "not a DNA base"),
        (">a\nACG\n", {"site_position": 4}, DataError, "no base 4"),
        (">a\n" + "A" * 202, {}, DataError, "over 201 bases"),
        ("context\tcalls\terrors\nGGT\t1\t2", {}, DataError, "more errors than"),
        ("context\tcalls\nGGT\t1", {}, DataError, "no header with .* 'errors'"),
        ("c 4 5", {"flank": -1}, UsageError, "flank must be from 0 to 100"),
        ("@read\nA\n+\nI\n", {}, DataError, "holds FASTQ"),
    ],
)
def test_bad_input_is_named(motif_of, sites, options, error, message):
    with pytest.raises(error, match=message):
        motif_of(sites, **options)


def test_mangled_input_is_read_or_refused(motif_of):
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(300):
        texts = [rng.choice([">a\nACGTA\n>b\nGGTNN\n", "c\t4\t5\tGGT>G\t0\t+\n"]).item()]
        texts.append("context\tsites\nGGT\t30\n")
        victim = rng.integers(2)
        at = rng.integers(len(texts[victim]))
        junk = "".join(rng.choice(list('>\n\r\t ",;#-9Aé\x01ß'), rng.integers(4)))
        texts[victim] = texts[victim][:at] + junk + texts[victim][at + rng.integers(4) :]
        try:
            motif = motif_of(texts[0], contexts=texts[1])
            outcomes[np.isfinite(motif.panels("enrichment")[0].heights).all()] += 1
        except DataError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}
