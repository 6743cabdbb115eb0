"""Tiles for Python code. Kernels cimport `tile_key` from read_names.pxd."""

from collections import namedtuple


class Tile(namedtuple("Tile", ["lane", "number", "is_mgi", "flow_cell"], defaults=[""])):
    """For MGI's fields of view, `number` is 1000 * column + row."""

    __slots__ = ()

    @classmethod
    def from_key(cls, uint32_t key, flow_cell=""):
        return cls(key >> LANE_SHIFT, key & (MGI_FIELD - 1), bool(key & MGI_FIELD), flow_cell)

    @property
    def key(self):
        return self.lane << LANE_SHIFT | MGI_FIELD * self.is_mgi | self.number

    @property
    def id(self):
        cdef bytes name = self.flow_cell.encode()
        return self.key ^ flow_cell_hash(<const uint8_t*>name + len(name), len(name))

    @property
    def name(self):
        """As the instrument writes it: "1211" or "C001R002"."""
        column, row = divmod(self.number, 1000)
        return f"C{column:03}R{row:03}" if self.is_mgi else str(self.number)


def tile_of(bytes name not None):
    """The tile in a read's name, or None."""
    cdef const uint8_t* start
    cdef uint32_t key = _find_tile(name, len(name), &start)
    if not key:
        return None
    cdef Py_ssize_t width = flow_cell_width(name, start)
    return Tile.from_key(key, (start - width)[:width].decode())
