/* What a killed job leaves: streams with no master, some of them empty. */
#include "format/otf/lines.h"
#include "format/otf/otf.h"
#include "io/task.h"
#include "source/salvage.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LINES_PER_STEP = 1 << 15
};

struct search {
    struct otf *otf;
    pthread_mutex_t lock;
};

static int add_member(struct search *search, uint32_t process, uint32_t stream, uint32_t entry, struct error *err)
{
    pthread_mutex_lock(&search->lock);
    struct otf_member *member = search->otf->members.count < COUNT_LIMIT ? array_push(&search->otf->members) : nullptr;
    if (member != nullptr)
        *member = (struct otf_member){.process = process, .stream = stream, .entry = entry};
    pthread_mutex_unlock(&search->lock);
    return member != nullptr ? 0 : error_no_memory(err);
}

static int search_stream(void *context, size_t position, struct error *err)
{
    struct search *search = context;
    const struct catalog *catalog = &search->otf->trace->catalog;
    uint32_t number = catalog_child(catalog, catalog->home, position);
    const struct entry *file = catalog_entry(catalog, number);
    struct otf_name name = otf_parse_name(file->name);
    if (name.kind != OTF_EVENTS || file->blob == nullptr || file->is_clutter || file->is_outside)
        return 0;
    struct id_map seen = {0};
    struct input input;
    input_init(&input, file->blob, file->path, 0, 256 * KIB);
    struct line line;
    enum otf_line_kind kind;
    uint64_t process;
    int rc;
    for (size_t count = 1; (rc = otf_next_line(&input, &line, &kind, &process, err)) == 0 && kind != OTF_LINE_END;
         count++) {
        if (kind == OTF_LINE_PROCESS && id_map_get(&seen, (uint32_t)process) == ID_MISSING)
            rc = id_map_put(&seen, (uint32_t)process, 0)
                     ? add_member(search, (uint32_t)process, name.stream, number, err)
                     : error_no_memory(err);
        if (rc != 0 || (count % LINES_PER_STEP == 0 && (rc = task_step(err)) != 0))
            break;
    }
    input_free(&input);
    /* A damaged stream says so itself when it is read. Writers number a stream as its process unless told otherwise. */
    rc = rc == ERROR_DAMAGE ? 0 : rc;
    if (rc == 0 && seen.count == 0)
        rc = add_member(search, name.stream, name.stream, number, err);
    id_map_free(&seen);
    return rc;
}

static int compare_stubs(const struct catalog *catalog, const struct otf_member *a, const struct otf_member *b)
{
    const char *first = catalog_entry(catalog, a->entry)->name, *second = catalog_entry(catalog, b->entry)->name;
    size_t length = otf_parse_name(first).stub_length, other = otf_parse_name(second).stub_length;
    return length != other ? compare_unsigned(length, other) : memcmp(first, second, length);
}

static int compare_members(const void *a, const void *b, void *catalog)
{
    const struct otf_member *first = a, *second = b;
    int order = compare_stubs(catalog, first, second);
    return order != 0
               ? order
               : compare_unsigned(id_pair(first->entry, first->process), id_pair(second->entry, second->process));
}

/* Where the members with the stub of the one at `first` end. Each stub is a trace of its own. */
static size_t end_of_trace(const struct otf *otf, size_t first)
{
    size_t end = first + 1;
    while (end < otf->members.count &&
           compare_stubs(&otf->trace->catalog, &otf->members.items[first], &otf->members.items[end]) == 0)
        end++;
    return end;
}

/* An empty stream's guess at its process gives way to a stream that really has that process. */
static int settle_guesses(struct otf_member *first, const struct otf_member *end, struct error *err)
{
    struct id_map owners = {0};
    uint32_t highest = 0;
    bool noted = true;
    for (const struct otf_member *member = first; member < end; member++) {
        highest = MAX(highest, member->process);
        noted &= member->process == member->stream || id_map_put(&owners, member->process, 0);
    }
    for (struct otf_member *member = first; member < end; member++)
        if (member->process == member->stream && id_map_get(&owners, member->process) != ID_MISSING)
            member->process = ++highest;
    id_map_free(&owners);
    return noted ? 0 : error_no_memory(err);
}

int otf_search_streams(struct otf *otf, struct error *err)
{
    struct trace *trace = otf->trace;
    struct search search = {.otf = otf, .lock = PTHREAD_MUTEX_INITIALIZER};
    otf->members.count = 0;
    int rc = workers_for_each(trace->workers, catalog_entry(&trace->catalog, trace->catalog.home)->children.count, 0,
                              search_stream, &search, err);
    if (otf->members.count > 0)
        qsort_r(otf->members.items, otf->members.count, sizeof *otf->members.items, compare_members, &trace->catalog);
    for (size_t first = 0, end; rc == 0 && first < otf->members.count; first = end) {
        end = end_of_trace(otf, first);
        rc = settle_guesses(otf->members.items + first, otf->members.items + end, err);
    }
    return rc;
}

static struct blob *keep_text(struct catalog *catalog, struct buffer *text)
{
    struct constant *constant = arena_alloc(&catalog->names, sizeof *constant);
    const char *copy = arena_copy(&catalog->names, text->data, text->length);
    bool kept = constant != nullptr && copy != nullptr && !text->failed;
    if (kept)
        constant_init(constant, copy, text->length);
    buffer_free(text);
    return kept ? &constant->blob : nullptr;
}

static int provide_masters(struct otf *otf, struct error *err)
{
    struct catalog *catalog = &otf->trace->catalog;
    int rc = 0;
    for (size_t first = 0, end; rc == 0 && first < otf->members.count; first = end) {
        end = end_of_trace(otf, first);
        struct buffer text = {0};
        for (size_t i = first; i < end; i++) {
            const struct otf_member *member = &otf->members.items[i];
            if (i == first || member[-1].entry != member->entry)
                buffer_printf(&text, "%" PRIx32 ":", member->stream);
            buffer_printf(&text, "%" PRIx32 "%c", member->process,
                          i + 1 < end && member[1].entry == member->entry ? ',' : '\n');
        }
        char name[NAME_MAX + 1];
        otf_master_name(catalog_entry(catalog, otf->members.items[first].entry)->name, name);
        struct blob *master = keep_text(catalog, &text);
        rc = master != nullptr ? catalog_provide(catalog, name, master, err) : error_no_memory(err);
        report_warning(&otf->trace->report, "%s: supplied this master, which the trace lacks", name);
    }
    return rc;
}

int otf_salvage(struct otf *otf, struct error *err)
{
    struct catalog *catalog = &otf->trace->catalog;
    int rc = otf->master == nullptr ? otf_search_streams(otf, err) : 0;
    for (size_t i = 0; rc == 0 && i < otf->members.count; i++) {
        struct otf_member *member = &otf->members.items[i];
        struct buffer text = {0};
        otf_append_stamp(&text, 0, member->process);
        if ((member->blob = keep_text(catalog, &text)) == nullptr)
            return error_no_memory(err);
        char name[NAME_MAX + 1];
        if (member->entry != NO_ENTRY)
            salvage_set_stand_in(catalog_entry(catalog, member->entry)->blob, member->blob);
        else if ((rc = catalog_provide(catalog, otf_events_name(otf, member->stream, name), member->blob, err)) == 0)
            report_warning(&otf->trace->report, "%s: supplied a stand-in for this missing file", name);
    }
    return rc == 0 && otf->master == nullptr ? provide_masters(otf, err) : rc;
}
