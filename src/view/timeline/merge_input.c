#include "view/timeline/merge_input.h"

#include <stdlib.h>

static void close_source(struct merge_input *input)
{
    if (input->source != nullptr)
        input->source->type->close(input->source);
    input->source = nullptr;
}

int merge_input_refill(struct merge_input *input, size_t size, struct error *err)
{
    if (input->has_back || input->source == nullptr)
        return 0;
    struct buffer *lines = &input->back.lines;
    lines->length = input->back.source_before.length = 0;
    input->source->type->save(input->source, &input->back.source_before);
    buffer_room(lines, size + size / 8);
    int rc = input->source->type->fill(input->source, lines, size, err);
    if (lines->failed || input->back.source_before.failed ||
        (rc == ERROR_DAMAGE && (input->damage = strdup(err->text)) == nullptr))
        return error_no_memory(err);
    input->has_back = lines->length > 0;
    if (rc != 0 || input->source->ended)
        close_source(input);
    return rc == ERROR_DAMAGE ? 0 : rc;
}

int merge_input_swap_batches(struct merge_input *input, struct error *err)
{
    if (!input->has_back)
        return input->damage != nullptr ? error_set(err, ERROR_DAMAGE, "%s", input->damage) : 0;
    struct line_batch used = input->front;
    input->front = input->back;
    input->back = used;
    input->has_back = false;
    input->next = input->front.lines.data;
    input->end = input->next + input->front.lines.length;
    input->taken = 0;
    return 0;
}

int merge_input_start(struct merge_input *input, uint64_t passed, size_t size, struct error *err)
{
    for (int rc = 0;; merge_input_advance(input)) {
        if (input->next == input->end && (rc = merge_input_refill(input, size, err)) == 0)
            rc = merge_input_swap_batches(input, err);
        if (rc != 0 || passed-- == 0 || input->next == input->end)
            return rc;
    }
}

void merge_input_save(const struct merge_input *input, struct buffer *out)
{
    bool has_more = input->next != input->end;
    buffer_pack_number(out, has_more ? input->taken + 1 : 0);
    buffer_append(out, input->front.source_before.data, has_more ? input->front.source_before.length : 0);
}

void merge_input_close(struct merge_input *input)
{
    close_source(input);
    buffer_free(&input->front.lines);
    buffer_free(&input->front.source_before);
    buffer_free(&input->back.lines);
    buffer_free(&input->back.source_before);
    free(input->damage);
}
