"""Each figure of each message, worked out again from the side tables, the BED and the summary."""

import csv
import re
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.situations.rare import read_records, write_sample
from miscall import errorpair_scan, motif_logo
from miscall.diagnosis.verdict import PUBLIC_RATES
from miscall.logo.findings import describe
from miscall.logo.plots import draw_logos
from miscall.simulate import ReadSettings, simulate_reads

FIGURE = r"(\d[\d,]*(?:\.\d+)?%?)"
PLACE = r"(?:flow cell (\w+), )?lane (\d)(?:, tiles? (\d+(?:, \d+)*))?"
CYCLES = r"read (\d), cycles? (\d+)-?(\d*)"
LIBRARY = r"(?:In library ([\w-]+): )?"
# Sentences whose numbers are settings, or places that another sentence has figures for.
NO_FIGURES = re.compile(
    r"(A problem|The run) .*|Trim read .*|Not checked.*|(Next,|And|You can go on to) .*|\D*"
)


def rows_of(path):
    lines = path.read_text().lstrip("#").splitlines()
    return [
        {key: int(text) if text.isdigit() else text for key, text in row.items()}
        for row in csv.DictReader(lines, delimiter="\t")
    ]


def rate(rows, errors="errors", calls="calls"):
    """Of the counts that the diagnosis took, where a table has those apart."""
    prefix = "checked_" * (errors == "errors" and "checked_calls" in rows[0])
    return sum(row[prefix + errors] for row in rows) / sum(row[prefix + calls] for row in rows)


def both_rates(rows, is_chosen):
    return [rate([row for row in rows if is_chosen(row) == wanted]) for wanted in (True, False)]


def is_in_cycles(read, first, last):
    return lambda row: row["read"] == int(read) and int(first) <= row["cycle"] <= int(last or first)


def is_in_place(cell, lane, tiles):
    names = tiles and list(map(int, tiles.split(", ")))
    return lambda row: (
        cell in (None, row["flow_cell"])
        and row["lane"] == int(lane)
        and (not names or row["tile"] in names)
    )


