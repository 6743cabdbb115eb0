"""The sequence around a set of sites: counts, logos and enriched k-mers."""

LOGO_KINDS = ("information", "enrichment")
PICTURE_FORMATS = ("svg", "png", "pdf")

MAX_FLANK = 100  # a wider logo has letters too thin to read
MAX_WIDTH = 2 * MAX_FLANK + 1
MAX_KMER_LENGTH = 8  # 65,536 k-mers are already more than most runs have sites
