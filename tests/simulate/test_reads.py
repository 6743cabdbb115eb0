"""The simulator is judged from its files alone, as htslib reads them."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pysam
import pytest
from Bio.Seq import reverse_complement

from miscall.errors import UsageError
from miscall.simulate import ReadSettings, reads, simulate_reads
from miscall.simulate.__main__ import main

FLAWLESS = ReadSettings(
    genome_length=3000,
    read_length=51,
    insert_mean=70,
    insert_sd=20,
    variant_density=0,
    overstatement=-100,
    indel_fraction=0.3,
    clip_fraction=0.3,
)


def records(run):
    with pysam.AlignmentFile(run.bam) as bam:
        return list(bam)


def reference(run):
    with pysam.FastxFile(str(run.reference)) as fasta:
        return {entry.name: entry.sequence for entry in fasta}


def calls(run):
    """(read, position, cycle, base, quality, is it wrong) for every aligned base."""
    contigs = reference(run)
    for read in records(run):
        bases, qualities = read.query_sequence, read.query_qualities
        contig = contigs[read.reference_name]
        for at, position in read.get_aligned_pairs(matches_only=True):
            cycle = len(bases) - 1 - at if read.is_reverse else at
            yield read, position, cycle, bases[at], qualities[at], bases[at] != contig[position]


@pytest.mark.parametrize("paired", [True, False])
def test_reads_match_the_reference_through_their_cigars(tmp_path, paired):
    run = simulate_reads(replace(FLAWLESS, paired=paired, contigs=3), tmp_path)
    assert Counter(wrong for *_, wrong in calls(run)).keys() == {False}
    operations = {operation for read in records(run) for operation, _ in read.cigartuples}
    assert operations == {pysam.CMATCH, pysam.CINS, pysam.CDEL, pysam.CSOFT_CLIP}
    assert {read.is_paired for read in records(run)} == {paired}


def test_small_windows_keep_order_and_mates(tmp_path, monkeypatch):
    monkeypatch.setattr(reads, "_BASES_PER_WINDOW", 300)
    settings = replace(FLAWLESS, genome_length=40_000, depth=3, contigs=2, read_groups=11)
    found = records(simulate_reads(settings, tmp_path))
    places = [(read.reference_id, read.reference_start) for read in found]
    assert places == sorted(places)
    mates = {(read.query_name, read.is_read1): read for read in found}
    assert len(mates) == len(found)
    for read in found:
        mate = mates[read.query_name, read.is_read2]
        assert read.next_reference_start == mate.reference_start
        assert read.mate_is_reverse == mate.is_reverse != read.is_reverse
        assert read.template_length == -mate.template_length
        assert read.get_tag("RG") == mate.get_tag("RG")
    assert len({read.get_tag("RG") for read in found}) == 11


def test_depth_and_insert_are_as_asked(tmp_path):
    settings = ReadSettings(genome_length=50_000, depth=20, insert_mean=300, insert_sd=30)
    found = records(simulate_reads(settings, tmp_path))
    assert sum(read.query_length for read in found) / 50_000 == pytest.approx(20, rel=0.05)
    inserts = [abs(read.template_length) for read in found]
    assert (np.mean(inserts), np.std(inserts)) == pytest.approx((300, 30), abs=2)


def test_mates_share_an_allele_at_the_stated_fraction(tmp_path):
    settings = replace(FLAWLESS, depth=60, variant_density=0.02, allele_fractions=(0.2, 1.0))
    run = simulate_reads(settings, tmp_path)
    with pysam.VariantFile(run.variants_vcf) as vcf:
        truth = {v.start: (v.alts[0], round(v.info["AF"][0], 2)) for v in vcf}
    molecules = defaultdict(set)
    for read, position, _, base, _, wrong in calls(run):
        assert not wrong or base == truth[position][0]
        if position in truth:
            molecules[read.query_name, position].add(wrong)
    assert {len(alleles) for alleles in molecules.values()} == {1}
    for fraction, tolerance in (0.2, 0.04), (1.0, 0):
        carriers = [True in seen for (_, at), seen in molecules.items() if truth[at][1] == fraction]
        assert np.mean(carriers) == pytest.approx(fraction, abs=tolerance)


@pytest.mark.parametrize("motif", ["GGT>G", None])
def test_systematic_errors_keep_to_their_site_direction_and_rate(tmp_path, motif):
    settings = replace(
        FLAWLESS, depth=60, error_sites=40, error_motif=motif, error_rates=(0.4, 0.4)
    )
    run = simulate_reads(settings, tmp_path)
    rows = [line.split("\t") for line in run.errors_bed.read_text().splitlines()[1:]]
    sites = {(int(row[1]), row[5] == "-"): row[3] for row in rows}
    assert len(sites) == 40
    assert set(sites.values()) == {motif} if motif else len(set(sites.values())) > 20
    contig = reference(run)["chr1"]
    for (at, reverse), name in sites.items():
        context = reverse_complement(contig[at : at + 3]) if reverse else contig[at - 2 : at + 1]
        assert name[:3] == context
    qualities = {True: [], False: []}
    for read, position, _, base, quality, wrong in calls(run):
        name = sites.get((position, read.is_reverse))
        assert not wrong or name[-1] == (reverse_complement(base) if read.is_reverse else base)
        if name:
            qualities[wrong].append(quality)
    assert len(qualities[True]) / len(qualities[False]) == pytest.approx(0.4 / 0.6, rel=0.2)
    assert np.mean(qualities[True]) == pytest.approx(12, abs=1.5)
    assert np.mean(qualities[False]) > 28


def test_errors_follow_the_stated_miscalibration(tmp_path):
    settings = replace(
        FLAWLESS,
        depth=80,
        quality_bins=(25,),
        overstatement=3,
        cycle_overstatement=5,
        context_overstatement=6,
        indel_fraction=0,
        clip_fraction=0,
        paired=False,
    )
    run = simulate_reads(settings, tmp_path)
    contig = reference(run)["chr1"]
    expected, observed = Counter(), Counter()
    for read, at, cycle, _, quality, wrong in calls(run):
        before = contig[at + 1 : at + 3] == "CC" if read.is_reverse else contig[at - 2 : at] == "GG"
        after_gg = before and cycle >= 2
        expected[after_gg, cycle > 25] += 10 ** (-(quality - 3 - cycle / 10 - 6 * after_gg) / 10)
        observed[after_gg, cycle > 25] += wrong
    assert len(expected) == 4
    for cell, count in expected.items():
        assert observed[cell] == pytest.approx(count, abs=4 * count**0.5)


def test_qualities_fall_with_the_cycle_and_keep_to_their_bins(tmp_path):
    run = simulate_reads(replace(FLAWLESS, quality_bins=(2, 12, 23, 37)), tmp_path)
    qualities = np.array([read.get_forward_qualities() for read in records(run)])
    assert set(np.unique(qualities)) == {2, 12, 23, 37}
    assert qualities[:, 0].mean() > qualities[:, -1].mean() + 4


def test_a_second_sample_shares_only_the_reference_and_error_sites(tmp_path):
    settings = replace(FLAWLESS, error_sites=10, variant_density=0.01)
    first, again = (simulate_reads(settings, tmp_path / name) for name in "ab")
    second = simulate_reads(replace(settings, sample_seed=2), tmp_path / "c")
    assert first.bam.read_bytes() == again.bam.read_bytes() != second.bam.read_bytes()
    assert first.reference.read_text() == second.reference.read_text()
    assert first.errors_bed.read_text() == second.errors_bed.read_text()
    assert first.variants_vcf.read_text() != second.variants_vcf.read_text()


def test_no_depth_gives_an_empty_bam(tmp_path):
    assert records(simulate_reads(replace(FLAWLESS, depth=0), tmp_path)) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"error_motif": "GGT>T"}, "motif"),
        ({"error_sites": 1000}, "room for only"),
        ({"contigs": 100}, "longer than a read"),
        ({"error_rates": (0.5, 0.1)}, "lower rate first"),
        ({"sample": "a\tb"}, "printable"),
    ],
)
def test_impossible_settings_are_refused(tmp_path, change, message):
    with pytest.raises(UsageError, match=message):
        simulate_reads(replace(FLAWLESS, **change), tmp_path)


def test_options_are_the_settings(tmp_path, capsys):
    options = "--genome-length 2000 --no-paired --error-sites 3 --error-motif none"
    options += " --error-rates 0.1 0.2 --quality-bins 12 37"
    assert main(["reads", str(tmp_path / "command"), *options.split()]) == 0
    settings = ReadSettings(
        genome_length=2000,
        paired=False,
        error_sites=3,
        error_motif=None,
        error_rates=(0.1, 0.2),
        quality_bins=(12, 37),
    )
    run = simulate_reads(settings, tmp_path / "api")
    assert (tmp_path / "command/reads.bam").read_bytes() == run.bam.read_bytes()
    assert main(["reads", str(tmp_path), "--depth", "-1"]) == 2
    assert "--depth must be 0 or more" in capsys.readouterr().err
