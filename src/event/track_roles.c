#include "event/track_roles.h"

#include "base/text.h"
#include "event/kernel_names.h"

#include <ctype.h>

constexpr uint32_t MAX_WORKER_RANK = (1 << 24) - 2;

static bool has_name(const struct track *process, const char *name)
{
    return process->name != nullptr && strcmp(process->name, name) == 0;
}

/* One more than the number in "PP rank 2", "rank_2: GPU 0" or SGLang's "[TP02] 4000", or 0. */
static uint32_t parse_worker(const char *name)
{
    static const char WORD[] = "rank", SGLANG_PREFIX[] = "[TP";
    const char *digits = name != nullptr ? strcasestr(name, WORD) : nullptr;
    if (digits != nullptr && (digits == name || !isalpha((unsigned char)digits[-1])))
        digits += strlen(WORD) + strspn(digits + strlen(WORD), " _-=:");
    else if (name != nullptr && strncmp(name, SGLANG_PREFIX, strlen(SGLANG_PREFIX)) == 0)
        digits = name + strlen(SGLANG_PREFIX);
    else
        return 0;
    uint32_t rank;
    size_t length = strspn(digits, "0123456789");
    return length > 0 && text_parse_u32(digits, length, 10, &rank) && rank <= MAX_WORKER_RANK ? rank + 1 : 0;
}

static uint32_t get_named_worker(const struct track *process)
{
    uint32_t worker = parse_worker(process->name);
    return worker != 0 ? worker : parse_worker(process->pid);
}

static void assign_named_workers(struct tracks *tracks)
{
    uint32_t first_worker = 0;
    bool has_several_workers = false;
    ARRAY_EACH(track, &tracks->all) {
        uint32_t worker = track->has_slices ? get_named_worker(&tracks->all.items[track->process]) : 0;
        has_several_workers |= worker != 0 && first_worker != 0 && worker != first_worker;
        first_worker = first_worker != 0 ? first_worker : worker;
    }
    for (size_t i = 0; has_several_workers && i < tracks->all.count; i++)
        tracks->all.items[i].worker = get_named_worker(&tracks->all.items[tracks->all.items[i].process]);
}

void tracks_assign_roles(struct tracks *tracks)
{
    ARRAY_EACH(track, &tracks->all) {
        const struct track *process = &tracks->all.items[track->process];
        if (has_name(process, "Ascend Hardware")) {
            track->role = ROLE_DEVICE;
            track->is_gpu |= track->has_slices;
        } else if (has_name(process, "Overlap Analysis")) {
            track->role = ROLE_DERIVED;
            track->has_slices = false;
        }
    }
    assign_named_workers(tracks);
}

/* Ascend shows a stream's synchronization as tasks of that stream. */
static enum device_work classify_device_task(const struct symbol *symbol)
{
    static const char *const NOT_WORK[] = {"EVENT_WAIT", "EVENT_RECORD", "EVENT_RESET", "NOTIFY_", "PROFILING_"};
    for (size_t i = 0; i < COUNT_OF(NOT_WORK); i++)
        if (strncmp(symbol->name, NOT_WORK[i], strlen(NOT_WORK[i])) == 0)
            return WORK_NONE;
    if (strncmp(symbol->name, "MEMCPY", strlen("MEMCPY")) == 0)
        return WORK_MEMORY;
    return is_communication_kernel(symbol) ? WORK_COMMUNICATION : WORK_COMPUTE;
}

void apply_track_role(enum track_role role, const struct symbols *symbols, struct event_row *row)
{
    if (row->kind != ROW_SLICE)
        return;
    if (role == ROLE_DERIVED) {
        row->kind = ROW_MARK;
        row->work = WORK_MEMORY; /* on a mark, any work means only that the device was recorded during it */
    } else if (row->work == WORK_NONE && !row->is_on_gpu) {
        row->work = classify_device_task(symbols_get(symbols, row->symbol_id));
    }
}
