from typing import TypeVar

_Group = TypeVar("_Group")

class BadRecord(Exception): ...

class Framer:
    records: int
    finished: bool
    wanted: int
    def __init__(self, contigs: int, check_order: bool, start_key: int, end_key: int) -> None: ...
    def frame(self, buffer: bytearray) -> tuple[int, int]: ...

def split_by_read_group(
    chunk: bytearray, group_of: dict[bytes, _Group]
) -> dict[_Group | None, bytearray]: ...
