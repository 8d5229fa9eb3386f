/* Which files are read. Of a report and the export of the same name, only one is. */
#include "format/nsys/nsys.h"

#include <stdio.h>

struct selection {
    struct trace *trace;
    bool surveys_fallbacks;
};

/* macOS stores the attributes of NAME as ._NAME, in archives and on other filesystems. */
bool nsys_has_known_suffix(const struct entry *entry)
{
    return entry->blob != nullptr && strncmp(entry->name, "._", 2) != 0 &&
           (nsys_is_report_name(entry->name) || nsys_is_export_name(entry->name));
}

static uint32_t find_with_suffix(const struct catalog *catalog, const struct entry *file, const char *suffix)
{
    char name[NAME_MAX + sizeof NSYS_REPORT_SUFFIX];
    snprintf(name, sizeof name, "%.*s%s", (int)(strrchr(file->name, '.') - file->name), file->name, suffix);
    return catalog_find(catalog, file->parent, name);
}

/* A report has one counterpart. A further export is a copy of its session, like one of any other name. */
uint32_t nsys_find_counterpart(const struct catalog *catalog, const struct entry *file)
{
    uint32_t export = NO_ENTRY;
    for (size_t index = 0; export == NO_ENTRY && index < COUNT_OF(NSYS_EXPORT_SUFFIXES); index++)
        export = find_with_suffix(catalog, file, NSYS_EXPORT_SUFFIXES[index]);
    if (export == NO_ENTRY || nsys_is_report_name(file->name))
        return export;
    return catalog_entry(catalog, export) == file ? find_with_suffix(catalog, file, NSYS_REPORT_SUFFIX) : NO_ENTRY;
}

/* The entry of an export's report, or NO_ENTRY. */
static uint32_t find_report(const struct catalog *catalog, const struct entry *file)
{
    return nsys_is_export_name(file->name) ? nsys_find_counterpart(catalog, file) : NO_ENTRY;
}

static int list_files(struct trace *trace, struct error *err)
{
    struct nsys *nsys = trace->state;
    struct id_map indexes = {};
    int rc = 0;
    ARRAY_EACH(listed, &trace->ranks.all) {
        if (rc != 0 || !nsys_has_known_suffix(catalog_entry(&trace->catalog, listed->entry)))
            continue;
        uint32_t index = (uint32_t)nsys->files.count;
        if (!id_map_put(&indexes, listed->entry, index) || array_push(&nsys->files) == nullptr)
            rc = error_no_memory(err);
        else
            nsys->files.items[index] = (struct nsys_file){listed, .counterpart = ID_MISSING, .is_used = true};
    }
    ARRAY_EACH(file, &nsys->files) {
        const struct entry *entry = catalog_entry(&trace->catalog, file->listed->entry);
        uint32_t report = id_map_get(&indexes, find_report(&trace->catalog, entry));
        if (rc == 0 && report != ID_MISSING) {
            file->counterpart = report;
            file->is_used = false;
            nsys->files.items[report].counterpart = (uint32_t)(file - nsys->files.items);
        }
    }
    id_map_free(&indexes);
    return rc;
}

/* Only a report has NCCL's sizes and communicators. Only an export has graph launches and the peers of MPI messages. */
static bool is_export_preferred(const struct nsys_survey *report)
{
    return report->status != 0 || (report->summary.has_undecoded_records && !report->summary.has_nccl_calls);
}

static bool is_fallback(const struct nsys *nsys, const struct nsys_file *file)
{
    return !file->is_used && is_export_preferred(&nsys->files.items[file->counterpart].survey);
}

static int survey_file(void *context, size_t index, struct error *err)
{
    const struct selection *selection = context;
    const struct nsys *nsys = selection->trace->state;
    struct nsys_file *file = &nsys->files.items[index];
    bool is_needed = file->is_used;
    if (selection->surveys_fallbacks)
        is_needed = selection->trace->is_verifying ? !file->is_used : is_fallback(nsys, file);
    return is_needed ? nsys_survey_file(selection->trace, file->listed->entry, &file->survey, err) : 0;
}

