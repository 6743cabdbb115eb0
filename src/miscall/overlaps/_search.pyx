"""Find where two mates overlap, from their bases and qualities alone.

Every shift of read 2's reverse complement along read 1 gets a vote for each of read 1's 4-mers
that it matches. Shifts with enough votes are scored base by base, as log odds against unrelated
sequence. Adapters need no list: they lie outside the overlap.
"""

from libc.math cimport log2
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memset

from miscall.formats._survey cimport without_poly_g
from miscall.formats.read_names cimport tile_key
from miscall.overlaps._lanes cimport (
    LANES, any_lane, below, equal, first_lanes, lane_bits, lane_sum, lanes, load, repeated, store,
    times, trailing_zeros,
)
from miscall.overlaps._mates cimport (
    AMBIGUOUS, APART, DOUBTFUL, FAILED_FILTER, GARBLED, INDEL, LONGEST_READ, N, OVERLAP, PADDING,
    ROOM, TOO_LONG, Overlap, Record, Strand, Verdict, encode, record_at, turn,
)

cdef enum:
    # A shorter overlap is significant only if it is flawless, which would hide its errors.
    SHORTEST_OVERLAP = 14
    GOOD_QUALITY = 20  # a pair of base calls is good if both reach it, and otherwise poor
    RARE_KMER = 0b01100110  # CGCG, to pad with
    LONGEST_INDEL = 30  # mates differ by slippage, which is a few units of a repeat
    BLOCK = 2 * LANES  # shifts that are voted on together

# How often true mates may disagree. Both are far above any sound run's rate, so that poor pairs
# and overstated qualities still score well.
cdef double GOOD_RATE = 0.1, POOR_RATE = 0.35, UNRELATED_RATE = 0.75
cdef double GOOD_MATCH = log2((1 - GOOD_RATE) / (1 - UNRELATED_RATE))
cdef double GOOD_MISMATCH = log2(GOOD_RATE / UNRELATED_RATE)
cdef double POOR_MATCH = log2((1 - POOR_RATE) / (1 - UNRELATED_RATE))
cdef double POOR_MISMATCH = log2(POOR_RATE / UNRELATED_RATE)

# The shortest overlap passes this with one mismatch, and unrelated reads hardly ever do.
cdef double LEAST_BITS = 19
# In a tandem repeat, the shift by one unit scores nearly as well.
cdef double LEAST_LEAD = 0.25
# Four good mismatches in a row, or about ten bases that were shifted by an indel.
cdef double BREAK_BITS = 11
# Four matches show an indel of one base. Longer ones are rarer, and must show more.
cdef double INDEL_BITS = 7
# Two copies of a repeat differ at good base calls; a sound instrument does so under 1% of the time.
cdef double DOUBTFUL_SHARE = 0.04
cdef int DOUBTFUL_MISMATCHES = 2


cdef struct Pair:
    Strand first, second, turned  # `turned` is the reverse complement of read 2
    int first_length, second_length
    uint8_t first_kmers[ROOM]
    uint8_t turned_kmers[ROOM]
    uint8_t ballots[4 * LONGEST_READ]  # every fourth 4-mer of read 1, in all lanes

cdef struct Match:  # cycle i of read 1 faces base i + shift of the turned read 2
    int shift, start, stop
    int good, good_mismatches
    double bits


cdef bint read_title(const Record* record, Overlap* found) noexcept nogil:
    """Note the tile, and tell whether the cluster passed the instrument's filter."""
    cdef Py_ssize_t width = record.letters - 1 - record.title
    cdef const uint8_t* space = <const uint8_t*>memchr(record.title, b" ", width)
    found.tile = tile_key(record.title, space - record.title if space else width)
    if not space:
        return True
    width -= space - record.title
    # The Sequence Read Archive may keep the instrument's name after its own.
    found.tile = found.tile or tile_key(space, width)
    return width < 5 or memcmp(space + 2, b":Y:", 3) != 0


