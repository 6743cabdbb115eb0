import gzip
import os

import pysam
import pytest

from miscall.errors import DataError
from miscall.formats import reference as module
from miscall.formats.reference import open_reference

CLEAN = b">one first > second\nACGTA\ncgtRN\n>two\nGG\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CLEAN,
        gzip.compress(CLEAN),
        b"\n>one\nAC\n\nGTAcg tRN\n\n>empty\n>two\nG\nG\n\n",
    ],
)
@pytest.mark.parametrize("piece_size", [3, 1000])
def test_fasta_as_people_save_it(tmp_path, monkeypatch, content, piece_size):
    monkeypatch.setattr(module, "_PIECE_SIZE", piece_size)
    (tmp_path / "ref.dat").write_bytes(content)
    with open_reference(tmp_path / "ref.dat") as reference:
        assert reference.fetch("one", -2, 12) == b"NNACGTACGTRNNN"
        assert reference.codes("one", 5, 10).tolist() == [1, 2, 3, 4, 4]
        assert reference.length("two") == 2
    assert os.listdir(tmp_path) == ["ref.dat"]


def test_a_current_index_is_used_and_an_older_one_is_not(tmp_path):
    (tmp_path / "plain.fa").write_bytes(CLEAN)
    path = str(tmp_path / "ref.fa.gz")
    pysam.tabix_compress(str(tmp_path / "plain.fa"), path)
    pysam.faidx(path)
    with open_reference(path) as reference:
        assert (reference.indexed_file, reference.fetch("two", 0, 2)) == (path, b"GG")
    (tmp_path / "ref.fa.gz").write_bytes(gzip.compress(b">two\nTTT\n"))
    os.utime(path + ".fai", (0, 0))
    with open_reference(path) as reference:
        assert reference.fetch("two", 0, 3) == b"TTT"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b">a\nA\n>a\nC\n", "two sequences named 'a'"), (b"@r\nA\n+\nI\n", "FASTQ")],
)
def test_bad_fasta_is_refused(tmp_path, content, cause):
    (tmp_path / "ref.fa").write_bytes(content)
    with pytest.raises(DataError, match=cause), open_reference(tmp_path / "ref.fa"):
        pass
