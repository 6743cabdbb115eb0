"""An error in the first cycles of one library's PCR, which its replicates would have shown too."""

import numpy as np

from miscall.model.amounts import SHARES
from miscall.model.cause import Cause, Evidence
from miscall.pileup.terms import Floats

# Against a variant of the sample, by fraction. Such an error is seldom in most molecules.
_ODDS = np.interp(SHARES, [0.2, 0.4, 0.9], [1, 0.1, 0.01])


class OneLibrary(Cause):
    name = "one_library"
    words = "from one library alone"

    def across_replicates(self, alone: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(alone + np.log(_ODDS), axis=(0, 2)))

    def sentence(self, evidence: Evidence) -> str:
        shown = f"{evidence.showing:,} of {evidence.depth:,} molecules show it"
        return f"{shown}, and no other library confirms it."


CAUSE = OneLibrary()
