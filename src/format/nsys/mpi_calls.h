/* Turns one process's MPI calls into slices, messages and collectives. They are sorted by time first, since requests
 * and communicators are known by handles that are reused. One thread at a time. */
#pragma once

#include "event/importer.h"
#include "format/nsys/names.h"
#include "format/nsys/unknown_messages.h"

/* Apart from the first four, the fields are private. */
struct mpi_calls {
    struct importer *importer;
    int64_t rank;              /* in MPI_COMM_WORLD, or ABSENT */
    bool lacks_peers;          /* set if a send or a receive has none of its arguments */
    bool has_unknown_messages; /* set by MPI_Sendrecv and by a receive with a wildcard */

    struct external_sorter sorter;
    uint64_t call_count;
    int64_t first_handle; /* of a communicator in any call */
    bool has_several_handles;
    int32_t null_peer;               /* the value of MPI_PROC_NULL, if a send has shown it; otherwise 0 */
    struct unknown_messages unknown; /* of calls that name no communicator */
    ARRAY(struct mpi_communicator) communicators;
    ARRAY(int32_t) member_ranks;
    ARRAY(struct mpi_request) requests;
    struct id_map communicator_indexes, request_indexes; /* by handle */
    struct buffer arguments;
};

void mpi_calls_init(struct mpi_calls *calls, struct importer *importer, int64_t rank);

/* `slice` is the call's row, which mpi_calls_finish() adds to the importer. */
[[nodiscard]] int mpi_calls_add_call(struct mpi_calls *calls, const struct nsys_record *record,
                                     const struct nsys_name *name, const struct event_row *slice, struct error *err);
[[nodiscard]] int mpi_calls_add_communicator(struct mpi_calls *calls, const struct nsys_record *record,
                                             struct error *err);
[[nodiscard]] int mpi_calls_finish(struct mpi_calls *calls, struct error *err);
void mpi_calls_free(struct mpi_calls *calls);
