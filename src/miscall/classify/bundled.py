"""Rebuild the bundled models: python -m miscall.classify.bundled DATA_FOLDER"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from miscall.alignments import open_alignments
from miscall.classify.model import FEATURE_SETS, PAPER, FeatureSet, Model
from miscall.classify.pileup import Reads
from miscall.classify.training.examples import Examples, gather_examples, join_examples
from miscall.classify.training.fitting import fit_model, training_rows
from miscall.classify.training.labels import ERROR, RARE_RULE, RELAXED_RULE, VARIANT
from miscall.errors import DataError
from miscall.formats.reference import open_reference
from miscall.pileup.terms import Records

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
RULES = (RELAXED_RULE, RARE_RULE)


def load_examples(folder: Path, feature_set: FeatureSet) -> dict[str, Examples]:
    """The examples of each instrument."""
    return {
        instrument: join_examples(
            [part for name in names for part in _examples_in(folder / name, feature_set)]
        )
        for instrument, names in DATA_SETS.items()
    }


def _examples_in(folder: Path, feature_set: FeatureSet) -> list[Examples]:
    files = sorted(folder.glob("*.bam"))
    if not files:
        raise DataError(f"{folder} holds no BAM file")
    parts = []
    with open_reference(folder / "ref.fa") as reference:
        for file in files:
            with open_alignments(file, reference) as reader:
                rng = np.random.default_rng(0)
                reads = Reads(reader, reference, as_stated=feature_set is PAPER)
                parts.append(gather_examples(reads, RULES, rng))
    return parts


def instrument_rows(examples: Mapping[str, Examples], feature_set: FeatureSet) -> Records:
    """Training rows whose `source` is the instrument's index."""
    parts = []
    for source, part in enumerate(examples.values()):
        rows = training_rows(_used(part, feature_set), feature_set, np.random.default_rng(source))
        rows["source"] = source
        parts.append(rows)
    return np.concatenate(parts)


def build_model(examples: Mapping[str, Examples], feature_set: FeatureSet) -> Model:
    counts = {}
    for instrument, part in examples.items():
        labels = _used(part, feature_set).sites["label"]
        counts[instrument] = {
            "data": DATA_SETS[instrument],
            "variants": int((labels == VARIANT).sum()),
            "errors": int((labels == ERROR).sum()),
        }
    model = fit_model(instrument_rows(examples, feature_set), feature_set)
    return replace(model, trained_on={"labelled_by": "overlapping mates", "instruments": counts})


def _used(examples: Examples, feature_set: FeatureSet) -> Examples:
    """The paper's model learns from fractions of 10% up, as in the paper."""
    return examples.select(examples.sites["rule"] == 0) if feature_set is PAPER else examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("-o", "--output", type=Path, help="a folder (default: this package)")
    args = parser.parse_args()
    try:
        for feature_set in FEATURE_SETS.values():
            examples, path = load_examples(args.data, feature_set), feature_set.bundled_path
            target = args.output / path.name if args.output else path
            target.write_text(build_model(examples, feature_set).dumps())
    except (DataError, OSError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
