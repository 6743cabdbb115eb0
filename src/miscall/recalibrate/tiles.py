"""Give each lane a place in the model, and each tile that errs clearly more than its lane."""

import numpy as np
from numpy.typing import NDArray

from miscall.formats.read_names import Tile
from miscall.model.tiles import FlowCells
from miscall.recalibrate import layout
from miscall.recalibrate.sample import Sample
from miscall.stats.excess import Counts


def find_bad_tiles(sample: Sample) -> tuple[int, ...]:
    """Their keys, in order. The worst, if the model has no room for all."""
    calls, weights = sample.calls, sample.weights
    keys = calls["flow_cell"].astype(np.int64) << 32 | calls["tile"]
    cells, cell_of = np.unique(keys, return_inverse=True)
    if len(cells) < 2:
        return ()
    tiles = [Tile.from_key(cell & 0xFFFFFFFF, str(cell >> 32)) for cell in cells.tolist()]
    counts = Counts(np.bincount(cell_of, weights), np.bincount(cell_of, weights * sample.wrong))
    found = FlowCells(tiles, counts).tiles()
    worst = (tiles[at].key for at in np.argsort(found.log_p, kind="stable") if found.bad[at])
    return tuple(sorted(list(dict.fromkeys(worst))[: layout.PLACES - layout.LANES]))


def tile_cells(sample: Sample, bad_tiles: tuple[int, ...]) -> NDArray[np.uint16]:
    keys = sample.calls["tile"]
    own = layout.LANES + np.searchsorted(np.array(bad_tiles, np.uint32), keys)
    places = np.where(np.isin(keys, bad_tiles), own, keys >> layout.LANE_SHIFT)
    return np.asarray(layout.QUALITIES * places + sample.stated, np.uint16)