cdef inline void pack_kmers(const uint8_t* bases, int length, uint8_t* kmers) noexcept nogil:
    cdef lanes kmer
    cdef int i, k
    for i in range(0, length, 16):
        kmer = repeated(0)
        for k in range(4):
            kmer = times(kmer, 4) | load(bases + i + k) & repeated(3)
        store(kmers + i, kmer)


cdef inline Match score(const Pair* pair, int shift, int start, int stop) noexcept nogil:
    """Of those cycles of read 1, from `start` up to `stop`, that face read 2."""
    cdef Match match
    cdef lanes one, two, known, good, differ
    cdef lanes knowns = repeated(0), goods = knowns, mismatches = knowns, good_mismatches = knowns
    cdef int i, at
    match.shift, match.start = shift, max(start, -shift)
    match.stop = min(stop, pair.second_length - shift)
    for i in range(match.start, match.stop, 16):
        at = PADDING + i
        one, two = load(pair.first.bases + at), load(pair.turned.bases + at + shift)
        known = first_lanes(match.stop - i) & equal((one | two) & repeated(N), repeated(0))
        good = known & ~(
            below(load(pair.first.qualities + at), repeated(GOOD_QUALITY))
            | below(load(pair.turned.qualities + at + shift), repeated(GOOD_QUALITY))
        )
        differ = known & ~equal(one, two)
        knowns -= known
        goods -= good
        mismatches -= differ
        good_mismatches -= good & differ
    match.good, match.good_mismatches = lane_sum(goods), lane_sum(good_mismatches)
    match.bits = (
        GOOD_MATCH * match.good
        + (GOOD_MISMATCH - GOOD_MATCH) * match.good_mismatches
        + POOR_MATCH * (lane_sum(knowns) - match.good)
        + (POOR_MISMATCH - POOR_MATCH) * (lane_sum(mismatches) - match.good_mismatches)
    )
    return match


