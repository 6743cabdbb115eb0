"""Decide whose reads judge which sample of a VCF."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from miscall.alignments import AlignmentReader
from miscall.classify.judging.decisions import JudgedSite
from miscall.classify.verdicts import Verdict
from miscall.errors import DataError

_CHECKED_SITES, _FEWEST_SITES = 2000, 5
_TELLING_DEPTH = 8  # so many reads miss a heterozygous variant once in 256 times
_STRAY_CALLS, _STRAY_SHARE = 1, 0.02  # ordinary errors give this much
_HARDLY_ANY = 0.3  # even two unrelated people share more of their variants


@dataclass(frozen=True)
class Matching:
    read_samples: list[str]  # to be kept apart; none pools all reads
    columns: list[int]  # the VCF sample of each; empty if the sites have no samples


def match_samples(listed: Sequence[str], sequenced: Sequence[str], chosen: str | None) -> Matching:
    """`listed` are the VCF's samples and `sequenced` the reads'. A lone sample needs no name."""
    if chosen is None:
        if not listed or (len(listed) == 1 and len(sequenced) <= 1):
            return Matching([], [0] * len(listed))
        names = [name for name in dict.fromkeys(listed) if name in sequenced]
        if not names:
            raise DataError(
                f"no sample of the VCF ({_some(listed)}) is among those of the reads "
                f"({_some(sequenced)}); say with --sample whose reads these are"
            )
        return Matching(names if len(sequenced) > 1 else [], list(map(listed.index, names)))
    for names, where in ((list(listed), "VCF"), (list(sequenced), "reads")):
        if len(names) > 1 and chosen not in names:
            raise DataError(f"{chosen!r} is not among the samples of the {where} ({_some(names)})")
    if (listed or sequenced) and chosen not in (*listed, *sequenced):
        raise DataError(f"no input has a sample {chosen!r}, only {_some([*listed, *sequenced])}")
    columns = [listed.index(chosen)] if len(listed) > 1 else [0] * len(listed)
    return Matching([chosen] if len(sequenced) > 1 else [], columns)


def require_same_sample(
    sites: Iterable[JudgedSite], listed: Sequence[str], reader: AlignmentReader
) -> None:
    """Callers name a lone sample as they like, so another name alone proves nothing."""
    sequenced = reader.header.samples
    if len(listed) != 1 or len(sequenced) != 1 or list(listed) == sequenced:
        return
    seen = []
    for judged in islice(sites, _CHECKED_SITES):
        record, (decision, *_) = judged.site.record, judged.decisions or [None]
        genotype = record and record.genotype(0)
        if decision is None or decision.evidence is None or (genotype and 1 not in genotype):
            continue
        calls, depth = decision.evidence["calls"].sum(), decision.evidence["depth"].sum()
        if depth >= _TELLING_DEPTH:
            is_shown = calls >= max(_STRAY_CALLS + 1, _STRAY_SHARE * depth)
            seen.append(is_shown or decision.verdict is Verdict.REAL)
    if len(seen) >= _FEWEST_SITES and sum(seen) < _HARDLY_ANY * len(seen):
        raise DataError(
            f"{reader.name} holds the reads of {sequenced[0]!r}, which show only {sum(seen):,} of "
            f"{len(seen):,} covered variants of the VCF's sample {listed[0]!r}; give that sample's "
            "reads, or say with --sample that these are its"
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:3])) + ", ..." * (len(names) > 3) or "none is named"
