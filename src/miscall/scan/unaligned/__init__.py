"""errorpair-scan on reads that were never aligned: the instrument's errors, with no reference."""
