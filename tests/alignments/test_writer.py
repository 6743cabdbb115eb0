import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pysam
import pytest

from miscall.alignments import Header, open_alignments, write_alignments
from miscall.alignments.cram_header import edit_header
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from tests.sam_files import Read, random_bases, write_bam, write_fasta

CONTIGS = {"chr1": random_bases(300), **{f"other{n}": random_bases(9, n) for n in range(900)}}
READS = [Read(f"r{at}", at, CONTIGS["chr1"][at : at + 50]) for at in range(0, 200, 10)]


@pytest.fixture
def cram(tmp_path):
    """Written with a reference that has no index, so that htslib gets a temporary copy."""
    bam = write_bam(tmp_path / "reads.bam", CONTIGS, READS)
    with (
        open_reference(write_fasta(tmp_path / "ref.fa", CONTIGS)) as reference,
        open_alignments(bam) as reader,
        open(tmp_path / "reads.cram", "wb") as stream,
    ):
        write_alignments(stream, reader.header, reader.chunks(), "cram", reference)
    return tmp_path / "reads.cram"


def test_cram_is_version_3_0_and_names_the_users_reference(cram, tmp_path):
    assert cram.read_bytes()[:6] == b"CRAM\3\0"
    pysam.index(str(cram))
    with pysam.AlignmentFile(cram) as reads:
        assert {line["UR"] for line in reads.header["SQ"]} == {str(tmp_path / "ref.fa")}
        assert [read.query_sequence for read in reads.fetch("chr1")] == [r.sequence for r in READS]


@pytest.mark.parametrize("has_other_reference", [False, True])
def test_a_crams_reference_is_never_fetched(cram, tmp_path, monkeypatch, has_other_reference):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        remote = tmp_path / "remote.cram"
        with open(cram, "rb") as local:
            start = edit_header(local, lambda text: text.replace(bytes(tmp_path), address.encode()))
            remote.write_bytes(start + local.read())
        monkeypatch.setenv("REF_PATH", address + "/%s")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with (
            open_reference(write_fasta(tmp_path / "other.fa", {"x": "ACGT"})) as other,
            pytest.raises(DataError, match="give it with -r"),
            open_alignments(remote, other if has_other_reference else None) as reader,
        ):
            list(reader.chunks())
        server.shutdown()
    assert requests == []


@pytest.mark.parametrize(
    ("lines", "previous"),
    [
        (["ID:c\tPP:b", "ID:b\tPP:a", "ID:a"], "c"),
        (["ID:a", "ID:b\tPP:a", "ID:d\tPP:c", "ID:c"], "d"),
        (["ID:a\tPP:b", "ID:b\tPP:a"], "b"),
        ([], None),
    ],
)
def test_a_program_line_follows_the_end_of_the_chain(lines, previous):
    header = Header("".join(f"@PG\t{line}\n" for line in lines), [], [])
    assert header.with_program("ours", []).lines("PG")[-1].get("PP") == previous
