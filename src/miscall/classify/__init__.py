"""Tell true variants from systematic errors.

`classifier` has each library's profile weigh the alleles of `sites`, `verdicts` reads the verdicts
from the posteriors, `judging` joins those of bases and samples, and `output` writes them.
"""