cdef inline unsigned int elected(const Pair* pair, int first_shift) noexcept nogil:
    """A bit for each of BLOCK shifts that has more votes than chance gives."""
    cdef int first = max(0, -first_shift - BLOCK + 4) // 4
    cdef int stop = min(pair.first_length, pair.second_length - first_shift) // 4
    cdef const uint8_t* kmers = pair.turned_kmers + PADDING + first_shift
    cdef lanes ballot, low = repeated(0), high = low
    cdef Py_ssize_t i
    for i in range(first, stop):
        ballot = load(pair.ballots + LANES * i)
        low -= equal(ballot, load(kmers + 4 * i))
        high -= equal(ballot, load(kmers + 4 * i + LANES))
    # Chance matches one 4-mer in 256, and mates that disagree at 30% still match one in four.
    cdef lanes too_few = repeated(1 + (stop - first) // 14)
    low, high = below(too_few, low), below(too_few, high)
    if not any_lane(low | high):
        return 0
    return lane_bits(low) | <unsigned int>lane_bits(high) << LANES


cdef Match worst_stretch(const Pair* pair, const Match* match) noexcept nogil:
    """Where the good base calls look most unrelated, and the bits in favour of that."""
    cdef Match worst = match[0]
    cdef double bits = 0
    cdef int cycle, i, j, start = match.start
    cdef uint8_t one, two
    worst.bits = 0
    for cycle in range(match.start, match.stop):
        i, j = PADDING + cycle, PADDING + cycle + match.shift
        one, two = pair.first.bases[i], pair.turned.bases[j]
        if (one | two) < N and min(
            pair.first.qualities[i], pair.turned.qualities[j]
        ) >= GOOD_QUALITY:
            bits -= GOOD_MATCH if one == two else GOOD_MISMATCH
        if bits <= 0:
            bits, start = 0, cycle + 1
        elif bits > worst.bits:
            worst.bits, worst.start, worst.stop = bits, start, cycle + 1
    return worst


cdef bint matches_when_shifted(const Pair* pair, const Match* stretch) noexcept nogil:
    cdef int size, sign
    for size in range(1, LONGEST_INDEL + 1):
        for sign in range(-1, 2, 2):
            if score(
                pair, stretch.shift + sign * size, stretch.start, stretch.stop
            ).bits > INDEL_BITS + 2 * log2(size):
                return True
    return False


cdef Verdict judge(const Pair* pair, const Match* best, double rival_bits) noexcept nogil:
    if rival_bits > (1 - LEAST_LEAD) * best.bits:
        return AMBIGUOUS
    if best.good_mismatches < DOUBTFUL_MISMATCHES:
        return OVERLAP
    cdef Match worst = worst_stretch(pair, best)
    if worst.bits > BREAK_BITS:
        if matches_when_shifted(pair, &worst):
            return INDEL
        # Where the mates match on both sides, the stretch is a burst of errors in one of them.
        if INDEL_BITS > min(
            score(pair, best.shift, best.start, worst.start).bits,
            score(pair, best.shift, worst.stop, best.stop).bits,
        ):
            return GARBLED
    return DOUBTFUL if best.good_mismatches > DOUBTFUL_SHARE * best.good else OVERLAP


cdef void search(Pair* pair, const Record* one, const Record* two, Overlap* found) noexcept nogil:
    cdef Match match, best
    cdef double rival_bits = 0
    cdef unsigned int shifts
    cdef int i, shift, first_shift, last_shift
    found.verdict = APART
    if not read_title(one, found):
        found.verdict = FAILED_FILTER
        return
    if max(one.length, two.length) > LONGEST_READ:
        found.verdict = TOO_LONG
        return
    pair.first_length = without_poly_g(one.letters, one.length)
    pair.second_length = without_poly_g(two.letters, two.length)
    if min(pair.first_length, pair.second_length) < SHORTEST_OVERLAP:
        return
    encode(one, pair.first_length, &pair.first)
    encode(two, pair.second_length, &pair.second)
    turn(&pair.second, pair.second_length, &pair.turned)
    pack_kmers(pair.first.bases + PADDING, pair.first_length, pair.first_kmers)
    pack_kmers(pair.turned.bases + PADDING, pair.second_length, pair.turned_kmers + PADDING)
    memset(pair.turned_kmers + PADDING + pair.second_length - 3, RARE_KMER, PADDING)
    for i in range(pair.first_length // 4):
        store(pair.ballots + LANES * i, repeated(pair.first_kmers[4 * i]))

    memset(&best, 0, sizeof(best))
    last_shift = pair.second_length - SHORTEST_OVERLAP
    for first_shift in range(SHORTEST_OVERLAP - pair.first_length, last_shift + 1, 32):
        shifts = elected(pair, first_shift)
        while shifts:
            shift = first_shift + trailing_zeros(shifts)
            shifts &= shifts - 1
            if shift <= last_shift:
                match = score(pair, shift, 0, pair.first_length)
                rival_bits = max(rival_bits, min(match.bits, best.bits))
                if match.bits > best.bits:
                    best = match
    if best.bits >= LEAST_BITS:
        found.fragment = pair.second_length - best.shift
        found.start, found.stop = best.start, best.stop
        found.verdict = judge(pair, &best, rival_bits)


def search_pairs(
    const uint8_t[::1] first_text, const int64_t[:, ::1] first_fields,
    const uint8_t[::1] second_text, const int64_t[:, ::1] second_fields,
    Overlap[::1] overlaps,
):
    """Fill in `overlaps`, which starts as zeros."""
    cdef Pair pair
    cdef Record one, two
    cdef Py_ssize_t row
    with nogil:
        memset(&pair, 0, sizeof(pair))
        memset(pair.turned_kmers, RARE_KMER, PADDING)
        for row in range(len(overlaps)):
            one = record_at(&first_text[0], len(first_text), &first_fields[row, 0])
            two = record_at(&second_text[0], len(second_text), &second_fields[row, 0])
            search(&pair, &one, &two, &overlaps[row])
