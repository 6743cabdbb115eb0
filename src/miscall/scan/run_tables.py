"""A scan's totals as the tables that the diagnosis takes, and the diagnosis itself."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from miscall.diagnosis import library
from miscall.diagnosis.instrument import InstrumentTables
from miscall.diagnosis.problems import Check
from miscall.diagnosis.verdict import OLD_SCALE, Diagnosis
from miscall.model.library import STRAND_DAMAGE, is_stranded
from miscall.pileup.terms import GOOD_QUALITY, NO_QUALITY, Floats
from miscall.scan import contexts, old_counts
from miscall.scan.detect import Scan
from miscall.scan.foreign_reads import foreign_stretches
from miscall.scan.totals import INDEL_COLUMNS, LIKENESSES
from miscall.stats.excess import Counts

ALL = slice(None)  # of the libraries
# So many pairs of calls, or so many errors among fewer, give a rate to within a half.
_LEAST_PAIRS, _LEAST_ERRORS = 10_000, 20
_AMPLE_PAIRS = 100_000  # with these, contexts and qualities are judged by the overlaps alone


class RunTables:
    def __init__(self, scan: Scan) -> None:
        self._origin, self._reads, self._errors = (
            scan.origin,
            scan.background.reads,
            scan.error_totals,
        )
        self._scan, self._of = scan, self._reads.denominators
        self.calls, in_overlaps = self._errors.context_calls.sum(axis=0).tolist()
        self.pairs = in_overlaps // 2
        self._is_deep = 2 * self._errors.deep[0] >= self.calls
        # The reads' own sums include the excluded sites.
        self._kept = self.calls / (self._of.contexts.sum() or self.calls or 1)
        self.indels = dict(zip(INDEL_COLUMNS, np.moveaxis(self._errors.indels, 2, 0), strict=True))
        self.slippage = Counts(*(self.indels[name] for name in ("reads", "indels", "squares")))

    @cached_property
    def libraries(self) -> dict[str, slice]:
        """Those to check apart, by name. Shards that numbered them differently can't be."""
        named = {name: slice(number, number + 1) for number, name in sorted(self._of.libraries)}
        are_apart = (
            1 < len(named) == len(dict(self._of.libraries.keys())) == len(self._of.libraries)
        )
        return named if are_apart else {}

    @cached_property
    def diagnosis(self) -> Diagnosis:
        errors, tables = self._errors, self.instrument
        impossible = old_counts.impossible_checks(self._origin.version)
        if not (tables.by_overlaps or self._is_deep):
            impossible["context"] = "at this depth, variants would pass for errors"
        stretches = foreign_stretches(self._scan, self.calls - self.pairs)
        foreign = library.check_foreign_reads(stretches, self.calls, self._scan.noise)
        return Diagnosis(
            [*tables.checks(), *self._library_checks, foreign],
            _rate(int(errors.disagreeing[0]), self.pairs, 2),
            _rate(int(errors.library[0]), int(errors.deep[1]), 1),
            mismatch_rate=_rate(int(errors.qualities[0].sum()), self.calls, 1)
            if self._is_deep
            else None,
            is_recalibrated=self._origin.is_recalibrated,
            impossible=impossible | (OLD_SCALE if self._origin.looks_like_phred64 else {}),
        )

    @cached_property
    def _library_checks(self) -> list[Check]:
        by_length = Counts(*(table.sum(axis=0) for table in self.slippage if table is not None))
        checks = [library.check_slippage(by_length, self.calls)]
        if not self.libraries:
            return [*checks, *self._check_library(ALL)]
        for name, own in self.libraries.items():
            label = f"library {name}" if name else "the reads without a library"
            for check in self._check_library(own):
                problems = [
                    replace(
                        p,
                        where=f"{p.where} in {label}",
                        finding=f"In {label}: {p.finding}",
                        excess=p.excess * self._share(own),
                    )
                    for p in check.problems
                ]
                checks.append(replace(check, problems=problems))
        return checks

    def _check_library(self, own: slice) -> Iterator[Check]:
        stranded, strands = is_stranded(self._of.balance), self.strands(own)
        oxidation, along = (
            library.check_strand_damage(k, strands, stranded) for k in STRAND_DAMAGE
        )
        yield oxidation
        at_ends = library.check_end_damage(self.ends(own)).problems
        both = [*along.problems, *at_ends]
        yield Check("deamination", [max(both, key=lambda p: p.excess)]) if at_ends else along
        reads, calls = (self._share(own) * all for all in (self._reads.reads[-1], self.calls))
        marked = Counts(reads, *self._errors.hairpins[own].sum(axis=0))
        yield library.check_hairpins(marked, int(strands.errors.sum() + marked.errors), calls)

    def _share(self, own: slice) -> float:
        """Of the base calls."""
        calls = {number: count for (number, _), count in self._of.libraries.items()}
        return 1 if own == ALL else calls[own.start] / sum(calls.values())

    @cached_property
    def instrument(self) -> InstrumentTables:
        errors, by_overlaps = self._errors, self.pairs >= _AMPLE_PAIRS
        damaged = {check.kind for check in self._library_checks if check.problems}
        misread = [likeness not in damaged for likeness in LIKENESSES]
        cycles, paired = self._kept * self._reads.calls_by_cycle
        in_context = errors.context_calls[contexts.WITHOUT_N, int(by_overlaps)]
        by_context = errors.contexts[:, int(by_overlaps), contexts.WITHOUT_N]
        tiles = sorted(self._of.tiles)
        return InstrumentTables(
            _counts(cycles, errors.cycles),
            _counts(in_context, by_context),
            self._qualities(int(by_overlaps)),
            tiles,
            Counts(
                self._kept * np.array([self._of.tiles[tile] for tile in tiles]),
                np.array([errors.tiles[tile.id] for tile in tiles]),
            ),
            self._reads.survey,
            by_overlaps,
            misread_cycles=_counts(cycles, errors.cycles[misread]),
            misread_contexts=_counts(in_context, by_context[misread]),
            cycles_in_overlaps=Counts(paired, errors.contradicted_cycles),
        )

    def _qualities(self, table: int) -> Counts:
        calls = self._kept * self._of.qualities[:, table:].sum(axis=(0, 1, 2))[:NO_QUALITY]
        squares = np.zeros(NO_QUALITY)
        squares[GOOD_QUALITY] = self._errors.quality_squares[table]  # only their sum is known
        return Counts(calls, self._errors.qualities[table, :NO_QUALITY], squares)

    def _good_calls(self, own: slice) -> Floats:
        """By read and the three bases around them. Those without a quality count as good."""
        qualities = self._of.qualities
        good = qualities[own, ..., GOOD_QUALITY:].sum(axis=(0, 1, 3))
        shares = self._kept * good / qualities.sum(axis=(0, 1, 3)).clip(1)
        return np.asarray(shares[:, None] * self._of.contexts).reshape(2, 5, 5, 5)

    def damage(self, own: slice = ALL) -> Counts:
        """Good base calls by read, the three bases around them, and the wrong base."""
        errors = self._errors.damage[own].sum(axis=0).reshape(2, 5, 5, 5, 4)
        return Counts(np.broadcast_to(self._good_calls(own)[..., None], errors.shape), errors)

    def strands(self, own: slice = ALL) -> Counts:
        """The same by read, true base and wrong base."""
        calls, errors = (table.sum(axis=(1, 3))[:, :4] for table in self.damage(own)[:2])
        everyone = self._errors.damage.reshape(-1, 5, 5, 4).sum(axis=(0, 2))[:4]
        return Counts(calls, errors, errors * self._errors.damage_squares / everyone.clip(1))

    def ends(self, own: slice = ALL) -> Counts:
        """As `end_damage` takes them."""
        near = self._kept * self._of.ends[own].sum(axis=0)
        errors = self._errors.ends[own].sum(axis=0)
        clumps = self._errors.end_squares / self._errors.ends[:, :, :-1].sum(axis=(0, 1, 2)).clip(1)
        as_read = (
            np.repeat(np.pad(near, ((0, 0), (0, 1), (0, 0)))[..., None], 4, 3),
            errors,
            clumps * errors,
        )
        calls, errors, squares = (np.stack((t[0], t[1, :, ::-1, ::-1])) for t in as_read)
        good = self._good_calls(own).sum(axis=(0, 1, 3))[:4, None]
        good_share = good.sum() / max(self._share(own) * self.calls, 1)
        # Only the sum of the two ends' further calls is known.
        calls[:, -1] = (good - good_share * calls.sum(axis=(0, 1))).clip(0) / 2
        return Counts(calls, errors, squares)


def _counts(calls: np.ndarray, by_likeness: np.ndarray) -> Counts:
    return Counts(calls, *np.moveaxis(by_likeness.sum(axis=0), -1, 0))


def _rate(errors: int, pairs: int, calls_per_pair: int) -> float | None:
    is_sure = pairs >= _LEAST_PAIRS or errors >= _LEAST_ERRORS
    return errors / (calls_per_pair * pairs) if is_sure else None
