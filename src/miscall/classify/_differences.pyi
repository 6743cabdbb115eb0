from miscall.alignments import ReadFilter
from miscall.alignments._window import ReferenceWindow
from miscall.classify.tallies import Integers

def list_differences(
    chunk: bytearray, window: ReferenceWindow, read_filter: ReadFilter
) -> tuple[Integers, Integers, Integers, int]: ...
