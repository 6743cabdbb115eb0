from typing import NamedTuple

class Tile(NamedTuple):
    lane: int
    number: int
    is_mgi: bool
    @classmethod
    def from_key(cls, key: int) -> Tile: ...
    @property
    def name(self) -> str: ...

def tile_of(name: bytes) -> Tile | None: ...
