"""The sequence around a set of sites: counts, logos and enriched k-mers."""

MAX_FLANK = 100
MAX_WIDTH = 2 * MAX_FLANK + 1
MAX_KMER_LENGTH = 8
