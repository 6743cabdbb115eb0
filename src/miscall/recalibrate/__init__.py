"""Learn honest base qualities from aligned reads, and apply them to alignments or FASTQ."""

from miscall.recalibrate.apply import Changes, Recalibrator, locate_sites
from miscall.recalibrate.evidence import LearnSettings
from miscall.recalibrate.history import State, with_run
from miscall.recalibrate.learning import learn
from miscall.recalibrate.model import Model, load_model

__all__ = [
    "Changes",
    "LearnSettings",
    "Model",
    "Recalibrator",
    "State",
    "learn",
    "load_model",
    "locate_sites",
    "with_run",
]
