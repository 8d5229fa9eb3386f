/* Converts the records of either reader to the importer's rows, with the categories that Kineto uses. */
#include "format/nsys/mpi_calls.h"
#include "format/nsys/nccl_calls.h"
#include "format/nsys/nsys.h"
#include "format/nsys/rows.h"

#include <stdio.h>
#include <xxhash.h>

/* Waits have a track of their own, since their device is not reliable and many have no stream. */
constexpr uint32_t WAIT_STREAM = UINT32_MAX;

/* The top bits of a track's key. */
enum track_space : uint64_t {
    SPACE_PROCESS = 0,
    SPACE_THREAD = UINT64_C(1) << 62,
    SPACE_DEVICE = UINT64_C(2) << 62,
    SPACE_STREAM = UINT64_C(3) << 62
};

struct converter {
    struct importer *importer;
    const struct nsys_part *part;
    bool has_mpi_ranks;
    uint64_t flow_seed;
    const struct nsys_process *process; /* of the latest record; may be nullptr */
    struct nsys_names names;
    struct mpi_calls mpi;
    struct nccl_calls nccl;
    struct buffer text;
    uint64_t unknown_count;
};

static int add_track(struct converter *self, uint64_t key, uint32_t number, uint32_t parent, uint32_t *id,
                     struct error *err)
{
    struct importer *importer = self->importer;
    char text[16] = "waits";
    if ((*id = id_map_get(&importer->tracks.ids, key)) != ID_MISSING)
        return 0;
    if (number != WAIT_STREAM)
        snprintf(text, sizeof text, "%" PRIu32, number);
    return tracks_add(&importer->tracks, key, text, parent, importer->file_name, id, err);
}

static inline uint64_t get_thread_key(uint64_t global_id)
{
    return SPACE_THREAD | id_pair(nsys_get_process_id(global_id), nsys_get_thread_id(global_id));
}

static inline int find_thread_track(struct converter *self, uint64_t global_id, uint32_t *id, struct error *err)
{
    uint32_t process_id = nsys_get_process_id(global_id), parent;
    if ((*id = id_map_get(&self->importer->tracks.ids, get_thread_key(global_id))) != ID_MISSING)
        return 0;
    int rc = add_track(self, SPACE_PROCESS | process_id, process_id, ID_MISSING, &parent, err);
    return rc != 0 ? rc : add_track(self, get_thread_key(global_id), nsys_get_thread_id(global_id), parent, id, err);
}

static inline int find_stream_track(struct converter *self, uint32_t device, uint32_t stream, uint32_t *id,
                                    struct error *err)
{
    uint32_t parent;
    device &= 0xffffff;
    uint64_t key = SPACE_STREAM | id_pair(device, stream);
    if ((*id = id_map_get(&self->importer->tracks.ids, key)) != ID_MISSING)
        return 0;
    int rc = add_track(self, SPACE_DEVICE | device, device, ID_MISSING, &parent, err);
    return rc != 0 ? rc : add_track(self, key, stream, parent, id, err);
}

static inline void init_row(struct event_row *row, const struct nsys_record *record, const struct nsys_name *name,
                            uint32_t track)
{
    bool is_mark = record->kind == NSYS_NVTX && record->subtype == NVTX_MARK;
    int64_t duration = 0;
    if (!is_mark && (record->end == NSYS_NO_END || ckd_sub(&duration, MAX(record->end, record->start), record->start)))
        duration = ENDLESS;
    event_row_init(row, &name->class, is_mark ? 'i' : 'X', record->start, duration);
    row->track = track & 0xffffff;
}

static void append_gpu_arguments(struct buffer *values, const struct nsys_record *record)
{
    const uint32_t *sizes = record->dimensions;
    append_argument(values, "device", record->device);
    append_argument(values, "stream", record->stream);
    append_argument(values, "bytes", record->bytes);
    if (record->kind == NSYS_KERNEL && sizes[0] != 0)
        buffer_printf(values,
                      ",\"grid\":[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "],\"block\":[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]",
                      sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]);
}

