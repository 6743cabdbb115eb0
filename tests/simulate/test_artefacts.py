"""Each cause of error is counted again from the simulator's files, as htslib reads them."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pysam
import pytest
from Bio.Seq import reverse_complement

from miscall.errors import UsageError
from miscall.simulate import ReadSettings, reads, simulate_reads

CLEAN = ReadSettings(
    genome_length=3000,
    depth=60,
    read_length=60,
    insert_mean=70,
    insert_sd=15,
    variant_density=0,
    overstatement=-100,
    indel_fraction=0,
    clip_fraction=0,
)


class Run:
    """`alleles` holds the names of the molecules that show each (position from 1, REF, ALT)."""

    def __init__(self, folder, **changes):
        self.files = simulate_reads(replace(CLEAN, **changes), folder)
        self.genome = pysam.FastaFile(str(self.files.reference)).fetch("chr1")
        with pysam.AlignmentFile(self.files.bam) as bam:
            self.reads = list(bam)
        self.alleles, self.mismatches = defaultdict(set), []
        self.molecules = {}
        for read in self.reads:
            low, high = self.molecules.get(read.query_name, (len(self.genome), 0))
            span = min(low, read.reference_start), max(high, read.reference_end)
            self.molecules[read.query_name] = span
            for allele in self._alleles_of(read):
                self.alleles[allele].add(read.query_name)
                self.mismatches.append((read, *allele))

    def _alleles_of(self, read):
        at, pos, bases, genome = 0, read.reference_start, read.query_sequence, self.genome
        for operation, length in read.cigartuples:
            if operation == pysam.CMATCH and bases[at : at + length] != genome[pos : pos + length]:
                pairs = enumerate(zip(genome[pos:], bases[at : at + length], strict=False), pos + 1)
                yield from ((n, ref, alt) for n, (ref, alt) in pairs if ref != alt)
            elif operation == pysam.CINS:
                yield pos, genome[pos - 1], genome[pos - 1] + bases[at : at + length]
            elif operation == pysam.CDEL:
                yield pos, genome[pos - 1 : pos + length], genome[pos - 1]
            at += length * (operation != pysam.CDEL)
            pos += length * (operation in (pysam.CMATCH, pysam.CDEL))

    def depth(self, start, end):
        """Molecules whose reads reach over this stretch."""
        return sum(low <= start and end <= high for low, high in self.molecules.values())

    def artefacts(self, cause=None):
        rows = csv.DictReader(self.files.artefacts_tsv.read_text().splitlines(), delimiter="\t")
        found = Counter()
        for row in rows:
            if cause in (None, row["cause"]):
                found[int(row["pos"]), row["ref"], row["alt"]] += int(row["molecules"])
        return found

    def variants(self):
        with pysam.VariantFile(self.files.variants_vcf) as vcf:
            return {(v.pos, v.ref, v.alts[0]): round(v.info["AF"][0], 3) for v in vcf}

    def assert_that_the_truth_is_whole(self):
        variants = self.variants()
        shown = {a: len(names) for a, names in self.alleles.items() if a not in variants}
        assert shown == {a: n for a, n in self.artefacts().items() if a not in variants}


def is_from_top(read):
    return read.is_read1 != read.is_reverse


@pytest.mark.parametrize(
    ("cause", "change", "favoured", "fold"),
    [("oxidation", "GT", ".GG", 2), ("deamination", "CT", ".CG", 5)],
)
def test_damage_keeps_to_the_original_strand(tmp_path, cause, change, favoured, fold):
    run = Run(tmp_path, **{cause: 0.05}, damage_spread=0)
    run.assert_that_the_truth_is_whole()
    assert run.artefacts(cause) == run.artefacts()
    mirrored = reverse_complement(change)[::-1]
    assert {(is_from_top(read), ref + alt) for read, _, ref, alt in run.mismatches} == {
        (True, change),
        (False, mirrored),
    }
    rates = defaultdict(list)
    for at in (match.start() for match in re.finditer(change[0], run.genome)):
        if 100 < at < 2900:
            rate = len(run.alleles.get((at + 1, *change), ())) / (run.depth(at, at + 1) / 2)
            rates[bool(re.match(favoured, run.genome[at - 1 : at + 2]))].append(rate)
    assert np.mean(rates[True] + rates[False]) == pytest.approx(0.05, rel=0.12)
    assert np.mean(rates[True]) / np.mean(rates[False]) == pytest.approx(fold, rel=0.2)


def test_samples_share_the_sites_that_are_prone_to_damage(tmp_path):
    def correlation(spread):
        first, second = (
            Run(tmp_path, oxidation=0.1, damage_spread=spread, sample_seed=seed).artefacts()
            for seed in (1, 2)
        )
        return np.corrcoef(list(first.values()), [second[allele] for allele in first])[0, 1]

    assert correlation(1) > 0.6 > 0.35 > correlation(0)


def test_ancient_damage_fades_from_both_ends(tmp_path):
    run = Run(tmp_path, ancient_deamination=0.4, depth=100)
    run.assert_that_the_truth_is_whole()
    hits = Counter()
    for (pos, ref, alt), names in run.alleles.items():
        for start, end in map(run.molecules.get, names):
            hits[ref + alt, pos - 1 - start if ref == "C" else end - pos] += 1
    assert {change for change, _ in hits} == {"CT", "GA"}
    for distance, rate in ((0, 0.4), (3, 0.4 * 0.7**3)):
        at_left = sum(run.genome[start + distance] == "C" for start, _ in run.molecules.values())
        at_right = sum(run.genome[end - 1 - distance] == "G" for _, end in run.molecules.values())
        found = hits["CT", distance] / at_left, hits["GA", distance] / at_right
        assert found == pytest.approx((rate, rate), abs=0.05)


def test_both_mates_show_a_pcr_error(tmp_path):
    run = Run(tmp_path, pcr_errors=0.01, insert_mean=50, insert_sd=0)
    run.assert_that_the_truth_is_whole()
    molecules = sum(run.artefacts("pcr").values())
    assert len(run.mismatches) == 2 * molecules
    assert molecules / (50 * len(run.molecules)) == pytest.approx(0.01, rel=0.1)
    transitions = [{ref, alt} in ({"A", "G"}, {"C", "T"}) for *_, ref, alt in run.mismatches]
    assert np.mean(transitions) == pytest.approx(2 / 3, abs=0.05)


def test_long_repeats_slip_most_and_by_whole_units(tmp_path):
    run = Run(tmp_path, slippage=0.1, repeat_density=0.01, depth=300, insert_mean=50, insert_sd=0)
    run.assert_that_the_truth_is_whole()
    observed, expected = Counter(), Counter()
    for unit, pattern in ((1, r"(.)\1{3,}"), (2, r"(.)(?!\1)(.)(?:\1\2){2,}\1?")):
        for repeat in re.finditer(pattern, run.genome):
            start, end = repeat.span()
            anchor, longer = run.genome[start - 1], run.genome[start - 1 : start + unit]
            if end - start < 16 and 100 < start < 2900:
                rate = min(0.1 * ((end - start) / 10) ** 4 / unit, 0.5)
                expected[unit, end - start > 6] += rate * run.depth(start - 1, end + 1)
                for allele in ((start, anchor, longer), (start, longer, anchor)):
                    observed[unit, end - start > 6] += len(run.alleles.get(allele, ()))
    assert min(expected[1, True], expected[2, True], expected[1, False]) > 15
    for cell, count in expected.items():
        assert observed[cell] == pytest.approx(count, abs=3.5 * count**0.5)


@pytest.mark.parametrize("paired", [True, False])
def test_true_indels_are_left_aligned_and_at_their_fraction(tmp_path, monkeypatch, paired):
    monkeypatch.setattr(reads, "_BASES_PER_WINDOW", 20_000)
    changes = {"indel_density": 0.02, "repeat_density": 0.005, "variant_density": 0.005}
    run = Run(tmp_path, **changes, allele_fractions=(0.3, 1), paired=paired, insert_mean=55)
    run.assert_that_the_truth_is_whole()
    indels = {allele: af for allele, af in run.variants().items() if len(allele[1] + allele[2]) > 2}
    assert len(indels) > 20
    assert all(ref[-1] != alt[-1] for _, ref, alt in indels)
    for fraction in (0.3, 1):
        shares = [
            len(run.alleles.get((pos, ref, alt), ())) / run.depth(pos - 1, pos + len(ref) + 3)
            for (pos, ref, alt), af in indels.items()
            if af == fraction
        ]
        assert np.median(shares) == pytest.approx(fraction, abs=0.08)
    assert max(len(read.cigartuples) for read in run.reads) >= 5


def test_short_ends_are_laid_through_an_indel(tmp_path):
    run = Run(tmp_path, indel_density=0.005, allele_fractions=(1,), misaligned_ends=8)
    run.assert_that_the_truth_is_whole()
    assert len(run.artefacts("alignment")) > 50
    for read in run.reads:
        assert min(n for kind, n in read.cigartuples if kind == pysam.CMATCH) > 8
    for read, pos, ref, alt in run.mismatches:
        from_end = min(pos - read.reference_start, read.reference_end + 1 - pos)
        assert len(ref) != len(alt) or from_end <= 8 + 10


def test_a_folded_end_matches_the_other_strand_nearby(tmp_path):
    run = Run(tmp_path, hairpin_sites=10, hairpin_rate=1, insert_mean=100)
    run.assert_that_the_truth_is_whole()
    assert len(run.artefacts("hairpin")) == 10
    for read, pos, *_ in run.mismatches:
        bases, nearby = read.query_sequence, run.genome[pos - 60 : pos + 60]
        at = pos - 1 - read.reference_start + read.query_alignment_start
        ends = (bases[max(at - 4, 0) :], bases[: at + 5])
        assert any(reverse_complement(end) in nearby for end in ends)
    assert np.mean(["S" in read.cigarstring for read, *_ in run.mismatches]) > 0.6


def test_a_primer_hides_variants_and_brings_its_own_base(tmp_path):
    changes = {"amplicon_length": 110, "amplicon_overlap": 60, "primer_length": 20}
    run = Run(tmp_path, **changes, primer_mismatches=0.2, variant_density=0.01)
    run.assert_that_the_truth_is_whole()
    rows = [line.split("\t") for line in run.files.primers_bed.read_text().splitlines()]
    assert rows[1] == ["chr1", "90", "110", "sim_1_RIGHT", "1", "-"]
    pairs = zip(rows[::2], rows[1::2], strict=True)
    assert set(run.molecules.values()) == {(int(left[1]), int(right[2])) for left, right in pairs}
    wrong = run.artefacts("primer")
    assert len(wrong) == pytest.approx(0.2 * len(rows), rel=0.4)
    for allele, names in run.alleles.items():
        for start, end in map(run.molecules.get, names):
            assert (start + 20 < allele[0] <= end - 20) or allele in wrong
    assert len(run.reads) * 60 / 3000 == pytest.approx(60, rel=0.1)


def test_minor_alleles_come_on_top_of_the_variants(tmp_path):
    run = Run(tmp_path, variant_density=0.01, minor_density=0.05, minor_fraction=0.1)
    minor = [allele for allele, fraction in run.variants().items() if fraction == 0.1]
    assert (len(run.variants()), len(minor)) == pytest.approx((180, 150), abs=12)
    carriers = sum(len(run.alleles.get(allele, ())) for allele in minor)
    depth = sum(run.depth(pos - 1, pos) for pos, *_ in minor)
    assert carriers / depth == pytest.approx(0.1, rel=0.12)


def test_a_bad_tile_lane_and_cycle_err_at_their_rates(tmp_path):
    changes = {"bad_tile": (1, 1202), "bad_tile_rate": 0.05, "bad_lane": 3, "bad_cycle": (2, 7)}
    run = Run(tmp_path, **changes, bad_cycle_rate=0.3, tiles=6, lanes=3, insert_mean=150)

    def place(read):
        return re.fullmatch(r"SIM:1:FLOWCELL:(\d:\d{4}):\d+:\d+", read.query_name)[1]

    calls, errors = Counter(), Counter()
    for read in run.reads:
        calls[place(read)] += 60
    for read, pos, *_ in run.mismatches:
        cycle = read.reference_end + 1 - pos if read.is_reverse else pos - read.reference_start
        errors["cycle" if (read.is_read2, cycle) == (True, 7) else place(read)] += 1
    assert len(run.molecules) * 2 == len(run.reads)
    assert {name[2:] for name in calls} == {"1101", "1102", "1201", "1202", "2101", "2102"}
    assert errors.pop("cycle") / len(run.molecules) == pytest.approx(0.3, abs=0.04)
    assert errors.pop("1:1202") / calls["1:1202"] == pytest.approx(0.05, rel=0.15)
    assert {name[0] for name in errors} == {"3"}
    assert errors.total() / sum(map(calls.get, errors)) == pytest.approx(0.01, rel=0.15)
    assert run.files.faults_tsv.read_text().splitlines()[1:] == [
        "tile\tlane 1, tile 1202\t0.05",
        "lane\tlane 3\t0.01",
        "cycle\tread 2, cycle 7\t0.3",
    ]


def test_fastq_holds_the_reads_of_the_bam_and_runs_on_into_adapters(tmp_path):
    run = Run(tmp_path, fastq=True, insert_mean=45, depth=10, indel_density=0.01)
    first, second = (list(pysam.FastxFile(str(path))) for path in run.files.fastqs)
    assert [entry.name for entry in first] == [entry.name for entry in second]
    entries = {(e.name, mate is first): e for mate in (first, second) for e in mate}
    assert len(entries) == len(run.reads)
    for read in run.reads:
        entry = entries[read.query_name, read.is_read1]
        assert entry.sequence == read.get_forward_sequence()
        assert entry.get_quality_array() == read.get_forward_qualities()
        length = read.query_alignment_length
        adapter = "AGATCGGAAGAGC" + ("ACACGTC" if read.is_read1 else "GTCGTGT")
        assert adapter.startswith(entry.sequence[length : length + 20])
        if length < 60:
            mate = entries[read.query_name, read.is_read2]
            assert entry.sequence[:length] == reverse_complement(mate.sequence[:length])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bad_tile": (1, 1101)}, "number of tiles"),
        ({"tiles": 4, "bad_tile": (1, 1102)}, "one of its tiles"),
        ({"bad_cycle": (2, 5), "paired": False}, "one of its cycles"),
        ({"amplicon_length": 90}, "longer than its primers and its overlap"),
        ({"hairpin_sites": 100}, "room for only"),
        ({"oxidation": 2}, "0 to 1"),
    ],
)
def test_impossible_settings_are_refused(tmp_path, change, message):
    with pytest.raises(UsageError, match=message):
        simulate_reads(replace(CLEAN, **change), tmp_path)
