# The diagnosis' share of each site: see totals.ErrorTotals. Part of _site_tests.pyx.

cdef enum:
    DEEP = 10  # molecules; with fewer, a heterozygous allele can hide in one of them
    LEAST_INDELS = 3  # in one direction; fewer are never significant
    SAME_CYCLES = 2  # to either side; an amplicon's reads don't all start quite alike
    TABLED_INDEL = 32  # longer indels of one kind count as one allele

# An allele is the sample's if two molecules and this share show it, or three and the minor share.
cdef double MAJOR_SHARE = 0.2
cdef double MINOR_SHARE = 0.02
# On one original strand only, it may be damage up to this share.
cdef double MOST_DAMAGE = 0.35

cdef enum:  # the last axis of the tables that have one for it
    ERRORS, SQUARES

cdef enum:  # as totals.INDEL_COLUMNS
    REPEATS, READS, MATES, INDELS, INDEL_SQUARES, IN_ONE_MATE, IN_BOTH_MATES

cdef struct Tally:
    int64_t disagreeing[1]
    int64_t library[1]
    int64_t deep[2]
    int64_t context_calls[125][2]
    int64_t cycles[3][2][TABLE_CYCLES][2]
    int64_t contradicted_cycles[2][TABLE_CYCLES]
    int64_t contexts[3][2][125][2]
    int64_t qualities[2][256]
    int64_t quality_squares[2]
    int64_t damage[LIBRARIES][2][125][4]
    int64_t damage_squares[4][4]
    int64_t ends[LIBRARIES][2][END_CYCLES + 1][4][4]
    int64_t end_squares[4][4]
    int64_t hairpins[LIBRARIES][2]
    int64_t indels[LONGEST_TABLED_UNIT + 1][LONGEST_TABLED_REPEAT + 1][7]

cdef Tally tally_layout
TALLY = np.asarray(<Tally[:1]>&tally_layout).dtype

cdef struct Frames:  # a site's three-base contexts, as read forward and in reverse
    uint8_t ending[2]
    uint8_t centred[2]

cdef Frames frames[CONTEXTS]
np.asarray(<uint8_t[:CONTEXTS, :4]><uint8_t*>frames)[:] = np.hstack((contexts.AS_READ, contexts.CENTRED))


cdef inline bint is_allele(int molecules, int depth, bint may_be_minor) noexcept nogil:
    return molecules >= 2 and molecules >= depth * (
        MINOR_SHARE if may_be_minor and molecules >= 3 else MAJOR_SHARE
    )


cdef inline int molecules_at(const Site* site) noexcept nogil:
    return site.calls[0] + site.calls[1] - site.pairs


cdef inline int as_seen(int base, bint other_strand) noexcept nogil:
    return base ^ 3 * other_strand


cdef inline int likeness(int base, int wrong) noexcept nogil:
    """An index of totals.LIKENESSES: G>T and C>A are as oxidation, C>T and G>A as deamination."""
    return (base ^ wrong) * (base % 3 != 0 and wrong % 3 == 0)


cdef int under_primers(const Site* site, const Call* calls, const Evidence* evidence) noexcept nogil:
    """A bit for each base that may be a true allele of one amplicon, where the other direction
    reads the next one's primer: common, of good quality, in the same cycles, and not contradicted.
    """
    cdef int cell, base, reverse, shown, index, cycle = 0, votes, alike, bits = 0
    cdef const Call* call
    for cell in range(8):
        base, reverse = cell % 4, cell // 4
        shown = evidence.mismatches[reverse][base]
        if shown < max(3, MAJOR_SHARE * site.calls[reverse]) or evidence.disagreeing[base] > MAJOR_SHARE * shown:
            continue
        votes = alike = 0
        for index in range(site.listed):  # Boyer and Moore's vote for the majority's cycle
            call = &calls[index]
            if call.kind == MISMATCH and call.base == base and call.reverse == reverse:
                cycle = cycle if votes else call.cycle
                votes += 1 if abs(call.cycle - cycle) <= SAME_CYCLES else -1
        for index in range(site.listed):
            call = &calls[index]
            if call.kind == MISMATCH and call.base == base and call.reverse == reverse:
                alike += abs(call.cycle - cycle) <= SAME_CYCLES and call.quality >= GOOD_QUALITY
        bits |= (2 * alike > shown) << base
    return bits


