#include "view/report/extract_command.h"

#include "analysis/run/waits.h"
#include "base/human_format.h"
#include "base/text.h"
#include "view/summary/trace_name.h"

#define FILE_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

constexpr size_t MAX_OUTPUT_STEM_LENGTH = 64;
constexpr size_t MAX_RANK_LIST_LENGTH = 32 * KIB;

const char *get_source_name(const struct trace *trace)
{
    const char *name = basename(trace->real_path);
    return name[0] != '\0' ? name : "/";
}

/* A byte that HTML or the clipboard could alter needs the $'...' quoting of POSIX.1-2024. */
static void append_shell_word(struct buffer *out, const char *prefix, const char *word)
{
    if (word[0] != '\0' && word[strspn(word, FILE_NAME_CHARACTERS "/,")] == '\0') {
        buffer_printf(out, " %s%s", prefix, word);
        return;
    }
    struct buffer escaped = {};
    text_escape_string(&escaped, word);
    size_t backslash_count = 0;
    for (const char *character = word; *character != '\0'; character++)
        backslash_count += *character == '\\';
    /* Browsers copy U+00A0 as a space. */
    bool is_printable = escaped.length == strlen(word) + backslash_count && strstr(word, "\xc2\xa0") == nullptr;
    buffer_printf(out, " %s'%s", is_printable ? "" : "$", prefix);
    for (const unsigned char *byte = (const unsigned char *)word; *byte != '\0'; byte++) {
        if (is_printable && *byte == '\'')
            buffer_append_string(out, "'\\''");
        else if (is_printable || strchr(FILE_NAME_CHARACTERS, *byte) != nullptr)
            buffer_append(out, byte, 1);
        else
            buffer_printf(out, "\\%03o", *byte);
    }
    buffer_append_string(out, "'");
    out->failed |= escaped.failed;
    buffer_free(&escaped);
}

static void append_option(struct buffer *out, const char *name, const char *value)
{
    if (value != nullptr) {
        buffer_printf(out, " %s", name);
        append_shell_word(out, "", value);
    }
}

static bool is_rank_selected(const struct rank *file, const char *ranks)
{
    bool has_rank = false;
    return ranks == nullptr || (rank_is_numbered(file) && rank_list_parse(ranks, file->rank, &has_rank) && has_rank);
}

int select_finding(struct run_tables *tables, const struct finding_row *finding, struct finding_selection *selection,
                   struct error *err)
{
    const struct trace_filter *filter = tables->analysis->filter;
    bool has_rank, has_worker_labels = false;
    bool is_valid_list = finding->ranks != nullptr && strlen(finding->ranks) <= MAX_RANK_LIST_LENGTH &&
                         rank_list_parse(finding->ranks, 0, &has_rank);
    const char *ranks = is_valid_list ? finding->ranks : nullptr;
    int64_t min_offset = 0, max_offset = 0;
    struct table_reader reader = run_table_read(tables, &CLOCK_TABLE);
    TABLE_EACH(struct clock_row, clock, &reader) {
        /* --ranks selects files, so it cannot select one of a file's several workers. */
        has_worker_labels |= clock->label > UINT32_MAX;
        bool widens_window = clock->offset < min_offset || clock->offset > max_offset;
        if (widens_window &&
            (has_worker_labels || is_rank_selected(trace_filter_get_file(filter, clock->label), ranks))) {
            min_offset = MIN(min_offset, clock->offset);
            max_offset = MAX(max_offset, clock->offset);
        }
    }
    *selection = (struct finding_selection){
        ranks != nullptr && !has_worker_labels ? ranks : filter->trace->options.ranks, filter->from, filter->to};
    if (finding->start != ABSENT && finding->end != ABSENT) {
        selection->from = MAX((int64_t)((uint64_t)finding->start + (uint64_t)min_offset), 0);
        selection->to = (int64_t)((uint64_t)finding->end + (uint64_t)max_offset);
    }
    return table_reader_close(&reader, 0, err);
}

static void append_output_name(struct buffer *out, const struct trace *trace, const char *kind)
{
    struct trace_name name = get_trace_name(trace);
    name.text[MAX_OUTPUT_STEM_LENGTH] = '\0';
    for (char *character = name.text; *(character += strspn(character, FILE_NAME_CHARACTERS)) != '\0';)
        *character = '_';
    buffer_printf(out, " %s-%s%s", kind, name.text, text_ends_with(name.text, ".json") ? "" : ".json");
}

int extract_command_append(struct buffer *out, struct run_tables *tables, const struct finding_row *finding,
                           struct error *err)
{
    const struct trace *trace = tables->analysis->filter->trace;
    struct finding_selection selection;
    int rc = select_finding(tables, finding, &selection, err);
    if (rc != 0)
        return rc;
    buffer_append_string(out, "tracemount");
    append_option(out, "--trace", trace->choice);
    append_option(out, "--rank-pattern", trace->options.rank_pattern);
    if (trace->options.salvage || tables->analysis->span.damaged_file_count > 0)
        buffer_append_string(out, " --salvage");
    append_option(out, "--ranks", selection.ranks);
    if (selection.from != INT64_MIN)
        buffer_printf(out, " --from %s", format_seconds(selection.from).text);
    if (selection.to != INT64_MAX)
        buffer_printf(out, " --to %s", format_seconds(selection.to).text);
    buffer_append_string(out, " --extract");
    const char *source = get_source_name(trace);
    append_shell_word(out, source[0] == '-' ? "./" : "", source);
    buffer_append_string(out, " merged/trace.json");
    append_output_name(out, trace, finding->kind);
    return 0;
}
