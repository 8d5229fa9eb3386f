#include "analysis/run/matrix_flops.h"

#include "base/basics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_DIMENSIONS = 8;

struct shape {
    double sizes[MAX_DIMENSIONS];
    size_t count;
};

/* aten::linear and aten::matmul call one of the others, but are the innermost operator on some devices. */
static const struct {
    const char *name;
    size_t first_factor; /* the index of that argument; the second follows it */
    bool is_second_transposed;
} PRODUCTS[] = {
    {"aten::mm", 0, false},       {"aten::bmm", 0, false},
    {"aten::mv", 0, false},       {"aten::matmul", 0, false},
    {"aten::_int_mm", 0, false},  {"aten::_scaled_mm", 0, false},
    {"aten::linear", 0, true},    {"aten::addmm", 1, false},
    {"aten::addmm_", 1, false},   {"aten::_addmm_activation", 1, false},
    {"aten::addmv", 1, false},    {"aten::addmv_", 1, false},
    {"aten::addbmm", 1, false},   {"aten::baddbmm", 1, false},
    {"aten::baddbmm_", 1, false},
};

/* Reads "[2, 3]" after any separator. Gives what follows it, or nullptr if `text` is nullptr or has no such list. */
static const char *parse_shape(const char *text, struct shape *shape)
{
    shape->count = 0;
    if (text == nullptr || *(text += strspn(text, ", ")) != '[')
        return nullptr;
    for (text++; isdigit((unsigned char)*text) && shape->count < MAX_DIMENSIONS; text += strspn(text, ", ")) {
        char *end;
        shape->sizes[shape->count++] = (double)strtoull(text, &end, 10);
        text = end;
    }
    return *text == ']' ? text + 1 : nullptr;
}

/* The batch size of a factor along one dimension, counted from the last; 1 where it is broadcast. */
static double get_batch_size(const struct shape *shape, size_t distance)
{
    return distance <= shape->count ? shape->sizes[shape->count - distance] : 1;
}

static double count_product_flops(const struct shape *left, const struct shape *right, bool is_right_transposed)
{
    if (left->count == 0 || right->count == 0)
        return 0;
    double inner = left->sizes[left->count - 1], row_count = get_batch_size(left, 2);
    bool is_inner_last = is_right_transposed || right->count == 1;
    if (get_batch_size(right, is_inner_last ? 1 : 2) != inner)
        return 0;
    double flops = 2 * row_count * inner * get_batch_size(right, is_inner_last ? 2 : 1);
    for (size_t distance = 3; distance <= MAX(left->count, right->count); distance++)
        flops *= MAX(get_batch_size(left, distance), get_batch_size(right, distance));
    return flops;
}

double count_matrix_flops(const char *name, const char *input_dims, const char *input_types)
{
    size_t index = 0;
    while (index < COUNT_OF(PRODUCTS) && strcmp(name, PRODUCTS[index].name) != 0)
        index++;
    /* The dims of 4-bit tensors count pairs of elements, and a complex product takes four real ones. */
    if (index == COUNT_OF(PRODUCTS) || input_dims[0] != '[' || strstr(input_types, "Float4") != nullptr ||
        strcasestr(input_types, "complex") != nullptr)
        return 0;
    struct shape left, right;
    const char *rest = input_dims + 1;
    for (size_t argument = 0; argument <= PRODUCTS[index].first_factor; argument++)
        rest = parse_shape(rest, &left);
    return parse_shape(rest, &right) != nullptr
               ? count_product_flops(&left, &right, PRODUCTS[index].is_second_transposed)
               : 0;
}
