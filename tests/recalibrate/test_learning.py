"""Against the simulator's truth, and, where marked slow, on real reads."""

import zlib
from dataclasses import replace

import numpy as np
import pysam
import pytest

from benchmarks import recalibration_accuracy as accuracy
from benchmarks.planting import write_bam
from miscall import qual_recalibrate
from miscall.alignments import open_alignments
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.recalibrate import LearnSettings, Recalibrator, learn
from miscall.recalibrate.bins import choose_binning
from miscall.simulate import ReadSettings, simulate_reads
from tests.recalibrate.twins import rewrite

# One variant in 200 bases: counted as errors, they would hold every quality under 25.
RUN = ReadSettings(genome_length=50_000, variant_density=1 / 200, overstatement=5)
SHALLOW = replace(RUN, genome_length=500_000, depth=3, paired=False)


def learned(run, bam=None, **settings):
    with open_reference(run.reference) as reference, open_alignments(bam or run.bam) as reader:
        return learn(reader, reference, LearnSettings(**{"capacity": 30_000, **settings}))


def shifts(model, bam, folder):
    """Old less new quality for the confident calls of some reads, by read and cycle."""
    reads = rewrite(Recalibrator(model), bam, folder / "new.bam")[:4000]
    new = np.array([read.get_forward_qualities() for read in reads], float)
    old = np.array(
        [list(read.get_tag("OQ").encode())[:: -1 if read.is_reverse else 1] for read in reads]
    )
    return np.ma.masked_where(old - 33 < 25, old - 33 - new), reads


@pytest.mark.parametrize(
    ("settings", "way"),
    [
        (replace(RUN, insert_mean=400), "depth"),
        (replace(RUN, genome_length=500_000, depth=4), "mate"),
    ],
)
def test_variants_are_not_learned_as_errors(tmp_path, settings, way):
    run = simulate_reads(settings, tmp_path)
    model = learned(run)
    assert shifts(model, run.bam, tmp_path)[0].mean() == pytest.approx(5, abs=0.4)
    assert model.training.calls[way] > 0.4 * sum(model.training.calls.values())


def test_minor_alleles_are_not_learned_as_errors(tmp_path):
    deep = replace(RUN, genome_length=3000, depth=600, allele_fractions=(0.05,))
    run = simulate_reads(replace(deep, variant_density=0.05), tmp_path)
    assert shifts(learned(run), run.bam, tmp_path)[0].mean() == pytest.approx(5, abs=0.4)


@pytest.fixture(scope="module")
def misses_among_minor_alleles(tmp_path_factory):
    misses = []
    for shift in (0, 4):
        folder = tmp_path_factory.mktemp("minor")
        flat = {"first_quality": 33, "last_quality": 33, "overstatement": shift}
        run = simulate_reads(replace(RUN, minor_density=0.02, minor_fraction=0.05, **flat), folder)
        model = learned(run)
        misses.append(abs(shifts(model, run.bam, folder)[0].mean() - shift))
        misses.append(abs(model.training.held_out.before.overstatement - shift))
    return misses


def test_minor_alleles_are_told_from_errors_at_a_depth_of_30(misses_among_minor_alleles):
    assert max(misses_among_minor_alleles) <= 1.5


@pytest.mark.xfail(reason="the run's priors find only part of so faint alleles", strict=True)
def test_minor_alleles_at_a_depth_of_30_cost_almost_nothing(misses_among_minor_alleles):
    assert max(misses_among_minor_alleles) <= 0.7


@pytest.mark.parametrize(
    "foreign",
    [{"paralogues": 20}, {"cdna_exons": 30}, {"numts": 3, "genome_length": 4000, "depth": 500}],
    ids=str,
)
def test_foreign_reads_are_not_learned_as_errors(tmp_path, foreign):
    run = simulate_reads(replace(RUN, overstatement=3, **foreign), tmp_path)
    model = learned(run)
    assert shifts(model, run.bam, tmp_path)[0].mean() == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("name", ["paralogue", "foreign-reads"])
def test_aligned_foreign_reads_leave_honest_qualities_alone(shared, name):
    folder = shared / "cases" / name
    model = qual_recalibrate(folder / "reads.bam", folder / "ref.fa").model
    assert model.read_groups == {"A": None}
    assert abs(model.training.held_out.before.overstatement) < 0.5


def test_errors_of_pcr_are_no_damage(tmp_path):
    run = simulate_reads(ReadSettings(pcr_errors=0.001), tmp_path)
    result = qual_recalibrate(run.bam, run.reference)
    assert not result.model.damage and "damage" not in " ".join(result.findings.details)


