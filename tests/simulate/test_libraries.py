"""Foreign reads, normals, replicates and UMIs, counted again from the simulator's files."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from miscall.errors import UsageError
from tests.simulate.test_artefacts import CLEAN, Run


def molecules_by_allele(run):
    return Counter({allele: len(names) for allele, names in run.alleles.items()})


@pytest.mark.parametrize(("kind", "share"), [("paralogue", 0.33), ("numt", 0.03)])
def test_a_copy_shows_its_differences_in_its_share_of_the_molecules(tmp_path, kind, share):
    run = Run(tmp_path, depth=400, **{f"{kind}s": 2})
    assert run.artefacts(kind) == molecules_by_allele(run)
    shares = [count / run.depth(pos - 1, pos) for (pos, *_), count in run.artefacts().items()]
    assert len(shares) == pytest.approx(2 * (600 * 0.03 + 8 * 0.75), rel=0.35)
    assert np.median(shares) == pytest.approx(share, rel=0.25)


def test_a_copy_lacks_the_samples_variants(tmp_path):
    variants = {"variant_density": 0.02, "indel_density": 0.005, "allele_fractions": (1.0,)}
    run = Run(tmp_path, paralogues=2, **variants)
    foreign = set().union(*(run.alleles[allele] for allele in run.artefacts("paralogue")))
    carriers = set().union(*(run.alleles[allele] for allele in run.variants()))
    assert len(foreign) > 100 and carriers and not foreign & carriers


def test_cdna_runs_on_into_the_next_exon(tmp_path):
    run = Run(tmp_path, cdna_exons=3, copy_length=200)
    assert run.artefacts("cdna") == molecules_by_allele(run)
    ends = Counter(read.reference_end for read in run.reads if read.cigartuples[-1][0] == 4)
    first, second, _ = sorted(end for end, _ in ends.most_common(3))
    assert ends[first] > 5
    for read in run.reads:
        if read.reference_end == first and abs(read.template_length) > 60:
            clipped = read.query_sequence[read.query_alignment_end :]
            assert run.genome[second - 200 :].startswith(clipped)


def test_a_normal_has_the_inherited_variants_alone(tmp_path):
    sample = {"variant_density": 0.005, "indel_density": 0.002, "minor_density": 0.005}
    tumour = Run(tmp_path / "t", minor_fraction=0.2, **sample)
    normal = Run(tmp_path / "n", minor_fraction=0.2, normal=True, **sample)
    inherited = {allele: share for allele, share in tumour.variants().items() if share != 0.2}
    assert normal.variants() == inherited != tumour.variants()
    assert normal.alleles.keys() - normal.artefacts("alignment").keys() == inherited.keys()
    assert normal.reads[0].header["RG"][0]["SM"] == "sample1-normal"


def test_replicates_share_their_variants_and_nothing_else(tmp_path):
    sample = {"variant_density": 0.005, "library_errors": 10, "depth": 200}
    one, other = (Run(tmp_path / str(number), library=number, **sample) for number in (1, 2))
    assert one.variants() == other.variants()
    assert one.alleles.keys() & other.alleles.keys() == one.variants().keys()
    assert not one.molecules.keys() & other.molecules.keys()
    shares = [n / other.depth(p - 1, p) for (p, *_), n in other.artefacts("one_library").items()]
    assert len(shares) == 10 and np.mean(shares) == pytest.approx(0.12, abs=0.03)
    groups = [run.reads[0].header["RG"][0] for run in (one, other)]
    assert [len({group[tag] for group in groups}) for tag in ("SM", "LB", "ID")] == [1, 2, 2]


@pytest.mark.parametrize("umi", ["RX", "MI", "name"])
def test_a_family_shares_its_ends_its_umi_and_its_molecules_errors(tmp_path, umi):
    run = Run(tmp_path, umi=umi, family_size=4, tiles=2, pcr_errors=0.001)
    families, family_of = defaultdict(set), {}
    for read in run.reads:
        tag = read.query_name.split(":")[7] if umi == "name" else read.get_tag(umi)
        families[tag].add(run.molecules[read.query_name])
        family_of[read.query_name] = tag
    assert {len(ends) for ends in families.values()} == {1}
    assert len(family_of) / len(families) == pytest.approx(4, rel=0.05)
    assert len(families) == pytest.approx(60 * 3000 / 120, rel=0.1)
    shown = {allele: len({family_of[n] for n in names}) for allele, names in run.alleles.items()}
    assert shown == run.artefacts("pcr")


@pytest.mark.parametrize(
    "changes",
    [{"umi": "BX"}, {"umi": "name"}, {"library": 0}, {"numts": 1, "copy_length": 50}],
    ids=str,
)
def test_impossible_libraries_are_refused(changes):
    with pytest.raises(UsageError):
        replace(CLEAN, **changes)
