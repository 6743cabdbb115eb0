"""Turn sites into queries for the kernel, and check them against the reference."""

import re
from array import array
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT
from miscall.classify.judging.alleles import Change, changes
from miscall.classify.pileup import Reads
from miscall.classify.sites import Sites
from miscall.errors import DataError
from miscall.formats.bases import BASES
from miscall.formats.caller_tables import FROM_REFERENCE
from miscall.formats.site_lists import Site
from miscall.molecules.queries import QUERY, Pool, Queries
from miscall.molecules.terms import COMMONEST

MAX_QUERIES = 20_000_000
NOT_JUDGED = -1
_COMMONEST = [[Change(0, 1, bytes([COMMONEST]))]]
_PAGE = 2048  # bases of the reference; one look-up takes as long as reading so many


def _word(bases: int, removed: int, added: int) -> int:
    """A QUERY's fields after its key."""
    return added << 48 | removed << 32 | bases


_SNVS: dict[tuple[str, ...], int] = {
    (ref, alt): _word(BASES.index(alt), 1, 1) for ref, alt in permutations(BASES, 2)
}


class QueryList:
    """One pass over the sites makes it, and finds every fault in their list."""

    def __init__(self, inputs: Sequence[Reads], sites: Sites, *, with_indels: bool) -> None:
        self.reads, self.sites, self._with_indels = inputs[0], sites, with_indels
        self._pool, self._page = Pool(), ("", 0, "")
        self.contigs: dict[str, int | None] = {}  # of the sites, in order, with their lengths
        self.off_reference = 0  # sites on contigs that the reference lacks
        # For each ALT in turn, its number of queries: 0 where the reads' header lacks the contig.
        self.sizes = array("i")
        words = array("q")
        for site in sites.read():
            self._check(site)
            self._add(site, words)
            if len(words) > 2 * MAX_QUERIES:
                raise DataError(
                    f"{sites.name}: over {MAX_QUERIES:,} alleles; judge fewer at a time"
                )
        self._check_contigs()
        rows = np.frombuffer(words, QUERY)
        self.queries, self.indexes = Queries.sorted_from(rows, self._pool)  # for each in turn

    def _add(self, site: Site, words: "array[int]") -> None:
        contig = self.reads.reader.header.contig_index.get(site.contig)
        origin = ((contig or 0) << CONTIG_SHIFT) + site.position
        if (
            contig is not None
            and site.position >= 0
            and (word := _SNVS.get((site.ref, *site.alts)))
        ):
            self.sizes.append(1)  # by far the commonest case
            words.extend((origin, word))
            return
        for allele in self._changes(site):
            self.sizes.append(NOT_JUDGED if not allele else 0 if contig is None else len(allele))
            for offset, removed, added in allele if contig is not None else ():
                word = _word(self._pool.offset_of(added), removed, len(added))
                words.extend((origin + offset, word))

    def _changes(self, site: Site) -> list[list[Change]]:
        if not site.alts and site.record is None:
            return _COMMONEST
        alleles = [changes(site.ref, alt) for alt in site.alts]
        return [
            allele
            if allele
            and site.position + allele[0].offset >= 0
            and (self._with_indels or allele[0].removed == len(allele[0].added))
            else []
            for allele in alleles
        ]

    def complete(self, site: Site) -> None:
        """Give a site of a table the reference's bases that it lacks."""
        if not site.ref and site.record is None:
            site.ref = FROM_REFERENCE
        if FROM_REFERENCE in site.ref:
            site.fill(re.sub("[^ACGT]", "N", self._reference(site, len(site.ref))))

    def _check(self, site: Site) -> None:
        reference = self.reads.reference
        if site.contig not in self.contigs:
            self.contigs[site.contig] = (
                reference.length(site.contig) if site.contig in reference else None
            )
        if (length := self.contigs[site.contig]) is None:
            # A VCF may have been called on a fuller reference. In a table, it is a slip.
            if self.sites.vcf_header is None:
                raise self._error(site, f"is on a contig that {reference.name} lacks")
            self.off_reference += 1
            return
        if site.position >= length and (site.record is None or any(self._changes(site))):
            raise self._error(site, f"is past the contig's end ({length:,})")
        if site.ref and (found := self._reference(site, len(site.ref))) != site.ref:
            pairs = zip(site.ref, found, strict=True)
            if any(ours != theirs and {ours, theirs} <= set(BASES) for ours, theirs in pairs):
                problem = f"has {site.ref[:20]} where {reference.name} has {found[:20]}"
                raise self._error(site, problem)
        self.complete(site)

    def _check_contigs(self) -> None:
        """Some sites may lie where the reads have no contig. If all do, the names don't match."""
        reader, reference = self.reads.reader, self.reads.reference
        shared = [name for name in self.contigs if name in reader.header.contig_index]
        for name in shared:
            length = reader.header.lengths[reader.header.contig_index[name]]
            reference.require(name, reader.name, length)
        if self.contigs and reader.header.contigs and not shared:
            raise DataError(
                f"{reader.name} has none of the contigs of {self.sites.name} (such as "
                f"{next(iter(self.contigs))!r}, against {reader.header.contigs[0]!r}); "
                "use sites and reads of one reference"
            )

    def _reference(self, site: Site, length: int) -> str:
        contig, start, letters = self._page
        if contig != site.contig or not start <= site.position <= start + len(letters) - length:
            contig, start = site.contig, site.position
            page = self.reads.reference.fetch(contig, start, start + length + _PAGE)
            self._page = contig, start, (letters := page.decode("latin-1"))
        return letters[site.position - start : site.position - start + length]

    def _error(self, site: Site, problem: str) -> DataError:
        cure = "use the reference of the sites"
        if self.sites.lines and site.contig in self.reads.reference:
            cure += ", and check how they count (--sites-format)"
        place = f"{repr(site.contig)[1:-1]}:{site.position + 1}"
        return DataError(f"{self.sites.name}, line {site.line}: {place} {problem}; {cure}")
