"""Figures from the README of the real data, which another program counted."""

from collections import Counter

import pysam
import pytest

from miscall.formats.reference import open_reference
from miscall.scan.concordance import compare
from miscall.scan.inputs import Scanner
from miscall.scan.samples import SampleCounts
from miscall.scan.settings import ScanSettings
from miscall.scan.sites import site_rows

# Observations, SNP-pairs, error-pairs, tested, significant.
PAIR_COUNTS = {
    "mito-ga2/reads.bam": (479_805, 816, 3_358, 4_744, 93),
    "mito-1000g/HG03706.bam": (246_041, 370, 406, 13_948, 7),
    "mito-hiseqx/NA12878.bam": (133_344, 623, 2_831, 1_097, 40),
    "ebola-hiseq/G5012.bam": (511_491, 116, 2_686, 18_073, 2),
    "hiv-miseq/reads.bam": (5_508_944, 307_462, 5_460, 8_741, 22),
    "sars2-miseq/SRR13687078.bam": (4_591_094, 2_600, 5_172, 29_326, 35),
    "sars2-miseq-quiet/MN908947.bam": (2_066_204, 1_052, 1_292, 10_619, 1),
    "sars2-miseq-quiet/MT007544.bam": (2_122_879, 1_573, 1_145, 10_175, 0),
    "sars2-nextseq/sample1.bam": (4_206_956, 2_971, 8_683, 29_340, 56),
    "sars2-nextseq/sample2.bam": (2_320_821, 2_365, 7_424, 23_009, 28),
    "sars2-novaseq/reads.bam": (1_825_386, 3_268, 17_993, 10_080, 39),
    "sars2-iseq/reads.bam": (275_390, 298, 9_298, 4_763, 174),
    "na12878-50x/NA12878.bam": (51_194, 78, 82, 0, 0),
    "na12878-7x/NA12878.bam": (252, 0, 4, 0, 0),
    "rnaseq-hcc1395/reads.bam": (163_120, 95, 106, 1_858, 1),
    "rnaseq-airway/SRR1039508.bam": (3_714, 9, 20, 0, 0),
    "rnaseq-airway/SRR1039509.bam": (2_603, 8, 3, 0, 0),
    "mito-single-end/reads.bam": (0, 0, 0, 0, 0),
}
# Tested, significant, GGT.
STRAND_COUNTS = {
    "mito-ga2/reads.bam": (5_020, 109, 38),
    "na12878-50x/NA12878.bam": (98_832, 0, 0),
    "rnaseq-hcc1395/reads.bam": (2_965, 3, 0),
    "rnaseq-airway/SRR1039508.bam": (88, 0, 0),
    "rnaseq-airway/SRR1039509.bam": (88, 0, 0),
    "mito-single-end/reads.bam": (15_379, 27, 11),
}


@pytest.fixture
def scan_real(shared, scan_file):
    def run(name, **settings):
        bam = shared / "aligned" / name
        return scan_file(bam.parent / "ref.fa", bam, **settings)

    return run


@pytest.mark.parametrize("name", PAIR_COUNTS)
def test_pair_counts(scan_real, name):
    scan, rows = scan_real(name, mode="pairs")
    totals = scan.site_totals
    assert (*totals.pair_kinds.tolist(), totals.tested, len(rows)) == PAIR_COUNTS[name]


@pytest.mark.parametrize("name", STRAND_COUNTS)
def test_strand_counts(scan_real, name):
    scan, rows = scan_real(name, mode="strand")
    at_ggt = sum(row.name.startswith("GGT") for row in rows.values())
    assert (scan.site_totals.tested, len(rows), at_ggt) == STRAND_COUNTS[name]


@pytest.mark.parametrize(
    ("name", "significant"),
    [("mito-ga2/reads.bam", 3), ("mito-hiseqx/NA12878.bam", 7), ("sars2-iseq/reads.bam", 73)],
)
def test_pair_counts_above_q20(scan_real, name, significant):
    assert len(scan_real(name, mode="pairs", min_baseq=20)[1]) == significant


def test_ggt_leads_on_the_genome_analyzer(scan_real):
    scan, rows = scan_real("mito-ga2/reads.bam", mode="pairs")
    top = Counter(row.name[:3] for row in rows.values()).most_common(3)
    assert top == [("GGT", 39), ("GGA", 7), ("CGT", 6)]
    assert round(scan.background.error_rate, 6) == 0.006972


def test_iseq_sites_are_errors_of_the_last_cycle(scan_real):
    _, paper = scan_real("sars2-iseq/reads.bam", mode="pairs")
    _, default = scan_real("sars2-iseq/reads.bam")
    assert {(default[at].kind, default[at].cycle) for at in paper} == {("cycle", 146)}


def test_default_spares_true_variants(scan_real, shared):
    _, paper = scan_real("hiv-miseq/reads.bam", mode="pairs")
    _, default = scan_real("hiv-miseq/reads.bam")
    assert {192, 1596} <= paper.keys()
    assert not {192, 1596} & default.keys()

    scan, human = scan_real("na12878-50x/NA12878.bam")
    truth = pysam.VariantFile(shared / "aligned/na12878-50x/truth.vcf.gz")
    assert scan.site_totals.tested > 90_000
    assert not human.keys() & {record.start for record in truth}


@pytest.mark.parametrize(
    ("folder", "names", "expected"),
    [
        ("sars2-nextseq", ("sample1", "sample2"), (23_005, 48, 28, 13, 0.058)),
        ("sars2-miseq-quiet", ("MN908947", "MT007544"), (10_010, 1, 0, 0, 0)),
    ],
)
def test_concordance(shared, folder, names, expected):
    folder = shared / "aligned" / folder
    with open_reference(folder / "ref.fa") as reference:
        scanner = Scanner(reference, ScanSettings(mode="pairs"))
        counts = [SampleCounts(scanner.count(folder / f"{name}.bam")) for name in names]
    first, second = ((sample, scanner.scan_counts(sample)) for sample in counts)
    result = compare(first, second, "TTC")
    assert tuple(vars(result.overall).values()) == pytest.approx(expected, abs=5e-4)

    both = [{r.start for _, r in site_rows(scan)} for _, scan in (first, second)]
    genome = pysam.FastaFile(str(folder / "ref.fa")).fetch("NC_045512.2")
    shared_in_motif = [
        at
        for at in both[0] & both[1]
        if genome[at - 2 : at + 1] == "TTC" or genome[at : at + 3] == "GAA"
    ]
    assert result.within_motif.shared == len(shared_in_motif)
