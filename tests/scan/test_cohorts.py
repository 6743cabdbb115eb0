"""What only several samples show: alleles that recur, and DNA of one in another."""

import csv
import random

import pytest

from benchmarks.situations.rare import read_records, write_sample
from miscall import errorpair_scan, motif_logo, syscall_classify
from miscall.errors import DataError
from miscall.formats.error_sites import read_error_sites
from tests.sam_files import (
    FORWARD_FIRST,
    REVERSE_SECOND,
    Read,
    random_bases,
    write_bam,
    write_fasta,
)

GENOME = random_bases(3000, seed=4)
OTHER = dict(zip("ACGT", "CATG", strict=True))
DELETION = next(at for at in range(500, 600) if len(set(GENOME[at - 1 : at + 3])) == 4)


def molecule(name, start, sites):
    """Two mates that read the same 100 bases, with the other base at some sites."""
    bases = [OTHER[b] if at in sites else b for at, b in enumerate(GENOME[start:][:100], start)]
    cigar = None
    if -DELETION in sites and 10 < (before := DELETION - start) < 88:
        cigar = f"{before}M2D{98 - before}M"
        del bases[before : before + 2]
    flags = (FORWARD_FIRST, REVERSE_SECOND) if start % 2 else (0x81, 0x51)
    return [Read(name, start, "".join(bases), flag, cigar) for flag in flags]


@pytest.fixture
def reference(tmp_path):
    return write_fasta(tmp_path / "ref.fa", {"chr1": GENOME})


