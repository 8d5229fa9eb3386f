#include "format/chrome/converter.h"

#include "format/chrome/distributed_info.h"
#include "format/chrome/json_repair.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr size_t MAX_CACHED_NAMES = 8192;
constexpr int64_t MAX_GROUP_SIZE = (1 << 27) - 1;
static const struct json_span EMPTY_TEXT = {.start = ""};

static inline uint64_t hash_member(const struct scanned *event, enum member member)
{
    struct json_span text = scanned_text(event, member);
    return XXH3_64bits(text.start, text.length);
}

/* ABSENT unless it is a number, and not negative. */
static inline int64_t get_count(const struct scanned *event, enum member member)
{
    int64_t count;
    return scanned_has(event, member) && json_to_integer(event->members[member], 0, &count) && count >= 0 ? count
                                                                                                          : ABSENT;
}

static int64_t multiply_size(int64_t count, int64_t size)
{
    int64_t bytes;
    return count < 0 || size <= 0 || ckd_mul(&bytes, count, size) ? ABSENT : bytes;
}

/* Valid until the next call. After a failure self->text.failed is set. */
static const char *unescape_text(struct converter *self, struct json_span text)
{
    self->text.length = 0;
    json_unescape(&self->text, text);
    return buffer_string(&self->text);
}

/* After a failure self->text.failed is set. */
static struct name_class cache_name(struct converter *self, uint64_t hash, struct json_span name,
                                    struct json_span category)
{
    if (self->names.count == MAX_CACHED_NAMES) {
        id_map_free(&self->name_indexes);
        self->names.count = 0;
    }
    unescape_text(self, name);
    size_t length = self->text.length;
    json_unescape(&self->text, category);
    const char *text = buffer_string(&self->text);
    const struct symbol *symbol =
        self->text.failed ? nullptr : symbols_intern_text(self->importer->store->symbols, text, length, text + length);
    struct name_class *cached = symbol != nullptr ? array_push(&self->names) : nullptr;
    if (cached != nullptr && id_map_put(&self->name_indexes, hash, (uint32_t)self->names.count - 1))
        return *cached = classify_name(symbol);
    self->text.failed = true;
    return (struct name_class){};
}

static inline struct name_class find_name(struct converter *self, struct json_span name, struct json_span category)
{
    uint64_t hash = XXH3_64bits(name.start, name.length) * 3 + XXH3_64bits(category.start, category.length);
    uint32_t index = id_map_get(&self->name_indexes, hash);
    return index != ID_MISSING ? self->names.items[index] : cache_name(self, hash, name, category);
}

static uint32_t intern_text(struct converter *self, struct json_span text)
{
    return find_name(self, text, EMPTY_TEXT).symbol_id;
}

static inline uint64_t get_track_key(const struct scanned *event, enum member member)
{
    return hash_member(event, MEMBER_PID) + (member == MEMBER_TID ? hash_member(event, MEMBER_TID) * 3 + 1 : 0);
}

/* Of the event's process for MEMBER_PID, and of its thread for MEMBER_TID. Adds it if it is new. */
static int find_track(struct converter *self, const struct scanned *event, enum member member, uint32_t *id,
                      struct error *err)
{
    struct importer *importer = self->importer;
    int rc = 0;
    *id = ID_MISSING;
    for (enum member level = MEMBER_PID; rc == 0 && level <= member; level++) {
        uint64_t key = get_track_key(event, level);
        uint32_t process = *id;
        if ((*id = id_map_get(&importer->tracks.ids, key)) == ID_MISSING)
            rc = tracks_add(&importer->tracks, key, unescape_text(self, scanned_text(event, level)), process,
                            importer->file_name, id, err);
    }
    return rc;
}

int converter_commit(struct converter *converter, const struct converter *source, struct converted_row *converted,
                     struct error *err)
{
    uint32_t track = id_map_get(&converter->importer->tracks.ids, converted->track_key);
    if (converted->file_key != 0)
        converted->row.text_id = id_map_get(&converter->file_names, converted->file_key);
    if (track == ID_MISSING || converted->row.text_id == ID_MISSING)
        return EAGAIN;
    converted->row.track = track & 0xffffff;
    struct event_arguments arguments = {};
    if (converted->values_length > 0)
        arguments.values =
            (struct json_text){(char *)source->values.data + converted->values_offset, converted->values_length};
    if (converted->attributes_length > 0)
        arguments.attributes = (struct json_text){(char *)source->attributes.data + converted->attributes_offset,
                                                  converted->attributes_length};
    int rc = 0;
    if (!converter->importer->wants_arguments && (converted->values_length | converted->attributes_length) != 0)
        rc = importer_add_operator_inputs(converter->importer, &converted->row,
                                          &(struct operator_inputs){arguments.values, arguments.attributes}, err);
    return rc != 0 ? rc : importer_add(converter->importer, &converted->row, &arguments, err);
}

