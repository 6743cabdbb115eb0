"""The summary, the saved parameters and the report of intensity-correct."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.stored import StoredFormat
from miscall.intensity import fault_report
from miscall.intensity.chemistry import Chemistry
from miscall.intensity.correct import Recipe, TileFit
from miscall.intensity.crosstalk import dye_angles
from miscall.intensity.optics import corner_to_centre
from miscall.intensity.phasing import step_shares
from miscall.report.findings import Findings, Instruction, Metric, Table, counted

PARAMETERS = StoredFormat("miscall intensity parameters", 1)

_RATES = {
    "phasing": "Phasing",
    "prephasing": "Pre-phasing",
    "t_accumulation": "T accumulation",
    "decay": "Decay",
}


def save_parameters(recipe: Recipe, fits: Sequence[TileFit], stream: IO[str]) -> None:
    tiles = [
        {
            "lane": fit.lane,
            "tile": fit.tile,
            "reads": [read and asdict(read) for read in fit.reads],
            "brightness": fit.brightness and np.nan_to_num(fit.brightness.before).round(1),
        }
        for fit in fits
    ]
    structure = str(fits[0].structure) if fits else None
    PARAMETERS.save({"recipe": asdict(recipe), "read_structure": structure, "tiles": tiles}, stream)


def describe(sample: str, recipe: Recipe, fits: Sequence[TileFit], left_out: int) -> Findings:
    tiles = [_describe_tile(fit, recipe) for fit in fits]
    first_reads = [tile["reads"][_first_mate(fits[0].structure)] for tile in tiles]
    faults = [fault for fit in fits for fault in fit.faults]
    skipped = Counter(reason for fit in fits for reason in fit.skipped)
    summary: dict[str, Any] = {
        "model": recipe.model,
        "read_structure": str(fits[0].structure) if fits else None,
        "tiles": len(tiles),
        "clusters": sum(fit.clusters for fit in fits),
        "skipped": {"failed_filter": left_out},
        **{key: _median(first_reads, key) for key in _RATES},
        **{key: _median(tiles, key) for key in ("corner_before", "corner_after")},
        "steps_skipped": dict(skipped),
        "by_tile": tiles,
        "faults": list(map(asdict, faults)),
    }
    judged = [fit for fit in fits if fit.wrong_share is not None]
    wrong = sum((fit.wrong_share or 0) * fit.clusters for fit in judged)
    rate = wrong / sum(fit.clusters for fit in judged) if judged else None
    verdict = fault_report.verdict(rate, summary["clusters"], faults)
    summary |= {"expected_error_rate": rate, "verdict": verdict}
    details = [
        f"The correction for {step} was skipped in {counted(count, 'tile')} with {why}."
        for reason, count in skipped.items()
        for step, why in [reason.split(": ", 1)]
    ]
    before, after = summary["corner_before"], summary["corner_after"]
    if before is not None and after is not None:
        corners = f"Corners were {before:.0%} as bright as the centre, and are now {after:.0%}."
        details.insert(0, corners)
    if left_out:
        details.append(f"Left out {left_out:,} clusters that failed the filter.")
    if 0 < summary["clusters"] < fault_report.CLUSTERS_TO_JUDGE:
        details.insert(0, fault_report.TOO_FEW_TO_JUDGE)
    elif verdict:
        details = [
            f"The run is {verdict}: by a rough estimate, {rate:.1%} of its base calls "
            f"will be wrong. {fault_report.GOOD_RUN} {_fate_of_faults(len(faults), recipe)}",
            _end_of_read(summary, fits),
            *fault_report.fault_sentences(faults),
            *details,
            _next_step(summary, recipe),
        ]
    tables = [fault_report.fault_table(faults), _tile_table(tiles)]
    return Findings(sample, _headline(summary), details, summary, _metrics(summary), tables)


def _first_mate(structure: ReadStructure) -> int:
    return structure.segments.index(structure.mates[0])


def _describe_tile(fit: TileFit, recipe: Recipe) -> dict[str, Any]:
    return {
        "lane": fit.lane,
        "tile": fit.tile,
        "clusters": fit.clusters,
        "corner_before": fit.brightness and corner_to_centre(fit.brightness.before),
        "corner_after": fit.brightness and corner_to_centre(fit.brightness.after),
        "reads": [_describe_read(read, recipe) if read else {} for read in fit.reads],
    }


def _describe_read(read: Chemistry, recipe: Recipe) -> dict[str, Any]:
    angles = np.median(dye_angles(read.dyes), axis=0)
    figures = {"angles": dict(zip(BASES, angles, strict=True)), "phasing": read.rates.phasing}
    if recipe.model == "full":
        figures |= {
            "prephasing": read.rates.prephasing,
            "t_accumulation": read.rates.accumulation,
            "decay": read.decay,
        }
    return figures


def _median(rows: Iterable[dict[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return float(np.median(values)) if values else None


def _headline(summary: dict[str, Any]) -> str:
    if not summary["tiles"]:
        return "The input has no clusters."
    start = f"{counted(summary['clusters'], 'cluster')} in {counted(summary['tiles'], 'tile')}"
    if summary["phasing"] is None:
        return f"{start}: too few to estimate the chemistry."
    text = f"{start}; in each cycle {summary['phasing']:.2%} of strands fall behind"
    if summary["decay"] is None:
        return text + "."
    fading = "fades" if summary["decay"] >= 0 else "grows"
    return (
        f"{text}, {summary['prephasing']:.2%} run ahead, {summary['t_accumulation']:.1%} of the "
        f"T dye stays on, and the signal {fading} by {abs(summary['decay']):.1%}."
    )


def _end_of_read(summary: dict[str, Any], fits: Sequence[TileFit]) -> str:
    reads = [read for fit in fits if (read := fit.reads[_first_mate(fit.structure)])]
    cycles = len(reads[0].dyes)
    in_step = float(np.median([step_shares(cycles, read.rates)[1, -1] for read in reads]))
    text = f"At the end of the read, {in_step:.0%} of a cluster's strands are in step"
    if summary["decay"] is not None:
        text += f" and {min(1 - summary['decay'], 1) ** cycles:.0%} of the signal is left"
    return text + "."


def _fate_of_faults(count: int, recipe: Recipe) -> str:
    if not count:
        return "Here, no tile shows a fault."
    repaired = "gains were evened out, and bases in doubt are marked"
    fate = repaired if recipe.repairs else "none was repaired"
    return f"Take care with {counted(count, 'fault')}; {fate}."


def _next_step(summary: dict[str, Any], recipe: Recipe) -> str:
    if summary["verdict"] == "poor" or (summary["faults"] and not recipe.repairs):
        words = "Next, call the bases from the raw intensities, which copes best with such a run:"
        return Instruction.of(words, "svm-basecall INPUT -r phix.fa -o reads.fastq")
    return Instruction.of("Next, call the bases:", "svm-basecall OUTPUT -r phix.fa -o reads.fastq")


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    shares = {
        **{key: (title, f"{title} in each cycle of read 1") for key, title in _RATES.items()},
        "corner_before": ("Corners", "Brightness of a tile's corners against its centre, raw"),
    }
    return [
        Metric("clusters", "Clusters", "Clusters corrected", summary["clusters"], hidden=True),
        *(
            Metric(key, *text, _percent(summary[key]), "{:,.2f}", "%", hidden="phasing" not in key)
            for key, text in shares.items()
        ),
    ]


def _tile_table(tiles: list[dict[str, Any]]) -> Table:
    rows = [
        [
            *(str(tile["lane"]), str(tile["tile"]), number, tile["clusters"]),
            *(_percent(read.get(key)) for key in _RATES),
        ]
        for tile in tiles
        for number, read in enumerate(tile["reads"], 1)
    ]
    columns = ["Lane", "Tile", "Read", "Clusters", *(f"{title} %" for title in _RATES.values())]
    searchable = len(rows) > fault_report.SCREENFUL
    return Table("Tiles, with the rates for each cycle", columns, rows, searchable=searchable)
