"""Turn sites into queries for the kernel, and check them against the reference."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT
from miscall.classify.judging.tallies import COMMONEST, QUERY_SHIFT
from miscall.classify.pileup import Reads
from miscall.classify.sites import Sites
from miscall.errors import DataError
from miscall.formats.bases import BASES
from miscall.formats.site_lists import Site
from miscall.pileup.terms import Integers

MAX_QUERIES = 20_000_000
_CODES = {base: code for code, base in enumerate(BASES)}


@dataclass
class QueryMaker:
    reads: Reads
    sites: Sites
    contigs: dict[str, None] = field(default_factory=dict)  # of the sites, in order
    off_reference: int = 0  # sites on contigs that the reference lacks

    def all_queries(self) -> Integers:
        """Sorted and distinct. This pass also finds every fault in the list."""
        collected = array("q")
        for site in self.sites.read():
            self._check(site)
            for queries in self.of(site):
                collected.extend(queries or ())
            if len(collected) > MAX_QUERIES:
                raise DataError(
                    f"{self.sites.name}: over {MAX_QUERIES:,} alleles; judge fewer at a time"
                )
        self._check_contigs()
        found = np.frombuffer(collected, np.int64)
        found.sort()
        return found[np.r_[True, found[1:] != found[:-1]]] if len(found) else found

    def of(self, site: Site) -> list[list[int] | None]:
        """For each ALT, a query per changed base; None if it is no substitution.

        The list is empty where the reads' header lacks the contig.
        """
        contig = self.reads.reader.header.contig_index.get(site.contig)
        first = (contig or 0) << CONTIG_SHIFT | site.position
        result: list[list[int] | None] = []
        for changes in _changes(site):
            if not changes:
                result.append(None)
            elif contig is None:
                result.append([])
            else:
                result.append([(first + at) << QUERY_SHIFT | base for at, base in changes])
        return result

    def complete(self, site: Site) -> None:
        """Give a site of a plain list its reference base."""
        if not site.ref and site.record is None:
            base = self._reference(site, 1)
            site.ref = base if base in _CODES else "N"

    def _check(self, site: Site) -> None:
        self.contigs[site.contig] = None
        reference = self.reads.reference
        if site.contig not in reference:
            # A VCF may have been called on a fuller reference. In a table, it is a slip.
            if site.record is None:
                raise self._error(site, f"is on a contig that {reference.name} lacks")
            self.off_reference += 1
            return
        length = reference.length(site.contig)
        if site.position >= length and (site.record is None or any(_changes(site))):
            raise self._error(site, f"is past the contig's end ({length:,})")
        if site.ref and (found := self._reference(site, len(site.ref))) != site.ref:
            pairs = zip(site.ref, found, strict=True)
            if any(ours != theirs and {ours, theirs} <= _CODES.keys() for ours, theirs in pairs):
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
        start = site.position
        return self.reads.reference.fetch(site.contig, start, start + length).decode("latin-1")

    def _error(self, site: Site, problem: str) -> DataError:
        cure = "use the reference of the sites"
        if site.record is None and site.contig in self.reads.reference:
            cure += ", and check how they count (--sites-format)"
        place = f"{repr(site.contig)[1:-1]}:{site.position + 1}"
        return DataError(f"{self.sites.name}, line {site.line}: {place} {problem}; {cure}")


def _changes(site: Site) -> Iterator[list[tuple[int, int]]]:
    """For each ALT, the offset and code of each substituted base."""
    if not site.alts and site.record is None:
        yield [(0, COMMONEST)]
    for alt in site.alts:
        if site.position < 0 or len(alt) != len(site.ref) or (site.ref + alt).strip(BASES):
            yield []
        elif len(alt) == 1 and alt != site.ref:  # by far the commonest case
            yield [(0, _CODES[alt])]
        else:
            yield [(at, _CODES[base]) for at, base in enumerate(alt) if base != site.ref[at]]
