#include "io/input.h"

static const size_t FIRST_READ = 64 * KIB;
static const uint8_t NOTHING[INPUT_SLACK];

void input_init(struct input *input, struct blob *blob, const char *name, uint64_t offset, size_t largest_read)
{
    *input = (struct input){.blob = blob,
                            .name = name,
                            .next = NOTHING,
                            .end = NOTHING,
                            .end_offset = offset,
                            .read_size = MIN(FIRST_READ, largest_read),
                            .largest_read = largest_read};
}

void input_free(struct input *input)
{
    buffer_free(&input->storage);
    input->next = input->end = NOTHING;
}

int input_refill(struct input *input, size_t length, struct error *err)
{
    struct buffer *storage = &input->storage;
    size_t kept = input_available(input), wanted = MAX(input->read_size, length - MIN(length, kept));
    if (kept > 0)
        memmove(storage->data, input->next, kept);
    storage->length = kept;
    uint8_t *room = buffer_room(storage, wanted + INPUT_SLACK);
    size_t got = 0;
    int rc =
        room != nullptr ? blob_read(input->blob, input->end_offset, room, wanted, &got, err) : error_no_memory(err);
    if (storage->data != nullptr)
        memset(storage->data + kept + got, 0, INPUT_SLACK);
    storage->length += got;
    if (storage->data != nullptr) {
        input->next = storage->data;
        input->end = storage->data + storage->length;
    }
    input->end_offset += got;
    input->at_end = rc == 0 && got < wanted;
    input->read_size = MIN(input->read_size * 2, input->largest_read);
    return rc == ERROR_DAMAGE && kept + got >= length ? 0 : rc;
}

int input_need(struct input *input, size_t length, const char *what, struct error *err)
{
    int rc = input_want(input, length, err);
    if (rc == 0 && input_available(input) < length)
        return error_damage(err, input->name, input->end_offset, CUT_PHRASE "%s", what);
    return rc;
}

void input_seek(struct input *input, uint64_t offset)
{
    if (offset <= input->end_offset && input->end_offset - offset <= input->storage.length) {
        input->next = input->end - (input->end_offset - offset);
        return;
    }
    input->storage.length = 0;
    input->next = input->end = NOTHING;
    input->end_offset = offset;
    input->at_end = false;
}

int input_line_across_reads(struct input *input, struct line *line, struct error *err)
{
    const uint8_t *end;
    for (size_t searched = 0;
         (end = memchr(input->next + searched, '\n', input_available(input) - searched)) == nullptr;) {
        searched = input_available(input);
        if (searched > LINE_LIMIT)
            return error_damage(err, input->name, input_offset(input), "a line is longer than the limit of 16 MiB");
        if (input->at_end)
            break;
        input->read_size = MAX(input->read_size, searched / 2);
        int rc = input_refill(input, searched + 1, err);
        if (rc != 0)
            return rc;
    }
    *line = (struct line){.unterminated = end == nullptr};
    if (input_available(input) == 0)
        return 0;
    if (end == nullptr) {
        if (input_offset(input) == 0 && memchr(input->next, '\r', input_available(input) - 1) != nullptr)
            return error_damage(err, input->name, 0, "its lines end in CR alone; convert them to LF");
        input->storage.data[input->storage.length] = '\n';
        end = input->end;
    }
    line->start = (const char *)input->next;
    line->end = (const char *)end - (end > input->next && end[-1] == '\r');
    input->next = end + !line->unterminated;
    return 0;
}