/* Only the first row of an event has its phase and its arguments. */
static inline int emit_row(struct converter *self, const struct scanned *event, struct converted_row *converted,
                           struct error *err)
{
    int rc = 0;
    uint32_t track;
    if (self->text.failed || self->values.failed || self->attributes.failed)
        return error_no_memory(err);
    if (!self->is_speculative) {
        if ((rc = converter_commit(self, self, converted, err)) == EAGAIN &&
            (rc = find_track(self, event, MEMBER_TID, &track, err)) == 0) {
            /* A hash with no definition is itself the file's name. */
            if (converted->row.text_id == ID_MISSING) {
                converted->row.text_id = intern_text(self, event->members[ARG_FILE_HASH]);
                converted->file_key = 0;
            }
            rc = self->text.failed ? error_no_memory(err) : converter_commit(self, self, converted, err);
        }
        self->values.length = self->attributes.length = 0;
    } else if (self->rows.count < MAX_CONVERTED_ROWS) {
        self->rows.items[self->rows.count++] = *converted;
    } else {
        rc = ENOBUFS;
    }
    converted->values_length = converted->attributes_length = 0;
    converted->row.phase = '\0';
    return rc;
}

static inline void describe_io(struct converter *self, const struct scanned *event, unsigned traits,
                               struct converted_row *converted)
{
    converted->row.first = get_count(event, ARG_DESCRIPTOR);
    if ((traits & TRAIT_TRANSFER) && scanned_has(event, ARG_RESULT)) {
        int64_t count = get_count(event, ARG_RESULT);
        if (count != ABSENT || !json_is_null_or_nonfinite(event->members[ARG_RESULT]))
            converted->row.second =
                multiply_size(MAX(count, 0), traits & TRAIT_COUNTS_ITEMS ? get_count(event, ARG_ITEM_SIZE) : 1);
    }
    if (scanned_has(event, ARG_FILE_HASH))
        converted->file_key = hash_member(event, ARG_FILE_HASH) | 1;
    else if (scanned_has(event, ARG_FILE_NAME))
        converted->row.text_id = intern_text(self, event->members[ARG_FILE_NAME]);
}

