#include "analysis/diagnosis/thread_sample.h"

#include "analysis/diagnosis/findings.h"

#include <stdlib.h>

struct sampler {
    struct thread_sample *sample;
    struct rank_stats file;
    struct id_map suspects;            /* from a label */
    struct id_map main_threads;        /* from a thread_row.worker to an index in `file` */
    ARRAY(struct sampled_thread) gpus; /* of the current rank */
    size_t seen_counts[2];
    bool has_tracks;
    bool is_selecting; /* the first pass only counts */
};

static void select_thread(struct sampler *sampler, const struct sampled_thread *thread)
{
    struct thread_section *section = &sampler->sample->sections[thread->stats.row.is_gpu];
    bool is_first = sampler->seen_counts[thread->stats.row.is_gpu]++ % sampler->sample->threads_per_sample == 0;
    if (!is_first && thread->is_suspect && section->sample[section->count - 1].is_suspect)
        is_first = sampler->sample->suspect_count < MAX_SAMPLED_THREADS - SAMPLE_SIZE;
    section->count += is_first;
    struct sampled_thread *selected = &section->sample[section->count - 1];
    if (is_first || (!selected->is_suspect && (thread->is_suspect || thread_get_work_time(&thread->stats) >
                                                                         thread_get_work_time(&selected->stats)))) {
        *selected = *thread;
        sampler->sample->suspect_count += thread->is_suspect;
    }
}

static void add_thread(struct sampler *sampler, struct sampled_thread thread)
{
    struct thread_sample *sample = sampler->sample;
    const struct rank *rank = trace_filter_get_file(sampler->file.analysis->filter, thread.stats.file);
    const struct thread_row *row = &thread.stats.row;
    thread.is_suspect = thread.is_main && thread.worker != nullptr &&
                        id_map_get(&sampler->suspects, thread.worker->label) != ID_MISSING;
    if (thread.stats.is_helper && !thread.is_suspect) {
        sample->helper_count += !sampler->is_selecting && !row->has_only_marks;
    } else if (sampler->is_selecting) {
        select_thread(sampler, &thread);
    } else {
        sample->sections[row->is_gpu].thread_count++;
        sample->has_several_threads |= !row->is_gpu && get_thread_number(rank, row) > 0;
        sampler->has_tracks |= row->is_track;
    }
}

static const struct worker *find_worker(const struct sampler *sampler, const struct thread_stats *thread)
{
    const struct workers_list *workers = &sampler->sample->workers;
    uint32_t index = workers_list_find(workers, thread->file, thread->row.worker);
    return index != ID_MISSING ? &workers->all.items[index] : nullptr;
}

static bool add_stream(struct sampler *sampler, const struct thread_stats *stream)
{
    ARRAY_EACH(gpu, &sampler->gpus) {
        if (gpu->stats.row.worker != stream->row.worker)
            continue;
        for (int activity = 0; activity < ACTIVITY_IDLE; activity++)
            gpu->stats.row.time[activity] += stream->row.time[activity];
        gpu->last_file = stream->file;
        return true;
    }
    const struct worker *worker = find_worker(sampler, stream);
    struct sampled_thread *gpu = array_push(&sampler->gpus);
    if (gpu != nullptr)
        *gpu =
            (struct sampled_thread){*stream, stream->file, worker, .is_main = worker != nullptr && worker->has_device};
    return gpu != nullptr;
}

static bool is_better_main_thread(const struct worker *worker, const uint64_t *time, const uint64_t *best_time)
{
    enum activity activity = worker->is_queued || time[ACTIVITY_COMMUNICATION] == best_time[ACTIVITY_COMMUNICATION]
                                 ? ACTIVITY_COMPUTE
                                 : ACTIVITY_COMMUNICATION;
    return time[activity] > best_time[activity];
}

static bool find_main_threads(struct sampler *sampler)
{
    id_map_free(&sampler->main_threads);
    sampler->main_threads = (struct id_map){0};
    ARRAY_EACH(thread, &sampler->file.threads) {
        const struct worker *worker = find_worker(sampler, thread);
        if (worker == nullptr || worker->has_device || worker->main_file != thread->file || thread->row.is_gpu ||
            thread->row.has_only_marks)
            continue;
        uint32_t best = id_map_get(&sampler->main_threads, thread->row.worker);
        if ((best == ID_MISSING ||
             is_better_main_thread(worker, thread->row.time, sampler->file.threads.items[best].row.time)) &&
            !id_map_put(&sampler->main_threads, thread->row.worker, thread->index))
            return false;
    }
    return true;
}

static bool add_file(struct sampler *sampler)
{
    if (!find_main_threads(sampler))
        return false;
    ARRAY_EACH(thread, &sampler->file.threads) {
        if (!thread->row.is_gpu)
            add_thread(sampler, (struct sampled_thread){*thread, thread->file, find_worker(sampler, thread),
                                                        .is_main = id_map_get(&sampler->main_threads,
                                                                              thread->row.worker) == thread->index});
        else if (!thread->is_helper && !add_stream(sampler, thread))
            return false;
    }
    if (is_last_file_of_rank(sampler->file.analysis, sampler->file.file)) {
        ARRAY_EACH(gpu, &sampler->gpus)
            add_thread(sampler, *gpu);
        sampler->gpus.count = 0;
    }
    return true;
}

static int visit_files(struct sampler *sampler, struct error *err)
{
    int rc = 0;
    RANK_STATS_EACH(&sampler->file, rc, err)
        rc = add_file(sampler) ? 0 : error_no_memory(err);
    return rc;
}

static int load_suspects(struct run_tables *tables, struct id_map *suspects, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &SUSPECT_TABLE);
    TABLE_EACH(struct suspect_row, row, &reader)
        if (!id_map_put(suspects, row->label, 0))
            return table_reader_close(&reader, error_no_memory(err), err);
    return table_reader_close(&reader, 0, err);
}

int thread_sample_compute(struct run_tables *tables, struct thread_sample *sample, struct error *err)
{
    struct sampler sampler = {sample, .file.analysis = tables->analysis};
    sample->workers.analysis = tables->analysis;
    int rc = load_suspects(tables, &sampler.suspects, err);
    if (rc == 0 && (rc = workers_list_load(&sample->workers, err)) == 0)
        rc = visit_files(&sampler, err);
    size_t count = sample->sections[0].thread_count + sample->sections[1].thread_count;
    sample->threads_per_sample = MAX(howmany(count, SAMPLE_SIZE), 1U);
    sample->has_distinct_roles = sampler.has_tracks && count > trace_filter_count_files(tables->analysis->filter);
    sampler.is_selecting = true;
    if (rc == 0)
        rc = visit_files(&sampler, err);
    rank_stats_free(&sampler.file);
    id_map_free(&sampler.suspects);
    id_map_free(&sampler.main_threads);
    free(sampler.gpus.items);
    return rc;
}

void thread_sample_free(struct thread_sample *sample)
{
    workers_list_free(&sample->workers);
}
