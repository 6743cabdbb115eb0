"""The summary, the saved parameters and the report of intensity-correct."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from miscall.formats.bases import BASES
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile
from miscall.formats.stored import StoredFormat
from miscall.intensity.chemistry import Chemistry
from miscall.intensity.correct import Example, Recipe, TileFit
from miscall.intensity.crosstalk import dye_angles
from miscall.intensity.optics import corner_to_centre
from miscall.report.findings import Findings, Metric, Plot, Table

PARAMETERS = StoredFormat("miscall intensity parameters", 1)

_RATES = {
    "phasing": "Phasing",
    "prephasing": "Pre-phasing",
    "t_accumulation": "T accumulation",
    "decay": "Decay",
}
_TABLE_ROWS = 50


@dataclass
class CorrectionLog:
    """Gathers what each tile showed while the tiles stream past."""

    recipe: Recipe
    fits: list[TileFit] = field(default_factory=list)
    structure: ReadStructure | None = None
    example: Example | None = None

    def watch(self, results: Iterable[tuple[Tile, Tile, TileFit]]) -> Iterator[Tile]:
        for raw, corrected, fit in results:
            self.fits.append(fit)
            self.structure = raw.structure
            self.example = self.example or Example.of(raw, corrected)
            yield corrected

    def parameters(self) -> dict[str, Any]:
        tiles = [
            {
                "lane": fit.lane,
                "tile": fit.tile,
                "reads": [read and asdict(read) for read in fit.reads],
                "brightness": fit.brightness and np.nan_to_num(fit.brightness.before).round(1),
            }
            for fit in self.fits
        ]
        structure = self.structure and str(self.structure)
        return {"recipe": asdict(self.recipe), "read_structure": structure, "tiles": tiles}

    def findings(self, sample: str, left_out: int) -> Findings:
        tiles = [self._describe(fit) for fit in self.fits]
        first_reads = [tile["reads"][self._first_mate] for tile in tiles]
        skipped = Counter(reason for fit in self.fits for reason in fit.skipped)
        summary = {
            "model": self.recipe.model,
            "read_structure": self.structure and str(self.structure),
            "tiles": len(tiles),
            "clusters": sum(fit.clusters for fit in self.fits),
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
            sample, _headline(summary), details, summary, _metrics(summary), tables, self._plots
        )

    @property
    def _first_mate(self) -> int:
        assert self.structure
        return self.structure.segments.index(self.structure.mates[0])

    def _describe(self, fit: TileFit) -> dict[str, Any]:
        return {
            "lane": fit.lane,
            "tile": fit.tile,
            "clusters": fit.clusters,
            "corner_before": fit.brightness and corner_to_centre(fit.brightness.before),
            "corner_after": fit.brightness and corner_to_centre(fit.brightness.after),
            "reads": [self._describe_read(read) if read else {} for read in fit.reads],
        }

    def _describe_read(self, read: Chemistry) -> dict[str, Any]:
        angles = np.median(dye_angles(read.dyes), axis=0)
        figures = {"angles": dict(zip(BASES, angles, strict=True)), "phasing": read.rates.phasing}
        if self.recipe.model == "full":
            figures |= {
                "prephasing": read.rates.prephasing,
                "t_accumulation": read.rates.accumulation,
                "decay": read.decay,
            }
        return figures

    def _plots(self) -> Iterator[Plot]:
        from miscall.intensity import plots

        if self.example and self.structure:
            yield plots.channel_pairs(self.example, self.structure.mates[0])
            yield plots.percentiles(self.example)
            yield plots.phasing(self.fits[0], self.structure)
        if fit := next((fit for fit in self.fits if fit.brightness), None):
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
