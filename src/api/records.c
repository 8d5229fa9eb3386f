/* The public record iterator. */
#include "api/api.h"
#include "view/lines/line.h"

struct delivery {
    struct tracemount_record record; /* what the handler gets */
    const struct event *source;
    struct buffer *detail;
    tracemount_handler *handlers[TRACEMOUNT_OTHER + 1];
    void *context;
    const struct rank *rank;
    const char *file_name;
};

const char *tracemount_record_detail(const struct tracemount_record *record)
{
    const struct delivery *delivery = CONTAINER_OF(record, const struct delivery, record);
    delivery->detail->length = 0;
    line_append_detail(delivery->detail, delivery->source);
    return buffer_string(delivery->detail);
}

static double value_of(const struct field *field)
{
    return field->type == FIELD_UNSIGNED ? (double)field->number
           : field->type == FIELD_SIGNED ? (double)(int64_t)field->number
                                         : field->real;
}

static inline int deliver(void *context, const struct event *event, struct error *err)
{
    struct delivery *delivery = context;
    const struct rank *rank = delivery->rank;
    tracemount_handler *handler = delivery->handlers[event->kind];
    if (handler == nullptr || !event->is_shown)
        return 0;
    delivery->record =
        (struct tracemount_record){.kind = event->kind,
                                   .time = event->time,
                                   .file = delivery->file_name,
                                   .rank = rank_is_numbered(rank) ? (int64_t)rank->rank : ABSENT,
                                   .thread = rank->kind == RANK_THREAD ? (int64_t)rank->thread + event->thread : ABSENT,
                                   .name = event->symbol != nullptr ? event->symbol->name : "",
                                   .category = event->symbol != nullptr ? event->symbol->category : "",
                                   .duration = event->duration,
                                   .peer = event->peer,
                                   .bytes = event->bytes,
                                   .value = event->kind == TRACEMOUNT_COUNTER ? value_of(&event->fields[0]) : 0};
    delivery->source = event;
    bool stops = handler(delivery->context, &delivery->record) != 0;
    delivery->source = nullptr;
    if (stops)
        return error_set(err, ECANCELED, "stopped by a handler");
    return delivery->detail->failed ? error_no_memory(err) : 0;
}

/* An assigned rank has no name in ranks/, so its records have that of its first file. */
static int visit_rank(struct tree *tree, const struct rank *rank, struct delivery *delivery, struct error *err)
{
    const struct trace *trace = tree_trace(tree);
    delivery->rank = rank;
    delivery->file_name = rank->name;
    for (size_t index = 0; trace->format->assigns_ranks && index < trace->ranks.all.count; index++)
        if (trace->ranks.all.items[index].entry == rank->entry)
            delivery->file_name = trace->ranks.all.items[index].name;
    return analysis_visit_events(views_get_analysis(tree_views(tree)), rank, false, deliver, delivery, err);
}

/* A file may hold several ranks. An assigned rank comes with its first file only, so that it counts once. */
static int visit_file(struct tree *tree, const struct rank *file, struct delivery *delivery, struct error *err)
{
    const struct trace *trace = tree_trace(tree);
    if (trace->format->join_ranks == nullptr)
        return visit_rank(tree, file, delivery, err);
    bool has_records = false;
    int rc = 0;
    ARRAY_EACH(rank, &trace_recorded_ranks(trace)->all) {
        if (rc == 0 && rank_has_entry(rank, file->entry)) {
            has_records = true;
            if (!trace->format->assigns_ranks || rank->entry == file->entry)
                rc = visit_rank(tree, rank, delivery, err);
        }
    }
    return has_records ? rc : error_set(err, ENOTSUP, "ranks/%s: the file holds no records", file->name);
}

static int each_record(struct tree *tree, const char *file, struct delivery *delivery, struct error *err)
{
    struct views *views = tree_views(tree);
    struct trace_filter *filter = views_get_filter(views);
    struct trace *trace = tree_trace(tree);
    if (!views_have_events(views))
        return error_set(err, ENOTSUP, "%s: not one trace of a format whose records are known", trace->real_path);
    int rc = analysis_prepare(views_get_analysis(views), err);
    const struct rank *only = rc == 0 && file != nullptr ? ranks_find(&trace->ranks, file) : nullptr;
    if (rc == 0 && file != nullptr && only == nullptr)
        return error_set(err, ENOENT, "ranks/%s: no such file in the trace", file);
    if (only != nullptr)
        return visit_file(tree, only, delivery, err);
    for (size_t position = 0; rc == 0 && position < trace_filter_count_files(filter); position++)
        rc = visit_rank(tree, trace_filter_get_file(filter, position), delivery, err);
    return rc;
}

int tracemount_each_record(struct tracemount *trace, const char *file, const struct tracemount_handlers *handlers,
                           void *context, struct tracemount_error *error)
{
    struct error err;
    struct buffer detail = {0};
    struct delivery delivery = {.detail = &detail,
                                .handlers = {handlers->enter, handlers->leave, handlers->sample, handlers->send,
                                             handlers->recv, handlers->collective, handlers->counter, handlers->io,
                                             handlers->mark, handlers->other},
                                .context = context};
    int rc = each_record(tree_of(trace), file, &delivery, &err);
    buffer_free(&detail);
    return api_finish(rc, &err, error);
}
