"""The closing message must not claim more than the figures show."""

import math

import numpy as np
import pysam
import pytest

from miscall import qual_recalibrate
from miscall.recalibrate import Model
from miscall.recalibrate.assessment import Assessment, Calibration
from miscall.recalibrate.findings import describe
from miscall.recalibrate.model import Training
from tests.messages import unexplained


def calibration(rows):
    counts = np.zeros((2, 94))
    for quality, *figures in rows:
        counts[:, quality] = figures
    return Calibration(*counts)


def message(rows, after=None, **model):
    """For held-out rows of quality, calls and errors."""
    sides = calibration(rows), calibration(after or rows)
    held_out = Assessment(*sides, np.zeros((0, 2, 4)), np.zeros((64, 4)))
    training = Training("s", 100, {}, {"depth": 1}, held_out)
    fitted = {"read_groups": {"a": {"floor": None}}, "qualities": (10, 37), "cycles": 100}
    found = describe("s", Model(**{**fitted, **model}, training=training), None, learned=True)
    return " ".join([found.headline, *found.details])


def test_qualities_that_miss_by_more_than_before_are_not_called_good():
    exact, off_by_2 = [(20, 10_000, 100)], [(22, 10_000, 100)]
    assert "good" not in message(exact, off_by_2)
    assert "by 2.0 Phred (the old ones by only 0.0)" in message(exact, off_by_2)
    assert "new ones are good" in message(off_by_2, exact)


def misses(rows):
    """Stated less observed quality: the mean, the root mean square, and the calls' share."""
    measured = [row for row in rows if row["errors"] >= 20]
    calls = [row["calls"] for row in measured]
    gaps = np.array([r["quality"] + 10 * math.log10(r["errors"] / r["calls"]) for r in measured])
    mean, square = (np.average(values, weights=calls) for values in (gaps, gaps**2))
    return mean, square**0.5, sum(calls) / sum(row["calls"] for row in rows)


def all_qualities(path):
    if path.suffix == ".bam":
        return [read.query_qualities for read in pysam.AlignmentFile(str(path))]
    return [read.get_quality_array() for read in pysam.FastxFile(str(path))]


@pytest.mark.parametrize("kind", ["bam", "fastq"])
def test_each_figure_follows_from_the_tables_and_the_reads(test_data, tmp_path, kind):
    reads, new = test_data.parent / "tests/stored/v1/reads.bam", tmp_path / f"new.{kind}"
    options = {"reference": reads.with_name("ref.fa")}
    if kind == "fastq":
        pysam.sort("-n", "-o", str(tmp_path / "named.bam"), str(reads))
        reads, options = tmp_path / "reads.fastq", {"interleaved": True}
        pysam.fastq("-o", str(reads), "-s", str(tmp_path / "single"), str(tmp_path / "named.bam"))
    result = qual_recalibrate(reads, output=new, **options)
    found = result.findings
    model, records = found.summary["model"], len(all_qualities(reads))
    old, now = (np.concatenate(all_qualities(path)) for path in (reads, new))
    (lean, before, _), (_, after, measured) = (
        misses(model[f"by_quality_{side}"]) for side in ("before", "after")
    )
    errors, calls = (sum(row[key] for row in model["by_cycle"]) for key in ("errors", "calls"))
    sites = found.summary["error_sites"] or {}
    phrases = [
        f"were {lean:.1f} Phred too high",
        f"by {after:.1f} Phred (the old ones by {before:.1f})",
        f"only the {measured:.0%} of the base calls whose quality has 20 errors",
        f"from {model['reads']:,} reads",
        f"overlaps of {model['reads']:,} of {records:,} reads",
        f"about {errors:,.0f} errors in {calls:,.0f} base calls",
        f"{model['calls']['depth'] / sum(model['calls'].values()):.0%} by other reads",
        f"assumed {(model['library_error_rate'] or 0) * 1e4:g} in 10,000",
        f"refute {sum(sites.values())} alleles: {sites.get('instrument')} misread",
        f"and {sites.get('damage')} from damage",
        *(f"1 to {c - 1} of read {read}" for read, c in enumerate(model["first_cycles"], 1)),
        f"Changed {np.mean(old != now):.0%} of the {len(old):,} base qualities in {records:,} rec",
        f"improve on it: {np.isin(old, (*range(3), *result.model.qualities), invert=True).sum():,}",
        f"from {old.mean():.1f} to {now.mean():.1f}",
        f"listed sites: {found.summary['applied']['calls_lowered_at_sites']:,}",
    ]
    assert not unexplained(found, phrases)


def test_a_deviation_of_few_calls_says_so():
    assert "only the 1% of the base calls" in message([(10, 1000, 100), (37, 99_000, 19)])
    assert "only the" not in message([(10, 1000, 100), (37, 99_000, 20)])


def test_no_model_is_said_to_have_failed_where_none_was_fitted():
    text = message([(20, 40_000, 40)], read_groups={"a": None}, cycles=0)
    assert "too few errors" in text
