/* From OTF's process ids to ranks and threads. */
#include "base/text.h"
#include "format/otf/otf.h"

#include <stdlib.h>
#include <strings.h>

enum {
    DEEPEST_FAMILY = 64
};

const struct otf_process *otf_process(const struct otf *otf, uint32_t id)
{
    size_t before = array_count_up_to(&otf->processes, id);
    return before > 0 && otf->processes.items[before - 1].id == id ? &otf->processes.items[before - 1] : nullptr;
}

static const struct otf_definition *definition_of(const struct otf_definitions *definitions, uint64_t id)
{
    uint32_t position = otf_definitions_find(definitions, OTF_PROCESS, 0, (uint32_t)id);
    return position != ID_MISSING ? &definitions->all.items[position] : nullptr;
}

/* The position of the ancestor that has no parent. A process whose parents run in a circle is its own. */
static size_t root_of(const struct otf *otf, const struct otf_definitions *definitions, size_t position)
{
    const struct otf_process *process = &otf->processes.items[position];
    for (int depth = 0; depth < DEEPEST_FAMILY; depth++) {
        const struct otf_definition *definition = definition_of(definitions, process->id);
        const struct otf_process *parent =
            definition != nullptr && definition->group != 0 ? otf_process(otf, definition->group) : nullptr;
        if (parent == nullptr)
            return (size_t)(process - otf->processes.items);
        process = parent;
    }
    return position;
}

static bool rank_in_name(const struct otf_definition *definition, uint32_t *rank)
{
    if (definition == nullptr || definition->name == nullptr)
        return false;
    const char *name = definition->name;
    size_t skipped = strncasecmp(name, "Process ", 8) == 0 ? 8 : strncasecmp(name, "Rank ", 5) == 0 ? 5 : 0;
    return skipped > 0 && text_parse_u32(name + skipped, strlen(name + skipped), 10, rank);
}

static bool list_processes(struct otf *otf, const struct otf_definitions *definitions)
{
    otf->processes.count = 0;
    for (size_t i = 0; i < definitions->all.count + otf->members.count; i++) {
        bool is_member = i >= definitions->all.count;
        uint32_t id = is_member ? otf->members.items[i - definitions->all.count].process : definitions->all.items[i].id;
        if (is_member && definition_of(definitions, id) != nullptr)
            continue;
        struct otf_process *process = array_push(&otf->processes);
        if (process == nullptr)
            return false;
        process->id = id;
    }
    array_sort_unique(&otf->processes);
    return true;
}

int otf_number_processes(struct otf *otf, const struct otf_definitions *definitions, struct error *err)
{
    uint32_t *children =
        list_processes(otf, definitions) ? calloc(otf->processes.count + 1, sizeof *children) : nullptr;
    if (children == nullptr)
        return error_no_memory(err);
    struct otf_process *processes = otf->processes.items;
    bool all_named = true;
    for (size_t i = 0; i < otf->processes.count && all_named; i++)
        if (root_of(otf, definitions, i) == i)
            all_named = rank_in_name(definition_of(definitions, processes[i].id), &processes[i].rank);
    uint32_t ranks = 0;
    for (size_t i = 0; i < otf->processes.count && !all_named; i++)
        if (root_of(otf, definitions, i) == i)
            processes[i].rank = ranks++;
    for (size_t i = 0; i < otf->processes.count; i++) {
        size_t root = root_of(otf, definitions, i);
        processes[i].rank = processes[root].rank;
        processes[i].thread = root == i ? 0 : ++children[root];
    }
    free(children);
    return 0;
}
