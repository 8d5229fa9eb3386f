#include "event/activity.h"

#include "base/basics.h"
#include "event/kernel_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    TASK = ACTIVITY_COUNT,
    TRACER,
    INIT,
    FINALIZE,
    MAX_NAME_LENGTH = 255
};

/* The first rule with a matching name or category holds. Each is a list of patterns. */
static const struct {
    uint8_t role;
    const char *names, *categories;
} rules[] = {
    {TRACER, "", "VT_API|measurement system|overhead"},
    {INIT, "MPI_Init|MPI_Init_thread|PMPI_Init|PMPI_Init_thread|pmpi_init_|pmpi_init_thread_", ""},
    {FINALIZE, "MPI_Finalize|PMPI_Finalize|pmpi_finalize_", ""},
    {ACTIVITY_IO,
     "MPI_File_*|PMPI_File_*|H5[A-Z][a-z]*|nc_open*|nc_create*|nc_close|nc_sync|nc_enddef|nc_get_*|nc_put_*|nc_inq*|nc_"
     "def_*|"
     "ncmpi_*|adios2_*|IO_file_*|IO_new_*|IO_f[a-z]*|IO_*puts|IO_*getn|IO_vf*|read|readv|pread|pread64|write|writev|"
     "pwrite|"
     "pwrite64|open|open64|openat|creat|close|lseek|lseek64|fsync|fdatasync|fopen|fopen64|fclose|fread|fwrite|fflush|"
     "fseek|fprintf|fscanf|fputs|fgets",
     "I/O|IO|*-I/O|POSIX|STDIO|libhdf5*|libnetcdf*|libpnetcdf*"},
    {ACTIVITY_COMMUNICATION,
     "MPI_[A-Z]*|PMPI_[A-Z]*|pmpi_*|shmem_*|gaspi_*|nccl[A-Z:]*|rccl[A-Z:]*|gloo:*|c10d::*|record_param_comms",
     "MPI|SHMEM|GASPI|NCCL|libmpi.*|libmpi_*|libmpich*|libmpifort*|libnccl*"},
    {TASK, "*._omp_fn.*|*.omp_outlined*|*omp_task_entry*|!$omp task|!$omp task @*", ""},
    {ACTIVITY_IDLE,
     "<no activity>|" UNSAMPLED_NAME "|<omp idle>|<omp *wait>|<OMP-idle>|!$omp *barrier*|!$omp taskwait*|"
     "OpenMP *[Bb]arrier*|gomp_*barrier_wait*|GOMP_barrier|kmp_*barrier*|kmp_wait*|sleep|usleep|nanosleep|"
     "clock_nanosleep|sched_yield|poll|select|epoll_wait|sem_wait|pthread_join|pthread_barrier_wait|pthread_cond_*wait|"
     "ppoll|epoll_pwait|sem_timedwait|waitpid|<built-in function "
     "sleep>|cu*Synchronize|cu*Synchronize_*|hip*Synchronize",
     "cuda_sync"},
};

static bool matches_any(const char *patterns, const char *text)
{
    char pattern[32];
    for (size_t length; (length = strcspn(patterns, "|")) > 0; patterns += length + (patterns[length] == '|')) {
        if (patterns[0] != '*' && patterns[0] != text[0])
            continue;
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    }
    return false;
}

/* As the programmer knows it: "__GI___libc_write [libc.so.6]" is "write". */
static void strip_decoration(const char *name, char plain[MAX_NAME_LENGTH + 1])
{
    static const char *const prefixes[] = {"GI_", "libc_"};
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            name += strlen(prefixes[i]);
            name += strspn(name, "_");
        }
    }
    snprintf(plain, MAX_NAME_LENGTH + 1, "%.*s", MAX_NAME_LENGTH, name);
    char *module = strstr(plain, " ["), *version = strstr(plain, "@@");
    if (module != nullptr)
        *module = '\0';
    if (version != nullptr)
        *version = '\0';
}

static unsigned get_role(const struct symbol *symbol)
{
    char name[MAX_NAME_LENGTH + 1];
    strip_decoration(symbol->name, name);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (matches_any(rules[i].names, name) || matches_any(rules[i].categories, symbol->category))
            return rules[i].role;
    return may_be_communication_kernel(symbol) ? ACTIVITY_COMMUNICATION : ACTIVITY_COMPUTE;
}

static unsigned get_cached_role(const struct symbol *symbol)
{
    _Atomic uint8_t *cached = &((struct symbol *)symbol)->role;
    if (*cached == 0)
        *cached = (uint8_t)(get_role(symbol) + 1);
    return *cached - 1U;
}

enum lifecycle classify_lifecycle(const struct symbol *symbol)
{
    unsigned role = get_cached_role(symbol);
    return role == INIT ? LIFECYCLE_INIT : role == FINALIZE ? LIFECYCLE_FINALIZE : LIFECYCLE_NONE;
}

enum activity classify_activity(const struct symbol *symbol, enum activity caller)
{
    unsigned role = get_cached_role(symbol);
    if (role == TRACER || role == INIT || role == FINALIZE)
        return ACTIVITY_IDLE;
    if (role == TASK)
        return caller == ACTIVITY_IDLE ? ACTIVITY_COMPUTE : caller;
    return caller != ACTIVITY_COMPUTE ? caller : (enum activity)role;
}
