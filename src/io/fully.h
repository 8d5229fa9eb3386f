/* pread() and pwrite() of the whole length. Both give false with errno set, to EIO for an early end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

bool read_fully(int fd, uint64_t offset, void *bytes, size_t length);
bool write_fully(int fd, uint64_t offset, const void *bytes, size_t length);
