from typing import NamedTuple

class Tile(NamedTuple):
    lane: int
    number: int
    is_mgi: bool
    flow_cell: str = ""
    @classmethod
    def from_key(cls, key: int, flow_cell: str = "") -> Tile: ...
    @property
    def key(self) -> int: ...
    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...

def tile_of(name: bytes) -> Tile | None: ...
