"""Our FASTQ parser beside dnaio, alone and with the batches of text that our kernels take.

Usage: python -m benchmarks.fastq_parser R1.fq R2.fq, which needs dnaio.
"""

import sys
import time
from collections.abc import Callable
from itertools import islice

import dnaio
import numpy as np

from miscall.formats import fastq
from miscall.formats.streams import open_input
from miscall.overlaps.measure import measure_overlaps


def ours(first: str, second: str) -> None:
    with open_input(first) as one, open_input(second) as two:
        for _ in fastq.read_pairs(one, two):
            pass


def dnaio_records(first: str, second: str) -> None:
    with dnaio.open(first, second) as pairs:
        for _ in pairs:
            pass


def dnaio_batches(first: str, second: str) -> None:
    with dnaio.open(first, second) as reader:
        pairs = iter(reader)
        while batch := list(islice(pairs, 2000)):
            for records in zip(*batch, strict=True):
                text = b"".join(map(dnaio.SequenceRecord.fastq_bytes, records))
                np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))


def scan(first: str, second: str) -> None:
    with open_input(first) as one, open_input(second) as two:
        measure_overlaps([one, two])


def seconds(job: Callable[[str, str], None]) -> float:
    start = time.process_time()
    job(*sys.argv[1:])
    return time.process_time() - start


if __name__ == "__main__":
    for job in (ours, dnaio_records, dnaio_batches, scan):
        print(f"{job.__name__}: {min(seconds(job) for _ in range(3)):.2f} CPU s")
