import numpy as np

from miscall.pileup.terms import Records

QUERY: np.dtype[np.void]
CALL: np.dtype[np.void]
TALLY: np.dtype[np.void]

def tally_calls(calls: Records, sites: int) -> Records: ...
