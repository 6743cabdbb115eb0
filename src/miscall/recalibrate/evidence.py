"""One pass over aligned reads, which yields a sample of calls known to be right or wrong."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader, ReadFilter
from miscall.alignments.filters import SKIP_REASONS
from miscall.errors import DataError
from miscall.formats.quality_scales import to_phred
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath
from miscall.pileup import Part, Pileup, history
from miscall.pileup.primers import locate_primers
from miscall.pileup.read_checks import read_warnings
from miscall.recalibrate._collect import CALL, WITNESSES, Collector
from miscall.recalibrate.known_sites import KnownSites
from miscall.recalibrate.sample import CAPACITY, USABLE, Calls, Reservoir, Sample, Verdict, tally
from miscall.recalibrate.sites import judge

# Where fewer calls can be judged, they lie in repeats and other unusual places.
MIN_JUDGED_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class LearnSettings:
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    primers: StrPath | None = None  # a BED file
    known_sites: Sequence[StrPath] = ()  # VCF, BCF or BED files
    control: bool = False  # every mismatch is an error
    control_contigs: Sequence[str] = ()  # the same, and only these contigs are used
    quality_scale: str = "phred33"
    seed: int = 0
    threads: int = 1
    capacity: int = CAPACITY


@dataclass(frozen=True)
class Evidence:
    sample: Sample
    read_groups: list[str]  # by their numbers in the sample; "" for reads without one
    reads: int
    skipped: dict[str, int]


def gather_evidence(
    reader: AlignmentReader, reference: Reference, settings: LearnSettings
) -> Evidence:
    """Raises DataError where errors can't be told from variants."""
    header, reservoir = reader.header, Reservoir(settings.capacity)
    known = KnownSites(settings.known_sites, header, reader.name)
    controls, scale = _controls(reader, settings), to_phred(settings.quality_scale)
    history.require_way_back(header, reader.name)
    unmarked = history.has_unmarked_changes(header)

    class Sampler(Collector):
        """Holds calls until every read over their sites has come."""

        def __init__(self, part: Part) -> None:
            super().__init__(part, scale, reservoir.levels, unmarked, controls)
            self._waiting: list[Calls] = []
            self._expected = tally(np.empty(0, CALL), 0)

        def add_calls(self, rows: bytearray) -> None:
            self._waiting.append(np.frombuffer(rows, CALL))
            self._expected += tally(self._waiting[-1], Verdict.UNDECIDED)
            levels = reservoir.levels.copy()
            reservoir.expect(self._expected)
            for index in range(len(self._waiting) if (levels != reservoir.levels).any() else 0):
                self._waiting[index] = reservoir.thin(self._waiting[index])

        def judge_calls(self, rows: bytearray) -> None:
            self._expected[:] = 0
            while self._waiting:
                calls = reservoir.thin(self._waiting.pop(0))
                witnesses = np.frombuffer(rows, WITNESSES).take(calls["site"])
                calls["site"], verdicts = witnesses["key"], judge(calls, witnesses)
                if controls is not None:
                    verdicts[:] = Verdict.TRUSTED
                known.revise(calls["site"], verdicts)
                reservoir.add(calls, verdicts)

    primers = locate_primers(settings.primers, reader, reference)
    pileup = Pileup(
        reader,
        reference,
        settings.read_filter,
        settings.seed,
        settings.threads,
        primers=primers,
        refuses_converted=not settings.control_contigs,
    )
    # Pooled, one sample's variant would look like errors.
    sample_of = header.sample_of_read_group if len(header.samples) > 1 else None
    samplers = pileup.walk(Sampler, sample_of=sample_of)
    numbers, used = samplers[0].part.groups, set[int]().union(*(s.groups for s in samplers))
    names = sorted(name for name, number in numbers.items() if number in used)
    counts = np.sum([sampler.reads for sampler in samplers], axis=0).tolist()
    skipped = dict(
        zip((*SKIP_REASONS, "used", "no_qualities", "not_control"), counts, strict=False)
    )
    sample = reservoir.sample(np.array([bisect_left(names, name) for name in numbers], int))
    evidence = Evidence(sample, names, skipped.pop("used"), skipped)
    _require_enough(evidence, reader.name)
    return evidence


def _controls(reader: AlignmentReader, settings: LearnSettings) -> NDArray[np.uint8] | None:
    if not settings.control and not settings.control_contigs:
        return None
    controls = np.full(len(reader.header.contigs), not settings.control_contigs, np.uint8)
    for contig in settings.control_contigs:
        if contig not in reader.header.contig_index:
            raise DataError(f"{reader.name} has no contig named {contig!r}")
        controls[reader.header.contig_index[contig]] = 1
    return controls


def _require_enough(evidence: Evidence, name: str) -> None:
    hint = "".join(f". {text}" for text in read_warnings(evidence.reads, evidence.skipped, False))
    if not evidence.reads and any(evidence.skipped.values()):
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in evidence.skipped.items() if n)
        raise DataError(
            f"{name} has no aligned read to learn from (skipped: {reasons}); "
            f"learn from aligned reads with --save-model, and apply that with --model{hint}"
        )
    right_calls = evidence.sample.totals[:2]
    typical = right_calls[right_calls.sum(axis=1).argmax()]  # good ones, as a rule
    if typical[:USABLE].sum() < MIN_JUDGED_SHARE * typical.sum():
        share = typical[USABLE:].sum() / typical.sum()
        raise DataError(
            f"errors can't be told from true variants at {share:.0%} of the calls in {name}: "
            "that takes a depth of 9 in one sample, or overlapping mates. Give --known-sites, or "
            "--control if the sample has no variants, or a --model from deeper data of this run"
            f"{hint}"
        )
