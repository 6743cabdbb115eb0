"""The figures of the message and of the report's sentences are those of the table."""

import re
from collections import Counter
from dataclasses import replace

import pytest

import miscall
from miscall.model.cause import causes
from miscall.simulate import ReadSettings, simulate_reads


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    faults = {"error_sites": 30, "oxidation": 0.02, "hairpin_sites": 5, "minor_density": 0.01}
    settings = ReadSettings(genome_length=5000, depth=200, **faults)
    run = simulate_reads(settings, tmp_path_factory.mktemp("faulty"))
    found = miscall.syscall_classify(run.bam, run.reference, min_alt_fraction=0.02).alleles
    return miscall.syscall_classify(run.bam, run.reference, [its[:4] for its in found], fdr=0.05)


def numbers(text):
    return [int(digits.replace(",", "")) for digits in re.findall(r"\d[\d,]*", text)]


def line_with(result, words):
    (line,) = (line for line in result.findings.details if words in line)
    return line


def test_the_headline_counts_the_verdicts(result):
    counts = Counter(allele.verdict for allele in result.alleles)
    expected = [counts["error"], counts.total(), counts["real"], counts["undecided"]]
    assert numbers(result.findings.headline) == expected


def test_the_message_counts_causes_reasons_and_noise(result):
    counts = Counter(allele.cause for allele in result.alleles)
    named = [f"{counts[cause.name]:,} {cause.words}" for cause in causes() if counts[cause.name]]
    assert len(named) >= 3 and all(its in line_with(result, "Errors, among") for its in named)
    reasons = Counter(allele.reason for allele in result.alleles if allele.verdict == "undecided")
    assert sorted(numbers(line_with(result, "Undecided, among"))[1:]) == sorted(reasons.values())
    noise = sum(allele.filter == "WithinNoise" for allele in result.alleles)
    assert numbers(line_with(result, "a further"))[-1] == noise


def test_each_alleles_sentence_has_its_own_counts(result):
    (table,) = result.findings.long_tables()
    for allele, row in zip(result.alleles, table.rows, strict=True):
        showing = allele.alt_forward + allele.alt_reverse
        depth, stated = allele.depth_forward + allele.depth_reverse, numbers(row[6])
        assert row[0] == f"{allele.chrom}:{allele.pos}" and depth in stated
        assert showing in stated
        if allele.verdict == "error":
            assert allele.evidence[f"{allele.cause}_depth"] in stated


def test_damage_is_counted_by_original_strand(scene):
    """Read 1 is forward in all these pairs, and reverse in none."""
    row = scene.pairs(299, 9, "T", "T").pairs(299, 95).row(position=299)
    assert (row["damage_alt"], row["damage_depth"]) == ("9", "104")


@pytest.mark.parametrize("quality", '!"')
def test_reads_without_any_trusted_base_are_no_evidence(scene, quality):
    scene.variant(300)
    scene.reads = [replace(its, qualities=quality * 100) for its in scene.reads]
    *_, reference, reads = scene.arguments()
    result = miscall.syscall_classify(reads, reference, site="chr1:300:T:G")
    assert result.alleles[0].reason == "no_coverage"
    assert "all 0 or 1" in result.findings.summary["warnings"][0]
    row = scene.pile(300, (0, 9), (0, 9)).row()
    assert (row["reason"], row["depth_forward"]) == ("no_alt_calls", "9")


def test_a_site_without_an_allele_is_said_to_show_no_other_base(scene):
    *_, reference, reads = scene.pile(300, (0, 9), (0, 9)).arguments()
    headline = miscall.syscall_classify(reads, reference, site="chr1:300").findings.headline
    assert headline.startswith("chr1:300 T, ") and "none shows another base" in headline
