import gzip
import json
import re
import shutil

import pysam
import pysam.bcftools
import pytest

from miscall_tools.syscall_classify import main
from tests.classify.scenes import Scene, vcf_text
from tests.sam_files import random_bases, write_fasta, write_sam


@pytest.fixture(scope="module")
def tool(command, test_data):
    def run(*arguments, **options):
        return command("syscall-classify", "-r", test_data / "ref.fa", *arguments, **options)

    return run


@pytest.fixture(scope="module")
def cleaned(tool, test_data):
    return tool(test_data / "reads.bam", "--sites", test_data / "calls.vcf").stdout


@pytest.fixture
def output_of(test_data, tmp_path):
    def run(*arguments, reads=test_data / "reads.bam", name="out"):
        every = ["-q", "-r", test_data / "ref.fa", reads, "-o", tmp_path / name, *arguments]
        assert main(list(map(str, every))) == 0
        return (tmp_path / name).read_bytes()

    return run


def results(data):
    return re.sub(rb"##miscallCommand=.*\n", b"", data)


def rows(data):
    return [line.split("\t") for line in data.decode().splitlines() if line[0] != "#"]


def test_planted_errors_are_filtered_and_all_else_is_kept(cleaned, test_data):
    errors = {(row[0], row[2]) for row in rows((test_data / "true-errors.bed").read_bytes())}
    before = (test_data / "calls.vcf").read_bytes()
    for old, new in zip(rows(before), rows(cleaned), strict=True):
        assert new[6] == ("SystematicError" if (old[0], old[1]) in errors else old[6])
        assert new[:6] + new[8:] == old[:6] + old[8:] and new[7].startswith(old[7] + ";SYSCALL=")
    assert {line for line in before.splitlines() if line[:1] == b"#"} < set(cleaned.splitlines())


@pytest.mark.parametrize("options", [(), ("--with-features",), ("--features", "paper")])
def test_running_twice_changes_nothing(output_of, test_data, tmp_path, options):
    once = output_of("--sites", test_data / "calls.vcf", *options, name="once")
    assert results(output_of("--sites", tmp_path / "once", *options)) == results(once)
    with pysam.VariantFile(str(tmp_path / "once")) as records:
        declared = set(records.header.info)
        assert all(set(r.info) <= declared and 0 <= r.info["SYSCALL"][0] <= 1 for r in records)


def test_a_second_run_gives_what_a_first_would(output_of, test_data, tmp_path):
    calls = test_data / "calls.vcf"
    output_of("--sites", calls, "--fdr", 1e-9, "--with-features", name="first")
    options = "--threshold", 1e-6, "--summary", tmp_path / "summary"
    second = rows(output_of("--sites", tmp_path / "first", *options))
    filtered = json.loads((tmp_path / "summary").read_text())["sites_filtered"]
    assert filtered == sum(row[6] == "SystematicError" for row in second)
    assert second == rows(output_of("--sites", calls, *options))


def test_pipes_formats_and_threads_give_the_same(tool, cleaned, output_of, test_data, tmp_path):
    bam, calls = test_data / "reads.bam", test_data / "calls.vcf"
    assert results(tool("--sites", calls, stdin=bam.read_bytes()).stdout) == results(cleaned)
    bcf = pysam.bcftools.view("-Ou", "--no-version", str(calls))
    assert rows(tool(bam, "--sites", "-", stdin=bcf).stdout) == rows(cleaned)
    pysam.sort("-n", "-o", str(tmp_path / "by-name.bam"), str(bam))
    for reads in (test_data / "reads.cram", tmp_path / "by-name.bam"):
        assert results(output_of("--sites", calls, "--threads", 2, reads=reads)) == results(cleaned)
    packed = output_of("--sites", calls, "--format", "vcf.gz")
    assert results(gzip.decompress(packed)) == results(cleaned)


def test_an_unsorted_list_keeps_its_order(output_of, cleaned, test_data, tmp_path):
    lines = (test_data / "calls.vcf").read_text().splitlines(keepends=True)
    header = [line for line in lines if line[0] == "#"]
    (tmp_path / "in").write_text("".join(header + lines[len(header) :][::-1] * 7))
    assert rows(output_of("--sites", tmp_path / "in")) == rows(cleaned)[::-1] * 7


def test_it_finds_the_candidates_itself(tool, cleaned, output_of, test_data):
    found = tool(stdin=(test_data / "reads.bam").read_bytes()).stdout
    assert results(found) == results(output_of())
    verdicts = {(*row[:5], row[6] == "SystematicError") for row in rows(found)}
    assert verdicts >= {(*row[:5], row[6] == "SystematicError") for row in rows(cleaned)}
    assert len(rows(output_of("--min-alt-fraction", 0.9))) < len(verdicts) / 3


