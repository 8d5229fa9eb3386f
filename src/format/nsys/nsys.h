/* Nsight Systems. ranks/ is that of any other directory; the views have a rank for each worker process. */
#pragma once

#include "format/generic/imported_source.h"
#include "format/nsys/survey.h"

struct nsys_file {
    const struct rank *listed; /* its file of ranks/ */
    struct nsys_survey survey;
    uint32_t counterpart; /* the index of the export or report of the same name, or ID_MISSING */
    bool is_used;
};

enum nsys_scope : uint8_t {
    SCOPE_FILE,    /* all processes of a file that has at most one worker */
    SCOPE_PROCESS, /* one of several workers */
    SCOPE_HELPERS  /* the processes beside several workers, such as their launcher */
};

/* What one file contributes to a rank. */
struct nsys_part {
    const struct nsys_file *file;
    const struct nsys_process *process; /* the worker; may be nullptr */
    enum nsys_scope scope;
    bool depends_on_all_files; /* its rank or world_size does */
    uint32_t world_size;       /* 0 if it is not known */
};

struct nsys {
    struct imported_state base;
    ARRAY(struct nsys_file) files;
    ARRAY(struct nsys_part) parts; /* a rank's start at its `item` */
    struct id_map part_counts;     /* by that */
};

/* Workers are the processes with an MPI rank, or, if none has one, those with GPU work. */
static inline bool nsys_is_worker(const struct nsys_process *process, bool has_mpi_ranks)
{
    return has_mpi_ranks ? process->mpi_rank != ABSENT : process->has_gpu_work;
}

static inline bool nsys_has_mpi_ranks(const struct nsys_survey *survey)
{
    ARRAY_EACH(process, &survey->processes)
        if (process->mpi_rank != ABSENT)
            return true;
    return false;
}

/* file_selection.c: fills nsys->files. The second surveys one file for the index, if the first would. */
[[nodiscard]] int nsys_select_files(struct trace *trace, struct error *err);
[[nodiscard]] int nsys_study_file(struct trace *trace, uint32_t entry, struct error *err);
void nsys_free_files(struct nsys *nsys);
bool nsys_has_known_suffix(const struct entry *entry);

/* For a file with a known suffix: the entry that has its name with a suffix of the other type, or NO_ENTRY. */
uint32_t nsys_find_counterpart(const struct catalog *catalog, const struct entry *file);

/* rank_assignment.c: fills nsys->parts and `joined`. */
[[nodiscard]] int nsys_assign_ranks(struct trace *trace, struct ranks *joined, struct error *err);

/* converter.c */
[[nodiscard]] int nsys_import_part(struct trace *trace, const struct rank *rank, const struct nsys_part *part,
                                   struct importer *importer, struct error *err);
