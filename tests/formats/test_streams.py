import io

import pytest

from miscall.errors import DataError
from miscall.formats.bgzf import END_MARKER, BgzfWriter
from miscall.formats.streams import open_input


def read_without_end_marker(tmp_path, content):
    packed = io.BytesIO()
    writer = BgzfWriter(packed)
    writer.write(content)
    writer.finish()
    (tmp_path / "file.gz").write_bytes(packed.getvalue().removesuffix(END_MARKER))
    with open_input(tmp_path / "file.gz") as source:
        return source.stream.read()


@pytest.mark.parametrize("reads", [1, 9000])
def test_fastq_needs_no_end_marker(tmp_path, reads):
    content = b"@r\nACGT\n+\nIIII\n" * reads
    assert read_without_end_marker(tmp_path, content) == content


@pytest.mark.parametrize("content", [b"BAM\1\0\0\0\0", b"@HD\tVN:1.6\n", b"##fileformat=VCFv4.2\n"])
def test_other_bgzf_that_was_cut_between_blocks_is_refused(tmp_path, content):
    with pytest.raises(DataError, match="end marker"):
        read_without_end_marker(tmp_path, content)
