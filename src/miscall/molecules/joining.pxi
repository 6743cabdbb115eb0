# Join the readings at one allele into molecules, and describe those. Part of _gatherer.pyx.

cdef extern from *:
    int __builtin_popcountll(uint64_t) nogil

cdef enum:
    UNSTATED_QUALITY = 30  # for reads that have none
    MOST_SHOWING = 48  # rows of each kind of molecule that shows the allele
    KINDS = 24
    COPIES_PER_MOLECULE = 4  # larger families with equal ends are rather an amplicon's molecules
    UMI_SLACK = 5  # bases by which the ends of one molecule's copies may differ
    LARGEST_FAMILIES = 200  # readings, on average
    DISSENT = 3  # good readings on each side make a family mixed; one copy's two mates don't
    MIXED_FAMILIES = 5  # fewer may be early errors of PCR
    OUTVOTED = 300  # and so may one reading in this many

cdef struct Told:  # it repeats what joining needs of the read, since a deep pile's reads fit no cache
    Reading reading
    Placed* placed
    uint64_t molecule, copies
    uint16_t marks
    uint8_t quality, direction, strand, has_tag

cdef struct Joined:
    int32_t votes[2]  # by direction: the qualities for the allele, less those against it
    int32_t good[2]  # readings against it and for it
    const Told* best[2][2]  # by direction, against and for
    const Told* chief  # the reading that speaks for it
    uint64_t copies
    uint32_t lot  # a random number
    float share  # of a molecule, if it is one of several copies
    int32_t counts_as  # so many molecules: 1, unless the pile is thinned
    uint16_t marks
    uint8_t kind, shows


cdef int join_molecules(Gatherer self, const Change* change, Allele* allele) except -1 nogil:
    cdef Py_ssize_t count = join_readings(self), index, showing = 0, inner = 0
    if do_umis_collide(self, count):
        forget_umis(self)
        count = join_readings(self)
    cdef Joined* joined = <Joined*>self.joined.data
    count_molecules(joined, count, self.thinning, allele)
    for index in range(count):
        if joined[index].shows:
            showing += 1
            inner += not is_near_an_end(joined[index].chief)
    cdef float independence = share_among_copies(self, joined, count, showing) if showing > 1 else 1
    cdef Molecule* rows = choose_rows(self, joined, count, change, independence, &allele.rows)
    compare_differences(self, joined, allele.rows, change, rows)
    if not allele.length and allele.calls[0] + allele.calls[1]:
        mark_breaks(self, joined, allele.rows, change.position, allele.base, rows)
        # The search is slow, and pointless where many molecules show the base further in.
        if 3 * inner <= showing + 3:
            mark_hairpins(self.window, joined, allele.rows, change.position, rows)
    return 0


cdef Py_ssize_t join_readings(Gatherer self) except -1 nogil:
    """Returns the number of molecules."""
    cdef Py_ssize_t readings = self.readings.size // sizeof(Told), count = 0, index
    cdef const Told* told = <Told*>self.readings.data
    cdef const Told** best
    cdef Joined* molecule
    cdef Slot* slot
    cdef bint shows
    self.joined.size = 0
    cdef Joined* joined = <Joined*>extend(&self.joined, readings * sizeof(Joined))
    empty_table(&self.table, readings)
    for index in range(readings):
        if index + LOOK_AHEAD < readings:
            __builtin_prefetch(first_slot(&self.table, told[LOOK_AHEAD].molecule))
        slot = slot_for(&self.table, told.molecule)
        if not slot.index:
            memset(&joined[count], 0, sizeof(Joined))
            count = slot.index = count + 1
        molecule, shows = &joined[slot.index - 1], told.reading.shows == THE_ALLELE
        molecule.votes[told.direction] += (2 * shows - 1) * told.quality
        molecule.good[shows] += told.quality >= GOOD_QUALITY
        best = &molecule.best[told.direction][shows]
        if not best[0] or told.quality > best[0].quality:
            best[0] = told
        molecule.marks |= told.marks
        told += 1
    return count


cdef bint do_umis_collide(Gatherer self, Py_ssize_t count) noexcept nogil:
    """Too short a UMI, or a sample's index in its place, joins molecules that then disagree."""
    cdef Py_ssize_t readings = self.readings.size // sizeof(Told), index, mixed = 0, outvoted = 0
    cdef const Told* told = <Told*>self.readings.data
    cdef const Joined* joined = <Joined*>self.joined.data
    if not readings or not told.placed.tag:
        return False
    for index in range(count):
        if min(joined[index].good[0], joined[index].good[1]) >= DISSENT:
            mixed += 1
            outvoted += min(joined[index].good[0], joined[index].good[1])
    return readings > LARGEST_FAMILIES * count or (mixed >= MIXED_FAMILIES and outvoted * OUTVOTED > readings)


