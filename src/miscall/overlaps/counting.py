"""The errors in the overlaps of a run, counted in tables of a fixed size."""

import collections
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.formats._survey import Surveyor
from miscall.formats.quality_scales import is_old_scale
from miscall.formats.read_names import Tile
from miscall.formats.survey import Survey
from miscall.overlaps._count import Counter
from miscall.overlaps.blame import CONTEXTS, DISAGREEMENT, QUALITIES, Blame, Floats
from miscall.overlaps.pairs import Pairs
from miscall.overlaps.search import COUNTABLE, LONGEST_READ, Verdict

_DISAGREEMENTS_AT_ONCE = 1 << 16  # enough for a first fit, and quick to go over many times
# In human libraries, one in 1,000 of the pairs that lie apart ends in two copies of a repeat, and
# looks doubtful. Where there are three times as many, most doubtful pairs are true but poor ones.
_REPEAT_SHARE = 0.003
# Chimeras and the like garble up to 0.5% of the overlaps in our real runs. Ten times as many are
# the work of bad cycles whose qualities hide them.
_CHIMERA_SHARE = 0.05

# With an error rate of 0.1% these hold 20 errors, which give the rate to within a half.
LEAST_CALL_PAIRS = 10_000
LEAST_OVERLAPPING_SHARE = 0.005  # below it, repeats could be behind many of the overlaps


class Counts(NamedTuple):
    """Base calls in overlaps, and the wrong ones, which are fractions where blame is shared."""

    calls: NDArray[np.int64]
    errors: Floats


@dataclass(frozen=True)
class OverlapCounts:
    verdicts: dict[Verdict, int]  # pairs of reads
    counted: list[Verdict]  # the verdicts of the pairs that the tables hold
    survey: Survey  # of all pairs that passed the filter
    fragments: NDArray[np.int64]  # counted pairs, by the length of their fragment
    call_pairs: int
    disagreements: int
    by_cycle: Counts  # read, cycle
    by_quality: Counts  # read, stated quality
    by_context: Counts  # see blame.CONTEXTS; the errors have a second axis for the wrong base
    tiles: list[Tile]
    by_tile: Counts

    @property
    def pairs(self) -> int:
        return sum(self.verdicts.values())

    @property
    def overlapping(self) -> int:
        return int(self.fragments.sum())

    @property
    def looks_like_phred64(self) -> bool:
        return is_old_scale(self.by_quality.calls.sum(axis=0))

    @property
    def error_rate(self) -> float | None:
        """Wrong base calls over all base calls in overlaps; None if overlaps are too few."""
        too_few = (
            self.call_pairs < LEAST_CALL_PAIRS
            or self.overlapping < LEAST_OVERLAPPING_SHARE * self.pairs
        )
        return None if too_few else self.disagreements / (2 * self.call_pairs)


class OverlapCounter:
    """The counts depend on the order of the pairs, but not on how they are cut into batches."""

    def __init__(self, min_baseq: int = 0) -> None:
        # The first axis keeps the verdicts apart, until the whole run can decide on them.
        verdicts = len(COUNTABLE)
        self._by_cycle = np.zeros((verdicts, 2, QUALITIES, LONGEST_READ), np.int64)
        self._by_context = np.zeros((verdicts, 2, QUALITIES, CONTEXTS), np.int64)
        self._fragments = np.zeros((len(Verdict), 2 * LONGEST_READ), np.int64)
        self._surveyor = Surveyor()
        self._disagreements = np.zeros(_DISAGREEMENTS_AT_ONCE, DISAGREEMENT)
        self._blame = Blame()
        self._kernel = Counter(self._by_cycle, self._by_context, self._disagreements, min_baseq)

    def add(self, pairs: Pairs, overlaps: NDArray[np.void]) -> None:
        np.add.at(self._fragments, (overlaps["verdict"], overlaps["fragment"]), 1)
        passed, overlaps = overlaps["verdict"] != Verdict.FAILED_FILTER, overlaps.copy()
        fragments = overlaps["fragment"][passed].astype(np.int64)
        for read, batch in ((1, pairs.second), (0, pairs.first)):
            tiles = self._surveyor.add_fastq(batch.text, batch.fields[passed], read, fragments)
        overlaps["tile"][passed] = tiles  # these tell flow cells apart
        batches = pairs.first.text, pairs.first.fields, pairs.second.text, pairs.second.fields
        row = 0
        while (row := self._kernel.count(*batches, overlaps, row)) < len(pairs):
            self._share_blame()

    def _share_blame(self) -> None:
        listed = self._disagreements[: self._kernel.listed]
        self._blame.add(listed, self._by_cycle.sum(axis=0), self._by_context.sum(axis=0))
        self._kernel.listed = 0

    def counts(self) -> OverlapCounts:
        self._share_blame()
        verdicts = dict(zip(Verdict, self._fragments.sum(axis=1).tolist(), strict=True))
        counted = verdicts_to_count(verdicts)
        errors = self._blame.errors(counted)
        calls = self._by_cycle[counted].sum(axis=0)
        cycles = len(np.trim_zeros(calls.any(axis=(0, 1)), "b"))
        compared, differing = (self._by_tile(counted, kind) for kind in (0, 1))
        tiles = sorted(compared)
        return OverlapCounts(
            verdicts=verdicts,
            counted=counted,
            survey=self._surveyor.survey,
            fragments=np.trim_zeros(self._fragments[counted].sum(axis=0), "b"),
            call_pairs=int(calls[0].sum()),
            disagreements=round(errors.by_quality.sum()),
            by_cycle=Counts(calls.sum(axis=1)[:, :cycles], errors.by_cycle[:, :cycles]),
            by_quality=Counts(calls.sum(axis=2), errors.by_quality),
            by_context=_by_true_context(
                self._by_context[counted].sum(axis=(0, 1, 2)), errors.by_context
            ),
            tiles=tiles,
            by_tile=Counts(
                np.array([2 * compared[tile] for tile in tiles], np.int64),
                np.array([differing[tile] for tile in tiles], float),
            ),
        )

    def _by_tile(self, verdicts: list[Verdict], kind: int) -> collections.Counter[Tile]:
        sums = (self._surveyor.by_tile(self._kernel.tile_sums(v, kind)) for v in verdicts)
        return sum(sums, collections.Counter())


def verdicts_to_count(pairs: dict[Verdict, int]) -> list[Verdict]:
    """Poor overlaps count where they are too many for the library to explain."""
    repeats = _REPEAT_SHARE * pairs[Verdict.APART]
    explained = {
        Verdict.DOUBTFUL: repeats,
        Verdict.GARBLED: repeats + _CHIMERA_SHARE * pairs[Verdict.OVERLAP],
    }
    return [Verdict.OVERLAP, *(poor for poor, most in explained.items() if pairs[poor] > most)]


def _by_true_context(as_called: NDArray[np.int64], errors: Floats) -> Counts:
    """Move the wrong base calls from the context that they were read as to their true one."""
    by_bases = errors.reshape(-1, 5, 4)  # the two bases before, the true base, the wrong one
    calls = as_called.reshape(-1, 5) + by_bases.sum(axis=2)
    calls[:, :4] -= by_bases.sum(axis=1)
    return Counts(np.rint(np.maximum(calls.ravel(), errors.sum(axis=1))).astype(np.int64), errors)
