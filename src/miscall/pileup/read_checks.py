"""Notice reads that the BAM tools can't take at face value, and say so in the same words."""

from collections.abc import Mapping

import numpy as np

from miscall.alignments import AlignmentReader
from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.quality_scales import OLD_SCALE_WARNING, is_old_scale
from miscall.formats.reference import Reference

_LEAST_CYTOSINES = 6  # with fewer, damage or a few variants could pass for conversion
# Outside CpG, plants methylate up to a third of their Cs. APOBEC changes under half of HIV's Gs.
_CONVERTED_BASES = 0.65
_CONVERTED_READS = 0.25  # so that a merge with an ordinary library stops too
_LEAST_CONVERTED_READS = 5
_A, _C, _G, _T = range(4)

_SKIPPED = {
    "duplicate": "are marked as duplicates (--keep-duplicates uses them, which suits amplicons)",
    "low_mapq": "have a low mapping quality (see --min-mapq)",
    "unmapped": "are unmapped",
    "qc_failed": "are marked as having failed quality control",
    "no_sequence": "have no bases or no CIGAR",
    "no_qualities": "have no base qualities",
}


def read_warnings(used: int, skipped: Mapping[str, int], has_old_scale: bool) -> list[str]:
    """Sentences for a tool's findings. `has_old_scale` comes from `looks_like_phred64`."""
    warnings = [OLD_SCALE_WARNING] * has_old_scale
    counts = {reason: skipped.get(reason, 0) for reason in _SKIPPED}
    if (total := sum(counts.values())) > used:
        reasons = [f"{n:,} {_SKIPPED[reason]}" for reason, n in counts.items() if 10 * n >= total]
        warnings.append(
            f"Warning: most reads were skipped. Of {total + used:,}, {' and '.join(reasons)}."
        )
    return warnings


def looks_like_phred64(reader: AlignmentReader) -> bool:
    return is_old_scale(reader.first_reads.qualities)


def refuse_converted_reads(reader: AlignmentReader, reference: Reference) -> None:
    """Stop on bisulfite and EM-seq reads.

    Each read is judged alone, as having lost its Cs or its Gs, so the library's strands don't
    matter. CpG is left out, since it may be methylated.
    """
    judged = converted = 0
    for number, runs in reader.first_reads.aligned:
        if (contig := reader.header.contigs[number]) not in reference:
            continue
        pairs = np.zeros(25, np.int64)
        for start, called in runs:
            around = reference.codes(contig, start - 1, start + len(called) + 1)
            is_cpg = (around[:-1] == _C) & (around[1:] == _G)
            cells = 5 * around[1:-1] + called
            pairs += np.bincount(cells[~(is_cpg[:-1] | is_cpg[1:])], minlength=25)
        table = pairs.reshape(5, 5)[:, : bases.N].tolist()
        changes = (table[_C][_T], sum(table[_C])), (table[_G][_A], sum(table[_G]))
        shares = [changed / total for changed, total in changes if total >= _LEAST_CYTOSINES]
        judged += bool(shares)
        converted += max(shares, default=0) >= _CONVERTED_BASES
    if converted >= max(_CONVERTED_READS * judged, _LEAST_CONVERTED_READS):
        raise DataError(
            f"{reader.name} holds bisulfite or EM-seq reads: {converted / judged:.0%} of its first "
            "reads show most Cs as T, or most Gs as A. These would be taken for errors or "
            "variants, so use an unconverted library, or the run's PhiX reads"
        )
