"""One pass over aligned reads, which yields their error sites, their damage, and a sample of calls
known to be right or wrong."""

import threading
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
from miscall.recalibrate import layout
from miscall.recalibrate._collect import ALLELE, CALL, WITNESSES, Collector
from miscall.recalibrate.damage import Damage, damage_chances, measure_damage
from miscall.recalibrate.error_sites import (
    CANDIDATE,
    Cause,
    ErrorSites,
    choose_sites,
    find_candidates,
    find_plain_variants,
    spared_variants,
)
from miscall.recalibrate.known_sites import KnownSites
from miscall.recalibrate.minor_alleles import NO_ALLELE, Spectrum, note_witnesses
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
    spectrum: Spectrum = field(default_factory=Spectrum)
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Sampler(Collector):
    """Holds calls until every read over their sites has come."""

    def __init__(self, part: Part, shared: _Shared, scale: bytes) -> None:
        super().__init__(part, scale, shared.reservoir.levels, shared.controls)
        self._shared = shared
        self._waiting: list[Calls] = []
        self._expected = tally(np.empty(0, CALL), 0)
        self.candidates = [np.empty(0, CANDIDATE)]
        self.plain_variants: list[NDArray[np.int64]] = []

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
        while self._waiting:
            calls = shared.reservoir.thin(self._waiting.pop(0))
            witnesses = np.frombuffer(rows, WITNESSES).take(calls["site"])
            note_witnesses(calls, witnesses)
            calls["site"], verdicts = witnesses["key"], judge(calls, witnesses)
            if shared.controls is not None:
                verdicts[:] = Verdict.TRUSTED
            shared.known.revise(calls["site"], verdicts)
            calls["others"][verdicts == Verdict.TRUSTED] = NO_ALLELE
            stated = calls["cells"][:, 0] // layout.FLOOR_CELLS
            verdicts[stated <= layout.UNUSABLE] = Verdict.UNUSABLE
            shared.reservoir.add(calls, verdicts)

    def add_alleles(self, recurring: bytearray, cells: bytearray) -> None:
        with self._shared.lock:
            self._shared.spectrum.add(np.frombuffer(cells, np.int32))
        if recurring:
            alleles = np.frombuffer(recurring, ALLELE)
            self.candidates.append(find_candidates(alleles))
            self.plain_variants.append(find_plain_variants(alleles))


def gather_evidence(
    reader: AlignmentReader, reference: Reference, settings: LearnSettings
) -> Evidence:
    """Raises DataError where errors can't be told from variants."""
    header = reader.header
    history.require_way_back(header, reader.name)
    known = KnownSites(settings.known_sites, header, reader.name)
    shared = _Shared(Reservoir(settings.capacity), known, _controls(reader, settings))
    scale = to_phred(settings.quality_scale)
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
    samplers = pileup.walk(lambda part: _Sampler(part, shared, scale), sample_of=sample_of)
    numbers, used = samplers[0].part.groups, set[int]().union(*(s.groups for s in samplers))
    names = sorted(name for name, number in numbers.items() if number in used)
    counts = np.sum([sampler.reads for sampler in samplers], axis=0).tolist()
    skipped = dict(
        zip((*SKIP_REASONS, "used", "no_qualities", "not_control"), counts, strict=False)
    )
    sample = shared.reservoir.sample(np.array([bisect_left(names, name) for name in numbers], int))
    reads = skipped.pop("used")
    _require_enough(sample, reads, skipped, reader.name)

    lots = np.random.default_rng(settings.seed)
    mixture = shared.spectrum.fit(np.sum([each.sites_by_depth for each in samplers], axis=0))
    chances = mixture.allele_chances(sample)
    sample = sample.without(lots.random(len(chances)) < chances, Verdict.MINOR_ALLELE)
    owners = {name: (sample_of or {}).get(name, "") for name in numbers}
    damage, sites = _by_sample(
        samplers, owners, sample, names, mixture.rates if shared.controls is None else np.ones(16)
    )
    chances = np.zeros(len(sample.calls))
    for owner, rates in damage.items():
        among = np.array([owners[name] == owner for name in names])[sample.calls["group"]]
        chances += damage_chances(sample.calls, among, rates)
    sample = sample.without(lots.random(len(chances)) < chances, Verdict.DAMAGE)
    damage = {name: damage[owners[name]] for name in names if owners[name] in damage}
    return Evidence(sample, names, reads, skipped, ", ".join(header.samples[:3]), damage, sites)


def _by_sample(
    samplers: Sequence[_Sampler],
    owners: dict[str, str],
    sample: Sample,
    groups: list[str],
    noise: NDArray[np.float64],
) -> tuple[dict[str, Damage], ErrorSites]:
    """Each sample has its own sites, since one's error may be another's variant."""
    damage, found = {}, [np.empty(0, CANDIDATE)]
    calls, errors = (
        np.bincount(sample.calls["group"], sample.weights * x, len(groups))
        for x in (1, sample.wrong)
    )
    numbers = {owner: n for n, owner in enumerate(sorted({owners[name] for name in groups}))}
    for owner, number in numbers.items():
        own = [sampler for sampler in samplers if sampler.part.sample == owner]
        if rates := measure_damage(own):
            damage[owner] = rates
        among = np.array([owners[name] == owner for name in groups])
        error_rate = errors[among].sum() / max(calls[among].sum(), 1)
        candidates = np.concatenate([rows for sampler in own for rows in sampler.candidates])
        spared = (spared_variants(keys, rates) for each in own for keys in each.plain_variants)
        found.append(np.concatenate([choose_sites(candidates, error_rate, noise, rates), *spared]))
        found[-1]["site"]["sample"] = number
    rows = np.concatenate(found)
    sites = np.sort(rows["site"], order=["key", "sample", "action", "reads", "base"])
    causes = Cause.INSTRUMENT, Cause.DAMAGE
    counts = (len(np.unique(rows["site"]["key"][rows["cause"] == cause])) for cause in causes)
    sample_of = {name: numbers[owner] for name, owner in owners.items() if owner in numbers}
    return damage, ErrorSites(sites, sample_of, *counts)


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