def scan_sentences(tables, summary):
    """For each pattern, a function of its groups that gives the figure behind each "#"."""
    cycles, tiles, sites = tables["cycles"], tables["tiles"], tables["output"]
    problems, skipped = summary["problems"], summary.get("reads_skipped", {})

    def of_read(read):
        return [row for row in cycles if row["read"] == int(read)]

    def damage(library, by, change):
        by = f"library_{by}" if library else by
        return [
            row
            for row in tables["damage"]
            if (row["by"], row["substitution"], row["library"]) == (by, change, library or "NA")
        ]

    def at_ends(library, text):
        for stated, true, wrong, end, reach in re.findall(
            FIGURE + r" of the (.) bases are read as (.) in the (first|last) (\d?)", text
        ):
            rows = damage(library, "end", f"{true}>{wrong}")
            read = 1 + (end == "last")
            near = [r for r in rows if r["read"] == read and r["distance"] <= int(reach or 1)]
            assert_rounded(stated, rate(near))
        return []

    def slippage():
        long = [row for row in tables["indels"] if row["length"] >= 8]
        usual = [
            {**r, "indels": r["reads"] * min(0.004 * 1.4 ** (r["length"] - 10), 0.03)} for r in long
        ]
        return rate(long, "indels", "reads"), rate(usual, "indels", "reads")

    def qualities():
        good = [row for row in summary["qualities"] if row["quality"] >= 20]
        return rate(good), rate(
            [{**r, "errors": r["calls"] / 10 ** (r["quality"] / 10)} for r in good]
        )

    def hairpins(library):
        [found] = (p for p in problems if p["kind"] == "hairpin")
        return [summary["reads_used"] / found["rate"] / sum(r["checked_calls"] for r in cycles)]

    def foreign():
        return next(p for p in problems if p["kind"] == "foreign_reads")

    def in_stretches():
        return foreign()["rate"], sum(stretch["alleles"] for stretch in foreign()["stretches"])

    def covered(read):
        ample = [row["cycle"] for row in of_read(read) if row["calls"] >= 100]
        return ample[0], ample[-1]

    def error_rate():
        return summary["disagreeing_pairs"] / summary["pairs"] / 2

    return {
        r"In (?:# stretches \(.*\)), # of the molecules share # alleles .*": lambda: [
            len(foreign()["stretches"]),
            *in_stretches(),
        ],
        r"In \S+-\d+, # of the molecules share # alleles .*": in_stretches,
        "# serious problems.*": lambda: [sum(p["severity"] == "serious" for p in problems)],
        "The run .*with # minor.*": lambda: [len(problems)],
        "The instrument misreads # .*": lambda: [error_rate()],
        "# of the base calls are wrong.*; too few .*": lambda: [rate(cycles)],
        "Of our # aligned public runs, # ha.* from # to #": lambda: [
            *(len(PUBLIC_RATES), sum(each / 100 < error_rate() for each in PUBLIC_RATES)),
            *(min(PUBLIC_RATES) / 100, max(PUBLIC_RATES) / 100),
        ],
        f"In {CYCLES}, # of the base calls are wrong, against # in the other cycles": lambda *at: (
            both_rates(cycles, is_in_cycles(*at))
        ),
        r"In all of read (\d), # .* against # in read \d": lambda read: both_rates(
            cycles, is_in_cycles(read, 1, 1000)
        ),
        r"Errors rise slowly along read (\d): # .* cycle (\d+), against # .*": lambda read, kept: (
            both_rates(of_read(read), lambda row: row["cycle"] > int(kept))
        ),
        f"In {PLACE}, # .* against # in the other lanes": lambda *at: both_rates(
            tiles, is_in_place(*at)
        ),
        f"In {PLACE}, # .* against # in the rest of the lane": lambda *at: both_rates(
            list(filter(is_in_place(*at[:2], None), tiles)), is_in_place(*at)
        ),
        f"In {CYCLES}, # of the bases are N": lambda *at: [
            rate(list(filter(is_in_cycles(*at), cycles)), "no_calls", "reads")
        ],
        f"In {PLACE}, # of the bases are N": lambda *at: [
            rate(list(filter(is_in_place(*at), tiles)), "no_calls", "bases")
        ],
        r"In read (\d), # of the reads end in a run of G.*": lambda read: [
            sum(row["poly_g"] for row in of_read(read)) / of_read(read)[0]["reads"]
        ],
        "The last base of (...) is misread in # .* against # .*": lambda name: both_rates(
            tables["contexts"], lambda row: row["context"] == name
        ),
        "Of the base calls with a quality of 20 .*, # are wrong, .* state #": qualities,
        LIBRARY + "On each .*, # of the good calls of (.) are read as (.), against # .*": (
            lambda library, true, wrong: [
                float(damage(library, "strand", f"{true}>{wrong}")[0][column])
                for column in ("error_rate", "complement_rate")
            ]
        ),
        LIBRARY + "The molecules' ends are damaged(.*)": at_ends,
        LIBRARY + "That made one wrong base call for every # reads": hairpins,
        "In repeats of 8 bases or more, # .* against # .*": slippage,
        "The report's table of problems lists # more": lambda: [len(problems) - 4],
        r"Of # tested sites?, the BED lists # .*; at # of them .* (...) as ..(.);.*": (
            lambda context, wrong: [
                *(summary["sites_tested"], len(sites)),
                sum(row["name"] == f"{context}>{wrong}" for row in sites),
            ]
        ),
        "Of # tested sites?, the BED lists # .*": lambda: [summary["sites_tested"], len(sites)],
        "Of # tested sites?, none .*": lambda: [summary["sites_tested"] + len(sites)],
        "At # of them the errors come .* cycle #.*": lambda: [
            (bad := Counter(row["cycle"] for row in sites if row["kind"] == "cycle")).total(),
            bad.most_common(1)[0][0],
        ],
        "At this depth a site must err in about # .*": lambda: [summary["least_strand_rate"]],
        "The other # sites .*": lambda: [summary["sites_covered"] - summary["sites_tested"]],
        "Used # reads" + r"\D+#" * sum(map(bool, skipped.values())) + r"\D*": lambda: [
            *(summary["reads_used"], *filter(None, skipped.values()))
        ],
        "They come from # flow cells.*": lambda: [len({row["flow_cell"] for row in tiles})],
        "They come from # libraries.*": lambda: [len(summary["libraries"])],
        r"Of # read pairs, # \(#\) overlap": lambda: [
            *(of_read(1)[0]["reads"], summary["read_pairs_overlapping"]),
            summary["read_pairs_overlapping"] / of_read(1)[0]["reads"],
        ],
        "The error rate there is # for read 1 and # for read 2": lambda: both_rates(
            cycles, is_in_cycles(1, 1, 1000)
        ),
        "The overlaps cover cycles # to # of read 1 and # to # .*": lambda: covered(1) + covered(2),
    }


