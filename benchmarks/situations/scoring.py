"""Run syscall-classify as a user does, and count its verdicts."""

import csv
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks import run
from benchmarks.alleles import as_allele, atoms, read_calls
from benchmarks.planting import Allele
from benchmarks.situations.files import Situation

_WORST_FIRST = ("error", "undecided", "not_judged", "real")


class Verdict(NamedTuple):
    """What a user sees in a row of the table."""

    name: str  # real, error, undecided or not_judged
    cause: str = ""
    within_noise: bool = False  # it has the filter that --fdr sets
    reason: str = ""
    posterior: float = math.nan
    fdr: float = math.nan


def classify(reads: Path, reference: Path, calls: Path, *options: object) -> dict[Allele, Verdict]:
    """Uses the syscall-classify on PATH. The options may start with further inputs."""
    common = "-r", reference, "--sites", calls, "--format", "tsv"
    table = run("syscall-classify", *common, reads, *options).decode()
    return {
        as_allele(row["chrom"], row["pos"], row["ref"], row["alt"]): Verdict(
            row["verdict"],
            row["cause"],
            "WithinNoise" in row.get("filter", ""),
            row["reason"],
            *(float(row[column].replace("NA", "nan")) for column in ("posterior", "fdr")),
        )
        for row in csv.DictReader(table.splitlines(), delimiter="\t")
    }


def judge(situation: Situation, *options: object) -> dict[Allele, Verdict]:
    return classify(situation.reads, situation.reference, situation.calls, *options)


def judge_as_written(reads: Path, reference: Path, calls: Path) -> dict[Allele, Verdict]:
    """Run syscall-classify on a caller's own file. A single change is as good as its best ALT."""
    verdicts = classify(reads, reference, calls)
    return {
        atom: max(
            (verdicts.get(allele, Verdict("not_judged")) for allele in alleles),
            key=lambda verdict: _WORST_FIRST.index(verdict.name),
        )
        for atom, alleles in atoms(read_calls(calls), reference).items()
    }


@dataclass
class Outcome:
    """The verdicts on some alleles."""

    verdicts: list[Verdict] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.verdicts)

    def count(self, name: str) -> int:
        return sum(verdict.name == name for verdict in self.verdicts)

    def share(self, name: str) -> float:
        return self.count(name) / len(self)

    def share_for(self, *reasons: str) -> float:
        return sum(verdict.reason in reasons for verdict in self.verdicts) / len(self)

    def passing(self) -> int:
        """How many have neither filter."""
        return sum(v.name != "error" and not v.within_noise for v in self.verdicts)

    def causes(self) -> Counter[str]:
        return Counter(verdict.cause for verdict in self.verdicts if verdict.name == "error")

    def listed_causes(self) -> str:
        return ", ".join(f"{cause} {count}" for cause, count in self.causes().most_common())


@dataclass
class Score:
    variants: Outcome = field(default_factory=Outcome)
    errors: Outcome = field(default_factory=Outcome)


def score(situation: Situation, *options: object, groups: bool = False) -> dict[str, Score]:
    """A score for "SNVs" and one for "indels", if the VCF has them, or else for each group."""
    verdicts = judge(situation, *options)
    scores = defaultdict(Score)
    for allele, is_variant, group in situation.truth():
        if allele in verdicts:
            kind = "indels" if allele.is_indel else "SNVs"
            its = scores[f"{kind}, {group}" if groups and group else kind]
            (its.variants if is_variant else its.errors).verdicts.append(verdicts[allele])
    return dict(sorted(scores.items()))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
