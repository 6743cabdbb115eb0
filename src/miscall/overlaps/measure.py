"""One pass over unaligned pairs: find their overlaps, and count them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from miscall.errors import UsageError
from miscall.formats.quality_scales import OLD_SCALE_WARNING
from miscall.formats.streams import Source
from miscall.overlaps.corrected import WARNING, CorrectionCheck
from miscall.overlaps.counting import OverlapCounter, OverlapCounts
from miscall.overlaps.pairs import Pairs, read_pairs
from miscall.overlaps.search import find_overlaps


@dataclass(frozen=True)
class Measurement:
    counts: OverlapCounts
    warnings: list[str]
    unpaired_reads: int
    stopped_early: bool  # at `max_pairs`, with more pairs to come


def measure_overlaps(
    sources: Sequence[Source],
    *,
    quality_scale: str = "phred33",
    min_baseq: int = 0,
    max_pairs: int | None = None,
    threads: int = 1,
) -> Measurement:
    """`sources` are two FASTQ files of mates, or one FASTQ, SAM, BAM or CRAM that holds both."""
    if max_pairs is not None and max_pairs < 1:
        raise UsageError(f"max_pairs must be at least 1, not {max_pairs}")
    counter, correction = OverlapCounter(min_baseq), CorrectionCheck()
    unpaired, seen = list[int](), 0

    def examine(pairs: Pairs) -> None:
        overlaps = find_overlaps(pairs)
        counter.add(pairs, overlaps)
        correction.add(pairs, overlaps)

    # Reading is half of the work, so a second thread takes the other half, a batch behind.
    with ThreadPoolExecutor(1) as helper:
        behind = None
        for batch in read_pairs(sources, quality_scale, unpaired.append):
            pairs = batch if max_pairs is None else batch.head(max_pairs - seen)
            if threads == 1:
                examine(pairs)
            else:
                if behind:
                    behind.result()
                behind = helper.submit(examine, pairs)
            seen += len(batch)
            if max_pairs is not None and seen > max_pairs:
                break
        if behind:
            behind.result()
    counts = counter.counts()
    warnings = [OLD_SCALE_WARNING] * counts.looks_like_phred64 + [WARNING] * correction.found
    return Measurement(counts, warnings, sum(unpaired), stopped_early=seen > counts.pairs)