def assert_rounded(stated, true):
    """As close as its digits allow, and a little more for the tables' own rounding."""
    digits = stated.rstrip("%").replace(",", "")
    true *= 100 if "%" in stated else 1
    is_count = isinstance(true, int)
    slack = 0 if is_count else 0.5 / 10 ** len(digits.partition(".")[2]) + 0.01 * true
    assert abs(float(digits) - true) <= slack, (stated, true)


def assert_true(findings, sentences):
    """Each sentence with a digit needs a pattern, so a new one can't go unchecked."""
    for line in (findings.headline, *findings.details):
        for sentence in re.split(r"(?<!\.)\.(?: |$)", re.sub("^(Serious|Minor): ", "", line)):
            for pattern, figures in sentences.items():
                names = iter(range(99))
                named = re.sub("#", lambda _: f"(?P<n{next(names)}>{FIGURE[1:]}", pattern)  # noqa: B023
                if found := re.fullmatch(named, sentence):
                    figure_groups = found.re.groupindex.values()
                    others = (
                        t for at, t in enumerate(found.groups(), 1) if at not in figure_groups
                    )
                    for stated, true in zip(
                        found.groupdict().values(), figures(*others), strict=True
                    ):
                        assert_rounded(stated, true)
                    break
            else:
                assert NO_FIGURES.fullmatch(sentence), sentence


def check_scan(folder, inputs, reference=None):
    names = ("output", "cycles", "tiles", "contexts", *("damage", "indels") * bool(reference))
    paths = {name: folder / f"{name}.txt" for name in names}
    findings = errorpair_scan(inputs, reference, **paths).findings
    # The message tells the worst problems only.
    details = [*findings.details, *(problem["finding"] for problem in findings.summary["problems"])]
    tables = {name: rows_of(path) for name, path in paths.items()}
    assert_true(replace(findings, details=details), scan_sentences(tables, findings.summary))
    return {problem["kind"] for problem in findings.summary["problems"]}


@pytest.mark.parametrize(
    ("faults", "kinds"),
    [
        (
            {"bad_tile": (1, 1102), "bad_lane": 2, "bad_cycle": (2, 70), "error_sites": 150},
            {"tile", "lane", "cycle", "context"},
        ),
        (
            {"oxidation": 0.003, "ancient_deamination": 0.2, "hairpin_sites": 60},
            {"oxidation", "deamination", "hairpin"},
        ),
        (
            {"slippage": 0.05, "repeat_density": 0.005, "overstatement": 6},
            {"slippage", "qualities"},
        ),
    ],
)
def test_simulated_runs(tmp_path, faults, kinds):
    settings = ReadSettings(genome_length=20_000, depth=50, tiles=8, lanes=2, fastq=True, **faults)
    run = simulate_reads(settings, tmp_path)
    assert check_scan(tmp_path, run.bam, run.reference) >= kinds
    check_scan(tmp_path, run.fastqs)


