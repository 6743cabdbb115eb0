"""Run syscall-classify as a user does, and count its verdicts."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.planting import Allele
from benchmarks.situations.files import Situation, run


class Verdict(NamedTuple):
    """What a user sees in a record with one ALT."""

    name: str  # real, error, undecided or not_judged
    cause: str
    within_noise: bool  # it has the filter that --fdr sets


def classify(reads: Path, reference: Path, calls: Path, *options: object) -> dict[Allele, Verdict]:
    """Uses the syscall-classify on PATH."""
    vcf = run("syscall-classify", "-r", reference, "--sites", calls, reads, *options).decode()
    verdicts = {}
    for line in vcf.splitlines():
        if not line.startswith("#"):
            contig, pos, _, ref, alt, _, filters, text = line.split("\t")[:8]
            info = dict(entry.partition("=")[::2] for entry in text.split(";"))
            if "SystematicError" in filters:
                name = "error"
            elif "SYSCALL_UNDECIDED" in info:
                name = "undecided"
            else:
                name = "not_judged" if info.get("SYSCALL", ".") == "." else "real"
            cause = info.get("SYSCALL_CAUSE", "unnamed")
            verdicts[Allele(contig, int(pos), ref, alt)] = Verdict(
                name, cause, "WithinNoise" in filters
            )
    return verdicts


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
    verdicts = classify(situation.reads, situation.reference, situation.calls, *options)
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
