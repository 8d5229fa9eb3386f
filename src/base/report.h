/* What the person must be told: warnings, and the list of damaged files. Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/id_map.h"

#include <pthread.h>
#include <stdatomic.h>

struct report {
    void (*sink)(void *context, const char *message); /* may be nullptr; gets escaped, single lines */
    void *context;
    const char *cure;     /* follows the first damage in the log, but not in the list; may be nullptr */
    bool defers_damage;   /* it is listed, but logged only by report_release_damage() */
    atomic_bool is_muted; /* messages are neither logged nor listed */
    pthread_mutex_t lock;
    struct arena memory;
    ARRAY(struct report_message) messages;
    struct id_map message_indexes;
    ARRAY(const char *) damage;
};

void report_init(struct report *report, void (*sink)(void *, const char *), void *context);
void report_free(struct report *report);

/* A message that was given before is not repeated. */
[[gnu::format(printf, 2, 3)]] void report_warning(struct report *report, const char *format, ...);

/* What a message says about the analysis. */
enum message_topic : uint8_t {
    TOPIC_OTHER,
    TOPIC_DAMAGE,
    TOPIC_EXCLUDED_FILE,
    TOPIC_DROPPED_EVENTS,
    TOPIC_COUNT
};

/* report_warning() for one of the last two topics, which qualify a diagnosis. */
[[gnu::format(printf, 3, 4)]] void report_caveat(struct report *report, enum message_topic topic, const char *format,
                                                 ...);

/* `cure` is our own text, so it is not escaped. */
void report_warning_and_cure(struct report *report, const char *message, const char *cure);

/* `message` comes from error_damage(). Only a file's first damage is kept. */
void report_damage(struct report *report, const char *message);
size_t report_damage_count(struct report *report);

/* report_damage() for a blob, which finds its damage only once and for any reader. No recorder gets it, so that a
 * result does not depend on the order of reads: a result calls report_replay_damage() for each file that it read. */
void report_unrecorded_damage(struct report *report, const char *message);

/* Reports the damage of the file at `path` again, if it has any. */
void report_replay_damage(struct report *report, const char *path);

/* Sets `cure`, logs the damage that was deferred, and ends deferring. */
void report_release_damage(struct report *report, const char *cure);

/* nullptr past the last one. The text lives as long as the report. */
const char *report_damage_at(struct report *report, size_t position);

/* Collects what is reported while a result is computed, so that each later use of the result can report it again. */
struct report_recorder {
    ARRAY(uint64_t) message_indexes;
    bool reads_all_files; /* the result depends on files beyond those that its key covers */
    bool is_muted;        /* warnings are recorded, and not logged */
    bool failed;          /* memory ran out */
};

/* Sets the calling thread's recorder, which may be nullptr, and gives the previous one. Threads may share one. */
struct report_recorder *report_swap_recorder(struct report_recorder *recorder);
struct report_recorder *report_get_recorder(void);

/* What a recorder held. It is immutable, and lives as long as the report. nullptr is an empty log. */
struct report_log {
    bool reads_all_files;
    bool is_incomplete; /* memory ran out, so neither its result nor one that uses that may be saved */
    size_t count;
    uint64_t message_indexes[];
};

/* Of the calling thread's recorder. *log is nullptr, or a log that was replayed into that recorder; it is kept if the
 * recorder holds nothing more. */
void report_copy_log(struct report *report, const struct report_log **log);

/* The text is escaped, and lives as long as the report. */
const char *report_get_message(struct report *report, uint64_t index, enum message_topic *topic);

/* Each reports the log's messages again, as they were. The last two carry them to another process. */
void report_replay(struct report *report, const struct report_log *log);
void report_serialize_log(struct report *report, const struct report_log *log, struct buffer *out);
void report_replay_serialized(struct report *report, struct unpacker from);
