#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch[PATH_MAX];

void scratch_enter(void)
{
    const char *base = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/tracemount-unit-XXXXXX", base != nullptr ? base : "/tmp");
    cr_assert(mkdtemp(scratch) != nullptr && chdir(scratch) == 0 && mkdir("trace", 0700) == 0);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void scratch_leave(void)
{
    nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const void *bytes, size_t length)
{
    remove(path);
    FILE *file = fopen(path, "we");
    bool written = file != nullptr && (length == 0 || fwrite(bytes, length, 1, file) == 1);
    written &= file != nullptr && fclose(file) == 0;
    cr_assert(written, "cannot write %s", path);
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 24) % bound;
}

struct buffer random_content(uint64_t *seed, size_t length)
{
    struct buffer content = {0};
    while (content.length < length) {
        uint64_t kind = random_below(seed, 6), stretch = 1 + random_below(seed, 300 * KIB);
        for (size_t end = MIN(length, content.length + stretch); content.length < end;) {
            uint64_t word = kind == 0 ? 0 : random_below(seed, UINT64_C(1) << 32);
            if (kind <= 1)
                buffer_append(&content, &word, 4);
            else
                buffer_printf(&content, "%zx\n*1\nE%" PRIx64 "\n", content.length, word % 500);
        }
    }
    content.length = length;
    if (length > 0)
        content.data[length - 1] = '\n';
    return content;
}

static void log_message(void *context, const char *message)
{
    (void)context;
    cr_log_info("%s", message);
}

struct tracemount *open_trace(struct tracemount_options options)
{
    struct tracemount *trace;
    struct tracemount_error error;
    options.cache_dir = "cache";
    options.log = log_message;
    cr_assert_eq(tracemount_open("trace", &options, &trace, &error), 0, "%s", error.text);
    return trace;
}

int read_whole(struct tracemount *trace, const char *path, struct buffer *out)
{
    const size_t step = 100 * KIB;
    int rc;
    size_t got;
    out->length = 0;
    do {
        rc = tracemount_read(trace, path, out->length, buffer_room(out, step), step, &got, nullptr);
        out->length += got;
    } while (rc == 0 && got == step);
    return rc;
}
