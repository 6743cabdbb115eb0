import pytest

from miscall.alignments import ReadFilter
from miscall.formats.reference import open_reference
from miscall.scan.inputs import Scanner
from miscall.scan.settings import ScanSettings
from miscall.scan.sites import site_rows
from tests.sam_files import write_bam, write_fasta


@pytest.fixture
def scan_file():
    """Scan a file; gives the scan and its rows by position."""

    def run(reference, reads, min_baseq=0, **settings):
        with open_reference(reference) as opened:
            scanner = Scanner(opened, ScanSettings(**settings), ReadFilter(min_baseq=min_baseq))
            scan = scanner.scan(reads)
        return scan, {row.start: row for _, row in site_rows(scan)}

    return run


@pytest.fixture
def scan_made(tmp_path, scan_file):
    """Scan reads made in the test."""

    def run(contigs, reads, **settings):
        bam = write_bam(tmp_path / "reads.bam", contigs, reads)
        return scan_file(write_fasta(tmp_path / "ref.fa", contigs), bam, **settings)

    return run
