"""Is this run usable? Severity, lost signal, flow cells, libraries, and the advice."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pysam
import pytest

from miscall import errorpair_scan, qual_recalibrate
from miscall.diagnosis.verdict import PUBLIC_RATES
from miscall.simulate import ReadSettings, simulate_reads

V2 = Path(__file__).parents[1] / "stored" / "v2"
SMALL = ReadSettings(genome_length=20_000, depth=40, tiles=8, lanes=2)


def findings_of(*inputs, **options):
    return errorpair_scan(*inputs, **options).findings


def named(findings):
    return [(p["kind"], p["where"], p["severity"]) for p in findings.summary["problems"]]


def edited(source, target, edit):
    """`edit` takes a read and its bases in the order read, and changes them in place."""
    with pysam.AlignmentFile(source) as old, pysam.AlignmentFile(target, "wb", template=old) as new:
        for read in old:
            bases, qualities = list(read.get_forward_sequence()), read.query_qualities
            edit(read, bases)
            text = "".join(bases)
            turned = text[::-1].translate(str.maketrans("ACGT", "TGCA"))
            read.query_sequence = turned if read.is_reverse else text
            read.query_qualities = qualities
            new.write(read)
    pysam.index(str(target))
    return target


def as_fastq(bam):
    paths = [bam.with_name(f"R{read}.fq") for read in (1, 2)]
    pysam.sort("-n", "-o", str(by_name := bam.with_name("by-name.bam")), str(bam))
    pysam.fastq("-1", str(paths[0]), "-2", str(paths[1]), "-s", "/dev/null", str(by_name))
    return paths


def merged(folder, runs):
    """Each run's reads, under the name of its flow cell and library."""
    reads, header = [], None
    for name, run in runs.items():
        with pysam.AlignmentFile(run.bam) as file:
            header = file.header.to_dict()
            for read in file:
                fields = read.query_name.split(":")
                read.query_name = ":".join([*fields[:-5], name, *fields[-4:]])
                read.set_tag("RG", name)
                reads.append(read)
    header["RG"] = [{"ID": name, "SM": "s", "LB": name} for name in runs]
    with pysam.AlignmentFile(folder / "merged.bam", "wb", header=header) as file:
        for read in sorted(reads, key=lambda read: read.reference_start):
            file.write(read)
    pysam.index(str(folder / "merged.bam"))
    return folder / "merged.bam"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return simulate_reads(replace(SMALL, insert_mean=130), tmp_path_factory.mktemp("sound"))


def blind_cycle(read, bases):
    bases[39] = "N" if read.is_read2 else bases[39]


def blind_tile(read, bases):
    if ":2:1202:" in read.query_name:
        bases[:] = "N" * len(bases)


def dark_tails(read, bases):
    """An aligner would clip them, or leave the read unmapped."""
    if read.is_read2 and int(read.query_name.split(":")[-1]) % 5 == 0:
        bases[60:], read.is_unmapped = "G" * 40, True


@pytest.mark.parametrize(
    ("edit", "kind", "where", "rate"),
    [
        (blind_cycle, "no_calls", "read 2, cycle 40", 1),
        (blind_tile, "no_calls", "lane 2, tile 1202", 1),
        (dark_tails, "poly_g", "read 2", 0.2),
    ],
)
def test_lost_signal_is_named_from_bam_and_fastq(sound, tmp_path, edit, kind, where, rate):
    bam = edited(sound.bam, tmp_path / "edited.bam", edit)
    for findings in findings_of(bam, sound.reference), findings_of(as_fastq(bam)):
        assert named(findings) == [(kind, where, "serious")]
        assert findings.summary["problems"][0]["rate"] == pytest.approx(rate, rel=0.1)


def test_gs_beyond_the_adapter_are_normal(tmp_path):
    def after_the_molecule(read, bases):
        if abs(read.template_length) <= 80:
            bases[85:] = "G" * len(bases[85:])

    run = simulate_reads(replace(SMALL, insert_mean=60, insert_sd=5, fastq=True), tmp_path)
    bam = edited(run.bam, tmp_path / "edited.bam", after_the_molecule)
    assert sum(r.get_forward_sequence().endswith("G" * 15) for r in pysam.AlignmentFile(bam)) > 1000
    assert named(findings_of(bam, run.reference)) == named(findings_of(as_fastq(bam))) == []


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Each has a fault that the other's sound reads would dilute."""
    folder = tmp_path_factory.mktemp("mixed")
    faults = {"A": {"bad_tile": (1, 1102), "bad_tile_rate": 0.03}, "B": {"oxidation": 0.003}}
    runs = {
        name: simulate_reads(
            replace(SMALL, sample_seed=ord(name), variant_density=0, **fault), folder / name
        )
        for name, fault in faults.items()
    }
    return merged(folder, runs), runs["A"].reference


