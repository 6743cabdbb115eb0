# Walk one read's CIGAR over the current stretch. Part of _walker.pyx, so that it is inlined there.


cdef inline int walk_read(Walker self, Cursor* at, Py_ssize_t number) except -1 nogil:
    cdef Read* read = &at.read
    cdef Held* mate = &self.held.rows[max(at.held.mate, 0)]
    parse(self.held.load(self.held.side, at.held, 0), read)
    at.has_mate = at.has_mate_run = at.held.mate >= 0
    at.has_unusable_calls = at.held.has_unusable_calls or (at.has_mate and mate.has_unusable_calls)
    if at.has_mate:
        parse(self.held.load(self.held.side, mate, 1), &at.mate)
        at.has_mate_run = first_run(&at.mate, &at.mate_run)
    at.event.molecule, at.event.group = at.held.molecule >> 32, at.held.group
    at.event.reverse, at.event.second_read = at.held.reverse, read.flag & READ2 != 0
    at.event.follows_mate = 0 <= at.held.mate < number
    # A coin decides which mate is hidden. Always the first would invent a strand bias.
    cdef bint is_later = at.event.follows_mate
    if at.held.start == mate.start:  # such mates come in either order, which must not matter
        is_later = at.held.draw > mate.draw
    at.hidden = (at.held.draw ^ mate.draw) >> 63 == is_later
    aligned_ends(read, &at.first, &at.last)
    if self.has_primers:
        find_primers(self, at, mate)
    self.take_read(at)

    cdef int64_t position = read.position, start, stop, end
    cdef int32_t offset = 0, length, index, kind
    for index in range(read.cigar_length):
        kind, length = operation(read, index), operation_length(read, index)
        at.shift = offset - position
        if length and INSERTION <= kind <= DELETION:
            if not (self.has_primers and is_primed_indel(at, kind, position)):
                add_indel(self, at, kind, position, length)
        start, end = max(position, self.start), min(position + length, self.end)
        while start < end and (is_aligned(kind) or kind == DELETION):
            stop = next_change(at, start, end) if self.has_primers else end
            if self.has_primers and is_primed(at, start):
                pass
            elif kind == DELETION:
                walk_deletion(self, at, start, stop)
            else:
                walk_run(self, at, start, stop)
            start = stop
        offset += length * consumes_read(kind)
        position += length * consumes_reference(kind)
    return 0


cdef inline int walk_run(Walker self, Cursor* at, int64_t start, int64_t end) except -1 nogil:
    """Cut a gapless run where a range or the mate begins or ends, and around unusable calls."""
    cdef Run* theirs = &at.mate_run
    cdef int64_t stop, limit, usable, counts
    while start < end:
        counts = is_in_range(self, at, start)
        stop = min(end, self.ranges[at.range, counts] - self.origin)
        while at.has_mate_run and theirs.position + theirs.length <= start:
            at.has_mate_run = next_run(&at.mate, theirs)
        at.paired = at.has_mate_run and theirs.position <= start
        if at.has_mate_run:
            at.mate_shift = theirs.offset - theirs.position
            stop = min(stop, theirs.position + theirs.length * at.paired)
        if at.has_unusable_calls and counts:
            limit, stop, usable = stop, start + 1, usable_calls(self, at, start)
            while stop < limit and usable_calls(self, at, stop) == usable:
                stop += 1
            counts, at.paired = usable & 1, usable >> 1
        add_run(self, at, start, stop, counts)
        start = stop
    return 0


cdef inline bint is_in_range(Walker self, Cursor* at, int64_t position) noexcept nogil:
    while self.origin + position >= self.ranges[at.range, 1]:
        at.range += 1
    return self.origin + position >= self.ranges[at.range, 0]


cdef inline int usable_calls(Walker self, const Cursor* at, int64_t position) noexcept nogil:
    """A bit for the read's own call, and one for its mate's."""
    cdef int expected = self.window.codes[position - self.window.start], least = self.rules.min_baseq
    cdef bint theirs = at.paired and is_usable(&at.mate, position + at.mate_shift, expected, least)
    return is_usable(&at.read, position + at.shift, expected, least) + 2 * theirs


