"""What each molecule over an allele shows, and what else is known about it.

Mates and the reads of a UMI family are readings of one molecule. `rows.pxd` has the records.
"""
