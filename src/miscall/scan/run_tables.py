"""A scan's totals as the tables that the diagnosis takes, and the diagnosis itself."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from miscall.diagnosis import flow_cell, instrument, library
from miscall.diagnosis.problems import KINDS, Check
from miscall.diagnosis.verdict import Diagnosis
from miscall.formats.read_names import Tile
from miscall.model.library import is_stranded
from miscall.pileup.terms import GOOD_QUALITY, NO_QUALITY, Floats
from miscall.scan import contexts
from miscall.scan.counts import Denominators
from miscall.scan.detect import Scan
from miscall.scan.totals import INDEL_COLUMNS
from miscall.stats.excess import Counts

OLD_COUNTS = "counts of format version 1 lack what that needs; save them again from the reads"
# So many pairs of calls, or so many errors among fewer, give a rate to within a half.
_LEAST_PAIRS, _LEAST_ERRORS = 10_000, 20
_AMPLE_PAIRS = 100_000  # with these, contexts and qualities are judged by the overlaps alone


class RunTables:
    """Where the counts are of format version 1, the tables that they lack are empty."""

    def __init__(self, scan: Scan) -> None:
        self._reads, self._errors = scan.background.reads, scan.error_totals
        self.is_whole = self._reads.denominators is not None
        self._of = self._reads.denominators or Denominators()
        forward, reverse, self.pairs = self._errors.context_calls.sum(axis=0).tolist()
        self.calls = forward + reverse
        self.by_overlaps = self.pairs >= _AMPLE_PAIRS
        self._is_deep = 2 * self._errors.deep[0] >= self.calls
        # The reads' own sums include the excluded sites.
        self._kept = self.calls / max(self._of.contexts.sum(), 1) if self.is_whole else 1

    @cached_property
    def diagnosis(self) -> Diagnosis:
        errors = self._errors
        return Diagnosis(
            list(self._checks()),
            _rate(int(errors.disagreeing[0]), self.pairs, 2),
            _rate(int(errors.library[0]), int(errors.deep[1]), 1),
            mismatch_rate=_rate(int(errors.qualities[0].sum()), self.calls, 1)
            if self._is_deep
            else None,
        )

    def _checks(self) -> Iterator[Check]:
        at_ends = library.check_end_damage(self.ends).problems if self.is_whole else []
        cycles = self.cycles
        if at_ends:
            cycles = cycles._replace(errors=cycles.errors - self._errors.deaminated_cycles)
        paired = Counts(
            self._kept * self._reads.calls_by_cycle[1], self._errors.contradicted_cycles
        )
        yield (by_cycle := instrument.check_cycles(cycles, paired))
        if self.by_overlaps or self._is_deep:
            yield instrument.check_contexts(self.contexts)
        else:
            yield Check("context", not_checked="at this depth, variants would pass for errors")
        if not self.is_whole:
            lacking = (kind for kind in KINDS if kind not in ("cycle", "context"))
            yield from (Check(kind, not_checked=OLD_COUNTS) for kind in lacking)
            return
        yield from (by_place := flow_cell.check_flow_cell(*self.tiles))
        explained = sum(p.excess for check in (by_cycle, *by_place) for p in check.problems)
        yield instrument.check_qualities(self.qualities, explained + self._not_misread())
        stranded = is_stranded(self._of.balance)
        yield library.check_strand_damage("oxidation", self.strands, stranded)
        along = library.check_strand_damage("deamination", self.strands, stranded)
        both = [*along.problems, *at_ends] if at_ends else []
        yield Check("deamination", [max(both, key=lambda p: p.excess)]) if both else along
        marked = Counts(self._reads.reads[-1], *self._errors.hairpins)
        good = int(self._errors.damage.sum() + marked.errors)
        yield library.check_hairpins(marked, good, self.calls)
        yield library.check_slippage(Counts(*(t.sum(axis=0) for t in self.slippage)), self.calls)

    def _not_misread(self) -> float:
        """Without overlaps, the best base calls' mismatches may all be in the library."""
        calls, errors, _ = self.qualities
        best = np.cumsum(calls) >= 0.75 * calls.sum()
        return 0 if self.by_overlaps else float(errors[best].sum() / max(calls[best].sum(), 1))

    @property
    def cycles(self) -> Counts:
        calls = self._kept * self._reads.calls_by_cycle[0]
        return Counts(calls, *np.moveaxis(self._errors.cycles, 2, 0))

    @property
    def contexts(self) -> Counts:
        by_site = self._errors.context_calls[:, [2, 2] if self.by_overlaps else [0, 1]]
        found = self._errors.contexts[int(self.by_overlaps), contexts.WITHOUT_N]
        return Counts(contexts.by_read_context(by_site)[contexts.WITHOUT_N], *found.T)

    @property
    def qualities(self) -> Counts:
        table = int(self.by_overlaps)
        calls = self._kept * self._of.qualities[table:].sum(axis=(0, 1))[:NO_QUALITY]
        squares = np.zeros(NO_QUALITY)
        squares[GOOD_QUALITY] = self._errors.quality_squares[table]  # only their sum is known
        return Counts(calls, self._errors.qualities[table, :NO_QUALITY], squares)

    @cached_property
    def tiles(self) -> tuple[list[Tile], Counts]:
        keys = sorted(self._of.tiles)
        calls, errors = (
            np.array([t[k] for k in keys]) for t in (self._of.tiles, self._errors.tiles)
        )
        return [Tile.from_key(key) for key in keys], Counts(self._kept * calls, errors)

    @cached_property
    def _good_shares(self) -> Floats:
        """Of each read's base calls. Those without a quality count as good."""
        by_quality = self._of.qualities.sum(axis=0)
        return np.asarray(by_quality[:, GOOD_QUALITY:].sum(axis=1) / by_quality.sum(axis=1).clip(1))

    @cached_property
    def damage(self) -> Counts:
        """Good base calls by read, the three bases around them, and the wrong base."""
        calls = self._kept * self._good_shares[:, None] * self._of.contexts
        errors = self.is_whole * self._errors.damage.reshape(2, 5, 5, 5, 4)
        return Counts(np.broadcast_to(calls.reshape(2, 5, 5, 5, 1), errors.shape), errors)

    @cached_property
    def strands(self) -> Counts:
        """The same by read, true base and wrong base."""
        calls, errors = (table.sum(axis=(1, 3))[:, :4] for table in self.damage[:2])
        clumps = self._errors.damage_squares / errors.sum(axis=0).clip(1)
        return Counts(calls, errors, clumps * errors)

    @cached_property
    def ends(self) -> Counts:
        """As `end_damage` takes them."""
        whole = self._of.contexts.reshape(2, 5, 5, 5).sum(axis=(1, 3))[:, :4]
        whole[1] = whole[1, ::-1]  # read 2 is the original strand's complement
        later = self._good_shares[:, None] * (whole - self._of.ends.sum(axis=1))
        calls = self._kept * np.concatenate((self._of.ends, later[:, None]), axis=1)
        errors = self.is_whole * self._errors.ends
        clumps = self._errors.end_squares / errors[:, :-1].sum(axis=(0, 1)).clip(1)
        as_read = np.broadcast_to(calls[..., None], errors.shape), errors, clumps * errors
        return Counts(*(np.stack((table[0], table[1, :, ::-1, ::-1])) for table in as_read))

    @cached_property
    def indels(self) -> dict[str, np.ndarray]:
        """Each of INDEL_COLUMNS, by unit and length. Both are 0 for all that is no repeat."""
        table = self._errors.indels.copy()
        columns = dict(zip(INDEL_COLUMNS, np.moveaxis(table, 2, 0), strict=True))
        columns["reads"][0, 0], columns["pairs"][0, 0] = self._errors.deep
        table *= self.is_whole
        return columns

    @property
    def slippage(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.indels["reads"], self.indels["indels"], self.indels["squares"]


def _rate(errors: int, pairs: int, calls_per_pair: int) -> float | None:
    is_sure = pairs >= _LEAST_PAIRS or errors >= _LEAST_ERRORS
    return errors / (calls_per_pair * pairs) if is_sure else None
