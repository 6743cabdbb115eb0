"""A primer scheme, placed on the genome of some reads. `primers.pxi` applies it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.primer_schemes import Primer, read_primers
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath, open_input
from miscall.pileup.terms import Integers

MIRROR = -1 << 16  # a reverse primer's keys are taken from this, so that it reads as a forward one
_CURE = "use the primer BED that was made for this reference"
_LEAST_IDENTITY = 0.7  # a primer for another lineage has a few mismatches; chance gives a quarter


@dataclass(frozen=True)
class PrimerScheme:
    """A file that was read once, since it may be a pipe."""

    name: str
    primers: Sequence[Primer]

    @classmethod
    def read(cls, path: StrPath) -> Self:
        with open_input(path) as source:
            return cls(source.name, read_primers(source))

    @property
    def digest(self) -> str:
        """Tells schemes apart in saved counts, however their files were laid out."""
        import hashlib

        places = sorted({(p.contig, p.start, p.end, p.reverse) for p in self.primers})
        return hashlib.sha256(repr(places).encode()).hexdigest()[:16]

    def locate(self, reader: AlignmentReader, reference: Reference) -> Integers:
        """Sorted rows of the 5' edge, the 3' edge and the amplicon (-1 if it has no other side)."""
        self._require_fit(reader, reference)
        sides = defaultdict(set)
        for primer in self.primers:
            sides[primer.contig, primer.amplicon].add(primer.reverse)
        paired = [name for name, seen in sides.items() if name[1] and len(seen) == 2]
        numbers = {name: number for number, name in enumerate(paired)}
        rows = []
        for primer in self.primers:
            contig = reader.header.contig_index[primer.contig]
            origin, length = contig << CONTIG_SHIFT, reader.header.lengths[contig]
            start, end = origin + primer.start, origin + min(primer.end, length)
            edges = (MIRROR - end, MIRROR - start) if primer.reverse else (start, end)
            rows.append((*edges, numbers.get((primer.contig, primer.amplicon), -1)))
        return np.array(sorted(rows), np.int64)

    def _require_fit(self, reader: AlignmentReader, reference: Reference) -> None:
        header = reader.header
        for primer in self.primers:
            place = f"{self.name}, line {primer.line}: the primer"
            if (contig := header.contig_index.get(primer.contig)) is None:
                raise DataError(
                    f"{place} is on {primer.contig!r}, but {reader.name} has contigs such as "
                    f"{''.join(header.contigs[:1])!r}; {_CURE}, with the same contig names"
                )
            if primer.start >= header.lengths[contig]:
                raise DataError(f"{place} lies past the end of {primer.contig!r}; {_CURE}")
        spelled = [p for p in self.primers if p.sequence and p.contig in reference]
        misfits = [p for p in spelled if _identity(p, reference) < _LEAST_IDENTITY]
        if 2 * len(misfits) > len(spelled):
            raise DataError(
                f"{len(misfits):,} of the {len(spelled):,} primer sequences in {self.name} don't "
                f"match {reference.name}, as on line {misfits[0].line}; {_CURE}"
            )


def locate_primers(
    path: StrPath | None, reader: AlignmentReader, reference: Reference
) -> Integers | None:
    """The value for `Pileup.primers`."""
    return PrimerScheme.read(path).locate(reader, reference) if path else None


def _identity(primer: Primer, reference: Reference) -> float:
    """Of the 3' end, since a tail may precede it. Schemes spell reverse primers either way."""
    stated = bases.encode(primer.sequence.encode())[primer.start - primer.end :]
    forward = reference.codes(primer.contig, primer.start, primer.end)
    return max(
        float(np.mean((stated == strand) | (stated == bases.N) | (strand == bases.N)))
        for strand in (forward[-len(stated) :], bases.COMPLEMENT[forward[::-1]][-len(stated) :])
    )