@pytest.fixture
def sample(tmp_path):
    """`draw` gives a molecule's sites with the other base; -DELETION stands for the deletion."""

    def write(name, draw, depth=300, length=700):
        rng = random.Random(name)
        starts = (rng.randrange(length - 100) for _ in range(depth * length // 100))
        reads = [r for n, start in enumerate(starts) for r in molecule(f"m{n}", start, draw(rng))]
        return write_bam(tmp_path / f"{name}.bam", {"chr1": GENOME}, reads)

    return write


def each_at(fractions):
    return lambda rng: {site for site, share in fractions.items() if rng.random() < share}


def mixture(*parts):
    """Of haplotypes, each with its share."""
    return lambda rng: rng.choices(*zip(*parts, strict=True))[0]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def verdicts(bam, reference, sites, **options):
    listed = [
        ("chr1", site + 1, GENOME[site], OTHER[GENOME[site]])
        if site > 0
        else ("chr1", DELETION, GENOME[DELETION - 1 : DELETION + 2], GENOME[DELETION - 1])
        for site in sites
    ]
    output = bam.with_suffix(".tsv")
    syscall_classify(bam, reference, listed, output=output, **options)
    return [row["reason"].strip(".") or row["verdict"] for row in rows_of(output)]


ARTEFACTS = {120: 0.06, 260: 0.06, -DELETION: 0.08}
INHERITED = {190: 0.5, 330: 1}


@pytest.fixture
def plate(sample, reference, tmp_path):
    own = [{260: 0.3, 400: 0.08, 440: 0.1}, {440: 0.1}, *[{}] * 6]
    wells = [sample(f"w{n}", each_at(ARTEFACTS | INHERITED | its)) for n, its in enumerate(own)]
    errorpair_scan(wells, reference, panel=True, output=tmp_path / "panel.bed")
    return wells, tmp_path / "panel.bed"


def test_a_panel_lists_minor_alleles_that_recur_and_no_others(plate, reference):
    wells, panel = plate
    rows = {int(row["start"]): row for row in rows_of(panel)}
    samples = {at: (row["samples"], row["samples_tested"]) for at, row in rows.items()}
    assert samples == {120: ("8", "8"), 260: ("8", "8"), 440: ("2", "8"), DELETION: ("8", "8")}
    assert rows[DELETION]["name"] == f"{GENOME[DELETION - 2 : DELETION + 1]}>-2"
    assert rows[120]["name"] == f"{GENOME[118:121]}>{OTHER[GENOME[120]]}"
    for site in (120, 260, DELETION):
        assert float(rows[site]["rate"]) == pytest.approx(0.06, rel=0.3)
    # Recalibration, logos and masks take the instrument's errors only.
    assert not list(read_error_sites(panel))
    assert not motif_logo(panel, reference).counts.by_site_base.any()
    errorpair_scan(wells, reference, panel=True, output=panel, format="bed6")
    assert not panel.read_text()


def test_only_what_stands_no_higher_than_in_most_others_is_recurrent(plate, sample, reference):
    wells, panel = plate
    sites = [120, -DELETION, 260, 400, 440, 190, 330]
    assert verdicts(wells[0], reference, sites) == ["real"] * 7
    assert verdicts(wells[0], reference, sites, panel=panel) == ["recurrent"] * 2 + ["real"] * 5
    assert verdicts(wells[0], reference, [120], panel=panel, threshold=0.99) == ["recurrent"]
    later = sample("later", each_at({120: 0.03, -DELETION: 0.5, 260: 1}))
    assert verdicts(later, reference, sites[:3], panel=panel) == ["recurrent", "real", "real"]


def test_shallow_heterozygotes_are_not_noise(sample, reference):
    sites = dict.fromkeys(range(100, 2900, 40), 0.5)
    bams = [sample(f"s{n}", each_at(sites), depth=20, length=3000) for n in range(4)]
    assert errorpair_scan(bams, reference, panel=True).findings.summary["panel_alleles"] == 0


@pytest.mark.parametrize(
    ("cells", "problem"), [("2\t1\t0.1\t0.3", "samples_tested"), ("2\t2\t0.1\tNA", "spread")]
)
def test_a_recurring_allele_needs_its_figures(sample, reference, tmp_path, cells, problem):
    header = "#chrom\tstart\tend\tname\tscore\tstrand\tsamples\tsamples_tested\trate\tspread"
    (panel := tmp_path / "p.bed").write_text(f"{header}\nchr1\t9\t10\tNNA>-1\t0\t.\t{cells}\n")
    with pytest.raises(DataError, match=f"line 2: the {problem} must be a number"):
        verdicts(sample("s", each_at({}), depth=5), reference, [120], panel=panel)


def strain(seed, size=20):
    return set(random.Random(seed).sample(range(100, 2900), size))


def sources(sample, reference, depth, **mixtures):
    bams = [sample(name, mixture(*parts), depth, 3000) for name, parts in mixtures.items()]
    found = errorpair_scan(bams, reference, panel=True).findings.summary["contaminated"]
    return {name: (its["samples"], its["share"]) for name, its in found.items()}


def test_a_well_with_anothers_virus_is_named_and_a_mixed_infection_is_not(sample, reference):
    a, b, c = map(strain, "abc")
    kin_of_b = set(sorted(b)[::2] + sorted(b)[1::4]) | strain("kin", 5)
    assert sources(
        *(sample, reference, 100),
        a=[(a, 0.9), (b, 0.1)],
        b=[(b, 1)],
        twin=[(b, 1)],
        mixed=[(c, 0.8), (strain("d"), 0.2)],
        mixed_with_kin=[(strain("e"), 0.8), (kin_of_b, 0.2)],
    ) == {"a": (["b", "twin"], pytest.approx(0.1, rel=0.25))}


def test_a_stranger_and_a_tumours_own_normal_are_no_source(sample, reference):
    def person(name, share=1):
        common = sorted(strain("population", 150))
        return [(set(random.Random(name + copy).sample(common, 50)), share) for copy in "12"]

    (kept, _), (lost, _) = person("a")
    without_a_copy = {at for at in lost if at < 2000} | {at for at in kept if at >= 2000}
    assert sources(
        *(sample, reference, 40),
        normal=person("a"),
        tumour=[(kept, 0.8), (without_a_copy, 0.8), *person("a", 0.2)],
        b=person("b", 0.9) + person("c", 0.1),
        c=person("c"),
        d=person("d", 0.85) + person("stranger", 0.15),
    ) == {"b": (["c"], pytest.approx(0.1, rel=0.35))}


@pytest.mark.parametrize(("sites", "expected"), [(3, []), (4, ["a"])])
def test_a_source_must_differ_at_four_sites(sample, reference, sites, expected):
    b = strain("b", sites)
    assert list(sources(sample, reference, 100, a=[(set(), 0.9), (b, 0.1)], b=[(b, 1)])) == expected


def test_alleles_that_two_samples_have_about_alike_are_no_contamination(sample, reference):
    bams = [
        sample(f"s{f}", each_at(dict.fromkeys(strain("a"), f)), 150, 3000) for f in (0.25, 0.35)
    ]
    assert not errorpair_scan(bams, reference, panel=True).findings.summary["contaminated"]


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.05, 0.2])
def test_a_mother_in_a_fathers_real_reads(shared, tmp_path, share):
    father, mother = (shared / f"truth/trio-2x250/HG00{number}.bam" for number in (3, 4))
    own, hers = read_records(father), read_records(mother)
    wanted = share / (1 - share) * len(own) / len(hers)
    stirred = [read for read in hers if random.Random(read.query_name).random() < wanted]
    bams = [write_sample(tmp_path / "mixed.bam", father, own + stirred, "mixed"), mother]
    summary = errorpair_scan(bams, father.with_name("ref.fa"), panel=True).findings.summary
    shares = {name: its["share"] for name, its in summary["contaminated"].items()}
    assert shares == ({"mixed": pytest.approx(share, rel=0.4)} if share else {})
