"""Tiles for Python code. Kernels cimport `tile_key` from read_names.pxd."""

from collections import namedtuple


class Tile(namedtuple("Tile", ["lane", "number", "is_mgi"])):
    """For MGI's fields of view, `number` is 1000 * column + row."""

    __slots__ = ()

    @classmethod
    def from_key(cls, uint32_t key):
        return cls(key >> LANE_SHIFT, key & (MGI_FIELD - 1), bool(key & MGI_FIELD))

    @property
    def name(self):
        """As the instrument writes it: "1211" or "C001R002"."""
        column, row = divmod(self.number, 1000)
        return f"C{column:03}R{row:03}" if self.is_mgi else str(self.number)


def tile_of(bytes name not None):
    """The tile in a read's name, or None."""
    cdef uint32_t key = tile_key(name, len(name))
    return Tile.from_key(key) if key else None
