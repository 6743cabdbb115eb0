"""The compiled counting and sifting against their plain Python twins, on awkward reads."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from miscall.alignments import ReadFilter, open_alignments
from miscall.alignments.regions import EVERYTHING
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup
from miscall.scan.counting import count_reads
from miscall.scan.counts import EMPTY_BLOCK, MISMATCH, PAIRED_MISMATCH, TRIAL
from tests.sam_files import awkward_run, write_bam, write_fasta
from tests.scan import plain_counts


def compiled_counts(folder, contigs, bam, min_baseq, trials):
    with (
        open_reference(write_fasta(folder / "ref.fa", contigs)) as reference,
        open_alignments(bam) as reader,
    ):
        pileup = Pileup(reader, reference, ReadFilter(min_baseq=min_baseq))
        (blocks,), _ = count_reads(pileup, EVERYTHING, trials, plain_counts.Blocks, {})[""]
    block = sum(blocks, EMPTY_BLOCK)
    listed = np.split(block.calls, np.cumsum(block.sites["listed"])[:-1])
    return {(s["contig"], s["position"]): (s, c) for s, c in zip(block.sites, listed, strict=True)}


def listed_as(call, kind, mate=0):
    base = "ACGT".index(call.base)
    return call.cycle, kind, base, call.reverse, call.second_read, call.quality, mate


@pytest.mark.parametrize(
    ("seed", "min_baseq", "trials", "pairs", "longest"),
    [
        *((seed, 0, None, 120, 40) for seed in range(4)),
        (4, 20, None, 120, 40),
        (5, 10, "pairs", 120, 40),
        (6, 10, "calls", 120, 40),
        (7, 0, None, 5, 6000),  # long reads, which outlast a flush
    ],
)
def test_counts_equal_the_plain_ones(tmp_path, seed, min_baseq, trials, pairs, longest):
    contigs, reads = awkward_run(seed, pairs, longest)
    bam = write_bam(tmp_path / "reads.bam", contigs, reads)
    calls, pairs = plain_counts.count(bam, contigs, min_baseq)
    compiled = compiled_counts(tmp_path, contigs, bam, min_baseq, trials)

    assert compiled.keys() == calls.keys()
    assert any(pairs.values())
    for (contig, position), (site, listed) in compiled.items():
        here, paired = calls[contig, position], pairs[contig, position]
        around = ("NN" + list(contigs.values())[contig].upper() + "NN")[position : position + 5]
        true = around[2]
        assert site["context"] == int("".join(str("ACGT".find(b) % 5) for b in around), 5)
        assert site["calls"].tolist() == [sum(c.reverse == r for c in here) for r in (False, True)]
        assert site["pairs"] == len(paired)
        expected = [listed_as(call, MISMATCH) for call in here if call.base != true]
        expected += [
            listed_as(call, PAIRED_MISMATCH, "ACGT".index(mate.base))
            for pair in paired
            for call, mate in (pair, pair[::-1])
            if call.base != true
        ]
        mismatches = [row[:7] for row in listed[listed["kind"] < TRIAL].tolist()]
        assert sorted(mismatches) == sorted(expected)
        qualities = {
            None: [],
            "calls": [[0, call.quality] for call in here],
            "pairs": [sorted(call.quality for call in pair) for pair in paired],
        }
        found = listed[listed["kind"] == TRIAL][["quality", "mate"]].tolist()
        assert sorted(map(sorted, found)) == sorted(qualities[trials])


@pytest.fixture
def awkward(tmp_path):
    contigs, reads = awkward_run(11, pairs=500)
    contigs = {"chr1": contigs["chr1"]}
    reads = [read for read in reads if read.contig == "chr1" and read.qualities != "*"]
    # Some sites must be significant for their p to be shown.
    contigs["chr1"] = "".join("A" if at % 9 == 0 else b for at, b in enumerate(contigs["chr1"]))
    bam = write_bam(tmp_path / "plain.bam", contigs, reads)
    return contigs, reads, *plain_counts.count(bam, contigs)


def assert_reported(rows, p_values, alpha=0.5):
    """With Benjamini-Hochberg, the rows are SciPy's discoveries, with SciPy's p."""
    adjusted = stats.false_discovery_control(list(p_values.values()))
    expected = {at: p for (at, p), q in zip(p_values.items(), adjusted, strict=True) if q <= alpha}
    assert expected
    assert {at: float(row.p_value) for at, row in rows.items()} == pytest.approx(expected, rel=6e-3)


LENIENT = {"alpha": 0.5, "correction": "bh"}


def test_pair_test_equals_the_plain_one(awkward, scan_made):
    contigs, reads, _, pairs = awkward
    kinds = {
        at: plain_counts.pair_kinds(both, contigs["chr1"][at].upper())
        for (_, at), both in pairs.items()
    }
    tested = {at: kind for at, kind in kinds.items() if kind.total() >= 10}
    everywhere, among_tested = (sum(part.values(), Counter()) for part in (kinds, tested))

    scan, _ = scan_made(contigs, reads, mode="pairs")
    totals = [everywhere.total(), everywhere["snp"], everywhere["error"]]
    assert scan.site_totals.pair_kinds.tolist() == totals
    assert scan.background.error_rate == among_tested["error"] / among_tested.total()

    _, rows = scan_made(contigs, reads, mode="pairs", error_rate=0.05, **LENIENT)
    tails = {at: stats.binom.sf(k["error"] - 1, k.total(), 0.05) for at, k in tested.items()}
    assert_reported(rows, tails)


def test_reference_test_with_qualities_equals_the_plain_one(awkward, scan_made):
    contigs, reads, calls, _ = awkward
    tails = {}
    for (_, at), here in calls.items():
        chances = [10 ** (-call.quality / 10) for call in here]
        errors = sum(call.base != contigs["chr1"][at].upper() for call in here)
        if len(here) >= 10:
            tails[at] = stats.poisson_binom.sf(errors - 1, chances) if errors else 1.0
    _, rows = scan_made(contigs, reads, mode="reference", null="quality", **LENIENT)
    assert_reported(rows, tails)


def test_motif_null_equals_the_plain_one(awkward, scan_made):
    contigs, reads, calls, _ = awkward
    padded = "NN" + contigs["chr1"].upper().replace("R", "N") + "NN"
    trials, errors, sites = Counter(), Counter(), {}
    for (_, at), here in calls.items():
        if len(here) >= 10:
            reverse = padded[at + 2 : at + 5][::-1].translate(str.maketrans("ACGT", "TGCA"))
            seen = [reverse if call.reverse else padded[at : at + 3] for call in here]
            wrong = [c for c, call in zip(seen, here, strict=True) if call.base != padded[at + 2]]
            trials.update(seen)
            errors.update(wrong)
            sites[at] = seen, len(wrong)
    mean = errors.total() / trials.total()
    rate = {c: mean if "N" in c else errors[c] / trials[c] for c in trials}
    tails = {
        at: stats.binom.sf(wrong - 1, len(seen), np.mean([rate[c] for c in seen]))
        for at, (seen, wrong) in sites.items()
    }
    _, rows = scan_made(contigs, reads, mode="reference", null="motif", **LENIENT)
    assert_reported(rows, tails)
