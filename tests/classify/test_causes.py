"""Each cause, planted by the simulator among true variants, and the cases of real reports."""

import csv
from collections import Counter

import pytest

import miscall
from miscall.simulate import ReadSettings, simulate_reads
from tests.sam_files import Read, random_bases, write_bam, write_fasta
from tests.shortfalls import short

DEEP = {"genome_length": 6000, "depth": 400, "minor_density": 0.02, "minor_fraction": 0.05}
SHALLOW = {"genome_length": 30_000, "depth": 60, "variant_density": 0.003}


def listed(run):
    """The simulator's artefacts that at least six molecules have, and its variants."""
    with run.artefacts_tsv.open() as table:
        artefacts = list(csv.DictReader(table, delimiter="\t"))
    rows = [line.split("\t") for line in run.variants_vcf.read_text().splitlines()]
    variants = {(row[0], int(row[1]), *row[3:5]) for row in rows if row[0][0] != "#"}
    false = {
        (row["chrom"], int(row["pos"]), row["ref"], row["alt"])
        for row in artefacts
        if int(row["molecules"]) >= 6
    }
    return sorted(false - variants), sorted(variants)


@pytest.mark.parametrize(
    ("cause", "settings", "caught"),
    [
        ("damage", {**DEEP, "oxidation": 0.03}, 0.9),
        ("damage", {**DEEP, "deamination": 0.03}, 0.9),
        ("damage", {**DEEP, "ancient_deamination": 0.4, "insert_mean": 60, "insert_sd": 10}, 0.9),
        ("hairpin", {**DEEP, "hairpin_sites": 30}, 0.9),
        short(
            *("slippage", {**DEEP, "slippage": 0.02, "repeat_density": 0.01}, 0.5),
            why="a few long repeats that slip in a tenth of their molecules stay undecided",
        ),
        (
            "alignment",
            {**SHALLOW, "depth": 200, "indel_density": 0.002, "misaligned_ends": 12},
            0.8,
        ),
    ],
    ids=["oxidation", "deamination", "ancient", "hairpin", "slippage", "alignment"],
)
def test_a_planted_cause_is_named_and_the_variants_stay(tmp_path, cause, settings, caught):
    run = simulate_reads(ReadSettings(**settings), tmp_path)
    false, true = listed(run)
    alleles = miscall.syscall_classify(run.bam, run.reference, false + true).alleles
    causes = Counter(allele.cause for allele in alleles[: len(false)])
    verdicts = Counter(allele.verdict for allele in alleles[len(false) :])
    assert len(false) >= 15 and len(true) >= 80
    assert causes[cause] >= caught * len(false), causes
    assert verdicts["error"] <= 0.01 * len(true), verdicts


def test_primers_are_a_cause_once_they_are_listed(tmp_path):
    settings = ReadSettings(**DEEP, amplicon_length=180, primer_mismatches=0.3)
    run = simulate_reads(settings, tmp_path)
    false, true = listed(run)
    without = miscall.syscall_classify(run.bam, run.reference, false + true).alleles
    assert Counter(allele.verdict for allele in without[: len(false)])["real"] <= 0.1 * len(false)
    known = miscall.syscall_classify(run.bam, run.reference, false + true, primers=run.primers_bed)
    causes = Counter(allele.cause for allele in known.alleles[: len(false)])
    assert causes["primer"] >= 0.8 * len(false) > 10
    for alleles in (without, known.alleles):
        assert [allele for allele in alleles[len(false) :] if allele.verdict == "error"] == []


def test_reads_of_one_orientation_say_nothing_of_damage(scene):
    """All first reads are forward, as in a stranded library. The allele is C>A or G>T."""
    scene.pairs(299, 20, "T", "T").pairs(299, 180)
    assert scene.row(position=299)["verdict"] == "real"


@pytest.mark.parametrize(
    ("case", "primers", "expected"),
    [
        ("snv-beside-breakpoint", False, {".": 9}),
        ("variant-at-error-site", False, {".": 51}),
        ("ttgg-one-strand", False, {"instrument": 20}),
        ("snv-inside-deletion", False, {"alignment": 10}),
        ("hairpin", False, {"hairpin": 10, ".": 5}),
        ("oxog-orientation", False, {"damage": 10, ".": 10}),
        ("primer-left", False, {".": 1}),
        ("primer-left", True, {"primer": 1}),
    ],
)
def test_reported_cases(shared, case, primers, expected):
    folder = shared / "cases" / case
    (sites,) = (*folder.glob("calls.vcf"), *folder.glob("sites.tsv"))
    scheme = folder / "primers.bed" if primers else None
    result = miscall.syscall_classify(
        folder / "reads.bam", folder / "ref.fa", sites, primers=scheme
    )
    assert Counter(allele.cause for allele in result.alleles) == expected
    if case in ("hairpin", "oxog-orientation"):
        names = [line.split("\t")[2] for line in sites.read_text().splitlines() if line[0] != "#"]
        kinds = {
            (name.rstrip("0123456789"), a.verdict)
            for name, a in zip(names, result.alleles, strict=True)
        }
        assert len(kinds) == 2
    if case == "primer-left" and not primers:
        assert result.alleles[0].reason == "possible_primer"


def test_minor_alleles_without_a_genotype_are_judged(shared):
    (bam,) = (shared / "aligned/mito-ga2").glob("*.bam")
    calls = shared / "cases/callers/freebayes-pooled.mito-ga2.vcf"
    findings = miscall.syscall_classify(bam, bam.with_name("ref.fa"), calls).findings
    assert findings.summary["sites_filtered"] >= 43


def test_slight_damage_does_not_explain_an_allele_that_one_amplicon_lacks(tmp_path):
    """Two amplicons of opposite orientation overlap. Only the first has G>T at position 150."""
    genome = random_bases(149) + "G" + random_bases(150, 1)
    reads = []
    for number in range(600):
        start, flag = ((60, 0), (110, 16))[number % 2]
        read = Read(f"r{number}", start, genome[start : start + 140], flag)
        damaged = start + number // 2 % 140
        if not flag and genome[damaged] == "G":
            read = read.calling(damaged, "T")
        reads.append(read.calling(149, "T") if number % 4 == 0 else read)
    bam = write_bam(tmp_path / "reads.bam", {"chr1": genome}, reads)
    fasta = write_fasta(tmp_path / "ref.fa", {"chr1": genome})
    result = miscall.syscall_classify(bam, fasta, [("chr1", 150, "G", "T")])
    assert result.alleles[0].verdict != "error"


def test_a_misread_last_cycle_is_not_blamed_on_the_aligner(shared):
    """In these amplicons, the last base of a read is poor, and its mate reads otherwise."""
    run = shared / "aligned/sars2-iseq"
    alleles = miscall.syscall_classify(run / "reads.bam", run / "ref.fa").alleles
    causes = Counter(allele.cause for allele in alleles if allele.verdict == "error")
    assert causes["instrument"] > 4 * causes["alignment"] and causes.total() > 100
