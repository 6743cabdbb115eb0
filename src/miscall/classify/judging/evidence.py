"""What the reads show for one allele at one position, and a file that holds it for many."""

import errno
import os
import tempfile
from contextlib import ExitStack

import numpy as np

from miscall.classify.judging.features import has_both_directions
from miscall.classify.judging.paper import context_as_read
from miscall.classify.judging.tallies import BASE_MASK, COMMONEST, commonest_allele, without_mates
from miscall.classify.model import PAPER, FeatureSet
from miscall.pileup.terms import Floats, Integers, Records

# All zeros stand for a site without coverage.
EVIDENCE = np.dtype(
    [
        ("allele", "u1"),
        ("is_reverse", "?"),  # the direction with the larger share of the allele
        ("is_two_way", "?"),  # both directions could show it
        ("context", "u1", (3,)),  # -2 to 0, as that direction reads it
        ("depth", "i4", (2,)),  # forward, reverse
        ("calls", "i4", (2,)),  # of the allele
        ("quality", "f4"),  # their mean
        ("reference_quality", "f4"),
        ("confirmed", "i4"),
        ("contradicted", "i4"),
        ("features", "f4", (6,)),
    ]
)
_SIZE = EVIDENCE.itemsize
_RAW = np.dtype((np.void, _SIZE))


def weigh(tallies: Records, queries: Integers, feature_set: FeatureSet) -> Records:
    """The evidence for each tally's query. Only the paper's method counts both mates."""
    site, context = np.arange(len(tallies)), tallies["context"]
    sums, reference = tallies["every_read"], context[:, 2]
    asked = queries[tallies["query"]] & BASE_MASK
    allele = np.where(asked == COMMONEST, commonest_allele(sums, reference), asked)
    if feature_set is not PAPER:
        # If the coins would hide every call of the allele, they are all turned over.
        calls = tallies["mates"]["calls"][site, 0, allele]
        sums = without_mates(
            tallies, (calls == sums["calls"][site, allele]).all(axis=1).astype(int)
        )

    evidence = np.zeros(len(tallies), EVIDENCE)
    evidence["allele"] = allele
    evidence["depth"] = sums["calls"].sum(axis=1)
    evidence["calls"] = sums["calls"][site, allele]
    fractions = evidence["calls"] / np.maximum(evidence["depth"], 1)
    evidence["is_reverse"] = fractions[:, 1] >= fractions[:, 0]
    evidence["is_two_way"] = has_both_directions(sums, allele)
    evidence["context"] = context_as_read(context, evidence["is_reverse"])
    evidence["quality"] = _mean_quality(sums, allele)
    evidence["reference_quality"] = _mean_quality(sums, reference)
    evidence["confirmed"] = tallies["confirmed"][site, allele]
    evidence["contradicted"] = tallies["witnessed"][site, allele, reference] * (allele != reference)
    evidence["features"] = feature_set.measure(sums, context, allele)
    return evidence


def _mean_quality(sums: Records, base: Integers) -> Floats:
    site = np.arange(len(sums))
    with np.errstate(invalid="ignore"):
        mean: Floats = sums["quality"][site, base].sum(axis=1) / sums["calls"][site, base].sum(
            axis=1
        )
    return mean


class EvidenceFile(ExitStack):
    """A temporary row for each query of each sample, to be read back in the order of the list."""

    def __init__(self, queries: Integers, samples: int) -> None:
        super().__init__()
        self._queries = queries
        self._descriptor = self.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        os.ftruncate(self._descriptor, samples * len(queries) * _SIZE)

    def write(self, sample: int, indexes: Integers, evidence: Records) -> None:
        for offset, row in zip(
            self._offsets(sample, indexes), evidence.view(_RAW).tolist(), strict=True
        ):
            if os.pwrite(self._descriptor, row, offset) < _SIZE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def read(self, sample: int, queries: Integers) -> Records:
        offsets = self._offsets(sample, np.searchsorted(self._queries, queries))
        return np.frombuffer(
            b"".join(os.pread(self._descriptor, _SIZE, at) for at in offsets), EVIDENCE
        )

    def _offsets(self, sample: int, indexes: Integers) -> list[int]:
        offsets: list[int] = ((sample * len(self._queries) + indexes) * _SIZE).tolist()
        return offsets
