"""A normal, a plate, replicates and contamination: python -m benchmarks.libraries FOLDER"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import DATA, run
from benchmarks.alleles import as_allele
from benchmarks.artefacts import FDR
from benchmarks.situations import build, named
from benchmarks.situations.files import Situation
from benchmarks.situations.libraries import second_library, wells
from benchmarks.situations.scoring import Score, judge, print_head, print_row, score


def somatic(situation: Situation) -> tuple[float, float]:
    """The share of the called somatic SNVs that pass, and that of other alleles in what passes."""
    inputs = (
        situation.reads,
        "--normal",
        second_library(situation).reads,
        "--sites",
        situation.calls,
    )
    vcf = run("syscall-classify", "-r", situation.reference, *inputs, *FDR).decode()
    rows = (line.split("\t") for line in vcf.splitlines() if line[0] != "#")
    passes = {as_allele(*row[:2], *row[3:5]): row[6] == "PASS" for row in rows}
    true = {t.allele for t in situation.truth() if t.is_variant and t.allele in passes}
    snvs = [passes[allele] for allele in true if not allele.is_indel]
    kept = {allele for allele in passes if passes[allele]}
    return sum(snvs) / len(snvs), len(kept - true) / max(len(kept), 1)


def with_panel(situation: Situation) -> Score:
    """Every well, judged with the panel of all of them."""
    reads, total = [well.reads for well in wells(situation)], Score()
    with TemporaryDirectory() as folder:
        panel = Path(folder, "panel.bed")
        run("errorpair-scan", "-r", situation.reference, "--panel", *reads, "-o", panel)
        for well in wells(situation):
            its = score(well, "--panel", panel)["SNVs"]
            total.variants.verdicts += its.variants.verdicts
            total.errors.verdicts += its.errors.verdicts
    return total


def with_replicate(situation: Situation) -> Score:
    return score(situation, second_library(situation).reads, "--replicates")["SNVs"]


def contamination(situation: Situation) -> float | None:
    with TemporaryDirectory() as folder:
        judge(situation, "--summary", summary := Path(folder, "summary.json"))
        (profile,) = json.loads(summary.read_text())["profiles"].values()
    return profile["contamination"]


def _describe_tumour(situation: Situation) -> str:
    return "{:.1%} of somatic SNVs pass; {:.1%} of what passes is not somatic".format(
        *somatic(situation)
    )


def _describe_score(its: Score) -> str:
    return "; ".join(
        f"of {len(o)} {kind}, {o.share('real'):.1%} real, {o.share('error'):.1%} filtered"
        for kind, o in (("true", its.variants), ("false", its.errors))
    )


PARTS = {
    "normal": (("tumour*",), _describe_tumour),
    "plate": (("plate.*",), lambda situation: _describe_score(with_panel(situation))),
    "replicates": (("replicates.*",), lambda situation: _describe_score(with_replicate(situation))),
    "contamination": (("contaminated-*", "mother-*"), contamination),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the situations are built and kept")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="another draw of the same situations")
    parser.add_argument("--held-out", action="store_true", help="the reads kept out of tuning")
    args = parser.parse_intermixed_args()
    print_head("Situation", "Result")
    for patterns, describe in (PARTS[part] for part in args.parts or PARTS):
        for name in (name for pattern in patterns for name in named(pattern, args.held_out)):
            print_row(f"`{name}`", describe(build(name, args.folder, DATA, args.seed)))


if __name__ == "__main__":
    main()
