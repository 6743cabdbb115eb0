"""Base calling from intensities: the trellis decoder, Ibis and Rolexa."""