def test_a_quality_that_never_errs_is_not_lowered_with_the_others(tmp_path):
    """Consensus reads: those of one strand have Q45 and err, and those of both have Q90."""
    run = simulate_reads(replace(RUN, variant_density=0, genome_length=20_000), tmp_path)
    genome = pysam.FastaFile(str(run.reference)).fetch("chr1")
    with pysam.AlignmentFile(str(run.bam)) as source:
        header, reads = source.header, list(source)
    for read in reads:
        is_duplex = zlib.crc32(read.query_name.encode()) % 20 == 0 and read.cigarstring == "100M"
        if is_duplex:
            read.query_sequence = genome[read.reference_start : read.reference_end]
        read.query_qualities = [90 if is_duplex else 45] * read.query_length
    bam = write_bam(tmp_path / "consensus.bam", header, reads)
    written = rewrite(Recalibrator(learned(run, bam)), bam, tmp_path / "new.bam")
    new = [{*r.query_qualities} for r in written if r.get_tag("OQ")[0] == chr(33 + 90)]
    assert set().union(*new) == {90}
    assert np.median([read.query_qualities[50] for read in written]) < 35


def test_real_consensus_reads_keep_their_qualities(shared, tmp_path):
    folder = shared / "cases" / "duplex-within-noise"
    result = qual_recalibrate(folder / "reads.bam", folder / "ref.fa", output=tmp_path / "new.bam")
    assert np.flatnonzero(result.changes.calls[90]).tolist() == [90]


@pytest.mark.parametrize(
    ("name", "named", "unnamed"),
    [
        ("ancient", "damaged: at the ends of its molecules", "original strand"),
        ("oxidised", "original strand, 0.05", "at the ends"),
        pytest.param("hg002-noisy", "hairpins", "is damaged", marks=pytest.mark.slow),
    ],
)
def test_the_faults_of_real_libraries_are_named_as_the_scan_names_them(
    shared, name, named, unnamed
):
    folder = shared / "artefacts" / name
    text = " ".join(qual_recalibrate(folder / "reads.bam", folder / "ref.fa").findings.details)
    assert named in text and unnamed not in text


def test_samples_teach_the_same_however_many_are_read_at_once(tmp_path, monkeypatch):
    small = replace(RUN, genome_length=3000)
    runs = [
        simulate_reads(replace(small, sample=name, sample_seed=seed), tmp_path / name)
        for seed, name in enumerate("abc")
    ]
    pysam.merge("-u", str(tmp_path / "all.bam"), *(str(run.bam) for run in runs))
    together = learned(runs[0], tmp_path / "all.bam")
    monkeypatch.setattr("miscall.recalibrate.evidence._SAMPLES_AT_ONCE", 2)
    apart = learned(runs[0], tmp_path / "all.bam")
    assert apart.training.calls == together.training.calls
    assert apart.training.reads == together.training.reads
    assert np.array_equal(apart.lookup().scores, together.lookup().scores)


def test_the_old_quality_scale_teaches_the_same(tmp_path):
    run = simulate_reads(replace(RUN, genome_length=10_000, error_sites=10), tmp_path)
    with pysam.AlignmentFile(str(run.bam)) as source:
        header, reads = source.header, list(source)
    for read in reads:
        read.query_qualities = [quality + 31 for quality in read.query_qualities]
    old = write_bam(tmp_path / "old.bam", header, reads)
    found = [
        qual_recalibrate(bam, run.reference, quality_scale=scale).findings.summary
        for bam, scale in ((run.bam, "phred33"), (old, "phred64"))
    ]
    assert found[1]["model"]["errors"] == pytest.approx(found[0]["model"]["errors"], rel=0.02)
    assert found[1]["error_sites"] == pytest.approx(found[0]["error_sites"], rel=0.2)


def test_a_small_deep_target_is_not_learned_by_heart(tmp_path):
    panel = {"genome_length": 160, "amplicon_length": 150, "amplicon_overlap": 0, "depth": 3000}
    run = simulate_reads(replace(RUN, variant_density=0, overstatement=4, **panel), tmp_path)
    shift = shifts(learned(run), run.bam, tmp_path)[0]
    assert (shift.mean(), shift.std()) == pytest.approx((4, 0), abs=0.9)


def test_a_bad_tile_and_a_bad_cycle_are_lowered_and_no_others(tmp_path):
    faults = {"tiles": 10, "bad_tile": (1, 1103), "bad_cycle": (2, 50), "overstatement": 0}
    run = simulate_reads(replace(RUN, **faults), tmp_path)
    model = learned(run)
    assert model.bad_tiles == (1 << 24 | 1103,)
    shift, reads = shifts(model, run.bam, tmp_path)
    bad, second = np.array([(":1103:" in read.query_name, read.is_read2) for read in reads]).T
    # From about Q33 to the Q20 and the Q10 that were planted.
    assert shift[bad].mean() == pytest.approx(13, abs=2)
    assert shift[second & ~bad, 49].mean() == pytest.approx(23, abs=3)
    assert abs(shift[~bad, :45].mean()) < 1


def test_calls_marked_as_unusable_stay_so_also_in_bins(tmp_path):
    run = simulate_reads(replace(RUN, last_quality=12, quality_bins=(2, 23, 37)), tmp_path)
    model = learned(run)
    for binning in ([], [3]):
        recalibrator = Recalibrator(model, binning=choose_binning(binning, model))
        reads = rewrite(recalibrator, run.bam, tmp_path / "new.bam")[:500]
        old = np.array([list(read.get_tag("OQ").encode()) for read in reads]) - 33
        assert set(np.array([read.query_qualities for read in reads])[old == 2]) == {2}


