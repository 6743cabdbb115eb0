"""Learn honest base qualities from aligned reads, and apply them to alignments or FASTQ."""

from miscall.recalibrate.apply import Recalibrator
from miscall.recalibrate.evidence import LearnSettings
from miscall.recalibrate.learning import learn
from miscall.recalibrate.model import Model, load_model

__all__ = ["LearnSettings", "Model", "Recalibrator", "learn", "load_model"]
