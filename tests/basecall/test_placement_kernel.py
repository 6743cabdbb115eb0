"""Placement by seeds against a plain twin that tries every place."""

import numpy as np
import pytest

from miscall.basecall import placement
from miscall.basecall.placement import Placer
from miscall.errors import DataError
from miscall.formats.bases import decode, encode
from miscall.formats.reference import open_reference
from tests.tiles import GENOME


def placer_for(tmp_path, contigs, length):
    fasta = tmp_path / "genome.fa"
    fasta.write_text("".join(f">c{n}\n{text}\n" for n, text in enumerate(contigs)))
    with open_reference(fasta) as reference:
        return Placer(reference, length)


@pytest.mark.parametrize("length", [36, 70])
def test_every_place_within_five_mismatches_is_found(tmp_path, length):
    rng = np.random.default_rng(length)
    contigs = [decode(GENOME[:900]), "ACG", decode(GENOME[900:1500]).lower() + "NNRY"]
    placer = placer_for(tmp_path, contigs, length)
    windows = np.lib.stride_tricks.sliding_window_view(placer.genome, length)
    reads = windows[rng.integers(0, len(windows), 300)]
    changed = rng.random(reads.shape) < rng.uniform(0, 8 / length, (300, 1))
    reads = np.where(changed, rng.integers(0, 5, reads.shape), reads).astype(np.uint8)
    found = placer.place(reads, 5)
    for read, start, mismatches in zip(reads, found.start, found.mismatches, strict=True):
        counts = ((windows != read) | (read > 3)).sum(axis=1)
        if counts.min() <= 5:
            assert counts[start] == counts.min() == mismatches
        else:
            assert start == -1


def test_strands_contigs_origins_and_repeats(tmp_path):
    one, two = GENOME[:500], np.concatenate([GENOME[500:900], GENOME[200:240]])
    placer = placer_for(tmp_path, [decode(one), decode(two)], 30)
    across_origin = np.concatenate([one[-10:], one[:20]])
    reads = [one[7:37], 3 - two[50:80][::-1], across_origin, one[205:235], encode(b"AC" * 15)]
    found = placer.place(np.array(reads), 5)
    assert found.placed.tolist() == [True, True, True, True, False]
    assert found.tied.tolist() == [0, 0, 0, 1, 0]
    places = placer.locate(found.start, 30).T
    assert places[:2].tolist() == [[0, 7, 0], [1, 50, 1]]
    assert places[[2, 4], 0].tolist() == [-1, -1]


@pytest.mark.parametrize("length", [2, 12, 25, 51])
def test_unrelated_reads_find_no_place(tmp_path, length):
    reads = np.random.default_rng(0).integers(0, 4, (2000, length), np.uint8)
    assert not placer_for(tmp_path, [decode(GENOME)], length).place(reads, length).placed.any()


def test_a_large_genome_is_sent_to_an_aligner(tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "MAX_REFERENCE", 100)
    with pytest.raises(DataError, match="give that BAM as --calls"):
        placer_for(tmp_path, [decode(GENOME)], 30)