def test_shallow_single_reads_need_known_sites_for_this_reference(tmp_path):
    run = simulate_reads(SHALLOW, tmp_path)
    with pytest.raises(DataError, match="Give --known-sites, or --control"):
        learned(run)
    (tmp_path / "other.bed").write_text("1\t1\t2\n")
    with pytest.raises(DataError, match="contigs such as '1'"):
        learned(run, known_sites=[tmp_path / "other.bed"])
    model = learned(run, known_sites=[run.variants_vcf])
    assert shifts(model, run.bam, tmp_path)[0].mean() == pytest.approx(5, abs=0.4)


def test_a_control_needs_no_depth(tmp_path):
    run = simulate_reads(replace(SHALLOW, variant_density=0, contigs=2), tmp_path)
    whole, half = learned(run, control=True), learned(run, control_contigs=["chr2"])
    assert shifts(half, run.bam, tmp_path)[0].mean() == pytest.approx(5, abs=0.4)
    assert half.training.reads == pytest.approx(whole.training.reads / 2, rel=0.05)


def test_cycle_and_context_are_learned_in_the_direction_of_sequencing(tmp_path):
    run = simulate_reads(replace(RUN, cycle_overstatement=6, context_overstatement=5), tmp_path)
    shift, reads = shifts(learned(run), run.bam, tmp_path)
    is_g = np.array([list(read.get_forward_sequence()) for read in reads]) == "G"
    after_gg = np.pad(is_g[:, :-2] & is_g[:, 1:-1], ((0, 0), (2, 0)))
    miss = shift - (5 + np.linspace(0, 6, 100) + 5 * after_gg)
    for part in (miss[:, :20], miss[:, -20:], miss[after_gg], miss[~after_gg]):
        assert abs(part.mean()) < 0.7


def test_each_read_group_is_treated_by_its_own_errors(tmp_path):
    runs = [
        simulate_reads(replace(RUN, sample=name, overstatement=shift), tmp_path / name)
        for name, shift in (("poor", 8), ("fair", 3))
    ]
    pysam.merge("-u", str(tmp_path / "both.bam"), *(str(run.bam) for run in runs))
    model = learned(runs[0], tmp_path / "both.bam")
    for run, shift in zip(runs, (8, 3), strict=True):
        assert shifts(model, run.bam, tmp_path)[0].mean() == pytest.approx(shift, abs=0.5)


@pytest.mark.parametrize(
    "change", [{"overstatement": 0}, {"genome_length": 200, "insert_mean": 120}]
)
def test_honest_qualities_and_tiny_inputs_are_left_alone(tmp_path, change):
    model = learned(simulate_reads(replace(RUN, **change), tmp_path))
    assert (model.shared, model.read_groups) == (None, {"sample1.1": None})


def test_the_sample_does_not_depend_on_chunks_or_on_earlier_runs(tmp_path, monkeypatch):
    run = simulate_reads(replace(RUN, genome_length=10_000), tmp_path)
    model = learned(run, capacity=2000)
    rewrite(Recalibrator(model), run.bam, tmp_path / "once.bam")
    monkeypatch.setattr("miscall.alignments.chunks.CHUNK_SIZE", 20_000)
    again = learned(run, tmp_path / "once.bam", capacity=2000, threads=2)
    assert again.training.calls == model.training.calls
    assert np.array_equal(again.lookup().scores, model.lookup().scores)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(accuracy.SIMULATED)[:2])
def test_deviation_on_another_simulated_sample(tmp_path, name):
    before, after = accuracy.score_simulation(accuracy.SIMULATED[name], tmp_path)
    assert after.deviation <= 0.9 < before.deviation


# Log loss and deviation of BBTools 39.01.
BBTOOLS = (8.63, 4.43), (7.41, 2.39), (15.20, 2.32), (23.16, 2.72), (11.81, 7.39)


@pytest.fixture(scope="module")
def real_scores(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("halves")
    return [accuracy.score_halves(shared / "aligned" / name, folder) for name in accuracy.REAL]


@pytest.mark.slow
def test_real_reads_beat_bbtools_in_log_loss(real_scores):
    for (before, after), (log_loss, _) in zip(real_scores, BBTOOLS, strict=True):
        assert after.log_loss <= 0.95 * min(log_loss, before.log_loss)
    assert sorted(after.deviation for _, after in real_scores)[2] <= 0.9


_RICH_IN_ALLELES = pytest.mark.xfail(reason="its alleles under 10% score as errors", strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("run", [0, 1, 2, pytest.param(3, marks=_RICH_IN_ALLELES), 4])
def test_real_reads_beat_bbtools_in_deviation(real_scores, run):
    assert real_scores[run][1].deviation < BBTOOLS[run][1]
