"""Read aligned reads for their error sites, their damage, and calls known to be right or wrong."""

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
from miscall.pileup.terms import Integers, Records
from miscall.recalibrate import layout
from miscall.recalibrate._collect import CALL, WITNESSES, Collector
from miscall.recalibrate.error_sites import ErrorSites, Judged, judge_alleles
from miscall.recalibrate.known_sites import KnownSites
from miscall.recalibrate.mismatches import explain_mismatches
from miscall.recalibrate.model import Damage
from miscall.recalibrate.sample import CAPACITY, USABLE, Calls, Reservoir, Sample, Verdict, tally

# Where fewer calls can be judged, they lie in repeats and other unusual places.
MIN_JUDGED_SHARE = 0.1
# Other molecules with the reference's base, for a poor and a good call. Each halves the odds of a
# heterozygous site, and poor calls err far more often than sites vary.
_SUPPORT_NEEDED = np.array([3, 8])
_REFERENCE = 5  # as in rows.pxd
_SAMPLES_AT_ONCE = 24  # each takes some megabytes while its reads are walked
_OUTCOMES = (*SKIP_REASONS, "used", "no_qualities", "not_control")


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
    sample_name: str = ""
    damage: dict[str, Damage] = field(default_factory=dict)  # by read group
    sites: ErrorSites = field(default_factory=ErrorSites)
    library_error_rate: float | None = None  # assumed, where there is no reference
    mates_corrected: bool = False


@dataclass(frozen=True)
class _Shared:
    """What the walkers of all samples and threads have in common."""

    reservoir: Reservoir
    known: KnownSites
    controls: NDArray[np.uint8] | None
    groups: dict[str, int] = field(default_factory=dict)  # each walk has numbers of its own
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Sampler(Collector):
    """Holds calls until every read over their sites has come."""

    def __init__(self, part: Part, shared: _Shared, scale: bytes) -> None:
        super().__init__(part, scale, shared.reservoir.levels, shared.controls)
        self._shared = shared
        self._waiting: list[Calls] = []
        self._expected = tally(np.empty(0, CALL), 0)
        self._numbers = np.empty(0, int)
        self.recurring = bytearray()

    def add_calls(self, rows: bytearray) -> None:
        reservoir = self._shared.reservoir
        self._waiting.append(np.frombuffer(rows, CALL))
        self._expected += tally(self._waiting[-1], Verdict.UNDECIDED)
        levels = reservoir.levels.copy()
        reservoir.expect(self._expected)
        for index in range(len(self._waiting) if (levels != reservoir.levels).any() else 0):
            self._waiting[index] = reservoir.thin(self._waiting[index])

    def judge_calls(self, rows: memoryview) -> None:
        shared = self._shared
        self._expected[:] = 0
        if len(self._numbers) < len(names := list(self.part.groups)):
            with shared.lock:
                numbers = [shared.groups.setdefault(name, len(shared.groups)) for name in names]
            self._numbers = np.array(numbers)
        while self._waiting:
            calls = shared.reservoir.thin(self._waiting.pop(0))
            calls["group"] = self._numbers[calls["group"]]
            verdicts = judge(calls, np.frombuffer(rows, WITNESSES).take(calls["site"]))
            if shared.controls is not None:
                verdicts[:] = Verdict.TRUSTED
            shared.known.revise(calls["site"], verdicts)
            calls["depth"][verdicts == Verdict.TRUSTED] = -1
            stated = calls["cells"][:, 0] // layout.FLOOR_CELLS
            verdicts[stated <= layout.UNUSABLE] = Verdict.UNUSABLE
            shared.reservoir.add(calls, verdicts)

    def add_alleles(self, recurring: bytearray) -> None:
        self.recurring += recurring


def judge(calls: Calls, witnesses: Records) -> NDArray[np.integer]:
    """Whether each call can be checked. Also fills in what the other molecules at its site show.

    Its own molecule has no say, or an error would tend to hide its own site.
    """
    others, rows = witnesses["molecules"].copy(), np.arange(len(calls))
    others[rows, calls["witness"]] -= 1
    calls["site"], calls["depth"] = witnesses["key"], others.sum(axis=1)
    calls["others"] = others[rows, calls["change"] & 3].clip(0, 0xFFFF)
    is_deep = others[:, _REFERENCE] >= _SUPPORT_NEEDED[calls["stratum"] & 1]
    by_mate = np.where(calls["mate_agrees"], Verdict.MATE, Verdict.UNDECIDED)
    return np.where(is_deep, Verdict.DEPTH, by_mate)


