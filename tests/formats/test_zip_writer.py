import io
import zipfile

from miscall.formats.zip_writer import ZipWriter


def test_the_standard_library_reads_what_it_writes():
    members = {"about.json": b"{}", "empty": b"", "block": bytes(range(256)) * 1000}
    stream = io.BytesIO()
    writer = ZipWriter(stream)
    for name, content in members.items():
        writer.add(name, content)
    writer.finish()
    with zipfile.ZipFile(stream) as archive:
        assert archive.testzip() is None
        assert {name: archive.read(name) for name in archive.namelist()} == members
    assert stream.getbuffer().nbytes < 20_000
