from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.formats.read_names import Tile
from miscall.formats.survey import Survey

class Surveyor:
    survey: Survey
    def by_tile(self, sums: Mapping[int, int]) -> Counter[Tile]: ...
    def add_fastq(
        self, text: Any, fields: NDArray[np.int64], read: int, fragments: NDArray[np.int64]
    ) -> NDArray[np.uint32]: ...
