"""Rebuild the bundled model: python -m miscall.syscall.bundled DATA_FOLDER"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from miscall.alignments import open_alignments
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.pileup import Pileup
from miscall.syscall.examples import ERROR, RULES, VARIANT, Examples, gather_examples, join_examples
from miscall.syscall.fitting import fit_model, training_rows
from miscall.syscall.model import BUNDLED_PATH, Model

# Folders that each hold ref.fa and BAM files. docs/data.md gives their sources.
DATA_SETS = {
    "GA II": ("mito-ga2",),
    "HiSeq": ("mito-1000g", "ebola-hiseq"),
    "HiSeq X": ("mito-hiseqx",),
    "MiSeq": ("hiv-miseq", "sars2-miseq", "sars2-miseq-quiet"),
    "NextSeq": ("sars2-nextseq",),
    "NovaSeq": ("sars2-novaseq",),
    "iSeq": ("sars2-iseq",),
}


def build_model(data: Path) -> Model:
    rows, counts = [], {}
    for seed, (instrument, names) in enumerate(DATA_SETS.items()):
        examples = join_examples([part for name in names for part in examples_in(data / name)])
        rows.append(training_rows(examples, np.random.default_rng(seed)))
        variants, errors = examples.count(VARIANT), examples.count(ERROR)
        counts[instrument] = {"data": names, "variants": variants, "errors": errors}
    history = {"labelled_by": "overlapping mates", "instruments": counts}
    return replace(fit_model(np.concatenate(rows)), trained_on=history)


def examples_in(folder: Path) -> Iterator[Examples]:
    files = sorted(folder.glob("*.bam"))
    if not files:
        raise DataError(f"{folder} holds no BAM file")
    with open_reference(folder / "ref.fa") as reference:
        for file in files:
            with open_alignments(file, reference) as reader:
                rng = np.random.default_rng(0)
                yield gather_examples(Pileup(reader, reference), RULES["relaxed"], rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("-o", "--output", type=Path, default=BUNDLED_PATH, help="the model's file")
    args = parser.parse_args()
    try:
        args.output.write_text(build_model(args.data).dumps())
    except (DataError, OSError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
