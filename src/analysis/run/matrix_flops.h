#pragma once

/* The floating-point operations of one call of a matrix product, from its dims and types as in an operator_row. 0 for
 * any other operator, and for shapes that do not fit together. */
double count_matrix_flops(const char *name, const char *input_dims, const char *input_types);
