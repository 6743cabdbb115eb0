"""Illumina's raw intensities and their companions: positions, pass flags and vendor calls."""
