"""Find, explain and correct Illumina sequencing errors."""

__version__ = "0.1.0"
