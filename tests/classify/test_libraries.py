"""Several files: samples side by side, a normal, and replicates."""

import pytest

import miscall
from miscall.errors import DataError, UsageError
from tests.classify.scenes import Scene, vcf_text

SITE = [("chr1", 300, "T", "G")]


@pytest.fixture
def library(tmp_path):
    def write(name, showing, depth):
        (folder := tmp_path / name).mkdir()
        halves = ((showing + odd) // 2 for odd in (0, 1))
        scene = Scene(folder).pile(300, *((half, depth // 2) for half in halves), sample=name)
        return scene.arguments()[-1]

    return write


def judge(reads, sites=SITE, **options):
    first = reads[0] if isinstance(reads, list) else reads
    reference = first.replace("reads.bam", "ref.fa")
    return miscall.syscall_classify(reads, reference, sites, **options).alleles


@pytest.mark.parametrize(
    ("in_tumour", "in_normal", "normal_depth", "expected"),
    [
        (20, 0, 60, "real"),
        (50, 1, 60, "real"),  # a tumour cell in the normal
        (50, 30, 60, "in_normal"),
        (12, 8, 60, "in_normal"),  # an artefact of both
        (50, 0, 2, "thin_normal"),
        (50, 0, 0, "thin_normal"),
    ],
)
def test_a_normal(library, in_tumour, in_normal, normal_depth, expected):
    normal = library("normal", in_normal, normal_depth)
    (allele,) = judge(library("tumour", in_tumour, 100), normal=normal)
    assert expected in (allele.verdict, allele.reason)
    assert allele.filter == ("InNormal" if expected == "in_normal" else ".")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((24, 200), (20, 200), "real"),
        ((24, 200), (0, 200), "one_library"),
        ((24, 200), (0, 10), "possible_one_library"),  # the second could hardly have shown it
        ((24, 200), (6, 200), "real"),  # few templates make libraries differ
        ((40, 40), (0, 0), "real"),
    ],
)
def test_replicates(library, first, second, expected):
    (allele,) = judge([library("a", *first), library("b", *second)], replicates=True)
    assert expected in (allele.verdict, allele.reason, allele.cause)


def test_agreement_raises_the_posterior(library):
    files = [library(name, 2, 200) for name in "ab"]
    assert judge(files, replicates=True)[0].posterior > 2 * judge(files[0])[0].posterior


def test_one_library_is_no_replicate(library):
    with pytest.raises(UsageError, match="two or more"):
        judge(library("a", 2, 20), replicates=True)


def test_each_sample_of_a_vcf_gets_its_own_posterior(library, tmp_path):
    calls, output = tmp_path / "calls.vcf", tmp_path / "out.vcf"
    calls.write_text(vcf_text(["300 T G 0/0 0/1"], ["a", "b"]))
    files = [library("b", 20, 40), library("a", 1, 40)]
    assert judge(files, calls)[0].sample == "b"
    judge(files, calls, output=output)
    keys, a, b = (cell.split(":") for cell in output.read_text().split()[-3:])
    assert keys == ["GT", "SYSCALL"] and float(a[1]) < 0.1 and float(b[1]) > 0.9


@pytest.fixture
def somatic(library, tmp_path):
    """A VCF that names its normal, and the files of the tumour and of the normal."""
    text = vcf_text(["300 T G,C 0/1 0/0"], ["t", "n"]).replace(
        "#CHROM", "##normal_sample=n\n#CHROM"
    )
    (tmp_path / "calls.vcf").write_text(text)
    return tmp_path / "calls.vcf", library("t", 20, 40), library("n", 20, 40)


def test_the_roles_that_a_vcf_names_are_kept(somatic):
    calls, tumour, normal = somatic
    with pytest.raises(DataError, match="no replicate of the tumour"):
        judge([tumour, normal], calls, replicates=True)
    with pytest.raises(DataError, match="names 'n' as the normal"):
        judge(normal, calls, normal=tumour)
    with pytest.raises(DataError, match="no reads of 'n'"):
        judge([tumour, normal], calls, sample="n")


def test_a_record_of_several_alleles_says_which_are_in_the_normal(somatic, tmp_path):
    calls, tumour, normal = somatic
    judge(tumour, calls, normal=normal, output=tmp_path / "out.vcf")
    assert "SYSCALL_NORMAL=1,0" in (tmp_path / "out.vcf").read_text()