/* An arrow from a launch to its work, for viewers. */
static int add_flow(struct converter *self, const struct event_row *slice, struct error *err)
{
    struct nsys_name name;
    int rc = nsys_names_find_text(&self->names, "ac2g", CATEGORY_FLOW, &name, err);
    if (rc != 0)
        return rc;
    const uint64_t scope[] = {self->flow_seed, (uint64_t)slice->first};
    char attributes[64];
    int length = snprintf(attributes, sizeof attributes, ",\"id\":\"0x%016" PRIx64 "\"%s",
                          (uint64_t)XXH3_64bits(scope, sizeof scope), slice->is_on_gpu ? ",\"bp\":\"e\"" : "");
    struct event_row row;
    event_row_init(&row, &name.class, slice->is_on_gpu ? 'f' : 's', slice->time, 0);
    row.track = slice->track;
    return importer_add(self->importer, &row, &(struct event_arguments){.attributes = {attributes, (size_t)length}},
                        err);
}

static int add_row_with_arguments(struct converter *self, const struct nsys_record *record,
                                  const struct nsys_name *name, struct event_row *row, struct error *err)
{
    bool is_correlated = row->kind == ROW_SLICE && row->first != ABSENT;
    self->text.length = 0;
    if (is_correlated)
        append_argument(&self->text, "correlation", row->first);
    if (row->work != WORK_NONE)
        append_gpu_arguments(&self->text, record);
    if (name->role == CALL_NCCL_OPERATION) {
        append_argument(&self->text, "bytes", MAX(nsys_get_member(record, NSYS_MEMBER_BYTES), ABSENT));
        append_argument(&self->text, "peer", nsys_get_int32_member(record, NSYS_MEMBER_PEER));
    }
    int rc = add_row_with_values(self->importer, row, &self->text, err);
    bool has_flow = row->work != WORK_NONE || name->role == CALL_LAUNCH || name->role == CALL_TRANSFER;
    return rc == 0 && is_correlated && has_flow ? add_flow(self, row, err) : rc;
}

static inline int add_row(struct converter *self, const struct nsys_record *record, const struct nsys_name *name,
                          struct event_row *row, struct error *err)
{
    return self->importer->wants_arguments ? add_row_with_arguments(self, record, name, row, err)
                                           : importer_add(self->importer, row, nullptr, err);
}

/* Unified memory's migrations have correlation 0, and no launch. */
static inline int64_t get_correlation(const struct nsys_record *record)
{
    return record->correlation > 0 ? record->correlation : ABSENT;
}

static int find_gpu_name(struct converter *self, const struct nsys_record *record, struct nsys_name *name,
                         struct error *err)
{
    static const char *const COPY_NAMES[] = {"Memcpy",
                                             "Memcpy HtoD",
                                             "Memcpy DtoH",
                                             "Memcpy HtoA",
                                             "Memcpy AtoH",
                                             "Memcpy AtoA",
                                             "Memcpy AtoD",
                                             "Memcpy DtoA",
                                             "Memcpy DtoD",
                                             "Memcpy HtoH",
                                             "Memcpy PtoP",
                                             "Memcpy HtoD (unified memory)",
                                             "Memcpy DtoH (unified memory)",
                                             "Memcpy DtoD (unified memory)"};
    switch (record->kind) {
    case NSYS_KERNEL:
        return nsys_names_find(&self->names, record, CATEGORY_KERNEL, name, err);
    case NSYS_COPY:
        return nsys_names_find_text(&self->names,
                                    COPY_NAMES[record->subtype < COUNT_OF(COPY_NAMES) ? record->subtype : 0],
                                    CATEGORY_COPY, name, err);
    case NSYS_FILL:
        return nsys_names_find_text(&self->names, "Memset", CATEGORY_FILL, name, err);
    case NSYS_GRAPH:
        return nsys_names_find_text(&self->names, "CUDA graph", CATEGORY_KERNEL, name, err);
    case NSYS_GPU_WAIT:
        return nsys_names_find_text(&self->names, "Sync", CATEGORY_GPU_WAIT, name, err);
    default:
        self->unknown_count++;
        return nsys_names_find_text(&self->names, "<unnamed GPU work>", CATEGORY_KERNEL, name, err);
    }
}

static int add_gpu_activity(struct converter *self, const struct nsys_record *record, struct error *err)
{
    bool is_wait = record->kind == NSYS_GPU_WAIT;
    uint32_t device = !is_wait ? record->device : self->process != nullptr ? self->process->device : 0, track;
    struct nsys_name name;
    int rc = find_gpu_name(self, record, &name, err);
    if (rc != 0 || (rc = find_stream_track(self, device, is_wait ? WAIT_STREAM : record->stream, &track, err)) != 0)
        return rc;
    struct event_row row;
    init_row(&row, record, &name, track);
    row.first = get_correlation(record);
    row.second = MAX(record->bytes, ABSENT);
    rc = add_row(self, record, &name, &row, err);
    return rc != 0 || row.work != WORK_COMMUNICATION ? rc : nccl_calls_add_kernel(&self->nccl, &row, err);
}

