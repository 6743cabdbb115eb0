"""intensity-correct as a function."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from miscall.errors import check_choice
from miscall.formats.illumina.binary import binary_writer
from miscall.formats.illumina.source import Intensities, TileReader
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.text import write_firecrest
from miscall.formats.illumina.tile import Tile, TileWriter
from miscall.formats.outputs import Outputs, output_format, staged
from miscall.formats.streams import StrPath
from miscall.intensity import findings
from miscall.intensity.correct import ClusterSample, Recipe, TileFit, correct_tile, shown_clusters
from miscall.report.findings import Findings, Plot, sample_from_path
from miscall.threads import side_by_side


@dataclass(frozen=True)
class CorrectedRun:
    tiles: list[Tile]
    """The corrected tiles, unless they only went to a file."""
    fits: list[TileFit]
    """What was estimated for each tile."""
    findings: Findings
    """The closing message, and the figures of --summary."""


def intensity_correct(
    inputs: Intensities,
    *,
    output: StrPath | None = None,
    keep_tiles: bool = False,
    format: Literal["tsv", "binary"] | None = None,
    save_parameters: StrPath | None = None,
    lanes: Container[int] | None = None,
    tiles: Container[int] | None = None,
    read_structure: str | ReadStructure | None = None,
    positions: StrPath | None = None,
    filter: StrPath | None = None,
    passed_only: bool = False,
    model: Literal["full", "rolexa"] = "full",
    crosstalk: bool = True,
    dephasing: bool = True,
    position: bool = True,
    prephasing: bool = True,
    accumulation: bool = True,
    decay: bool = True,
    repair: bool = True,
    threads: int = 1,
    outputs: Outputs | None = None,
) -> CorrectedRun:
    """Correct every tile. The options are the command's; `decay=False` is `--no-decay`.

    The result holds the tiles if there is no `output`, or with `keep_tiles`.
    """
    check_choice("model", model, ["full", "rolexa"])
    check_choice("format", format, ["tsv", "binary"])
    recipe = Recipe(model, crosstalk, dephasing, position, prephasing, accumulation, decay, repair)
    reader = TileReader(inputs, lanes, tiles, read_structure, positions, filter, passed_only)
    reader.floats = True
    ours = not any(isinstance(source, Tile) for source in reader.paths)

    def correct(raw: Tile) -> tuple[Tile, TileFit, ClusterSample]:
        before = shown_clusters(raw)
        tile, fit = correct_tile(raw, recipe, in_place=ours)
        return tile, fit, ClusterSample(tile.name, before, shown_clusters(tile))

    kept, fits, shown = [], [], None
    with staged(outputs, *reader.paths, positions, filter) as files:
        with _tile_writer(files, output, format) as write:
            for corrected, fit, clusters in side_by_side(correct, reader, threads):
                write(corrected)
                fits.append(fit)
                shown = shown or clusters
                if keep_tiles or output is None:
                    kept.append(corrected)
                del corrected  # The next tile needs its memory.
        if save_parameters:
            findings.save_parameters(recipe, fits, files.text(save_parameters))

    def plots() -> Iterator[Plot]:
        from miscall.intensity.plots import all_plots

        return all_plots(fits, shown)

    sample = sample_from_path(next(iter(reader.paths), None))
    described = findings.describe(sample, recipe, fits, reader.left_out)
    return CorrectedRun(kept, fits, replace(described, plots=plots))


@contextmanager
def _tile_writer(files: Outputs, path: StrPath | None, chosen: str | None) -> Iterator[TileWriter]:
    if path is None:
        yield lambda tile: None
    elif output_format(path, chosen, {".bin": "binary"}, "tsv") == "binary":
        with binary_writer(files.binary(path)) as write:
            yield write
    else:
        yield partial(write_firecrest, files.bytes(path))
