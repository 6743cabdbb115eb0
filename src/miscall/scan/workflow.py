"""errorpair-scan as a function."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import IO, TYPE_CHECKING, Any

from miscall.alignments import ReadFilter
from miscall.alignments.filters import SKIP_REASONS
from miscall.diagnosis.verdict import Diagnosis
from miscall.errors import UsageError
from miscall.formats.outputs import Outputs, staged
from miscall.formats.reference import open_reference
from miscall.formats.streams import StrPath, display_name, listed, open_input
from miscall.overlaps import corrected
from miscall.pileup.primers import PrimerScheme
from miscall.pileup.read_checks import read_warnings
from miscall.report.findings import Findings, sample_from_path
from miscall.scan import output as tables
from miscall.scan.detect import Scan
from miscall.scan.findings import SiteOverview
from miscall.scan.inputs import Scanner
from miscall.scan.run_tables import RunTables
from miscall.scan.samples import SampleCounts, distinct_names, gather_samples
from miscall.scan.settings import BED_FORMATS, ScanSettings
from miscall.scan.sites import SiteRow, site_rows

if TYPE_CHECKING:
    from miscall.overlaps.counting import OverlapCounts
    from miscall.scan.panel import Panel


@dataclass(frozen=True)
class ScanResult:
    scans: Mapping[str, Scan]  # by sample
    findings: Findings
    panel: "Panel | None" = None
    overlaps: "OverlapCounts | None" = None  # for unaligned reads, which have no scans

    @property
    def diagnoses(self) -> dict[str, Diagnosis]:
        """For each sample of aligned reads: its verdict, error rates and problems."""
        return {name: RunTables(scan).diagnosis for name, scan in self.scans.items()}

    @property
    def sites(self) -> list[SiteRow]:
        """The significant sites, of one sample after another."""
        return [row for scan in self.scans.values() for row in _sites(scan)]


def errorpair_scan(
    inputs: StrPath | Sequence[StrPath],
    reference: StrPath | None = None,
    *,
    output: StrPath | None = None,
    format: str = "bed",
    indel_sites: StrPath | None = None,
    region: str | Sequence[str] = (),
    regions: StrPath | Sequence[StrPath] = (),
    exclude: StrPath | Sequence[StrPath] = (),
    primers: StrPath | None = None,
    save_counts: StrPath | None = None,
    panel: bool = False,
    min_samples: int = 1,
    name: Sequence[str] | None = None,
    split_by: str | None = None,
    compare: StrPath | None = None,
    compare_motif: str | None = None,
    max_pairs: int | None = None,
    quality_scale: str = "phred33",
    threads: int = 1,
    seed: int = 0,
    outputs: Outputs | None = None,
    **options: Any,
) -> ScanResult:
    """`options` are the fields of ScanSettings and ReadFilter, and the side tables' paths."""
    paths, by_sample = listed(inputs), bool(panel or split_by)
    if not paths:
        raise UsageError("no input")
    if by_sample and (save_counts or compare):
        raise UsageError("--save-counts and --compare take one sample, not --panel or --split-by")
    if compare_motif and not compare:
        raise UsageError("--compare-motif needs --compare")
    if format not in BED_FORMATS:
        raise UsageError(f"{format!r} is not one of {', '.join(BED_FORMATS)}")
    if min_samples > 1 and not panel:
        raise UsageError("--min-samples needs --panel")
    if name and (not panel or split_by or len(name) != len(paths)):
        raise UsageError("give --name once for each input of --panel, and not with --split-by")
    names = dict(zip(map(display_name, paths), name or (), strict=False))
    side_tables = {kind: path for kind in tables.SIDE_TABLES if (path := options.pop(kind, None))}
    read_filter, settings = ReadFilter.taken_from(options), ScanSettings(**options)
    places = listed(region), listed(regions), listed(exclude)
    with (
        staged(outputs, *paths, *places[1], *places[2], reference, compare, primers) as files,
        open_reference(reference) if reference else nullcontext() as ref,
        open_input(paths[0]) as first,
    ):
        if not ref and first.kind in ("FASTQ", "SAM", "BAM", "CRAM"):
            from miscall.scan.unaligned import workflow as unaligned

            unaligned.refuse_options_for_alignments(
                asdict(settings) | asdict(read_filter) | side_tables,
                asdict(ScanSettings()) | asdict(ReadFilter()),
                region=region,
                regions=regions,
                exclude=exclude,
                save_counts=save_counts,
                indel_sites=indel_sites,
                panel=panel,
                split_by=split_by,
                compare=compare,
                primers=primers,
                format=format != "bed",
            )
            overlaps, findings = unaligned.scan_unaligned(
                first,
                paths[1:],
                files,
                [("contexts", output), *side_tables.items()],
                quality_scale=quality_scale,
                min_baseq=read_filter.min_baseq,
                max_pairs=max_pairs,
                threads=threads,
            )
            return ScanResult({}, findings, overlaps=overlaps)
        if max_pairs or quality_scale != "phred33":
            raise UsageError("--max-pairs and --quality-scale are for unaligned reads, with no -r")
        scheme = PrimerScheme.read(primers) if primers else None
        scanner = Scanner(
            ref, settings, read_filter, *places, threads, primers=scheme, opened={paths[0]: first}
        )
        if by_sample:
            result = _scan_samples(scanner, paths, split_by, min_samples if panel else None, names)
        else:
            counts_stream = files.binary(save_counts) if save_counts else None
            result = _scan_sample(scanner, paths, counts_stream, compare, compare_motif)
        write = tables.Writer(result.scans, by_sample)
        if output and result.panel:
            # Tools that take BED6 mask its sites, where recurring alleles may be true variants.
            rows = result.panel.errors if format == "bed6" else result.panel.rows
            tables.write_bed(files.text(output), result.panel.columns, rows(min_samples), format)
        elif output:
            write.sites(files.text(output), SiteRow._fields, _sites, format)
        if indel_sites:
            from miscall.scan.indel_sites import IndelRow, indel_rows

            write.sites(files.text(indel_sites), IndelRow._fields, indel_rows, format)
        for kind, path in side_tables.items():
            write.side_table(files.text(path), kind)
    return replace(result, findings=result.findings.with_warnings(_warnings(result.scans)))


