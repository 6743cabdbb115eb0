"""The summary, the saved parameters and the report of intensity-correct."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import IO, Any

import numpy as np

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile
from miscall.formats.stored import StoredFormat
from miscall.intensity.chemistry import Chemistry
from miscall.intensity.correct import Recipe, TileFit
from miscall.intensity.crosstalk import dye_angles
from miscall.intensity.optics import corner_to_centre
from miscall.intensity.phasing import Signal
from miscall.report.findings import Findings, Metric, Plot, Table

PARAMETERS = StoredFormat("miscall intensity parameters", 1)

_RATES = {
    "phasing": "Phasing",
    "prephasing": "Pre-phasing",
    "t_accumulation": "T accumulation",
    "decay": "Decay",
}
_TABLE_ROWS = 50  # a screenful or two
_SHOWN_CLUSTERS = 2000  # more points would hide each other


@dataclass(frozen=True)
class ClusterSample:
    """Some clusters of one tile, for plots."""

    name: str
    before: Signal
    after: Signal


def shown_clusters(tile: Tile) -> Signal:
    return tile.values[:, :, :: max(1, tile.clusters // _SHOWN_CLUSTERS)].astype(np.float32)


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


def describe(
    sample: str, recipe: Recipe, fits: Sequence[TileFit], shown: ClusterSample | None, left_out: int
) -> Findings:
    tiles = [_describe_tile(fit, recipe) for fit in fits]
    first_reads = [tile["reads"][_first_mate(fits[0].structure)] for tile in tiles]
    skipped = Counter(reason for fit in fits for reason in fit.skipped)
    summary = {
        "model": recipe.model,
        "read_structure": str(fits[0].structure) if fits else None,
        "tiles": len(tiles),
        "clusters": sum(fit.clusters for fit in fits),
        "skipped": {"failed_filter": left_out},
        **{key: _median(first_reads, key) for key in _RATES},
        **{key: _median(tiles, key) for key in ("corner_before", "corner_after")},
        "steps_skipped": dict(skipped),
        "by_tile": tiles,
    }
    details = [
        f"Skipped {reason} ({count:,} of {len(tiles):,} tiles)."
        for reason, count in skipped.items()
    ]
    if summary["corner_before"] is not None and summary["corner_after"] is not None:
        before, after = summary["corner_before"], summary["corner_after"]
        details.insert(
            0, f"Corners were {before:.0%} as bright as the centre, and are now {after:.0%}."
        )
    if left_out:
        details.append(f"Left out {left_out:,} clusters that failed the filter.")
    tables = [_tile_table(tiles)]
    return Findings(
        sample,
        _headline(summary),
        details,
        summary,
        _metrics(summary),
        tables,
        partial(_plots, fits, shown),
    )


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


def _plots(fits: Sequence[TileFit], shown: ClusterSample | None) -> Iterator[Plot]:
    from miscall.intensity import plots

    if shown:
        yield plots.channel_pairs(shown, fits[0].structure.mates[0])
        yield plots.percentiles(shown)
        yield plots.phasing(fits[0], fits[0].structure)
    if fit := next((fit for fit in fits if fit.brightness), None):
        yield plots.brightness(fit)


def _median(rows: Iterable[dict[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return float(np.median(values)) if values else None


def _headline(summary: dict[str, Any]) -> str:
    if not summary["tiles"]:
        return "The input has no clusters."
    tiles = f"{summary['tiles']:,} tile{'s' * (summary['tiles'] > 1)}"
    start = f"{summary['clusters']:,} clusters in {tiles}"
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


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _metrics(summary: dict[str, Any]) -> list[Metric]:
    shares = {
        **{key: (title, f"{title} in each cycle of read 1") for key, title in _RATES.items()},
        "corner_before": ("Corners", "Brightness of a tile's corners against its centre, raw"),
    }
    return [
        Metric("clusters", "Clusters", "Clusters corrected", summary["clusters"]),
        *(
            Metric(key, *text, _percent(summary[key]), "{:,.2f}", "%")
            for key, text in shares.items()
        ),
    ]


def _tile_table(tiles: list[dict[str, Any]]) -> Table:
    rows = [
        [
            *(str(tile["lane"]), str(tile["tile"]), number, tile["clusters"]),
            *(_percent(read.get(key)) for key in _RATES),
            *(read.get("angles", {}).get(base) for base in BASES),
        ]
        for tile in tiles
        for number, read in enumerate(tile["reads"], 1)
    ]
    columns = ["Lane", "Tile", "Read", "Clusters", *(f"{title} %" for title in _RATES.values())]
    title = "Tiles" if len(rows) <= _TABLE_ROWS else "The first tiles (--summary has all)"
    return Table(title, [*columns, *(f"{base} angle" for base in BASES)], rows[:_TABLE_ROWS])
