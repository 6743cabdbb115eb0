"""What learning and applying both ask of a record."""

from miscall.alignments.record cimport Read
from miscall.pileup.old_qualities cimport MISFIT, OldQualities


cdef inline str name_of(const Read* read):
    return read.name[: max(read.name_length - 1, 0)].decode("ascii", "replace")


cdef inline str no_way_back(const Read* read, OldQualities old):
    if old.past == MISFIT:
        return (
            f"the {chr(old.tag[0])}{chr(old.tag[1])} tag of read {name_of(read)!r} doesn't hold one "
            "quality for each base; if the reads were trimmed after recalibration, start from the original"
        )
    return (
        f"read {name_of(read)!r} was recalibrated before, and its old qualities are gone; start from "
        f"the original file, or remove the y{chr(old.mark[1])} tags if another program put them back"
    )


cdef inline str off_scale(const Read* read):
    return f"read {name_of(read)!r} has a quality too low for this --quality-scale"
