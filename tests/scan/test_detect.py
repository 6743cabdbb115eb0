"""What is reported and what is spared, on reads built for each case."""

import pytest
from scipy import stats

from miscall.scan.findings import SiteOverview
from miscall.scan.side_tables import SideTables
from miscall.simulate import ReadSettings, simulate_reads
from tests.sam_files import FORWARD_FIRST, REVERSE_SECOND, Read, random_bases

SITE = 100
GENOME = random_bases(98) + "GGTAC" + random_bases(97, seed=1)
CONTIGS = {"chr1": GENOME}


def read_at(name, start, flag):
    return Read(name, start, GENOME[start : start + 60], flag)


def molecules(*kinds, paired=True, spread=30, quality="+"):
    """Reads over SITE from (count, forward base, reverse base), and a few errors elsewhere."""
    reads = []
    for count, forward, reverse in kinds:
        for _ in range(count):
            number = len(reads) // 2
            for base, flag in ((forward, FORWARD_FIRST), (reverse, REVERSE_SECOND)):
                read = read_at(f"m{number}", 60 + number % spread, flag if paired else flag & 0x10)
                reads.append(read.calling(SITE, base, "I" if base == "T" else quality))
    for at in range(104, 119, 3):
        reads[at % 20] = reads[at % 20].calling(at, "C" if GENOME[at] == "A" else "A", "#")
    return reads


def test_forward_error_is_named_and_measured(scan_made):
    _, rows = scan_made(CONTIGS, molecules((20, "G", "T"), (30, "T", "T")), error_rate=0.01)
    assert list(rows) == [SITE]
    row = rows[SITE]
    assert row[:7] == ("chr1", 100, 101, "GGT>G", 265, "+", "pairs")
    assert row[7:13] == (50, 20, 50, 0, 0.4, 80.0)
    assert float(row.p_value) == pytest.approx(stats.binom.sf(19, 50, 0.01), rel=5e-3)
    assert (row.mean_quality, row.same_cycles, row.kind) == (10, "no", "site")


def test_reverse_error_is_named_as_its_reads_saw_it(scan_made):
    _, rows = scan_made(CONTIGS, molecules((20, "T", "C"), (30, "T", "T")))
    assert (rows[SITE].name, rows[SITE].strand) == ("GTA>G", "-")


def test_one_read_start_gives_a_cycle_error(scan_made):
    _, rows = scan_made(CONTIGS, molecules((20, "G", "T"), (30, "T", "T"), spread=1))
    assert rows[SITE][-3:] == (41, "yes", "cycle")


def test_figure_1_of_the_paper(scan_made):
    _, rows = scan_made(CONTIGS, molecules((11, "G", "T")), mode="pairs", error_rate=0.002611)
    assert float(rows[SITE].p_value) == pytest.approx(0.002611**11, rel=5e-3)  # 3.8e-29


@pytest.mark.parametrize(
    "kinds",
    [
        [(200, "G", "G"), (12, "T", "G")],  # homozygous, sometimes read as the reference
        [(100, "G", "G"), (100, "T", "T"), (12, "G", "T")],
        [(10, "G", "G"), (1500, "T", "T"), (12, "G", "T")],  # rare
    ],
)
def test_true_variant_fools_the_papers_test_but_not_the_default(scan_made, kinds):
    assert SITE in scan_made(CONTIGS, molecules(*kinds), mode="pairs")[1]
    assert SITE not in scan_made(CONTIGS, molecules(*kinds))[1]


def test_error_on_top_of_a_true_variant_is_found(scan_made):
    _, rows = scan_made(CONTIGS, molecules((100, "C", "C"), (30, "G", "C")))
    assert (rows[SITE].name, rows[SITE].forward_errors) == ("GGT>G", 30)


def test_exact_strand_test_where_mates_do_not_overlap(scan_made):
    _, rows = scan_made(CONTIGS, molecules((25, "G", "T"), (35, "T", "T"), paired=False))
    one_sided = stats.fisher_exact([[25, 35], [0, 60]], alternative="greater").pvalue
    assert rows[SITE].test == "fisher"
    assert float(rows[SITE].p_value) == pytest.approx(2 * one_sided, rel=5e-3)


def test_deep_imbalance_of_a_true_variant_is_spared(scan_made):
    reads = molecules((500, "G", "G"), (300, "G", "T"), (700, "T", "T"), paired=False)
    assert SITE in scan_made(CONTIGS, reads, mode="strand")[1]
    assert SITE not in scan_made(CONTIGS, reads)[1]


