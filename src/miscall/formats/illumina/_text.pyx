"""Write numbers as Firecrest's text."""

from libc.math cimport llrint

cdef enum:
    WIDEST = 14  # a separator, a sign, ten digits, a point and a decimal


cdef inline unsigned char* put_integer(unsigned char* at, long long value) noexcept nogil:
    cdef unsigned char[20] digits
    cdef int count = 0
    if value < 0:
        at[0] = c'-'
        at += 1
        value = -value
    while count == 0 or value:
        digits[count] = c'0' + value % 10
        value //= 10
        count += 1
    while count:
        count -= 1
        at[0] = digits[count]
        at += 1
    return at


cdef inline unsigned char* put_decimal(unsigned char* at, double value) noexcept nogil:
    cdef long long tenths = llrint(10 * max(min(value, 1e9), -1e9)) if value == value else 0
    if tenths < 0:
        at[0] = c'-'
        at += 1
        tenths = -tenths
    at = put_integer(at, tenths // 10)
    at[0] = c'.'
    at[1] = c'0' + tenths % 10
    return at + 2


def format_lines(long long lane, long long tile, const int[:, ::1] xy, const float[:, :, :] values):
    text = bytearray(values.shape[2] * (4 * values.shape[0] + 8) * WIDEST)
    cdef unsigned char* start = text
    cdef unsigned char* at = start
    cdef long long[4] lead
    cdef Py_ssize_t n, c, k
    with nogil:
        for n in range(values.shape[2]):
            lead[0], lead[1], lead[2], lead[3] = lane, tile, xy[n, 0], xy[n, 1]
            for k in range(4):
                at = put_integer(at, lead[k])
                at[0] = c'\t'
                at += 1
            for c in range(values.shape[0]):
                for k in range(4):
                    at = put_decimal(at, values[c, k, n])
                    at[0] = c' ' if k < 3 else c'\t'
                    at += 1
            (at - 1)[0] = c'\n'
    return start[: at - start]
