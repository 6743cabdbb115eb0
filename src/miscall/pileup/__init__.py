"""The one walk over aligned reads, under the scan, the classifier and recalibration.

A stage subclasses `Walker` to receive sites and events (`rows.pxd`), and `Pileup.walk` feeds it.
"""

from miscall.pileup._walker import EVENT, SITE, Walker
from miscall.pileup.walk import Part, Pileup

__all__ = ["EVENT", "SITE", "Part", "Pileup", "Walker"]
