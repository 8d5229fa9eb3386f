/* Scans a file on several threads, with exactly the result of one. */
#pragma once

#include "format/chrome/converter.h"

/* Gives all remaining events to the converter. Other threads take `part_size` bytes at a time, at most 496 KiB. */
[[nodiscard]] int scan_in_parallel(struct scanner *scanner, struct converter *converter, struct workers *workers,
                                   size_t part_size, struct error *err);
