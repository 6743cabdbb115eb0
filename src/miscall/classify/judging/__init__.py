"""From reads to the evidence on each allele, and from single bases to whole records."""
