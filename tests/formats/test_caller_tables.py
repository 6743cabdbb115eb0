import pytest

from miscall.errors import DataError
from miscall.formats import vcf
from miscall.formats.site_lists import read_site_list
from miscall.formats.streams import open_input

IVAR = "REGION\tPOS\tREF\tALT\tALT_FREQ\tPASS\nc\t10\tG\t{}\t0.5\t{}\n"
MPILEUP = (
    "Chrom\tPosition\tRef\tVar\tCons:Cov:Reads1:Reads2:Freq:P-value\t"
    "StrandFilter:R1+:R1-:R2+:R2-:pval\nc\t10\tG\t{}\tR:9:4:5:55%:1E-2\t{}:2:2:2:3:1E0\n"
)
SOMATIC = "chrom\tposition\tref\tvar\tnormal_reads1\tsomatic_status\nc\t10\tG\t{}\t9\t{}\n"
PILEUP = "Chrom\tPosition\tRef\tCons\tReads1\tVarAllele\nc\t10\tG\t{}\t9\t{}\n"


def only_site(tmp_path, text):
    (tmp_path / "table").write_text(text)
    with open_input(tmp_path / "table") as source:
        (site,) = read_site_list(source)[1]
    assert (site.contig, site.position) == ("c", 9)
    return site


@pytest.mark.parametrize("table", [IVAR, MPILEUP, SOMATIC])
@pytest.mark.parametrize(
    ("stated", "ref", "alts"),
    [
        ("a", "G", ["A"]),
        ("+A", "G", ["GA"]),
        ("'+A", "G", ["GA"]),
        ("-AT", "GAT", ["G"]),
        ("A/C", "G", ["A", "C"]),
        ("A,C", "G", ["A", "C"]),
        ("G/C", "G", ["C"]),
        ("*/+TT", "G", ["GTT"]),
        ("-A/-A", "GA", ["G"]),
        ("+C/-AT,-A,T", "GAT", ["GCAT", "G", "GT", "TAT"]),
    ],
)
def test_the_stated_allele_comes_in_vcf_form(tmp_path, table, stated, ref, alts):
    site = only_site(tmp_path, table.format(stated, "TRUE"))
    assert (site.ref, site.alts) == (ref, alts)


@pytest.mark.parametrize(
    ("text", "alts"),
    [
        (PILEUP.format("R", "A"), ["A"]),
        ("Chrom\tPosition\tRef\tCons\nc\t10\tG\tK\n", ["T"]),
        ("c\t10\tG\t+A\t50\t50\n", ["GA"]),
        ("\tALT\tPOS\tREF\tREGION\n0\t+A\t10\tG\tc\n", ["GA"]),
    ],
)
def test_other_layouts(tmp_path, text, alts):
    assert only_site(tmp_path, text).alts == alts


@pytest.mark.parametrize(
    ("text", "has_failed"),
    [
        (IVAR.format("A", "TRUE"), False),
        (IVAR.format("A", "False"), True),
        (MPILEUP.format("A", "Pass"), False),
        (MPILEUP.format("A", "Fail"), True),
        (SOMATIC.format("A", "Somatic"), False),
        (SOMATIC.format("A", "IndelFilter"), True),
    ],
)
def test_the_callers_verdict_is_kept(tmp_path, text, has_failed):
    record = only_site(tmp_path, text).record
    assert bool(record and record.fields[vcf.FILTER] == "CallerFailed") == has_failed


@pytest.mark.parametrize(("cell", "cause"), [("#NAME?", "spreadsheet"), ("see note", "an allele")])
def test_a_cell_that_is_no_allele_is_refused(tmp_path, cell, cause):
    with pytest.raises(DataError, match=f"line 2.*{cause}"):
        only_site(tmp_path, IVAR.format(cell, "TRUE"))