def test_bed_and_tsv(output_of, test_data, tmp_path):
    truth = test_data / "true-errors.bed"
    bed = rows(output_of("--sites", truth, name="out.bed"))
    assert [row[:3] + row[5:6] for row in bed] == [r[:3] + r[5:6] for r in rows(truth.read_bytes())]
    table = output_of("--sites", truth, name="out.tsv")
    assert [row[:1] + row[2:3] + row[6:] for row in bed] == rows(table)[1:]
    assert output_of("--sites", tmp_path / "out.tsv", "--format", "tsv") == table


def test_a_panel_from_errorpair_scan(command, output_of, test_data, tmp_path):
    panel = tmp_path / "panel.bed"
    command("errorpair-scan", "-r", test_data / "ref.fa", test_data / "sample2.bam", "-o", panel)
    sites = "--sites", panel, "--format", "tsv"
    (header, *alone), (_, *helped) = (rows(output_of(*sites, *m)) for m in ((), ("--panel", panel)))
    verdict, posterior = map(header.index, ("verdict", "posterior"))
    before, after = (sum(float(row[posterior]) for row in table) for table in (alone, helped))
    assert after < before
    assert sum(row[verdict] == "error" for row in helped) >= 0.95 * len(helped) > 40


def test_report_summary_and_multiqc(output_of, cleaned, test_data, tmp_path):
    sides = [
        part for name in ("report", "summary", "multiqc") for part in (f"--{name}", tmp_path / name)
    ]
    output_of("--sites", test_data / "calls.vcf", *sides)
    filtered = sum(row[6] == "SystematicError" for row in rows(cleaned))
    page = (tmp_path / "report").read_text()
    assert f"<h1>{filtered} of {len(rows(cleaned))} sites are errors" in page
    assert "reads GGT as GGG" in page and page.count("<img") == 2
    assert "removed only with --drop-filtered" in page
    assert json.loads((tmp_path / "summary").read_text())["sites_filtered"] == filtered
    assert (
        json.loads((tmp_path / "multiqc").read_text())["data"]["sample1"]["sites_filtered"]
        == filtered
    )


@pytest.mark.slow
def test_training_the_papers_model_draws_its_figures(output_of, tmp_path):
    sides = ("--report", tmp_path / "report", "--summary", tmp_path / "summary")
    output_of("--train", "--features", "paper", *sides)
    splits = json.loads((tmp_path / "summary").read_text())["half_splits"]
    assert [row["depth"] for row in splits] == [7, 14, 21, 28, 35]
    assert splits[-1]["all_features"] > max(0.95, splits[-1]["direction_alone"])
    assert (tmp_path / "report").read_text().count("<img") == 3


def test_names_stay_text(tmp_path):
    name = "=a,<b>"
    scene = Scene(tmp_path).error(300, sample="<script>")
    scene.run()
    sam, fasta = tmp_path / "reads.sam", tmp_path / "ref.fa"
    for path in (sam, fasta):
        path.write_text(path.read_text().replace("chr1", name))
    common = ["-q", "-r", str(fasta), str(sam), "--report", str(tmp_path / "page"), "-o"]
    assert (
        main([*common, str(tmp_path / "out.vcf")]) == main([*common, str(tmp_path / "o.tsv")]) == 0
    )
    assert (tmp_path / "out.vcf").read_text().count(name) == 1
    assert rows((tmp_path / "o.tsv").read_bytes())[1][0] == "'" + name
    page = (tmp_path / "page").read_text()
    assert "&lt;script&gt;" in page and "=a,&lt;b&gt;:300" in page


