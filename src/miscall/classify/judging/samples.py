"""Decide whose reads judge which sample of a VCF."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from miscall.alignments import AlignmentReader
from miscall.classify.judging.decisions import JudgedSite
from miscall.classify.pileup import Library
from miscall.classify.sites import Sites
from miscall.classify.verdicts import Verdict
from miscall.errors import DataError

_CHECKED_SITES, _FEWEST_SITES = 2000, 5
_TELLING_DEPTH = 8  # so many reads miss a heterozygous variant once in 256 times
_STRAY_CALLS, _STRAY_SHARE = 1, 0.02  # ordinary errors give this much
_HARDLY_ANY = 0.3  # even two unrelated people share more of their variants


class Input(NamedTuple):
    name: str  # for reads that name no sample, or share their sample's name with another file's
    samples: Sequence[str]  # in its header


def match_samples(
    sites: Sites | None, inputs: Sequence[Input], chosen: str | None, *, replicates: bool
) -> list[list[Library]]:
    """The libraries of each input. A lone sample needs no name."""
    listed = sites.samples if sites else []
    normals = sites.normal_columns if sites else set()
    tumours = [column for column in range(len(listed)) if column not in normals]
    sequenced = [sample for its in inputs for sample in its.samples]
    if replicates and (both := [listed[at] for at in normals if listed[at] in sequenced]):
        raise DataError(
            f"the VCF names {_some(both)} as the normal, which is no replicate of the tumour; "
            "give those reads with --normal"
        )
    if chosen is not None:
        lacking = [its.name for its in inputs if its.samples and chosen not in its.samples]
        if lacking and chosen in sequenced and not replicates:
            raise DataError(f"{lacking[0]} has no reads of {chosen!r}; leave that file out")
        return _named(inputs, _match_chosen(listed, tumours, inputs, chosen))
    # A somatic caller may name its columns by their roles. Its variants are the tumour's.
    is_lone = len(tumours) <= 1 and bool(normals or len(inputs) > 1 or len(sequenced) <= 1)
    matched = [
        [
            Library(s * (len(its.samples) > 1), s, listed.index(s))
            for s in its.samples
            if s in listed
        ]
        for its in inputs
    ]
    if listed and (any(matched) or not is_lone) and not replicates:
        is_unknown = [not libraries for libraries in matched]
        if all(is_unknown) or (len(inputs) > 1 and any(is_unknown)):
            raise DataError(
                f"no sample of the VCF ({_some(listed)}) is among those of the reads "
                f"({_some(inputs[is_unknown.index(True)].samples)}); say with --sample whose reads "
                "these are"
            )
        own = [[its for its in libraries if its.column not in normals] for libraries in matched]
        if all(own):
            return _named(inputs, own)
        if len(sequenced) > len(inputs) or len(inputs) > 1:
            raise DataError(
                f"the VCF names {_some([listed[column] for column in normals])} as the normal; "
                "give those reads with --normal, or the sample to judge with --sample"
            )
        return _named(inputs, matched)
    column = next((listed.index(s) for s in sequenced if s in listed), tumours[0] if tumours else 0)
    keeps_apart = bool(normals) or len(inputs) > 1
    return _named(
        inputs,
        [
            [Library(s, s, column) for s in its.samples]
            if keeps_apart and len(its.samples) > 1
            else [Library("", its.samples[0] if len(its.samples) == 1 else its.name, column)]
            for its in inputs
        ],
    )


def _match_chosen(
    listed: Sequence[str], tumours: Sequence[int], inputs: Sequence[Input], chosen: str
) -> list[list[Library]]:
    sequenced = [sample for its in inputs for sample in its.samples]
    is_role = len(tumours) == 1 and chosen in sequenced
    if len(listed) > 1 and chosen not in listed and not is_role:
        raise DataError(f"{chosen!r} is not among the samples of the VCF ({_some(listed)})")
    for its in inputs:
        if len(its.samples) > 1 and chosen not in its.samples:
            raise DataError(
                f"{chosen!r} is not among the samples of the reads ({_some(its.samples)}); give "
                "one of those with --sample"
            )
    if (listed or sequenced) and chosen not in (*listed, *sequenced):
        raise DataError(f"no input has a sample {chosen!r}, only {_some([*listed, *sequenced])}")
    column = listed.index(chosen) if chosen in listed else tumours[0] if tumours else 0
    return [[Library(chosen * (len(its.samples) > 1), chosen, column)] for its in inputs]


def match_normal(sites: Sites | None, normal: Input, others: Sequence[Library]) -> Library:
    """Of several samples in its file, it is the one that the VCF names so, or that isn't judged."""
    listed = sites.samples if sites else []
    normals = sorted(sites.normal_columns) if sites else []
    samples = list(normal.samples)
    if len(samples) > 1:
        taken = {library.name for library in others}
        named = [listed[column] for column in normals if listed[column] in samples]
        samples = named or [sample for sample in samples if sample not in taken]
        if len(samples) != 1:
            raise DataError(
                f"--normal has several samples ({_some(normal.samples)}); name the tumour with "
                "--sample, or give a file of the normal alone"
            )
    name = samples[0] if samples else normal.name
    if swapped := [its.name for its in others if its.column in normals]:
        raise DataError(
            f"the VCF names {_some(swapped)} as the normal; give the tumour's reads as the input, "
            "and those with --normal"
        )
    column = listed.index(name) if name in listed else normals[0] if normals else -1
    is_shared = any(name == library.name for library in others)
    sample = name * (len(normal.samples) > 1)
    return Library(sample, f"{name} (normal)" if is_shared else name, -1 if is_shared else column)


def _named(inputs: Sequence[Input], matched: list[list[Library]]) -> list[list[Library]]:
    """Libraries of one name are told apart by their files, or else by their places."""
    for by_place in (False, True):
        names = Counter(library.name for libraries in matched for library in libraries)
        matched = [
            [
                library._replace(name=f"{library.name} ({number if by_place else its.name})")
                if names[library.name] > 1
                else library
                for library in libraries
            ]
            for number, (its, libraries) in enumerate(zip(inputs, matched, strict=True), 1)
        ]
    return matched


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
        if decision is None or decision.row is None or (genotype and 1 not in genotype):
            continue
        calls, depth = decision.row["calls"].sum(), decision.row["depth"].sum()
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
