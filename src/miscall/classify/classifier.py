"""Judge a list of sites by the reads: one pass over the reads, between two over the list."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from miscall.classify.judging.causes import CAUSES
from miscall.classify.judging.decisions import (
    Decision,
    JudgedSite,
    across_bases,
    across_samples,
    judge_site,
)
from miscall.classify.judging.evidence import EVIDENCE, weigh
from miscall.classify.judging.false_discoveries import FalseDiscoveries
from miscall.classify.judging.queries import NOT_JUDGED, QueryList
from miscall.classify.judging.rows_file import RowsFile
from miscall.classify.model import PAPER
from miscall.classify.pileup import Reads, tally_queries
from miscall.classify.profile.observations import Observations, choose_windows
from miscall.classify.profile.run import Profile
from miscall.classify.sites import Sites
from miscall.classify.verdicts import JUDGEMENT, Judge, Verdict
from miscall.formats.bases import BASES
from miscall.formats.site_lists import Site
from miscall.pileup.terms import Floats, Integers, Records

_ROWS_PER_BATCH = 4096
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
        is_paper = judge.model.feature_set is PAPER
        self.reads, self.sites, self.judge = replace(reads, as_stated=is_paper), sites, judge
        self.listed = QueryList(reads, sites, with_indels=not is_paper)
        self.columns = columns or [0]
        shape = len(self.listed.queries), len(self.columns)
        with ExitStack() as stack:
            self._evidence = stack.enter_context(RowsFile(EVIDENCE, *shape))
            self._judged = stack.enter_context(RowsFile(JUDGEMENT, *shape))
            self.profiles = self._read_the_reads(with_profiles=not is_paper)
            self._discoveries = [self._judge_sample(s) for s in range(len(self.columns))]
            self.push(stack.pop_all())

    def __iter__(self) -> Iterator[JudgedSite]:
        by_rows = max(_ROWS_PER_BATCH // len(self.columns), 64)
        size = min(by_rows, _FIELDS_PER_BATCH // (len(self.sites.samples) + 1)) + 1
        sites, alleles, queries = self.sites.read(), 0, 0
        while batch := list(islice(sites, size)):
            counts = [len(site.alts) or int(site.record is None) for site in batch]
            sizes = self.listed.sizes[alleles : (alleles := alleles + sum(counts))]
            wanted = sum(sizes) + sizes.count(NOT_JUDGED)
            indexes = self.listed.indexes[queries : (queries := queries + wanted)].astype(np.int64)
            yield from self._judge_batch(batch, counts, iter(sizes), indexes)

    def _read_the_reads(self, *, with_profiles: bool) -> list[Profile]:
        queries, sums = self.listed.queries, [(0, 0)]
        header, reference = self.reads.reader.header, self.reads.reference
        windows = choose_windows(header, reference, queries["key"], len(self.columns))
        is_wanted = with_profiles and len(queries)
        observed = [Observations(windows if is_wanted else windows[:0]) for _ in self.columns]

        def store(sample: int, tallies: Records) -> None:
            evidence = weigh(tallies, queries[tallies["query"]], self.judge.model.feature_set)
            self._evidence.write(sample, tallies["query"], evidence)
            sums.append((evidence["depth"].any(axis=1).sum(), evidence["depth"].sum()))

        self.read_counts = tally_queries(self.reads, queries, store, observed)
        covered, depth = np.sum(sums, axis=0).tolist()
        self.judge = replace(self.judge, mean_depth=depth / max(covered, 1))
        return [Profile.learn(its, its.bases(header, reference)) for its in observed]

    def _judge_sample(self, sample: int) -> FalseDiscoveries:
        discoveries = FalseDiscoveries()
        starts = range(0, len(self.listed.queries), _ROWS_PER_BATCH)
        with ThreadPoolExecutor(self.reads.threads) as pool:
            for chances in pool.map(partial(self._judge_rows, sample), starts):
                discoveries.add(chances)
        return discoveries

    def _judge_rows(self, sample: int, start: int) -> Floats:
        """Returns, for each allele that stands, its chance of being false."""
        keys = self.listed.queries["key"][start : start + _ROWS_PER_BATCH]
        indexes = np.arange(start, start + len(keys))
        judged = self.judge(self._evidence.read(sample, indexes), keys, self.profiles[sample])
        self._judged.write(sample, indexes, judged)
        chances = judged["false_chance"]
        return np.asarray(chances[(judged["verdict"] != Verdict.ERROR) & ~np.isnan(chances)])

    def _judge_batch(
        self, sites: list[Site], counts: list[int], sizes: Iterator[int], indexes: Integers
    ) -> Iterator[JudgedSite]:
        by_sample = [self._decisions(sample, indexes) for sample in range(len(self.columns))]
        is_alone = len(self.sites.samples) <= 1
        for site, count in zip(sites, counts, strict=True):
            decisions: list[Decision | None] = []
            for number, size in enumerate(islice(sizes, count), 1):
                if size == NOT_JUDGED:
                    decisions.append(None)
                elif size == 1 and is_alone:  # by far the commonest case
                    decisions.append(next(by_sample[0]))
                else:
                    samples = [across_bases(list(islice(rows, size))) for rows in by_sample]
                    decisions.append(across_samples(samples, site, number, self.columns))
            self.listed.complete(site)
            if site.record is None:
                _name_commonest(site, decisions)
            yield judge_site(site, decisions, self.judge.fdr)

    def _decisions(self, sample: int, indexes: Integers) -> Iterator[Decision]:
        judged = self._judged.read(sample, indexes)
        return map(
            Decision,
            map(_VERDICTS.__getitem__, judged["verdict"].tolist()),
            judged["posterior"].tolist(),
            map(CAUSES.__getitem__, judged["cause"].tolist()),
            self._discoveries[sample].rates(judged["false_chance"]).tolist(),
            self._evidence.read(sample, indexes),
            judged,
        )


def _name_commonest(site: Site, decisions: list[Decision | None]) -> None:
    """Give a site that was listed without ALT the base that the reads show."""
    if site.alts or not decisions or not decisions[0]:
        return
    evidence = decisions[0].evidence
    if evidence is not None and evidence["calls"].any():
        site.alts = [BASES[evidence["allele"]]]