def test_empty_input_gives_empty_output(output_of, tmp_path, test_data):
    no_reads = write_sam(tmp_path / "empty.sam", {"chr1": "A" * 6000, "chr2": "A" * 6000}, [])
    (tmp_path / "no.vcf").write_text(vcf_text([]))
    (tmp_path / "no.bed").touch()
    for data in (
        output_of("--train", "--report", tmp_path / "page", reads=no_reads),
        output_of("--sites", tmp_path / "no.vcf", "--features", "paper"),
        output_of("--sites", tmp_path / "no.bed"),
    ):
        assert data.startswith(b"##fileformat") and b"\n#CHROM" in data and not rows(data)
    uncovered = rows(output_of("--sites", test_data / "calls.vcf", reads=no_reads))
    assert all(row[6] == "PASS" and row[7].endswith("=no_coverage") for row in uncovered)


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        (vcf_text(["300 A G"]), "line 3: chr1:300 has A where"),
        ("chr1 299 G G T T C\n", "--sites-format"),
        ("chr1\t99999\n", "past the contig's end"),
        ("chr1\t300\nTotal\t300\n", "line 2: Total:300 is on a contig that"),
        ("chrom,pos,ref,var\nchr1,300,T,G\nTotal,300,,\n", "line 3: Total:300 is on a contig"),
        (vcf_text(["300 T G"]).replace("chr1", "1"), "none of the contigs"),
        (">chr1\nACGT\n", "holds FASTA data"),
    ],
)
def test_sites_that_do_not_fit_are_refused(tmp_path, capsys, sites, message):
    Scene(tmp_path).error(300).run(sites=sites, code=1)
    assert message in capsys.readouterr().err


def test_a_few_sites_on_an_unknown_contig_are_undecided(tmp_path):
    sites = vcf_text(["5 A C", "300 T G"]).replace("chr1", "chrUn", 1)
    table = Scene(tmp_path).error(300).table(sites=sites)
    assert [(row["verdict"], row["reason"]) for row in table] == [
        ("undecided", "no_coverage"),
        ("error", "."),
    ]


@pytest.mark.parametrize(
    "fault", ["bam", "piped bam", "gzip", "bcf", "reference", "contig", "model"]
)
def test_a_fault_gives_one_message_and_no_output(tool, test_data, tmp_path, fault):
    bam, calls, bad = test_data / "reads.bam", test_data / "calls.vcf", tmp_path / "bad"
    bed = test_data / "true-errors.bed"
    if fault in ("reference", "contig"):
        names = ("chr1", "chr2") if fault == "reference" else ("1", "2")
        write_fasta(bad, dict.fromkeys(names, random_bases(6000)))
        arguments, message = [bam, "-r", bad, "--sites", bed], "use the reference"
    elif fault == "model":
        bad.write_text('{"format": "miscall classifier model", "format_version": 99}')
        arguments, message = [bam, "--model", bad], "newer miscall"
    elif fault in ("gzip", "bcf"):
        packed = gzip.compress(calls.read_bytes())
        bad.write_bytes(
            (packed if fault == "gzip" else pysam.bcftools.view("-Ou", str(calls)))[:-40]
        )
        arguments, message = [bam, "--sites", bad], "truncated"
    else:
        bad.write_bytes(bam.read_bytes()[:-28])
        shutil.copy(test_data / "reads.bam.bai", tmp_path / "bad.bai")
        arguments, message = [bad if fault == "bam" else "-", "--sites", calls], "truncated"
    (tmp_path / "out").mkdir()
    result = tool(*arguments, "--errors", tmp_path / "out/errors", stdin=bad.read_bytes(), code=1)
    assert message in result.stderr and not result.stdout and not any((tmp_path / "out").iterdir())


def test_an_annovar_table_is_judged_by_its_own_alleles(output_of, tmp_path):
    alleles = "70 70 A T", "70 70 A G", "402 402 A -", "402 402 - TT"
    table = "Chr Start End Ref Alt\n" + "".join(f"chr1 {allele}\n" for allele in alleles)
    (tmp_path / "table").write_text(table)
    assert [
        (row[1], *row[3:5], row[6]) for row in rows(output_of("--sites", tmp_path / "table"))
    ] == [
        ("70", "A", "T", "."),
        ("70", "A", "G", "PASS"),
        ("401", "GA", "G", "."),
        ("402", "A", "ATT", "."),
    ]


def test_both_filters_can_be_named_to_bcftools_without_fdr(cleaned, tmp_path):
    (tmp_path / "marked.vcf").write_bytes(cleaned)
    marked = 'FILTER~"SystematicError" || FILTER~"WithinNoise"'
    kept = pysam.bcftools.view("-H", "-e", marked, str(tmp_path / "marked.vcf"))
    assert len(kept.splitlines()) == sum(row[6] != "SystematicError" for row in rows(cleaned))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reads", "is_damaged"),
    [("aligned/sars2-miseq-quiet/MT007544.bam", False), ("artefacts/oxidised/reads.bam", True)],
)
def test_only_a_damaged_library_is_called_so(command, shared, reads, is_damaged):
    options = "-r", (shared / reads).with_name("ref.fa"), "--min-alt-reads", 2
    message = command("syscall-classify", *options, shared / reads).stderr
    assert ("The library is damaged" in message) == is_damaged
