#include "base/report.h"

#include "base/error.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

struct report_message {
    uint64_t id;
    const char *text; /* escaped */
    enum message_topic topic;
    bool is_logged;
};

static thread_local struct report_recorder *current_recorder;

void report_init(struct report *report, void (*sink)(void *, const char *), void *context)
{
    *report = (struct report){.sink = sink, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void report_free(struct report *report)
{
    arena_free(&report->memory);
    free(report->messages.items);
    free(report->damage.items);
    id_map_free(&report->message_indexes);
}

/* This and the next are called with the lock. */
static void log_message(struct report *report, struct report_message *message)
{
    struct buffer line = {0};
    const char **damage = message->topic == TOPIC_DAMAGE ? array_push(&report->damage) : nullptr;
    if (damage != nullptr)
        *damage = message->text;
    message->is_logged = damage != nullptr || message->topic != TOPIC_DAMAGE;
    if (damage != nullptr && report->damage.count == 1 && report->cure != nullptr)
        buffer_printf(&line, "%s%s", message->text, report->cure);
    if (report->sink != nullptr && !(damage != nullptr && report->defers_damage))
        report->sink(report->context, line.length > 0 ? (const char *)line.data : message->text);
    buffer_free(&line);
}

static void raise_message(struct report *report, uint64_t index)
{
    struct report_recorder *recorder = current_recorder;
    struct report_message *message = &report->messages.items[index];
    if (!message->is_logged && (message->topic == TOPIC_DAMAGE || recorder == nullptr || !recorder->is_muted))
        log_message(report, message);
    if (recorder == nullptr)
        return;
    /* A message may be raised once for each rank, or for each event. */
    if (recorder->message_indexes.count > 2 * report->messages.count)
        array_sort_unique(&recorder->message_indexes);
    uint64_t *recorded = array_push(&recorder->message_indexes);
    if (recorded != nullptr)
        *recorded = index;
    recorder->failed |= recorded == nullptr;
}

/* `text` is nullptr if memory ran out. */
static void add_message(struct report *report, uint64_t id, const char *text, enum message_topic topic)
{
    pthread_mutex_lock(&report->lock);
    uint32_t index = id_map_get(&report->message_indexes, id);
    if (index == ID_MISSING && text != nullptr && (text = arena_copy(&report->memory, text, strlen(text))) != nullptr &&
        array_push(&report->messages) != nullptr) {
        index = (uint32_t)report->messages.count - 1;
        report->messages.items[index] = (struct report_message){id, text, .topic = topic};
        id_map_put(&report->message_indexes, id, index);
    }
    if (index != ID_MISSING)
        raise_message(report, index);
    else if (current_recorder != nullptr)
        current_recorder->failed = true;
    pthread_mutex_unlock(&report->lock);
}

static uint64_t get_message_id(const char *message, size_t identifying_length, enum message_topic topic)
{
    return XXH3_64bits_withSeed(message, identifying_length, topic);
}

static void escape_and_add(struct report *report, const char *message, uint64_t id, enum message_topic topic,
                           const char *hint)
{
    if (report->is_muted)
        return;
    struct buffer line = {0};
    text_escape_string(&line, message);
    buffer_append_string(&line, hint);
    const char *text = buffer_string(&line);
    add_message(report, id, line.failed ? nullptr : text, topic);
    buffer_free(&line);
}

[[gnu::format(printf, 3, 0)]] static void format_and_add(struct report *report, enum message_topic topic,
                                                         const char *format, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    escape_and_add(report, message, get_message_id(message, strlen(message), topic), topic, "");
}

void report_warning(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_and_add(report, TOPIC_OTHER, format, arguments);
    va_end(arguments);
}

void report_caveat(struct report *report, enum message_topic topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_and_add(report, topic, format, arguments);
    va_end(arguments);
}

const char *report_get_message(struct report *report, uint64_t index, enum message_topic *topic)
{
    pthread_mutex_lock(&report->lock);
    struct report_message message = report->messages.items[index];
    pthread_mutex_unlock(&report->lock);
    *topic = message.topic;
    return message.text;
}

void report_warning_and_cure(struct report *report, const char *message, const char *cure)
{
    escape_and_add(report, message, get_message_id(message, strlen(message), TOPIC_OTHER), TOPIC_OTHER,
                   cure != nullptr ? cure : "");
}

/* All damage to one file has one id. */
static uint64_t get_damage_id(const char *message)
{
    const char *name_end = strstr(message, DAMAGE_PHRASE);
    return get_message_id(message, name_end != nullptr ? (size_t)(name_end - message) : strlen(message), TOPIC_DAMAGE);
}

void report_damage(struct report *report, const char *message)
{
    escape_and_add(report, message, get_damage_id(message), TOPIC_DAMAGE, "");
}

void report_unrecorded_damage(struct report *report, const char *message)
{
    struct report_recorder *recorder = report_swap_recorder(nullptr);
    report_damage(report, message);
    report_swap_recorder(recorder);
}

void report_replay_damage(struct report *report, const char *path)
{
    struct error damage;
    error_damage(&damage, path, 0, "%s", "");
    pthread_mutex_lock(&report->lock);
    uint32_t index = id_map_get(&report->message_indexes, get_damage_id(damage.text));
    if (index != ID_MISSING)
        raise_message(report, index);
    pthread_mutex_unlock(&report->lock);
}

void report_release_damage(struct report *report, const char *cure)
{
    struct buffer line = {};
    pthread_mutex_lock(&report->lock);
    for (size_t i = 0; report->defers_damage && report->sink != nullptr && i < report->damage.count; i++) {
        const char *text = report->damage.items[i];
        if (i == 0 && cure != nullptr) {
            buffer_printf(&line, "%s%s", text, cure);
            const char *with_cure = buffer_string(&line);
            text = line.failed ? text : with_cure;
        }
        report->sink(report->context, text);
    }
    report->cure = cure;
    report->defers_damage = false;
    pthread_mutex_unlock(&report->lock);
    buffer_free(&line);
}

size_t report_damage_count(struct report *report)
{
    pthread_mutex_lock(&report->lock);
    size_t count = report->damage.count;
    pthread_mutex_unlock(&report->lock);
    return count;
}

const char *report_damage_at(struct report *report, size_t position)
{
    pthread_mutex_lock(&report->lock);
    const char *text = position < report->damage.count ? report->damage.items[position] : nullptr;
    pthread_mutex_unlock(&report->lock);
    return text;
}

struct report_recorder *report_swap_recorder(struct report_recorder *recorder)
{
    struct report_recorder *previous = current_recorder;
    current_recorder = recorder;
    return previous;
}

struct report_recorder *report_get_recorder(void)
{
    return current_recorder;
}

static const struct report_log *allocate_log(struct report *report, const struct report_recorder *recorder)
{
    static const struct report_log INCOMPLETE_LOG = {.is_incomplete = true};
    size_t count = recorder->message_indexes.count;
    struct report_log *log = arena_alloc(&report->memory, sizeof *log + count * sizeof(uint64_t));
    if (log == nullptr)
        return &INCOMPLETE_LOG;
    *log = (struct report_log){recorder->reads_all_files, recorder->failed, count};
    if (count > 0)
        memcpy(log->message_indexes, recorder->message_indexes.items, count * sizeof(uint64_t));
    return log;
}

void report_copy_log(struct report *report, const struct report_log **log)
{
    struct report_recorder *recorder = current_recorder;
    pthread_mutex_lock(&report->lock);
    array_sort_unique(&recorder->message_indexes);
    const struct report_log *previous = *log != nullptr ? *log : &(struct report_log){};
    if (recorder->message_indexes.count != previous->count || recorder->reads_all_files != previous->reads_all_files ||
        recorder->failed != previous->is_incomplete)
        *log = allocate_log(report, recorder);
    pthread_mutex_unlock(&report->lock);
}

void report_replay(struct report *report, const struct report_log *log)
{
    if (log == nullptr)
        return;
    pthread_mutex_lock(&report->lock);
    for (size_t i = 0; i < log->count; i++)
        raise_message(report, log->message_indexes[i]);
    if (current_recorder != nullptr) {
        current_recorder->reads_all_files |= log->reads_all_files;
        current_recorder->failed |= log->is_incomplete;
    }
    pthread_mutex_unlock(&report->lock);
}

void report_serialize_log(struct report *report, const struct report_log *log, struct buffer *out)
{
    pthread_mutex_lock(&report->lock);
    for (size_t i = 0; i < log->count; i++) {
        const struct report_message *message = &report->messages.items[log->message_indexes[i]];
        buffer_pack_numbers(out, (uint64_t[]){message->id, message->topic}, 2);
        buffer_append(out, message->text, strlen(message->text) + 1);
    }
    pthread_mutex_unlock(&report->lock);
}

void report_replay_serialized(struct report *report, struct unpacker from)
{
    while (from.left > 0 && !from.failed) {
        uint64_t id = unpack_number(&from);
        enum message_topic topic = (enum message_topic)(unpack_number(&from) % TOPIC_COUNT);
        add_message(report, id, unpack_string(&from), topic);
    }
}
