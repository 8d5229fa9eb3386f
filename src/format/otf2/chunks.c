#include "format/otf2/chunks.h"

#include "io/task.h"

enum {
    TIME_SIZE = 9,
    LONG_HEAD_SIZE = 10
};

const char *otf2_string(struct otf2_body *body)
{
    const uint8_t *start = body->next, *end = memchr(start, '\0', otf2_left(body));
    if (end == nullptr) {
        otf2_fail(body);
        return "";
    }
    body->next = end + 1;
    return (const char *)start;
}

static struct otf2_body body_at(const struct otf2_file *file, size_t start, size_t end)
{
    return (struct otf2_body){file->input.next + start, file->input.next + end,
                              .is_big_endian = file->place.is_big_endian};
}

static int check_count(struct otf2_file *file, struct error *err)
{
    bool agrees = !file->holds_events || file->place.events_left == 0;
    return agrees ? 0
                  : error_damage(err, file->input.name, input_offset(&file->input),
                                 "a chunk holds other events than its header counts");
}

static int begin_chunk(struct otf2_file *file, struct error *err)
{
    struct input *input = &file->input;
    int rc = check_count(file, err);
    if (rc != 0 || (rc = task_step(err)) != 0)
        return rc;
    file->place.chunk_end += file->chunk_size;
    if ((rc = input_want(input, OTF2_HEADER_SIZE, err)) != 0)
        return rc;
    if (input_available(input) < OTF2_HEADER_SIZE)
        return error_damage(err, input->name, input_offset(input), "the file ends before its end mark");
    if (input->next[0] != OTF2_CHUNK_MARK ||
        (input->next[1] != OTF2_LITTLE_ENDIAN && input->next[1] != OTF2_BIG_ENDIAN))
        return error_damage(err, input->name, input_offset(input), "no OTF2 chunk starts here");
    file->place.is_big_endian = input->next[1] == OTF2_BIG_ENDIAN;
    struct otf2_body header = body_at(file, 2, OTF2_HEADER_SIZE);
    uint64_t first = otf2_plain(&header, 8), last = otf2_plain(&header, 8);
    file->place.events_left = last - first + 1;
    input->next += OTF2_HEADER_SIZE;
    return 0;
}

static int need(struct otf2_file *file, uint64_t length, struct error *err)
{
    struct input *input = &file->input;
    if (length > file->place.chunk_end - input_offset(input))
        return error_damage(err, input->name, input_offset(input), "a record runs past the end of its chunk");
    return input_need(input, length, "a record", err);
}

/* Reads through the padding, since a seek could pass the end of a cut file unseen. */
static int end_chunk(struct otf2_file *file, struct error *err)
{
    struct input *input = &file->input;
    int rc = 0;
    while (rc == 0 && input_offset(input) < file->place.chunk_end && (rc = input_need(input, 1, "a chunk", err)) == 0)
        input->next += MIN(input_available(input), file->place.chunk_end - input_offset(input));
    return rc;
}

static int take_record(struct otf2_file *file, struct otf2_record *record, struct error *err)
{
    struct input *input = &file->input;
    uint8_t type = *input->next;
    int rc = need(file, 2, err);
    if (rc != 0)
        return rc;
    uint64_t start = 2, length = input->next[1];
    if (file->holds_events && type == OTF2_TIME) {
        start = 1;
        length = TIME_SIZE - 1;
    } else if (file->holds_events && otf2_has_no_length(type)) {
        start = 1;
        length = length == UINT8_MAX ? 1 : length + 1;
    } else if (length == UINT8_MAX) {
        if ((rc = need(file, LONG_HEAD_SIZE, err)) != 0)
            return rc;
        struct otf2_body head = body_at(file, 2, LONG_HEAD_SIZE);
        start = LONG_HEAD_SIZE;
        length = otf2_plain(&head, 8);
    }
    uint64_t record_size;
    if (ckd_add(&record_size, start, length))
        record_size = UINT64_MAX;
    if ((rc = need(file, record_size, err)) != 0)
        return rc;
    *record = (struct otf2_record){input->next, body_at(file, start, record_size), type};
    input->next += record_size;
    return 0;
}

int otf2_read_any(struct otf2_file *file, struct otf2_record *record, struct error *err)
{
    struct input *input = &file->input;
    for (;;) {
        int rc = input_offset(input) == file->place.chunk_end ? begin_chunk(file, err) : 0;
        if (rc != 0 || (rc = input_want(input, 1, err)) != 0)
            return rc;
        if (input_available(input) == 0)
            return error_damage(err, input->name, input_offset(input), "the file ends before its end mark");
        if (*input->next == OTF2_END_OF_FILE) {
            *record = (struct otf2_record){.type = OTF2_END_OF_FILE};
            return (rc = check_count(file, err)) != 0 ? rc : blob_check_end(input->blob, err);
        }
        bool is_padding = *input->next == OTF2_END_OF_CHUNK;
        if ((rc = is_padding ? end_chunk(file, err) : take_record(file, record, err)) != 0)
            return rc;
        if (is_padding || (file->holds_events && record->type == OTF2_ATTRIBUTES))
            continue;
        if (!file->holds_events || record->type != OTF2_TIME)
            break;
        file->place.time = otf2_plain(&record->body, 8);
    }
    file->place.events_left--;
    return 0;
}

int otf2_malformed(const struct otf2_file *file, const struct otf2_record *record, struct error *err)
{
    uint64_t offset = input_offset(&file->input) - (uint64_t)(file->input.next - record->start);
    return error_damage(err, file->input.name, offset, "a record of type %u is malformed", record->type);
}

bool otf2_skip_chunk(struct otf2_file *file)
{
    struct error ignored;
    input_seek(&file->input, file->place.chunk_end);
    file->place.events_left = 0;
    return input_want(&file->input, 1, &ignored) != ERROR_DAMAGE &&
           !(file->input.at_end && input_available(&file->input) == 0);
}
