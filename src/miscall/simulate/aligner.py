"""What an aligner makes of reads that differ from the reference near an end."""

from dataclasses import replace

import numpy as np

from miscall.simulate.genome import Integers
from miscall.simulate.library import Layout


def without_end_gaps(layout: Layout, hidden_for: Integers, overhang: int) -> Layout:
    """Lay a read straight through an indel that it passes by no more than `overhang` bases.

    In a repeat those count from where the indel first shows, which `hidden_for` gives.
    """
    own = layout.indel >= 0
    reverse, before = layout.reverse[:, None], layout.gap_cycles()
    after = (layout.cycles - layout.tail_clip)[:, None] - before - layout.inserted
    left, right = np.where(reverse, after, before), np.where(reverse, before, after)
    hidden = np.maximum(hidden_for[layout.indel] - layout.inserted, 0)
    at_left, at_right = own & (left <= overhang), own & (right <= hidden + overhang)
    at_tail = np.logical_or.accumulate(np.where(reverse, at_left, at_right), axis=1)
    at_head = np.where(reverse, at_right, at_left) & ~at_tail
    at_head = np.logical_or.accumulate(at_head[:, ::-1], axis=1)[:, ::-1]
    shift = ((layout.deleted - layout.inserted) * at_head).sum(axis=1)
    kept = ~at_head & ~at_tail
    return replace(
        layout,
        origin=layout.origin + np.where(layout.reverse, -shift, shift),
        gap_at=layout.gap_at - shift[:, None],
        inserted=layout.inserted * kept,
        deleted=layout.deleted * kept,
        indel=np.where(kept, layout.indel, -1),
    )


def with_clipped_ends(layout: Layout, length: Integers, foreign: Integers) -> Layout:
    """Clip the `foreign` bases at the left and the right end of each molecule of that length."""
    left, right = foreign[:, layout.molecule]
    head, tail = np.where(layout.reverse, (right, left), (left, right))
    past = np.where(tail > 0, layout.cycles - length[layout.molecule] + tail, 0)
    return replace(
        layout, head_clip=layout.head_clip + head, tail_clip=np.maximum(layout.tail_clip, past)
    )
