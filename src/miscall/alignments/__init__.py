"""Read and write SAM, BAM and CRAM.

Records travel as chunks: bytearrays of whole, uncompressed BAM records. Kernels read them with
`record.pxd`, and compare them with the reference through `_window.pxd`.
"""

from miscall.alignments.filters import ReadFilter
from miscall.alignments.header import Header
from miscall.alignments.reader import AlignmentReader, open_alignments
from miscall.alignments.writer import write_alignments

__all__ = ["AlignmentReader", "Header", "ReadFilter", "open_alignments", "write_alignments"]
