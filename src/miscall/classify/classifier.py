"""Judge a list of sites by the reads: learn each library's profile, then weigh each allele."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice, repeat

import numpy as np

from miscall import syscall
from miscall.classify.judging import evidence
from miscall.classify.judging.decisions import (
    Decision,
    JudgedSite,
    across_bases,
    across_samples,
    judge_site,
)
from miscall.classify.judging.false_discoveries import FalseDiscoveries
from miscall.classify.judging.normal import compare_with_normal
from miscall.classify.judging.paper import judge_as_published
from miscall.classify.judging.queries import NOT_JUDGED, QueryList
from miscall.classify.judging.rows_file import RowsFile
from miscall.classify.model import Model
from miscall.classify.pileup import Library, Reads
from miscall.classify.sites import Sites
from miscall.classify.verdicts import ROW, WEIGHTS, Judge, Verdict
from miscall.formats.bases import BASES
from miscall.formats.site_lists import Site
from miscall.model.posterior import posterior
from miscall.model.profile import Profile, learn_profiles
from miscall.molecules.piles import Piles, gather
from miscall.pileup.terms import Integers, Records

_ROWS_PER_BATCH = 1024
_FIELDS_PER_BATCH = 1 << 19
_ROWS_PER_KIND = 128  # of the molecules that lack an allele; in a deeper pile, they stand for all
_VERDICTS = tuple(Verdict)


class Classifier(ExitStack):
    """Making one checks the sites and reads the reads. Iterating gives the sites in their order."""

    def __init__(self, reads: Reads | Sequence[Reads], sites: Sites, judge: Judge) -> None:
        super().__init__()
        self.inputs = (
            [reads] if isinstance(reads, Reads) else sorted(reads, key=lambda r: r.is_normal)
        )
        self.sites, self.judge = sites, judge
        self.libraries = [library for reads in self.inputs for library in reads.libraries]
        self.normal = self.libraries[-1] if self.inputs[-1].is_normal else None
        own = self.libraries[: len(self.libraries) - bool(self.normal)]
        # The samples that give verdicts. The rows of replicates' joint one replace the first's.
        self.samples = own
        if judge.replicates:
            self.samples = [own[0]._replace(name="+".join(dict.fromkeys(its.name for its in own)))]
        self.listed = QueryList(self.inputs, sites, with_indels=not judge.is_paper)
        self.profiles: dict[str, Profile] = {}
        self.read_counts: Counter[str] = Counter()
        self.tagged_molecules, self._covered, self._depth = 0, 0, 0
        shape = len(self.listed.queries), len(self.libraries)
        with ExitStack() as stack:
            self._rows = stack.enter_context(RowsFile(ROW, *shape))
            self._weights = stack.enter_context(RowsFile(WEIGHTS, *shape))
            if isinstance(judge.model, Model):
                for reads in self.inputs:
                    self._weigh(reads, judge.model)
            else:
                self._judge_as_published()
            self._discoveries = [FalseDiscoveries() for _ in self.samples]
            for start in range(0, shape[0], _ROWS_PER_BATCH):
                self._settle(np.arange(start, min(start + _ROWS_PER_BATCH, shape[0])), len(own))
            self.push(stack.pop_all())

    @property
    def mean_depth(self) -> float:
        """At the covered sites."""
        return self._depth / max(self._covered, 1)

    def __iter__(self) -> Iterator[JudgedSite]:
        by_rows = max(_ROWS_PER_BATCH // len(self.libraries), 64)
        size = min(by_rows, _FIELDS_PER_BATCH // (len(self.sites.samples) + 1)) + 1
        sites, alleles, queries = self.sites.read(), 0, 0
        while batch := list(islice(sites, size)):
            counts = [len(site.alts) or int(site.record is None) for site in batch]
            sizes = self.listed.sizes[alleles : (alleles := alleles + sum(counts))]
            wanted = sum(sizes) + sizes.count(NOT_JUDGED)
            indexes = self.listed.indexes[queries : (queries := queries + wanted)].astype(np.int64)
            yield from self._judge_batch(batch, counts, iter(sizes), indexes)

    def rows_of(self, library: int, indexes: Integers) -> Records:
        """ROW for some of `listed.queries`."""
        rows = self._rows.read(library, indexes)
        for name in ("posterior", "false_chance", "limit"):
            rows[name][~rows["is_covered"]] = np.nan
        rows["verdict"][~rows["is_covered"]] = Verdict.NO_COVERAGE
        return rows

    def _weigh(self, reads: Reads, model: Model) -> None:
        if model.profiles:
            names = [its.name for its in self.libraries]
            profiles = {its.sample: model.profile_for(its.name, names) for its in reads.libraries}
        else:
            profiles = learn_profiles(reads, everywhere=self.judge.learns_everywhere)
        self.profiles |= {its.name: profiles[its.sample] for its in reads.libraries}
        numbers = {its.sample: self.libraries.index(its) for its in reads.libraries}
        has_primers, panel = reads.primers is not None, self.judge.panel

        def store(sample: str, piles: Piles) -> None:
            explanations, weights = profiles[sample].weigh(
                piles, has_primers=has_primers, panel=panel
            )
            rows, indexes = (
                evidence.describe(explanations, profiles[sample]),
                piles.alleles["query"],
            )
            self.judge.decide(rows, posterior([weights]))
            self._rows.write(numbers[sample], indexes, rows)
            if self.judge.replicates:
                self._weights.write(numbers[sample], indexes, evidence.packed(weights))

        queries = dict.fromkeys(profiles, self.listed.queries)
        self.read_counts.update(gather(reads, queries, store, _ROWS_PER_KIND))

    def _judge_as_published(self) -> None:
        keys, bases = self.listed.queries.rows["key"], self.listed.queries.rows["bases"]
        measured = []
        for reads in self.inputs:
            by_sample = syscall.measure(reads, keys, bases, reads.sample_of)
            measured += [by_sample[library.sample] for library in reads.libraries]
            queries = dict.fromkeys(by_sample, self.listed.queries)
            self.read_counts.update(gather(reads, queries, lambda *_: None, 0))
        judge = partial(judge_as_published, self.judge, depth=syscall.mean_depth(*measured))
        for start in range(0, len(keys), _ROWS_PER_BATCH):
            indexes = np.arange(start, min(start + _ROWS_PER_BATCH, len(keys)))
            for library, rows in enumerate(measured):
                self._rows.write(library, indexes, judge(rows[indexes], keys[indexes]))

    def _settle(self, indexes: Integers, own: int) -> None:
        """Join replicates, compare with the normal, and count what the whole list needs."""
        normal = self.rows_of(own, indexes) if self.normal else None
        for number, discoveries in enumerate(self._discoveries):
            rows = self.rows_of(number, indexes)
            if self.judge.replicates:
                rows = evidence.pooled([self.rows_of(library, indexes) for library in range(own)])
                weights = (self._weights.read(library, indexes) for library in range(own))
                self.judge.decide(rows, posterior(list(map(evidence.unpacked, weights))))
            if normal is not None:
                compare_with_normal(rows, normal)
            if self.judge.replicates or self.normal:
                self._rows.write(number, indexes, rows)
            discoveries.add(rows["false_chance"][rows["verdict"] > Verdict.NO_ALT_CALLS])
            self._covered += int(rows["depth"].any(axis=1).sum())
            self._depth += int(rows["depth"].sum())
            self.tagged_molecules += int(rows["tagged"].sum())

    def _judge_batch(
        self, sites: list[Site], counts: list[int], sizes: Iterator[int], indexes: Integers
    ) -> Iterator[JudgedSite]:
        by_sample = [self._decisions(*sample, indexes) for sample in enumerate(self.samples)]
        if self.normal and len(self.sites.samples) > 1:
            by_sample.append(self._decisions(len(self.libraries) - 1, self.normal, indexes))
        is_alone = len(self.sites.samples) <= 1 and len(by_sample) == 1
        columns = {library.column for library in self.libraries}
        for site, count in zip(sites, counts, strict=True):
            decisions: list[Decision | None] = []
            for number in range(1, count + 1):
                if (size := next(sizes)) == NOT_JUDGED:
                    decisions.append(None)
                elif size == 1 and is_alone:  # by far the commonest case
                    decisions.append(next(by_sample[0]))
                else:
                    every = [across_bases(list(islice(rows, size))) for rows in by_sample]
                    own = every[: len(self.samples)]
                    decision = across_samples(
                        own, site, number, columns | self.sites.normal_columns
                    )
                    decision.samples = every
                    decisions.append(decision)
            self.listed.complete(site)
            if site.record is None:
                _name_commonest(site, decisions)
            yield judge_site(site, decisions)

    def _decisions(self, number: int, library: Library, indexes: Integers) -> Iterator[Decision]:
        rows, limit = self.rows_of(number, indexes), self.judge.fdr
        rates = np.full(len(rows), math.nan)
        if library is not self.normal:
            rates = self._discoveries[number].rates(rows["false_chance"])
            # An error stands in no list, so it has only its own chance.
            rates = np.where(rows["verdict"] == Verdict.ERROR, rows["false_chance"], rates)
        is_noise = (
            (rows["verdict"] > Verdict.IN_NORMAL) & ~(rates <= (limit or 0)) & (limit is not None)
        )
        return map(
            Decision,
            repeat(library),
            map(_VERDICTS.__getitem__, rows["verdict"].tolist()),
            *(column.tolist() for column in (rows["posterior"], rows["cause"], rates)),
            *(column.tolist() for column in (is_noise, rows["is_in_normal"])),
            *(rows[name].tolist() for name in ("fraction", "limit")),
            rows,
        )


def _name_commonest(site: Site, decisions: list[Decision | None]) -> None:
    """Give a site that was listed without ALT the base that the reads show."""
    if site.alts or not decisions or not decisions[0]:
        return
    row = decisions[0].row
    if row is not None and row["calls"].any():
        site.alts = [BASES[row["allele"]]]
