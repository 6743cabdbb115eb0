from typing import Any

import numpy as np
from numpy.typing import NDArray

def site_columns(rows: NDArray[np.int32], as_differences: bytes) -> list[NDArray[Any]]: ...
