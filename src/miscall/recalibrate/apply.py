"""Apply a model to alignments or FASTQ in one streaming pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from operator import call
from typing import IO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.alignments import AlignmentReader
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.old_releases import PROGRAM
from miscall.errors import DataError, UsageError
from miscall.formats import fastq
from miscall.formats.error_sites import ErrorSite
from miscall.formats.quality_scales import is_old_scale, to_phred
from miscall.formats.reference import Reference
from miscall.formats.streams import Source
from miscall.pileup import history
from miscall.pileup._groups import ReadGroups
from miscall.pileup.history import State
from miscall.pileup.known_errors import locate_errors
from miscall.recalibrate import layout
from miscall.recalibrate._rewrite import Rewriter
from miscall.recalibrate.assessment import ERROR_RATES
from miscall.recalibrate.bins import UNBINNED, Binning
from miscall.recalibrate.error_sites import ANY_SAMPLE, SITE, Action, ErrorSites
from miscall.recalibrate.model import Lookup, Model
from miscall.stats.phred import phred
from miscall.threads import side_by_side

# Shares of the calls that would have to change their quality to match the model's own data.
_LIKE_THE_OUTPUT, _UNLIKE_THE_INPUT = 0.25, 0.15
_ENOUGH_CALLS = 5000  # chance then moves those shares by less than 0.05
_MOST_REWRITERS = 4  # one thread can read for no more


def locate_sites(sites: Iterable[ErrorSite], reader: AlignmentReader) -> ErrorSites:
    """Listed sites, which cap all calls of one direction in every sample."""
    errors = locate_errors(sites, reader)
    rows = np.zeros(len(errors), SITE)
    rows["key"], rows["rate"], rows["sample"] = errors["key"], errors["rate"], ANY_SAMPLE
    rows["action"] = Action.CAP_FORWARD + errors["reverse"]
    return ErrorSites(rows)


def joined(found: ErrorSites, listed: ErrorSites) -> ErrorSites:
    return replace(found, rows=np.concatenate([found.rows, listed.rows]))


def _caps(sites: NDArray[np.void], binning: Binning) -> NDArray[np.uint8]:
    """The highest quality at each site: a level that binning can't raise again."""
    levels = np.unique(binning)
    qualities = np.rint(phred(np.maximum(sites["rate"], ERROR_RATES[-1]))).clip(min=layout.UNUSABLE)
    return levels.take(np.searchsorted(levels, qualities, side="right") - 1, mode="clip")


@dataclass(frozen=True)
class Changes:
    records: int
    records_without_qualities: int
    records_recalibrated_before: int
    records_of_unknown_read_groups: int
    records_longer_than_model: int
    calls_lowered_at_sites: int
    calls: NDArray[np.int64]  # by old and new quality