/* Bytes in one element of a PyTorch type, or 0 if that is not known. */
static unsigned get_element_size(struct json_span type)
{
    static const struct {
        const char *prefix;
        unsigned size;
    } types[] = {{"Float8", 1},       {"Float4", 1},        {"Bool", 1},     {"Byte", 1},   {"Char", 1},
                 {"Short", 2},        {"Half", 2},          {"BFloat16", 2}, {"UInt16", 2}, {"Int", 4},
                 {"Float", 4},        {"UInt32", 4},        {"Long", 8},     {"Double", 8}, {"UInt64", 8},
                 {"ComplexFloat", 8}, {"ComplexDouble", 16}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (type.length >= strlen(types[i].prefix) && memcmp(type.start, types[i].prefix, strlen(types[i].prefix)) == 0)
            return types[i].size;
    return 0;
}

/* The source or the destination, which PyTorch gives as a rank within the group. */
static int64_t get_peer(const struct converter *self, const struct scanned *event, uint64_t members)
{
    int64_t index = MAX(get_count(event, ARG_SOURCE_RANK), get_count(event, ARG_DESTINATION_RANK));
    /* Older versions give none. In a group of two, a message's peer is the other member. */
    if (index == ABSENT && members != 0 && get_count(event, ARG_GROUP_SIZE) == 2 &&
        scanned_has(event, ARG_COLLECTIVE) &&
        (JSON_IS(event->members[ARG_COLLECTIVE], "send") || JSON_IS(event->members[ARG_COLLECTIVE], "recv"))) {
        int64_t first = rank_list_get(event->members[ARG_GROUP_RANKS], 0, 2),
                second = rank_list_get(event->members[ARG_GROUP_RANKS], 1, 2);
        return self->importer->rank == first ? second : self->importer->rank == second ? first : ABSENT;
    }
    if (members != 0)
        return rank_list_get(event->members[ARG_GROUP_RANKS], index, get_count(event, ARG_GROUP_SIZE));
    /* The default group has all ranks. */
    return JSON_IS(scanned_text(event, ARG_GROUP), "0") && index <= MAX_GROUP_SIZE ? index : ABSENT;
}

static void describe_matching(const struct converter *self, const struct scanned *event, struct event_row *row)
{
    uint64_t members = rank_list_hash(scanned_text(event, ARG_GROUP_RANKS));
    row->kind = ROW_MATCHING;
    row->first = (int64_t)members;
    row->second = get_count(event, ARG_SEQUENCE);
    row->peer = (int32_t)get_peer(self, event, members);
}

static void describe_collective(struct converter *self, const struct scanned *event, unsigned traits,
                                struct event_row *row)
{
    unsigned element_size = get_element_size(scanned_text(event, ARG_ELEMENT_TYPE));
    int64_t group_size = get_count(event, ARG_GROUP_SIZE);
    row->kind = ROW_COLLECTIVE;
    row->first = multiply_size(get_count(event, ARG_ELEMENTS_OUT), element_size);
    row->second = multiply_size(get_count(event, ARG_ELEMENTS_IN), element_size);
    row->group_size = group_size > 0 && group_size <= MAX_GROUP_SIZE ? (uint32_t)group_size : 0;
    if (scanned_has(event, ARG_COLLECTIVE))
        row->symbol_id =
            find_name(self, event->members[ARG_COLLECTIVE], scanned_text(event, MEMBER_CATEGORY)).symbol_id;
    if (scanned_has(event, ARG_GROUP))
        row->text_id = intern_text(self, event->members[ARG_GROUP]);
    else if (traits & TRAIT_GLOO)
        row->text_id = intern_text(self, JSON_SPAN("gloo"));
}

static inline int add_slice(struct converter *self, const struct scanned *event, unsigned traits,
                            struct converted_row *converted, struct error *err)
{
    struct event_row *row = &converted->row;
    if (row->work == WORK_COMPUTE && scanned_has(event, ARG_COLLECTIVE))
        row->work = WORK_COMMUNICATION;
    if (row->work == WORK_MEMORY)
        row->second = get_count(event, ARG_BYTES);
    if (row->kind == ROW_SLICE)
        row->first = get_count(event, ARG_CORRELATION);
    else if (row->kind == ROW_IO)
        describe_io(self, event, traits, converted);
    int rc = emit_row(self, event, converted, err);
    if (rc != 0 || (row->work != WORK_COMMUNICATION && !(traits & TRAIT_GLOO)))
        return rc;
    describe_matching(self, event, row);
    if ((rc = emit_row(self, event, converted, err)) != 0)
        return rc;
    describe_collective(self, event, traits, row);
    return emit_row(self, event, converted, err);
}

/* Leaves out a value that is no number. */
static int add_counter(struct converter *self, const struct scanned *event, struct json_span series,
                       struct json_span value, struct converted_row *converted, struct error *err)
{
    struct event_row *row = &converted->row;
    double real;
    bool is_integer = true;
    for (uint32_t i = 0; i < value.length; i++)
        is_integer &= value.start[i] == '-' || (value.start[i] >= '0' && value.start[i] <= '9');
    if (is_integer && json_to_integer(value, 0, &row->first)) {
        row->value_type = FIELD_SIGNED;
    } else if (json_to_real(value, &real)) {
        memcpy(&row->first, &real, sizeof real);
        row->value_type = FIELD_DOUBLE;
    } else {
        return 0;
    }
    row->kind = ROW_COUNTER;
    row->text_id = intern_text(self, series);
    return emit_row(self, event, converted, err);
}

/* It becomes counters if it has any. */
static int add_mark(struct converter *self, const struct scanned *event, struct converted_row *converted,
                    struct error *err)
{
    int rc = 0;
    if (event->phase == 'C') {
        struct json_members args = json_members_of(scanned_text(event, MEMBER_ARGS));
        while (rc == 0 && json_next_member(&args))
            rc = add_counter(self, event, args.key, args.value, converted, err);
    } else if (event->phase != 'X') {
        rc = add_counter(self, event, JSON_SPAN("Total Allocated"), scanned_text(event, ARG_ALLOCATED), converted, err);
    }
    return rc != 0 || converted->row.kind == ROW_COUNTER ? rc : emit_row(self, event, converted, err);
}

/* An id that is no number, decimal or after 0x, is known by a hash. */
static void describe_other(const struct scanned *event, struct event_row *row)
{
    enum member member = scanned_has(event, MEMBER_ID) ? MEMBER_ID : MEMBER_ID2;
    struct json_span text = scanned_text(event, member);
    if (text.length > 0) {
        char *end;
        uint64_t id = strtoull(text.start, &end, text.length > 2 && text.start[1] == 'x' ? 16 : 10);
        row->first = (int64_t)(end == text.start + text.length ? id : hash_member(event, member));
    }
    uint64_t scope[] = {(uint64_t)row->first, hash_member(event, MEMBER_PID), hash_member(event, MEMBER_CATEGORY)};
    if (event->phase == 'b' || event->phase == 'e')
        row->second = (int64_t)XXH3_64bits(scope, sizeof scope);
}

/* Sets *is_for_viewers unless viewers get the same from the tracks. */
static int apply_metadata(struct converter *self, const struct scanned *event, bool *is_for_viewers, struct error *err)
{
    struct json_span name = scanned_text(event, MEMBER_NAME);
    bool names_thread = JSON_IS(name, "thread_name"), names_track = names_thread || JSON_IS(name, "process_name");
    /* A hash's definition holds for its own file, and other metadata for the rank. */
    *is_for_viewers = !names_track && !JSON_IS(name, "process_labels") && !JSON_IS(name, "process_sort_index") &&
                      !JSON_IS(name, "thread_sort_index") &&
                      (self->importer->file_index == 0 || scanned_has(event, ARG_VALUE));
    int rc = 0;
    uint32_t id;
    if (JSON_IS(name, "FH"))
        self->text.failed |= !id_map_put(&self->file_names, hash_member(event, ARG_VALUE) | 1,
                                         intern_text(self, scanned_text(event, ARG_NAME)));
    else if (names_track && scanned_has(event, ARG_NAME) &&
             (rc = find_track(self, event, names_thread ? MEMBER_TID : MEMBER_PID, &id, err)) == 0)
        rc = tracks_set_name(&self->importer->tracks, id, unescape_text(self, event->members[ARG_NAME]), err);
    return rc == 0 && self->text.failed ? error_no_memory(err) : rc;
}

static inline void append_array(struct buffer *out, struct json_span value)
{
    if (value.length > 0 && value.start[0] == '[' && !value.is_string)
        buffer_append(out, value.start, value.length);
}

static inline void append_operator_inputs(struct converter *self, const struct scanned *event)
{
    append_array(&self->values,
                 scanned_text(event, scanned_has(event, ARG_INPUT_DIMS) ? ARG_INPUT_DIMS : ARG_OLD_INPUT_DIMS));
    append_array(&self->attributes, scanned_text(event, ARG_INPUT_TYPES));
}

int converter_add(struct converter *self, const struct scanned *event, struct error *err)
{
    bool wants_arguments = self->importer->wants_arguments;
    if (event->phase == 'M') {
        bool is_for_viewers;
        int rc = apply_metadata(self, event, &is_for_viewers, err);
        if (rc != 0 || !is_for_viewers || !wants_arguments)
            return rc;
    } else if (event->phase == '\0' || !event->has_time) {
        self->untimed_count += event->present != 0;
        return 0;
    }
    struct name_class name = find_name(self, scanned_text(event, MEMBER_NAME), scanned_text(event, MEMBER_CATEGORY));
    struct converted_row converted = {};
    event_row_init(&converted.row, &name, event->phase, event->time, event->duration);
    if (converted.row.kind == ROW_VIEWER_ONLY && !wants_arguments)
        return 0;
    converted.track_key = get_track_key(event, MEMBER_TID);
    if (wants_arguments || (converted.row.is_operator && converted.row.kind == ROW_SLICE)) {
        converted.values_offset = (uint32_t)self->values.length;
        converted.attributes_offset = (uint32_t)self->attributes.length;
        if (wants_arguments)
            json_repair_arguments(event, self->id_seed, &self->values, &self->attributes);
        else
            append_operator_inputs(self, event);
        converted.values_length = (uint32_t)self->values.length - converted.values_offset;
        converted.attributes_length = (uint32_t)self->attributes.length - converted.attributes_offset;
    }
    if (converted.row.kind <= ROW_IO)
        return add_slice(self, event, name.traits, &converted, err);
    if (converted.row.kind == ROW_MARK)
        return add_mark(self, event, &converted, err);
    if (converted.row.kind == ROW_OTHER)
        describe_other(event, &converted.row);
    return emit_row(self, event, &converted, err);
}

void converter_free(struct converter *converter)
{
    free(converter->rows.items);
    free(converter->names.items);
    id_map_free(&converter->name_indexes);
    id_map_free(&converter->file_names);
    buffer_free(&converter->values);
    buffer_free(&converter->attributes);
    buffer_free(&converter->text);
}