/* In early exports, and in every report, MPI's calls are ranges. A capture that starts late lacks their domain's name.
 */
static int find_range_name(struct converter *self, const struct nsys_record *record, bool *is_mpi_call,
                           struct nsys_name *name, struct error *err)
{
    uint64_t mpi_domain = self->process != nullptr ? self->process->mpi_domain : 0;
    int rc =
        nsys_names_find(&self->names, record, record->domain != 0 ? CATEGORY_LIBRARY_RANGE : CATEGORY_RANGE, name, err);
    *is_mpi_call =
        rc == 0 && record->domain != 0 && record->subtype != NVTX_MARK &&
        (mpi_domain != 0 ? record->domain == mpi_domain
                         : strncmp(symbols_get(self->names.symbols, name->class.symbol_id)->name, "MPI_", 4) == 0);
    return *is_mpi_call ? nsys_names_find(&self->names, record, CATEGORY_MPI_CALL, name, err) : rc;
}

static int add_host_event(struct converter *self, const struct nsys_record *record, struct error *err)
{
    const struct nsys_process *worker = self->part->process;
    bool is_mpi_call = record->kind == NSYS_MPI_CALL;
    enum name_category category = is_mpi_call                      ? CATEGORY_MPI_CALL
                                  : record->kind == NSYS_CUDA_CALL ? CATEGORY_CUDA_CALL
                                                                   : CATEGORY_LIBC_CALL;
    struct nsys_name name;
    uint32_t track;
    int rc = record->kind == NSYS_NVTX ? find_range_name(self, record, &is_mpi_call, &name, err)
                                       : nsys_names_find(&self->names, record, category, &name, err);
    if (rc != 0 || (rc = find_thread_track(self, record->global_id, &track, err)) != 0)
        return rc;
    struct event_row row;
    init_row(&row, record, &name, track);
    if (is_mpi_call)
        return mpi_calls_add_call(&self->mpi, record, &name, &row, err);
    if (record->is_repeated)
        return 0;
    row.is_operator = record->kind == NSYS_NVTX && row.kind == ROW_SLICE;
    /* Other processes use the same correlation ids. */
    if (record->kind == NSYS_CUDA_CALL && row.kind == ROW_SLICE &&
        (worker == nullptr || !worker->has_gpu_work || self->process == worker))
        row.first = get_correlation(record);
    if ((rc = add_row(self, record, &name, &row, err)) != 0 || row.kind != ROW_SLICE)
        return rc;
    if (name.role == CALL_LAUNCH)
        return nccl_calls_add_launch(&self->nccl, &row, err);
    return name.role >= CALL_NCCL_INIT ? nccl_calls_add_range(&self->nccl, record, &name, &row, err) : 0;
}

/* NVTX's names come first, and hold. The table of names lists the whole machine, so it adds no track. */
static int set_thread_name(struct converter *self, const struct nsys_record *record, struct error *err)
{
    uint32_t track = id_map_get(&self->importer->tracks.ids, get_thread_key(record->global_id));
    struct nsys_text name;
    int rc = record->kind == NSYS_NVTX ? find_thread_track(self, record->global_id, &track, err) : 0;
    if (rc != 0 || track == ID_MISSING || (rc = nsys_get_record_name(self->names.reader, record, &name, err)) != 0)
        return rc;
    self->text.length = 0;
    buffer_append(&self->text, name.start, name.length);
    const char *text = buffer_string(&self->text);
    return self->text.failed ? error_no_memory(err) : tracks_set_name(&self->importer->tracks, track, text, err);
}

/* Sets self->process. */
static inline bool is_in_scope(struct converter *self, const struct nsys_record *record)
{
    const struct nsys_part *part = self->part;
    uint32_t process_id = nsys_get_process_id(record->global_id);
    if (self->process == nullptr || self->process->id != process_id)
        self->process = nsys_survey_find_process(&part->file->survey, process_id);
    if (part->scope == SCOPE_FILE)
        return true;
    int64_t rank = record->kind == NSYS_COMMUNICATOR ? nsys_get_member(record, NSYS_MEMBER_WORLD_RANK) : ABSENT;
    if (part->scope == SCOPE_PROCESS)
        return rank != ABSENT ? rank == part->process->mpi_rank : self->process == part->process;
    return self->process != nullptr && !nsys_is_worker(self->process, self->has_mpi_ranks);
}