@dataclass(frozen=True)
class Recalibrator:
    """A model, with the scale that qualities come in and the bins that they go to."""

    model: Model
    quality_scale: str = "phred33"
    binning: Binning = field(default_factory=UNBINNED.copy)

    def alignments(
        self,
        reader: AlignmentReader,
        write: Callable[[Iterator[bytearray]], None],
        outcome: State = State.KEPT,
        sites: ErrorSites | None = None,
        reference: Reference | None = None,
        threads: int = 1,
    ) -> Changes:
        """Hand `write` the new chunks, which go under `history.with_run` of the same `outcome`.

        State.ORIGINAL only undoes earlier runs. The reference spells out any "=" in SEQ, and shows
        which calls could be damage.
        """
        history.require_way_back(reader.header, reader.name)
        if self.quality_scale == "phred33":
            self._check_scale(reader.first_reads.qualities, reader.name)
        sites, lookup = sites or ErrorSites(), self.model.lookup()
        windows = (
            ReferenceWindow(reference, reader.header, reader.name) if reference else None
            for _ in range(min(threads, _MOST_REWRITERS))
        )
        rewriters = self._rewriters(lookup, sites, windows)
        # Sites and bins can't compound, so without a model they add to an earlier run.
        undo = outcome is State.ORIGINAL or bool(self.model.read_groups)
        steps = reader.name, undo, outcome is State.KEPT, outcome is State.ORIGINAL

        def jobs() -> Iterator[Callable[[], bytearray]]:
            numbers: dict[str, int] = {}
            groups, treatments = ReadGroups(numbers), np.zeros((0, 4), np.int32)
            for chunk, rewriter in zip(reader.chunks(), cycle(rewriters)):
                records = groups.list_records(chunk)
                if len(numbers) > len(treatments):
                    new = [_treatment(g, lookup, sites) for g in list(numbers)[len(treatments) :]]
                    treatments = np.concatenate([treatments, np.array(new, np.int32)])
                yield partial(rewriter.rewrite_records, chunk, records, treatments, *steps)

        # A rewriter's turn comes again only after its last job has ended.
        write(side_by_side(call, jobs(), len(rewriters)))
        changes = self._changes(*rewriters)
        if (
            outcome is State.ORIGINAL
            and changes.records
            and not changes.records_recalibrated_before
        ):
            raise DataError(
                f"{reader.name} has nothing to restore: no record shows a change by {PROGRAM}"
            )
        return changes

    def fastq(
        self,
        sources: Sequence[Source],
        outputs: Sequence[IO[bytes]],
        *,
        interleaved: bool = False,
        read_number: int | None = None,
        read_group: str | None = None,
        force: bool = False,
    ) -> Changes:
        """One file, or two of mates. A single file's titles tell the read number by default.

        Without `force`, reads that look like the model's own output are refused.
        """
        if read_group is not None and read_group not in self.model.read_groups:
            known = ", ".join(map(repr, list(self.model.read_groups)[:5])) or "none"
            raise UsageError(f"the model has no read group {read_group!r}; it has {known}")
        lookup = self.model.lookup()
        (rewriter,) = self._rewriters(lookup, ErrorSites(), [None])

        def write(batch: fastq.Batch, mates: list[int], output: IO[bytes]) -> None:
            marks = (
                np.tile(np.array(mates, np.uint8), len(batch)) if mates else batch.second_mates()
            )
            rewriter.rewrite_fastq(batch.text, batch.fields, marks, *lookup.rows[read_group])
            calls = rewriter.changes.sum(axis=1)
            self._check_scale(calls, sources[0].name)
            if not force and self._looks_recalibrated(calls):
                raise DataError(
                    f"{sources[0].name} seems to be recalibrated already: its qualities are spread "
                    "as this model writes them, and not as in the reads that it learned from. "
                    "Start from the original file, or give --force if this is the original"
                )
            output.write(batch.text)

        if len(sources) == 2:
            for pair in fastq.read_pairs(sources[0], sources[1], self.quality_scale):
                for mate, batch in enumerate(pair):
                    write(batch, [mate], outputs[mate])
        else:
            mates = [0, 1] if interleaved else [read_number - 1] if read_number else []
            for batch in fastq.read_batches(
                sources[0], self.quality_scale, interleaved=interleaved
            ):
                write(batch, mates, outputs[0])
        return self._changes(rewriter)

    def _check_scale(self, calls: NDArray[np.int64], name: str) -> None:
        if not (training := self.model.training) or not self.model.cycles:
            return
        known = calls[np.flatnonzero(training.held_out.before.calls)].sum()
        if is_old_scale(calls) and calls.sum() > max(2 * known, _ENOUGH_CALLS):
            raise DataError(
                f"the base qualities of {name} look like Phred+64, and the model has never seen "
                "most of them; if they are, give --quality-scale phred64"
            )

    def _looks_recalibrated(self, calls: NDArray[np.int64]) -> bool:
        usable = slice(layout.UNUSABLE + 1, None)
        if not self.model.training or calls[usable].sum() < _ENOUGH_CALLS:
            return False

        def distance(others: ArrayLike) -> float:
            shares = (x[usable] / max(x[usable].sum(), 1) for x in (calls, np.asarray(others)))
            return float(np.abs(np.subtract(*shares)).sum() / 2)

        held_out = self.model.training.held_out
        written = held_out.after.calls
        to_output = min(map(distance, (written, np.bincount(self.binning, written, len(calls)))))
        to_input = distance(held_out.before.calls)
        return to_output < _LIKE_THE_OUTPUT and to_input > to_output + _UNLIKE_THE_INPUT

    def _rewriters(
        self, lookup: Lookup, sites: ErrorSites, windows: Iterable[ReferenceWindow | None]
    ) -> list[Rewriter]:
        rows = sites.rows[np.lexsort([sites.rows[name] for name in ("action", "key", "sample")])]
        scale, caps = to_phred(self.quality_scale), _caps(rows, self.binning)
        return [Rewriter(lookup, scale, self.binning, rows, caps, window) for window in windows]

    def _changes(self, *done: Rewriter) -> Changes:
        def total(count: str) -> int:
            return sum(getattr(rewriter, count) for rewriter in done)

        return Changes(
            records=total("records"),
            records_without_qualities=total("without_qualities"),
            records_recalibrated_before=total("restored"),
            records_of_unknown_read_groups=total("unknown_group") if self.model.read_groups else 0,
            records_longer_than_model=total("longer"),
            calls_lowered_at_sites=total("lowered"),
            calls=np.sum([rewriter.changes for rewriter in done], axis=0),
        )


def _treatment(group: str, lookup: Lookup, sites: ErrorSites) -> tuple[int, ...]:
    rows = lookup.rows.get(group, lookup.rows[None])
    return (*rows, sites.sample_of.get(group, ANY_SAMPLE), group not in lookup.rows)
