"""Each figure in motif-logo's message, worked out again from the input."""

from itertools import product

import pytest

from miscall.logo.findings import describe
from miscall.logo.motif import find_motif
from tests.messages import unexplained

KMERS = ["".join(bases) for bases in product("ACGT", repeat=3)]
STRONG = KMERS[1:8]


@pytest.fixture
def check(tmp_path):
    def run(text, phrases, **options):
        (tmp_path / "input").write_text(text)
        findings = describe(find_motif(tmp_path / "input", **options), "")
        said = " ".join([findings.headline, *findings.details])
        assert [phrase for phrase in phrases if phrase not in said] == []
        assert not unexplained(findings, phrases)

    return run


@pytest.mark.parametrize(
    ("windows", "phrases"),
    [
        (
            KMERS + ["GGT"] * 35 + ["NAA"],
            [
                "100 sites; 36 (36%) are at the last base of GGT",
                f"{36 / (99 / 64):.1f} times as many",
                f"GGT ({36 / (99 / 64):.1f} times)",
                "for an N or a contig's end: 1.",
            ],
        ),
        (
            KMERS * 9 + ["GGT"] * 64,
            ["640 sites; 73 are at the last base of GGT, 7.3 times as many", "GGT (7.3 times)"],
        ),
        (
            STRONG * 20,
            [
                "140 sites; 20 are at the last base of AAC, 9.1 times as many",
                ", ".join(f"{kmer} ({64 / 7:.1f} times)" for kmer in STRONG[:5]) + ", and 2 more",
            ],
        ),
        (KMERS, ["64 sites; no 3-mer"]),
        (["GGT"] * 4, ["4 sites; that is too few"]),
    ],
    ids=["a motif", "a lesser one", "many", "none", "few sites"],
)
def test_windows_against_even_shares(check, windows, phrases):
    check("".join(f">w\n{window}\n" for window in windows), phrases, site_position=3)


def test_rows_without_a_strand_or_wider_than_a_base(check, tmp_path):
    (tmp_path / "ref").write_text(">c\nACGGTCATTACCTTAGGGT\n")
    rows = "c 4 5 x 0 .\nc 5 10 x 0 .\nc 0 1 x 0 .\nc 7 10 x 0 +\n"
    phrases = ["4 sites;", "read as forward: 3.", "their middle: 2.", "contig's end: 1."]
    check(rows, phrases, reference=tmp_path / "ref")


def test_the_errors_of_a_contexts_table(check):
    rows = dict.fromkeys(KMERS, (1000, 10)) | {"GGT": (2000, 370)}
    text = "context\tcalls\terrors\n" + "".join(f"{k}\t{n}\t{e}\n" for k, (n, e) in rows.items())
    fold = (370 / 2000) / (1000 / 65_000)
    found = "1,000 wrong base calls; 370 (37%) are at the last base of GGT"
    check(text, [found, f"{fold:.1f} times as many", f"GGT ({fold:.1f} times)"])
