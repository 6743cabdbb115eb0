# Repeats and hairpins, for _counter.pyx. Both first sift with loops that the compiler vectorises.

cdef enum:
    SIFTED = 256  # positions at a time
    HALF_STEM = 7  # of a stem's 12 bases, at least so many lie from the mismatch to one side


cdef inline int shortest_repeat(int unit) noexcept nogil:
    """In bases. Shorter ones slip no more than other sequence."""
    return 5 if unit == 1 else max(8, 3 * unit)


cdef inline uint8_t starts_repeat(const uint8_t* codes, int unit) noexcept nogil:
    cdef uint8_t differing = (codes - 1)[0] == codes[unit - 1]
    cdef int at
    for at in range(shortest_repeat(unit) - unit):
        differing |= codes[at] ^ codes[at + unit]
    return differing == 0


cdef int list_repeats(SiteCounter self, Py_ssize_t count) except -1 nogil:
    """A REPEAT row at the first base of each one in the stretch."""
    cdef const uint8_t* codes = self.window.codes + (self.start - self.window.start)
    cdef uint8_t[SIFTED + 8] units  # a bit for each
    cdef Py_ssize_t first, size, word, at
    cdef uint64_t any_unit
    for first from 0 <= first < count by SIFTED:
        size = min(SIFTED, count - first)
        for at in range(size):
            units[at] = (
                starts_repeat(codes + first + at, 1)
                | starts_repeat(codes + first + at, 2) << 1
                | starts_repeat(codes + first + at, 3) << 2
                | starts_repeat(codes + first + at, 4) << 3
            )
        memset(&units[size], 0, 8)
        for word in range(0, size, 8):
            memcpy(&any_unit, &units[word], 8)
            for at in range(word, word + 8 * (any_unit != 0)):
                if units[at]:
                    list_repeat(self, first + at, codes + first + at, units[at])
    return 0


cdef int list_repeat(SiteCounter self, int32_t site, const uint8_t* codes, int units) except -1 nogil:
    """AAAAAAAA repeats AA too; only the shortest unit counts."""
    cdef int unit = 1, length
    while not units >> (unit - 1) & 1:
        unit += 1
    length = unit
    while length < LONGEST_TABLED_REPEAT and codes[length] == codes[length - unit]:
        length += 1
    cdef Call* call = self.new_call(site)
    call.kind, call.unit, call.repeat = REPEAT, unit, length
    return 0


cdef bint is_hairpin(SiteCounter self, const Cursor* cursor, int32_t offset, int64_t position) noexcept nogil:
    cdef const uint8_t* codes = self.window.codes + (position - self.window.start)
    return (
        max(cursor.first, cursor.read.length - 1 - cursor.last) >= marks.HAIRPIN_STEM  # a clip
        or is_on_other_strand(&cursor.read, offset, codes)
        or is_on_other_strand(&cursor.read, offset + 1 - HALF_STEM, codes)
    ) and marks.has_hairpin_mark(self.window, &cursor.read, offset, position, cursor.first, cursor.last)


cdef inline bint is_on_other_strand(const Read* read, int32_t first, const uint8_t* codes) noexcept nogil:
    """Whether HALF_STEM bases of a read, from `first` on, are within a hairpin's reach."""
    if first < 0 or first + HALF_STEM > read.length:
        return False
    cdef uint8_t[HALF_STEM] wanted
    cdef uint8_t least = 255, differing
    cdef int at, start
    for at in range(HALF_STEM):
        wanted[at] = 3 - base_at(read, first + HALF_STEM - 1 - at)
    codes -= marks.HAIRPIN_REACH + HALF_STEM
    for start in range(2 * marks.HAIRPIN_REACH + 16):
        differing = 0
        for at in range(HALF_STEM):
            differing |= (codes + start)[at] ^ wanted[at]
        least = min(least, differing)
    return least == 0