def gather_evidence(
    reader: AlignmentReader, reference: Reference, settings: LearnSettings
) -> Evidence:
    """Reads the input several times. Raises DataError where errors can't be told from variants."""
    header = reader.header
    history.require_way_back(header, reader.name)
    known = KnownSites(settings.known_sites, header, reader.name)
    shared = _Shared(Reservoir(settings.capacity), known, _controls(reader, settings))
    scale = to_phred(settings.quality_scale)
    every = Pileup(
        reader,
        reference,
        settings.read_filter,
        settings.seed,
        settings.threads,
        primers=locate_primers(settings.primers, reader, reference),
        refuses_converted=not settings.control_contigs,
    )
    # Pooled, one sample's variant would look like errors. Reads of no known sample are "".
    sample_of = header.sample_of_read_group if len(header.samples) > 1 else {}
    samples = list(dict.fromkeys(["", *sample_of.values()]))
    counts, used, judged = Counter[str](), set[str](), dict[str, Judged]()
    for first in range(0, len(samples), _SAMPLES_AT_ONCE):
        some = samples[first : first + _SAMPLES_AT_ONCE] if sample_of else []
        reads = replace(every, samples=some, refuses_converted=False)
        recurring = _collect(reads, shared, scale, counts, used)
        if recurring and not settings.control_contigs:  # a spike-in is another library
            judged |= judge_alleles(reads, recurring, scale, shared.reservoir.wrong_alleles())

    names = sorted(used)
    numbers = np.array([bisect_left(names, name) for name in shared.groups], int)
    sample, read_count = shared.reservoir.sample(numbers), counts.pop("used")
    _require_enough(sample, read_count, counts, reader.name)
    owners = {name: sample_of.get(name, "") for name in names if judged}
    if judged:
        by_group = [judged[owners[name]] for name in names]
        verdicts = explain_mismatches(sample, by_group, settings.seed, is_control=settings.control)
        sample = sample.revised(verdicts)
    damage = {name: its for name in owners if (its := judged[owners[name]].faults.damage)}
    sites = ErrorSites.of_samples(judged, owners)
    name = ", ".join(header.samples[:3])
    return Evidence(sample, names, read_count, dict(counts), name, damage, sites)


def _collect(
    reads: Pileup, shared: _Shared, scale: bytes, counts: Counter[str], used: set[str]
) -> dict[str, Integers]:
    """Each sample's recurring alleles. Adds to the `counts` of reads and the `used` read groups."""
    recurring: dict[str, bytearray] = {}
    for sampler in reads.walk_samples(lambda part: _Sampler(part, shared, scale)):
        counts.update(dict(zip(_OUTCOMES, sampler.reads, strict=False)))
        if groups := sampler.groups:
            used.update(name for name, number in sampler.part.groups.items() if number in groups)
            recurring.setdefault(sampler.part.sample, bytearray()).extend(sampler.recurring)
    return {sample: np.frombuffer(alleles, np.int64) for sample, alleles in recurring.items()}


def _controls(reader: AlignmentReader, settings: LearnSettings) -> NDArray[np.uint8] | None:
    if not settings.control and not settings.control_contigs:
        return None
    controls = np.full(len(reader.header.contigs), not settings.control_contigs, np.uint8)
    for contig in settings.control_contigs:
        if contig not in reader.header.contig_index:
            raise DataError(f"{reader.name} has no contig named {contig!r}")
        controls[reader.header.contig_index[contig]] = 1
    return controls


def _require_enough(sample: Sample, reads: int, skipped: dict[str, int], name: str) -> None:
    hint = "".join(f". {text}" for text in read_warnings(reads, skipped, False))
    if not reads and any(skipped.values()):
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in skipped.items() if n)
        raise DataError(
            f"{name} has no aligned read to learn from (skipped: {reasons}); "
            f"align the reads, give them as paired FASTQ, or apply a saved --model{hint}"
        )
    right_calls = sample.totals[:2, : Verdict.UNUSABLE]
    typical = right_calls[right_calls.sum(axis=1).argmax()]  # good ones, as a rule
    if typical[:USABLE].sum() < MIN_JUDGED_SHARE * typical.sum():
        share = typical[USABLE:].sum() / typical.sum()
        raise DataError(
            f"errors can't be told from true variants at {share:.0%} of the calls in {name}: "
            "that takes a depth of 9 in one sample, or overlapping mates. Give --known-sites, or "
            "--control if the sample has no variants, or a --model from deeper data of this run"
            f"{hint}"
        )
