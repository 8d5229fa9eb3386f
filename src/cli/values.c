#include "cli/values.h"

#include "analysis/rank/trace_filter.h"
#include "base/text.h"
#include "cli/cli.h"
#include "format/generic/generic.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_THREADS = 1024
};

const char *parse_flag(char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return nullptr;
}

const char *parse_text(char *text, void *field)
{
    *(char **)field = text;
    return text[0] != '\0' ? nullptr : "a path";
}

const char *parse_count(char *text, void *field)
{
    uint32_t count;
    if (!text_parse_u32(text, strlen(text), 10, &count) || count == 0)
        return "a whole number above 0";
    *(unsigned *)field = count;
    return nullptr;
}

const char *parse_threads(char *text, void *field)
{
    return parse_count(text, field) == nullptr && *(unsigned *)field <= MOST_THREADS ? nullptr
                                                                                     : "a number from 1 to 1024";
}

const char *parse_size(char *text, void *field)
{
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest != '\0' ? strchr(units, toupper((unsigned char)*rest)) : nullptr;
    if (unit != nullptr) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest += 1 + (rest[1] == 'i');
    }
    if (!isdigit((unsigned char)text[0]) || (*rest != '\0' && strcasecmp(rest, "B") != 0) || size < 1 || size > 0x1p60)
        return "a size such as 512M or 2G";
    *(uint64_t *)field = (uint64_t)size;
    return nullptr;
}

const char *parse_memory(char *text, void *field)
{
    return parse_size(text, field) == nullptr && *(uint64_t *)field >= MIB
               ? nullptr
               : "a size of at least 1M, such as 512M or 2G";
}

const char *parse_pattern(char *text, void *field)
{
    regex_t compiled;
    struct error err;
    if (rank_pattern_compile(text, &compiled, &err) != 0)
        return "an extended regular expression with a group, in parentheses, around the rank";
    regfree(&compiled);
    return parse_text(text, field);
}

const char *parse_name_pattern(char *text, void *field)
{
    regex_t compiled;
    if (text[0] == '\0' || regcomp(&compiled, text, REG_EXTENDED | REG_NOSUB) != 0)
        return "an extended regular expression, such as 'halo_|exchange'";
    regfree(&compiled);
    return parse_text(text, field);
}

const char *parse_ranks(char *text, void *field)
{
    bool unused;
    return rank_list_parse(text, 0, &unused) ? parse_text(text, field) : "a list of ranks such as 0-3,8";
}

const char *parse_steps(char *text, void *field)
{
    struct step_range *steps = field;
    size_t first_length = strcspn(text, "-");
    const char *last = text[first_length] == '-' ? text + first_length + 1 : text;
    steps->is_set = text_parse_u32(text, first_length, 10, &steps->first) &&
                    text_parse_u32(last, strlen(last), 10, &steps->last) && steps->first <= steps->last;
    return steps->is_set ? nullptr : "a step's number, or a range such as 3-5";
}

/* A long double holds any run's nanoseconds exactly. */
static const char *parse_seconds(const char *text, int64_t *nanoseconds)
{
    char *rest;
    long double time = strtold(text, &rest) * SECOND;
    if (rest == text || (*rest != '\0' && strcmp(rest, "s") != 0) || !(time > -9e18L && time < 9e18L))
        return "seconds, such as 10 or 2.5";
    *nanoseconds = (int64_t)(time + (time < 0 ? -0.5L : 0.5L));
    return nullptr;
}

const char *parse_from(char *text, void *field)
{
    struct tracemount_options *options = field;
    options->has_from = true;
    return parse_seconds(text, &options->from);
}

const char *parse_to(char *text, void *field)
{
    struct tracemount_options *options = field;
    options->has_to = true;
    return parse_seconds(text, &options->to);
}

static bool read_shard(const char *number, size_t length, const char *count, struct shard *shard)
{
    return text_parse_u32(number, length, 10, &shard->number) &&
           text_parse_u32(count, strlen(count), 10, &shard->count) && shard->number < shard->count;
}

/* The innermost first: under mpiexec in a batch job, Flux's and Slurm's describe the job and not this task. A batch
 * script has SLURM_PROCID and SLURM_NTASKS too, though it runs once; only srun sets SLURM_STEP_NUM_TASKS. */
static const struct launcher {
    const char *rank, *size;
} launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_RANK", "PMI_SIZE"},
                 {"PMIX_RANK", nullptr},
                 {"PALS_RANKID", nullptr},
                 {"ALPS_APP_PE", nullptr},
                 {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

static bool ask_launcher(struct shard *shard)
{
    const char *variable = nullptr, *own_rank = nullptr;
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++) {
        const char *rank = getenv(launcher->rank), *size = launcher->size != nullptr ? getenv(launcher->size) : nullptr;
        if (rank != nullptr && own_rank == nullptr) {
            variable = launcher->rank;
            own_rank = rank;
        }
        /* One launcher may set several, as srun --mpi=pmix does. */
        if (rank != nullptr && size != nullptr && strcmp(rank, own_rank) == 0 &&
            read_shard(rank, strlen(rank), size, shard))
            return true;
    }
    if (variable == nullptr || strcmp(variable, "SLURM_PROCID") == 0)
        say("--shard auto: no launcher started this process; put srun, mpiexec or flux run before it, or leave out "
            "--shard to do everything here");
    else
        say("--shard auto: the launcher set %s but no count of tasks to go with it; for N tasks, have it run "
            "sh -c 'tracemount --index --shard $%s/N ...'",
            variable, variable);
    return false;
}

const char *parse_shard(char *text, void *field)
{
    if (strcmp(text, "auto") == 0)
        return ask_launcher(field) ? nullptr : "";
    const char *slash = strchr(text, '/');
    return slash != nullptr && read_shard(text, (size_t)(slash - text), slash + 1, field)
               ? nullptr
               : "auto, or I/N with I from 0 to N-1";
}
