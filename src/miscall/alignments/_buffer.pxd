"""An array that grows without the GIL."""

from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.stdint cimport uint8_t
from libc.string cimport memset

cdef struct Buffer:  # starts as zeros; its owner calls `release`
    uint8_t* data
    Py_ssize_t size  # in bytes
    Py_ssize_t capacity


cdef inline void* extend(Buffer* buffer, Py_ssize_t size) except NULL nogil:
    """Add `size` unset bytes, and return where they start. A word past the end is readable."""
    cdef void* grown
    if buffer.size + size + 8 > buffer.capacity:
        buffer.capacity = (buffer.size + size) * 3 // 2 + 1024
        grown = PyMem_RawRealloc(buffer.data, buffer.capacity)
        if not grown:
            with gil:
                raise MemoryError
        buffer.data = <uint8_t*>grown
    buffer.size += size
    return buffer.data + buffer.size - size


cdef inline void* extend_with_zeros(Buffer* buffer, Py_ssize_t size) except NULL nogil:
    return memset(extend(buffer, size), 0, size)


cdef inline void release(Buffer* buffer) noexcept nogil:
    PyMem_RawFree(buffer.data)
    buffer[0] = Buffer(NULL, 0, 0)


cdef inline bytearray take(Buffer* buffer):
    """Copy the content out, and start anew."""
    content = <bytearray>(<char*>buffer.data)[:buffer.size] if buffer.size else bytearray()
    buffer.size = 0
    return content
