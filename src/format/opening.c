#include "format/opening.h"

#include "format/choice.h"
#include "format/duplicate_directories.h"
#include "format/formats.h"
#include "format/places.h"
#include "source/salvage.h"

enum {
    EXCERPT_BYTES_PER_FILE = 16 /* for a list of the files, such as a master */
};

static void close_state(struct trace *trace)
{
    if (trace->state != nullptr)
        trace->format->close(trace->state);
    trace->state = nullptr;
}

void trace_close_format(struct trace *trace)
{
    close_state(trace);
    places_free(trace->places);
}

static int try_format(struct trace *trace, const struct format *format, struct error *err)
{
    close_state(trace);
    trace->format = format;
    /* A format that takes files from any depth would count them twice. Others name their directories, links or not. */
    duplicate_directories_clear(&trace->catalog);
    int rc = format->find_spread_runs != nullptr ? duplicate_directories_mark(&trace->catalog, err) : 0;
    return rc != 0 ? rc : format->open(trace, err);
}

/* A format that takes files from any depth would take those of the traces below too, so it waits for the search. */
static int try_formats(struct trace *trace, bool at_any_depth, struct error *err)
{
    int rc = FORMAT_DECLINED;
    for (size_t i = 0; formats[i] != nullptr && rc == FORMAT_DECLINED; i++)
        if (at_any_depth || formats[i]->find_spread_runs == nullptr)
            rc = try_format(trace, formats[i], err);
    return rc;
}

static bool has_folders(const struct catalog *catalog)
{
    CATALOG_EACH_AT_HOME(number, catalog)
        if (catalog_entry(catalog, number)->blob == nullptr)
            return true;
    return false;
}

static bool share_a_folder(const struct places *places)
{
    ARRAY_EACH(place, &places->all)
        if (place->folder != places->all.items[0].folder)
            return false;
    return true;
}

static int open_in_or_below_home(struct trace *trace, struct error *err)
{
    int rc = try_formats(trace, false, err);
    if (rc != FORMAT_DECLINED)
        return rc;
    if ((rc = places_find(trace, err)) != 0)
        return rc;
    if (trace->choice != nullptr)
        places_prefer(trace->places, trace->catalog.home);
    if (!share_a_folder(trace->places)) {
        trace->holds_several_runs = true;
        return try_format(trace, &format_generic, err);
    }
    if (trace->places->all.count > 0)
        catalog_set_home(&trace->catalog, trace->places->all.items[0].folder, nullptr, nullptr);
    return try_formats(trace, true, err);
}

/* Says how to choose among trace->places: in a warning, or else in `refusal`. */
static int ask_for_choice(struct trace *trace, struct error *refusal)
{
    struct buffer list = {0};
    struct error message;
    places_append(trace->places, &list);
    error_set(&message, EINVAL, "%zu traces; for ranks/ and the views, choose one with --trace PATH: %s",
              trace->places->all.count, buffer_string(&list));
    buffer_free(&list);
    if (refusal != nullptr)
        return error_set(refusal, EINVAL, "--trace %s: it holds %s", trace->choice, message.text);
    report_warning(&trace->report, "the source holds %s", message.text);
    return 0;
}

static int refuse_choice(struct trace *trace, const char *cause, struct error *err)
{
    catalog_set_home(&trace->catalog, CATALOG_ROOT, nullptr, nullptr);
    trace->only_file = nullptr;
    int rc = places_find(trace, err);
    if (rc != 0)
        return rc;
    struct buffer list = {0};
    if (!trace->places->is_guess)
        places_append(trace->places, &list);
    rc = error_set(err, ENOENT, "--trace %s: %s; %s%s", trace->choice, cause,
                   list.length > 0 ? "the source has these traces: " : "no trace was found in the source",
                   buffer_string(&list));
    buffer_free(&list);
    return rc;
}

static int open_choice(struct trace *trace, struct error *err)
{
    enum choice_kind kind = choice_apply(trace, trace->choice);
    if (kind == CHOICE_MISSING)
        return refuse_choice(trace, "no such path, from the top of the source", err);
    /* "." overrules the search. */
    if (kind == CHOICE_FOLDER && trace->catalog.home == CATALOG_ROOT)
        return try_formats(trace, true, err);
    int rc = kind == CHOICE_RUN ? try_formats(trace, true, err) : open_in_or_below_home(trace, err);
    const struct places *places = trace->places;
    bool is_none = kind == CHOICE_RUN
                       ? trace->format == &format_generic || (rc == EINVAL && !trace->format->takes_rank_pattern)
                       : rc == 0 && places != nullptr && (places->all.count == 0 || places->is_guess);
    return is_none ? refuse_choice(trace, "it holds no trace", err) : rc;
}

static int open_trace(struct trace *trace, struct error *err)
{
    bool is_chosen = trace->choice != nullptr;
    int rc = is_chosen                                                     ? open_choice(trace, err)
             : trace->only_file == nullptr && has_folders(&trace->catalog) ? open_in_or_below_home(trace, err)
                                                                           : try_formats(trace, true, err);
    if (rc == 0 && trace->holds_several_runs && trace->places == nullptr)
        rc = places_find(trace, err);
    if (rc != 0 || trace->places == nullptr || trace->places->all.count < 2)
        return rc;
    return ask_for_choice(trace, is_chosen ? err : nullptr);
}

int trace_open_format(struct trace *trace, struct error *err)
{
    struct excerpts excerpts;
    struct result_cache *results = trace->options.salvage ? nullptr : trace->results;
    excerpts_begin(&excerpts, results, trace->catalog.entries.count * EXCERPT_BYTES_PER_FILE);
    stream_use_excerpts(results != nullptr ? &excerpts : nullptr);
    int rc = open_trace(trace, err);
    stream_use_excerpts(nullptr);
    excerpts_end(&excerpts);
    if (rc == 0 && trace->deferred_warning != nullptr)
        report_warning(&trace->report, "%s", trace->deferred_warning);
    return rc == 0 && trace->format->check != nullptr ? trace->format->check(trace, err) : rc;
}

bool trace_retry_with_salvage(struct trace *trace)
{
    const struct format *format = trace->format;
    if (format == nullptr)
        return false;
    struct error ignored;
    trace->report.is_muted = true;
    trace->options.salvage = true;
    bool is_open = salvage_catalog(&trace->catalog, &ignored) == 0 && try_format(trace, format, &ignored) == 0 &&
                   (format->check == nullptr || format->check(trace, &ignored) == 0);
    trace->report.is_muted = false;
    return is_open;
}
