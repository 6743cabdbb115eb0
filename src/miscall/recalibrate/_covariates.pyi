from miscall.alignments._window import ReferenceWindow

class CallBuffer:
    def __init__(self, to_phred: bytes, window: ReferenceWindow | None = None) -> None: ...
