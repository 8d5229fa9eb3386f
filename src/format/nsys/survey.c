#include "format/nsys/survey.h"

#include "base/text.h"

constexpr size_t MAX_PROCESSES = 1 << 16;

struct surveyor {
    struct nsys_survey *survey;
    struct nsys_reader *reader;
    bool is_report;
    struct id_map process_indexes;
    int64_t start, end;
    uint32_t checked_name_ids[256]; /* of library ranges, each plus 1, by its low bits: a string is slow to get */
};

static int find_process(struct surveyor *self, uint64_t global_id, struct nsys_process **process, struct error *err)
{
    auto processes = &self->survey->processes;
    uint32_t id = nsys_get_process_id(global_id), index = id_map_get(&self->process_indexes, id);
    if (index == ID_MISSING) {
        index = (uint32_t)processes->count;
        if (index == MAX_PROCESSES)
            return error_set(err, EFBIG, "%s: more than the limit of %zu processes", self->reader->file->path,
                             MAX_PROCESSES);
        if (!id_map_put(&self->process_indexes, id, index) || array_push(processes) == nullptr)
            return error_no_memory(err);
        processes->items[index] = (struct nsys_process){id, .mpi_rank = ABSENT};
    }
    *process = &processes->items[index];
    return 0;
}

static int64_t parse_mpi_rank(struct nsys_text name)
{
    static const char PREFIX[] = "MPI Rank ";
    uint32_t rank;
    return nsys_text_starts_with(name, PREFIX) &&
                   text_parse_u32(name.start + strlen(PREFIX), name.length - strlen(PREFIX), 10, &rank)
               ? (int64_t)rank
               : ABSENT;
}

/* For a record that is no event. */
static int add_definition(struct surveyor *self, const struct nsys_record *record, struct error *err)
{
    struct nsys_text name;
    struct nsys_process *process;
    int rc = nsys_get_record_name(self->reader, record, &name, err);
    if (rc != 0 || record->kind == NSYS_COMMUNICATOR)
        return rc;
    bool names_domain = record->kind == NSYS_NVTX && record->subtype == NVTX_DOMAIN_NAME;
    int64_t rank =
        record->kind == NSYS_MPI_RANK ? nsys_get_int32_member(record, NSYS_MEMBER_WORLD_RANK) : parse_mpi_rank(name);
    if ((names_domain ? !nsys_text_equals(name, "MPI") : rank == ABSENT || rank >= COUNT_LIMIT) ||
        (rc = find_process(self, record->global_id, &process, err)) != 0)
        return rc;
    if (names_domain)
        process->mpi_domain = record->domain;
    else if (process->mpi_rank == ABSENT || record->kind == NSYS_MPI_RANK)
        process->mpi_rank = rank;
    return 0;
}

static void add_gpu_work(struct nsys_process *process, const struct nsys_record *record)
{
    bool is_kernel = record->kind == NSYS_KERNEL;
    if (!process->has_gpu_work || is_kernel > process->has_kernels ||
        (is_kernel == process->has_kernels && record->start < process->device_time)) {
        process->device = record->device;
        process->device_time = record->start;
    }
    process->has_gpu_work = true;
    process->has_kernels |= is_kernel;
}

static int add_library_range(struct surveyor *self, const struct nsys_record *record, struct error *err)
{
    struct nsys_summary *summary = &self->survey->summary;
    uint32_t *checked_id = &self->checked_name_ids[record->name_id % COUNT_OF(self->checked_name_ids)];
    if (record->name_id != ID_MISSING && *checked_id == record->name_id + 1)
        return 0;
    *checked_id = record->name_id + 1;
    struct nsys_text name;
    int rc = nsys_get_record_name(self->reader, record, &name, err);
    summary->has_nccl_calls |= nsys_text_starts_with(name, "nccl");
    summary->has_undecoded_records |=
        nsys_text_starts_with(name, "MPI_") &&
        (memmem(name.start, name.length, "end", 3) != nullptr || memmem(name.start, name.length, "ecv", 3) != nullptr);
    return rc;
}

static int add_record(void *context, const struct nsys_record *record, struct error *err)
{
    struct surveyor *self = context;
    bool is_nvtx = record->kind == NSYS_NVTX;
    if (record->kind > NSYS_NVTX ||
        (is_nvtx && (record->subtype == NVTX_THREAD_NAME || record->subtype == NVTX_DOMAIN_NAME)))
        return add_definition(self, record, err);
    if (!nsys_is_event(record))
        return 0;
    struct nsys_process *process;
    int rc = find_process(self, record->global_id, &process, err);
    if (rc != 0)
        return rc;
    process->has_events = true;
    self->start = MIN(self->start, record->start);
    self->end = MAX(self->end, MAX(record->start, record->end));
    if (record->kind < NSYS_GPU_WAIT)
        add_gpu_work(process, record);
    self->survey->summary.has_undecoded_records |= record->kind == NSYS_UNKNOWN_WORK;
    return self->is_report && is_nvtx && record->domain != 0 ? add_library_range(self, record, err) : 0;
}

