"""Find, explain and correct Illumina sequencing errors. Each tool is one function here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from miscall.basecall.workflow import svm_basecall as svm_basecall
    from miscall.classify.workflow import syscall_classify as syscall_classify
    from miscall.intensity.workflow import intensity_correct as intensity_correct
    from miscall.logo.workflow import motif_logo as motif_logo
    from miscall.recalibrate.workflow import qual_recalibrate as qual_recalibrate
    from miscall.scan.workflow import errorpair_scan as errorpair_scan

__version__ = "0.1.0"

# Imported on first use, since NumPy alone takes longer to load than `--help` takes to run.
_STAGE_OF = {
    "errorpair_scan": "scan",
    "intensity_correct": "intensity",
    "motif_logo": "logo",
    "qual_recalibrate": "recalibrate",
    "svm_basecall": "basecall",
    "syscall_classify": "classify",
}


def __getattr__(name: str) -> object:
    if name not in _STAGE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_STAGE_OF[name]}.workflow"), name)
