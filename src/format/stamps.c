/* The stamps of a trace and of its ranks, made from those of the files that its format uses. */
#include "format/opening.h"

#include <stdlib.h>
#include <xxhash.h>

struct choice {
    const struct catalog *catalog;
    ARRAY(uint32_t) numbers;
};

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

static uint64_t hash_options(const struct trace *trace)
{
    uint64_t hash = mix_text(trace->options.salvage, trace->format->name);
    /* The same files give other names, or other ranks, as part of another trace. */
    const struct entry *top = trace_top(trace);
    hash = mix_text(hash ^ trace->holds_several_runs, top->path);
    if (trace->communication_pattern != nullptr)
        hash = mix_text(~hash, trace->communication_pattern);
    if (trace->step_pattern != nullptr)
        hash = mix_text(mix_text(hash, "--step-pattern"), trace->step_pattern);
    const char *pattern = trace->format->takes_rank_pattern ? trace->options.rank_pattern : nullptr;
    return pattern != nullptr ? mix_text(hash, pattern) : hash;
}

/* A file that has gone or is forbidden still counts, by its path. Whoever reads it meets the failure. */
static int pin_file(const struct entry *entry, struct error *err)
{
    struct source_identity identity;
    int rc = source_file_identify(entry->file, &identity, err);
    return rc == ENOENT || rc == EACCES ? 0 : rc;
}

static int pin_chosen(void *context, size_t position, struct error *err)
{
    const struct choice *choice = context;
    return pin_file(catalog_entry(choice->catalog, choice->numbers.items[position]), err);
}

static void add_file(struct stamp *stamp, const struct entry *entry)
{
    struct source_identity identity = {0};
    source_file_identity_at_hand(entry->file, &identity);
    stamp->hash = mix_text(stamp->hash ^ identity.stamp, entry->path);
    stamp->size += identity.size;
}

static int stamp_files(struct trace *trace, bool only_shared, struct stamp *stamp, struct error *err)
{
    struct choice choice = {.catalog = &trace->catalog};
    CATALOG_EACH(number, choice.catalog) {
        const struct entry *entry = catalog_entry(choice.catalog, number);
        if (entry->file == nullptr)
            continue;
        enum file_role role = trace->format->role_of != nullptr ? trace->format->role_of(trace, entry) : FILE_OF_RANKS;
        if (role == FILE_UNUSED || (only_shared && role != FILE_SHARED))
            continue;
        uint32_t *chosen = array_push(&choice.numbers);
        if (chosen == nullptr) {
            free(choice.numbers.items);
            return error_no_memory(err);
        }
        *chosen = number;
    }
    int rc = workers_for_each(trace->workers, choice.numbers.count, 0, pin_chosen, &choice, err);
    *stamp = (struct stamp){.hash = hash_options(trace)};
    for (size_t i = 0; rc == 0 && i < choice.numbers.count; i++)
        add_file(stamp, catalog_entry(choice.catalog, choice.numbers.items[i]));
    free(choice.numbers.items);
    return rc;
}

static int make_whole(void *context, struct error *err)
{
    struct trace *trace = context;
    return stamp_files(trace, false, &trace->stamps.whole, err);
}

int trace_stamp(struct trace *trace, struct stamp *stamp, struct error *err)
{
    int rc = once_run(&trace->stamps.whole_made, make_whole, trace, err);
    if (rc == 0)
        *stamp = trace->stamps.whole;
    return rc;
}

static int make_shared(void *context, struct error *err)
{
    struct trace *trace = context;
    struct stamps *stamps = &trace->stamps;
    int rc = stamp_files(trace, true, &stamps->shared, err);
    if (rc != 0)
        return rc;
    if ((stamps->ranks_in_file = calloc(trace->catalog.entries.count, sizeof *stamps->ranks_in_file)) == nullptr)
        return error_no_memory(err);
    for (size_t i = 0; i < trace->ranks.all.count; i++)
        stamps->ranks_in_file[trace->ranks.all.items[i].entry]++;
    return 0;
}

int trace_rank_stamp(struct trace *trace, const struct rank *rank, struct stamp *stamp, struct error *err)
{
    int rc = once_run(&trace->stamps.shared_made, make_shared, trace, err);
    if (rc != 0)
        return rc;
    *stamp = (struct stamp){.hash = trace->stamps.shared.hash};
    for (uint32_t position = 0; position < rank_entry_count(rank); position++) {
        const struct entry *entry = catalog_entry(&trace->catalog, rank_entry(rank, position));
        if ((rc = pin_file(entry, err)) != 0)
            return rc;
        add_file(stamp, entry);
    }
    stamp->size /= trace->stamps.ranks_in_file[rank->entry];
    return 0;
}
