#include "format/input_reader.h"

#include "format/trace.h"

#include <stdlib.h>

static struct input_reader *input_reader_of(const struct event_reader *reader)
{
    return CONTAINER_OF(reader, struct input_reader, reader);
}

struct event_reader *input_reader_init(struct input_reader *self, size_t size, struct input *input, struct trace *trace,
                                       const struct rank *rank)
{
    const char *name = catalog_entry(&trace->catalog, rank->entry)->path;
    *self = (struct input_reader){.reader = {.trace = trace, .rank = rank, .name = name}, .input = input, .size = size};
    return &self->reader;
}

uint64_t input_reader_restore(struct unpacker *saved)
{
    return saved != nullptr ? unpack_number(saved) : 0;
}

void input_reader_save(const struct event_reader *reader, struct buffer *out)
{
    buffer_pack_number(out, input_reader_consumed(reader));
}

uint64_t input_reader_consumed(const struct event_reader *reader)
{
    return input_offset(input_reader_of(reader)->input);
}

size_t input_reader_footprint(const struct event_reader *reader)
{
    const struct input_reader *self = input_reader_of(reader);
    return self->size + self->input->storage.capacity;
}

void input_reader_close(struct event_reader *reader)
{
    struct input_reader *self = input_reader_of(reader);
    input_free(self->input);
    free(self);
}
