import gzip
import io

import numpy as np
import pytest

from miscall.formats.bgzf import BgzfWriter


def packed(data, piece, **options):
    writer = BgzfWriter(stream := io.BytesIO(), **options)
    for start in range(0, len(data), piece):
        writer.write(data[start : start + piece])
    writer.finish()
    return stream.getvalue()


@pytest.mark.parametrize("values", [3, 40, 256])
def test_trials_lose_little_and_do_not_depend_on_threads_or_pieces(values):
    data = np.random.default_rng(1).integers(values, size=1_200_000, dtype=np.uint8).tobytes()
    chosen = packed(data, 1 << 30, level=None)
    assert gzip.decompress(chosen) == data
    assert chosen == packed(data, 77_777, level=None, threads=2)
    assert len(chosen) <= 1.05 * len(packed(data, 1 << 30, level=6))


@pytest.mark.parametrize("level", [0, 1, 9])
def test_data_that_grow_when_deflated_still_fit_their_blocks(level):
    data = np.random.default_rng(1).integers(144, 256, size=200_000, dtype=np.uint8).tobytes()
    assert gzip.decompress(packed(data, 1 << 30, level=level)) == data
