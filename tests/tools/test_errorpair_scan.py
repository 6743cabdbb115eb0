import csv
import io
import json
from dataclasses import replace

import pysam
import pytest

from miscall.simulate import ReadSettings, simulate_reads
from miscall_tools.errorpair_scan import main
from tests.sam_files import Read, random_bases, write_bam, write_fasta

TABLES = ("contexts", "substitutions", "cycles", "proportions", "summary")


def rows_of(bed):
    return list(csv.DictReader(io.StringIO(bed.decode()), delimiter="\t"))


def sites_of(bed):
    return {(row["#chrom"], row["start"], row["name"], row["strand"]) for row in rows_of(bed)}


@pytest.fixture
def scan(tmp_path):
    """Run in this process; gives the BED and each side output's bytes."""

    def run(*arguments, outputs=()):
        paths = {name: tmp_path / f"out-{name}" for name in ("output", *outputs)}
        options = [part for name, path in paths.items() for part in (f"--{name}", path)]
        assert main([str(part) for part in ("-q", *options, *arguments)]) == 0
        return [path.read_bytes() for path in paths.values()]

    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Long enough for an index to cut it, and with reads that have no position."""
    folder = tmp_path_factory.mktemp("run")
    settings = ReadSettings(
        genome_length=80_000, contigs=2, depth=60, error_sites=60, read_groups=2
    )
    run = simulate_reads(settings, folder)
    with (
        pysam.AlignmentFile(run.bam) as reads,
        pysam.AlignmentFile(folder / "all.bam", "wb", template=reads) as out,
    ):
        for read in reads:
            out.write(read)
        out.write(pysam.AlignedSegment.fromstring("u\t4\t*\t0\t0\t*\t*\t0\t0\tA\tI", reads.header))
    pysam.index(str(folder / "all.bam"))
    return replace(run, bam=folder / "all.bam")


def test_planted_sites_from_every_kind_of_input(command, test_data, tmp_path):
    start = ("errorpair-scan", "-r", test_data / "ref.fa")
    result = command(*start, test_data / "reads.bam")
    planted = [
        line.split("\t") for line in (test_data / "true-errors.bed").read_text().splitlines()
    ]
    assert sites_of(result.stdout) <= {(row[0], row[1], row[3], row[5]) for row in planted}
    assert len(sites_of(result.stdout)) >= 70
    assert "the instrument reads GGT as GGG" in result.stderr

    pysam.sort("-n", "-O", "sam", "-o", str(tmp_path / "by-name"), str(test_data / "reads.bam"))
    for path in (test_data / "reads.bam", test_data / "reads.cram", tmp_path / "by-name"):
        assert command(*start, stdin=path.read_bytes()).stdout == result.stdout


def test_threads_and_merged_shards_give_the_bytes_of_one_pass(scan, run, tmp_path):
    reads, everything = ("-r", run.reference, run.bam), (*TABLES, "save-counts")
    one_pass = scan(*reads, outputs=everything)
    assert len(rows_of(one_pass[0])) > 30
    assert json.loads(one_pass[5])["reads_skipped"]["unmapped"] == 1
    assert scan(*reads, outputs=TABLES) == one_pass[:-1]
    assert scan(*reads, "-t", 3, outputs=TABLES) == one_pass[:-1]
    assert scan(*reads, "-t", 2, outputs=everything) == one_pass

    (tmp_path / "shard.bed").write_text("chr1\t0\t17001\nchr2\t20000\t40000\n")
    shards = {
        "c.npz": ("--region", "chr2:1-20000"),
        "a.npz": ("--regions", tmp_path / "shard.bed"),
        "b.npz": ("--region", "chr1:17002-17003", "--region", "chr1:17004"),
    }
    for name, regions in shards.items():
        scan(*reads, *regions, "--save-counts", tmp_path / name)
    assert scan(*(tmp_path / name for name in shards), outputs=everything) == one_pass


def test_regions_that_hold_only_bad_sites_still_show_them(scan, test_data):
    reads = ("-r", test_data / "ref.fa", test_data / "reads.bam")
    (everywhere,) = scan(*reads)
    (listed,) = scan(*reads, "--regions", test_data / "true-errors.bed")
    assert len(sites_of(everywhere) & sites_of(listed)) >= 75


def test_counts_are_the_same_in_a_file_and_on_a_descriptor(scan, command, test_data):
    reads = ("-r", test_data / "ref.fa", test_data / "reads.bam")
    piped = command("errorpair-scan", *reads, "-o", "/dev/null", "--save-counts", "/dev/stdout")
    assert piped.stdout == scan(*reads, outputs=["save-counts"])[1]


def test_shards_that_overlap_are_refused(scan, command, test_data, tmp_path):
    for name, region in (("a", "chr1:1-100"), ("b", "chr1:100-200")):
        reads = ("-r", test_data / "ref.fa", test_data / "reads.bam")
        scan(*reads, "--region", region, "--save-counts", tmp_path / name)
    assert "count twice" in command("errorpair-scan", tmp_path / "a", tmp_path / "b", code=1).stderr


@pytest.mark.parametrize("mode", ["pairs", "strand", "reference"])
def test_saved_counts_serve_any_mode_also_from_a_pipe(scan, command, test_data, mode):
    reads = ("-r", test_data / "ref.fa", test_data / "reads.bam")
    _, counts = scan(*reads, outputs=["save-counts"])
    (expected,) = scan(*reads, "--mode", mode)
    assert command("errorpair-scan", "--mode", mode, stdin=counts).stdout == expected


def test_excluded_variants_leave_the_reference_test(scan, test_data):
    reads = ("-r", test_data / "ref.fa", test_data / "reads.bam", "--mode", "reference")
    variants = {(r.chrom, str(r.start)) for r in pysam.VariantFile(test_data / "true-variants.vcf")}
    (before,) = scan(*reads)
    (after,) = scan(*reads, "--exclude", test_data / "true-variants.vcf")
    assert len({site[:2] for site in sites_of(before)} & variants) > 100
    assert not {site[:2] for site in sites_of(after)} & variants
    assert len(sites_of(after)) >= 70


def test_panel_counts_samples_and_pools_their_calls(scan, command, test_data):
    reference, bams = test_data / "ref.fa", [test_data / "reads.bam", test_data / "sample2.bam"]
    first, second = (sites_of(scan("-r", reference, bam)[0]) for bam in bams)
    (panel,) = scan("-r", reference, "--panel", *bams)
    assert sites_of(panel) == first | second
    assert (
        sites_of(scan("-r", reference, "--panel", "--min-samples", 2, *bams)[0]) == first & second
    )

    for row in rows_of(panel)[:8]:
        at, reverse = int(row["start"]), row["strand"] == "-"
        calls = [
            read.query_sequence[offset]
            for bam in bams
            for read in pysam.AlignmentFile(bam).fetch(row["#chrom"], at, at + 1)
            for offset, position in read.get_aligned_pairs(matches_only=True)
            if position == at and read.is_reverse == reverse
        ]
        assert float(row["rate"]) == pytest.approx(
            calls.count("GC"[reverse]) / len(calls), rel=1e-5
        )
    assert "use --panel" in command("errorpair-scan", "-r", reference, *bams, code=1).stderr


def test_split_equals_scanning_each_read_group_alone(scan, run, tmp_path):
    bed, multiqc = scan(
        "-r", run.reference, run.bam, "--split-by", "read-group", outputs=["multiqc"]
    )
    groups = [line["ID"] for line in pysam.AlignmentFile(run.bam).header["RG"]]
    assert list(json.loads(multiqc)["data"])[:2] == groups
    for group in groups:
        alone = str(tmp_path / "alone.bam")
        pysam.view("-b", "-r", group, "-o", alone, str(run.bam), catch_stdout=False)
        expected = [
            {**row, "sample": group} for row in rows_of(scan("-r", run.reference, alone)[0])
        ]
        assert expected
        assert [row for row in rows_of(bed) if row["sample"] == group] == expected


def test_names_stay_text(scan, tmp_path):
    name, genome = "=<script>$x$", random_bases(40)
    reads = [Read(f"r{n}", 0, genome, n % 2 * 16, tags=("RG:Z:g",)) for n in range(80)]
    reads[::2] = [read.calling(9, "A" if genome[9] == "C" else "C") for read in reads[::2]]
    bam = write_bam(
        tmp_path / "r.bam", {"chr1": genome}, reads, extra_header=f"@RG\tID:g\tSM:{name}\n"
    )
    arguments = (
        "-r",
        write_fasta(tmp_path / "ref.fa", {"chr1": genome}),
        bam,
        "--split-by",
        "sample",
    )
    bed, page, multiqc = scan(*arguments, outputs=["report", "multiqc"])
    assert [row["sample"] for row in rows_of(bed)] == ["'" + name]
    assert b"&lt;script&gt;" in page
    assert b"<script" not in page + multiqc


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "-r/--reference"),
        (("--mode", "strand", "--null", "motif"), "no error rate"),
        (("--alpha", "5"), "from 1e-300 to 0.5"),
        (("--panel", "--compare", "ref.fa"), "one sample"),
    ],
)
def test_bad_usage(command, test_data, options, cause):
    assert cause in command("errorpair-scan", "reads.bam", *options, code=2, cwd=test_data).stderr


def test_a_panels_samples_can_be_named(command, test_data, tmp_path):
    """As in a Galaxy collection, whose files may all have one SM."""
    reads, table = test_data / "sample2.bam", tmp_path / "row_mqc.tsv"
    (tmp_path / "copy.bam").write_bytes(reads.read_bytes())
    scan = "errorpair-scan", "-r", test_data / "ref.fa", "--panel", reads, tmp_path / "copy.bam"
    command(*scan, "--name=liver", "--name=lung", "--multiqc", table)
    assert {row.split("\t")[0] for row in table.read_text().splitlines()[1:]} == {"liver", "lung"}
    assert "once for each input" in command(*scan, "--name=liver", code=2).stderr
