from pathlib import Path

import pysam

from miscall.simulate.__main__ import main

COMMITTED = Path(__file__).parents[2] / "test-data"


def content(path):
    """Compressed bytes differ between library versions, so reads are compared as text."""
    if path.suffix in (".bam", ".cram"):
        return pysam.view("--no-PG", "-T", str(COMMITTED / "ref.fa"), str(path))
    return path.read_bytes()


def test_the_committed_files_are_what_the_simulator_builds(tmp_path):
    assert main(["test-data", str(tmp_path)]) == 0
    built = [
        path for path in (*tmp_path.glob("*"), *tmp_path.glob("amplicons/*")) if path.is_file()
    ]
    assert {"reads.bam", "reads.cram", "calls.vcf"} < {path.name for path in built}
    for path in built:
        if path.suffix not in (".bai", ".crai"):
            assert content(path) == content(COMMITTED / path.relative_to(tmp_path)), path


def test_files_are_small():
    assert max(path.stat().st_size for path in COMMITTED.rglob("*")) < 1_000_000


def test_the_cram_holds_reads_and_names_no_local_path():
    assert content(COMMITTED / "reads.cram").count("\n") > 10_000
    with pysam.AlignmentFile(COMMITTED / "reads.cram") as cram:
        assert [sorted(contig) for contig in cram.header["SQ"]] == [["LN", "M5", "SN"]] * 2


def test_the_naive_calls_mix_true_variants_with_errors():
    def sites(name):
        with pysam.VariantFile(COMMITTED / name) as vcf:
            return {(variant.contig, variant.start) for variant in vcf}

    rows = [line.split() for line in (COMMITTED / "true-errors.bed").read_text().splitlines()[1:]]
    errors = {(row[0], int(row[1])) for row in rows}
    calls = sites("calls.vcf")
    assert len(calls & errors) > 60
    assert len(calls & sites("true-variants.vcf")) > 110
