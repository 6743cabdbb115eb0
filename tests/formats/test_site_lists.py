import pytest

from miscall.errors import DataError
from miscall.formats.site_lists import read_site_list
from miscall.formats.streams import open_input


def sites(tmp_path, text, layout=None):
    (tmp_path / "sites").write_bytes(text.encode())
    with open_input(tmp_path / "sites") as source:
        return [(s.contig, s.position, s.ref, s.alts) for s in read_site_list(source, layout)[1]]


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t100\nchr1\t101\n",
        "\ufeffChrom,Pos\r\nchr1,100\r\n,\r\nchr1,101\r\n",
        "My sites\n\nchrom;position;depth\nchr1;100;300\nchr1;101;280\n",
        "chr1:100\t0.93\nchr1:101\t1\n",
        "site\nchr1:100\nchr1:101\n",
        "chr1\t99\t101\n",
        "chr1\t1.00E+02\nchr1\t1,01E+02\n",
        "chr1\t1e+02\t3E-05\nchr1\t101.00\t1E+00\n",
        "chr1\t9.9E+01\t1.01E+02\n",
        "chr1\t99\t100\tCAT\t0\t-\nchr1\t100\t101\tC4A\t.\t+\n",
        "chrom,pos,gene,sample,note\nchr1,100,CAT,TA,NA\nchr1,101,AGT,N,-\n",
        'track name="x"\nchr1 99 100\nchr1 100 101\n',
        "chrom,start,end\nchr1,99,101\n",
        "ratio\tchrom\tpos\n#DIV/0!\tchr1\t100\n#N/A\tchr1\t101\n#left out\tchr1\t102\n",
        "ratio;chrom;pos\n0,25;chr1;100\n1;chr1;101\n",
        "note,chrom,pos\ntrack it,chr1,100\nseen; rare,chr1,101\n",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert sites(tmp_path, text) == [("chr1", 99, "", []), ("chr1", 100, "", [])]


@pytest.mark.parametrize(
    ("text", "ref", "alts"),
    [
        ("chr1 100 G G T A C\n", "T", []),
        ("chr1\t100\tt\tg,c\n", "T", ["G", "C"]),
        ("#CHROM\tPOS\tID\tREF\tALT\nchr1\t100\t.\tTT\tGG\n", "TT", ["GG"]),
        ("chrom\tpos\tref\talt\nchr1\t100\tT\t.\n", "T", []),
        ("chrom\tpos\tref\talt\nchr1\t100\tT\tn/a\n", "T", []),
        ("chr1\t100\tT\tG\tNaN\n", "T", ["G"]),
    ],
)
def test_alleles(tmp_path, text, ref, alts):
    assert sites(tmp_path, text) == [("chr1", 99, ref, alts)]


def test_a_contig_may_have_a_colon_in_its_name(tmp_path):
    assert sites(tmp_path, "chr1:5\t100\n") == [("chr1:5", 99, "", [])]
    assert sites(tmp_path, "chr1:5\t0\t1\n") == [("chr1:5", 0, "", [])]


def test_the_layout_can_be_stated(tmp_path):
    assert sites(tmp_path, "chrom\tstart\nchr1\t0\n", "positions0") == [("chr1", 0, "", [])]
    assert sites(tmp_path, "chr1\t100\t7\n", "positions") == [("chr1", 99, "", [])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chrom\tstart\nchr1\t100\n", "line 2.*--sites-format"),
        ("chr1\t5\nchr1\t0\n", "line 2.*positions0"),
        ("chr1\t100\t250\nchr1\t300\t40\n", "line 2.*before the start"),
        ("chr1\t5\nchr1\t99\t100\n", "line 2.*--sites-format"),
        ("chr1\t1.23E+08\n", "may have been rounded"),
        ("chr1\t1.234\n", "whole number"),
        ("chr1\t1.234E+01\n", "whole number"),
        ("chr1\t9999999999\n", "limit"),
        ("chr1\t0\t200000000\n", "leave out --sites"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        sites(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "Chr,Start,End,Ref,Alt\nc,70,70,A,T\nc,80,81,AC,-\nc,90,90,-,GG\n",
        "c 70 70 A T\nc 80 81 AC -\nc 90 90 - GG\n",
        "chrom,start,end,ref,alt\nc,69,70,A,T\nc,79,81,AC,-\nc,90,90,-,GG\n",
        "Hugo_Symbol,Chromosome,Start_Position,End_Position,Reference_Allele,Tumor_Seq_Allele2\n"
        "X,c,70,70,A,T\nX,c,80,81,AC,-\nX,c,90,91,-,GG\n",
    ],
)
def test_alleles_beside_a_start_and_an_end_are_the_ones_judged(tmp_path, text):
    expected = [("c", 69, "A", ["T"]), ("c", 78, "?AC", ["?"]), ("c", 89, "?", ["?GG"])]
    assert sites(tmp_path, text) == expected


def test_a_range_must_fit_its_allele(tmp_path):
    with pytest.raises(DataError, match="don't span the reference allele"):
        sites(tmp_path, "c 70 75 A T\n")


@pytest.mark.parametrize(
    "text",
    [
        "Chrom Position Ref Variant\nc 70 A C",
        "Chrom,Position,Ref,Allele\nc,70,A,C",
        "chrom;pos;Alternate Allele;Reference Allele (hg38)\nc;70;C;A",
        "chrom pos gene variant\nc 70 CAT A>C",
        "chrom pos change\nc 70 a->c",
        "chrom pos mutation\nc 70 A70C",
        "c 70 BRCA2 A C",
        "c\t70\t.\tA\tC\t50\t.",
        "c\t70\trs1\tA\tC\t50\tPASS\tDP=9\tGT\t0/1",
        "c:70 A>C",
        "c:70 A C",
        "c:70:A:C 35",
        "site vaf\nc:70A>C 0.1",
        "c 69 70 A>C 500 -",
        "c 69 70 x 0 - A C",
        "c 69 70 GGT>G 0 -",
        "c 69 70 TTA>C 0 +",
        "c 70 70 A/C +",
        "Chromosome Start_Position Reference_Allele Tumor_Seq_Allele2\nc 70 A C",
        "Chr Start End Reference_Allele Tumor_Seq_Allele1 Tumor_Seq_Allele2\nc 70 70 A C A",
    ],
)
def test_an_allele_is_found_however_it_is_written(tmp_path, text):
    assert sites(tmp_path, text) == [("c", 69, "A", ["C"])]


@pytest.mark.parametrize(
    "text",
    [
        "chrom pos from to\nc 70 A C",
        "chrom pos from to\nc 70 AT GC",
        "chrom pos ref new\nc 70 A ATT",
        "chrom pos ref new\nc 70 A -",
        "chrom pos ref call\nc 70 A G/G",
        "chrom pos alt\nc 70 ATT",
        "c 70 C",
        "c 70 +AT",
        "c 70 CAT A C",
        "c 70 A x C",
        "c 69 70 c.35G>A",
        "c 69 70 c.35delG",
        "c 69 70 GGT>-1 0 +",
        "c 70 c_70_A_C",
        "c 70 delA",
        "c 70 insTT",
        "c 70 delinsGC",
        "chrom pos change\nc 70 A-C",
        "c 70 A:C",
        "c 70 A|C",
        "c\t70\tA to C",
    ],
)
def test_what_looks_like_an_allele_is_never_ignored(tmp_path, text):
    with pytest.raises(DataError, match=r"line \d: .*(header such as|column named ref)"):
        sites(tmp_path, text)
