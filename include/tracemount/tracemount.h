/* libtracemount: a trace as a tree of plain files, with no mount.
 *
 * A function that can fail returns 0 or an errno value, and fills *error unless that is NULL. One trace may be used
 * from many threads at once. The library never prints or exits. */
#ifndef TRACEMOUNT_H
#define TRACEMOUNT_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEMOUNT_API __attribute__((visibility("default")))

/* The code of a failure that lies in the data itself. Any other may pass when tried again. */
#define TRACEMOUNT_DAMAGED EBADMSG

struct tracemount_error {
    int code;
    char text[2048]; /* names the file and the cause */
};

/* Zero is the default of every field. */
struct tracemount_options {
    unsigned max_open;
    unsigned threads;
    uint64_t memory;
    const char *cache_dir;
    uint64_t cache_limit;
    bool no_cache;
    const char *spill_dir;
    bool salvage;
    const char *rank_pattern;
    /* These narrow the views and the records, and leave time 0 where it is: */
    const char *ranks; /* as "0-3,8" */
    bool has_from, has_to;
    int64_t from, to; /* in nanoseconds; both ends are included */
    /* Gets each warning, and each damaged file once, as a line that is safe to print. Called from any thread, one at
     * a time, and must not call the library. */
    void (*log)(void *context, const char *message);
    void *log_context;
};

struct tracemount;

struct tracemount_stat {
    bool is_folder;
    bool damaged;  /* reading past `size` fails with TRACEMOUNT_DAMAGED */
    uint64_t size; /* exact */
};

TRACEMOUNT_API const char *tracemount_version(void);

/* `source` is a directory or one file. `options` may be NULL; its strings must outlive the trace. */
TRACEMOUNT_API int tracemount_open(const char *source, const struct tracemount_options *options,
                                   struct tracemount **trace, struct tracemount_error *error);

/* The same, for one of several traces in the source. `path` is its folder or main file from the top of the source, as
 * for --trace, and must outlive the trace. With NULL, this is tracemount_open(). */
TRACEMOUNT_API int tracemount_open_at(const char *source, const char *path, const struct tracemount_options *options,
                                      struct tracemount **trace, struct tracemount_error *error);

/* Saves the index and frees the trace, which no other call may be using. Takes NULL. */
TRACEMOUNT_API void tracemount_close(struct tracemount *trace);

/* Paths are those of a mount, as "ranks/17.events"; "" is the root. */

/* Calls `visit` with each name in a folder, until it returns false. */
TRACEMOUNT_API int tracemount_list(struct tracemount *trace, const char *path,
                                   bool (*visit)(void *context, const char *name, bool is_folder), void *context,
                                   struct tracemount_error *error);

/* May take a pass over the file. */
TRACEMOUNT_API int tracemount_stat(struct tracemount *trace, const char *path, struct tracemount_stat *status,
                                   struct tracemount_error *error);

/* Needs no pass for the size. *got is short only at the end of the file; after a failure it counts the good bytes. */
TRACEMOUNT_API int tracemount_read(struct tracemount *trace, const char *path, uint64_t offset, void *bytes,
                                   size_t length, size_t *got, struct tracemount_error *error);

enum tracemount_kind {
    TRACEMOUNT_ENTER,
    TRACEMOUNT_LEAVE,
    TRACEMOUNT_SAMPLE,
    TRACEMOUNT_SEND,
    TRACEMOUNT_RECV,
    TRACEMOUNT_COLLECTIVE,
    TRACEMOUNT_COUNTER,
    TRACEMOUNT_IO,
    TRACEMOUNT_MARK,
    TRACEMOUNT_OTHER,
};

/* One line of text/. Numbers that have no value are -1, and strings "". Strings are as the trace has them, unescaped.
 */
struct tracemount_record {
    enum tracemount_kind kind;
    int64_t time;     /* in nanoseconds from the earliest record of the run */
    const char *file; /* in ranks/ */
    int64_t rank, thread;
    const char *name, *category; /* these and `file` last as long as the trace */
    int64_t duration, peer, bytes;
    double value; /* of a counter */
};

/* Gives 0 to go on. The record lasts until it returns. */
typedef int tracemount_handler(void *context, const struct tracemount_record *record);

/* Any may be NULL. */
struct tracemount_handlers {
    tracemount_handler *enter, *leave, *sample, *send, *recv, *collective, *counter, *io, *mark, *other;
};

/* Calls a handler, on this thread, for each record of one file of ranks/, in that file's order; or, if `file` is NULL,
 * of each file in turn. A handler that does not give 0 ends it with ECANCELED. ENOTSUP if the format has no records. */
TRACEMOUNT_API int tracemount_each_record(struct tracemount *trace, const char *file,
                                          const struct tracemount_handlers *handlers, void *context,
                                          struct tracemount_error *error);

/* Within a handler: the record's detail column, escaped as in text/. It is made only when asked for. */
TRACEMOUNT_API const char *tracemount_record_detail(const struct tracemount_record *record);

#ifdef __cplusplus
}
#endif

#endif
