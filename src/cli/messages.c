#include "base/text.h"
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>
#include <xxhash.h>

static atomic_bool uses_syslog;
static const char *line_prefix = "";

/* One cause can fail many files, and be both logged by the trace and returned by it. */
static bool is_new(const char *line)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct id_map written;
    uint64_t id = XXH3_64bits_withSeed(line, strlen(line), (uintptr_t)line_prefix);
    pthread_mutex_lock(&lock);
    bool is_missing = id_map_get(&written, id) == ID_MISSING;
    if (is_missing)
        id_map_put(&written, id, 0);
    pthread_mutex_unlock(&lock);
    return is_missing;
}

static void write_line(const char *line)
{
    if (!is_new(line))
        return;
    if (uses_syslog)
        syslog(LOG_WARNING, "%s", line);
    else
        fprintf(stderr, "%stracemount: %s%s\n", progress_eraser(), line_prefix, line);
}

void say(const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    text_escape_string(&line, text);
    write_line(line.failed ? "out of memory" : buffer_string(&line));
    buffer_free(&line);
}

void messages_set_prefix(const char *prefix)
{
    line_prefix = prefix;
}

void messages_to_syslog(void)
{
    openlog("tracemount", LOG_PID, LOG_USER);
    uses_syslog = true;
}

int fail(const struct error *err)
{
    if (err->code == ERROR_DAMAGE)
        return EXIT_DAMAGED;
    say("%s", err->text);
    return EXIT_FAILED;
}

void warn_of_narrowing(const struct invocation *invocation, const char *where)
{
    static bool warned;
    const struct tracemount_options *options = &invocation->trace;
    const char *given[4];
    size_t count = 0;
    if (options->ranks != nullptr)
        given[count++] = "--ranks";
    if (options->has_from)
        given[count++] = "--from";
    if (options->has_to)
        given[count++] = "--to";
    if (invocation->steps.is_set)
        given[count++] = "--step";
    if (count == 0 || invocation->quiet || warned)
        return;
    warned = true;
    struct buffer list = {};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " and ", given[i]);
    say("%s %s no effect %s", buffer_string(&list), count == 1 ? "has" : "have", where);
    buffer_free(&list);
}

static void log_line(void *context, const char *line)
{
    struct invocation *invocation = context;
    if (text_ends_with(line, SALVAGE_HINT))
        invocation->has_salvage_hint = true;
    if (strstr(line, DAMAGE_PHRASE) != nullptr ? !invocation->lists_damage : !invocation->quiet)
        write_line(line);
}

int open_source_tree(struct invocation *invocation, struct trace_purpose purpose, struct tree **tree, struct error *err)
{
    invocation->trace.log = log_line;
    invocation->trace.log_context = invocation;
    purpose.watcher = progress_of_listing(invocation);
    purpose.choice = invocation->choice;
    purpose.communication_pattern = invocation->communication_pattern;
    purpose.step_pattern = invocation->step_pattern;
    purpose.steps = invocation->steps;
    purpose.aligns_clocks = invocation->aligns_clocks && !purpose.indexing;
    int rc = tree_open(invocation->operands[0], &invocation->trace, &purpose, tree, err);
    if (rc == 0 && !views_have_events(tree_views(*tree)))
        warn_of_narrowing(invocation, "on this source, which has no views to narrow");
    return rc;
}
