"""Our ZIP writer and BAM encoder against the libraries that could replace them.

python -m benchmarks.plumbing
"""

import os
import tempfile
import time
import timeit
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO
from unittest.mock import patch

import numpy as np
import pysam

import miscall
from miscall.formats import bam_codec
from miscall.simulate import ReadSettings, simulate_reads

READS, LENGTH = 20_000, 100


class LibraryZip(zipfile.ZipFile):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    add, finish = zipfile.ZipFile.writestr, zipfile.ZipFile.close


def cpu_seconds(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=5))


def saving_counts(folder: Path) -> None:
    simulate_reads(ReadSettings(genome_length=2_000_000, depth=30), folder)

    def scan() -> None:
        miscall.errorpair_scan(folder / "reads.bam", folder / "ref.fa", save_counts=folder / "n")

    ours = cpu_seconds(scan)
    with patch("miscall.scan.counts_file.ZipWriter", LibraryZip):
        print(f"A scan with --save-counts, zipfile ÷ ours: {cpu_seconds(scan) / ours:.2f}")


def encoding_reads() -> None:
    codes, qualities = np.random.default_rng(0).integers(4, size=(2, READS, LENGTH), dtype=np.uint8)
    names, letters = [f"run:1:1101:{n}:5" for n in range(READS)], np.frombuffer(b"ACGT", np.uint8)

    def ours() -> None:
        titles = bam_codec.Rows.of_strings([name.encode() for name in names])
        tags = bam_codec.Rows.of_strings([b"RGZa\0"] * READS)
        bam_codec.encode(titles, (1 << codes).astype(np.uint8), qualities, tags, flag=4).to_bytes()

    def library() -> None:
        with pysam.AlignmentFile(os.devnull, "wbu", header={"HD": {"VN": "1.6"}}) as output:
            for name, bases, scores in zip(names, letters[codes], qualities, strict=True):
                read = pysam.AlignedSegment(output.header)
                read.query_name, read.flag, read.query_sequence = name, 4, bases.tobytes().decode()
                read.query_qualities = scores.tobytes()
                read.set_tag("RG", "a")
                output.write(read)

    times = (f"{1e6 * cpu_seconds(job) / READS:.1f}" for job in (ours, library))
    print("Microseconds to encode a read, ours and pysam's:", *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        saving_counts(Path(scratch))
    encoding_reads()
