"""What is wrong with a run, from plain tables of counts. Nothing here knows files or alignments.

Each `check_*` of `instrument`, `flow_cell` and `library` returns a `Check`. A `verdict.Diagnosis`
gathers them and puts them into words, and `plots` draws the same tables.
"""
