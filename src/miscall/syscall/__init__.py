"""SysCall as published (Meacham et al. 2011): six features, and a regression for each depth.

`training` and `plots` are slow to import.
"""

from miscall.syscall.features import NAMES
from miscall.syscall.model import Model, bundled_model
from miscall.syscall.rows import COMMONEST, ROW, mean_depth, measure

__all__ = ["COMMONEST", "NAMES", "ROW", "Model", "bundled_model", "mean_depth", "measure"]
