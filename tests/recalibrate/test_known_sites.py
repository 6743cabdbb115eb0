import random
import tracemalloc

import numpy as np

from miscall.alignments import open_alignments
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.recalibrate.known_sites import KnownSites
from miscall.recalibrate.sample import Verdict
from tests.sam_files import write_sam


def known_sites(folder, lengths, spans):
    bed = folder / "known.bed"
    with bed.open("w") as file:
        file.writelines(f"{contig}\t{start}\t{end}\n" for contig, start, end in spans)
    contigs = {name: "A" * length for name, length in lengths.items()}
    with open_alignments(write_sam(folder / "reads.sam", contigs, [])) as reader:
        tracemalloc.start()
        known = KnownSites([bed], reader.header, reader.name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return known, peak


def test_unsorted_overlapping_spans_mark_exactly_their_bases(tmp_path):
    rng, lengths = random.Random(1), {"a": 203, "unlisted": 9, "b": 96}
    starts = [(rng.choice(["a", "b", "absent"]), rng.randrange(220)) for _ in range(40)]
    spans = [(contig, start, start + rng.choice([1, 1, 2, 19])) for contig, start in starts]
    marked = {(contig, at) for contig, start, end in spans for at in range(start, end)}
    known, _ = known_sites(tmp_path, lengths, spans)
    for index, (contig, length) in enumerate(lengths.items()):
        verdicts = np.full(length, Verdict.UNDECIDED, np.uint8)
        known.revise((index << CONTIG_SHIFT) + np.arange(length), verdicts)
        other = Verdict.UNDECIDED if contig == "unlisted" else Verdict.TRUSTED
        expected = [Verdict.KNOWN_SITE if (contig, at) in marked else other for at in range(length)]
        assert verdicts.tolist() == expected


def test_memory_does_not_follow_the_length_of_the_list(tmp_path):
    short, long = (
        known_sites(tmp_path, {"a": 100_000}, (("a", 2 * i, 2 * i + 1) for i in range(count)))[1]
        for count in (5000, 25_000)
    )
    assert long - short < 100_000
