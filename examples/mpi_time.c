/* Prints, for each rank of a trace, its MPI calls, the time spent in them and the bytes that it sent. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tracemount/tracemount.h>

struct totals {
    int64_t calls, nanoseconds, bytes;
};

struct run {
    struct tracemount *trace;
    struct tracemount_error error;
    bool failed;
};

static int add_call(void *context, const struct tracemount_record *record)
{
    struct totals *totals = context;
    if (strncmp(record->name, "MPI_", 4) == 0 && record->duration >= 0) {
        totals->calls++;
        totals->nanoseconds += record->duration;
    }
    return 0;
}

static int add_message(void *context, const struct tracemount_record *record)
{
    struct totals *totals = context;
    if (record->bytes > 0)
        totals->bytes += record->bytes;
    return 0;
}

static bool print_rank(void *context, const char *file, bool is_folder)
{
    (void)is_folder;
    struct run *run = context;
    struct totals totals = {0};
    struct tracemount_handlers handlers = {.leave = add_call, .send = add_message};
    run->failed = tracemount_each_record(run->trace, file, &handlers, &totals, &run->error) != 0;
    if (!run->failed)
        printf("%s: %" PRId64 " MPI calls, %.3f s, %" PRId64 " bytes sent\n", file, totals.calls,
               (double)totals.nanoseconds / 1e9, totals.bytes);
    return !run->failed;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: mpi_time TRACE\n");
        return 2;
    }
    struct run run = {0};
    bool failed = tracemount_open(argv[1], NULL, &run.trace, &run.error) != 0 ||
                  tracemount_list(run.trace, "ranks", print_rank, &run, &run.error) != 0 || run.failed;
    if (failed)
        fprintf(stderr, "mpi_time: %s\n", run.error.text);
    tracemount_close(run.trace);
    return failed;
}
