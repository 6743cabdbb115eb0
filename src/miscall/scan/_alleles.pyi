import numpy as np

from miscall.scan.counts import Block

SHOWN: np.dtype[np.void]

def shown_alleles(
    block: Block, least: int, least_share: float = 0, listed_shares: tuple[float, float] = (1, 0)
) -> Block: ...
