import json
import re

import pytest

from tests.classify.scenes import POOR, vcf_text

FILTERED = "SystematicError"
UNSEEN = "SYSCALL_UNDECIDED;SYSCALL_REASON=no_alt_calls"


def posteriors(info):
    return dict(item.partition("=")[::2] for item in info.split(";"))["SYSCALL"].split(",")


def test_each_alt_is_judged_and_a_real_one_saves_the_record(scene):
    scene.error(300).variant(300, alt="C")
    ((status, info),) = scene.records(["300 T G,C,TA"])
    error, real, insertion = posteriors(info)
    assert status == "." and float(error) < 0.5 < float(real) and insertion == "."


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("300 T G 0/1", FILTERED),
        ("300 t g 0|1", FILTERED),
        ("300 T G ./.", FILTERED),
        ("300 T G 0/0", FILTERED),
        ("300 T G,<*> ./.", FILTERED),
        ("300 T G,TA 0/1", FILTERED),
        ("300 T G,TA 1/2", "."),
        ("300 T G,A 1/2", "."),
        ("299 GT GG,G 0/1", FILTERED),
    ],
)
def test_a_record_is_filtered_if_all_that_is_called_is_an_error(scene, line, expected):
    assert scene.error(300).records([line], samples=["any name"])[0][0] == expected


def test_multi_base_substitutions(scene):
    scene.error(300, alt="GG").variant(600, alt="GG").error(900)
    error, real, half_seen = scene.records(["300 TT GG", "600 TT GG", "900 TT GG"])
    assert error[0] == FILTERED
    assert real[0] == "." and float(*posteriors(real[1])) > 0.9
    assert half_seen[0] == "." and half_seen[1].endswith(UNSEEN)


def test_other_records_pass_through(scene):
    lines = [
        "0 N .[chr1:5[",
        "300 T T" + "G" * 1001,
        "300 T <DEL>",
        "300 T .",
        "300 T *",
        "300 N G",
    ]
    assert scene.error(300).records(lines) == [[".", "."]] * len(lines)


def test_samples_are_judged_by_their_own_reads(scene):
    scene.error(300, sample="a").variant(300, sample="b").error(600, sample="a")
    lines = ["300 T G 0/0 0/1", "300 T G 0/1 0/0", "300 T G 0/1 0/1", "600 T G 0/1 0/1"]
    only_a, only_b, both, uncovered = scene.records(lines, samples=["b", "a"])
    assert [only_a[0], only_b[0], both[0], uncovered[0]] == ["."] * 4  # b has it, whatever its GT
    assert float(*posteriors(both[1])) > 0.9 and "no_coverage" in uncovered[1]
    assert scene.records(["600 T G 0/0 0/1"], samples=["b", "a"])[0][0] == FILTERED
    assert scene.records(["300 T G"], "--sample", "a")[0][0] == FILTERED
    assert [row["verdict"] for row in scene.table("--sample", "b")] == ["real"]


def test_a_sample_that_lacks_an_allele_cannot_filter_it(scene):
    scene.error(300, sample="a")
    lines = ["300 T G 0/0 0/1", "300 T G ./. 0/1", "300 T G,C 0/1 0/2", "300 T G 0/1 0/0"]
    records = scene.records(lines, samples=["a", "b"])
    assert [status for status, _ in records] == [".", ".", ".", FILTERED]
    assert "SYSCALL_REASON=not_carried" in records[0][1]


@pytest.mark.parametrize("options", [(), ("--sample", "c")])
def test_samples_that_do_not_match_are_refused(scene, capsys, options):
    scene.error(300, sample="a").run(*options, sites=vcf_text([], ["x", "y"]), code=1)
    assert "'x', 'y'" in capsys.readouterr().err


