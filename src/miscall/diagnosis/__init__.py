"""What is wrong with a run, from plain tables of counts. Nothing here knows files or alignments.

Each `check_*` returns a `Check` for each kind that it looks for. A `verdict.Diagnosis` gathers them
and puts them into words, and `plots` draws the same tables.
"""
