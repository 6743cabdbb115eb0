"""The figures of docs/benchmarks/syscall-classify.md."""

import pytest

from benchmarks.classify_accuracy import (
    classify,
    human_candidates,
    human_outcome,
    simulated_accuracy,
)
from benchmarks.classify_instruments import COMMON, RARE, THINNED, count_outcomes
from tests.shortfalls import short


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "accuracy"),
    [
        short("na12878-50x", 0.99, why="two sites spell an indel in a long repeat another way"),
        short("na12878-7x", 0.98, why="two or three poor calls are not 100 to 1 against a variant"),
    ],
)
def test_human_sites(shared, name, accuracy):
    folder = shared / "aligned" / name
    bam = folder / "NA12878.bam"
    assert human_outcome(folder, bam, human_candidates(folder, bam)).accuracy >= accuracy


@pytest.mark.parametrize("name", ["na12878-50x", "na12878-7x"])
def test_no_truth_variant_is_filtered(shared, name):
    folder = shared / "aligned" / name
    rows = classify(folder / "NA12878.bam", folder / "ref.fa", "--sites", folder / "truth.vcf.gz")
    is_shown = [
        int(r["alt_forward"]) + int(r["alt_reverse"]) > 1 for r in rows if r["posterior"] != "NA"
    ]
    assert sum(is_shown) > 150
    assert [row["pos"] for row in rows if row["verdict"] == "error"] == []


@pytest.fixture(scope="module")
def with_mates_hidden(shared, tmp_path_factory):
    return count_outcomes(shared / "aligned", tmp_path_factory.mktemp("hidden"), ["Default"])


@pytest.mark.slow
@pytest.mark.parametrize(("case", "least"), [(COMMON, 0.995), (RARE, 0.995), (THINNED, 0.99)])
def test_variants_that_hidden_mates_confirm_are_kept(with_mates_hidden, case, least):
    kept, variants, _, _ = sum(with_mates_hidden[case, "Default"].values())
    assert kept >= least * variants > 0


@pytest.mark.slow
@pytest.mark.parametrize(("case", "least"), [(COMMON, 0.98), (RARE, 0.97), (THINNED, 0.95)])
def test_errors_that_hidden_mates_contradict_are_removed(with_mates_hidden, case, least):
    _, _, removed, errors = sum(with_mates_hidden[case, "Default"].values())
    assert removed >= least * errors > 0


@pytest.mark.parametrize(
    ("depth", "fraction", "accuracy"), [(35, 0.5, 0.95), (35, 0.25, 0.95), (7, 0.5, 0.85)]
)
def test_simulated_single_reads(tmp_path, depth, fraction, accuracy):
    size = {"genome_length": 40_000, "error_sites": 200}
    assert (
        min(simulated_accuracy(tmp_path, depth=depth, allele_fractions=(fraction,), **size))
        >= accuracy
    )
