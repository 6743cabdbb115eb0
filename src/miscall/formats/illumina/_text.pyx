"""Read and write numbers as Firecrest's text."""

from libc.math cimport NAN, fabs
from libc.string cimport memcpy

cdef enum:
    WIDEST = 14  # a separator, a sign, ten digits, a point and a decimal
    TABULATED = 10000
    EXACT_DIGITS = 15  # A double holds these, so one division gives the nearest value.

cdef double[EXACT_DIGITS + 1] TENS = [10.0 ** power for power in range(EXACT_DIGITS + 1)]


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


cdef unsigned char[TABULATED][5] DIGITS  # each number's digits, and last their count
cdef int number
for number in range(TABULATED):
    DIGITS[number][4] = put_integer(DIGITS[number], number) - DIGITS[number]


cdef inline unsigned char* put_decimal(unsigned char* at, double value) noexcept nogil:
    cdef double size = 10 * min(fabs(value), 1e9) if value == value else 0
    # Adding 2^52 rounds to the nearest even whole number, without a call to libm.
    cdef unsigned long long tenths = <long long>((size + 4503599627370496.0) - 4503599627370496.0)
    cdef unsigned long long whole = tenths // 10
    at[0] = c'-'
    at += (value < 0) & (tenths > 0)
    if whole < TABULATED:
        memcpy(at, DIGITS[whole], 4)
        at += DIGITS[whole][4]
    else:
        at = put_integer(at, whole)
    at[0] = c'.'
    at[1] = c'0' + tenths % 10
    return at + 2


cdef inline bint is_space(unsigned char letter) noexcept nogil:
    return letter == c' ' or c'\t' <= letter <= c'\r'


cdef double unusual_number(bytes field):
    try:
        return NAN if b"_" in field else float(field)
    except ValueError:
        return NAN


def parse_lines(bytes text, double[:, ::1] table):
    cdef const unsigned char* at = text  # Bytes end with a zero, which stops every loop below.
    cdef const unsigned char* end = at + len(text)
    cdef const unsigned char* start
    cdef const unsigned char* first
    cdef const unsigned char* point
    cdef unsigned long long digits
    cdef Py_ssize_t row, column, decimals, count
    cdef int sign
    for row in range(table.shape[0]):
        for column in range(table.shape[1] + 1):
            while at[0] != c'\n' and is_space(at[0]):
                at += 1
            if (at == end or at[0] == c'\n') != (column == table.shape[1]):
                return False
            if column == table.shape[1]:
                at += at < end
                break
            start, sign = at, 1 - 2 * (at[0] == c'-')
            at += sign < 0
            first, digits, decimals = at, 0, 0
            while c'0' <= at[0] <= c'9':
                digits = 10 * digits + (at[0] - c'0')
                at += 1
            count = at - first
            if at[0] == c'.':
                at += 1
                point = at
                while c'0' <= at[0] <= c'9':
                    digits = 10 * digits + (at[0] - c'0')
                    at += 1
                decimals = at - point
            if 0 < count + decimals <= EXACT_DIGITS and (is_space(at[0]) or at == end):
                table[row, column] = sign * (<long long>digits / TENS[decimals])
            else:
                while at < end and not is_space(at[0]):
                    at += 1
                table[row, column] = unusual_number(start[: at - start])
    return True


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