@cython.final
cdef class ErrorTally:
    cdef Tally sums
    cdef TileSums tiles
    cdef int32_t at_cycle[2][TABLE_CYCLES]  # errors of the current site

    def __dealloc__(self):
        release(&self.tiles.slots)

    @property
    def totals(self):
        tables = tables_of(&self.sums, TALLY)
        tables["indels"][0, 0, READS : MATES + 1] = tables["deep"]
        return ErrorTotals(**tables, tiles=Counter(tile_totals(&self.tiles)))

    cdef inline int add_mismatches(self, const Site* site, const Call* calls, const Evidence* evidence) except -1 nogil:
        self.sums.disagreeing[0] += evidence.error_pairs + evidence.left_out
        self.add_misreads(site, calls, evidence)
        if evidence.good or evidence.snp_pairs or evidence.at_ends:
            self.add_library(site, calls, evidence)
        return 0

    cdef inline int add_misreads(self, const Site* site, const Call* calls, const Evidence* evidence) except -1 nogil:
        """The instrument's side: over all calls, and again over those in overlaps."""
        cdef int64_t by_direction[2][2]
        cdef int64_t good[2]
        cdef int index, table, like, variants = evidence.variants
        cdef int32_t* here
        cdef int64_t* cell
        cdef const Call* call
        memset(by_direction, 0, sizeof(by_direction))
        good[0] = good[1] = 0
        if site.listed >= 3:
            variants |= under_primers(site, calls, evidence)
        for index in range(site.listed):
            call, table = &calls[index], calls[index].kind
            like = likeness(evidence.reference, call.base)
            if table == MISMATCH:
                if variants >> call.base & 1 or call.hairpin:
                    continue
                add_to_tile(&self.tiles, call.tile, 1)
                if call.cycle < TABLE_CYCLES:
                    here = &self.at_cycle[call.second_read][call.cycle]
                    cell = self.sums.cycles[like][call.second_read][call.cycle]
                    cell[ERRORS] += 1
                    cell[SQUARES] += 2 * here[0] + 1
                    here[0] += 1
            elif table != PAIRED_MISMATCH or not contradicts_mate(call, evidence):
                continue
            elif call.cycle < TABLE_CYCLES:
                self.sums.contradicted_cycles[call.second_read][call.cycle] += 1
            self.sums.qualities[table][call.quality] += 1
            # Both mates show damage, so what one of them contradicts is never like it.
            cell = self.sums.contexts[like * (table == MISMATCH)][table][frames[site.context].ending[call.reverse]]
            cell[ERRORS] += 1
            cell[SQUARES] += 2 * by_direction[table][call.reverse] + 1
            by_direction[table][call.reverse] += 1
            self.sums.quality_squares[table] += (2 * good[table] + 1) * (call.quality >= GOOD_QUALITY)
            good[table] += call.quality >= GOOD_QUALITY
        for index in range(site.listed):
            self.at_cycle[calls[index].second_read][min(calls[index].cycle, TABLE_CYCLES - 1)] = 0
        return 0

    cdef void add_library(self, const Site* site, const Call* calls, const Evidence* evidence) noexcept nogil:
        """Mismatches that the mate doesn't contradict, and that aren't the sample's own."""
        cdef int depth = molecules_at(site), base, index, shown, strand, true, molecules, end, distance, reverse
        cdef int64_t marked
        cdef int64_t[2] good, early
        cdef const Call* call
        for base in range(4):
            shown = evidence.mismatches[0][base] + evidence.mismatches[1][base]
            if shown == evidence.disagreeing[base]:
                continue
            molecules = shown - evidence.agreeing[base] - evidence.disagreeing[base]
            if depth >= DEEP and not is_allele(molecules, depth, True):
                self.sums.library[0] += evidence.agreeing[base]
            # A true allele shows in the middle of reads too, where it has no mark.
            marked = evidence.hairpins[base] * (2 * evidence.hairpins[base] >= shown)
            for index in range(site.listed if marked else 0):
                call = &calls[index]
                if call.hairpin and call.base == base:
                    self.sums.hairpins[call.mate][ERRORS] += 1
                    self.sums.hairpins[call.mate][SQUARES] += marked
            if marked or is_allele(molecules, depth, True) and (
                evidence.strands[base] == 3 or molecules >= MOST_DAMAGE * depth
            ):
                continue
            good[0] = good[1] = early[0] = early[1] = 0
            for index in range(site.listed):
                call = &calls[index]
                if call.kind != MISMATCH or call.base != base or (
                    index + 1 < site.listed and call[1].kind == PAIRED_MISMATCH and call[1].mate != base
                ):
                    continue
                strand = call.reverse ^ call.second_read
                if call.quality >= GOOD_QUALITY:
                    self.sums.damage[call.mate][call.second_read][frames[site.context].centred[strand]][as_seen(base, strand)] += 1
                    good[strand] += 1
                end, distance, reverse = call.second_read, min(call.cycle, END_CYCLES), call.reverse
                if call.length:  # near an unpaired read's end, and seen as a read 2 would
                    end, distance, reverse = 1, call.length - 1, not reverse
                if call.quality >= GOOD_QUALITY or distance < END_CYCLES:
                    true = as_seen(evidence.reference, reverse)
                    self.sums.ends[call.mate][end][distance][true][as_seen(base, reverse)] += 1
                    early[reverse] += distance < END_CYCLES
            for strand in range(2):
                true = as_seen(evidence.reference, strand)
                self.sums.damage_squares[true][as_seen(base, strand)] += good[strand] * good[strand]
                self.sums.end_squares[true][as_seen(base, strand)] += early[strand] * early[strand]

    cdef bint add_indels(self, const Site* site, const Call* calls) noexcept nogil:
        """Also counts the repeat that starts here. True if one direction has indels enough to test."""
        cdef int32_t halves[2][TABLED_INDEL]  # of molecules, by kind and length
        cdef int32_t by_direction[2]
        cdef int index, lost = 0, lost_halves = 0, lost_pairs = 0, most = 0, weight, depth
        cdef int64_t seen = 0
        cdef bint in_repeat = False
        cdef int32_t* allele
        cdef int64_t* row
        cdef const Call* call
        memset(halves, 0, sizeof(halves))
        by_direction[0] = by_direction[1] = 0
        for index in range(site.listed):
            call = &calls[index]
            in_repeat |= call.unit > 0
            if call.kind == GAINED or call.kind == LOST:
                weight = 2 - (call.mate == SAME_GAP)
                allele = &halves[call.kind - GAINED][min(call.length, TABLED_INDEL - 1)]
                allele[0] += weight * (call.mate != NO_GAP)
                most = max(most, allele[0])
                by_direction[call.reverse] += 1
                if call.kind == LOST:
                    lost += 1
                    lost_halves += weight * (call.mate != NO_GAP)
                    lost_pairs += (call.mate == SAME_GAP) * call.reverse + (call.mate == NO_GAP)
        depth = molecules_at(site) + lost_halves // 2
        # Inside a repeat, slippage itself is as common as a minor variant.
        for index in range(site.listed * (depth >= DEEP and not is_allele(most // 2, depth, not in_repeat))):
            call = &calls[index]
            row = self.sums.indels[call.unit][call.repeat]
            if call.kind == REPEAT:
                row[REPEATS] += 1
                row[READS] += site.calls[0] + site.calls[1] + lost
                row[MATES] += site.pairs + lost_pairs
            elif call.kind >= GAINED:
                row[INDELS] += 1
                row[INDEL_SQUARES] += 2 * seen + 1
                row[IN_ONE_MATE] += call.mate == NO_GAP
                row[IN_BOTH_MATES] += (call.mate == SAME_GAP) * call.reverse
                seen += 1
        return max(by_direction[0], by_direction[1]) >= LEAST_INDELS