cdef inline int add_run(Walker self, Cursor* at, int64_t start, int64_t end, bint counts) except -1 nogil:
    """Bases that don't count are still compared, so that a wrong reference is noticed."""
    cdef int64_t position = next_difference(self.window, &at.read, start, end, at.shift)
    self.window.compared += end - start
    while position < end:
        if counts:
            add_call(self, at, SUBSTITUTION, position, 1)
        position = next_difference(self.window, &at.read, position + 1, end, at.shift)
    if not counts:
        return 0
    cdef int direction = at.event.reverse, strand = direction ^ at.event.second_read
    self.stretch[start - self.start].calls[direction][strand] += 1
    self.stretch[end - self.start].calls[direction][strand] -= 1
    self.stretch[start - self.start].hidden[direction][strand] += at.paired & at.hidden
    self.stretch[end - self.start].hidden[direction][strand] -= at.paired & at.hidden
    add_call(self, at, RUN, start, end - start)
    position = start + <int64_t>(-(at.held.draw + start + at.shift) & (self.stride - 1))
    while self.kinds >> CALL & 1 and position < end:
        add_call(self, at, CALL, position, 1)
        position += self.stride
    return 0


cdef inline int add_call(Walker self, Cursor* at, int kind, int64_t position, int length) except -1 nogil:
    cdef int expected = self.window.codes[position - self.window.start]
    if not self.kinds >> kind & 1 or (expected == BASE_N and kind != RUN):
        return 0
    cdef int32_t offset = position + at.shift, following = offset + 1 - 2 * at.event.reverse
    cdef Event* event = place(self, at, kind, position, offset, length, length)
    event.base, event.hidden = spelled_base(&at.read, offset, expected), at.paired & at.hidden
    if at.paired:
        event.mate_base = spelled_base(&at.mate, position + at.mate_shift, expected)
        event.mate_quality = at.mate.qualities[position + at.mate_shift]
    if kind == CALL and 0 <= following < at.read.length:
        event.next_quality = at.read.qualities[following]
    return self.take(at, offset, event)


cdef void walk_deletion(Walker self, Cursor* at, int64_t start, int64_t end) noexcept nogil:
    cdef bint counts
    while start < end:
        counts = is_in_range(self, at, start)
        self.stretch[start - self.start].deleted += counts
        start = min(end, self.ranges[at.range, counts] - self.origin)
        self.stretch[start - self.start].deleted -= counts


cdef int add_indel(Walker self, Cursor* at, int kind, int64_t position, int length) except -1 nogil:
    """Its kind is the same number in a CIGAR and in an Event."""
    cdef int64_t span = length * consumes_reference(kind), offset = position + at.shift, index
    cdef int64_t start = position - (position == at.held.end and not span)
    if not (self.kinds >> kind & 1 and self.start <= start < self.end and is_in_range(self, at, start)):
        return 0
    cdef Event* event = place(self, at, kind, start, offset, length, length - span)
    for index in range(min(length - span, 16)):
        event.bases |= <uint32_t>(base_at(&at.read, offset + index) & 3) << 2 * index
    if at.has_mate:
        event.mate_base = gap_in_mate(&at.mate, kind, position, length)
    event.hidden = event.mate_base != NO_MATE and at.hidden
    return self.take(at, offset, event)


cdef inline Event* place(
    Walker self, Cursor* at, int kind, int64_t position, int offset, int length, int bases
) noexcept nogil:
    """The cursor's event, for one that takes up so many bases of the read from `offset` on."""
    cdef Event* event = &at.event
    cdef int earliest = max(min(offset + (bases - 1) * event.reverse, at.read.length - 1), 0)
    event.site, event.kind, event.length = self.first_site + position - self.start, kind, length
    event.cycle, event.quality = min(cycle_at(&at.read, earliest), 0xFFFF), at.read.qualities[earliest]
    event.left = min(max(offset - at.first, 0), 255)
    event.right = min(max(at.last + 1 - offset - bases, 0), 255)
    event.base = event.bases = event.mate_quality = 0
    event.mate_base, event.next_quality = NO_MATE, NO_QUALITY
    return event


cdef int gap_in_mate(const Read* mate, int kind, int64_t position, int length) noexcept nogil:
    cdef int64_t start = mate.position, span = length * consumes_reference(kind)
    cdef int index, theirs, size
    for index in range(mate.cigar_length):
        theirs, size = operation(mate, index), operation_length(mate, index)
        if theirs == kind and start == position and size == length:
            return SAME_GAP
        if is_aligned(theirs) and start < position and position + span < start + size:
            return NO_GAP
        start += size * consumes_reference(theirs)
    return NO_MATE
