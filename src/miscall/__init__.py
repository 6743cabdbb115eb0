"""Find, explain and correct Illumina sequencing errors. Each tool is one function here."""

from importlib import import_module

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
