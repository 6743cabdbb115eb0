"""Notice mates that were corrected against each other, as by `fastp -c`.

Such a program overwrites a poor base call that faces a good one. So those hardly ever disagree,
while poor base calls that face other poor or middling ones still do.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from miscall.formats.fastq import Batch
from miscall.overlaps._count import count_poor_calls
from miscall.overlaps._records import fastq_of_chunk
from miscall.overlaps.pairs import Pairs
from miscall.overlaps.search import find_overlaps

WARNING = (
    "Warning: the mates seem to have been corrected against each other, as by fastp -c. That hides "
    "errors where they overlap, so the error rate is too low; use the reads from before that step."
)

_FIRST_PAIRS = 50_000  # these show it in the cleanest of our real runs
# Against what the qualities state, real runs have about half as many of the first kind of
# disagreement as of the second, or more. After fastp -c they have none.
_MOST_LEFT = 0.25
_LEAST_EVIDENCE = 3.0  # standard deviations below that


class CorrectionCheck:
    def __init__(self, least_evidence: float = _LEAST_EVIDENCE) -> None:
        self._pairs, self._least = 0, least_evidence
        self._disagreements = np.zeros((2, 2))  # mate not good, or good; seen, and as stated

    def add(self, pairs: Pairs, overlaps: NDArray[np.void]) -> None:
        first, second = pairs.first, pairs.second
        overlaps = overlaps[: max(_FIRST_PAIRS - self._pairs, 0)]
        count_poor_calls(
            first.text, first.fields, second.text, second.fields, overlaps, self._disagreements
        )
        self._pairs += len(pairs)

    @property
    def found(self) -> bool:
        (others, stated_others), (seen, stated) = self._disagreements.tolist()
        if not others or not stated:
            return False
        share = _MOST_LEFT * stated / (_MOST_LEFT * stated + stated_others)
        expected = share * (seen + others)
        return bool(expected - seen - 0.5 > self._least * np.sqrt(expected * (1 - share)))


def look_corrected(chunks: Iterable[bytearray], least_evidence: float = _LEAST_EVIDENCE) -> bool:
    """For BAM records in any order, aligned or not."""
    text, fields, _, _ = fastq_of_chunk(bytearray().join(chunks))
    rows, waiting = [], dict[bytes, int]()
    for row, (title, letters, _) in enumerate(fields.tolist()):
        name = bytes(text[title : text.index(b" ", title, letters)])
        if (mate := waiting.setdefault(name, row)) != row:
            rows.append((mate, row))
    pairs = Pairs(*(Batch(text, fields[side], 1) for side in np.array(rows, int).reshape(-1, 2).T))
    check = CorrectionCheck(least_evidence)
    check.add(pairs, find_overlaps(pairs))
    return check.found