static int convert_record(void *context, const struct nsys_record *record, struct error *err)
{
    struct converter *self = context;
    if (!is_in_scope(self, record))
        return 0;
    if (nsys_is_event(record))
        return record->kind <= NSYS_GPU_WAIT ? add_gpu_activity(self, record, err) : add_host_event(self, record, err);
    if (record->kind == NSYS_COMMUNICATOR)
        return mpi_calls_add_communicator(&self->mpi, record, err);
    return record->kind == NSYS_THREAD_NAME || (record->kind == NSYS_NVTX && record->subtype == NVTX_THREAD_NAME)
               ? set_thread_name(self, record, err)
               : 0;
}

/* A report with NCCL calls is read even if its export lies beside it. */
static void report_omission(const struct converter *self, struct report *report, const struct entry *file,
                            const char *omission)
{
    bool has_nccl_calls = self->part->file->survey.summary.has_nccl_calls;
    if (nsys_is_report_name(file->name))
        report_caveat(report, TOPIC_DROPPED_EVENTS, "%s: %s; for the details, %s: nsys export --type sqlite %s%s",
                      file->path, omission,
                      has_nccl_calls ? "put the exports in a directory with no reports" : "convert the file with",
                      has_nccl_calls ? "--include-blobs=true " : "", file->name);
    else
        report_caveat(report, TOPIC_DROPPED_EVENTS, "%s: %s", file->path, omission);
}

static int read_part(struct converter *self, struct trace *trace, const struct entry *file, struct error *err)
{
    const struct nsys_part *part = self->part;
    struct nsys_request request = {convert_record, self,
                                   part->scope == SCOPE_PROCESS ? (uint32_t)part->process->id : ID_MISSING,
                                   .needs_dimensions = self->importer->wants_arguments};
    int rc = nsys_open_reader(trace, file, &self->names.reader, err);
    rc = rc != 0 ? rc : self->names.reader->type->read_records(self->names.reader, &request, err);
    if (rc == ERROR_DAMAGE && trace->options.salvage) {
        report_damage(&trace->report, err->text);
        report_warning(&trace->report, "%s: salvaged the events that can be read", file->path);
    } else if (rc == ERROR_DAMAGE) {
        importer_add_damage(self->importer, err);
    }
    if ((rc != 0 && rc != ERROR_DAMAGE) || (rc = mpi_calls_finish(&self->mpi, err)) != 0)
        return rc;
    if (self->unknown_count > 0)
        report_omission(self, &trace->report, file, "GPU activity of an unknown kind counts as unnamed work");
    if (self->mpi.lacks_peers)
        report_omission(self, &trace->report, file, "MPI's sends and receives have no peers, so none is matched");
    else if (self->mpi.has_unknown_messages)
        report_caveat(&trace->report, TOPIC_DROPPED_EVENTS,
                      "%s: MPI_Sendrecv and receives with wildcards are not matched, nor are later messages whose "
                      "order they hide",
                      file->path);
    return nccl_calls_finish(&self->nccl, err);
}

int nsys_import_part(struct trace *trace, const struct rank *rank, const struct nsys_part *part,
                     struct importer *importer, struct error *err)
{
    const struct entry *file = catalog_entry(&trace->catalog, part->file->listed->entry);
    const struct nsys_session *session = &part->file->survey.summary.session;
    struct converter self = {importer, part, nsys_has_mpi_ranks(&part->file->survey),
                             id_pair(rank->item, importer->file_index), .names.symbols = &trace->symbols};
    importer->file_name = file->path;
    importer->job.host = session->host;
    importer->job.world_size = MAX(importer->job.world_size, part->world_size);
    if (part->depends_on_all_files)
        result_depend_on_all_files(&trace->report);
    mpi_calls_init(&self.mpi, importer, rank_is_numbered(rank) ? (int64_t)rank->rank : ABSENT);
    nccl_calls_init(&self.nccl, importer);
    int rc = read_part(&self, trace, file, err);
    nsys_close_reader(self.names.reader);
    nsys_names_free(&self.names);
    mpi_calls_free(&self.mpi);
    nccl_calls_free(&self.nccl);
    buffer_free(&self.text);
    return rc != 0 ? rc : importer_end_file(importer, session->base, err);
}
