"""An array that grows without the GIL."""

from cpython.mem cimport PyMem_RawRealloc
from libc.stdint cimport uint8_t

cdef struct Buffer:  # starts as zeros; its owner frees `data`
    uint8_t* data
    Py_ssize_t size  # in bytes
    Py_ssize_t capacity


cdef inline void* extend(Buffer* buffer, Py_ssize_t size) except NULL nogil:
    """Add `size` unset bytes, and return where they start."""
    cdef void* grown
    if buffer.size + size >= buffer.capacity:
        buffer.capacity = (buffer.size + size) * 3 // 2 + 1024
        grown = PyMem_RawRealloc(buffer.data, buffer.capacity)
        if not grown:
            with gil:
                raise MemoryError
        buffer.data = <uint8_t*>grown
    buffer.size += size
    return buffer.data + buffer.size - size


cdef inline bytearray take(Buffer* buffer):
    """Copy the content out, and start anew."""
    content = <bytearray>(<char*>buffer.data)[:buffer.size] if buffer.size else bytearray()
    buffer.size = 0
    return content
