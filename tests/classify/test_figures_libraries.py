"""What a normal, a plate, a replicate and UMIs add, and how well contamination is measured."""

import pytest

from benchmarks.libraries import contamination, somatic, with_panel, with_replicate
from benchmarks.situations import named
from benchmarks.situations.libraries import wells

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", named("tumour*"))
def test_a_normal_leaves_the_somatic_variants_and_little_else(built, name):
    kept, others = somatic(built(name))
    assert kept >= 0.9 and others <= 0.1


def test_a_panel_tells_a_wells_own_variants_from_the_plates_artefacts(built):
    its = with_panel(built("plate.hiv"))
    assert its.errors.share("real") <= 0.1
    assert its.errors.share_for("recurrent") >= 0.9 and not its.errors.causes()["recurrent"]
    assert its.variants.share("real") >= 0.9


@pytest.mark.parametrize("name", named("replicates.*"))
def test_alleles_of_one_replicate_are_filtered_and_shared_ones_real(built, name):
    its = with_replicate(built(name))
    assert its.errors.share("error") >= 0.85
    assert its.variants.share("real") >= 0.95


@pytest.mark.parametrize("percent", [5, 10, 20])
def test_contamination_is_estimated_within_a_factor_of_two(built, percent):
    estimate = contamination(built(f"contaminated-{percent}.na12878"))
    assert percent / 200 <= estimate <= percent / 50


def test_a_clean_sample_is_not_contaminated(built):
    assert contamination(built("contaminated-0.na12878")) < 0.02


def test_a_virus_with_many_minor_alleles_is_not_contaminated(built):
    assert contamination(wells(built("plate.hiv"))[0]) is None


@pytest.mark.parametrize("name", named("umi-*"))
def test_umi_families_are_molecules(scores, name):
    its = scores(name)["SNVs"]
    assert its.variants.share("real") >= 0.9
    assert its.errors.count("real") == 0 < len(its.errors)