def test_real_runs(shared, tmp_path):
    folders = "aligned/*", "artefacts/*", "truth/*", "cases/poly-g", "cases/ancient-*"
    found = check_scan(tmp_path, sorted(shared.glob("cases/poly-g/R?.fq.gz")))
    for bam in (bam for folder in folders for bam in shared.glob(f"{folder}/*.bam")):
        found |= check_scan(tmp_path, bam, bam.with_name("ref.fa"))
    assert found >= {"poly_g", "no_calls", "decline", "lane"}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Two samples of one instrument, and a third that is the second with a tenth of the first."""
    folder = tmp_path_factory.mktemp("cohort")
    settings = ReadSettings(genome_length=12_000, depth=80, error_sites=30, variant_density=0.01)
    a, b = (
        simulate_reads(replace(settings, sample=name, sample_seed=seed, **more), folder / name)
        for seed, name, more in ((1, "a", {"oxidation": 0.004}), (2, "b", {}))
    )
    stirred = [read for read in read_records(a.bam) if read.query_name.endswith("7")]
    for read in stirred:
        read.query_name += "0"
    mixed = write_sample(folder / "c.bam", b.bam, read_records(b.bam) + stirred, "c")
    return [a.bam, b.bam, mixed], a.reference


@pytest.mark.parametrize("min_samples", [1, 3, 4])
def test_a_panel(cohort, tmp_path, min_samples):
    errorpair_scan(*cohort, panel=True, output=tmp_path / "all")
    findings = errorpair_scan(*cohort, panel=True, min_samples=min_samples).findings
    rows = rows_of(tmp_path / "all")
    errors, alleles = ([r["samples"] for r in rows if r["strand"] in of] for of in ("+-", "."))
    alone = {n: errorpair_scan(bam, cohort[1]) for n, bam in zip("abc", cohort[0], strict=True)}
    summaries = {name: result.findings.summary for name, result in alone.items()}
    source = findings.summary["contaminated"]["c"]

    def fold(name, source):
        rates = {name: its[f"{source}_error_rate"] for name, its in summaries.items()}
        return [rates[name] / sorted(rates.values())[1]]

    sentences = {
        "A panel of # systematic errors and # recurring minor alleles? from # samples": lambda: [
            *(sum(n >= min_samples for n in kind) for kind in (errors, alleles)),
            3,
        ],
        "More than one sample shows # .*": lambda: [sum(n > 1 for n in errors)],
        "--min-samples leaves out # .* fewer than # samples": lambda: [
            sum(1 < n < min_samples for n in errors + alleles),
            min_samples,
        ],
        "Serious problems in # of # samples; # stands? out .*; # seems? to hold .*": lambda: [
            sum(its["verdict"] == "problems" for its in summaries.values()),
            *(3, len(findings.summary["standing_out"]), 1),
        ],
        r"(\w) stands out for (\w+) errors at # times .*": fold,
        "Contamination: about # of the reads of c seem to come from a, by the # .*": lambda: [
            source["share"],
            source["sites"],
        ],
    }
    own = [f": {result.findings.headline}." for result in alone.values()]
    details = [re.sub("|".join(map(re.escape, own)), ".", line) for line in findings.details]
    assert_true(replace(findings, details=details), sentences)
    assert sum(n > 1 for n in errors) > 10 and 0.06 < source["share"] < 0.13
    assert (min_samples == 1) != any("leaves out" in line for line in details)


def test_a_logo(test_data, tmp_path):
    motif = motif_logo(test_data / "true-errors.bed", test_data / "ref.fa", kmers=tmp_path / "k")
    kmers = {row["kmer"]: row for row in rows_of(tmp_path / "k")}
    sites = sum(row["sites"] for row in kmers.values())

    def fold(kmer):
        return kmers[kmer]["sites"] / float(kmers[kmer]["expected"])

    sentences = {
        r"# sites; # \(#\) are at the last base of (...), # times .*": lambda kmer: [
            *(sites, kmers[kmer]["sites"], kmers[kmer]["sites"] / sites, fold(kmer))
        ],
        r"More common than by chance: (...) \(# times\)": lambda kmer: [fold(kmer)],
    }
    assert_true(describe(motif, "s"), sentences)


@pytest.mark.parametrize(
    ("rows", "headline", "note"),
    [
        ("", "Nothing was measured", "Nothing was measured"),
        ("GGT\t900\t0\n", "The table lists no errors", "No wrong base calls"),
    ],
)
def test_an_empty_logo_tells_no_errors_from_no_data(tmp_path, rows, headline, note):
    (tmp_path / "table").write_text("context\tcalls\terrors\n" + rows)
    motif = motif_logo(tmp_path / "table")
    [text] = draw_logos(motif.panels("information"), "information").axes[0].texts
    assert describe(motif, "s").headline.startswith(headline)
    assert text.get_text() == note