def test_variant_that_both_mates_see_at_an_amplicon_end_is_spared(scan_made):
    reads = molecules((150, "G", "T"), paired=False)
    assert SITE in scan_made(CONTIGS, reads)[1]
    mates = [read_at(f"p{n}", 70, f) for n in range(3) for f in (FORWARD_FIRST, REVERSE_SECOND)]
    assert SITE not in scan_made(CONTIGS, reads + [r.calling(SITE, "G") for r in mates])[1]


def test_confident_variant_opposite_a_primer_is_spared(scan_made):
    reads = molecules((30, "G", "T"), paired=False, spread=1, quality="I")
    assert SITE in scan_made(CONTIGS, reads, mode="strand")[1]
    assert SITE not in scan_made(CONTIGS, reads)[1]


@pytest.mark.parametrize(("quality", "reported"), [("I", False), ("=", False), ("+", True)])
def test_fixed_variant_opposite_a_primer_is_spared_unless_poor(scan_made, quality, reported):
    reads = molecules((50, "G", "T"), paired=False, spread=1, quality=quality)
    assert (SITE in scan_made(CONTIGS, reads)[1]) == reported


def test_a_few_pairs_do_not_hide_what_many_unpaired_reads_show(scan_made):
    mates = [read_at(f"p{n}", 70, f) for n in range(12) for f in (FORWARD_FIRST, REVERSE_SECOND)]
    _, rows = scan_made(CONTIGS, molecules((40, "G", "T"), (360, "T", "T"), paired=False) + mates)
    assert (rows[SITE].test, rows[SITE].forward_errors) == ("fisher", 40)


def test_confident_mismatches_in_the_last_cycles_are_spared_as_a_missed_indel(scan_made):
    reads = [
        read_at(f"m{n}", n % 140, f) for n in range(2800) for f in (FORWARD_FIRST, REVERSE_SECOND)
    ]
    for number, read in enumerate(reads):
        at = read.position + number // 7 % 60
        if not read.flag & 0x10 and read.position in (SITE - 59, SITE - 58):
            reads[number] = read.calling(SITE, "G")
        elif number % 7 == 0 and at != SITE:
            reads[number] = read.calling(at, "C" if GENOME[at] == "A" else "A", "+")
    assert SITE in scan_made(CONTIGS, reads, mode="pairs")[1]
    assert SITE not in scan_made(CONTIGS, reads)[1]


def words(scan):
    return " ".join(SiteOverview(scan).findings("s").details)


def test_a_clean_run_and_an_untestable_one_read_differently(scan_made):
    clean = molecules((30, "T", "T"))
    assert "none errs more than chance" in words(scan_made(CONTIGS, clean)[0])
    assert "No site could be tested" in words(scan_made(CONTIGS, clean[:6])[0])


def test_side_tables_by_hand(scan_made):
    reads = [read_at(f"m{n}", 70, f) for n in range(10) for f in (FORWARD_FIRST, REVERSE_SECOND)]
    reads[:12:2] = [read.calling(SITE, "G") for read in reads[:12:2]]
    tables = SideTables(scan_made(CONTIGS, reads, mode="pairs")[0])

    (context,) = (row for row in tables.contexts() if row.errors)
    sites = GENOME[68:130].count("GGT") + GENOME[70:132].count("ACC")
    assert context[:4] == ("GGT", sites, 10 * sites, 6)
    (substitution,) = (row for row in tables.substitutions() if row.errors)
    assert (substitution.substitution, substitution.systematic_share) == ("T>G", 1)
    assert [row[:7] for row in tables.cycles() if row.errors] == [(1, 31, 10, 6, 0.6, 6, 0.6)]
    assert len(list(tables.cycles())) == 120
    proportions = {row.up_to: row for row in tables.proportions()}
    assert (proportions[0].observed, proportions[0.6].observed) == (59, 1)
    for errors in (0, 1, 6):
        expected = 60 * stats.binom.pmf(errors, 10, 6 / 600)
        assert proportions[errors / 10].expected == pytest.approx(expected)


@pytest.mark.parametrize("paired", [True, False])
def test_planted_errors_are_found_and_planted_variants_are_not(tmp_path, scan_file, paired):
    settings = ReadSettings(
        genome_length=8000,
        depth=400,
        paired=paired,
        error_sites=30,
        variant_density=0.02,
        allele_fractions=(0.01, 0.05, 0.5, 1),
    )
    run = simulate_reads(settings, tmp_path)
    _, rows = scan_file(run.reference, run.bam)
    planted = set(run.errors.position.tolist())
    assert rows.keys() <= planted
    assert len(rows) >= 28
