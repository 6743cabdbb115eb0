"""When errorpair-scan and motif-logo say that sites have a motif."""

SIGNIFICANCE = 0.05  # after correcting for the number of k-mers
LEAST_MOTIF_SITES = 5  # three sites that agree can be significant, and be copies of one repeat
LEAST_MOTIF_SHARE = 0.2  # of the sites; a rarer k-mer is no summary of the run
_LEAST_MOTIF_FOLD = 2  # among millions of errors every small excess is significant


def is_motif(
    sites: int, total: int, fold: float, p_adjusted: float, least_share: float = LEAST_MOTIF_SHARE
) -> bool:
    """For a k-mer at which `sites` of the `total` end, `fold` times as many as expected."""
    enough = max(LEAST_MOTIF_SITES, least_share * total)
    return sites >= enough and fold >= _LEAST_MOTIF_FOLD and p_adjusted <= SIGNIFICANCE
