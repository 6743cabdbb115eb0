"""An error in the first cycles of one library's PCR, which its replicates would have shown too."""

import numpy as np

from miscall.model.cause import Cause, Evidence
from miscall.pileup.terms import Floats

_ODDS = 0.1  # against a variant of the sample, for an allele that one library clearly has


class OneLibrary(Cause):
    name = "one_library"
    words = "that one library shows and a replicate lacks"

    def across_replicates(self, alone: Floats) -> Floats:
        return np.asarray(np.log(_ODDS / len(alone)) + np.logaddexp.reduce(alone))

    def sentence(self, evidence: Evidence) -> str:
        return (
            f"{evidence.showing:,} of {evidence.depth:,} molecules show it, but a replicate that "
            "was read deeply enough to show it too does not."
        )


CAUSE = OneLibrary()
