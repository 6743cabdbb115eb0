"""Bases as small integers: A, C, G, T are 0 to 3, and anything else is N, 4."""

import numpy as np
from numpy.typing import NDArray

BASES = "ACGT"
N = 4
COMPLEMENT = np.array([3, 2, 1, 0, N], dtype=np.uint8)

_LETTERS = np.frombuffer(b"ACGTN", dtype=np.uint8)
CODE_TABLE = bytes("ACGT".find(chr(byte).upper()[0].replace("U", "T")) % 5 for byte in range(256))


def encode(sequence: bytes) -> NDArray[np.uint8]:
    """Letters of either case to codes."""
    return np.frombuffer(sequence.translate(CODE_TABLE), dtype=np.uint8)


def decode(codes: NDArray[np.integer]) -> str:
    return str(_LETTERS[codes].tobytes(), "ascii")