static void finish_survey(const struct surveyor *self)
{
    struct nsys_survey *survey = self->survey;
    size_t kept_count = 0;
    ARRAY_EACH(process, &survey->processes)
        if (process->has_events)
            survey->processes.items[kept_count++] = *process;
    survey->processes.count = kept_count;
    array_sort(&survey->processes, array_compare_keys);
    survey->summary.session = self->reader->session;
    survey->summary.start = (int64_t)((uint64_t)self->start + (uint64_t)self->reader->session.base);
    survey->summary.end = (int64_t)((uint64_t)self->end + (uint64_t)self->reader->session.base);
}

static int read_survey(struct trace *trace, const struct entry *file, struct nsys_survey *survey, struct error *err)
{
    struct surveyor self = {survey, .is_report = nsys_is_report_name(file->name), .start = INT64_MAX, .end = INT64_MIN};
    struct nsys_request request = {add_record, &self, ID_MISSING, .is_survey = true};
    int rc = budget_reserve(trace->blocks.budget, BUDGET_IMPORT, nsys_get_reader_memory(file), err);
    if (rc != 0)
        return rc;
    rc = nsys_open_reader(trace, file, &self.reader, err);
    rc = rc != 0 ? rc : self.reader->type->read_records(self.reader, &request, err);
    if (self.reader != nullptr)
        finish_survey(&self);
    nsys_close_reader(self.reader);
    budget_release(trace->blocks.budget, BUDGET_IMPORT, nsys_get_reader_memory(file));
    id_map_free(&self.process_indexes);
    return rc;
}

/* False if the index lacks it. The array of processes takes over the saved bytes, which end with the summary. */
static bool load_survey(struct trace *trace, const struct index_key *key, struct nsys_survey *survey)
{
    struct buffer bytes = {};
    if (!result_cache_find_bytes(trace->results, key, &bytes) || bytes.length < sizeof survey->summary) {
        buffer_free(&bytes);
        return false;
    }
    size_t length = bytes.length - sizeof survey->summary;
    memcpy(&survey->summary, bytes.data + length, sizeof survey->summary);
    survey->processes.items = (struct nsys_process *)(void *)bytes.data;
    survey->processes.count = survey->processes.capacity = length / sizeof(struct nsys_process);
    return true;
}

static void save_survey(struct trace *trace, const struct index_key *key, const struct nsys_survey *survey)
{
    struct buffer bytes = {};
    buffer_append(&bytes, survey->processes.items, survey->processes.count * sizeof(struct nsys_process));
    buffer_append(&bytes, &survey->summary, sizeof survey->summary);
    result_cache_add_bytes(trace->results, key, &bytes);
    buffer_free(&bytes);
}

/* An array's first capacity, for each of many files, would exceed the memory that a file may take. */
static void shrink_processes(struct nsys_survey *survey)
{
    auto processes = &survey->processes;
    size_t size = processes->count * sizeof *processes->items;
    void *items = size > 0 ? realloc(processes->items, size) : nullptr;
    if (items != nullptr) {
        processes->items = items;
        processes->capacity = processes->count;
    }
}

int nsys_survey_file(struct trace *trace, uint32_t entry, struct nsys_survey *survey, struct error *err)
{
    struct index_key key;
    int rc = catalog_key(&trace->catalog, entry, INDEX_PROCESSES, &key, err);
    if (rc == 0 && !load_survey(trace, &key, survey) && (rc = task_may_wait(err)) == 0 &&
        (rc = read_survey(trace, catalog_entry(&trace->catalog, entry), survey, err)) == 0)
        save_survey(trace, &key, survey);
    shrink_processes(survey);
    if (rc != NSYS_OTHER_FORMAT && rc != ERROR_DAMAGE && !error_is_permanent(rc))
        return rc;
    survey->status = rc;
    survey->message = strdup(err->text);
    return survey->message != nullptr ? 0 : error_no_memory(err);
}

const struct nsys_process *nsys_survey_find_process(const struct nsys_survey *survey, uint32_t id)
{
    size_t count = array_count_up_to(&survey->processes, id);
    return count > 0 && survey->processes.items[count - 1].id == id ? &survey->processes.items[count - 1] : nullptr;
}

void nsys_survey_free(struct nsys_survey *survey)
{
    free(survey->processes.items);
    free(survey->message);
    *survey = (struct nsys_survey){};
}
