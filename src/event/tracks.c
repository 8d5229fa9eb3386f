#include "event/tracks.h"

#include "base/text.h"

#include <stdlib.h>

constexpr uint32_t MAX_TRACKS = 1 << 18;

/* Followed by a stored_thread for each thread, and then by their names. */
struct track_table {
    uint32_t track_count, thread_count;
    uint32_t threads[]; /* by track id */
};

struct stored_thread {
    uint32_t name_offset, process_name_offset, process, worker;
    bool is_gpu, has_slices, is_main;
};

int tracks_add(struct tracks *tracks, uint64_t key, const char *id_text, uint32_t process, const char *file,
               uint32_t *id, struct error *err)
{
    if (tracks->all.count >= MAX_TRACKS)
        return error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " processes and threads", file, MAX_TRACKS);
    *id = (uint32_t)tracks->all.count;
    const char *copy = arena_copy(&tracks->text, id_text, strlen(id_text));
    struct track *track = copy != nullptr ? array_push(&tracks->all) : nullptr;
    if (track == nullptr)
        return error_no_memory(err);
    *track = process == ID_MISSING ? (struct track){.pid = copy, .process = *id}
                                   : (struct track){tracks->all.items[process].pid, copy, .process = process};
    track->thread = ID_MISSING;
    return id_map_put(&tracks->ids, key, *id) ? 0 : error_no_memory(err);
}

int tracks_set_name(struct tracks *tracks, uint32_t id, const char *name, struct error *err)
{
    struct track *track = &tracks->all.items[id];
    if (track->name == nullptr)
        track->name = arena_copy(&tracks->text, name, strlen(name));
    return track->name != nullptr ? 0 : error_no_memory(err);
}

static bool is_number(const char *text)
{
    return text[0] != '\0' && text[strspn(text, "-0123456789")] == '\0';
}

static void append_thread_name(struct buffer *out, const struct track *track, const struct track *process,
                               bool names_process)
{
    const char *name = track->tid;
    if (!track->is_gpu && track->name != nullptr && track->name[0] != '\0')
        name = track->name;
    const char *process_name = process->name != nullptr ? process->name : process->pid;
    if (track->is_gpu)
        buffer_printf(out, "GPU %s ", track->pid);
    else if (names_process || name[0] == '\0')
        buffer_printf(out, "%s%s%s", is_number(process_name) ? "process " : "", process_name,
                      name[0] != '\0' && process_name[0] != '\0' ? ", " : "");
    buffer_printf(out, "%s%s%c", !is_number(name) ? "" : track->is_gpu ? "stream " : "thread ", name, '\0');
}

static void append_process_name(struct buffer *out, const struct track *process)
{
    const char *kind = process->is_gpu ? "GPU" : process->name != nullptr ? process->name : "";
    if (kind[0] == '\0' && text_is_digit(process->pid[process->pid[0] == '-']))
        kind = "process";
    const char *pid = strcmp(kind, process->pid) != 0 ? process->pid : "";
    buffer_printf(out, "%s%s%s%c", kind, kind[0] != '\0' && pid[0] != '\0' ? " " : "", pid, '\0');
}

/* A process's first thread has its number. It runs the program between the calls that are traced. */
static bool has_number_of_process(const struct track *track)
{
    return strcmp(track->pid, track->tid) == 0;
}

/* Where ranks serve as pids, one of them equals a tid by chance. */
static bool has_main_thread_in_several_workers(const struct tracks *tracks)
{
    uint32_t worker = 0;
    ARRAY_EACH(track, &tracks->all) {
        if (track->worker == 0 || !track->has_slices || track->is_gpu || !has_number_of_process(track))
            continue;
        if (worker != 0 && worker != track->worker)
            return true;
        worker = track->worker;
    }
    return false;
}

void tracks_serialize(const struct tracks *tracks, struct buffer *table)
{
    size_t start = table->length;
    uint32_t host = ID_MISSING;
    bool has_several_hosts = false, workers_have_main_threads = has_main_thread_in_several_workers(tracks);
    buffer_append(table, &(struct track_table){(uint32_t)tracks->all.count, tracks->thread_count},
                  sizeof(struct track_table));
    ARRAY_EACH(track, &tracks->all) {
        buffer_append(table, &track->thread, sizeof track->thread);
        if (track->has_slices && !track->is_gpu) {
            has_several_hosts |= host != ID_MISSING && host != track->process;
            host = track->process;
        }
        tracks->all.items[track->process].is_gpu |= track->is_gpu && track->thread != ID_MISSING;
    }
    size_t threads_offset = table->length, threads_size = tracks->thread_count * sizeof(struct stored_thread);
    if (buffer_room(table, threads_size) == nullptr)
        return;
    table->length += threads_size;
    ARRAY_EACH(track, &tracks->all) {
        if (track->thread == ID_MISSING)
            continue;
        struct stored_thread thread = {
            (uint32_t)(table->length - start),
            .process = track->process,
            .worker = track->worker,
            .is_gpu = track->is_gpu,
            .has_slices = track->has_slices,
            .is_main = (has_number_of_process(track) && (track->worker == 0 || workers_have_main_threads)) ||
                       tracks->thread_count == 1};
        append_thread_name(table, track, &tracks->all.items[track->process], has_several_hosts);
        thread.process_name_offset = (uint32_t)(table->length - start);
        append_process_name(table, &tracks->all.items[track->process]);
        memcpy(table->data + threads_offset + track->thread * sizeof thread, &thread, sizeof thread);
    }
}

void tracks_free(struct tracks *tracks)
{
    free(tracks->all.items);
    id_map_free(&tracks->ids);
    arena_free(&tracks->text);
}

void track_table_describe(const void *table, uint32_t thread, struct thread_description *description)
{
    const struct track_table *header = table;
    if (thread >= header->thread_count)
        return;
    const struct stored_thread *stored = (const struct stored_thread *)(header->threads + header->track_count) + thread;
    *description =
        (struct thread_description){.name = (const char *)table + stored->name_offset,
                                    .is_gpu = stored->is_gpu,
                                    .works_between_calls = stored->is_main && stored->has_slices && !stored->is_gpu,
                                    .has_only_marks = !stored->has_slices,
                                    .is_track = true,
                                    .process = stored->process,
                                    .worker = stored->worker,
                                    .process_name = (const char *)table + stored->process_name_offset};
}
