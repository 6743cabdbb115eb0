import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from miscall.alignments import ReadFilter, chunks, open_alignments
from miscall.alignments.regions import EVERYTHING
from miscall.formats.reference import open_reference
from miscall.pileup import EVENT, Pileup, Walker, _held
from miscall.pileup.terms import NO_MATE, Kind
from tests.pileup import plain_walk
from tests.sam_files import (
    FORWARD_FIRST,
    REVERSE_SECOND,
    Read,
    awkward_run,
    random_bases,
    write_bam,
    write_fasta,
)

KINDS = [kind for kind in Kind if kind != Kind.RUN]


class Lister(Walker):
    def __init__(self, part, kinds=KINDS, stride=1):
        super().__init__(part, kinds, stride)
        self.keys, self.events, self.sites = [], [], []

    def add_events(self, events):
        self.keys += self.keys_of(events).tolist()
        self.events.append(events)

    def add_sites(self, sites):
        self.sites.append(sites[sites["calls"].any(axis=(1, 2)) | (sites["deleted"] > 0)])


@pytest.fixture
def walk(tmp_path):
    def run(contigs, reads, ranges=EVERYTHING, new=Lister, header="", sample_of=None, **settings):
        bam = write_bam(tmp_path / "reads.bam", contigs, reads, extra_header=header)
        fasta = write_fasta(tmp_path / "ref.fa", contigs)
        with open_reference(fasta) as reference, open_alignments(bam) as reader:
            return Pileup(reader, reference, **settings).walk(new, np.array(ranges), sample_of)

    return run


def as_plain(walkers):
    counts, events = Counter(), Counter()
    for walker in walkers:
        rows = np.concatenate(walker.events)[list(plain_walk.FIELDS)].tolist()
        events.update(
            (*divmod(key, 2**32), *row) for key, row in zip(walker.keys, rows, strict=True)
        )
        for site in np.concatenate(walker.sites):
            place = divmod(int(site["key"]), 2**32)
            for track in ("calls", "deleted"):
                for cell, count in np.ndenumerate(site[track]):
                    counts[*place, track, *cell] = count
            counts[*place, "pairs"] = site["hidden"].sum()
    return +counts, events


@pytest.mark.parametrize(
    ("seed", "min_baseq", "pairs", "longest"),
    [(0, 0, 120, 40), (1, 0, 120, 40), (2, 11, 120, 40), (3, 20, 200, 3), (4, 0, 2, 5000)],
)
@pytest.mark.parametrize("is_spilled", [False, True])
def test_kernel_equals_the_plain_walk(
    walk, monkeypatch, seed, min_baseq, pairs, longest, is_spilled
):
    if is_spilled:
        monkeypatch.setattr(_held, "MEMORY_LIMIT", 500)
        monkeypatch.setattr(chunks, "CHUNK_SIZE", 700)
    contigs, reads = awkward_run(seed, pairs, longest)
    walkers = walk(contigs, reads, read_filter=ReadFilter(min_baseq=min_baseq))
    assert as_plain(walkers) == plain_walk.walk(contigs, reads, min_baseq)


def test_ranges_cut_the_result_and_nothing_else(walk):
    contigs, reads = awkward_run(5)
    ranges = [[3, 4], [5, 40], [90, 91], [150, (2 << 32) + 30]]
    inside = [
        Counter(
            {k: n for k, n in table.items() if any(a <= (k[0] << 32) + k[1] < b for a, b in ranges)}
        )
        for table in plain_walk.walk(contigs, reads, 0)
    ]
    assert list(as_plain(walk(contigs, reads, ranges))) == inside


def test_threads_give_the_same_events_and_count_each_read_once(walk):
    genome = random_bases(120_000)
    reads = [
        Read(f"r{at}", at + 30 * second, genome[at + 30 * second :][:100], flag).calling(
            at + 50, "A"
        )
        for at in range(0, 119_000, 40)
        for second, flag in enumerate((FORWARD_FIRST, REVERSE_SECOND))
    ]
    one, many = (
        walk({"chr1": genome}, reads, new=lambda p: Lister(p, [Kind.SUBSTITUTION]), threads=threads)
        for threads in (1, 3)
    )
    assert len(many) > 1

    def listed(walkers):
        events = np.concatenate([events for walker in walkers for events in walker.events])
        keys = [key for walker in walkers for key in walker.keys]
        return sorted(zip(keys, events[list(EVENT.names[1:])].tolist(), strict=True))

    assert listed(one) == listed(many)
    assert sum(walker.reads[7] for walker in many) == len(reads)


def test_one_call_of_each_pair_is_hidden_and_neither_direction_is_favoured(walk):
    genome = random_bases(100)
    reads = [
        Read(f"r{n}", 0, genome, f) for n in range(400) for f in (FORWARD_FIRST, REVERSE_SECOND)
    ]
    (walker,) = walk({"chr1": genome}, reads)
    hidden = np.concatenate(walker.sites)["hidden"].sum(axis=2)
    assert (hidden.sum(axis=1) == 400).all()
    assert 160 < hidden[0, 0] < 240
    assert np.concatenate(walker.events)["hidden"].sum() == 400 * 100


def test_an_event_knows_its_read_group_and_its_inserted_bases(walk):
    genome = random_bases(100)
    read = Read("M1:7:FC:2:1211:5:6", 10, genome[10:20] + "CTG" + genome[20:30], 0, "10M3I10M")
    reads = [replace(read, tags=("RG:Z:a",)), replace(read, name="SRR1.5", tags=("RG:Z:b",)), read]
    walkers = walk(
        {"chr1": genome}, reads, new=lambda p: Lister(p, [Kind.INSERTION]), sample_of={"a": "A"}
    )
    found = {
        (w.part.sample, list(w.part.groups)[e["group"]], e["bases"], e["mate_base"])
        for w in walkers
        for e in np.concatenate(w.events)
    }
    bases = 1 | 3 << 2 | 2 << 4
    strata = [("A", "a"), ("", "b"), ("", "")]
    assert found == {(*stratum, bases, NO_MATE) for stratum in strata}


def test_a_stride_samples_calls_whatever_they_show(walk):
    genome = random_bases(128)
    reads = [Read(f"r{number}", 0, genome) for number in range(200)]
    (walker,) = walk({"chr1": genome}, reads, new=lambda part: Lister(part, [Kind.CALL], 16))
    assert len(walker.keys) == 200 * 128 // 16
    assert len(set(walker.keys)) == 128


def test_a_long_intron_takes_no_memory(walk, tmp_path):
    genome = random_bases(1000) * 6000
    read = Read("r", 0, genome[:50] + genome[-50:], 0, f"50M{len(genome) - 100}N50M")
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, [read])
    with (
        open_reference(write_fasta(tmp_path / "ref.fa", {"chr1": genome})) as reference,
        open_alignments(bam) as reader,
    ):
        tracemalloc.start()
        (walker,) = Pileup(reader, reference).walk(lambda part: Lister(part, [Kind.CALL]))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert walker.keys == [*range(50), *range(len(genome) - 50, len(genome))]
    assert peak < 15e6
