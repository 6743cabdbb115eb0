# Settle the readings that depend on what the other reads show. Part of _gatherer.pyx.

cdef int weigh_respelled(Gatherer self, const Change* change) except -1 nogil:
    """Where most reads with a gap don't spell the base, the others have only an error beside that gap."""
    cdef Told* told = <Told*>self.readings.data
    cdef Py_ssize_t count = self.readings.size // sizeof(Told), index, lead = 0
    cdef const Difference* differences
    cdef int number
    for index in range(count):
        lead += told[index].reading.is_laid
    if not lead:
        return 0
    for index in range(count):
        if told[index].reading.shows == THE_ALLELE or told[index].placed.read.cigar_length == 1:
            continue
        differences = self.differences_of(told[index].placed, change.position)
        for number in range(told[index].placed.count):
            if differences[number].base == GAP and is_within(&differences[number], change, CLUSTER):
                lead -= 1
                break
    if lead >= 0:
        return 0
    for index in range(count):
        if told[index].reading.is_laid:
            told[index].reading.shows = ANOTHER
    return 0


cdef int weigh_indel_readings(Gatherer self, const Change* change) except -1 nogil:
    cdef Told* told = <Told*>self.readings.data
    cdef Py_ssize_t count = self.readings.size // sizeof(Told), index, kept = 0, departing = 0
    cdef int side
    for index in range(count):
        departing += told[index].reading.departs[0] != NOWHERE or told[index].reading.departs[1] != NOWHERE
    if departing > 1:
        for side in range(2):
            find_rivals(self, told, count, change, side, departing)
    if is_duplication(change):
        count_first_copies(self, told, count, change)
    for index in range(count):
        told[kept] = told[index]
        kept += told[index].reading.shows != NOTHING
    self.readings.size = kept * sizeof(Told)
    return 0


cdef int find_rivals(
    Gatherer self, Told* told, Py_ssize_t count, const Change* change, int side, Py_ssize_t departing
) except -1 nogil:
    """Reads that depart from the allele at the same base show another allele."""
    cdef Py_ssize_t index
    cdef Slot* slot
    cdef int departs
    empty_table(&self.table, departing)
    for index in range(count):
        departs = told[index].reading.departs[side]
        if departs != NOWHERE:
            slot_for(&self.table, mix(departs)).index += 1
    for index in range(count):
        departs = told[index].reading.departs[side]
        if departs == NOWHERE:
            continue
        slot = slot_for(&self.table, mix(departs))
        if slot.index > 1:
            yield_to_rival(self.window, told, count, change, change.position + departs, side, slot.index)
        slot.index = 0  # each rival is weighed once
    return 0


cdef void yield_to_rival(
    ReferenceWindow window, Told* told, Py_ssize_t count, const Change* change, int64_t position, int side, int rivals
) noexcept nogil:
    """A read that ends before the base that tells the two apart counts only for the commoner."""
    cdef Py_ssize_t index
    cdef int fit
    for index in range(count):
        if told[index].reading.shows == THE_ALLELE:
            rivals -= fit_against_rival(window, &told[index], change, position, side) > 0
    for index in range(count):
        if told[index].reading.shows != THE_ALLELE:
            continue
        fit = fit_against_rival(window, &told[index], change, position, side)
        if fit == -WORST_MISMATCH:
            told[index].reading.shows = ANOTHER
        elif -WORST_MISMATCH < fit <= 0 and rivals > 0:
            told[index].reading.shows = NOTHING


cdef inline int fit_against_rival(
    ReferenceWindow window, const Told* told, const Change* change, int64_t position, int side
) noexcept nogil:
    """At the base that tells them apart: 0 if the read ends before it, NOWHERE if it comes from the other side."""
    cdef int64_t offset = position + told.reading.shift
    if not (told.reading.is_laid or change.position <= position < change.position + change.added):
        return MATCH_FIT  # its own gap tells
    if told.placed.low <= offset < told.placed.high:
        return fit_at(told.placed, window, change, position, told.reading.shift)
    return 0 if (offset < told.placed.low) == side else NOWHERE


cdef int count_first_copies(Gatherer self, Told* told, Py_ssize_t count, const Change* change) except -1 nogil:
    """Few reads span a long duplication, so the depth is that at its start, which every genome has once.

    For each read that shows only the junction, one that enters the first copy is left out.
    """
    cdef Py_ssize_t index, junctions = 0, entering = 0
    cdef Reading* reading
    empty_table(&self.table, count)
    for index in range(count):
        if told[index].reading.shows == THE_ALLELE:
            slot_for(&self.table, told[index].molecule)
            junctions += change.start - CLUSTER // 2 + told[index].reading.shift < told[index].placed.low
    for index in range(count):
        reading = &told[index].reading
        if reading.shows == FIRST_COPY and known_slot(&self.table, told[index].molecule):
            reading.shows, junctions = NOTHING, junctions - 1
        elif reading.shows == FIRST_COPY:
            entering += stands_for(told[index].molecule, self.thinning)
    for index in range(count):
        reading = &told[index].reading
        if reading.shows == FIRST_COPY:
            reading.shows = THE_REFERENCE * (<Py_ssize_t>(told[index].molecule & 0xFFFF) * entering >= junctions * 0x10000)
    return 0
