"""Whether a normal sample shows a tumour's allele too: inherited, or as a shared artefact."""

import numpy as np

from miscall.classify.verdicts import Verdict
from miscall.pileup.terms import Floats, Records

# The normal's fraction over the tumour's, each with its chance, if the allele is the tumour's own.
_TUMOUR_IN_NORMAL = {0: 0.85, 0.03: 0.1, 0.1: 0.05}
_SHARED = {0.5: 0.1, 1: 0.2, 2: 0.1}  # and if it isn't; the rest of those are inherited
_INHERITED = {0.5: 0.45, 0.99: 0.15}
_CLEAR_ODDS = 10
_UNSEEN_HETEROZYGOTE = 0.01  # a normal that would miss one more often is too thin


def compare_with_normal(tumour: Records, normal: Records) -> None:
    """Changes the tumour's rows."""
    molecules = normal["molecules"].astype(float)
    showing, fraction = normal["fraction"] * molecules, tumour["fraction"].astype(float)

    def fit(share: Floats | float, chance: float) -> Floats:
        shares = np.clip(share + normal["expected"], 1e-4, 0.99)
        return np.asarray(
            np.log(chance) + showing * np.log(shares) + (molecules - showing) * np.log1p(-shares)
        )

    own = [fit(ratio * fraction, chance) for ratio, chance in _TUMOUR_IN_NORMAL.items()]
    shared = [fit(ratio * fraction, chance) for ratio, chance in _SHARED.items()]
    inherited = [fit(share, chance) for share, chance in _INHERITED.items()]
    log_odds = np.logaddexp.reduce(shared + inherited) - np.logaddexp.reduce(own)
    tumour["is_in_normal"] = (log_odds > np.log(_CLEAR_ODDS)) & tumour["calls"].any(axis=1)
    tumour["in_normal"] = np.column_stack(
        (normal["calls"].sum(axis=1), normal["depth"].sum(axis=1))
    )
    could_be_inherited = inherited[0] - np.logaddexp.reduce(own) > np.log(_UNSEEN_HETEROZYGOTE / 2)
    verdict = tumour["verdict"]
    verdict[(verdict == Verdict.REAL) & could_be_inherited] = Verdict.THIN_NORMAL
    verdict[tumour["is_in_normal"] & (verdict != Verdict.ERROR)] = Verdict.IN_NORMAL
