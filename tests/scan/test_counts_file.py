import io
import json
import random
import zipfile

import numpy as np
import pytest

from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.scan.counts import EMPTY_BLOCK
from miscall.scan.inputs import Scanner
from miscall.scan.samples import SampleCounts
from tests.sam_files import awkward_run, write_bam, write_fasta


@pytest.fixture
def saved(tmp_path):
    contigs, reads = awkward_run(0)
    with open_reference(write_fasta(tmp_path / "ref.fa", contigs)) as reference:
        counts = SampleCounts(
            Scanner(reference).count(write_bam(tmp_path / "r.bam", contigs, reads))
        )
    with open(tmp_path / "counts.npz", "wb") as stream:
        counts.save(stream)
    return tmp_path / "counts.npz", sum(counts.blocks(), EMPTY_BLOCK)


def rewrite(path, member, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))


def test_numpy_alone_reads_the_documented_layout(saved):
    path, block = saved
    with np.load(path) as archive:
        about, record = json.loads(archive["about.json"]), archive["block_0"]
    assert (about["format_version"], about["blocks"]) == (3, 1)
    positions = record["first"][1] + np.cumsum(record["position"])
    assert positions.tolist() == block.sites["position"].tolist()
    assert record["cycle"].tolist() == block.calls["cycle"].tolist()


def test_a_newer_format_is_refused(saved):
    rewrite(saved[0], "about.json", lambda text: text.replace(b'_version": 3', b'_version": 4'))
    with pytest.raises(DataError, match="newer miscall"):
        Scanner(None).scan(saved[0])


@pytest.mark.parametrize("member", ["about.json", "block_0.npy", None])
def test_damaged_counts_are_scanned_or_refused_but_never_crash(saved, member):
    path, _ = saved
    clean, rng, refused = path.read_bytes(), random.Random(0), 0

    def damage(content):
        at = rng.randrange(len(content) if member != "about.json" else 400)
        return content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :]

    for _ in range(100):
        path.write_bytes(clean if member else damage(clean))
        if member:
            rewrite(path, member, damage)
        try:
            Scanner(None).scan(path)
        except DataError:
            refused += 1
    assert refused > 30