def test_flow_cells_and_libraries_are_kept_apart_and_named(mixed):
    findings, tile = findings_of(*mixed), ("tile", "flow cell A, lane 1, tile 1102", "serious")
    oxidation = ("oxidation", "G>T on the original strand in library B", "serious")
    assert sorted(named(findings)) == [oxidation, tile]
    assert findings.summary["flow_cells"] == findings.summary["libraries"] == ["A", "B"]
    [damage] = (p for p in findings.summary["problems"] if p["kind"] == "oxidation")
    assert damage["rate"] - damage["usual_rate"] == pytest.approx(0.003, rel=0.35)
    assert named(findings_of(as_fastq(mixed[0]))) == [tile]


def test_shards_of_several_flow_cells_add_up(mixed, tmp_path):
    bam = edited(mixed[0], tmp_path / "r.bam", lambda *r: (dark_tails(*r), blind_tile(*r)))
    whole = findings_of(bam, mixed[1], save_counts=tmp_path / "whole.npz")
    shards = {tmp_path / "a.npz": "chr1:1-9011", tmp_path / "b.npz": "chr1:9012-20000"}
    for path, region in shards.items():
        errorpair_scan(bam, mixed[1], region=region, save_counts=path, threads=2)
    together = findings_of(list(shards))
    assert {"poly_g", "no_calls", "tile", "oxidation"} == {kind for kind, *_ in named(whole)}
    assert together.summary["problems"] == whole.summary["problems"]
    assert together.details == whole.details == findings_of(tmp_path / "whole.npz").details


@pytest.mark.skipif(not shutil.which("samtools"), reason="samtools is not installed")
def test_the_command_leaves_out_just_the_bad_tiles(mixed, tmp_path):
    shutil.copy(mixed[0], tmp_path / "reads.bam")
    [step] = (line for line in findings_of(*mixed).details if "samtools" in line)
    subprocess.run(step.command, shell=True, check=True, cwd=tmp_path)
    before, after = (
        {read.query_name for read in pysam.AlignmentFile(tmp_path / name)}
        for name in ("reads.bam", "kept.bam")
    )
    assert before - after == {name for name in before if ":A:1:1102:" in name} != set()


def test_counts_of_version_2_say_what_they_lack():
    summary = findings_of(sorted(V2.glob("shard-*.npz"))).summary
    lacking = {kind for kind, why in summary["not_checked"].items() if "version 2" in why}
    assert lacking == {"poly_g", "no_calls"}


def test_a_recalibrated_file_is_not_told_to_recalibrate(tmp_path):
    run = simulate_reads(replace(SMALL, bad_cycle=(2, 40)), tmp_path)
    qual_recalibrate(run.bam, run.reference, output=tmp_path / "new.bam")
    before, after = (findings_of(bam, run.reference) for bam in (run.bam, tmp_path / "new.bam"))
    assert named(before) == named(after) == [("cycle", "read 2, cycle 40", "serious")]
    assert "recalibrate" in " ".join(before.details).lower()
    assert "recalibrate" not in " ".join(after.details).lower()


def test_a_cohort_comes_worst_first_under_names_that_differ(tmp_path):
    faults = {"a": {}, "b": {"bad_cycle": (1, 30)}, "c": {"bad_lane": 2}}
    runs = [simulate_reads(replace(SMALL, **f), tmp_path / name) for name, f in faults.items()]
    findings = findings_of([run.bam for run in runs], runs[0].reference, panel=True)
    assert [row[:2] for row in findings.tables[-1].rows] == [
        (f"sample1 ({name})", verdict)
        for name, verdict in (("c", "problems"), ("b", "problems"), ("a", "good"))
    ]


def real(shared, path):
    return findings_of(shared / path, (shared / path).with_name("ref.fa"))


@pytest.mark.parametrize(
    "path",
    [
        "aligned/na12878-50x/NA12878.bam",
        "aligned/na12878-7x/NA12878.bam",
        "aligned/mito-1000g/HG03706.bam",
        "aligned/sars2-miseq/SRR13687078.bam",
        "truth/na12878-chr22/reads.bam",
        *(f"truth/trio-2x250/HG00{number}.bam" for number in (2, 3, 4)),
    ],
)
def test_sound_real_runs_are_good(shared, path):
    findings = real(shared, path)
    kinds = {kind for kind, *_ in named(findings)}
    assert findings.summary["verdict"] == "good"
    assert "tile" not in kinds
    if "trio" in path:
        assert "decline" in kinds and "cycle" not in kinds


def test_damage_at_both_ends_of_collapsed_reads_is_not_the_instruments(shared):
    [problem] = real(shared, "cases/ancient-single-stranded/reads.bam").summary["problems"]
    assert problem["kind"] == "deamination"
    assert "as T in the first" in problem["finding"] and "as T in the last" in problem["finding"]


@pytest.mark.slow
def test_the_public_rates_are_those_of_the_real_data(shared):
    folders = [f for part in ("aligned", "artefacts", "truth") for f in (shared / part).glob("*/")]
    firsts = (min(folder.glob("*.bam")) for folder in folders if folder.is_dir())
    rates = [real(shared, bam).summary["instrument_error_rate"] for bam in firsts]
    assert 100 * np.sort(list(filter(None, rates))) == pytest.approx(PUBLIC_RATES, rel=0.03)
