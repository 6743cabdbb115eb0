"""Why an allele got its verdict: one sentence, and the groups of molecules behind it."""

import math
from typing import NamedTuple

import numpy as np

from miscall.classify.verdicts import CAUSES, ROW, Verdict, words
from miscall.formats.vcf import MISSING
from miscall.model.cause import Evidence
from miscall.report.findings import counted, percent

# Each goes after a number of alleles in the message, and after "It is one" in a sentence.
REASONS = {
    Verdict.NO_COVERAGE: "without usable reads",
    Verdict.NO_ALT_CALLS: "that no read shows",
    Verdict.NOT_CARRIED: "that the reads' sample doesn't carry",
    Verdict.OTHER_SAMPLE: "that a sample without reads may carry",
    Verdict.SINGLE_CALL: "that a single molecule shows",
    Verdict.WITHIN_NOISE: "that the run's noise could give",
    Verdict.PARTLY_REAL: "with one real base and one that is not",
    Verdict.ONE_DIRECTION: "where the reads all run one way",
    Verdict.THIN_NORMAL: "where the normal has too few reads to rule out an inherited variant",
}
_SHORT_ALLELE = 12  # bases


class Group(NamedTuple):
    words: str  # after "molecules"
    showing: int
    molecules: int


class Explained(NamedTuple):
    """An allele, kept small for the report."""

    place: str
    ref: str
    alt: str
    sample: str
    verdict: Verdict
    cause: int
    stored: bytes  # its ROW

    @property
    def row(self) -> np.void:
        row: np.void = np.frombuffer(self.stored or bytes(ROW.itemsize), ROW)[0]
        return row

    @property
    def change(self) -> str:
        if self.alt == MISSING:
            return self.ref
        is_long = len(self.ref + self.alt) > _SHORT_ALLELE  # then the line may break
        return (" > " if is_long else ">").join((_short(self.ref), _short(self.alt)))

    @property
    def outcome(self) -> str:
        """As in "error: damage"."""
        name, reason = words(self.verdict, self.cause)
        detail = CAUSES[self.cause].name if self.verdict is Verdict.ERROR else reason.strip(".")
        return f"{name}: {detail}".removesuffix(": ").replace("_", " ")

    def groups(self) -> list[Group]:
        """Those of the cause that decided, or else the two directions."""
        row = self.row
        calls, depth = row["calls"].tolist(), row["depth"].tolist()
        if not self._has_cause:
            return list(map(Group, ("read forward", "read in reverse"), calls, depth))
        its = self._evidence()
        reached, spared = CAUSES[self.cause].groups[row["groupings"][self.cause]]
        others = Group(spared, its.showing - its.reached_showing, its.depth - its.reached)
        return [Group(reached, its.reached_showing, its.reached), *[others] * bool(spared)]

    def sentence(self) -> str:
        row = self.row
        if self._has_cause:
            return CAUSES[self.cause].sentence(self._evidence())
        (forward, reverse), depth = row["calls"].tolist(), int(row["depth"].sum())
        if not depth:
            return "No usable read covers it."
        if not forward + reverse:
            limit, what = float(row["limit"]), "another base" if self.alt == MISSING else "it"
            seen = "They are too few to rule out a variant"
            if not math.isnan(limit):
                seen = f"A variant would have been seen at {percent(limit)} or more"
            return f"{counted(depth, 'molecule')} here, and none shows {what}. {seen}."
        shown = f"{forward + reverse:,} of {counted(depth, 'molecule')} show it"
        shown += f", {forward:,} forward and {reverse:,} in reverse"
        if self.verdict is Verdict.IN_NORMAL:
            showing, molecules = row["in_normal"].tolist()
            return f"{shown}; in the normal, {showing:,} of {molecules:,} do."
        if self.verdict in (Verdict.REAL, Verdict.WITHIN_NOISE) and row["expected"]:
            return f"{shown}; this library's noise here is about {percent(row['expected'])}."
        if self.verdict is Verdict.SINGLE_CALL:
            return f"{shown}{', but they seem to be copies of one' * (forward + reverse > 1)}."
        reason = REASONS.get(self.verdict)
        return f"{shown}. It is an allele {reason}." if reason else f"{shown}."

    @property
    def _has_cause(self) -> bool:
        """SysCall as published weighs no causes."""
        is_named = self.verdict in (Verdict.ERROR, Verdict.POSSIBLE_CAUSE)
        return is_named and bool(self.row["weights"].any())

    def _evidence(self) -> Evidence:
        row = self.row
        reached_showing, reached = row["reached"][self.cause].tolist()
        showing, depth = row["counted"].tolist()
        group = CAUSES[self.cause].groups[row["groupings"][self.cause]][0]
        alt = self.alt if len(self.ref) == len(self.alt) == 1 else "It"
        figure = float(row["figures"][self.cause])
        return Evidence(alt, showing, depth, reached_showing, reached, figure, group)


def _short(bases: str) -> str:
    is_long = len(bases) > _SHORT_ALLELE
    return f"{bases[: _SHORT_ALLELE // 2]}…({len(bases)})" if is_long else bases
