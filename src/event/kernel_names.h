/* Which kernels communicate, as told by their names, in every format. Thread-safe. */
#pragma once

#include "table/symbols.h"

/* For a symbol that is known to be a kernel. Compares many strings, so cache its result. */
bool is_communication_kernel(const struct symbol *kernel);

/* For any symbol. Unless its category is a device's, an operation in its name does not count: a host function such as
 * prepare_allreduce() may only compute. */
bool may_be_communication_kernel(const struct symbol *symbol);
