"""Corrections of raw intensities: cross-talk, phasing, decay and the optics of a tile."""