def _sites(scan: Scan) -> Iterator[SiteRow]:
    return (row for _, row in site_rows(scan))


def _warnings(scans: Mapping[str, Scan]) -> list[str]:
    warnings = []
    for name, scan in scans.items():
        *skipped, used = scan.background.reads.reads.tolist()
        reasons = dict(zip(SKIP_REASONS, skipped, strict=True))
        own = read_warnings(used, reasons, scan.origin.looks_like_phred64)
        own += [corrected.WARNING] * scan.origin.mates_corrected
        warnings += [f"{name}: {warning}" for warning in own] if len(scans) > 1 else own
    return warnings


def _scan_sample(
    scanner: Scanner,
    paths: Sequence[StrPath],
    counts_stream: IO[bytes] | None,
    compare: StrPath | None,
    motif: str | None,
) -> ScanResult:
    if len(paths) > 1 or compare:
        counts = SampleCounts([file for path in paths for file in scanner.count(path)])
        if counts_stream:
            counts.save(counts_stream)
        scan = scanner.scan_counts(counts)
    else:
        scan = scanner.scan(paths[0], counts_stream)
    overview, concordance = SiteOverview(scan), None
    if compare:
        from miscall.scan.concordance import compare as compare_runs

        other, excluded = (
            SampleCounts(scanner.count(compare)),
            scanner.excluded(counts.origin.header),
        )
        motif = motif or (overview.commonest_error or "")[:3] or None
        runs = (counts, scan), (other, scanner.scan_counts(other))
        concordance = compare_runs(*runs, motif, excluded)
    name = scan.origin.sample or sample_from_path(paths[0])
    return ScanResult({name: scan}, overview.findings(name, concordance))


def _scan_samples(
    scanner: Scanner,
    paths: Sequence[StrPath],
    split_by: str | None,
    panel_samples: int | None,
    names: Mapping[str, str],
) -> ScanResult:
    from miscall.model.contamination import LEAST_DEPTH
    from miscall.scan.cohort_findings import panel_findings, split_findings
    from miscall.scan.contamination import find_sources
    from miscall.scan.panel import Panel

    depth = LEAST_DEPTH if panel_samples is None else 0  # `find_sources` looks at no thinner site
    samples = gather_samples([s for path in paths for s in scanner.count(path, split_by, depth)])
    scans = dict(
        zip(distinct_names(samples, names), map(scanner.scan_counts, samples), strict=True)
    )
    groups = {name: SiteOverview(scan).findings(name) for name, scan in scans.items()}
    name = sample_from_path(paths[0]) if panel_samples is None else "panel"
    findings = split_findings(name, groups, find_sources(samples, scans))
    if panel_samples is None:
        return ScanResult(scans, findings)
    panel = Panel(samples, list(scans.values()))
    return ScanResult(scans, panel_findings(panel, panel_samples, findings), panel)