def test_another_samples_run_keeps_the_earlier_result(scene):
    first = scene.error(300, sample="a").run(sites=vcf_text(["300 T G 0/1 0/0"], ["a", "b"]))
    scene.pile(300, (0, 9), (0, 9), sample="b")
    summary = scene.folder / "summary"
    assert FILTERED + "\t" in first
    second = scene.run("--sample", "b", "--summary", summary, sites=first)
    assert second.splitlines()[-1] == first.splitlines()[-1]
    assert json.loads(summary.read_text())["sites_filtered"] == 1


def test_a_run_that_cannot_decide_removes_the_old_marks_of_its_own_sample(scene):
    sites = vcf_text(["300 T G 0/1 0/0"], ["a", "b"])
    first = scene.error(300, sample="a").run("--with-features", sites=sites)
    scene.reads.clear()
    second = scene.pile(300, (0, 9), (0, 9), sample="a").run(sites=first)
    assert first.splitlines()[-1].split("\t")[6] == FILTERED
    status, info = second.splitlines()[-1].split("\t")[6:8]
    assert status == "PASS" and info.endswith(UNSEEN)
    assert not {"SYSCALL", "SYSCALL_CAUSE", "SYSCALL_FEATURES"} & set(re.findall(r"\w+", info))


def test_a_new_verdict_replaces_the_old_one(scene):
    first = scene.pile(300, (3, 9), (0, 9), quality=POOR).run(sites=vcf_text(["300 T G"]))
    *_, record = scene.variant(300).variant(300).run(sites=first).splitlines()
    assert (
        record.split("\t")[6] == "PASS" and record.count("SYSCALL=") == 1 and "CAUSE" not in record
    )


def test_without_genotypes_the_samples_that_show_an_allele_judge_it(scene):
    scene.error(300, sample="a").pile(300, (0, 20), (0, 20), sample="b")
    scene.error(600, sample="a").variant(600, sample="b")
    scene.pile(900, (0, 20), (0, 20), sample="b")
    lines = [f"{position} T G 40 40" for position in (300, 600, 900)]
    text = scene.run(sites=vcf_text(lines, ["b", "a"]).replace("\tGT\t", "\tDP\t"))
    records = [line.split("\t") for line in text.splitlines()[-3:]]
    assert [record[6] for record in records] == [FILTERED, ".", "."]
    assert records[2][7].endswith(UNSEEN)


def test_a_table_keeps_the_contig_name_in_a_breakend(scene):
    rows = scene.error(300).table(sites=vcf_text(["300 t g,T[chr1:5["]))
    assert [(row["alt"], row["verdict"]) for row in rows] == [
        ("G", "error"),
        ("T[chr1:5[", "not_judged"),
    ]


def test_a_sample_without_reads_keeps_its_allele(scene):
    lines = ["300 T G 0/1 0/1", "300 T G 0/1 0/0"]
    shared, own = scene.error(300, sample="a").records(lines, samples=["a", "b"])
    assert shared[0] == "." and "SYSCALL_REASON=other_sample" in shared[1] and own[0] == FILTERED


def test_another_samples_reads_are_refused_unless_they_are_named(scene, capsys):
    for position in range(300, 2400, 300):
        scene.pile(position, (0, 10), (0, 10), sample="father")
    sites = vcf_text([f"{position} T G 0/1" for position in range(300, 2400, 300)], ["child"])
    scene.run(sites=sites, code=1)
    assert "'father', which show only 0 of 7" in capsys.readouterr().err
    assert scene.run("--sample", "child", sites=sites).count("no_alt_calls") == 7


def test_a_sample_without_reads_may_carry_an_allele_that_no_genotype_holds(scene):
    ((status, info),) = scene.error(300, sample="a").records(
        ["300 T G 0/0 0/0"], samples=["a", "b"]
    )
    assert status == "." and "SYSCALL_REASON=other_sample" in info


def test_a_real_base_is_not_lost_with_the_error_beside_it(scene):
    scene.variant(301).error(300)
    ((status, info),) = scene.records(["300 TT GG"])
    assert status == "." and "SYSCALL_REASON=partly_real" in info
