import random
import re
from dataclasses import replace

import pytest

import miscall
from miscall.alignments import open_alignments
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.pileup.read_checks import looks_like_phred64, read_warnings, refuse_converted_reads
from tests.sam_files import Read, awkward_run, random_bases, write_bam, write_fasta

GENOME = random_bases(1000)
ALLELE = "chr1", 500, GENOME[499], "ACGT".replace(GENOME[499], "")[0]
CHANGES = {"top": ("C(?!G)", "T"), "bottom": ("(?<!C)G", "A")}


def library(change=lambda bases, number: bases, length=80):
    return [
        Read(f"r{n}", at, change(GENOME[at : at + length], n), n % 2 * 16)
        for n, at in enumerate(range(0, 900, 2))
    ]


def converted(bases, strand, share=0.99, rng=random.Random(0)):  # noqa: B008
    pattern, new = CHANGES[strand]
    return re.sub(pattern, lambda old: new if rng.random() < share else old[0], bases)


@pytest.fixture
def files(tmp_path):
    def write(reads, contigs=None):
        contigs = contigs or {"chr1": GENOME}
        fasta = write_fasta(tmp_path / "ref.fa", contigs)
        return write_bam(tmp_path / "reads.bam", contigs, reads), fasta

    return write


def tools(bam, fasta, **options):
    return [
        lambda: miscall.errorpair_scan(bam, fasta, **options),
        lambda: miscall.syscall_classify(bam, fasta, [ALLELE], **options),
        lambda: miscall.qual_recalibrate(bam, fasta, control=True, **options),
    ]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda b, n: converted(b, ["top", "bottom"][n % 2]), id="directional"),
        pytest.param(lambda b, n: converted(b, ["bottom", "top"][n % 2]), id="PBAT"),
        pytest.param(lambda b, n: converted(b, ["top", "bottom"][n // 2 % 2]), id="undirected"),
        pytest.param(lambda b, n: converted(b, "top", 0.7), id="plant amplicon"),
        pytest.param(lambda b, n: converted(b, "top") if n % 3 == 0 else b, id="merged"),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_converted_reads_stop_all_three_tools(files, change, threads):
    for run in tools(*files(library(change)), threads=threads):
        with pytest.raises(DataError, match="bisulfite or EM-seq"):
            run()


def test_a_control_among_converted_reads_is_learned_from(files):
    control = [replace(read, contig="phix") for read in library()]
    reads = library(lambda bases, _: converted(bases, "top")) + control
    bam, fasta = files(reads, {"chr1": GENOME, "phix": GENOME})
    model = miscall.qual_recalibrate(bam, fasta, control_contig="phix").model
    assert model.training.reads == len(control)


def check(bam, fasta):
    with open_reference(fasta) as reference, open_alignments(bam) as reader:
        refuse_converted_reads(reader, reference)
        return looks_like_phred64(reader)


def test_damage_hypermutation_and_odd_records_are_no_conversion(files):
    ancient = library(lambda b, _: b[:4].replace("C", "T") + b[4:-4] + b[-4:].replace("G", "A"), 35)
    hypermutated = library(lambda bases, _: converted(bases, "bottom", 0.35))
    assert not check(*files(ancient))
    assert not check(*files(hypermutated))
    assert not check(*files(*awkward_run(0)[::-1]))


def test_no_real_library_raises_an_alarm(shared):
    bams = [*shared.glob("aligned/*/*.bam"), *shared.glob("artefacts/*/*.bam")]
    assert len(bams) > 15
    assert not any(check(bam, bam.with_name("ref.fa")) for bam in bams)


@pytest.mark.parametrize(
    ("letters", "expected"),
    [("BT^h", True), ("h", True), (";@h", True), ("#5I", False), ("I", False), ("N]h~", False)],
)
def test_phred64_is_told_from_plain_and_from_consensus_qualities(files, letters, expected):
    reads = [replace(read, qualities=(letters * 80)[:80]) for read in library()]
    assert check(*files([replace(reads[0], qualities="*"), *reads])) == expected


def test_all_three_tools_give_both_warnings(files, tmp_path):
    reads = [
        replace(read, qualities="h" * 80, flag=read.flag | 0x400 * (n % 4 > 0))
        for n, read in enumerate(library())
    ]
    bam, fasta = files(reads)
    miscall.errorpair_scan(bam, fasta, save_counts=tmp_path / "counts.npz")
    for run in (*tools(bam, fasta), lambda: miscall.errorpair_scan(tmp_path / "counts.npz")):
        scale, skipped = run().findings.details[:2]
        assert "qual-recalibrate --no-model --quality-scale" in scale
        assert "--keep-duplicates" in skipped
    options = {"control": True, "quality_scale": "phred64", "keep_duplicates": True}
    assert miscall.qual_recalibrate(bam, fasta, **options).findings.summary["warnings"] == []


def test_further_alignments_of_a_read_are_no_skipped_reads():
    assert read_warnings(10, {"secondary": 90, "duplicate": 10}, False) == []
    (warning,) = read_warnings(10, {"low_mapq": 89, "unmapped": 1}, False)
    assert warning.endswith("Of 100, 89 have a low mapping quality (see --min-mapq).")
