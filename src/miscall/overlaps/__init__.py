"""The instrument's errors from unaligned pairs of reads, with no reference.

`pairs` reads them, `search` finds where two mates overlap, `counting` counts the base calls there,
and `blame` fits which mate is wrong where they disagree. `measure.measure_overlaps` does it all.
"""
