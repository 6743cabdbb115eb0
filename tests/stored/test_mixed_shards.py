"""A shard that a release saved, merged with one of today's, against one pass over the reads."""

from pathlib import Path

import pytest

from miscall import errorpair_scan
from miscall.errors import DataError

V1, V2 = (Path(__file__).parent / name for name in ("v1", "v2"))
READS = V1 / "reads.bam", V1 / "ref.fa"
TABLES = ("output", "contexts", "substitutions", "proportions", "damage", "indels")


def scanned(folder, *inputs):
    paths = {name: folder / name for name in TABLES}
    summary = errorpair_scan(*inputs, **paths).findings.summary
    return {name: path.read_text() for name, path in paths.items()}, summary


@pytest.mark.parametrize(
    ("old", "rest"), [("shard-1.npz", ["chr1:801", "chr2"]), ("shard-2.npz", ["chr1:1-800"])]
)
def test_a_version_2_shard_and_a_current_one_give_the_tables_of_one_pass(tmp_path, old, rest):
    new, merged = tmp_path / "new.npz", tmp_path / "merged.npz"
    errorpair_scan(*READS, region=rest, save_counts=new)
    errorpair_scan([V2 / old, new], save_counts=merged)
    tables, whole = scanned(tmp_path, *READS)
    for inputs in ([V2 / old, new], [new, V2 / old], merged):
        found, summary = scanned(tmp_path, inputs)
        assert found == tables
        for key in ("reads_used", "pairs", "instrument_error_rate", "verdict", "problems"):
            assert summary[key] == whole[key], key
        assert "version 2" in summary["not_checked"]["poly_g"]


def test_shards_of_two_releases_that_overlap_are_refused(tmp_path):
    errorpair_scan(*READS, region="chr1:800", save_counts=tmp_path / "new.npz")
    with pytest.raises(DataError, match="cover some of the same sites"):
        errorpair_scan([V2 / "shard-1.npz", tmp_path / "new.npz"])
