"""One pass over aligned reads, which yields a sample of calls known to be right or wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader, ReadFilter
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.regions import END_KEY
from miscall.errors import DataError
from miscall.formats.quality_scales import to_phred
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath
from miscall.recalibrate import history
from miscall.recalibrate._collect import Collector
from miscall.recalibrate.known_sites import KnownSites
from miscall.recalibrate.sample import CAPACITY, USABLE, Calls, Reservoir, Sample, Verdict
from miscall.recalibrate.sites import Witnesses, judge

# Where fewer calls can be judged, they lie in repeats and other unusual places.
MIN_JUDGED_SHARE = 0.1
_BATCH_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class LearnSettings:
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    known_sites: Sequence[StrPath] = ()  # VCF, BCF or BED files
    control: bool = False  # every mismatch is an error
    control_contigs: Sequence[str] = ()  # the same, and only these contigs are used
    quality_scale: str = "phred33"
    seed: int = 0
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
    window = ReferenceWindow(reference, reader.header, reader.name)
    reservoir = Reservoir(settings.capacity)
    controls = _controls(reader, settings)
    collector = Collector(
        window,
        reader.name,
        settings.read_filter,
        to_phred(settings.quality_scale),
        reservoir.levels,
        history.is_recalibrated(reader.header, reader.name),
        controls,
        settings.seed,
    )
    known = KnownSites(settings.known_sites, reader.header, reader.name)
    queue = _Queue(reservoir, known, controls is not None)
    sample_of = {line.get("ID"): line.get("SM", "") for line in reader.header.lines("RG")}

    def names() -> list[str]:
        return [name.decode(errors="surrogateescape") for name in collector.groups]

    def settle(frontier: int) -> None:
        queue.settle(frontier, [sample_of.get(name, "") for name in names()])

    for chunk in reader.sorted_chunks():
        queue.add(collector.collect(chunk))
        if queue.is_due:
            settle(collector.frontier)
    settle(END_KEY)
    window.finish()
    evidence = Evidence(reservoir.sample(), names(), collector.reads, collector.skipped)
    _require_enough(evidence, reader.name)
    return evidence


class _Queue:
    """Holds calls until every read over their site has come."""

    def __init__(self, reservoir: Reservoir, known: KnownSites, is_control: bool) -> None:
        self._reservoir = reservoir
        self._known = known
        self._is_control = is_control
        self._batches: list[Sequence[NDArray[np.generic]]] = []
        self._new_rows = self._old_rows = 0

    @property
    def is_due(self) -> bool:
        """Under a deep pile little can be settled, so wait until the queue has doubled."""
        return self._new_rows >= max(self._old_rows, _BATCH_ROWS)

    def add(self, batch: Sequence[NDArray[np.generic]]) -> None:
        self._batches.append(batch)
        self._new_rows += sum(map(len, batch))

    def settle(self, frontier: int, samples: Sequence[str]) -> None:
        if not self._batches:
            return
        calls, notes, blocks, mismatches = map(np.concatenate, zip(*self._batches, strict=True))
        self._batches.clear()
        calls, witnesses = self._reservoir.thin(calls), Witnesses(blocks, mismatches)
        add_notes(calls, notes)
        is_ready = calls["site"] < frontier
        ready, waiting = calls.compress(is_ready), calls.compress(~is_ready)
        if self._is_control:
            verdicts = np.full(len(ready), Verdict.TRUSTED, np.uint8)
        else:
            verdicts = judge(ready, witnesses, samples)
        self._known.revise(ready["site"], verdicts)
        self._reservoir.add(ready, verdicts)
        self._reservoir.expect(waiting)
        witnesses = witnesses.since(frontier)
        self._batches = [(waiting, notes[:0], witnesses.blocks, witnesses.mismatches)]
        self._new_rows, self._old_rows = 0, len(waiting) + len(witnesses)


def add_notes(calls: Calls, notes: NDArray[np.void]) -> None:
    """Tell the calls what their overlapping mates showed."""
    if len(notes):
        notes = notes.take(np.argsort(notes["id"]))
        nearest = notes.take(np.searchsorted(notes["id"].copy(), calls["id"]), mode="clip")
        is_noted = nearest["id"] == calls["id"]
        for name in ("witness", "mate_agrees"):
            np.copyto(calls[name], nearest[name], where=is_noted)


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
    if not evidence.reads and any(evidence.skipped.values()):
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in evidence.skipped.items() if n)
        raise DataError(
            f"{name} has no aligned read to learn from (skipped: {reasons}); "
            "learn from aligned reads with --save-model, and apply that with --model"
        )
    right_calls = evidence.sample.totals[:2]
    typical = right_calls[right_calls.sum(axis=1).argmax()]  # confident ones, as a rule
    if typical[:USABLE].sum() < MIN_JUDGED_SHARE * typical.sum():
        share = typical[USABLE:].sum() / typical.sum()
        raise DataError(
            f"errors can't be told from true variants at {share:.0%} of the calls in {name}: "
            "that takes a depth of 9 in one sample, or overlapping mates. Give --known-sites, or "
            "--control if the sample has no variants, or a --model from deeper data of this run"
        )
