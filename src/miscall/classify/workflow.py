"""syscall-classify as a function."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from miscall.alignments import ReadFilter, open_alignments
from miscall.classify.classifier import Classifier
from miscall.classify.judging.candidates import CandidateRule, find_candidates
from miscall.classify.judging.panel import read_panel
from miscall.classify.judging.samples import match_samples, require_same_sample
from miscall.classify.model import FEATURE_SETS, PAPER, Model, bundled_model, load_model
from miscall.classify.output.columns import JudgedAllele, judged_alleles
from miscall.classify.output.findings import describe
from miscall.classify.output.statistics import RunStatistics
from miscall.classify.output.writers import Request, open_writers
from miscall.classify.pileup import Reads
from miscall.classify.sites import SiteList, found_sites, open_sites
from miscall.classify.verdicts import Judge
from miscall.errors import UsageError
from miscall.formats import streams
from miscall.formats.outputs import Outputs, staged
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath
from miscall.pileup.primers import locate_primers
from miscall.pileup.read_checks import looks_like_phred64, read_warnings
from miscall.report.findings import Findings, sample_from_path


@dataclass(frozen=True)
class Classification:
    alleles: list[JudgedAllele]  # in the order of the sites; empty if they went to `output`
    model: Model
    findings: Findings


def syscall_classify(
    input: StrPath,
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
    used = load_model(model) if model else bundled_model(FEATURE_SETS[features or "default"])
    if features not in (None, used.feature_set.name):
        raise UsageError(f"{model} has the {used.feature_set.name} features; leave out --features")
    if fdr is not None and used.feature_set is PAPER:
        raise UsageError("--fdr needs the default features; the paper's method knows no noise")
    training = None
    request = Request(output, format, with_features, drop_filtered, write_index, arguments)
    with ExitStack() as stack:
        files = stack.enter_context(staged(outputs, input, reference, sites, model, panel, primers))
        genome = stack.enter_context(open_reference(reference))
        twice = train or (sites is None and not site)
        reader = stack.enter_context(open_alignments(input, genome, rewindable=twice))
        judge = Judge(used, threshold, read_panel(panel, reader) if panel else None, fdr)
        listed = stack.enter_context(open_sites(sites, streams.listed(site), sites_format))
        matching = match_samples(listed.samples if listed else [], reader.header.samples, sample)
        reads = Reads(
            reader,
            genome,
            ReadFilter(**read_filter),
            seed,
            threads,
            matching.read_samples,
            primers=locate_primers(primers, reader, genome),
        )
        if train:
            from miscall.classify.training.own_run import train_on

            training = train_on(reads, used.feature_set, labels)
            judge = replace(judge, model=training.model)
        if not listed:
            rule = CandidateRule(min_alt_reads, min_alt_fraction)
            listed = found_sites(find_candidates(reads, rule), reader.header)
        classifier = stack.enter_context(Classifier(reads, listed, judge, matching.columns))
        if sample is None:
            require_same_sample(classifier, listed.samples, reader)
        statistics, alleles = RunStatistics(), list[JudgedAllele]()
        writers = open_writers(files, classifier, request, het, errors)
        for judged in classifier:
            for write in writers:
                write(judged)
            statistics.add(judged)  # after the VCF's writer, which may keep an earlier verdict
            if not output:
                alleles += (a for a in judged_alleles(judged) if not request.drops(a, fdr))
        if save_model:
            files.text(save_model).write(judge.model.dumps())
    names = [sample] if sample else matching.read_samples or reader.header.samples
    name = names[0] if len(names) == 1 else sample_from_path(input)
    counts = classifier.read_counts
    warnings = read_warnings(counts["used"], counts, looks_like_phred64(reader))
    findings = describe(name, classifier, statistics, training).with_warnings(warnings)
    return Classification(alleles, judge.model, findings)
