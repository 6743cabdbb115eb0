"""The three BAM tools read the same input the same way."""

from dataclasses import replace

import pytest

from miscall import errorpair_scan, qual_recalibrate, syscall_classify
from miscall.errors import DataError
from tests.sam_files import Read, random_bases, write_bam, write_fasta

GENOME = random_bases(300)
PILE = [Read(f"r{number}", 100, GENOME[100:200], 16 * (number % 2)) for number in range(24)]
SITE = [("chr1", 151, GENOME[150], "A" if GENOME[150] != "A" else "C")]


@pytest.fixture
def files(tmp_path):
    def write(reads, header=""):
        bam = write_bam(tmp_path / "reads.bam", {"chr1": GENOME}, reads, extra_header=header)
        return bam, write_fasta(tmp_path / "ref.fa", {"chr1": GENOME})

    return write


def test_reads_without_qualities_are_evidence_at_any_least_quality(files):
    inputs = files([PILE[0], *(replace(read, qualities="*") for read in PILE[1:])])
    assert errorpair_scan(*inputs, min_baseq=35).findings.summary["sites_tested"] == 100
    assert syscall_classify(*inputs, SITE, min_baseq=35).findings.summary["mean_depth"] == 24
    training = qual_recalibrate(*inputs, min_baseq=35).model.training
    assert (training.reads, training.skipped_reads["no_qualities"]) == (1, 23)
    assert training.calls["depth"] > 0 == training.calls["undecided"]


def test_a_read_group_without_a_sample_is_a_sample_of_its_own(files):
    reads = [replace(read, tags=(f"RG:Z:{'abcd'[n % 4]}",)) for n, read in enumerate(PILE)]
    inputs = files(reads, "".join(f"@RG\tID:{name}\n" for name in "abcd"))
    assert list(errorpair_scan(*inputs, split_by="sample").scans) == list("abcd")
    assert syscall_classify(*inputs, SITE, sample="b").findings.summary["mean_depth"] == 6
    with pytest.raises(DataError, match="a depth of 9 in one sample"):
        qual_recalibrate(*inputs)


def test_an_error_site_past_the_end_of_its_contig_is_refused(files, tmp_path):
    sites = tmp_path / "sites.bed"
    sites.write_text(
        "#chrom\tstart\tend\tname\tscore\tstrand\trate\nchr1\t300\t301\tGGT>G\t0\t+\t0.3\n"
    )
    with pytest.raises(DataError, match="past the end"):
        syscall_classify(*files(PILE), SITE, panel=sites)
    with pytest.raises(DataError, match="past the end"):
        qual_recalibrate(*files(PILE), sites=sites, no_model=True, output=tmp_path / "out.bam")
