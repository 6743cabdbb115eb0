from miscall.scan.counts import Block

class Pile:
    finished_bytes: int
    def take_block(self, *, last: bool = False) -> Block: ...
