"""Ungapped placement of short reads by exact seeds."""

cdef enum:
    MOST_COPIES = 256  # A seed with more copies is a repeat, and is tried at its first ones only.


cdef inline int seed_at(const unsigned char* bases, int length) noexcept nogil:
    cdef int i, seed = 0
    for i in range(length):
        if bases[i] > 3:
            return -1
        seed = seed << 2 | bases[i]
    return seed


def index_seeds(const unsigned char[::1] genome, int length, int[::1] starts, int[::1] places):
    cdef Py_ssize_t i
    cdef int seed
    with nogil:
        for i in range(genome.shape[0] - length + 1):
            seed = seed_at(&genome[i], length)
            if seed >= 0:
                starts[seed] += 1
        for i in range(1, starts.shape[0]):
            starts[i] += starts[i - 1]
        for i in range(genome.shape[0] - length, -1, -1):
            seed = seed_at(&genome[i], length)
            if seed >= 0:
                starts[seed] -= 1
                places[starts[seed]] = i


cdef inline int differences(
    const unsigned char* read, const unsigned char* genome, int cycles, int most
) noexcept nogil:
    cdef int i, start = 0, count = 0
    while start < cycles and count <= most:
        for i in range(start, min(start + 32, cycles)):
            count += (read[i] != genome[i]) | (read[i] > 3)
        start += 32
    return count


def place(
    const unsigned char[:, ::1] reads,
    const unsigned char[::1] genome,
    int length,
    const int[::1] starts,
    const int[::1] places,
    int most,
    int[:, ::1] found,
):
    cdef int cycles = reads.shape[1], offset, shift, seed, tried, entry, at, count, best, fewest, tied
    cdef Py_ssize_t n
    with nogil:
        for n in range(reads.shape[0]):
            best, fewest, tied, tried = -1, most, 0, 0
            for shift in range(length):
                offset = shift
                # Disjoint seeds come first: k of them find every placement with under k mismatches.
                while offset + length <= cycles and tried <= fewest:
                    seed = seed_at(&reads[n, offset], length)
                    if seed >= 0:
                        for entry in range(starts[seed], min(starts[seed + 1], starts[seed] + MOST_COPIES)):
                            at = places[entry] - offset
                            if at == best or at < 0 or at + cycles > genome.shape[0]:
                                continue
                            count = differences(&reads[n, 0], &genome[at], cycles, fewest)
                            if count < fewest or (count == fewest and best < 0):
                                best, fewest, tied = at, count, 0
                            elif count == fewest:
                                tied = 1
                    offset += length
                    tried += shift == 0
            found[n, 0], found[n, 1], found[n, 2] = best, fewest, tied