cdef void forget_umis(Gatherer self) noexcept nogil:
    cdef Told* told = <Told*>self.readings.data
    cdef Py_ssize_t index
    for index in range(self.readings.size // sizeof(Told)):
        told[index].molecule, told[index].has_tag = told[index].placed.name, False


cdef inline Slot* first_slot(const Buffer* table, uint64_t key) noexcept nogil:
    return <Slot*>table.data + (key >> 1 & (table.size // sizeof(Slot) - 1))


cdef inline Slot* known_slot(const Buffer* table, uint64_t key) noexcept nogil:
    """As `slot_for`, but NULL for a new key."""
    cdef uint64_t at = key
    while first_slot(table, at).key and first_slot(table, at).key != key | 1:
        at += 2
    return first_slot(table, at) if first_slot(table, at).key else NULL


cdef inline const Told* call_of(const Joined* molecule, int direction) noexcept nogil:
    return molecule.best[direction][molecule.votes[direction] > 0]


cdef inline int stands_for(uint64_t molecule, int thinning) noexcept nogil:
    """How many molecules one counts as in a thinned pile; 0 if it isn't drawn."""
    return (molecule >> 32 >> (32 - thinning) == 0) << thinning


cdef void count_molecules(Joined* joined, Py_ssize_t count, int thinning, Allele* allele) noexcept nogil:
    cdef Joined* molecule
    cdef const Told* calls[2]
    cdef int direction, references = 0
    cdef Py_ssize_t index
    for index in range(count):
        molecule = &joined[index]
        calls[0], calls[1] = call_of(molecule, 0), call_of(molecule, 1)
        direction = calls[0] == NULL
        if calls[0] and calls[1]:
            direction = molecule.votes[1] > 0
            if (molecule.votes[0] > 0) == direction:
                direction = calls[0].molecule >> 20 & 1
        molecule.chief, molecule.shows, molecule.share = calls[direction], molecule.votes[direction] > 0, 1
        molecule.lot, molecule.copies = molecule.chief.molecule >> 32, molecule.chief.copies
        molecule.kind = 8 * (2 if calls[0] and calls[1] else direction) + 4 * molecule.chief.strand
        molecule.kind += 2 * (molecule.chief.quality >= GOOD_QUALITY) + molecule.shows
        molecule.counts_as = 1 if molecule.shows else stands_for(molecule.chief.molecule, thinning)
        if molecule.marks & PRIMED or not molecule.counts_as:
            continue
        allele.depth[direction] += molecule.counts_as
        allele.tagged += molecule.counts_as * molecule.chief.has_tag
        if molecule.shows:
            allele.calls[direction] += 1
            allele.quality += molecule.chief.quality
            allele.confirmed += molecule.votes[1 - direction] > 0
            allele.contradicted += molecule.votes[1 - direction] < 0
        elif molecule.chief.reading.shows == THE_REFERENCE:
            references += 1
            allele.reference_quality += molecule.chief.quality
    allele.quality /= <float>(allele.calls[0] + allele.calls[1])
    allele.reference_quality /= <float>references


cdef float share_among_copies(Gatherer self, Joined* joined, Py_ssize_t count, Py_ssize_t showing) except -1 nogil:
    """Untagged reads with equal ends are copies if most agree. Returns the mean share of those that show it."""
    cdef Py_ssize_t index
    cdef float molecules = 0
    cdef Slot* family
    empty_table(&self.table, min(4 * showing, count))
    for index in range(count):
        if joined[index].shows:
            slot_for(&self.table, joined[index].copies).counts[1] += 1
    for index in range(count):
        family = known_slot(&self.table, joined[index].copies)
        if family and not joined[index].shows:
            family.counts[0] += joined[index].counts_as
    for index in range(count):
        if not joined[index].shows:
            continue
        family = slot_for(&self.table, joined[index].copies)
        if not joined[index].chief.has_tag and family.counts[1] >= 2 * family.counts[0]:
            joined[index].share = 1 / min(family.counts[1], COPIES_PER_MOLECULE)
    share_among_misread_tags(joined, count, showing)
    for index in range(count):
        molecules += joined[index].share * joined[index].shows
    return molecules / showing


cdef void share_among_misread_tags(Joined* joined, Py_ssize_t count, Py_ssize_t showing) noexcept nogil:
    """A misread letter of a UMI founds a family of its own, whose allele is no new evidence."""
    cdef Py_ssize_t index, other
    cdef const Placed* ours
    cdef const Placed* theirs
    cdef uint64_t differing
    for index in range(count if showing <= KINDS * MOST_SHOWING else 0):
        if not joined[index].shows:
            continue
        ours = joined[index].chief.placed
        for other in range(count if ours.tag and joined[index].chief.has_tag else 0):
            if other == index or not joined[other].shows:
                continue
            theirs = joined[other].chief.placed
            differing = ours.tag ^ theirs.tag
            if (
                __builtin_popcountll((differing | differing >> 1 | differing >> 2) & 0x1249249249249249ULL) <= 1
                and abs(<int>(ours.ends[0] - theirs.ends[0])) + abs(<int>(ours.ends[1] - theirs.ends[1])) <= UMI_SLACK
                and rank_of(&joined[other]) > rank_of(&joined[index])
            ):
                joined[index].share = 0


cdef inline int64_t rank_of(const Joined* molecule) noexcept nogil:
    """By the size of its family, and then by lot."""
    return (<int64_t>(molecule.votes[0] + molecule.votes[1]) << 32) + molecule.lot


cdef Molecule* choose_rows(
    Gatherer self, Joined* joined, Py_ssize_t count, const Change* change, float independence, int32_t* chosen
) except NULL nogil:
    """In a deep pile, a draw of each kind of molecule stands for all of that kind. Only those stay in `joined`."""
    cdef int32_t[KINDS] present, drawn
    cdef Py_ssize_t index, kept = 0
    cdef uint64_t most
    cdef Joined* molecule
    memset(present, 0, sizeof(present))
    memset(drawn, 0, sizeof(drawn))
    for index in range(count):
        present[joined[index].kind] += joined[index].counts_as
    for index in range(count):
        molecule = &joined[index]
        most = MOST_SHOWING if molecule.shows else self.most
        if molecule.counts_as and <uint64_t>molecule.lot * present[molecule.kind] < most << 32:
            drawn[molecule.kind] += 1
            joined[kept] = molecule[0]
            kept += 1
    chosen[0] = kept
    cdef Molecule* rows = <Molecule*>extend_with_zeros(&self.molecules, kept * sizeof(Molecule))
    for index in range(kept):
        molecule = &joined[index]
        describe(molecule, change, &rows[index])
        rows[index].weight = (molecule.share if molecule.shows else independence) * present[molecule.kind] / drawn[molecule.kind]
    return rows


cdef void describe(const Joined* molecule, const Change* change, Molecule* row) noexcept nogil:
    cdef const Placed* placed = molecule.chief.placed
    cdef const Told* call
    cdef int direction, quality
    row.marks, row.strand, row.mapq = molecule.marks | placed.marks, strand_of(placed), placed.read.mapq
    row.read_length = min(placed.read.length, 255)
    row.ends[0] = min(max(change.start - placed.ends[0], 0), FAR)
    row.ends[1] = min(max(placed.ends[1] + 1 - change.end, 0), FAR)
    if molecule.chief.reading.shows == ANOTHER:
        row.marks |= OTHER_ALLELE
    if molecule.shows and has_rival(&placed.read):
        row.marks |= RIVAL
    for direction in range(2):
        call = call_of(molecule, direction)
        if not call:
            continue
        quality, row.nearby[direction] = call.quality, quality_beside(call)
        row.calls[direction] = min(max((abs(molecule.votes[direction]) + quality // 2) // quality, 1), 8)
        row.calls[direction] *= 1 if molecule.votes[direction] > 0 else -1
        # Our own recalibration lowers a call for the base that it shows, and marks a wrong one Q2.
        if call.placed.has_lost_qualities and quality > 2:
            quality = max(quality, row.nearby[direction])
        row.quality[direction] = min(quality, 93)
        if (molecule.votes[direction] > 0) == molecule.shows:
            row.flanks[0] = max(row.flanks[0], min(call.reading.offsets[0] + clipped_hard(&call.placed.read, 0), 255))
            row.flanks[1] = max(row.flanks[1], min(
                call.placed.read.length - 1 - call.reading.offsets[1]
                + clipped_hard(&call.placed.read, call.placed.read.cigar_length - 1), 255,
            ))


cdef inline int32_t clipped_hard(const Read* read, int index) noexcept nogil:
    return operation_length(read, index) * (operation(read, index) == HARD_CLIP)


cdef inline int quality_beside(const Told* call) noexcept nogil:
    """The mean of two bases on either side."""
    cdef const uint8_t* qualities = call.placed.read.qualities
    cdef int last = call.placed.read.length - 1, total = 0, step
    for step in range(1, 3):
        total += qualities[max(call.reading.offsets[0] - step, 0)] + qualities[min(call.reading.offsets[1] + step, last)]
    return UNSTATED_QUALITY if qualities[0] == NO_QUALITY else min(total // 4, 93)


cdef inline uint64_t difference_key(const Difference* difference) noexcept nogil:
    return mix(<uint64_t>difference.position << 32 ^ difference.span << 16 ^ difference.taken << 3 ^ difference.base)


cdef int compare_differences(
    Gatherer self, const Joined* joined, Py_ssize_t count, const Change* change, Molecule* row
) except -1 nogil:
    """A difference that other molecules share is an allele, and no mark against the read."""
    cdef Py_ssize_t index, total = 0
    cdef int number, previous
    cdef Placed* placed
    cdef const Difference* difference
    cdef Slot* slot
    cdef float showing = 0
    for index in range(count):
        showing += joined[index].share * joined[index].shows
        self.differences_of(joined[index].chief.placed, change.position)
        total += joined[index].chief.placed.count
    # Among many reads, a few errors agree by chance.
    cdef float least_linked = max(1.5, showing / 10), least_shared = max(1.5, count / 20.0)
    empty_table(&self.table, total)
    for index in range(count):
        placed = joined[index].chief.placed
        for number in range(placed.count):
            difference = <Difference*>self.differences.data + placed.differences + number
            slot_for(&self.table, difference_key(difference)).counts[joined[index].shows] += joined[index].share
    for index in range(count):
        placed, previous = joined[index].chief.placed, -FAR
        for number in range(placed.count):
            difference = <Difference*>self.differences.data + placed.differences + number
            if difference.position <= change.end - (change.added == change.removed or difference.base != GAP) and (
                change.start < difference.position + difference.span + (change.added != change.removed)
            ):
                continue
            slot = slot_for(&self.table, difference_key(difference))
            if slot.counts[0] + slot.counts[1] < least_shared and slot.counts[1] < least_linked:
                row.mismatches += difference.quality >= GOOD_QUALITY and row.mismatches < 255
                row.misreads += difference.quality < GOOD_QUALITY and row.misreads < 255
            elif joined[index].shows and slot.counts[1] >= max(least_linked, 4 * slot.counts[0]) and difference.quality >= GOOD_QUALITY:
                row.linked += row.linked < 255 and min(
                    abs(difference.position - previous), abs(difference.position - <int>change.position)
                ) > CLUSTER
                previous = difference.position
        row += 1
    return 0


cdef void mark_breaks(
    Gatherer self, const Joined* joined, Py_ssize_t count, int64_t site, int base, Molecule* rows
) noexcept nogil:
    """The marks of read ends that belong beyond a gap or a clip."""
    cdef Break[4] breaks
    cdef Py_ssize_t index, broken = 0
    cdef const Near* near
    cdef const Told* chief
    cdef int kind
    cdef uint64_t around = blocks(site - LONGEST_LAID_END - 1, site + LONGEST_LAID_END + 1)
    memset(breaks, 0, sizeof(breaks))
    for index in range(self.count_near()):
        near = <Near*>self.near.data + index
        (<int32_t*>self.chosen.data)[broken] = near.index
        broken += (not near.is_straight) & ((not near.is_noted) | (near.odd & around != 0)) & (
            (near.start - LONGEST_LAID_END - 1 <= site) & (site - LONGEST_LAID_END <= near.end)
        )
    for index in range(broken):
        note_breaks(self.chosen_read(index, broken, site), site, base, breaks)
    for kind in range(4):
        forget_if_straight(&breaks[kind], self.window, 1 if kind < 2 else -1)
    for index in range(count):
        chief = joined[index].chief
        for kind in range(4 * joined[index].shows):
            if fits_break(chief.placed, site, chief.reading.offsets[0], &breaks[kind]):
                rows[index].marks |= FITS_CLIP if kind & 1 else FITS_GAP
        if rows[index].marks & FITS_GAP:
            rows[index].marks &= ~FITS_CLIP


cdef void mark_hairpins(
    ReferenceWindow window, const Joined* joined, Py_ssize_t count, int64_t site, Molecule* rows
) noexcept nogil:
    cdef Py_ssize_t index
    cdef const Told* chief
    for index in range(count):
        chief = joined[index].chief
        if joined[index].shows and is_near_an_end(chief):
            rows[index].marks |= HAIRPIN * has_hairpin_mark(
                window, &chief.placed.read, chief.reading.offsets[0], site, chief.placed.first, chief.placed.last
            )


cdef inline bint is_near_an_end(const Told* told) noexcept nogil:
    return min(told.reading.offsets[0] - told.placed.first, told.placed.last - told.reading.offsets[0]) < FOLDED_END
