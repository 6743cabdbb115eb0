"""What the three BAM tools share: one reader, one read filter and one way to pair mates.

Records travel as chunks: bytearrays of whole, uncompressed BAM records. Kernels walk them with
`record.pxd`, compare them with the reference through `_window.pxd`, and pair them in `_mates.pxd`.
"""

from miscall.alignments.filters import SKIP_REASONS, ReadFilter
from miscall.alignments.header import Header
from miscall.alignments.reader import AlignmentReader, open_alignments
from miscall.alignments.writer import write_alignments

__all__ = [
    "SKIP_REASONS",
    "AlignmentReader",
    "Header",
    "ReadFilter",
    "open_alignments",
    "write_alignments",
]
