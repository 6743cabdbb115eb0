"""Judge a list of sites by the reads: one pass over the reads, between two over the list."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice

import numpy as np

from miscall.classify.judging.decisions import (
    Decision,
    JudgedSite,
    across_bases,
    across_samples,
    carried_alleles,
    judge_site,
)
from miscall.classify.judging.evidence import EvidenceFile, weigh
from miscall.classify.judging.queries import QueryMaker
from miscall.classify.pileup import Reads, tally_queries
from miscall.classify.sites import Sites
from miscall.classify.verdicts import Judge, Verdict
from miscall.formats.bases import BASES
from miscall.formats.site_lists import Site
from miscall.pileup.terms import Integers, Records

_ROWS_PER_BATCH = 1024
_FIELDS_PER_BATCH = 1 << 19
_VERDICTS = tuple(Verdict)


class Classifier(ExitStack):
    """Making one checks the sites and reads the reads. Iterating gives the sites in their order.

    `columns` gives the VCF sample for each of `reads.samples`, or for the pooled reads.
    """

    def __init__(
        self, reads: Reads, sites: Sites, judge: Judge, columns: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.reads = reads
        self.sites = sites
        self.judge = judge
        self.query_maker = QueryMaker(reads, sites)
        self._columns = columns or [0]
        queries = self.query_maker.all_queries()
        with ExitStack() as stack:
            self._file = stack.enter_context(EvidenceFile(queries, len(self._columns)))
            self._weigh(queries)
            self.push(stack.pop_all())

    def __iter__(self) -> Iterator[JudgedSite]:
        by_rows = max(_ROWS_PER_BATCH // len(self._columns), 64)
        size = min(by_rows, _FIELDS_PER_BATCH // (len(self.sites.samples) + 1)) + 1
        sites = self.sites.read()
        while batch := list(islice(sites, size)):
            yield from self._judge_batch(batch)

    def _weigh(self, queries: Integers) -> None:
        sums = [(0, 0)]

        def store(sample: int, tallies: Records) -> None:
            evidence = weigh(tallies, queries, self.judge.model.feature_set)
            self._file.write(sample, tallies["query"], evidence)
            sums.append((len(evidence), int(evidence["depth"].sum())))

        self.read_counts = tally_queries(self.reads, queries, store)
        covered, depth = map(sum, zip(*sums, strict=True))
        self.judge = replace(self.judge, mean_depth=depth / max(covered, 1))

    def _judge_batch(self, sites: list[Site]) -> Iterator[JudgedSite]:
        for site in sites:
            self.query_maker.complete(site)
        alleles = [self.query_maker.of(site) for site in sites]
        flat = [query for site in alleles for allele in site for query in allele or ()]
        queries = np.array(flat, np.int64)
        by_sample = [self._decisions(s, queries) for s in range(len(self._columns))]
        for site, wanted in zip(sites, alleles, strict=True):
            genotypes = [carried_alleles(site, column) for column in self._columns]
            decisions: list[Decision | None] = []
            for number, bases in enumerate(wanted, 1):
                if bases is None:
                    decisions.append(None)
                    continue
                samples = [across_bases(list(islice(rows, len(bases)))) for rows in by_sample]
                carries = [number in genotype for genotype in genotypes if genotype is not None]
                decisions.append(across_samples(samples, carries))
            _name_commonest(site, decisions)
            yield judge_site(site, decisions)

    def _decisions(self, sample: int, queries: Integers) -> Iterator[Decision]:
        evidence = self._file.read(sample, queries)
        judged = self.judge(evidence, queries)
        verdicts = (_VERDICTS[verdict] for verdict in judged["verdict"].tolist())
        return map(Decision, verdicts, judged["posterior"].tolist(), evidence, judged)


def _name_commonest(site: Site, decisions: list[Decision | None]) -> None:
    """Give a site that was listed without ALT the base that the reads show."""
    if site.alts or not decisions or not decisions[0]:
        return
    evidence = decisions[0].evidence
    if evidence is not None and evidence["calls"].any():
        site.alts = [BASES[evidence["allele"]]]