/* A valid report may have replaced the one from which an export of its name was made. */
static bool can_replace(const struct nsys_survey *export, const struct nsys_survey *report)
{
    if (report->status == 0)
        return export->status == 0 && export->summary.session.start_time == report->summary.session.start_time;
    return export->status == 0 || (export->status == ERROR_DAMAGE && report->status != ERROR_DAMAGE);
}

static void use_fallbacks(struct trace *trace)
{
    const struct nsys *nsys = trace->state;
    ARRAY_EACH(export, &nsys->files) {
        const struct entry *entry = catalog_entry(&trace->catalog, export->listed->entry);
        if (nsys_is_report_name(entry->name) || !is_fallback(nsys, export))
            continue;
        struct nsys_file *report = &nsys->files.items[export->counterpart];
        if (!can_replace(&export->survey, &report->survey))
            continue;
        export->is_used = true;
        report->is_used = false;
        if (report->survey.status == ERROR_DAMAGE) {
            report_damage(&trace->report, report->survey.message);
            report_warning(&trace->report, "%s: the views use it in place of its damaged report", entry->path);
        }
    }
}

/* A damaged file stays, so that its rank gives the damage; for --verify, so does a refused one. Fails if no file is
 * left. */
static int exclude_unreadable_files(struct trace *trace, struct error *err)
{
    const struct nsys *nsys = trace->state;
    const struct nsys_survey *failure = nullptr;
    bool has_readable_file = false;
    ARRAY_EACH(file, &nsys->files) {
        bool is_readable = file->survey.status == 0 || file->survey.status == ERROR_DAMAGE;
        has_readable_file |= file->is_used && is_readable;
        if (file->is_used && !is_readable && (failure == nullptr || failure->status == NSYS_OTHER_FORMAT))
            failure = &file->survey;
    }
    if (!has_readable_file && failure != nullptr)
        return error_set(err, failure->status == NSYS_OTHER_FORMAT ? ENOTSUP : failure->status, "%s", failure->message);
    ARRAY_EACH(file, &nsys->files) {
        if (!file->is_used || file->survey.status == 0 || file->survey.status == ERROR_DAMAGE)
            continue;
        /* Any program may leave a database beside the reports. */
        bool is_other_database = file->survey.status == NSYS_OTHER_FORMAT;
        file->is_used = trace->is_verifying && !is_other_database;
        if (!file->is_used && !is_other_database)
            report_caveat(&trace->report, TOPIC_EXCLUDED_FILE, "left out of the views: %s", file->survey.message);
    }
    return 0;
}

int nsys_select_files(struct trace *trace, struct error *err)
{
    struct nsys *nsys = trace->state;
    nsys_free_files(nsys);
    int rc = list_files(trace, err);
    for (int pass = 0; rc == 0 && pass < 2; pass++)
        rc = workers_for_each(trace->workers, nsys->files.count, 0, survey_file, &(struct selection){trace, pass == 1},
                              err);
    if (rc != 0)
        return rc;
    /* No rank reads an unused export, or a file of another run. */
    ARRAY_EACH(file, &nsys->files)
        if (trace->is_verifying && file->survey.status == ERROR_DAMAGE)
            report_damage(&trace->report, file->survey.message);
    use_fallbacks(trace);
    return exclude_unreadable_files(trace, err);
}

int nsys_study_file(struct trace *trace, uint32_t entry, struct error *err)
{
    const struct entry *file = catalog_entry(&trace->catalog, entry);
    struct nsys_survey survey = {};
    int rc = generic_study_file(trace, entry, err);
    if (rc == 0 && nsys_has_known_suffix(file) && find_report(&trace->catalog, file) == NO_ENTRY)
        rc = nsys_survey_file(trace, entry, &survey, err);
    nsys_survey_free(&survey);
    return rc;
}

void nsys_free_files(struct nsys *nsys)
{
    ARRAY_EACH(file, &nsys->files)
        nsys_survey_free(&file->survey);
    free(nsys->files.items);
    nsys->files = (typeof(nsys->files)){};
}
