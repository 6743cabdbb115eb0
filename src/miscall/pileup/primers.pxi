# Which of a read's bases its own primers brought in. Part of _walker.pyx; see primers.py.

cdef int64_t MIRROR = located_primers.MIRROR
cdef int64_t LONGEST_PRIMER = primer_schemes.LONGEST_PRIMER

cdef enum:
    SLACK = 5  # an aligner may place a few bases of a tail before the primer
    ADAPTER_SLACK = 15  # and more of the adapter after it, with a gap or some mismatches
    ANY_AMPLICON = -1


cdef void find_insert(Walker self, const Read* read, const Held* held, int64_t* insert) noexcept nogil:
    """The start and end of what lies between the read's primers, by its own record alone."""
    cdef int64_t[2] edges = [self.origin + held.start, MIRROR - self.origin - held.end]
    cdef int head = held.reverse, tail = 1 - head, amplicon = ANY_AMPLICON
    cdef const int64_t* found[2]
    cdef int64_t clipped = clipped_at(read, head)
    found[head] = primer_at(self, edges[head], clipped, ANY_AMPLICON, SLACK)
    found[tail] = NULL
    # A fragment that starts deep inside a primer was cut there, from either amplicon.
    if found[head] and edges[head] - clipped <= found[head][0] + SLACK:
        amplicon = found[head][2]
    if amplicon != ANY_AMPLICON:
        found[tail] = primer_at(self, edges[tail], 0, amplicon, ADAPTER_SLACK)
    # Without a mate to say where the fragment ends, it may end where the read does.
    if not found[tail] and read.flag & (PAIRED | MATE_UNMAPPED) != PAIRED:
        found[tail] = primer_at(self, edges[tail], clipped_at(read, tail), ANY_AMPLICON, SLACK)
        if found[tail] and amplicon != ANY_AMPLICON and found[tail][0] != edges[tail]:
            found[tail] = NULL
    insert[0] = found[0][1] - self.origin if found[0] else -1
    insert[1] = MIRROR - found[1][1] - self.origin if found[1] else INT64_MAX


cdef int64_t clipped_at(const Read* read, bint right) noexcept nogil:
    cdef int64_t total = 0
    cdef int step, index
    for step in range(min(read.cigar_length, 2)):
        index = read.cigar_length - 1 - step if right else step
        if not SOFT_CLIP <= operation(read, index) <= HARD_CLIP:
            break
        total += operation_length(read, index)
    return total


cdef const int64_t* primer_at(
    Walker self, int64_t edge, int64_t clipped, int amplicon, int slack
) noexcept nogil:
    """The primer that best explains a read's edge, and of equally good ones the longest reach."""
    cdef Py_ssize_t low = 0, high = self.primers.shape[0], middle
    cdef const int64_t* best = NULL
    cdef const int64_t* row
    cdef int fit, best_fit = -1
    while low < high:
        middle = (low + high) // 2
        if self.primers[middle, 0] <= edge + slack:
            low = middle + 1
        else:
            high = middle
    while low and self.primers[low - 1, 0] >= edge - LONGEST_PRIMER:
        low -= 1
        row = &self.primers[low, 0]
        if row[1] < edge or (amplicon != ANY_AMPLICON and row[2] != amplicon):
            continue
        # The read began with it; begins with it after a clipped tail; or was trimmed of it.
        fit = 3 if row[0] == edge - clipped else 2 if row[0] == edge else row[1] == edge
        if fit > best_fit or (fit == best_fit and row[1] > best[1]):
            best, best_fit = row, fit
    return best


cdef void find_primers(Walker self, Cursor* at, const Held* mate) noexcept nogil:
    find_insert(self, &at.read, at.held, at.insert)
    at.mate_span[0] = at.mate_span[1] = at.mate_insert[0] = at.mate_insert[1] = 0
    if at.has_mate:
        find_insert(self, &at.mate, mate, at.mate_insert)
        at.mate_span[0], at.mate_span[1] = mate.start, mate.end


cdef inline bint is_primed(const Cursor* at, int64_t position) noexcept nogil:
    """Mates share their primers. A mate counts only where it lies, since it is held only there."""
    return not at.insert[0] <= position < at.insert[1] or (
        at.mate_span[0] <= position < at.mate_span[1]
        and not at.mate_insert[0] <= position < at.mate_insert[1]
    )


cdef inline int64_t next_change(const Cursor* at, int64_t start, int64_t end) noexcept nogil:
    """Up to where `is_primed` is sure to stay as it is at `start`."""
    cdef int side
    for side in range(2):
        end = at.insert[side] if start < at.insert[side] < end else end
        end = at.mate_insert[side] if start < at.mate_insert[side] < end else end
        end = at.mate_span[side] if start < at.mate_span[side] < end else end
    return end


cdef inline bint is_primed_indel(const Cursor* at, int kind, int64_t position) noexcept nogil:
    """An insertion at a primer's inner edge is the sample's."""
    return is_primed(at, position) and (kind == DELETION or is_primed(at, position - 1))
