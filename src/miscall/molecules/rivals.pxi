# Settle the readings that depend on what the other reads show. Part of _gatherer.pyx.

cdef int weigh_respelled(Gatherer self, const Change* change) except -1 nogil:
    """Where most reads with a gap don't spell the base, the others have only an error beside that gap."""
    cdef Told* told = <Told*>self.readings.data
    cdef Py_ssize_t count = self.readings.size // sizeof(Told), index, lead = 0
    cdef const Difference* differences
    cdef int number
    for index in range(count):
        lead += told[index].reading.is_laid
    for index in range(count if lead else 0):
        if told[index].reading.shows == THE_ALLELE or told[index].placed.read.cigar_length == 1:
            continue
        differences = self.differences_of(told[index].placed, change.position)
        for number in range(told[index].placed.count):
            if differences[number].base == GAP and is_within(&differences[number], change, CLUSTER):
                lead -= 1
                break
    for index in range(count if lead < 0 else 0):
        if told[index].reading.is_laid:
            told[index].reading.shows = ANOTHER
    return 0


cdef int weigh_indel_readings(Gatherer self, const Change* change) except -1 nogil:
    cdef Told* told = <Told*>self.readings.data
    cdef Py_ssize_t count = self.readings.size // sizeof(Told), index, kept = 0, departing = 0
    for index in range(count):
        departing += told[index].reading.departs[0] != NOWHERE or told[index].reading.departs[1] != NOWHERE
    for index in range(2 * (departing > 1)):
        find_rivals(self, told, count, change, index, departing)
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
    cdef int departs, tallied
    empty_table(&self.table, departing)
    for tallied in range(2):
        for index in range(count):
            departs = told[index].reading.departs[side]
            if departs == NOWHERE:
                continue
            slot = slot_for(&self.table, mix(departs))
            if tallied and slot.index > 1:
                yield_to_rival(self.window, told, count, change, change.position + departs, side, slot.index)
            slot.index = 0 if tallied else slot.index + 1
    return 0


cdef void yield_to_rival(
    ReferenceWindow window, Told* told, Py_ssize_t count, const Change* change, int64_t position, int side, int rivals
) noexcept nogil:
    """A read that ends before the base that tells the two apart counts only for the commoner."""
    cdef bint is_inserted = change.position <= position < change.position + change.added
    cdef Py_ssize_t index
    cdef Reading* reading
    cdef const Placed* placed
    cdef int tallied, fit
    for tallied in range(2):
        for index in range(count):
            reading, placed = &told[index].reading, told[index].placed
            if reading.shows != THE_ALLELE:
                continue
            if not (reading.is_laid or is_inserted):  # its own gap tells
                fit = MATCH_FIT
            elif placed.low <= position + reading.shift < placed.high:
                fit = fit_at(placed, window, change, position, reading.shift)
            elif (position + reading.shift < placed.low) == side:
                fit = 0
            else:  # it comes from the other side
                continue
            if not tallied:
                rivals -= fit > 0
            elif fit == -WORST_MISMATCH:
                reading.shows = ANOTHER
            elif fit <= 0 and rivals > 0:
                reading.shows = NOTHING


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
            entering += (told[index].molecule >> 32 >> (32 - self.thinning) == 0) << self.thinning
    for index in range(count):
        reading = &told[index].reading
        if reading.shows == FIRST_COPY:
            reading.shows = THE_REFERENCE * (<Py_ssize_t>(told[index].molecule & 0xFFFF) * entering >= junctions * 0x10000)
    return 0
