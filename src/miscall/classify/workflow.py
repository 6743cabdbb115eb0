"""syscall-classify as a function."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from miscall import syscall
from miscall.alignments import AlignmentReader, ReadFilter, open_alignments
from miscall.classify.classifier import Classifier
from miscall.classify.judging.candidates import CandidateRule, find_candidates
from miscall.classify.judging.samples import Input, match_normal, match_samples, require_same_sample
from miscall.classify.model import Model, bundled_model, load_model
from miscall.classify.output.columns import JudgedAllele, alleles_of, judged_allele
from miscall.classify.output.findings import describe
from miscall.classify.output.statistics import RunStatistics
from miscall.classify.output.writers import Request, open_writers
from miscall.classify.pileup import Library, Reads
from miscall.classify.sites import SiteList, Sites, open_sites
from miscall.classify.verdicts import Judge
from miscall.errors import DataError, UsageError
from miscall.formats import streams
from miscall.formats.outputs import Outputs, staged
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath
from miscall.model.panel import read_panel
from miscall.pileup.primers import PrimerScheme
from miscall.pileup.read_checks import looks_like_phred64, read_warnings
from miscall.report.findings import Findings, sample_from_path

_GUESSED = (
    "Warning: reads whose base qualities are all 0 or 1 are no evidence. If those qualities are "
    "placeholders, set the reads' QUAL to *."
)


@dataclass(frozen=True)
class Classification:
    alleles: list[JudgedAllele]  # in the order of the sites; empty if they went to `output`
    model: Model | syscall.Model  # as --save-model saves it
    findings: Findings


def syscall_classify(
    input: StrPath | Sequence[StrPath],
    reference: StrPath,
    sites: SiteList | None = None,
    *,
    site: str | Sequence[str] | None = None,
    output: StrPath | None = None,
    format: str | None = None,
    with_features: bool = False,
    drop_filtered: bool = False,
    write_index: bool = False,
    het: StrPath | None = None,
    errors: StrPath | None = None,
    sites_format: str | None = None,
    min_alt_fraction: float = CandidateRule.min_fraction,
    min_alt_reads: int = CandidateRule.min_reads,
    sample: str | None = None,
    normal: StrPath | None = None,
    replicates: bool = False,
    features: str | None = None,
    model: StrPath | None = None,
    train: bool = False,
    labels: str = "relaxed",
    save_model: StrPath | None = None,
    threshold: float = Judge.threshold,
    fdr: float | None = None,
    panel: StrPath | None = None,
    primers: StrPath | None = None,
    seed: int = 0,
    threads: int = 1,
    arguments: Sequence[str] = (),
    outputs: Outputs | None = None,
    **read_filter: Any,
) -> Classification:
    """`sites` is a file, a DataFrame, or rows of contig, position (from 1), REF and ALT."""
    paths = streams.listed(input)
    used = _choose_model(model, features)
    judge = Judge(used, threshold, None, fdr, replicates, learns_everywhere=train)
    _check_options(judge, paths, normal)
    request = Request(output, format, with_features, drop_filtered, write_index, arguments)
    # The model's many small matrix products would keep BLAS's threads spinning on every core.
    with threadpool_limits(1, "blas"), ExitStack() as stack:
        named = *paths, normal, reference, sites, model, panel, primers
        files = stack.enter_context(staged(outputs, *named))
        genome = stack.enter_context(open_reference(reference))
        readers = [
            stack.enter_context(open_alignments(path, genome, rewindable=True))
            for path in [*paths, normal]
            if path
        ]
        _require_one_genome(readers)
        judge = replace(judge, panel=read_panel(panel, readers[0]) if panel else None)
        listed = stack.enter_context(open_sites(sites, streams.listed(site), sites_format))
        scheme = PrimerScheme.read(primers).locate(readers[0], genome) if primers else None
        rules = ReadFilter(**read_filter)
        matched = _match(listed, readers, [*paths, normal], sample, replicates)
        inputs = [
            Reads(
                reader,
                genome,
                rules,
                seed,
                threads,
                primers=scheme,
                libraries=libraries,
                is_normal=at == len(paths),
            )
            for at, (reader, libraries) in enumerate(zip(readers, matched, strict=True))
        ]
        training = None
        if train and judge.is_paper:
            from miscall.syscall.training import train as train_as_published

            training = train_as_published(inputs[0], labels, inputs[0].sample_of)
            judge = replace(judge, model=training.model)
        rule = CandidateRule(min_alt_reads, min_alt_fraction, with_indels=not judge.is_paper)
        listed = listed or find_candidates(inputs, rule)
        classifier = stack.enter_context(Classifier(inputs, listed, judge))
        if sample is None and len(paths) == 1:
            require_same_sample(classifier, listed.samples, readers[0])
        statistics, alleles = RunStatistics(), list[JudgedAllele]()
        writers = open_writers(files, classifier, request, het, errors)
        for judged in classifier:
            for write in writers:
                write(judged)
            statistics.add(judged)  # after the VCF's writer, which may keep an earlier verdict
            if not output:
                kept = (its for its in alleles_of(judged) if not request.drops(its[1]))
                alleles += (judged_allele(judged, *its, judge) for its in kept)
        learned = judge.model
        if isinstance(learned, Model):
            learned = replace(learned, profiles=classifier.profiles)
        if save_model:
            files.text(save_model).write(learned.dumps())
        samples = classifier.samples
        name = samples[0].name if len(samples) == 1 else sample_from_path(paths[0])
        counts, has_old_scale = classifier.read_counts, any(map(looks_like_phred64, readers))
        warnings = read_warnings(counts["used"], counts, has_old_scale)
        warnings += [_GUESSED] * any(map(_has_only_guesses, readers))
        findings = describe(name, classifier, statistics, training, drops=drop_filtered)
        findings = findings.with_warnings(warnings)
    return Classification(alleles, learned, findings)


def _has_only_guesses(reader: AlignmentReader) -> bool:
    calls = reader.first_reads.qualities
    return any(calls[:2]) and not any(calls[2:])


def _choose_model(path: StrPath | None, features: str | None) -> Model | syscall.Model:
    model = load_model(path) if path else bundled_model(features or "default")
    its = "default" if isinstance(model, Model) else "paper"
    if features not in (None, its):
        raise UsageError(f"{path} has the {its} features; leave out --features")
    return model


def _check_options(judge: Judge, paths: Sequence[StrPath], normal: StrPath | None) -> None:
    if not paths:
        raise UsageError("give at least one file of reads")
    if not (0 <= judge.threshold <= 1 and 0 <= (judge.fdr or 0) <= 1):
        raise UsageError("--threshold and --fdr must lie between 0 and 1")
    asked = {"--fdr": judge.fdr is not None, "--normal": normal, "--replicates": judge.replicates}
    asked["--train on several files"] = judge.learns_everywhere and len(paths) > 1
    if judge.is_paper and (option := next(filter(asked.get, asked), None)):
        raise UsageError(
            f"{option} needs the default features; the paper's method knows no such thing"
        )
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError("one file of reads is given twice")


def _require_one_genome(readers: Sequence[AlignmentReader]) -> None:
    for reader in readers[1:]:
        if reader.header.contigs != readers[0].header.contigs:
            raise DataError(
                f"{reader.name} and {readers[0].name} have different contigs, or another order of "
                "them; align all reads to one reference"
            )


def _match(
    sites: Sites | None,
    readers: Sequence[AlignmentReader],
    paths: Sequence[StrPath | None],
    sample: str | None,
    replicates: bool,
) -> list[list[Library]]:
    """The libraries of each reader. The last path is the normal's, if there is one."""
    inputs = [
        Input(sample_from_path(path or ""), reader.header.samples)
        for path, reader in zip(paths, readers, strict=False)
    ]
    *own, normal = (path and os.path.realpath(path) for path in paths)
    if normal in own and len(inputs[-1].samples) < 2:
        raise UsageError("--normal is the tumour's own file; give the reads of the normal")
    matched = match_samples(sites, inputs[: len(paths) - 1], sample, replicates=replicates)
    libraries = [library for its in matched for library in its]
    if replicates and len(libraries) < 2:
        raise UsageError("--replicates needs a file of reads for each of two or more libraries")
    return [*matched, [match_normal(sites, inputs[-1], libraries)]] if paths[-1] else matched
