"""Apply a model to alignments or FASTQ in one streaming pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader
from miscall.alignments._window import ReferenceWindow
from miscall.errors import DataError, UsageError
from miscall.formats import fastq
from miscall.formats.error_sites import ErrorSite
from miscall.formats.quality_scales import to_phred
from miscall.formats.reference import Reference
from miscall.formats.streams import Source
from miscall.pileup import history
from miscall.pileup.history import State
from miscall.pileup.known_errors import locate_errors
from miscall.recalibrate._rewrite import Rewriter
from miscall.recalibrate.assessment import ERROR_RATES
from miscall.recalibrate.bins import UNBINNED, Binning
from miscall.recalibrate.model import Model
from miscall.stats.phred import phred


@dataclass(frozen=True)
class SiteRates:
    """Sorted keys, doubled and plus one for the reverse strand, with their error rates."""

    keys: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    rates: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))

    def caps(self, binning: Binning) -> NDArray[np.uint8]:
        """The highest quality at each site: a level that binning can't raise again."""
        levels = np.unique(binning)
        qualities = np.rint(phred(np.maximum(self.rates, ERROR_RATES[-1])))
        return levels.take(np.searchsorted(levels, qualities, side="right") - 1, mode="clip")


def locate_sites(sites: Iterable[ErrorSite], reader: AlignmentReader) -> SiteRates:
    """A site that is listed twice takes its higher rate."""
    errors = np.sort(locate_errors(sites, reader), order="rate")[::-1]
    keys, first = np.unique(2 * errors["key"] + errors["reverse"], return_index=True)
    return SiteRates(keys, errors["rate"][first])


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
        sites: SiteRates | None = None,
        reference: Reference | None = None,
    ) -> Changes:
        """Hand `write` the new chunks, which go under `history.with_run` of the same `outcome`.

        State.ORIGINAL only undoes earlier runs. The reference spells out any "=" in SEQ.
        """
        history.require_way_back(reader.header, reader.name)
        unmarked = history.has_unmarked_changes(reader.header)
        window = ReferenceWindow(reference, reader.header, reader.name) if reference else None
        rewriter = self._rewriter(sites or SiteRates(), window)
        # Sites and bins can't compound, so without a model they add to an earlier run.
        undo = outcome is State.ORIGINAL or bool(self.model.read_groups)
        steps = unmarked, undo, outcome is State.KEPT, outcome is State.ORIGINAL
        write(rewriter.rewrite_records(chunk, reader.name, *steps) for chunk in reader.chunks())
        if outcome is State.ORIGINAL and rewriter.records and not rewriter.restored:
            raise DataError(
                f"{reader.name} has nothing to restore: no record shows a change by "
                f"{history.PROGRAM}"
            )
        return self._changes(rewriter)

    def fastq(
        self,
        sources: Sequence[Source],
        outputs: Sequence[IO[bytes]],
        *,
        interleaved: bool = False,
        read_number: int | None = None,
        read_group: str | None = None,
    ) -> Changes:
        """One file, or two of mates. A single file's titles tell the read number by default."""
        if read_group is not None and read_group not in self.model.read_groups:
            known = ", ".join(map(repr, list(self.model.read_groups)[:5])) or "none"
            raise UsageError(f"the model has no read group {read_group!r}; it has {known}")
        group = None if read_group is None else read_group.encode(errors="surrogateescape")
        rewriter = self._rewriter(SiteRates())

        def write(batch: fastq.Batch, mates: list[int], output: IO[bytes]) -> None:
            marks = (
                np.tile(np.array(mates, np.uint8), len(batch)) if mates else batch.second_mates()
            )
            rewriter.rewrite_fastq(batch.text, batch.fields, marks, group)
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

    def _rewriter(self, sites: SiteRates, window: ReferenceWindow | None = None) -> Rewriter:
        scale, caps = to_phred(self.quality_scale), sites.caps(self.binning)
        return Rewriter(self.model.lookup(), scale, self.binning, sites.keys, caps, window)

    def _changes(self, done: Rewriter) -> Changes:
        return Changes(
            records=done.records,
            records_without_qualities=done.without_qualities,
            records_recalibrated_before=done.restored,
            records_of_unknown_read_groups=done.unknown_group if self.model.read_groups else 0,
            records_longer_than_model=done.longer,
            calls_lowered_at_sites=done.lowered,
            calls=done.changes,
        )
