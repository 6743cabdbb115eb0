"""Each tool as one function, against the truth that the simulator planted."""

import pysam
import pytest

import miscall
from miscall.errors import UsageError


@pytest.fixture
def inputs(test_data):
    return test_data / "reads.bam", test_data / "ref.fa"


def planted_errors(test_data):
    rows = [line.split("\t") for line in (test_data / "true-errors.bed").read_text().splitlines()]
    return [(row[0], int(row[2]), *("TG" if row[5] == "+" else "AC")) for row in rows[1:]]


def test_the_scan_returns_the_planted_sites(inputs, test_data):
    found = {(site.chrom, site.end) for site in miscall.errorpair_scan(*inputs).sites}
    planted = {site[:2] for site in planted_errors(test_data)}
    assert found <= planted
    assert len(found) > 0.8 * len(planted)


def test_classifying_a_list_of_alleles_takes_one_call(inputs, test_data):
    with pysam.VariantFile(test_data / "true-variants.vcf") as records:
        variants = [(r.chrom, r.pos, r.ref, r.alts[0]) for r in records]
    errors = planted_errors(test_data)
    alleles = miscall.syscall_classify(*inputs, variants + errors).alleles
    assert [allele[:4] for allele in alleles] == variants + errors
    assert [a.posterior > 0.5 for a in alleles] == [True] * len(variants) + [False] * len(errors)


def test_recalibration_returns_its_model_and_its_changes(inputs, tmp_path):
    result = miscall.qual_recalibrate(*inputs, output=tmp_path / "new.bam")
    assert result.changes.records == int(pysam.view("-c", str(tmp_path / "new.bam")))
    assert result.model.training.reads > 0


@pytest.mark.parametrize("tool", ["errorpair_scan", "syscall_classify", "qual_recalibrate"])
def test_no_function_writes_over_its_input(inputs, tmp_path, tool):
    copy = tmp_path / "reads.bam"
    copy.write_bytes(inputs[0].read_bytes())
    with pytest.raises(UsageError, match="also an input"):
        getattr(miscall, tool)(copy, inputs[1], output=copy)
    assert copy.read_bytes() == inputs[0].read_bytes()


@pytest.mark.parametrize("tool", ["errorpair_scan", "syscall_classify", "qual_recalibrate"])
def test_threads_give_the_same_bytes(tmp_path, tool):
    from miscall.simulate import ReadSettings, simulate_reads

    settings = ReadSettings(genome_length=70_000, depth=15, error_sites=20, read_groups=2)
    simulate_reads(settings, tmp_path)
    side = {"errorpair_scan": "save_counts", "qual_recalibrate": "save_model"}.get(tool, "errors")
    for threads in (1, 3):
        files = {name: tmp_path / f"{name}{threads}" for name in ("output", side)}
        getattr(miscall, tool)(
            tmp_path / "reads.bam", tmp_path / "ref.fa", threads=threads, **files
        )
    for name in ("output", side):
        assert (tmp_path / f"{name}1").read_bytes() == (tmp_path / f"{name}3").read_bytes() != b""
